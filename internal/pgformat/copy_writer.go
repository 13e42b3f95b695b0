package pgformat

import (
	"encoding/binary"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

// CopyWriter writes the data of a COPY TO. What each call appends is one message to a client,
// and some rely on that: a line, or a binary row, the first of which has the header before it.
type CopyWriter struct {
	options    sql.CopyOptions
	columns    []sql.StructField
	encoders   []Encoder
	forceQuote []bool
	charset    *charmap.Charmap
	// special has the bytes for which a value needs quotes or escapes.
	special [256]bool
	scratch []byte
	// pending is what has to come before the next row.
	pending string
}

// NewCopyWriter returns a writer of rows with the given columns.
func NewCopyWriter(o sql.CopyOptions, columns []sql.StructField, zone *value.Zone) (_ *CopyWriter, err error) {
	w := &CopyWriter{options: o, columns: columns}
	if w.forceQuote, err = forced("FORCE_QUOTE", o.ForceQuote, columns); err != nil {
		return nil, err
	}
	if w.charset, err = charsetOf(o); err != nil {
		return nil, err
	}
	for _, c := range columns {
		w.encoders = append(w.encoders, NewEncoder(c.Type, formatOf(o), zone))
	}
	special := []byte(controlCharacters + `\`)
	if o.CSV {
		special = []byte{'\r', '\n', o.Quote}
	}
	for _, c := range append(special, o.Delimiter) {
		w.special[c] = true
	}
	if o.Binary {
		w.pending = copyHeader
	}
	return w, nil
}

func formatOf(o sql.CopyOptions) Format {
	if o.Binary {
		return Binary
	}
	return Text
}

// AppendHeader appends the line of names, if there is to be one.
func (w *CopyWriter) AppendHeader(dst []byte) ([]byte, error) {
	if !w.options.Header {
		return dst, nil
	}
	start := len(dst)
	for i, c := range w.columns {
		if i > 0 {
			dst = append(dst, w.options.Delimiter)
		}
		dst = w.protect(append(dst, c.Name...), len(dst), false)
	}
	return w.endLine(dst, start)
}

// Check refuses a batch that the format cannot hold.
func (w *CopyWriter) Check(b *vector.Batch) error {
	for _, v := range b.Columns {
		if err := Check(v, formatOf(w.options)); err != nil {
			return err
		}
	}
	return nil
}

// AppendRow appends a row of a dense batch that has passed Check.
func (w *CopyWriter) AppendRow(dst []byte, b *vector.Batch, row int) ([]byte, error) {
	if w.options.Binary {
		dst, w.pending = binary.BigEndian.AppendUint16(append(dst, w.pending...), uint16(len(w.encoders))), ""
		for i, encode := range w.encoders {
			dst = encode.appendField(dst, b.Columns[i], row)
		}
		return dst, nil
	}
	start := len(dst)
	for i, encode := range w.encoders {
		if i > 0 {
			dst = append(dst, w.options.Delimiter)
		}
		if v := b.Columns[i]; v.IsNull(row) {
			dst = append(dst, w.options.Null...)
		} else {
			dst = w.protect(encode(dst, v, row), len(dst), w.forceQuote[i])
		}
	}
	return w.endLine(dst, start)
}

// AppendTrailer appends what follows the last row, if anything does.
func (w *CopyWriter) AppendTrailer(dst []byte) []byte {
	if !w.options.Binary {
		return dst
	}
	return append(append(dst, w.pending...), copyTrailer...)
}

// protect quotes or escapes the value in dst[start:] as far as it needs it.
func (w *CopyWriter) protect(dst []byte, start int, force bool) []byte {
	o, text := &w.options, dst[start:]
	force = force || o.CSV && (string(text) == o.Null || len(w.columns) == 1 && string(text) == endMarker)
	if !force && !slices.ContainsFunc(text, func(c byte) bool { return w.special[c] }) {
		return dst
	}
	w.scratch, dst = append(w.scratch[:0], text...), dst[:start]
	if o.CSV {
		dst = append(dst, o.Quote)
		for _, c := range w.scratch {
			if c == o.Quote || c == o.Escape {
				dst = append(dst, o.Escape)
			}
			dst = append(dst, c)
		}
		return append(dst, o.Quote)
	}
	for _, c := range w.scratch {
		if w.special[c] {
			if i := strings.IndexByte(controlCharacters, c); i >= 0 {
				c = controlLetters[i]
			}
			dst = append(dst, '\\')
		}
		dst = append(dst, c)
	}
	return dst
}

// endLine ends the line in dst[start:], and puts it into the encoding that was asked for.
func (w *CopyWriter) endLine(dst []byte, start int) ([]byte, error) {
	if dst = append(dst, '\n'); w.charset == nil {
		return dst, nil
	}
	line, out := dst[start:], dst[:start] // no character grows
	for len(line) > 0 {
		r, size := utf8.DecodeRune(line)
		c, ok := w.charset.EncodeRune(r)
		if !ok {
			return dst[:start], sql.Errorf(sql.UntranslatableCharacter, "character %#U has no equivalent in encoding %q", r, w.options.Encoding.Name)
		}
		line, out = line[size:], append(out, c)
	}
	return out, nil
}
