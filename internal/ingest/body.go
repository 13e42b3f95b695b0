// Package ingest decodes a body of JSON or CSV that a client has pushed. Unlike a connector, it
// stops at the first bad record, and knows which columns each record leaves out.
package ingest

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/connector/format"
	"github.com/streamsql/streamsql/sql"
)

// MaxBytes bounds a body, also once it is unpacked.
const MaxBytes = 64 << 20

// ErrTooLarge is the error of a body beyond MaxBytes.
var ErrTooLarge = sql.Errorf(sql.ProgramLimitExceeded, "the body is larger than %d MiB, as it is or unpacked", MaxBytes>>20).
	WithHint("Send the records in several requests.")

// Body is the plain text of some records, with the options by which to read them.
type Body struct {
	// Replaces says that a record replaces the row with its key.
	Replaces bool

	text    []byte
	options map[string]string
	zone    string
	// format is the name of one. Lenient says that a field may match no column.
	format  string
	lenient bool
}

// Read reads and unpacks a body. It tells reserve how much memory it is about to have.
func Read(r io.Reader, options map[string]string, zone string, reserve func(bytes int64) error) (*Body, error) {
	b := &Body{options: options, zone: zone}
	// The text is needed to tell the format, and either unpacks it alike.
	f, _, err := b.newFormat(format.JSON, arrow.NewSchema(nil, nil))
	if err == nil {
		r, err = f.Unwrap(r)
	}
	if err == nil {
		b.text, err = readAll(r, reserve)
	}
	if err != nil {
		return nil, err
	}
	if b.format == "" {
		b.format = formatOf(b.text)
	}
	_, o, err := b.newFormat(b.format, arrow.NewSchema(nil, nil))
	return b, cmp.Or(err, o.Check())
}

// newFormat reads all the options.
func (b *Body) newFormat(name string, columns *arrow.Schema) (*format.Format, *connector.Options, error) {
	o := connector.NewOptions(b.options)
	b.format = o.OneOf("format", b.format, format.JSON, format.CSV)
	b.lenient = o.OneOf("unknown_fields", "error", "error", "ignore") == "ignore"
	b.Replaces = o.OneOf("on_conflict", "error", "error", "replace") == "replace"
	f, err := format.New(name, connector.SourceConfig{Schema: columns, TimeZone: b.zone, Options: o})
	return f, o, err
}

func readAll(r io.Reader, reserve func(int64) error) (text []byte, _ error) {
	for {
		if len(text) == cap(text) {
			size := max(2*len(text), 4<<10)
			if size >= MaxBytes {
				size = MaxBytes + 1 // at once, so that the largest buffer is never copied
			}
			if err := reserve(int64(size)); err != nil {
				return nil, err
			}
			text = append(make([]byte, 0, size), text...)
		}
		n, err := r.Read(text[len(text):cap(text)])
		switch text = text[:len(text)+n]; {
		case len(text) > MaxBytes:
			return nil, ErrTooLarge
		case errors.Is(err, io.EOF):
			return text, nil
		case err != nil:
			return nil, err
		}
	}
}

func formatOf(text []byte) string {
	if text = bytes.TrimLeft(text, "\ufeff \t\r\n"); len(text) == 0 || text[0] == '{' || text[0] == '[' {
		return format.JSON
	}
	return format.CSV
}

// Size returns the memory that the body takes.
func (b *Body) Size() int64 { return int64(cap(b.text)) }

// Digest is the same for bodies with the same text and options, however they were packed. It is stored.
func (b *Body) Digest() [16]byte {
	h := sha256.New()
	fmt.Fprintf(h, "%q%q", b.format, b.zone)
	for _, name := range slices.Sorted(maps.Keys(b.options)) {
		if name != "format" && name != "encoding" {
			fmt.Fprintf(h, "%q=%q", name, b.options[name])
		}
	}
	h.Write([]byte{'\n'})
	h.Write(b.text)
	return [16]byte(h.Sum(nil))
}
