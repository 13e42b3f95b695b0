package function

import (
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql/value"
)

// rounding drops the last digits of a number.
type rounding func(d value.Decimal, digits int) value.Decimal

func roundHalfAway(d value.Decimal, digits int) value.Decimal {
	d, _ = d.Rescale(digits, 0)
	return d
}

// roundToward rounds up if sign is 1, and down if it is -1.
func roundToward(sign int) rounding {
	step := value.DecimalFromInt(int64(sign))
	return func(d value.Decimal, digits int) value.Decimal {
		if d.Sign() != sign {
			return d.Truncate(digits)
		}
		return d.Sub(step).Truncate(digits).Add(step)
	}
}

// bindRounding binds a rounding to the places that the second argument gives, or
// to none. If they vary, the result keeps the scale of the first.
func bindRounding(round rounding) binder {
	return func(b *binding) error {
		from, scale := b.Params[0], 0
		if len(b.args) > 1 {
			scale = from.Scale
			if places := b.constant(1); places != nil {
				scale = int(max(places.Ints()[0], 0))
			}
		}
		b.Result = fittedDecimal(wholeDigits(from)+1, scale, from.Scale)
		b.Kernel = func(c *Call) *vector.Vector {
			x := c.Args[0].Decimals()
			return fill(c, func(i int) (value.Decimal, error) {
				places := 0
				if len(c.Args) > 1 {
					places = min(int(c.Args[1].Ints()[i]), from.Scale)
				}
				return checkDecimal(round(x[i], from.Scale-places).Rescale(places, c.Result.Scale))
			})
		}
		return nil
	}
}

func bindDecimalSign(b *binding) error {
	b.Result = decimalOf(1, 0)
	b.Kernel = total(func(d value.Decimal) value.Decimal { return value.DecimalFromInt(int64(d.Sign())) })
	return nil
}

func bindWholeQuotient(b *binding) error {
	b.alignScales()
	b.Result = decimalOf(b.Params[0].Digits(), 0)
	bindDecimalDivision(b, func(quotient, _ value.Decimal) value.Decimal { return quotient })
	return nil
}

func scaleOf(c *Call) *vector.Vector {
	return vector.Of(c.Result, vector.Filled(c.Len, int64(c.Args[0].Type.Scale)), c.Valid)
}

// neededScale returns the least scale that loses no digit of d.
func neededScale(d value.Decimal, scale int) int {
	for ten := value.DecimalFromInt(10); scale > 0; scale-- {
		var last value.Decimal
		if d, last = d.QuoRem(ten); last.Sign() != 0 {
			break
		}
	}
	return scale
}

func leastScale(c *Call) *vector.Vector {
	scale := c.Args[0].Type.Scale
	return unary(func(d value.Decimal) (int64, error) { return int64(neededScale(d, scale)), nil })(c)
}

func bindTrimScale(b *binding) error {
	b.Result, b.Kernel = b.Params[0], relabel
	if x := b.constant(0); x != nil {
		b.Result = decimalOf(wholeDigits(x.Type), neededScale(x.Decimals()[0], x.Type.Scale))
		b.Kernel, _ = castToDecimal(x.Type, b.Result)
	}
	return nil
}
