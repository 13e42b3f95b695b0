package function

import (
	"math"
	"math/big"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

// Roots, powers and logarithms of a NUMERIC are right in all their digits, which a
// float64 cannot give. They alone allocate for each row; the forms for DOUBLE
// PRECISION are the fast ones.

// preciseBits holds 38 digits, with enough to spare for the errors of a series.
const preciseBits = 192

func precise() *big.Float { return new(big.Float).SetPrec(preciseBits) }

func tenTo(n int) *big.Float {
	return precise().SetInt(new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil))
}

func bindPrecise(f func(args []*big.Float) (*big.Float, error)) binder {
	return func(b *binding) error {
		b.Result = decimalOf(sql.MaxPrecision, max(inexactScale, b.Params[0].Scale))
		var units []*big.Float
		for _, t := range b.Params {
			units = append(units, tenTo(t.Scale))
		}
		resultUnit := tenTo(b.Result.Scale)
		b.Kernel = func(c *Call) *vector.Vector {
			args := make([]*big.Float, len(c.Args))
			return fill(c, func(i int) (value.Decimal, error) {
				for j, a := range c.Args {
					args[j] = precise().SetInt(a.Decimals()[i].Big())
					args[j].Quo(args[j], units[j])
				}
				x, err := f(args)
				if err != nil {
					return value.Decimal{}, err
				}
				// A little over a half, so that an exact half that was computed a
				// little short still goes away from zero.
				half := big.NewFloat(math.Copysign(0.5+1e-15, float64(x.Sign())))
				digits, _ := x.Add(x.Mul(x, resultUnit), half).Int(nil)
				return checkDecimal(value.DecimalFromBig(digits))
			})
		}
		return nil
	}
}

func preciseSqrt(args []*big.Float) (*big.Float, error) {
	if args[0].Sign() < 0 {
		return nil, errNegativeRoot
	}
	return precise().Sqrt(args[0]), nil
}

func preciseExp(args []*big.Float) (*big.Float, error) {
	const beyondAnyDecimal = 100 // e^100 has 44 digits
	switch x, _ := args[0].Float64(); {
	case x > beyondAnyDecimal:
		return nil, errDecimalOverflow
	case x < -beyondAnyDecimal:
		return precise(), nil
	}
	return exponential(args[0]), nil
}

// exponential sums the series for a small fraction of x, and squares its way back.
func exponential(x *big.Float) *big.Float {
	const terms, smallExponent = 16, -8
	halvings := max(x.MantExp(nil)-smallExponent, 0)
	x = precise().SetMantExp(x, -halvings)
	sum, term, n, one := precise().SetInt64(1), precise(), new(big.Float), big.NewFloat(1)
	for i := int64(terms); i > 0; i-- {
		sum.Quo(term.Mul(sum, x), n.SetInt64(i))
		sum.Add(sum, one)
	}
	for range halvings {
		sum, term = term.Mul(sum, sum), sum
	}
	return sum
}

func preciseLn(args []*big.Float) (*big.Float, error) {
	x := args[0]
	switch x.Sign() {
	case 0:
		return nil, errLogOfZero
	case -1:
		return nil, errLogOfNegative
	}
	// One step of Halley's method triples the digits of a float64's answer.
	rough, _ := x.Float64()
	y := precise().SetFloat64(math.Log(rough))
	e := exponential(y)
	step := precise().Quo(precise().Sub(x, e), precise().Add(x, e))
	return y.Add(y, step.SetMantExp(step, 1)), nil
}

var lnOfTen, _ = preciseLn([]*big.Float{tenTo(1)})

func preciseLog10(args []*big.Float) (*big.Float, error) {
	ln, err := preciseLn(args)
	if err != nil {
		return nil, err
	}
	return ln.Quo(ln, lnOfTen), nil
}

func preciseLog(args []*big.Float) (*big.Float, error) {
	base, err := preciseLn(args[:1])
	if err != nil {
		return nil, err
	}
	ln, err := preciseLn(args[1:])
	if err != nil {
		return nil, err
	}
	if base.Sign() == 0 {
		return nil, errDivisionByZero
	}
	return ln.Quo(ln, base), nil
}

func precisePower(args []*big.Float) (*big.Float, error) {
	x, y := args[0], args[1]
	switch {
	case y.Sign() == 0:
		return precise().SetInt64(1), nil
	case x.Sign() == 0 && y.Sign() < 0:
		return nil, errZeroToNegative
	case x.Sign() == 0:
		return x, nil
	case x.Sign() < 0 && !y.IsInt():
		return nil, errComplexPower
	}
	ln, err := preciseLn([]*big.Float{precise().Abs(x)})
	if err != nil {
		return nil, err
	}
	power, err := preciseExp([]*big.Float{ln.Mul(ln, y)})
	if whole, _ := y.Int(nil); err == nil && x.Sign() < 0 && whole.Bit(0) == 1 {
		power.Neg(power)
	}
	return power, err
}
