package function

import (
	"math"

	"github.com/streamsql/streamsql/internal/vector"
)

var trigonometry = []definition{
	define("pi", "3.141592653589793.", on("-> double", func(c *Call) *vector.Vector {
		return vector.Of(c.Result, vector.Filled(c.Len, math.Pi), nil)
	})),
	define("degrees", "From radians.", on("double -> double", scaled(func(x float64) float64 { return x / radiansPerDegree }))),
	define("radians", "From degrees.", on("double -> double", scaled(func(x float64) float64 { return x * radiansPerDegree }))),
	define("sin", "Sine of radians.", partial(math.Sin)),
	define("cos", "Cosine.", partial(math.Cos)),
	define("tan", "Tangent.", partial(math.Tan)),
	define("cot", "Cotangent.", partial(func(x float64) float64 { return 1 / math.Tan(x) })),
	define("asin", "Inverse sine.", partial(arcsine)),
	define("acos", "Inverse cosine.", partial(arccosine)),
	define("atan", "Inverse tangent.", partial(math.Atan)),
	define("atan2", "`atan2(y, x)` is the angle of a point.",
		on("double, double -> double", dyadic(func(y, x float64) (float64, error) { return math.Atan2(y, x), nil }))),
	define("sind", "Sine of degrees. This and those below are exact at the usual angles.", partial(sinDegrees)),
	define("cosd", "Cosine of degrees.", partial(cosDegrees)),
	define("tand", "Tangent of degrees.", partial(func(x float64) float64 { return slope(sinDegrees(x), cosDegrees(x)) })),
	define("cotd", "Cotangent of degrees.", partial(func(x float64) float64 { return slope(cosDegrees(x), sinDegrees(x)) })),
	define("asind", "Inverse sine in degrees.", partial(func(x float64) float64 { return inDegrees(arcsine(x)) })),
	define("acosd", "Inverse cosine in degrees.", partial(func(x float64) float64 { return inDegrees(arccosine(x)) })),
	define("atand", "Inverse tangent in degrees.", partial(func(x float64) float64 { return inDegrees(math.Atan(x)) })),
	define("atan2d", "`atan2` in degrees.",
		on("double, double -> double", dyadic(func(y, x float64) (float64, error) { return inDegrees(math.Atan2(y, x)), nil }))),
	define("sinh", "Hyperbolic sine.", partial(hyperbolic(math.Sinh))),
	define("cosh", "Hyperbolic cosine.", partial(hyperbolic(math.Cosh))),
	define("tanh", "Hyperbolic tangent.", partial(math.Tanh)),
	define("asinh", "Inverse hyperbolic sine.", partial(math.Asinh)),
	define("acosh", "Inverse hyperbolic cosine.", partial(math.Acosh)),
	define("atanh", "Inverse hyperbolic tangent.", partial(math.Atanh)),
}

const radiansPerDegree = math.Pi / 180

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

// arcsine and arccosine keep the digits near 1 that math.Asin and math.Acos lose.
func arcsine(x float64) float64 { return math.Atan2(x, math.Sqrt((1-x)*(1+x))) }

func arccosine(x float64) float64 { return math.Atan2(math.Sqrt((1-x)*(1+x)), x) }

// quadrant returns the angle from 0 to 90 degrees whose sine and cosine are those of x
// but for their signs, and those signs. Unlike with radians, that loses nothing.
func quadrant(x float64) (angle, sinSign, cosSign float64) {
	angle, sinSign, cosSign = math.Mod(x, 360), 1, 1
	if angle < 0 {
		angle, sinSign = -angle, -1
	}
	if angle > 180 {
		angle, sinSign = 360-angle, -sinSign
	}
	if angle > 90 {
		angle, cosSign = 180-angle, -1
	}
	return angle, sinSign, cosSign
}

func acuteSine(angle float64) float64 {
	switch {
	case angle == 30:
		return 0.5
	case angle > 45:
		return math.Cos((90 - angle) * radiansPerDegree)
	}
	return math.Sin(angle * radiansPerDegree)
}

func sinDegrees(x float64) float64 {
	angle, sign, _ := quadrant(x)
	return sign * acuteSine(angle)
}

func cosDegrees(x float64) float64 {
	angle, _, sign := quadrant(x)
	return sign * acuteSine(90-angle)
}

// slope divides, and has no negative zero.
func slope(rise, run float64) float64 {
	if rise == 0 {
		return 0
	}
	return rise / run
}

// inDegrees converts an angle, and takes one that only rounding parts from a multiple of
// 15 degrees for that multiple.
func inDegrees(radians float64) float64 {
	angle := radians / radiansPerDegree
	if usual := math.Round(angle/15) * 15; math.Abs(angle-usual) <= math.Abs(usual)*0x1p-52 {
		return usual
	}
	return angle
}
