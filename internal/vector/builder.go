package vector

import (
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

// Builder makes a vector a row at a time, for decoders and other code that meets
// values in row order. The caller appends to the one exported slice that matches
// the type's layout. Kernels fill slices and wrap them instead.
type Builder struct {
	Type      sql.Type
	Bools     []bool
	Ints      []int64
	Floats    []float64
	Decimals  []value.Decimal
	Intervals []value.Interval
	Bytes     Bytes

	valid Bitmap
}

// NewBuilder returns a builder with room for the given number of rows.
func NewBuilder(t sql.Type, rows int) *Builder {
	b := &Builder{Type: t}
	switch LayoutOf(t) {
	case BoolLayout:
		b.Bools = make([]bool, 0, rows)
	case IntLayout:
		b.Ints = make([]int64, 0, rows)
	case FloatLayout:
		b.Floats = make([]float64, 0, rows)
	case DecimalLayout:
		b.Decimals = make([]value.Decimal, 0, rows)
	case IntervalLayout:
		b.Intervals = make([]value.Interval, 0, rows)
	case BytesLayout:
		b.Bytes = MakeBytes(rows, 0)
	}
	return b
}

// Len returns the number of rows so far.
func (b *Builder) Len() int {
	return len(b.Bools) + len(b.Ints) + len(b.Floats) + len(b.Decimals) + len(b.Intervals) + max(b.Bytes.Len(), 0)
}

// AppendNull adds a NULL.
func (b *Builder) AppendNull() {
	switch LayoutOf(b.Type) {
	case BoolLayout:
		b.Bools = append(b.Bools, false)
	case IntLayout:
		b.Ints = append(b.Ints, 0)
	case FloatLayout:
		b.Floats = append(b.Floats, 0)
	case DecimalLayout:
		b.Decimals = append(b.Decimals, value.Decimal{})
	case IntervalLayout:
		b.Intervals = append(b.Intervals, value.Interval{})
	case BytesLayout:
		b.Bytes.EndRow()
	}
	n := b.Len()
	b.valid.SetNull(n-1, n)
}

// Finish returns the vector. The builder must not be used again.
func (b *Builder) Finish() *Vector {
	if b.valid != nil {
		b.valid.cover(b.Len())
	}
	switch LayoutOf(b.Type) {
	case BoolLayout:
		return Of(b.Type, b.Bools, b.valid)
	case IntLayout:
		return Of(b.Type, b.Ints, b.valid)
	case FloatLayout:
		return Of(b.Type, b.Floats, b.valid)
	case DecimalLayout:
		return Of(b.Type, b.Decimals, b.valid)
	case IntervalLayout:
		return Of(b.Type, b.Intervals, b.valid)
	default:
		return OfBytes(b.Type, b.Bytes, b.valid)
	}
}
