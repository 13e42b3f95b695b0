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
		t, start := pgformat.Describe(column.Type), len(w.names)
		w.names = append(w.names, sendable(column.Name)...)
		w.description.Fields = append(w.description.Fields, pgproto3.FieldDescription{
			Name: w.names[start:], DataTypeOID: t.OID, DataTypeSize: t.Size, TypeModifier: t.Modifier, Format: formatOf(formats, i),
		})
	}
	c.send(&w.description)
	return nil
}

// nextRows returns at most a number of a result's rows, or io.EOF.
type nextRows func(ctx context.Context, most int) (*vector.Batch, error)

// sendRows sends a result's rows, up to a limit unless that is 0, and reports whether more may
// follow. It does not wait for an endless result to fill the limit.
func (c *conn) sendRows(ctx context.Context, r *engine.Result, formats []pgformat.Format, next nextRows, limit int) (sent int64, more bool, _ error) {
	w := &c.rows
	w.encoders = w.encoders[:0]
	for i, column := range r.Columns {
		w.encoders = append(w.encoders, pgformat.NewEncoder(column.Type, formatOf(formats, i), w.zoneOf(r.Zone)))
	}
	for most := math.MaxInt; ; {
		if limit > 0 {
			if most = limit - int(sent); most == 0 || r.Endless && sent > 0 {
				return sent, true, nil
			}
		}
		if r.Endless {
			if err := c.flush(); err != nil {
				return sent, false, err
			}
		}
		b, err := next(ctx, most)
		if errors.Is(err, io.EOF) {
			return sent, false, nil
		} else if err != nil {
			return sent, false, err
		}
		for i, column := range b.Columns {
			if err := pgformat.Check(column, formatOf(formats, i)); err != nil {
				return sent, false, err
			}
		}
		for row := range b.Len {
			c.out = appendRow(c.out, w.encoders, b.Columns, row)
			if err := c.flushIfFull(); err != nil {
				return sent, false, err
			}
		}
		sent += int64(b.Len)
	}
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
