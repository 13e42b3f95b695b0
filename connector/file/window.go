package file

import (
	"bytes"
	"context"
	"sync"

	"github.com/streamsql/streamsql/sql"
)

const (
	// chunkSize is large, since each chunk has a fixed cost all the way to the sink, but keeps it
	// in a core's cache between the passes that decode it.
	chunkSize = 512 << 10
	// maxRecordSize stops a file without line breaks from filling memory.
	maxRecordSize = 64 << 20
)

var buffers = sync.Pool{New: func() any { return new([chunkSize]byte) }}

// window is a stretch of an input that grows until it holds a whole record.
type window struct {
	input   input
	start   position
	buf     []byte
	n       int
	last    bool // the input ends with the window
	drained bool // the input had no more to give
}

func (w *window) data() []byte { return w.buf[:w.n] }

// extend reads on until it meets a line break, the end of the buffer or the end of
// the input.
func (w *window) extend(ctx context.Context) error {
	if w.n == len(w.buf) {
		if w.n >= maxRecordSize {
			return sql.Errorf(sql.ProgramLimitExceeded, "%s:%d: the record is longer than %d MiB", w.input.name(), w.start.line, maxRecordSize>>20).
				WithHint("Look for a quote that is never closed, or for records without line breaks between them.")
		}
		w.buf = append(make([]byte, 0, 2*w.n), w.buf...)[:2*w.n]
	}
	for {
		free := w.buf[w.n:]
		n, last, err := w.input.readAt(ctx, free, w.start.offset+int64(w.n))
		if err != nil {
			return err
		}
		w.n, w.last, w.drained = w.n+n, last, last || n < len(free)
		if last || n == len(free) || bytes.IndexByte(free[:n], '\n') >= 0 {
			return nil
		}
	}
}
