package redis

import (
	"cmp"
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value/jsonb"
)

// chunk is a run of entries.
type chunk struct {
	*decoder
	ctx     context.Context
	columns []int
	entries []entry
	// places has where the stream goes on after each number of them, from 0.
	places []place
	// loss, if not nil, is what the first entry stands for. That has no fields.
	loss error
}

type place struct {
	position
	offset int64
}

func (c *chunk) after(n int) (connector.Position, int64) {
	return c.places[n].encode(), c.places[n].offset
}

func (c *chunk) decode() (connector.Records, error) {
	stored := slices.DeleteFunc(slices.Clone(c.columns), func(column int) bool { return c.metadata[column] != "" })
	rows, err := c.rows(c.ctx, c.entries, stored)
	if err != nil {
		return connector.Records{}, err
	}
	out := connector.Records{Faults: rows.Faults, Weights: rows.Weights, Stamps: make([]int64, len(c.entries)), Locate: c.locate}
	for row, e := range c.entries {
		out.Stamps[row] = e.id.stamp()
	}
	if c.loss != nil {
		out.Faults = slices.DeleteFunc(out.Faults, func(f connector.Fault) bool { return f.Row == 0 })
		out.Faults = append(out.Faults, connector.Fault{Column: connector.WholeRecord, Err: c.loss})
	}
	slices.SortStableFunc(out.Faults, func(a, b connector.Fault) int { return cmp.Compare(a.Row, b.Row) })
	fields, arrays := make([]arrow.Field, len(c.columns)), make([]arrow.Array, len(c.columns))
	for i, column := range c.columns {
		switch fields[i] = c.schema.Field(column); c.metadata[column] {
		case idMetadata:
			arrays[i] = c.ids(c.fields[column].Type)
		case timeMetadata:
			arrays[i] = times(out.Stamps, c.fields[column].Type)
		default:
			arrays[i], rows.Columns = rows.Columns[0], rows.Columns[1:]
		}
	}
	out.Batch = array.NewRecordBatch(arrow.NewSchema(fields, nil), arrays, int64(len(c.entries)))
	return out, nil
}

func (c *chunk) ids(t sql.Type) arrow.Array {
	ids := vector.MakeBytes(len(c.entries), 16*len(c.entries))
	for _, e := range c.entries {
		ids.Data = e.id.appendTo(ids.Data)
		ids.EndRow()
	}
	return vector.OfBytes(t, ids, nil).Arrow()
}

func times(stamps []int64, t sql.Type) arrow.Array {
	var valid vector.Bitmap
	for row, stamp := range stamps {
		if stamp == 0 {
			valid.SetNull(row, len(stamps))
		}
	}
	return vector.Of(t, stamps, valid).Arrow()
}

// locate shows an entry as an object, unless one field has all of it.
func (c *chunk) locate(row int) (place string, record []byte) {
	e := c.entries[row]
	if place = c.stream + "@" + e.id.String(); e.fields == nil {
		return place, nil
	}
	var whole []byte
	record = []byte{'{'}
	e.each(func(name, value []byte) {
		if string(name) == c.field && c.messages != nil {
			whole = value
		}
		record = append(jsonb.AppendQuoted(append(jsonb.AppendQuoted(record, name), ':'), value), ',')
	})
	if whole != nil {
		return place, slices.Clone(whole)
	}
	return place, append(record[:max(1, len(record)-1)], '}')
}
