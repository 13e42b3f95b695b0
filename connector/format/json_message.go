package format

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/streamsql/streamsql/sql"
)

// NewJSON returns the codec for messages that hold a JSON object. A key for one column may also
// be read from a JSON string or from plain text.
func NewJSON(config CodecConfig) (Codec, error) {
	c, err := newTextCodec(config)
	return &jsonCodec{c}, err
}

type jsonCodec struct{ textCodec }

func (c *jsonCodec) NewDecoder(columns *arrow.Schema, skipped map[int]string) (MessageDecoder, error) {
	f, err := c.bind(columns, skipped)
	if err != nil {
		return nil, err
	}
	if c.Debezium {
		f.schema.assumeDebezium(f.times)
	}
	payload, _ := f.schema.find([]byte("payload"))
	schema, _ := f.schema.find([]byte("schema"))
	return &jsonDecoder{format: f, bare: c.Key && len(f.schema.stored) == 1, unwraps: payload == none && schema == none, debezium: c.Debezium}, nil
}

type jsonDecoder struct {
	schemaless
	format *Format
	// bare says that a message that is no object is the value of the only column.
	bare bool
	// unwraps says that no column could mean a member of Kafka Connect's wrapper.
	unwraps, debezium bool
	last              atomic.Pointer[described]
}

func (d *jsonDecoder) Decode(_ context.Context, messages [][]byte, columns []int) (Rows, error) {
	if d.unwraps && slices.ContainsFunc(messages, mayBeWrapped) {
		return d.decodeWrapped(messages, columns)
	}
	return d.decode(d.format, messages, columns)
}

func (d *jsonDecoder) decode(f *Format, messages [][]byte, columns []int) (Rows, error) {
	return f.decodeMessages(messages, columns, stringStops, func(t *table) messageScanner {
		return &jsonMessages{newRecordScanner(t, t.marks, f.schema, false), d.bare}
	})
}

type jsonMessages struct {
	recordScanner
	bare bool
}

const endOfMessage = "the end of the message"

func (s *jsonMessages) message(start, end int, row []cell) error {
	s.end = end
	i := start
	if s.data[i] != '{' {
		if i = s.skipSpace(i); s.bare && s.data[i] != '{' {
			s.bareValue(start, row)
			return nil
		}
	}
	if i = s.object(i, row); i != end && (i == failed || s.skipSpace(i) != end) {
		return s.explainMessage(start)
	}
	s.table.longExponent = s.longExponent
	return nil
}

// bareValue takes a JSON string, or an array for a column of arrays, and else the very text.
func (s *jsonMessages) bareValue(start int, row []cell) {
	if len(row) == 0 {
		return
	}
	row[0] = cell{start: int32(start), end: int32(s.end), kind: fieldCell}
	i := s.skipSpace(start)
	end, kind := s.value(i, 0)
	if end == failed || s.skipSpace(end) != s.end {
		return
	}
	switch {
	case kind == stringCell || kind == escapedCell:
		row[0] = cell{start: int32(i + 1), end: int32(end - 1), kind: kind}
	case s.schema.columns[s.schema.stored[0]].typ.Kind != sql.Text:
		row[0] = cell{start: int32(i), end: int32(end), kind: kind}
	}
	s.table.longExponent = s.longExponent
}

// explainMessage scans a malformed message again, and alone: a lead with a line feed in it
// may have matched across the message's end.
func (s *jsonMessages) explainMessage(start int) error {
	alone := jsonScanner{data: s.data[:s.end], marks: s.marks, end: s.end}
	i := alone.skipSpace(start)
	switch {
	case i == s.end:
		return sql.Errorf(sql.InvalidTextRepresentation, "invalid JSON: the message is empty")
	case s.data[i] != '{':
		alone.fail(i, wantObject)
		return alone.explain(start, endOfMessage).WithHint("Each message must hold one object. With format = 'raw', a column takes any message whole.")
	}
	if i = alone.nested(i, 1); i != failed {
		alone.fail(alone.skipSpace(i), endOfMessage)
	}
	return alone.explain(start, endOfMessage)
}
