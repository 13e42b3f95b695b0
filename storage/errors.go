package storage

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"sync/atomic"
)

var (
	// ErrClosed is the error of using a closed folder or a released snapshot.
	ErrClosed = errors.New("data folder is closed")
	// ErrLocked is wrapped in the error of opening a folder that is open already.
	ErrLocked = errors.New("data folder is in use")
)

// CorruptionError reports stored data that is damaged or missing.
type CorruptionError struct {
	// File is the path of the damaged file, or of its directory if that is all
	// that is known.
	File string
	Err  error
}

func (e *CorruptionError) Error() string { return fmt.Sprintf("%s is corrupt: %v", e.File, e.Err) }
func (e *CorruptionError) Unwrap() error { return e.Err }

func corruptf(file, format string, args ...any) error {
	return &CorruptionError{File: file, Err: fmt.Errorf(format, args...)}
}

// VersionError reports a folder in a format that this build does not read.
type VersionError struct {
	Found, Supported int
	Path             string
}

func (e *VersionError) Error() string {
	return fmt.Sprintf("data folder %s has format version %d, but this build reads up to version %d",
		e.Path, e.Found, e.Supported)
}

// withPath makes an I/O error name its file. It leaves io.EOF alone, because readers
// compare with it.
func withPath(op, path string, err error) error {
	if err == nil || errors.Is(err, io.EOF) {
		return err
	}
	if _, ok := errors.AsType[*fs.PathError](err); ok {
		return err
	}
	return &fs.PathError{Op: op, Path: path, Err: err}
}

// latch keeps the first error that stops a folder from taking writes.
type latch struct{ first atomic.Pointer[error] }

// trip records err unless it is nil or comes second, and returns the recorded error.
func (l *latch) trip(err error) error {
	if err != nil {
		cause := err // so that the nil case does not allocate
		l.first.CompareAndSwap(nil, &cause)
	}
	return l.err()
}

func (l *latch) err() error {
	if p := l.first.Load(); p != nil {
		return *p
	}
	return nil
}
