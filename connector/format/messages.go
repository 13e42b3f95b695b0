package format

import (
	"bytes"
	"cmp"
	"context"
	"math"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

// textCodec is what this package's codecs share.
type textCodec struct {
	schemaless
	CodecConfig
	location *time.Location
	times    timeFormat
}

func newTextCodec(config CodecConfig) (textCodec, error) {
	c := textCodec{CodecConfig: config, times: readTimeFormat(config.Options)}
	err := config.Options.Err()
	if err == nil {
		c.location, err = value.LoadZone(cmp.Or(config.TimeZone, "UTC"))
	}
	return c, err
}

// bind returns the codec's format for the columns that are not skipped.
func (c *textCodec) bind(columns *arrow.Schema, skipped map[int]string) (*Format, error) {
	s, err := newSchema(columns, skipped)
	if err == nil {
		s.markInferred(c.Inferred)
	}
	return &Format{schema: s, location: c.location, times: c.times}, err
}

// schemaless has the methods of a format that needs no registry.
type schemaless struct{}

func (schemaless) Infer(context.Context) (*arrow.Schema, error) { return nil, nil }
func (schemaless) Verify(context.Context) error                 { return nil }
func (schemaless) Register(context.Context) error               { return nil }

// decodeMessages decodes messages as if they were the lines of one chunk, since the sweep for
// marks and the reads of whole words gain far more than the copy costs.
func (f *Format) decodeMessages(messages [][]byte, columns []int, stops markSet, newScanner func(*table) messageScanner) (Rows, error) {
	t := newTable(nil, columns, len(f.schema.columns))
	defer t.release()
	for _, m := range messages {
		t.joined = append(append(t.joined, m...), '\n')
	}
	if t.data = t.joined; len(t.data) > math.MaxInt32 {
		return Rows{}, sql.Errorf(sql.ProgramLimitExceeded, "cannot decode more than 2 GiB of messages at once")
	}
	t.mark(stops)
	s, end := newScanner(t), -1
	defer s.close()
	for _, m := range messages {
		start := end + 1
		end = start + len(m)
		row := t.addRow(start)
		if m == nil {
			continue
		}
		if bytes.HasPrefix(m, []byte(byteOrderMark)) {
			start += len(byteOrderMark)
		}
		if isFramed(m) {
			t.rejectRow(errFramed)
		} else if err := s.message(start, end, row); err != nil {
			t.rejectRow(err)
		}
	}
	return f.convert(t, numberStyle{}), nil
}

// messageScanner is the first pass of decoding, for messages.
type messageScanner interface {
	// message fills a row from the text that lies from start to the line feed at end.
	message(start, end int, row []cell) error
	close()
}

var errFramed = sql.Errorf(sql.InvalidTextRepresentation, "the message starts with a zero byte, so it is probably Avro, Protobuf or JSON with a schema registry's header").
	WithHint("Set schema_registry, and format to match.")

// isFramed reports whether a message starts as those do that name a schema in a registry.
func isFramed(message []byte) bool {
	const headerSize = 5
	return len(message) >= headerSize && message[0] == 0
}
