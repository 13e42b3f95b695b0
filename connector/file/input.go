package file

import (
	"context"
	"errors"
	"io"
	"os"

	"github.com/streamsql/streamsql/sql"
)

// input is the bytes of a partition, for one reading.
type input interface {
	name() string
	// size is 0 if it is unknown.
	size() int64
	// readAt reads what there is at offset, waiting for at least a byte or the end.
	// It reports whether it reached the end.
	readAt(ctx context.Context, p []byte, offset int64) (n int, last bool, err error)
	// reread returns bytes that were read before, or nil if they are gone. Unlike
	// the other methods, it may be called on any goroutine.
	reread(offset int64, n int) []byte
	// release frees what readAt holds, until its next call.
	release()
}

// regularFile is a file up to the length that it had when it was listed.
type regularFile struct {
	system system
	path   string
	info   os.FileInfo
	file   *os.File // nil until readAt needs it
}

func (f *regularFile) name() string { return f.path }

func (f *regularFile) size() int64 { return f.info.Size() }

func (f *regularFile) open() (*os.File, error) {
	file, err := f.system.Open(f.path)
	if err != nil {
		return nil, f.system.explain(f.path, err)
	}
	if info, err := file.Stat(); err != nil || !os.SameFile(info, f.info) {
		file.Close()
		return nil, changed(f.path)
	}
	return file, nil
}

func (f *regularFile) readAt(_ context.Context, p []byte, offset int64) (n int, last bool, err error) {
	if f.file == nil {
		if f.file, err = f.open(); err != nil {
			return 0, false, err
		}
	}
	left := f.size() - offset
	if left < 0 {
		return 0, false, changed(f.path)
	}
	n, err = f.readFrom(f.file, p[:min(int64(len(p)), left)], offset)
	return n, err == nil && int64(n) == left, err
}

// readFrom fills p from a descriptor of the file. It may be called on any goroutine.
func (f *regularFile) readFrom(file *os.File, p []byte, offset int64) (int, error) {
	switch n, err := file.ReadAt(p, offset); {
	case errors.Is(err, io.EOF):
		return 0, changed(f.path)
	case err != nil:
		return 0, fileError(f.path, err)
	default:
		return n, nil
	}
}

func (f *regularFile) reread(offset int64, n int) []byte {
	file, err := f.open()
	if err != nil {
		return nil
	}
	defer file.Close()
	return readExactly(file, offset, n)
}

func (f *regularFile) release() {
	if f.file != nil {
		f.file.Close()
		f.file = nil
	}
}

func readExactly(file *os.File, offset int64, n int) []byte {
	data := make([]byte, n)
	if _, err := file.ReadAt(data, offset); err != nil {
		return nil
	}
	return data
}

// inFile says in which input the format has found a flaw. It passes nil through.
func inFile(in input, err error) error {
	if err == nil {
		return nil
	}
	return sql.AsError(err, sql.DataException).Prefixed("%s: ", in.name())
}

func changed(name string) error {
	return sql.Errorf(sql.ObjectNotInPrerequisiteState, "%s was cut short or replaced after its reading began", name)
}

// pipe is an input that is read through a spool.
type pipe struct {
	path string
	*spool
}

func (p pipe) name() string { return p.path }

func (pipe) size() int64 { return 0 }

func (pipe) release() {}
