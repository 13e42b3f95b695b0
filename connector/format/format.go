// Package format decodes JSON and CSV into Arrow columns, for connectors. A Format reads
// files. A Codec reads and writes messages, and may also be raw or come from a package below.
//
// Decoding takes two passes over a chunk. The first knows the syntax and no types:
// it checks every record in full and notes where the wanted values lie, in a table
// of cells. The second knows the types and no syntax: it converts the table a
// column at a time. So whether a record is malformed never depends on the columns
// that are read, and a malformed record leaves nothing to undo.
//
// Where there are vector instructions, each pass has a fast path that takes what it is sure of
// and leaves the rest to the portable code.
//
// It is a stage of the engine, not a supported API.
package format

import (
	"bytes"
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	charset "golang.org/x/text/encoding"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

// The names of the formats.
const (
	JSON   = "json"
	CSV    = "csv"
	Raw    = "raw"    // only for messages
	Binary = "binary" // only for their keys
)

// Format is a record format with its options, bound to a source's columns. It is
// safe for concurrent use.
type Format struct {
	schema   *schema
	location *time.Location
	times    timeFormat
	numbers  numberStyle
	encoding charset.Encoding // nil for UTF-8
	csv      *csvDialect      // nil for JSON
}

// New returns the named format. It reads the format's options from config, which needs no
// Schema if the format is only to take samples.
func New(name string, config connector.SourceConfig) (*Format, error) {
	f := &Format{times: readTimeFormat(config.Options), numbers: readNumberStyle(config.Options), encoding: readEncoding(config.Options)}
	switch name {
	case JSON:
	case CSV:
		f.csv = readFileDialect(config.Options)
	default:
		return nil, sql.Errorf(sql.InvalidParameterValue, "unknown format %q", name).Suggest(name, []string{JSON, CSV})
	}
	err := config.Options.Err()
	if err != nil {
		return nil, err
	}
	if f.schema, err = newSchema(cmp.Or(config.Schema, arrow.NewSchema(nil, nil)), config.Metadata); err != nil {
		return nil, err
	}
	f.schema.markInferred(config.Inferred)
	if f.location, err = value.LoadZone(cmp.Or(config.TimeZone, "UTC")); err != nil {
		return nil, err
	}
	return f, nil
}

// Without returns the format for files that lack some of the columns, which are then NULL.
func (f *Format) Without(columns []int) *Format {
	other := *f
	other.schema = emptySchema()
	for i, c := range f.schema.columns {
		other.schema.add(c.name, c.typ, slices.Contains(f.schema.stored, i) && !slices.Contains(columns, i))
		other.schema.columns[i] = c // with what add does not know, such as that it was inferred
	}
	return &other
}

// IsJSON reports whether each record names its own fields.
func (f *Format) IsJSON() bool { return f.csv == nil }

// Begin reads the start of a file's plain text. It returns the decoder for the file's records,
// and the length of the byte order mark, title and header before them. The decoder is nil
// if head is too short to tell, which it never is when it is the whole file.
func (f *Format) Begin(head []byte, whole bool) (d *Decoder, skip int, err error) {
	if err := checkPlainText(head, whole); err != nil {
		return nil, 0, err
	}
	if !whole && len(head) < longLine && bytes.IndexByte(head, '\n') < 0 {
		return nil, 0, nil
	}
	if bytes.HasPrefix(head, []byte(byteOrderMark)) {
		skip = len(byteOrderMark)
	}
	if f.csv == nil {
		if syntax := beginJSON(f.schema, head[skip:], whole); syntax != nil {
			return &Decoder{f, syntax, f.numbers}, skip, nil
		}
		return nil, 0, nil
	}
	syntax, header, err := f.csv.begin(f.schema, head[skip:], whole)
	if syntax == nil {
		return nil, 0, err
	}
	skip += header
	numbers, known := f.numbersOf(syntax, head[skip:max(skip, min(len(head), HeadSize))], whole && len(head) <= HeadSize)
	if !known && len(head) < HeadSize {
		return nil, 0, nil
	}
	return &Decoder{f, syntax, numbers}, skip, nil
}

// syntax is the first pass of decoding.
type syntax interface {
	// cut implements Decoder.Cut.
	cut(data []byte) int
	// scan adds a row to t for each record in t.data.
	scan(t *table)
}

// Decoder decodes the records of one file. It is safe for concurrent use.
type Decoder struct {
	format  *Format
	syntax  syntax
	numbers numberStyle
}

// Cut returns the length of the complete records in data, which starts with one.
func (d *Decoder) Cut(data []byte) int { return d.syntax.cut(data) }

// IsLineByLine reports whether every line feed ends a record or a blank line, so that a file can
// be cut without reading what comes before.
func (d *Decoder) IsLineByLine() bool {
	_, is := d.syntax.(jsonSyntax)
	return is
}

// SharesLines reports whether a record may start in the middle of a line.
func (d *Decoder) SharesLines() bool {
	_, is := d.syntax.(looseJSON)
	return is
}

// CheckEnd fails if a file is cut short. It takes all that follows the last Cut, or more records.
func (d *Decoder) CheckEnd(data []byte) error {
	if loose, ok := d.syntax.(looseJSON); ok {
		return loose.checkEnd(data)
	}
	return nil
}

// Record returns a record's own bytes, given those from its start up to the next one's.
func (d *Decoder) Record(text []byte) []byte {
	if loose, ok := d.syntax.(looseJSON); ok {
		return loose.record(text)
	}
	// The line break and any blank lines after it are not the record's.
	content := len(bytes.TrimRight(text, " \t\r\n"))
	if n := bytes.IndexAny(text[content:], "\r\n"); n >= 0 {
		return text[:content+n]
	}
	return text
}

// Rows is a decoded run of records. It shares no memory with their text.
type Rows struct {
	// Starts has the offset of each record's first byte.
	Starts []int32
	// Columns has an array for each column asked for. What could not be decoded is
	// NULL.
	Columns []arrow.Array
	// Faults is in the order of rows.
	Faults []connector.Fault
	// Lines counts the lines, blank ones too, if the decoder IsLineByLine.
	Lines int
}

// Decode decodes the given columns, which are indexes into the source's schema and
// not METADATA, from less than 2 GiB of records. The last record need not end in a
// line break.
func (d *Decoder) Decode(data []byte, columns []int) Rows {
	if len(data) > math.MaxInt32 {
		panic("format: too much data for one call of Decode")
	}
	t := newTable(data, columns, len(d.format.schema.columns))
	defer t.release()
	d.syntax.scan(t)
	rows := d.format.convert(t, d.numbers)
	rows.Starts, rows.Lines = slices.Clone(t.starts), t.lines
	return rows
}

// convert is the second pass.
func (f *Format) convert(t *table, numbers numberStyle) Rows {
	c := converter{table: t, times: f.times, numbers: numbers, zone: value.NewZone(f.location), isJSON: f.csv == nil, stops: t.marks}
	arrays := make([]arrow.Array, len(t.columns))
	for slot, column := range t.columns {
		col, known := &f.schema.columns[column], len(t.faults)
		if arrays[slot] = c.column(slot, col); col.inferred {
			blameInference(t.faults[known:])
		}
	}
	slices.SortStableFunc(t.faults, byRow)
	return Rows{Columns: arrays, Faults: t.faults}
}
