package file

import (
	"bytes"
	"strconv"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/connector/format"
)

// projection is the columns of a reading.
type projection struct {
	schema *arrow.Schema
	keys   []string // each column's metadata key, or "" if records supply it
	stored []int    // the latter, as indexes into the source's schema
}

func (s *source) project(columns []int) *projection {
	p := new(projection)
	var fields []arrow.Field
	for _, column := range columns {
		key := s.metadata[column]
		fields, p.keys = append(fields, s.schema.Field(column)), append(p.keys, key)
		if key == "" {
			p.stored = append(p.stored, column)
		}
	}
	p.schema = arrow.NewSchema(fields, nil)
	return p
}

// chunk is a run of records. It outlives their text, whose buffer is reused once it
// is decoded; the rare record that must be shown is read again.
type chunk struct {
	projection *projection
	input      input
	decoder    *format.Decoder
	start, end position

	starts []int32 // each record's offset from start
	lines  []int64 // each record's line; nil if record i is on the chunk's line i

	reread sync.Once
	text   []byte
}

func (c *chunk) decode(data []byte) connector.Records {
	rows := c.decoder.Decode(data, c.projection.stored)
	c.starts = rows.Starts
	c.numberLines(data)
	columns := make([]arrow.Array, len(c.projection.keys))
	for i, key := range c.projection.keys {
		if key == "" {
			columns[i], rows.Columns = rows.Columns[0], rows.Columns[1:]
		} else {
			columns[i] = c.metadata(key)
		}
	}
	batch := array.NewRecordBatch(c.projection.schema, columns, int64(len(c.starts)))
	return connector.Records{Batch: batch, Faults: rows.Faults, Locate: c.locate}
}

func (c *chunk) numberLines(data []byte) {
	lines := c.end.line - c.start.line
	if len(data) > 0 && data[len(data)-1] != '\n' {
		lines++
	}
	if lines == int64(len(c.starts)) {
		return
	}
	c.lines = make([]int64, len(c.starts))
	at, from := c.start, int32(0)
	for row, start := range c.starts {
		at, from = at.after(data[from:start]), start
		c.lines[row] = at.line
	}
}

// line returns the line on which a row's record starts.
func (c *chunk) line(row int) int64 {
	if c.lines == nil {
		return c.start.line + int64(row)
	}
	return c.lines[row]
}

func (c *chunk) locate(row int) (place string, record []byte) {
	place = c.input.name() + ":" + strconv.FormatInt(c.line(row), 10)
	c.reread.Do(func() { c.text = c.input.reread(c.start.offset, int(c.end.offset-c.start.offset)) })
	if c.text == nil {
		return place, nil
	}
	record = c.text
	if row+1 < len(c.starts) {
		record = record[:c.starts[row+1]]
	}
	record = record[c.starts[row]:]
	// The line break and any blank lines after it are not the record's.
	content := len(bytes.TrimRight(record, " \t\r\n"))
	if n := bytes.IndexAny(record[content:], "\r\n"); n >= 0 {
		record = record[:content+n]
	}
	return place, bytes.Clone(record)
}
