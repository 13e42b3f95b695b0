package exec

import (
	"errors"
	"syscall"

	"github.com/streamsql/streamsql/internal/wire"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/storage"
)

// interruption is a failure that came from outside and has spoilt no state, such as a
// source that cannot be reached. No checkpoint keeps it, so a restart tries again, as
// Resume does.
type interruption struct{ error }

func (i interruption) Unwrap() error { return i.error }

// Interruption marks an error as one that a restart may cure. It passes nil through.
func Interruption(err error) error {
	if err == nil {
		return nil
	}
	return interruption{err}
}

// lasting returns an error unless it is an interruption.
func lasting(err error) error {
	if errors.As(err, new(interruption)) {
		return nil
	}
	return err
}

// StorageError gives an error of the data folder its SQLSTATE. It passes nil through.
func StorageError(err error) error {
	code := sql.IOError
	switch {
	case err == nil:
		return nil
	case errors.Is(err, storage.ErrClosed):
		return ErrClosed
	case errors.Is(err, storage.ErrLocked):
		code = sql.ObjectInUse
	case errors.Is(err, syscall.ENOSPC):
		code = sql.DiskFull
	case errors.As(err, new(*storage.VersionError)):
		code = sql.FeatureNotSupported
	case errors.As(err, new(*storage.CorruptionError)), errors.Is(err, wire.ErrMalformed):
		code = sql.DataCorrupted
	}
	return sql.AsError(err, code)
}

// halt stops all writes, steps and checkpoints for good, since memory and disk may no
// longer agree. It returns the first cause.
func (p *Pipeline) halt(cause error) error {
	e := sql.AsError(StorageError(cause), sql.IOError).Prefixed("the database has stopped: ")
	var err error = e.WithHint("Mend the cause and start it again. All that was acknowledged is kept.")
	if !p.IsDurable() {
		err = e.WithHint("What does not fit in the memory limit goes to the temporary folder, TMPDIR.")
	} else if e.Code == sql.DataCorrupted {
		err = e.WithHint("Restore the data folder from a backup.")
	}
	if p.failure.CompareAndSwap(nil, &err) {
		close(p.halted)
		p.wake()
	}
	return p.Err()
}

// Err returns why the pipeline has halted, or nil.
func (p *Pipeline) Err() error {
	if err := p.failure.Load(); err != nil {
		return *err
	}
	return nil
}

// Halted returns a channel that is closed once Err is not nil.
func (p *Pipeline) Halted() <-chan struct{} { return p.halted }

// passing is a connector's Outage, as users are told it.
type passing struct{ error }

func (p passing) Unwrap() error { return p.error }

// Passing marks an error as that of a sink or a loader which keeps trying.
func Passing(err error) error { return passing{err} }

// IsPassing reports whether an error has the mark of Passing.
func IsPassing(err error) bool { return errors.As(err, new(passing)) }
