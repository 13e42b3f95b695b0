package format

import (
	"errors"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/streamsql/streamsql/internal/sniff"
	"github.com/streamsql/streamsql/sql"
)

// maxWindow bounds the memory of a zstd reader, as the zstd program does by default.
const maxWindow = 128 << 20

type compression struct {
	name string
	// open returns a reader of all members or frames. It needs no closing.
	open func(io.Reader) (io.Reader, error)
}

// compressionOf returns that of the file that starts with head, or nil.
func compressionOf(head []byte) *compression {
	switch what, _ := sniff.Recognize(head); what {
	case sniff.Gzip:
		return &compression{"gzip", func(r io.Reader) (io.Reader, error) { return gzip.NewReader(r) }}
	case sniff.Zstd:
		return &compression{"zstd", func(r io.Reader) (io.Reader, error) {
			// With a concurrency of 1 it starts no goroutine.
			return zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
		}}
	}
	return nil
}

func (c *compression) reader(r io.Reader) io.Reader {
	return &decompressor{compression: c, from: watchedReader{Reader: r}}
}

// decompressor tells a flaw in the data from a failure to read it.
type decompressor struct {
	*compression
	from watchedReader
	text io.Reader
	err  error
}

func (d *decompressor) Read(p []byte) (n int, err error) {
	if d.text == nil && d.err == nil {
		d.text, d.err = d.open(&d.from)
	}
	if d.err == nil {
		n, d.err = d.text.Read(p)
	}
	switch err := d.err; {
	case err == nil:
		return n, nil
	case d.from.failure != nil:
		return n, d.from.failure
	case errors.Is(err, io.EOF):
		return n, io.EOF
	case errors.Is(err, io.ErrUnexpectedEOF):
		return n, sql.Errorf(sql.BadCopyFileFormat, "the %s data is cut short", d.name).
			WithHint("The file may still be being written, or its download was broken off.")
	case errors.Is(err, zstd.ErrWindowSizeExceeded), errors.Is(err, zstd.ErrDecoderSizeExceeded):
		return n, sql.Errorf(sql.ProgramLimitExceeded, "the zstd data needs a window of more than %d MiB", maxWindow>>20).
			WithHint("Compress the file again without --long.")
	default:
		return n, sql.Errorf(sql.BadCopyFileFormat, "the %s data is corrupt: %v", d.name, err)
	}
}

// watchedReader remembers an error other than the end.
type watchedReader struct {
	io.Reader
	failure error
}

func (w *watchedReader) Read(p []byte) (int, error) {
	n, err := w.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		w.failure = err
	}
	return n, err
}
