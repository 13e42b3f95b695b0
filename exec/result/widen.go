package result

import (
	"bytes"
	"slices"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

// Adding a column rewrites no row. A log has batches of every width that it has had, and
// the columns that one lacks are filled in when it is read. A sorted row leaves off those
// last columns that are what would be filled in, so that it has one encoding, whether it
// was written before they were added or after.

// Fill returns an added column for dense rows that have the columns before it. It must
// always give a row the same value, and may be called from any goroutine.
type Fill func(*vector.Batch) *vector.Vector

// Widen returns the version that follows v by one more column.
func (v *Version) Widen(t sql.Type, fill Fill) *Version {
	l, next := v.Layout, *v
	l.Types, l.Added = append(slices.Clip(l.Types), t), append(slices.Clip(l.Added), fill)
	next.format = newFormat(l)
	next.log.sealed, next.log.tail = v.log.segments(), nil // so that widths are never joined
	return &next
}

// original returns how many columns were not added.
func (c *codec) original() int { return len(c.types) - len(c.added) }

// widened returns a batch with at least the given number of columns.
func (c *codec) widened(b *vector.Batch, width int) *vector.Batch {
	if len(b.Columns) >= width {
		return b
	}
	wide := *b.Dense()
	for column := len(b.Columns); column < width; column++ {
		wide.Columns = append(slices.Clip(wide.Columns), c.added[column-c.original()](&wide))
	}
	return &wide
}

// widthFor returns how many columns a batch needs to have the given ones.
func widthFor(columns []int) int {
	if len(columns) == 0 {
		return 0
	}
	return slices.Max(columns) + 1
}

func encodeColumn(v *vector.Vector) vector.Bytes {
	return vector.EncodeKeys([]*vector.Vector{v}, v.Len())
}

// shortened takes off the encoded rows of a batch what decodeAdded puts back.
func (c *codec) shortened(rows vector.Bytes, b *vector.Batch) vector.Bytes {
	var own, filled []vector.Bytes
	for i, fill := range c.added {
		column := c.original() + i
		own = append(own, encodeColumn(b.Columns[column]))
		filled = append(filled, encodeColumn(fill(vector.NewBatch(b.Columns[:column], b.Len))))
	}
	out := vector.MakeBytes(b.Len, rows.Total())
	for r := range b.Len {
		row := rows.At(r)
		for i := len(own) - 1; i >= 0 && bytes.Equal(own[i].At(r), filled[i].At(r)); i-- {
			row = row[:len(row)-len(own[i].At(r))]
		}
		out.Append(row)
	}
	return out
}

// decodeAdded gives the added columns to a batch that has the others of some encoded rows.
func (c *codec) decodeAdded(rows vector.Bytes, b *vector.Batch) {
	rest := make([][]byte, b.Len)
	for r := range rest {
		rest[r] = rows.At(r)[vector.KeyLength(rows.At(r), c.types[:c.original()]):]
	}
	for i, fill := range c.added {
		types := c.types[c.original()+i:][:1]
		filled := encodeColumn(fill(b))
		values := vector.MakeBytes(b.Len, filled.Total())
		for r, stored := range rest {
			value := filled.At(r)
			if len(stored) > 0 {
				n := vector.KeyLength(stored, types)
				value, rest[r] = stored[:n], stored[n:]
			}
			values.Append(value)
		}
		b.Columns = append(b.Columns, vector.DecodeKeys(values, types)...)
	}
}
