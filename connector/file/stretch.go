package file

import (
	"bytes"
	"os"
	"sync"
	"sync/atomic"
)

// stretch is the text of a chunk, and its place among the lines.
//
// Reading a chunk and counting its lines would take much of a reading's time, and the reader
// works for one decoder at a time. So where it can, it leaves both to the chunk's decoder,
// which then also finds the text in its own core's cache. Whoever needs either sooner does the
// work itself, so nobody waits for a decoder that has not begun.
type stretch struct {
	offset int64
	size   int

	// file has the text of from, unless that was read at once.
	from    *regularFile
	file    *os.File
	loading sync.Once
	buf     *[chunkSize]byte
	data    []byte
	err     error

	counting sync.Once
	counted  atomic.Bool
	breaks   int64

	// line is the first, or else it follows from the stretch before.
	numbering sync.Once
	line      int64
	before    *stretch
}

// load returns the text, which is valid until free.
func (s *stretch) load() ([]byte, error) {
	s.loading.Do(func() {
		if s.file == nil {
			return
		}
		s.buf = buffers.Get().(*[chunkSize]byte)
		data := s.buf[:s.size]
		if _, s.err = s.from.readFrom(s.file, data, s.offset); s.err != nil {
			return
		}
		if s.data = data; data[s.size-1] != '\n' {
			s.err = changed(s.from.path)
		}
	})
	return s.data, s.err
}

// free gives up the text, whose line breaks must have been counted.
func (s *stretch) free() {
	if s.buf != nil {
		buffers.Put(s.buf)
	}
	s.buf, s.data = nil, nil
}

// count notes the number of line breaks, unless that is known.
func (s *stretch) count(breaks func() int) {
	s.counting.Do(func() {
		s.breaks = int64(breaks())
		s.counted.Store(true)
	})
}

// firstLine returns the number of the line on which the stretch starts.
func (s *stretch) firstLine() int64 {
	s.numbering.Do(func() {
		if s.before != nil {
			s.line, s.before = s.before.nextLine(), nil
		}
	})
	return s.line
}

// nextLine returns the number of the line on which the next stretch starts.
func (s *stretch) nextLine() int64 {
	s.count(func() int {
		data, _ := s.load() // its decoder reports a failure, and nothing after that counts
		return bytes.Count(data, []byte{'\n'})
	})
	return s.firstLine() + s.breaks
}
