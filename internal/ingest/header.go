package ingest

import (
	"slices"
	"strings"
	"unicode"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/streamsql/streamsql/connector/format"
	"github.com/streamsql/streamsql/sql"
)

// headBytes is how much of a body is searched for its header.
const headBytes = 64 << 10

// readHeader narrows Columns to those that a CSV header names, as COPY's list of columns does. The
// decoder then insists on finding each of them.
func (r *Reader) readHeader() error {
	b := r.body
	f, o, err := b.newFormat(format.CSV, arrow.NewSchema(nil, nil))
	if err != nil || !o.Bool("header", true) {
		return err
	}
	sample := f.NewSample()
	if err := sample.AddFile(f, b.text[:min(len(b.text), headBytes)], len(b.text) <= headBytes); err != nil {
		return err
	}
	header := sample.Schema(nil)
	if header == nil {
		return nil
	}
	names := r.names()
	r.Columns = nil
	for _, field := range header.Fields() {
		column := slices.Index(names, field.Name)
		if column < 0 {
			column = slices.IndexFunc(names, func(name string) bool { return loosely(name) == loosely(field.Name) })
		}
		switch {
		case column >= 0 && !slices.Contains(r.Columns, column):
			r.Columns = append(r.Columns, column)
		case !b.lenient:
			return r.unknownField(field.Name).Prefixed("the header: ")
		}
	}
	if r.Columns == nil {
		return sql.Errorf(sql.BadCopyFileFormat, "the header names none of the columns").
			WithDetail("The columns are: %s.", strings.Join(names, ", ")).WithHint("If there is no header, set header = false.")
	}
	return nil
}

// loosely is the same for "Order ID", order_id and orderId, as it is for the decoder.
func loosely(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || strings.ContainsRune("_-.", r) {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
}
