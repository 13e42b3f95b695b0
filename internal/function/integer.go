package function

import (
	"math"
	"math/bits"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

// Integers of every kind are held in an int64. The kernels here compute in 64 bits,
// where only a BIGINT can overflow, and leave the other kinds to narrow.

var (
	errSmallIntRange = sql.Errorf(sql.NumericValueOutOfRange, "smallint out of range")
	errIntRange      = sql.Errorf(sql.NumericValueOutOfRange, "integer out of range")
	errBigIntRange   = sql.Errorf(sql.NumericValueOutOfRange, "bigint out of range")
)

func integerOverflow(k sql.Kind) error {
	switch k {
	case sql.SmallInt:
		return errSmallIntRange
	case sql.Int:
		return errIntRange
	}
	return errBigIntRange
}

// narrow returns integers as the call's result, failing those that do not fit it.
func narrow(c *Call, out []int64) *vector.Vector {
	if k := c.Result.Kind; k != sql.BigInt {
		least, most := value.IntRange(k)
		for i, x := range out {
			if uint64(x-least) > uint64(most-least) {
				c.Fail(i, integerOverflow(k))
			}
		}
	}
	return vector.Of(c.Result, out, c.Valid)
}

func addChecked(x, y int64) (_ int64, ok bool) {
	sum := x + y
	return sum, (sum^x)&(sum^y) >= 0
}

func subtractChecked(x, y int64) (_ int64, ok bool) {
	difference := x - y
	return difference, (x^y)&(x^difference) >= 0
}

func multiplyChecked(x, y int64) (_ int64, ok bool) { return value.DecimalFromProduct(x, y).Int64() }

func addIntegers(c *Call) *vector.Vector {
	x, y, out := operands[int64, int64](c)
	for i := range out {
		var ok bool
		if out[i], ok = addChecked(x[i], y[i]); !ok {
			c.Fail(i, errBigIntRange)
		}
	}
	return narrow(c, out)
}

func subtractIntegers(c *Call) *vector.Vector {
	x, y, out := operands[int64, int64](c)
	for i := range out {
		var ok bool
		if out[i], ok = subtractChecked(x[i], y[i]); !ok {
			c.Fail(i, errBigIntRange)
		}
	}
	return narrow(c, out)
}

func multiplyIntegers(c *Call) *vector.Vector {
	x, y, out := operands[int64, int64](c)
	for i := range out {
		var ok bool
		if out[i], ok = multiplyChecked(x[i], y[i]); !ok {
			c.Fail(i, errBigIntRange)
		}
	}
	return narrow(c, out)
}

func bindIntegerDivision(remainder bool) binder {
	return func(b *binding) error {
		if v := b.constant(1); v != nil && v.Ints()[0] > 1 {
			b.Kernel, b.Cheap = divideByConstant(uint64(v.Ints()[0]), remainder), true
			return nil
		}
		b.Kernel = func(c *Call) *vector.Vector {
			x, y, out := operands[int64, int64](c)
			for i := range out {
				switch {
				case y[i] == 0:
					c.Fail(i, errDivisionByZero)
				case remainder:
					out[i] = x[i] % y[i]
				case y[i] == -1 && x[i] == math.MinInt64:
					c.Fail(i, errBigIntRange)
				default:
					out[i] = x[i] / y[i]
				}
			}
			return narrow(c, out)
		}
		return nil
	}
}

// divideByConstant multiplies by the divisor's reciprocal, which is several times
// faster than dividing. The reciprocal is rounded down, so the quotient may be
// short by one.
func divideByConstant(divisor uint64, remainder bool) Kernel {
	reciprocal, _ := bits.Div64(1, 0, divisor)
	return func(c *Call) *vector.Vector {
		out := make([]int64, c.Len)
		for i, x := range c.Args[0].Ints() {
			sign := x >> 63
			magnitude := uint64((x ^ sign) - sign)
			result, _ := bits.Mul64(magnitude, reciprocal)
			result += uint64(boolToInt(magnitude-result*divisor >= divisor))
			if remainder {
				result = magnitude - result*divisor
			}
			out[i] = (int64(result) ^ sign) - sign
		}
		return vector.Of(c.Result, out, c.Valid)
	}
}

func negateIntegers(onlyNegative bool) Kernel {
	return func(c *Call) *vector.Vector {
		out := make([]int64, c.Len)
		for i, x := range c.Args[0].Ints() {
			if out[i] = -x; onlyNegative {
				out[i] = max(x, -x)
			}
			if x == math.MinInt64 {
				c.Fail(i, errBigIntRange)
			}
		}
		return narrow(c, out)
	}
}

func bitwise(f func(x, y int64) int64) binder {
	return always(dyadic(func(x, y int64) (int64, error) { return f(x, y), nil }))
}

// shiftIntegers counts modulo the width, as PostgreSQL does on common processors.
func shiftIntegers(shift func(x, n int64) int64) Kernel {
	return func(c *Call) *vector.Vector {
		x, n, out := operands[int64, int64](c)
		for i := range out {
			switch c.Result.Kind {
			case sql.SmallInt:
				out[i] = int64(int16(shift(x[i], n[i]&31)))
			case sql.Int:
				out[i] = int64(int32(shift(x[i], n[i]&31)))
			default:
				out[i] = shift(x[i], n[i]&63)
			}
		}
		return vector.Of(c.Result, out, c.Valid)
	}
}
