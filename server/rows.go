package server

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/streamsql/streamsql/internal/engine"
	"github.com/streamsql/streamsql/internal/pgformat"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

// rowWriter has what a connection keeps from one result to the next, to spare allocations.
type rowWriter struct {
	location    *time.Location
	zone        *value.Zone
	formats     []pgformat.Format
	encoders    []pgformat.Encoder
	description pgproto3.RowDescription
	names       []byte
	completion  pgproto3.CommandComplete
}

func (w *rowWriter) zoneOf(location *time.Location) *value.Zone {
	if w.zone == nil || w.location != location {
		w.location, w.zone = location, value.NewZone(location)
	}
	return w.zone
}

// formatOf returns the format of one value, given one for each, one for all, or none.
func formatOf(formats []pgformat.Format, i int) pgformat.Format {
	if len(formats) == 0 {
		return pgformat.Text
	}
	return formats[min(i, len(formats)-1)]
}

// describeRows sends a RowDescription.
func (c *conn) describeRows(columns []planner.Column, formats []pgformat.Format) error {
	if len(columns) > math.MaxInt16 {
		return sql.Errorf(sql.TooManyColumns, "a result can have %d columns, not %d", math.MaxInt16, len(columns))
	}
	w := &c.rows
	w.description.Fields, w.names = w.description.Fields[:0], w.names[:0]
	for i, column := range columns {
		t, start := pgformat.Describe(column.Declared()), len(w.names)
		w.names = append(w.names, sendable(column.Name)...)
		w.description.Fields = append(w.description.Fields, pgproto3.FieldDescription{
			Name: w.names[start:], DataTypeOID: t.OID, DataTypeSize: t.Size, TypeModifier: t.Modifier, Format: formatOf(formats, i),
			TableOID: column.Origin.OID, TableAttributeNumber: column.Origin.Number,
		})
	}
	c.send(&w.description)
	return nil
}

// startRows gets ready for the rows of a result.
func (w *rowWriter) startRows(r *engine.Result, formats []pgformat.Format) {
	w.encoders, w.formats = w.encoders[:0], formats
	for i, column := range r.Columns {
		w.encoders = append(w.encoders, pgformat.NewEncoder(column.Type, formatOf(formats, i), w.zoneOf(r.Zone)))
	}
}

// sendAll sends all of a result's rows.
func (c *conn) sendAll(ctx context.Context, r *engine.Result, formats []pgformat.Format) (sent int64, _ error) {
	c.rows.startRows(r, formats)
	for {
		if r.Endless {
			if err := c.flush(); err != nil {
				return sent, err
			}
		}
		b, err := r.Rows.Next(ctx)
		if errors.Is(err, io.EOF) {
			return sent, nil
		} else if err != nil {
			return sent, err
		}
		if err := c.sendBatch(b); err != nil {
			return sent, err
		}
		sent += int64(b.Len)
	}
}

// sendSome sends a portal's rows up to a limit, and reports whether more may follow. It waits
// for changes only while it has sent none.
func (c *conn) sendSome(ctx context.Context, r *engine.Result, portal *engine.Portal, limit int) (sent int64, more bool, _ error) {
	c.rows.startRows(r, portal.Formats)
	for next := portal.Next; int(sent) < limit; next = portal.Poll {
		b, err := next(ctx, limit-int(sent))
		if errors.Is(err, io.EOF) {
			return sent, false, nil
		} else if b == nil {
			return sent, true, err
		}
		if err := c.sendBatch(b); err != nil {
			return sent, false, err
		}
		sent += int64(b.Len)
	}
	return sent, true, nil
}

func (c *conn) sendBatch(b *vector.Batch) error {
	for i, column := range b.Columns {
		if err := pgformat.Check(column, formatOf(c.rows.formats, i)); err != nil {
			return err
		}
	}
	for row := range b.Len {
		c.out = appendRow(c.out, c.rows.encoders, b.Columns, row)
		if err := c.flushIfFull(); err != nil {
			return err
		}
	}
	return nil
}

// appendRow appends a DataRow. pgproto3's would need each value in a slice of its own first.
func appendRow(out []byte, encoders []pgformat.Encoder, columns []*vector.Vector, row int) []byte {
	start := len(out)
	out = binary.BigEndian.AppendUint16(append(out, 'D', 0, 0, 0, 0), uint16(len(encoders)))
	for i, encode := range encoders {
		out = append(out, 0xff, 0xff, 0xff, 0xff) // the length of NULL
		if at := len(out); !columns[i].IsNull(row) {
			out = encode(out, columns[i], row)
			binary.BigEndian.PutUint32(out[at-4:], uint32(len(out)-at))
		}
	}
	binary.BigEndian.PutUint32(out[start+1:], uint32(len(out)-start-1))
	return out
}

// complete sends a CommandComplete.
func (c *conn) complete(tag string) {
	m := &c.rows.completion
	m.CommandTag = append(m.CommandTag[:0], tag...)
	c.send(m)
}
