package file

import (
	"context"
	"errors"
	"io"
	"os"
	"runtime"
	"sync"

	"github.com/streamsql/streamsql/sql"
)

// readAhead is how far a spool runs ahead of its furthest reader. It lets chunks be
// full when the writer is fast, and holds the writer back when the readers are slow.
const readAhead = 4 * chunkSize

// spool copies a stream that can be read once into a temporary file, which any
// number of readers follow.
//
// At most one goroutine, the pump, reads the stream, because such a read cannot be
// cancelled. It exits when it is far enough ahead, so an unused spool is garbage,
// and its file goes with it.
type spool struct {
	// These belong to the pump.
	open   func() (io.ReadCloser, error)
	stream io.ReadCloser

	mu      sync.Mutex
	file    *os.File // set before length grows
	length  int64
	goal    int64 // the length at which the pump rests
	pumping bool
	err     error         // why the stream ended; io.EOF if it was complete
	changed chan struct{} // closed and replaced when length or err changes
}

func newSpool(open func() (io.ReadCloser, error)) *spool {
	return &spool{open: open, changed: make(chan struct{})}
}

func (s *spool) readAt(ctx context.Context, p []byte, offset int64) (n int, last bool, err error) {
	for {
		s.mu.Lock()
		s.goal = max(s.goal, offset+readAhead)
		if !s.pumping && s.err == nil && s.length < s.goal {
			s.pumping = true
			go s.pump()
		}
		file, left, ended, wake := s.file, s.length-offset, s.err, s.changed
		s.mu.Unlock()

		switch complete := errors.Is(ended, io.EOF); {
		case left > 0:
			if n, err = file.ReadAt(p[:min(int64(len(p)), left)], offset); err != nil {
				return 0, false, fileError(file.Name(), err)
			}
			return n, complete && int64(n) == left, nil
		case complete && left == 0:
			return 0, true, nil
		case complete:
			return 0, false, changed("piped input")
		case ended != nil:
			return 0, false, sql.Errorf(sql.IOError, "could not read piped input: %v", ended).WithCause(ended)
		}
		select {
		case <-wake:
		case <-ctx.Done():
			return 0, false, ctx.Err()
		}
	}
}

// has reports whether a read at offset would not wait.
func (s *spool) has(offset int64) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return offset < s.length || s.err != nil
}

func (s *spool) reread(offset int64, n int) []byte {
	s.mu.Lock()
	file := s.file
	s.mu.Unlock()
	return readExactly(file, offset, n)
}

func (s *spool) pump() {
	buf := buffers.Get().(*[chunkSize]byte)
	defer buffers.Put(buf)
	for more := true; more; {
		n, err := s.copySome(buf[:])
		s.mu.Lock()
		s.length, s.err = s.length+int64(n), err
		more = err == nil && s.length < s.goal
		s.pumping = more
		close(s.changed)
		s.changed = make(chan struct{})
		s.mu.Unlock()
	}
}

// copySome moves one read's worth from the stream to the file.
func (s *spool) copySome(buf []byte) (n int, err error) {
	if s.stream == nil {
		if err := s.createFile(); err != nil {
			return 0, err
		}
		if s.stream, err = s.open(); err != nil {
			return 0, err
		}
	}
	n, err = s.stream.Read(buf)
	if _, writeErr := s.file.Write(buf[:n]); writeErr != nil {
		n, err = 0, writeErr
	}
	if err != nil {
		s.stream.Close()
	}
	return n, err
}

func (s *spool) createFile() error {
	file, err := os.CreateTemp("", "streamsql-spool-")
	if err != nil {
		return err
	}
	// Without a name the file cannot outlive the process. Windows refuses this.
	if os.Remove(file.Name()) != nil {
		runtime.AddCleanup(s, func(file *os.File) {
			file.Close()
			os.Remove(file.Name())
		}, file)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.file = file
	return nil
}
