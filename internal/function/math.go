package function

import (
	"math"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

var mathematics = []definition{
	define("round", "The nearest number with the given digits after the point, or none. Halves go away from zero, but in floats to even.",
		bound("numeric, int? -> numeric", bindRounding(roundHalfAway)), on("double -> double", total(math.RoundToEven))),
	define("trunc", "Rounds toward zero.",
		bound("numeric, int? -> numeric", bindRounding(value.Decimal.Truncate)), on("double -> double", total(math.Trunc))),
	define("ceil, ceiling", "Rounds up.",
		bound("numeric -> numeric", bindRounding(roundToward(1))), on("double -> double", total(math.Ceil))),
	define("floor", "Rounds down.",
		bound("numeric -> numeric", bindRounding(roundToward(-1))), on("double -> double", total(math.Floor))),
	define("sign", "-1, 0 or 1.", bound("numeric -> numeric", bindDecimalSign), on("double -> double", total(floatSign))),
	define("div", "The quotient, rounded toward zero.", bound("numeric, numeric -> numeric", bindWholeQuotient)),
	define("gcd", "Greatest common divisor.", on("int, int -> int", gcd), on("bigint, bigint -> bigint", gcd),
		bound("numeric, numeric -> numeric", bindDecimalGCD)),
	define("lcm", "Least common multiple.", on("int, int -> int", lcm), on("bigint, bigint -> bigint", lcm),
		bound("numeric, numeric -> numeric", bindDecimalLCM)),
	define("scale", "The number of digits after the point.", on("numeric -> int", scaleOf)),
	define("min_scale", "The same without the zeros at their end.", on("numeric -> int", leastScale)),
	define("trim_scale", "Without those zeros, if it is a constant. A column keeps its one scale.", bound("numeric -> numeric", bindTrimScale)),
	define("factorial", "The product of the numbers from 1 to at most 33.", bound("bigint -> numeric", bindFactorial)),
	define("width_bucket", "`width_bucket(x, low, high, n)` says in which of n equal ranges x lies: 0 below them, n + 1 above.",
		bound("numeric, numeric, numeric, int -> int", bindDecimalBucket), on("double, double, double, int -> int", floatBucket)),
	define("width_bucket", "`width_bucket(x, bounds)` counts the bounds, which must ascend, that x has reached.",
		on("T, T[] -> int", bucketAmong).compares()),
	define("sqrt", "Square root.", bound("numeric -> numeric", bindPrecise(preciseSqrt)), on("double -> double", unary(floatSqrt))),
	define("|/", "Square root.", on("double -> double", unary(floatSqrt))),
	define("cbrt, ||/", "Cube root.", on("double -> double", total(math.Cbrt))),
	define("power, pow, ^", "The first number raised to the second.",
		bound("numeric, numeric -> numeric", bindPrecise(precisePower)), on("double, double -> double", dyadic(floatPower))),
	define("exp", "e raised to a number.", bound("numeric -> numeric", bindPrecise(preciseExp)), on("double -> double", unary(floatExp))),
	define("ln", "Natural logarithm.", bound("numeric -> numeric", bindPrecise(preciseLn)), on("double -> double", logarithm(naturalLog))),
	define("log, log10", "Logarithm to base 10.",
		bound("numeric -> numeric", bindPrecise(preciseLog10)), on("double -> double", logarithm(log10))),
	define("log", "Logarithm to the base given first.", bound("numeric, numeric -> numeric", bindPrecise(preciseLog))),
}

var (
	errDomain         = sql.Errorf(sql.NumericValueOutOfRange, "input is out of range")
	errNegativeRoot   = sql.Errorf(sql.InvalidArgumentForPower, "cannot take square root of a negative number")
	errZeroToNegative = sql.Errorf(sql.InvalidArgumentForPower, "zero raised to a negative power is undefined")
	errComplexPower   = sql.Errorf(sql.InvalidArgumentForPower, "a negative number raised to a non-integer power yields a complex result")
	errLogOfZero      = sql.Errorf(sql.InvalidArgumentForLogarithm, "cannot take logarithm of zero")
	errLogOfNegative  = sql.Errorf(sql.InvalidArgumentForLogarithm, "cannot take logarithm of a negative number")
)

// checkMagnitude fails if a result that should be finite and not zero is not.
func checkMagnitude(x float64, ordinary bool) (float64, error) {
	switch {
	case ordinary && math.IsInf(x, 0):
		return 0, errFloatOverflow
	case ordinary && x == 0:
		return 0, errFloatUnderflow
	}
	return x, nil
}

func floatSign(x float64) float64 { return float64(boolToInt(x > 0) - boolToInt(x < 0)) }

func floatSqrt(x float64) (float64, error) {
	if x < 0 {
		return 0, errNegativeRoot
	}
	return math.Sqrt(x), nil
}

func floatExp(x float64) (float64, error) {
	return checkMagnitude(scaledExp(wide{hi: x}, 0), isFinite(x))
}

func floatPower(x, y float64) (float64, error) {
	switch {
	case x == 0 && y < 0:
		return 0, errZeroToNegative
	case x < 0 && math.Floor(y) < y:
		return 0, errComplexPower
	}
	return checkMagnitude(raise(x, y), isFinite(x) && isFinite(y) && x != 0)
}

func logarithm(f func(float64) float64) Kernel {
	return unary(func(x float64) (float64, error) {
		switch {
		case x == 0:
			return 0, errLogOfZero
		case x < 0:
			return 0, errLogOfNegative
		}
		return f(x), nil
	})
}

// euclid returns the greatest common divisor, or its negation.
func euclid(x, y int64) int64 {
	for y != 0 {
		x, y = y, x%y
	}
	return x
}

func gcd(c *Call) *vector.Vector {
	return c.with(negateIntegers(true), dyadic(func(x, y int64) (int64, error) { return euclid(x, y), nil })(c))
}

func lcm(c *Call) *vector.Vector {
	return c.with(negateIntegers(true), dyadic(func(x, y int64) (int64, error) {
		if x == 0 || y == 0 {
			return 0, nil
		}
		product, ok := multiplyChecked(x/euclid(x, y), y)
		if !ok {
			return 0, errBigIntRange
		}
		return product, nil
	})(c))
}

func decimalGCD(x, y value.Decimal) value.Decimal {
	for y.Sign() != 0 {
		_, remainder := x.QuoRem(y)
		x, y = y, remainder
	}
	return absDecimal(x)
}

func bindDecimalGCD(b *binding) error {
	b.Result = decimalOf(b.alignScales())
	b.Kernel = dyadic(func(x, y value.Decimal) (value.Decimal, error) { return decimalGCD(x, y), nil })
	return nil
}

func bindDecimalLCM(b *binding) error {
	_, scale := b.alignScales()
	b.Result = decimalOf(sql.MaxPrecision, scale)
	b.Kernel = dyadic(func(x, y value.Decimal) (value.Decimal, error) {
		if x.Sign() == 0 {
			return x, nil
		}
		factor, _ := x.QuoRem(decimalGCD(x, y))
		return checkDecimal(absDecimal(factor).Mul(absDecimal(y)))
	})
	return nil
}

func bindFactorial(b *binding) error {
	b.Result = decimalOf(sql.MaxPrecision, 0)
	b.Kernel = unary(func(n int64) (value.Decimal, error) {
		if n < 0 {
			return value.Decimal{}, sql.Errorf(sql.NumericValueOutOfRange, "factorial of a negative number is undefined")
		}
		product, ok := value.DecimalFromInt(1), true
		for ; n > 1 && ok; n-- {
			product, ok = product.Mul(value.DecimalFromInt(n))
		}
		return checkDecimal(product, ok)
	})
	return nil
}
