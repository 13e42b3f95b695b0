package function

import (
	"math"
	"strconv"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

// castNumber returns the cast between two types of number, and whether it is cheap.
func castNumber(from, to sql.Type) (_ Kernel, cheap bool) {
	switch {
	case to.Kind.IsInteger():
		return castToInteger(from, to.Kind)
	case to.Kind == sql.Numeric:
		return castToDecimal(from, to)
	case from.Kind.IsInteger() && to.Kind == sql.Real:
		return total(func(x int64) float64 { return float64(float32(x)) }), true
	case from.Kind.IsInteger():
		return total(func(x int64) float64 { return float64(x) }), true
	case from.Kind == sql.Numeric && to.Kind == sql.Real:
		return total(func(d value.Decimal) float64 { return float64(float32(d.Float64(from.Scale))) }), false
	case from.Kind == sql.Numeric:
		return total(func(d value.Decimal) float64 { return d.Float64(from.Scale) }), false
	case to.Kind == sql.Real:
		return unary(toReal), false
	}
	return relabel, true
}

func castToInteger(from sql.Type, to sql.Kind) (_ Kernel, cheap bool) {
	least, most := value.IntRange(to)
	overflow := integerOverflow(to)
	check := func(x int64, ok bool) (int64, error) {
		if !ok || x < least || x > most {
			return 0, overflow
		}
		return x, nil
	}
	switch {
	case from.Kind <= to:
		return relabel, true
	case from.Kind.IsInteger():
		return unary(func(x int64) (int64, error) { return check(x, true) }), false
	case from.Kind == sql.Numeric:
		return unary(func(d value.Decimal) (int64, error) {
			d, _ = d.Rescale(from.Scale, 0)
			return check(d.Int64())
		}), false
	}
	return unary(func(x float64) (int64, error) { return check(roundToInt(x)) }), false
}

// roundToInt rounds halves to even, and reports whether the result fits.
func roundToInt(x float64) (int64, bool) {
	x = math.RoundToEven(x)
	return int64(x), x >= -(1<<63) && x < 1<<63
}

func castToDecimal(from, to sql.Type) (_ Kernel, cheap bool) {
	if from.Kind.IsFloat() {
		return floatToDecimal, false
	}
	shift := to.Scale - from.Scale
	fits := shift >= 0 && wholeDigits(from) <= wholeDigits(to)
	overflow := value.DecimalOverflow(to)
	rescale := func(d value.Decimal) (value.Decimal, error) {
		d, ok := d.Rescale(from.Scale, to.Scale)
		if !ok || !d.Fits(to.Digits()) {
			return d, overflow
		}
		return d, nil
	}
	switch {
	case from.Kind.IsInteger() && fits && shift < len(powersOfTen):
		return func(c *Call) *vector.Vector {
			out, factor := make([]value.Decimal, c.Len), powersOfTen[shift]
			for i, x := range c.Args[0].Ints() {
				out[i] = value.DecimalFromProduct(x, factor)
			}
			return vector.Of(c.Result, out, c.Valid)
		}, true
	case from.Kind.IsInteger():
		return unary(func(x int64) (value.Decimal, error) { return rescale(value.DecimalFromInt(x)) }), false
	case fits && shift == 0:
		return relabel, true
	}
	return unary(rescale), false
}

var errNotFinite = sql.Errorf(sql.FeatureNotSupported, "cannot convert NaN or infinity to numeric")

func floatToDecimal(c *Call) *vector.Vector {
	x, kind := c.Args[0].Floats(), c.Args[0].Type.Kind
	var text []byte
	return fill(c, func(i int) (value.Decimal, error) {
		if !isFinite(x[i]) {
			return value.Decimal{}, errNotFinite
		}
		text = appendSignificant(text[:0], x[i], kind)
		return value.ParseDecimal(text, c.Result)
	})
}

// appendSignificant appends the digits of a float that are sure to be those that
// were written, so that 0.1 does not become 0.10000000000000001.
func appendSignificant(dst []byte, x float64, kind sql.Kind) []byte {
	return strconv.AppendFloat(dst, x, 'g', sureDigits(kind), 64)
}

func sureDigits(kind sql.Kind) int {
	if kind == sql.Real {
		return 6
	}
	return 15
}
