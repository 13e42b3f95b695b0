package function

import (
	"errors"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

// The helpers here make kernels from functions of one row, at the price of an
// indirect call for each. Kernels for which that is most of the cost have their
// own loops.

// maxValueSize caps a string that a function makes, so that one row cannot
// exhaust memory.
const maxValueSize = 16 << 20

var (
	// errNull is how a function of one row returns NULL.
	errNull = errors.New("null")

	errTooLong        = sql.Errorf(sql.ProgramLimitExceeded, "result is longer than the limit of %d MiB", maxValueSize>>20)
	errDivisionByZero = sql.Errorf(sql.DivisionByZero, "division by zero")
)

// omitted tracks the rows of a result that are NULL. It includes those that
// failed, so that later kernels skip them.
type omitted struct {
	call  *Call
	valid vector.Bitmap
}

func (o *omitted) add(row int, err error) {
	if err != errNull { //nolint:errorlint // it is never wrapped, and may be met on every row
		o.call.Fail(row, err)
	}
	o.valid.SetNull(row, o.call.Len)
}

func (o *omitted) validity() vector.Bitmap { return o.call.Valid.And(o.valid) }

// fill computes a fixed-width result from a function of each valid row.
func fill[R vector.Fixed](c *Call, f func(row int) (R, error)) *vector.Vector {
	out, nulls := make([]R, c.Len), omitted{call: c}
	for i := range out {
		if !c.Valid.Get(i) {
			continue
		}
		var err error
		if out[i], err = f(i); err != nil {
			nulls.add(i, err)
		}
	}
	return vector.Of(c.Result, out, nulls.validity())
}

// build computes a string result, of about size bytes in all, from a function
// that appends each valid row.
func build(c *Call, size int, f func(dst []byte, row int) ([]byte, error)) *vector.Vector {
	c.claim(size)
	offsets, data, nulls := make([]int64, c.Len+1), make([]byte, 0, size), omitted{call: c}
	for i := range c.Len {
		if c.Valid.Get(i) {
			switch longer, err := f(data, i); {
			case err != nil:
				nulls.add(i, err)
			case len(longer)-len(data) > maxValueSize:
				nulls.add(i, errTooLong)
			default:
				data = longer
				c.claim(len(data))
			}
		}
		offsets[i+1] = int64(len(data))
	}
	return vector.OfBytes(c.Result, vector.Bytes{Offsets: offsets, Data: data}, nulls.validity())
}

// excerpt computes a string result from a function that finds it in each valid row of the first
// argument. Offsets are within the row.
func excerpt(c *Call, f func(s []byte, row int) (from, to int, err error)) *vector.Vector {
	texts, spans, nulls := c.Args[0].Bytes(), make([]vector.Span, c.Len), omitted{call: c}
	for i := range spans {
		if !c.Valid.Get(i) {
			continue
		}
		if from, to, err := f(texts.At(i), i); err != nil {
			nulls.add(i, err)
		} else {
			spans[i] = vector.Span{From: texts.Offsets[i] + int64(from), To: texts.Offsets[i] + int64(to)}
		}
	}
	return vector.OfBytes(c.Result, vector.CopySpans(texts.Data[:texts.Offsets[c.Len]], spans), nulls.validity())
}

// total makes a kernel of a function that is defined for every value.
func total[A, R vector.Fixed](f func(A) R) Kernel {
	return func(c *Call) *vector.Vector {
		out := make([]R, c.Len)
		for i, x := range vector.Values[A](c.Args[0]) {
			out[i] = f(x)
		}
		return vector.Of(c.Result, out, c.Valid)
	}
}

func unary[A, R vector.Fixed](f func(A) (R, error)) Kernel {
	return func(c *Call) *vector.Vector {
		x := vector.Values[A](c.Args[0])
		return fill(c, func(i int) (R, error) { return f(x[i]) })
	}
}

func dyadic[A, B, R vector.Fixed](f func(A, B) (R, error)) Kernel {
	return func(c *Call) *vector.Vector {
		x, y := vector.Values[A](c.Args[0]), vector.Values[B](c.Args[1])
		return fill(c, func(i int) (R, error) { return f(x[i], y[i]) })
	}
}

// relabel returns the first argument under the result's type.
func relabel(c *Call) *vector.Vector { return c.Args[0].With(c.Result, c.Valid) }

// with runs a kernel on the same rows with other arguments.
func (c *Call) with(k Kernel, args ...*vector.Vector) *vector.Vector {
	original := c.Args
	c.Args = args
	out := k(c)
	c.Args = original
	return out
}

// swapped runs a kernel with its two arguments exchanged.
func swapped(k Kernel) Kernel {
	return func(c *Call) *vector.Vector { return c.with(k, c.Args[1], c.Args[0]) }
}

// operands returns two arguments of one layout and room for the result, all of
// a length that the compiler can see is the same.
func operands[T, R vector.Fixed](c *Call) (x, y []T, out []R) {
	return vector.Values[T](c.Args[0])[:c.Len], vector.Values[T](c.Args[1])[:c.Len], make([]R, c.Len)
}
