package file

import (
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/streamsql/streamsql/connector/format"
	"github.com/streamsql/streamsql/connector/format/column"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

// lineWriter writes JSON Lines or CSV.
type lineWriter struct {
	encoder format.MessageEncoder
	out     io.Writer
	// compressor is out, or nil.
	compressor io.WriteCloser
	text       []byte
}

func (l *layout) newLineWriter(w io.Writer, fields []sql.StructField) (_ *lineWriter, err error) {
	lines := &lineWriter{out: w}
	if lines.encoder, err = l.codec.NewEncoder(column.Schema(fields)); err != nil {
		return nil, err
	}
	switch l.compression {
	case "gzip":
		lines.compressor = gzip.NewWriter(w)
	case "zstd":
		if lines.compressor, err = zstd.NewWriter(w, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<20)); err != nil {
			return nil, err
		}
	}
	if lines.compressor != nil {
		lines.out = lines.compressor
	}
	if !l.header {
		return lines, nil
	}
	names := vector.NewBatch(nil, 1)
	for _, f := range fields {
		name := vector.MakeBytes(1, len(f.Name))
		name.Append([]byte(f.Name))
		names.Columns = append(names.Columns, vector.OfBytes(sql.Text.Type(), name, nil))
	}
	return lines, lines.Write(names)
}

func (w *lineWriter) Write(b *vector.Batch) error {
	records, faults := w.encoder.Encode(b.Columns, b.Len)
	if len(faults) > 0 { // the options that allow any are refused
		return faults[0].Err
	}
	w.text = w.text[:0]
	for _, record := range records {
		w.text = append(append(w.text, record...), '\n')
	}
	_, err := w.out.Write(w.text)
	return err
}

func (w *lineWriter) Close() error {
	if w.compressor == nil {
		return nil
	}
	return w.compressor.Close()
}
