package function

import (
	"math"
	"math/big"
)

// Package math is often off in the last digit of exp and ln, and math.Pow in the last two
// or three. The functions here carry some 68 bits, and so nearly always give the nearest
// float, as the C library does for PostgreSQL.

// wide is a number as the sum of a float and of what rounding took from it.
type wide struct{ hi, lo float64 }

func wideOf(x *big.Float) wide {
	hi, _ := x.Float64()
	lo, _ := precise().Sub(x, big.NewFloat(hi)).Float64()
	return wide{hi, lo}
}

func wideSum(x, y float64) wide {
	sum := x + y
	ofY := sum - x
	return wide{sum, (x - (sum - ofY)) + (y - ofY)}
}

func (x wide) plus(y wide) wide {
	sum := wideSum(x.hi, y.hi)
	return wideSum(sum.hi, sum.lo+x.lo+y.lo)
}

func (x wide) times(y wide) wide {
	product := float64(x.hi * y.hi)
	return wideSum(product, math.FMA(x.hi, y.hi, -product)+x.hi*y.lo+x.lo*y.hi)
}

// stepsPerOctave is how many roots of two lie between 1 and 2 in a table.
const stepsPerOctave = 64

var (
	log10OfE = wideOf(precise().Quo(big.NewFloat(1), lnOfTen))

	lnOfStep, rootsOfTwo = func() (_ wide, roots [stepsPerOctave]wide) {
		step, _ := preciseLn([]*big.Float{precise().SetInt64(2)})
		step.Quo(step, big.NewFloat(stepsPerOctave))
		for i := range roots {
			roots[i] = wideOf(exponential(precise().Mul(step, big.NewFloat(float64(i)))))
		}
		return wideOf(step), roots
	}()
)

// wideExp returns e^x as a fraction and a power of two. x must be small enough for that.
func wideExp(x wide) (fraction wide, exponent int) {
	steps := math.RoundToEven(x.hi * (stepsPerOctave / math.Ln2))
	rest := x.plus(lnOfStep.times(wide{hi: -steps}))
	r := rest.hi
	tail := r * r * (1.0/2 + r*(1.0/6+r*(1.0/24+r*(1.0/120+r*(1.0/720+r*(1.0/5040))))))
	series := wideSum(1, r).plus(wide{hi: tail + rest.lo*(1+r)})
	n := int64(steps)
	step := floorMod(n, stepsPerOctave)
	return rootsOfTwo[step].times(series), int((n - step) / stepsPerOctave)
}

// wideLn corrects a rough logarithm of a positive, finite x by a step of Newton's method.
func wideLn(x float64) wide {
	rough := math.Log(x)
	if x < 0x1p-1022 { // math.Log may not know such small numbers
		rough = math.Log(x*0x1p64) - 64*math.Ln2
	}
	e, exponent := wideExp(wide{hi: rough})
	return wideSum(rough, (math.Ldexp(x, -exponent)-e.hi-e.lo)/e.hi)
}

// beyondAnyFloat is a logarithm whose power is infinite.
const beyondAnyFloat = 800

// scaledExp returns e^x times a power of two.
func scaledExp(x wide, doublings int) float64 {
	if !(math.Abs(x.hi) < beyondAnyFloat) {
		return math.Exp(x.hi)
	}
	fraction, exponent := wideExp(x)
	return math.Ldexp(fraction.hi, exponent+doublings)
}

func naturalLog(x float64) float64 {
	if !isFinite(x) {
		return x
	}
	return wideLn(x).hi
}

func log10(x float64) float64 {
	if !isFinite(x) {
		return x
	}
	return wideLn(x).times(log10OfE).hi
}

// raise takes a negative x only to a whole y.
func raise(x, y float64) float64 {
	if x == 0 || y == 2 || !isFinite(x) || !isFinite(y) {
		return math.Pow(x, y)
	}
	const decisive = 1e30 // any greater y gives the same, and could overflow the product
	size := scaledExp(wideLn(math.Abs(x)).times(wide{hi: max(-decisive, min(y, decisive))}), 0)
	if x < 0 && math.Mod(y, 2) != 0 {
		return -size
	}
	return size
}

// hyperbolic mends a function that overflows on its way to a result that fits.
func hyperbolic(f func(float64) float64) func(float64) float64 {
	return func(x float64) float64 {
		y := f(x)
		if math.IsInf(y, 0) {
			return math.Copysign(scaledExp(wide{hi: math.Abs(x)}, -1), y)
		}
		return y
	}
}
