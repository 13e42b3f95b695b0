package accumulate

import (
	"math"
	"math/big"

	"github.com/streamsql/streamsql/sql/value"
)

// dyadic is digits*2^exponent. Products and differences of these are exact. Like a
// big.Int, it keeps its memory from one value to the next.
type dyadic struct {
	digits   big.Int
	exponent int
}

func (z *dyadic) setInt(n int64) *dyadic {
	z.digits.SetInt64(n)
	z.exponent = 0
	return z
}

func (z *dyadic) mul(x, y *dyadic) *dyadic {
	z.digits.Mul(&x.digits, &y.digits)
	z.exponent = x.exponent + y.exponent
	return z
}

// sub subtracts y from z. It may rewrite y with a lower exponent.
func (z *dyadic) sub(y *dyadic) *dyadic {
	align(z, y)
	z.digits.Sub(&z.digits, &y.digits)
	return z
}

// align gives two numbers the lower of their exponents.
func align(x, y *dyadic) {
	if x.exponent < y.exponent {
		x, y = y, x
	}
	x.digits.Lsh(&x.digits, uint(x.exponent-y.exponent))
	x.exponent = y.exponent
}

func (z *dyadic) isZero() bool { return z.digits.Sign() == 0 }

// divider rounds quotients. It is there to lend them its memory.
type divider struct{ scaled, quotient, remainder big.Int }

// divide rounds x/y to the nearest digits*2^exponent, where the exponent is even.
func (d *divider) divide(x, y *dyadic) (digits float64, exponent int) {
	// The quotient is to have 61 to 63 bits, of which the lowest stands for the remainder.
	shift := 61 - x.digits.BitLen() + y.digits.BitLen()
	shift += (x.exponent - y.exponent - shift) & 1
	if shift >= 0 {
		d.quotient.QuoRem(d.scaled.Lsh(&x.digits, uint(shift)), &y.digits, &d.remainder)
	} else {
		d.quotient.QuoRem(&x.digits, d.scaled.Lsh(&y.digits, uint(-shift)), &d.remainder)
	}
	sign, magnitude := d.quotient.Sign(), d.quotient.Abs(&d.quotient).Uint64()
	if d.remainder.Sign() != 0 {
		magnitude |= 1
	}
	return float64(sign) * float64(magnitude), x.exponent - y.exponent - shift
}

// float returns x/y, or its square root with its sign, and whether that is in range.
func (d *divider) float(x, y *dyadic, root bool) (float64, bool) {
	digits, exponent := d.divide(x, y)
	if root {
		digits, exponent = math.Copysign(math.Sqrt(math.Abs(digits)), digits), exponent/2
	}
	result := math.Ldexp(digits, exponent)
	return result, isFinite(result)
}

// decimal rounds factor*x/y, or its square root, to an integer. None may be negative.
func (d *divider) decimal(x, y *dyadic, factor *big.Int, root bool) (value.Decimal, bool) {
	align(x, y)
	// Twice the result, rounded down, tells how to round the result itself.
	twice := &d.quotient
	if root {
		twice.QuoRem(d.scaled.Lsh(d.scaled.Mul(&x.digits, factor), 2), &y.digits, &d.remainder)
		twice.Sqrt(twice)
	} else {
		twice.QuoRem(d.scaled.Lsh(d.scaled.Mul(&x.digits, factor), 1), &y.digits, &d.remainder)
	}
	return value.DecimalFromBig(twice.Rsh(twice.Add(twice, d.scaled.SetInt64(1)), 1))
}
