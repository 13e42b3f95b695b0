package function

import (
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

// A NUMERIC column has one scale, so the scale of a result is chosen before any
// value is seen. It is PostgreSQL's wherever 38 digits can hold that.
const (
	// inexactScale is the scale of quotients and other results that do not end.
	inexactScale = 16
	// leastInexactScale is what is left of it when the whole part is very long.
	leastInexactScale = 6
	// keptScale is how far an exact result gives up digits of its fraction to make
	// room for a whole part that is only possible. It leaves room for any BIGINT.
	keptScale = 18
)

// powersOfTen holds those that fit an int64.
var powersOfTen = func() (p [19]int64) {
	p[0] = 1
	for i := 1; i < len(p); i++ {
		p[i] = 10 * p[i-1]
	}
	return p
}()

var errDecimalOverflow = sql.Errorf(sql.NumericValueOutOfRange, "value overflows numeric format").
	WithDetail("A numeric value has at most %d digits, counting those after the point.", sql.MaxPrecision)

func checkDecimal(d value.Decimal, ok bool) (value.Decimal, error) {
	if !ok {
		return value.Decimal{}, errDecimalOverflow
	}
	return d, nil
}

func absDecimal(d value.Decimal) value.Decimal {
	if d.Hi < 0 {
		return d.Neg()
	}
	return d
}

// fittedDecimal returns the type of an exact result, cutting its scale to no less
// than floor if the digits are too many.
func fittedDecimal(whole, scale, floor int) sql.Type {
	return decimalOf(whole, min(scale, max(sql.MaxPrecision-whole, keptScale, floor)))
}

// alignScales casts the two arguments to the greater of their scales.
func (b *binding) alignScales() (whole, scale int) {
	scale = max(b.Params[0].Scale, b.Params[1].Scale)
	for i, t := range b.Params {
		if whole = max(whole, wholeDigits(t)); t.Scale < scale {
			b.Params[i] = decimalOf(wholeDigits(t), scale)
		}
	}
	return whole, scale
}

func bindDecimalSum(subtract bool) binder {
	return func(b *binding) error {
		whole, scale := b.alignScales()
		b.Result, b.Cheap = decimalOf(whole+1, scale), whole+scale < sql.MaxPrecision
		b.Kernel = func(c *Call) *vector.Vector {
			x, y, out := operands[value.Decimal, value.Decimal](c)
			for i := range out {
				if subtract {
					out[i] = x[i].Sub(y[i])
				} else {
					out[i] = x[i].Add(y[i])
				}
				// A sum that wraps around 128 bits still has 39 digits.
				if hi := out[i].Hi; (hi > 1<<62 || hi < -1<<62) && !out[i].Fits(sql.MaxPrecision) {
					c.Fail(i, errDecimalOverflow)
				}
			}
			return vector.Of(c.Result, out, c.Valid)
		}
		return nil
	}
}

func bindDecimalProduct(b *binding) error {
	s, t := b.Params[0], b.Params[1]
	whole := wholeDigits(s) + wholeDigits(t)
	b.Result = fittedDecimal(whole, s.Scale+t.Scale, max(s.Scale, t.Scale))
	if dropped := s.Scale + t.Scale - b.Result.Scale; dropped > 0 {
		b.Kernel = dyadic(func(x, y value.Decimal) (value.Decimal, error) { return checkDecimal(x.MulRounded(y, dropped)) })
		return nil
	}
	b.Kernel, b.Cheap = multiplyDecimals, s.Digits()+t.Digits() <= sql.MaxPrecision
	return nil
}

func multiplyDecimals(c *Call) *vector.Vector {
	x, y, out := operands[value.Decimal, value.Decimal](c)
	for i := range out {
		p, small := x[i].Int64()
		q, alsoSmall := y[i].Int64()
		if small && alsoSmall {
			out[i] = value.DecimalFromProduct(p, q)
			continue
		}
		var ok bool
		if out[i], ok = x[i].Mul(y[i]); !ok {
			c.Fail(i, errDecimalOverflow)
		}
	}
	return vector.Of(c.Result, out, c.Valid)
}

// inexactDecimal returns the type of a result that does not end, and that is about
// as large as argument 0.
func (b *binding) inexactDecimal(whole int) sql.Type {
	t, scale := b.Params[0], inexactScale
	// A type with all 38 digits only says that the size of its values is unknown.
	if t.Digits() < sql.MaxPrecision {
		scale = min(scale, max(sql.MaxPrecision-wholeDigits(t), leastInexactScale))
	}
	return decimalOf(whole, max(scale, t.Scale))
}

func bindDecimalQuotient(b *binding) error {
	s, t := b.Params[0], b.Params[1]
	b.Result = b.inexactDecimal(wholeDigits(s) + t.Scale)
	shift := b.Result.Scale - s.Scale + t.Scale
	b.Kernel = dyadic(func(x, y value.Decimal) (value.Decimal, error) {
		if y == (value.Decimal{}) {
			return y, errDivisionByZero
		}
		return checkDecimal(x.Div(y, shift))
	})
	return nil
}

// bindDecimalDivision binds a function of the whole quotient and the remainder.
func bindDecimalDivision(b *binding, pick func(quotient, remainder value.Decimal) value.Decimal) {
	b.Kernel = dyadic(func(x, y value.Decimal) (value.Decimal, error) {
		if y == (value.Decimal{}) {
			return y, errDivisionByZero
		}
		return pick(x.QuoRem(y)), nil
	})
}

func bindDecimalRemainder(b *binding) error {
	b.Result = decimalOf(b.alignScales())
	bindDecimalDivision(b, func(_, remainder value.Decimal) value.Decimal { return remainder })
	return nil
}
