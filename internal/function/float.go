package function

import (
	"math"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

var (
	errFloatOverflow  = sql.Errorf(sql.NumericValueOutOfRange, "value out of range: overflow")
	errFloatUnderflow = sql.Errorf(sql.NumericValueOutOfRange, "value out of range: underflow")
)

func isFinite(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }

// toReal rounds to the precision of a REAL.
func toReal(x float64) (float64, error) {
	rounded := float64(float32(x))
	switch {
	case !isFinite(rounded) && isFinite(x):
		return 0, errFloatOverflow
	case rounded == 0 && x != 0:
		return 0, errFloatUnderflow
	}
	return rounded, nil
}

func addFloats(c *Call) *vector.Vector {
	x, y, out := operands[float64, float64](c)
	for i := range out {
		if out[i] = x[i] + y[i]; !isFinite(out[i]) && isFinite(x[i]) && isFinite(y[i]) {
			c.Fail(i, errFloatOverflow)
		}
	}
	return vector.Of(c.Result, out, c.Valid)
}

func subtractFloats(c *Call) *vector.Vector {
	x, y, out := operands[float64, float64](c)
	for i := range out {
		if out[i] = x[i] - y[i]; !isFinite(out[i]) && isFinite(x[i]) && isFinite(y[i]) {
			c.Fail(i, errFloatOverflow)
		}
	}
	return vector.Of(c.Result, out, c.Valid)
}

func multiplyFloats(c *Call) *vector.Vector {
	x, y, out := operands[float64, float64](c)
	for i := range out {
		switch out[i] = x[i] * y[i]; {
		case !isFinite(out[i]) && isFinite(x[i]) && isFinite(y[i]):
			c.Fail(i, errFloatOverflow)
		case out[i] == 0 && x[i] != 0 && y[i] != 0:
			c.Fail(i, errFloatUnderflow)
		}
	}
	return vector.Of(c.Result, out, c.Valid)
}

func divideFloats(c *Call) *vector.Vector {
	x, y, out := operands[float64, float64](c)
	for i := range out {
		switch out[i] = x[i] / y[i]; {
		case y[i] == 0 && !math.IsNaN(x[i]):
			c.Fail(i, errDivisionByZero)
		case math.IsInf(out[i], 0) && isFinite(x[i]):
			c.Fail(i, errFloatOverflow)
		case out[i] == 0 && x[i] != 0 && isFinite(y[i]):
			c.Fail(i, errFloatUnderflow)
		}
	}
	return vector.Of(c.Result, out, c.Valid)
}
