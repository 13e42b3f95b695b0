package ingest

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/connector/format"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

// chunkBytes is about how much is decoded at once. Records can be far smaller than their rows.
const chunkBytes = 128 << 10

// Reader decodes a body, chunk by chunk.
type Reader struct {
	// Columns has the indexes of those that chunks have. A CSV header may name only some.
	Columns []int

	body    *Body
	schema  *arrow.Schema
	decoder *format.Decoder
	// keys is nil for CSV.
	keys *keyMatcher
	// next is the offset of the text that is left, and starts has that of each record before.
	next   int
	starts []int32
	// supplied has, for each column of the schema, whether any record had it.
	supplied []bool
	notices  []string
}

// Chunk is some records.
type Chunk struct {
	// First is the number of records before these.
	First, Len int
	// Values has an array for each of the reader's Columns.
	Values []arrow.Array
	// Absent says, by column and row, which values the records leave out. Nil stands for none.
	Absent [][]bool
}

// Open returns a reader of the body's records, whose fields are some of the given columns.
func (b *Body) Open(schema *arrow.Schema) (_ *Reader, err error) {
	r := &Reader{body: b, schema: schema, supplied: make([]bool, schema.NumFields())}
	for column := range schema.NumFields() {
		r.Columns = append(r.Columns, column)
	}
	if b.format == format.JSON {
		r.keys = newKeyMatcher(r.names())
	} else if err := r.readHeader(); err != nil {
		return nil, err
	}
	fields := make([]arrow.Field, len(r.Columns))
	for i, column := range r.Columns {
		fields[i], r.supplied[column] = schema.Field(column), r.keys == nil
	}
	f, _, err := b.newFormat(b.format, arrow.NewSchema(fields, nil))
	if err != nil {
		return nil, err
	}
	if r.decoder, r.next, err = f.Begin(b.text, true); err != nil {
		return nil, err
	}
	r.notices = r.decoder.Notices(r.chunk())
	return r, nil
}

// readHeader narrows Columns to those that a CSV header names, as COPY's list of columns does.
func (r *Reader) readHeader() error {
	f, _, err := r.body.newFormat(format.CSV, r.schema)
	if err != nil {
		return err
	}
	columns, others, err := f.PartialHeader(r.body.text)
	switch {
	case len(others) > 0 && len(columns) == 0:
		return sql.Errorf(sql.BadCopyFileFormat, "the header names none of the columns").
			WithDetail("It starts with %.100q, and the columns are: %s.", others[0], strings.Join(r.names(), ", ")).
			WithHint("If there is no header, set header = false.")
	case len(others) > 0 && !r.body.lenient:
		return r.unknownField(others[0]).Prefixed("the header: ")
	case len(columns) > 0:
		r.Columns = columns
	}
	return err
}

func (r *Reader) names() (names []string) {
	for _, f := range r.schema.Fields() {
		names = append(names, f.Name)
	}
	return names
}

// chunk returns the next whole records, or all that is left.
func (r *Reader) chunk() []byte {
	rest := r.body.text[r.next:]
	for size := chunkBytes; size < len(rest); size *= 2 {
		if n := r.decoder.Cut(rest[:size]); n > 0 {
			return rest[:n]
		}
	}
	return rest
}

// Next returns the next chunk, which may be empty, or io.EOF.
func (r *Reader) Next() (Chunk, error) {
	text := r.chunk()
	if len(text) == 0 {
		return Chunk{}, io.EOF
	}
	all := vector.FirstColumns(len(r.Columns))
	rows := r.decoder.Decode(text, all)
	c := Chunk{First: len(r.starts), Len: len(rows.Starts), Values: rows.Columns, Absent: make([][]bool, len(all))}
	for _, start := range rows.Starts {
		r.starts = append(r.starts, int32(r.next)+start)
	}
	if len(rows.Faults) > 0 {
		f := rows.Faults[0]
		if f.Column != connector.WholeRecord {
			f.Err = sql.AsError(f.Err, sql.InvalidTextRepresentation).Prefixed("column %q: ", r.schema.Field(r.Columns[f.Column]).Name)
		}
		return c, r.Blame(f.Err, c.First+f.Row)
	}
	if r.next += len(text); r.next == len(r.body.text) {
		if err := r.decoder.CheckEnd(text); err != nil {
			return c, err
		}
	}
	if r.keys == nil {
		return c, nil
	}
	return c, r.matchKeys(&c)
}

// Blame puts the place of a record, by its number from 0, before an error.
func (r *Reader) Blame(err error, record int) error {
	place := fmt.Sprint("line ", 1+bytes.Count(r.body.text[:r.starts[record]], []byte{'\n'}))
	if r.decoder.SharesLines() {
		place += fmt.Sprint(", record ", record+1)
	}
	return sql.AsError(err, sql.BadCopyFileFormat).Prefixed("%s: ", place)
}

func (r *Reader) unknownField(name string) *sql.Error {
	const hint = "To leave out such fields, add unknown_fields=ignore to the URL's query."
	err := sql.Errorf(sql.UndefinedColumn, "field %.100q matches no column that can be written", name).
		WithDetail("The columns are: %s.", strings.Join(r.names(), ", "))
	if near := sql.Nearest(name, r.names()); near != "" {
		return err.WithHint("Did you mean %q? %s", near, hint)
	}
	return err.WithHint(hint)
}

// Notices says, after the last chunk, what a client should know. That includes the columns which no
// record has, but for those that are meant to be left out.
func (r *Reader) Notices(optional func(column int) bool) []string {
	const most = 10
	var missing []string
	for column, name := range r.names() {
		if !r.supplied[column] && !optional(column) && len(r.starts) > 0 {
			missing = append(missing, fmt.Sprintf("%q", name))
		}
	}
	if len(missing) > most {
		missing = append(missing[:most], fmt.Sprintf("and %d more", len(missing)-most))
	}
	if missing == nil {
		return r.notices
	}
	return append(slices.Clip(r.notices), "columns that no record has are NULL: "+strings.Join(missing, ", "))
}
