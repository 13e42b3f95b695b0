// Package vector holds columns in Arrow's memory layout, and the weighted
// batches in which operators pass them on.
//
// Vectors and batches are immutable once built. Any goroutine may read, keep or
// slice one, and nothing is released by hand.
//
// To keep the number of kernels small, several SQL types share one layout:
//
//	[]bool            BOOLEAN (a byte each, as Arrow's bool8)
//	[]int64           SMALLINT, INT, BIGINT, DATE, TIME, TIMESTAMP[TZ]
//	[]float64         REAL, DOUBLE PRECISION
//	[]value.Decimal   NUMERIC
//	[]value.Interval  INTERVAL
//	Bytes             TEXT, BYTEA, UUID, JSON[B], arrays, structs, regclass and its like, and literals of unknown type
package vector

import (
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

// Layout is how a type's values are stored.
type Layout uint8

// The layouts; see the package comment.
const (
	BytesLayout Layout = iota
	BoolLayout
	IntLayout
	FloatLayout
	DecimalLayout
	IntervalLayout
)

// LayoutOf returns the layout of t's values.
func LayoutOf(t sql.Type) Layout {
	switch t.Kind {
	case sql.Boolean:
		return BoolLayout
	case sql.SmallInt, sql.Int, sql.BigInt, sql.Date, sql.Time, sql.Timestamp, sql.TimestampTZ:
		return IntLayout
	case sql.Real, sql.Double:
		return FloatLayout
	case sql.Numeric:
		return DecimalLayout
	case sql.Interval:
		return IntervalLayout
	default:
		return BytesLayout
	}
}

// Fixed is the element of a fixed-width layout.
type Fixed interface {
	bool | int64 | float64 | value.Decimal | value.Interval
}

// Vector is a column. The value under a NULL is arbitrary, but can be read.
type Vector struct {
	Type   sql.Type
	Valid  Bitmap
	values values
}

// values is one layout's storage.
type values interface {
	Len() int
	size() int
	slice(from, to int) values
	take(rows []int32) values
	concat(parts []*Vector, n int) values
}

// Of wraps a slice as a vector, without copying.
func Of[T Fixed](t sql.Type, values []T, valid Bitmap) *Vector {
	return &Vector{Type: t, Valid: valid, values: fixed[T](values)}
}

// OfBytes wraps byte strings as a vector, without copying.
func OfBytes(t sql.Type, values Bytes, valid Bitmap) *Vector {
	return &Vector{Type: t, Valid: valid, values: values}
}

// Nulls returns a vector of n NULLs.
func Nulls(t sql.Type, n int) *Vector {
	b := NewBuilder(t, n)
	for range n {
		b.AppendNull()
	}
	return b.Finish()
}

// Values returns the elements of a vector with a fixed-width layout.
func Values[T Fixed](v *Vector) []T { return v.values.(fixed[T]) }

// Bools returns the elements of a vector with BoolLayout.
func (v *Vector) Bools() []bool { return Values[bool](v) }

// Ints returns the elements of a vector with IntLayout.
func (v *Vector) Ints() []int64 { return Values[int64](v) }

// Floats returns the elements of a vector with FloatLayout.
func (v *Vector) Floats() []float64 { return Values[float64](v) }

// Decimals returns the elements of a vector with DecimalLayout.
func (v *Vector) Decimals() []value.Decimal { return Values[value.Decimal](v) }

// Intervals returns the elements of a vector with IntervalLayout.
func (v *Vector) Intervals() []value.Interval { return Values[value.Interval](v) }

// Bytes returns the elements of a vector with BytesLayout.
func (v *Vector) Bytes() Bytes {
	if b, isSolid := v.values.(Bytes); isSolid {
		return b
	}
	return v.values.(*lazyBytes).bytes()
}

// Len returns the number of rows.
func (v *Vector) Len() int { return v.values.Len() }

// Size returns about how many bytes the rows take.
func (v *Vector) Size() int { return v.values.size() + 8*len(v.Valid) }

// IsNull reports whether row i is NULL.
func (v *Vector) IsNull(i int) bool { return !v.Valid.Get(i) }

// HasNull reports whether any row is NULL.
func (v *Vector) HasNull() bool { return v.Valid.countNulls(v.Len()) > 0 }

// With returns the same values under another type of their layout and another
// validity.
func (v *Vector) With(t sql.Type, valid Bitmap) *Vector {
	return &Vector{Type: t, Valid: valid, values: v.values}
}

// Slice returns rows [from, to), sharing their memory.
func (v *Vector) Slice(from, to int) *Vector {
	if from == 0 && to == v.Len() {
		return v
	}
	return &Vector{Type: v.Type, Valid: v.Valid.slice(from, to), values: v.values.slice(from, to)}
}

// Take returns a copy of the given rows, in that order.
func (v *Vector) Take(rows []int32) *Vector {
	return &Vector{Type: v.Type, Valid: v.Valid.take(rows), values: v.values.take(rows)}
}

// Repeat returns the first row n times.
func (v *Vector) Repeat(n int) *Vector { return v.Take(make([]int32, n)) }

// Concat joins one or more vectors of one type.
func Concat(parts []*Vector) *Vector {
	if len(parts) == 1 {
		return parts[0]
	}
	n := 0
	for _, p := range parts {
		n += p.Len()
	}
	out := &Vector{Type: parts[0].Type, values: parts[0].values.concat(parts, n)}
	at := 0
	for _, p := range parts {
		for i := range p.Valid.Nulls(p.Len()) {
			out.Valid.SetNull(at+i, n)
		}
		at += p.Len()
	}
	return out
}
