package function

import (
	"cmp"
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
	define("gcd", "Greatest common divisor.", on("int, int -> int", gcd), on("bigint, bigint -> bigint", gcd)),
	define("lcm", "Least common multiple.", on("int, int -> int", lcm), on("bigint, bigint -> bigint", lcm)),
	define("factorial", "The product of the numbers from 1 to at most 33.", bound("bigint -> numeric", bindFactorial)),
	define("width_bucket", "`width_bucket(x, low, high, n)` says in which of n equal ranges x lies: 0 below them, n + 1 above.",
		bound("numeric, numeric, numeric, int -> int", bindDecimalBucket), on("double, double, double, int -> int", floatBucket)),
	define("sqrt", "Square root.", bound("numeric -> numeric", bindPrecise(preciseSqrt)), on("double -> double", unary(floatSqrt))),
	define("|/", "Square root.", on("double -> double", unary(floatSqrt))),
	define("cbrt, ||/", "Cube root.", on("double -> double", total(math.Cbrt))),
	define("power, pow, ^", "The first number raised to the second.",
		bound("numeric, numeric -> numeric", bindPrecise(precisePower)), on("double, double -> double", dyadic(floatPower))),
	define("exp", "e raised to a number.", bound("numeric -> numeric", bindPrecise(preciseExp)), on("double -> double", unary(floatExp))),
	define("ln", "Natural logarithm.", bound("numeric -> numeric", bindPrecise(preciseLn)), on("double -> double", logarithm(math.Log))),
	define("log, log10", "Logarithm to base 10.",
		bound("numeric -> numeric", bindPrecise(preciseLog10)), on("double -> double", logarithm(log10))),
	define("log", "Logarithm to the base given first.", bound("numeric, numeric -> numeric", bindPrecise(preciseLog))),
	define("pi", "3.141592653589793.", on("-> double", func(c *Call) *vector.Vector {
		return vector.Of(c.Result, vector.Filled(c.Len, math.Pi), nil)
	})),
	define("degrees", "From radians.", on("double -> double", scaled(func(x float64) float64 { return x / radiansPerDegree }))),
	define("radians", "From degrees.", on("double -> double", scaled(func(x float64) float64 { return x * radiansPerDegree }))),
	define("sin", "Sine of radians.", partial(math.Sin)),
	define("cos", "Cosine.", partial(math.Cos)),
	define("tan", "Tangent.", partial(math.Tan)),
	define("cot", "Cotangent.", partial(func(x float64) float64 { return 1 / math.Tan(x) })),
	define("asin", "Inverse sine.", partial(math.Asin)),
	define("acos", "Inverse cosine.", partial(math.Acos)),
	define("atan", "Inverse tangent.", partial(math.Atan)),
	define("atan2", "`atan2(y, x)` is the angle of a point.",
		on("double, double -> double", dyadic(func(y, x float64) (float64, error) { return math.Atan2(y, x), nil }))),
	define("sinh", "Hyperbolic sine.", partial(math.Sinh)),
	define("cosh", "Hyperbolic cosine.", partial(math.Cosh)),
	define("tanh", "Hyperbolic tangent.", partial(math.Tanh)),
	define("asinh", "Inverse hyperbolic sine.", partial(math.Asinh)),
	define("acosh", "Inverse hyperbolic cosine.", partial(math.Acosh)),
	define("atanh", "Inverse hyperbolic tangent.", partial(math.Atanh)),
}

const radiansPerDegree = math.Pi / 180

var (
	errDomain          = sql.Errorf(sql.NumericValueOutOfRange, "input is out of range")
	errNegativeRoot    = sql.Errorf(sql.InvalidArgumentForPower, "cannot take square root of a negative number")
	errZeroToNegative  = sql.Errorf(sql.InvalidArgumentForPower, "zero raised to a negative power is undefined")
	errComplexPower    = sql.Errorf(sql.InvalidArgumentForPower, "a negative number raised to a non-integer power yields a complex result")
	errLogOfZero       = sql.Errorf(sql.InvalidArgumentForLogarithm, "cannot take logarithm of zero")
	errLogOfNegative   = sql.Errorf(sql.InvalidArgumentForLogarithm, "cannot take logarithm of a negative number")
	errBucketCount     = sql.Errorf(sql.InvalidArgumentForWidthBucket, "count must be greater than zero")
	errBucketBounds    = sql.Errorf(sql.InvalidArgumentForWidthBucket, "lower bound cannot equal upper bound")
	errBucketNotFinite = sql.Errorf(sql.InvalidArgumentForWidthBucket, "the operand must be a number, and the bounds finite")
)

// partial returns the overload of a function that gives NaN outside its domain.
func partial(f func(float64) float64) overload {
	return on("double -> double", unary(func(x float64) (float64, error) {
		y := f(x)
		if math.IsNaN(y) && !math.IsNaN(x) {
			return 0, errDomain
		}
		return y, nil
	}))
}

func scaled(f func(float64) float64) Kernel {
	return unary(func(x float64) (float64, error) { return checkMagnitude(f(x), isFinite(x) && x != 0) })
}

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

func floatExp(x float64) (float64, error) { return checkMagnitude(math.Exp(x), isFinite(x)) }

func floatPower(x, y float64) (float64, error) {
	switch {
	case x == 0 && y < 0:
		return 0, errZeroToNegative
	case x < 0 && math.Floor(y) < y:
		return 0, errComplexPower
	case x == 10 && y == math.Floor(y) && math.Abs(y) < 32:
		return math.Pow10(int(y)), nil
	}
	return checkMagnitude(math.Pow(x, y), isFinite(x) && isFinite(y) && x != 0)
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

// log10 is exact at powers of ten, where math.Log10 may fall just short, so that
// its floor counts digits.
func log10(x float64) float64 {
	y := math.Log10(x)
	if n := math.Round(y); math.Abs(y-n) < 1e-9 && math.Pow10(int(n)) == x {
		return n
	}
	return y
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

// bucket is width_bucket for any type, given how low compares with high, and x with
// each. It calls within for the bucket, from 0, of an x between the two.
func bucket(count int64, direction, toLow, toHigh int, within func() int64) (int64, error) {
	switch {
	case count <= 0:
		return 0, errBucketCount
	case direction == 0:
		return 0, errBucketBounds
	case toLow == direction:
		return 0, nil
	case toHigh == direction:
		return min(within()+1, count), nil
	case count == math.MaxInt32:
		return 0, errIntRange
	}
	return count + 1, nil
}

func floatBucket(c *Call) *vector.Vector {
	xs, lows, highs, counts := c.Args[0].Floats(), c.Args[1].Floats(), c.Args[2].Floats(), c.Args[3].Ints()
	return fill(c, func(i int) (int64, error) {
		x, low, high := xs[i], lows[i], highs[i]
		if math.IsNaN(x) || !isFinite(low) || !isFinite(high) {
			return 0, errBucketNotFinite
		}
		return bucket(counts[i], cmp.Compare(low, high), cmp.Compare(x, low), cmp.Compare(x, high), func() int64 {
			if position := float64(counts[i]) * (x - low); isFinite(position) && isFinite(high-low) {
				return int64(position / (high - low))
			}
			return int64(float64(counts[i]) * ((x/2 - low/2) / (high/2 - low/2)))
		})
	})
}

func bindDecimalBucket(b *binding) error {
	copy(b.Params, vector.Filled(3, commonDecimal(b.args[:3])))
	b.Kernel = func(c *Call) *vector.Vector {
		xs, lows, highs, counts := c.Args[0].Decimals(), c.Args[1].Decimals(), c.Args[2].Decimals(), c.Args[3].Ints()
		return fill(c, func(i int) (int64, error) {
			x, low, high := xs[i], lows[i], highs[i]
			position, ok := x.Sub(low).Mul(value.DecimalFromInt(counts[i]))
			if !ok || !high.Sub(low).Fits(sql.MaxPrecision) {
				return 0, errDecimalOverflow
			}
			return bucket(counts[i], low.Cmp(high), x.Cmp(low), x.Cmp(high), func() int64 {
				quotient, _ := position.QuoRem(high.Sub(low))
				return int64(quotient.Lo)
			})
		})
	}
	return nil
}
