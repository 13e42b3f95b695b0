package file

import (
	"bytes"
	"strconv"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/connector/format"
)

// projection is the columns of a reading.
type projection struct {
	source *source
	schema *arrow.Schema
	keys   []string // each column's metadata key, or "" if records supply it
	stored []int    // the latter, as indexes into the source's schema
}

func (s *source) project(columns []int) *projection {
	p := &projection{source: s}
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
	*stretch

	starts []int32 // each record's offset in the stretch
	lines  []int64 // the line breaks before each record; nil if record i has i

	// keepsText says that the input cannot be read again at an offset.
	keepsText bool
	reread    sync.Once
	text      []byte
}

func (c *chunk) decode() (connector.Records, error) {
	data, err := c.load()
	if err != nil {
		return connector.Records{}, err
	}
	rows := c.decoder.Decode(data, c.projection.stored)
	c.starts = rows.Starts
	c.count(func() int { return rows.Lines }) // a stretch that is not counted yet ends in a line break
	c.numberLines(data)
	if c.keepsText {
		c.reread.Do(func() { c.text = bytes.Clone(data) })
	}
	c.free()
	records, err := c.projection.records(c.input.name(), rows, len(c.starts), c.lineOf)
	records.Locate = c.locate
	return records, err
}

func (c *chunk) numberLines(data []byte) {
	lines := c.breaks
	if len(data) > 0 && data[len(data)-1] != '\n' {
		lines++
	}
	if lines == int64(len(c.starts)) && !c.decoder.SharesLines() {
		return
	}
	c.lines = make([]int64, len(c.starts))
	at, from := position{}, int32(0)
	for row, start := range c.starts {
		at, from = at.after(data[from:start]), start
		c.lines[row] = at.line
	}
}

// lineOf returns the line on which a row's record starts.
func (c *chunk) lineOf(row int) int64 {
	if c.lines == nil {
		return c.firstLine() + int64(row)
	}
	return c.firstLine() + c.lines[row]
}

func (c *chunk) locate(row int) (place string, record []byte) {
	place = c.input.name() + ":" + strconv.FormatInt(c.lineOf(row), 10)
	c.reread.Do(func() { c.text = c.input.reread(c.offset, c.size) })
	if c.text == nil {
		return place, nil
	}
	record = c.text
	if row+1 < len(c.starts) {
		record = record[:c.starts[row+1]]
	}
	return place, bytes.Clone(c.decoder.Record(record[c.starts[row]:]))
}
