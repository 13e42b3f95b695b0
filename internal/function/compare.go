package function

import (
	"bytes"
	"math"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

var comparisons = []definition{
	define("=", "Equal. NaN equals itself, and a month equals 30 days.", comparing(relation{}.bind)),
	define("<>", "Not equal.", comparing(relation{negated: true}.bind)),
	define("<", "Less. Text compares bytewise, and NaN is above every number.", comparing(relation{less: true}.bind)),
	define(">", "Greater.", comparing(relation{less: true, swapped: true}.bind)),
	define("<=", "Less or equal.", comparing(relation{less: true, swapped: true, negated: true}.bind)),
	define(">=", "Greater or equal.", comparing(relation{less: true, negated: true}.bind)),
	define("is distinct from", "Not equal, taking NULL for a value.", comparing(bindDistinct).lenient()),
	define("nullif", "NULL if the two are equal, or else the first.", bound("any, any -> any", bindNullIf).lenient()),
	define("greatest", "The greatest argument that is not NULL.", on("T... -> T", extreme(relation{less: true})).lenient().compares()),
	define("least", "The least argument that is not NULL.", on("T... -> T", extreme(relation{less: true, swapped: true})).lenient().compares()),
}

func comparing(bind binder) overload {
	return bound("any, any -> boolean", func(b *binding) error {
		if err := b.unify(); err != nil {
			return err
		}
		b.Cheap = vector.LayoutOf(b.Params[0]) != vector.BytesLayout
		return bind(b)
	})
}

func isPlainJSON(k sql.Kind) bool { return k == sql.JSON }

// compares makes an overload refuse the type that has no equality.
func (o overload) compares() overload {
	bind := o.bind
	o.bind = func(b *binding) error {
		if b.Params[0].Contains(isPlainJSON) {
			return sql.Errorf(sql.UndefinedFunction, "could not identify an equality operator for type json").
				WithHint("JSON values cannot be compared. Cast them to JSONB.")
		}
		return bind(b)
	}
	return o
}

// unify casts two arguments to types in which equal values are stored alike, so
// that they can be compared, or be the keys of a join.
func (b *binding) unify() error {
	x, y := b.args[0].Type.Kind, b.args[1].Type.Kind
	common, err := CommonType(b.args)
	switch {
	case x == sql.Time && y == sql.Interval, x == sql.Interval && y == sql.Time:
		common = sql.Interval.Type()
	case err != nil:
		return unresolvedOperator(b.Name, b.args, false)
	case common.Contains(isPlainJSON):
		return unresolvedOperator(b.Name, b.args, false).WithHint("JSON values cannot be compared. Cast them to JSONB.")
	case common.Kind == sql.Real && x != y && min(x, y) != sql.Unknown:
		common = sql.Double.Type()
	case common.Flavor == sql.Bpchar:
		common.Length = 0 // which drops the padding
	}
	for i, a := range b.args {
		if b.Params[i] = common; a.Type.Kind == common.Kind && a.Type.Scale == common.Scale && !common.Kind.IsNested() &&
			a.Type.Flavor != sql.Bpchar && common.Kind != sql.Reg {
			b.Params[i] = a.Type
		}
	}
	return nil
}

// relation spells each comparison in terms of = or <, which is enough because every
// type is totally ordered.
type relation struct{ less, swapped, negated bool }

func (r relation) bind(b *binding) error {
	b.Kernel = func(c *Call) *vector.Vector { return vector.Of(c.Result, r.test(c.Args[0], c.Args[1]), c.Valid) }
	return nil
}

// test compares two vectors row by row, without regard to NULLs.
func (r relation) test(x, y *vector.Vector) []bool {
	if r.swapped {
		x, y = y, x
	}
	out := make([]bool, x.Len())
	if r.less {
		testLess(out, x, y, r.negated)
	} else {
		testEqual(out, x, y, r.negated)
	}
	return out
}

func pair[T vector.Fixed](x, y *vector.Vector, n int) (_, _ []T) {
	return vector.Values[T](x)[:n], vector.Values[T](y)[:n]
}

func testEqual(out []bool, a, b *vector.Vector, negated bool) {
	switch vector.LayoutOf(a.Type) {
	case vector.BoolLayout:
		x, y := pair[bool](a, b, len(out))
		for i := range out {
			out[i] = (x[i] == y[i]) != negated
		}
	case vector.IntLayout:
		x, y := pair[int64](a, b, len(out))
		for i := range out {
			out[i] = (x[i] == y[i]) != negated
		}
	case vector.FloatLayout:
		x, y := pair[float64](a, b, len(out))
		for i := range out {
			if out[i] = (x[i] == y[i]) != negated; math.IsNaN(x[i]) {
				out[i] = math.IsNaN(y[i]) != negated
			}
		}
	case vector.DecimalLayout:
		x, y := pair[value.Decimal](a, b, len(out))
		for i := range out {
			out[i] = ((x[i].Lo^y[i].Lo)|uint64(x[i].Hi^y[i].Hi) == 0) != negated
		}
	case vector.IntervalLayout:
		x, y := pair[value.Interval](a, b, len(out))
		for i := range out {
			out[i] = (x[i].Compare(y[i]) == 0) != negated
		}
	case vector.BytesLayout:
		x, y := canonical(a).Bytes(), canonical(b).Bytes()
		for i := range out {
			out[i] = bytes.Equal(x.At(i), y.At(i)) != negated
		}
	}
}

func testLess(out []bool, a, b *vector.Vector, negated bool) {
	switch vector.LayoutOf(a.Type) {
	case vector.BoolLayout:
		x, y := pair[bool](a, b, len(out))
		for i := range out {
			out[i] = (!x[i] && y[i]) != negated
		}
	case vector.IntLayout:
		x, y := pair[int64](a, b, len(out))
		for i := range out {
			out[i] = (x[i] < y[i]) != negated
		}
	case vector.FloatLayout:
		x, y := pair[float64](a, b, len(out))
		for i := range out {
			if out[i] = (x[i] < y[i]) != negated; math.IsNaN(y[i]) {
				out[i] = math.IsNaN(x[i]) == negated
			}
		}
	case vector.DecimalLayout:
		x, y := pair[value.Decimal](a, b, len(out))
		for i := range out {
			out[i] = x[i].Less(y[i]) != negated
		}
	case vector.IntervalLayout:
		x, y := pair[value.Interval](a, b, len(out))
		for i := range out {
			out[i] = (x[i].Compare(y[i]) < 0) != negated
		}
	case vector.BytesLayout:
		x, y := canonical(a).Bytes(), canonical(b).Bytes()
		for i := range out {
			out[i] = (bytes.Compare(x.At(i), y.At(i)) < 0) != negated
		}
	}
}

func bindDistinct(b *binding) error {
	b.Kernel = func(c *Call) *vector.Vector { return vector.Of(c.Result, distinct(c.Args[0], c.Args[1]), nil) }
	return nil
}

func distinct(x, y *vector.Vector) []bool {
	out := relation{negated: true}.test(x, y)
	for i := range x.Valid.And(y.Valid).Nulls(len(out)) {
		out[i] = x.IsNull(i) != y.IsNull(i)
	}
	return out
}

func bindNullIf(b *binding) error {
	if err := b.unify(); err != nil {
		return err
	}
	// The result is the first argument, which need not be widened for the
	// comparison if the two have the same layout.
	if first := b.args[0].Type; first.Kind.IsInteger() && b.Params[0].Kind.IsInteger() ||
		first.Kind.IsFloat() && b.Params[0].Kind.IsFloat() {
		b.Params[0] = first
	}
	// A date or a timestamp is widened for the comparison alone.
	widen := Kernel(func(c *Call) *vector.Vector { return c.Args[0] })
	if first, common := b.args[0].Type, b.Params[0]; first.Kind != common.Kind && first.Kind != sql.Unknown && common.Kind.IsTimestamp() {
		b.Params[0] = first
		widen = func(c *Call) *vector.Vector {
			return castTime(&Call{Args: c.Args[:1], Len: c.Len, Result: common}, value.NewZone(b.env.Zone))
		}
	}
	b.Result = b.Params[0]
	b.Kernel = func(c *Call) *vector.Vector {
		x, y := c.Args[0], c.Args[1]
		var unequal vector.Bitmap
		for i, equal := range (relation{}).test(widen(c), y) {
			if equal && !y.IsNull(i) {
				unequal.SetNull(i, c.Len)
			}
		}
		return x.With(c.Result, x.Valid.And(unequal))
	}
	return nil
}

// extreme keeps, from left to right, each argument to which the one kept so far
// stands in a relation.
func extreme(yields relation) Kernel {
	return func(c *Call) *vector.Vector {
		kept, rows := c.Args[0], make([]int32, c.Len)
		for _, next := range c.Args[1:] {
			for i, loses := range yields.test(kept, next) {
				if rows[i] = int32(i); !next.IsNull(i) && (loses || kept.IsNull(i)) {
					rows[i] += int32(c.Len)
				}
			}
			kept = vector.Concat([]*vector.Vector{kept, next}).Take(rows)
		}
		return kept.With(c.Result, kept.Valid)
	}
}
