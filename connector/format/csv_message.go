package format

import (
	"bytes"
	"context"
	"errors"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

// NewCSV returns the codec for messages that hold one CSV record, with the columns in order.
func NewCSV(config CodecConfig) (Codec, error) {
	if !config.Key && config.Options.Bool("header", false) {
		config.Options.Refuse("header", "A message has no header: its fields are the columns, in order.")
	}
	dialect := readCSVDialect(config.Options, config.Option(""))
	c, err := newTextCodec(config)
	return &csvCodec{c, dialect}, err
}

type csvCodec struct {
	textCodec
	dialect *csvDialect
}

func (c *csvCodec) NewDecoder(columns *arrow.Schema, skipped map[int]string) (MessageDecoder, error) {
	f, err := c.bind(columns, skipped)
	f.csv = c.dialect
	return &csvDecoder{format: f}, err
}

type csvDecoder struct {
	schemaless
	format *Format
}

func (d *csvDecoder) Decode(_ context.Context, messages [][]byte, columns []int) (Rows, error) {
	f := d.format
	return f.decodeMessages(messages, columns, f.csv.fieldEnds(), func(t *table) messageScanner {
		return &csvMessages{f.csv, t, t.slotsOf(f.schema.stored)}
	})
}

type csvMessages struct {
	*csvDialect
	table *table
	slots []int // by field
}

func (s *csvMessages) close() {}

func (s *csvMessages) message(start, end int, row []cell) error {
	data := s.table.data[:end]
	switch fields, stop, err := s.record(data, s.table.marks, start, s.slots, row); {
	case errors.Is(err, errOpenQuote):
		return sql.Errorf(sql.BadCopyFileFormat, "a quoted field is never closed")
	case err != nil:
		return err
	case len(bytes.TrimLeft(data[stop:], "\r\n")) > 0:
		return sql.Errorf(sql.BadCopyFileFormat, "the message holds more than one line").WithHint("Send each record as a message, and quote a field that has a line break.")
	case fields == 1 && len(s.slots) > 1:
		return sql.Errorf(sql.BadCopyFileFormat, "expected %d fields, found 1 with the delimiter %q", len(s.slots), s.delimiter)
	default:
		return checkFieldCount(fields, len(s.slots))
	}
}

func (c *csvCodec) NewEncoder(*arrow.Schema) (MessageEncoder, error) {
	e := &csvEncoder{csvDialect: c.dialect, printer: c.newPrinter()}
	for _, special := range []byte{'\n', '\r', e.delimiter} {
		e.special[special] = true
	}
	e.special[e.quote] = e.quoting
	return e, nil
}

type csvEncoder struct {
	schemaless
	*csvDialect
	printer
	arena
	special [256]bool // the bytes for which a field is quoted
	field   []byte
}

var errNeedsQuotes = sql.Errorf(sql.BadCopyFileFormat, "the value cannot be written without quotes").WithHint("Set the option quote.")

func (e *csvEncoder) Encode(columns []*vector.Vector, rows int) (messages [][]byte, faults []connector.Fault) {
	printers := make([]printFunc, len(columns))
	for i, v := range columns {
		printers[i] = e.text(v)
	}
	messages = e.fill(rows, func(dst []byte, row int) []byte {
		for i, v := range columns {
			if i > 0 {
				dst = append(dst, e.delimiter)
			}
			if v.IsNull(row) {
				dst = append(dst, e.null...)
				continue
			}
			start := len(dst)
			switch dst = printers[i](dst, row); {
			case !e.needsQuotes(dst[start:]):
			case e.quoting:
				dst = e.enquote(dst, start)
			default:
				faults = append(faults, connector.Fault{Row: row, Column: i, Err: errNeedsQuotes})
				return dst
			}
		}
		return dst
	})
	for _, f := range faults {
		messages[f.Row] = nil
	}
	return messages, faults
}

func (e *csvEncoder) needsQuotes(field []byte) bool {
	for _, c := range field {
		if e.special[c] {
			return true
		}
	}
	return string(field) == e.null || len(field) == 0 && e.quoting || bytes.HasPrefix(field, []byte(byteOrderMark))
}

// enquote puts dst[start:] in quotes.
func (e *csvEncoder) enquote(dst []byte, start int) []byte {
	e.field = append(e.field[:0], dst[start:]...)
	dst = append(dst[:start], e.quote)
	for _, c := range e.field {
		if dst = append(dst, c); c == e.quote {
			dst = append(dst, c)
		}
	}
	return append(dst, e.quote)
}
