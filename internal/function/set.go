package function

import (
	"math"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
	"github.com/streamsql/streamsql/sql/value/jsonb"
)

// Canonical returns the function that maps all values of a type that compare equal
// to one of them, or nil if equal values are already stored alike. Keys are
// compared as bytes, so they must pass through it.
func Canonical(t sql.Type) *Scalar {
	s := &Scalar{Name: "canonical", Params: []sql.Type{t}, Result: t, Cheap: vector.LayoutOf(t) != vector.BytesLayout}
	switch {
	case t.Kind.IsFloat():
		s.Kernel = total(canonicalFloat)
	case t.Kind == sql.Interval:
		s.Kernel = total(value.Interval.Normal)
	case t.Kind == sql.JSONB:
		s.Kernel = canonicalJSON
	case t.Kind.IsNested():
		s.Kernel = canonicalParts(t)
	}
	if s.Kernel == nil {
		return nil
	}
	return s
}

func canonicalJSON(c *Call) *vector.Vector {
	values := c.Args[0].Bytes()
	out := vector.MakeBytes(c.Len, values.Total())
	for i := range c.Len {
		if c.Valid.Get(i) {
			out.Data = jsonb.Value(values.At(i)).AppendCanonical(out.Data)
		}
		out.EndRow()
	}
	return vector.OfBytes(c.Result, out, c.Valid)
}

func canonicalFloat(x float64) float64 {
	switch {
	case x == 0:
		return 0
	case math.IsNaN(x):
		return math.NaN()
	}
	return x
}

// InSet returns the test of whether its argument is among values, whose type it
// has. As in SQL, a value that is not found might yet be one of the NULLs.
func InSet(values *vector.Vector) *Scalar {
	var rows []int32
	for i := range values.Len() {
		if !values.IsNull(i) {
			rows = append(rows, int32(i))
		}
	}
	hasNull := len(rows) < values.Len()
	contains := membership(values.Take(rows))
	kernel := func(c *Call) *vector.Vector {
		out := make([]bool, c.Len)
		contains(out, c.Args[0])
		var known vector.Bitmap
		if hasNull {
			for i, found := range out {
				if !found {
					known.SetNull(i, c.Len)
				}
			}
		}
		return vector.Of(c.Result, out, c.Valid.And(known))
	}
	// Nothing is in the empty set, not even NULL.
	return &Scalar{Name: "in", Params: []sql.Type{values.Type}, Result: sql.Boolean.Type(), Lenient: values.Len() == 0, Kernel: kernel}
}

// lookup sets out[i] if row i of v is in a set.
type lookup func(out []bool, v *vector.Vector)

// smallSet is the size up to which trying every member beats hashing.
const smallSet = 8

func membership(members *vector.Vector) lookup {
	switch vector.LayoutOf(members.Type) {
	case vector.BoolLayout:
		return hashed(members, func(x bool) bool { return x })
	case vector.IntLayout:
		if members.Len() <= smallSet {
			return fewInts(members.Ints())
		}
		return hashed(members, func(x int64) int64 { return x })
	case vector.FloatLayout:
		return hashed(members, func(x float64) uint64 { return math.Float64bits(canonicalFloat(x)) })
	case vector.DecimalLayout:
		return hashed(members, func(x value.Decimal) value.Decimal { return x })
	case vector.IntervalLayout:
		return hashed(members, value.Interval.Normal)
	}
	return stringSet(canonical(members).Bytes())
}

func hashed[T vector.Fixed, K comparable](members *vector.Vector, key func(T) K) lookup {
	set := make(map[K]bool, members.Len())
	for _, x := range vector.Values[T](members) {
		set[key(x)] = true
	}
	return func(out []bool, v *vector.Vector) {
		for i, x := range vector.Values[T](v) {
			out[i] = set[key(x)]
		}
	}
}

func fewInts(members []int64) lookup {
	return func(out []bool, v *vector.Vector) {
		for i, x := range v.Ints() {
			var matches int64
			for _, m := range members {
				matches += boolToInt(x == m)
			}
			out[i] = matches != 0
		}
	}
}

func stringSet(members vector.Bytes) lookup {
	set := make(map[string]bool, members.Len())
	var lengths uint64 // modulo 64; most misses are not worth hashing
	for i := range members.Len() {
		set[string(members.At(i))] = true
		lengths |= 1 << (len(members.At(i)) & 63)
	}
	return func(out []bool, v *vector.Vector) {
		texts := canonical(v).Bytes()
		for i := range out {
			s := texts.At(i)
			out[i] = lengths&(1<<(len(s)&63)) != 0 && set[string(s)]
		}
	}
}
