// Package gofunc makes SQL functions of Go functions. It looks at their types once, and
// then converts whole columns to and from slices of those types.
package gofunc

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/streamsql/streamsql/internal/function"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

// Scalar returns the function that calls f for each row.
func Scalar[In, Out any](name string, f func(In) (Out, error)) (function.Custom, error) {
	if f == nil {
		return function.Custom{}, errors.New("it is nil")
	}
	params, err := parametersOf(reflect.TypeFor[In]())
	if err != nil {
		return function.Custom{}, err
	}
	result, err := columnOf(reflect.TypeFor[Out]())
	if err != nil {
		return function.Custom{}, err
	}
	kernel := func(c *function.Call) *vector.Vector {
		r := &run{n: c.Len}
		in, out := read[In](r, params, c.Args), make([]Out, c.Len)
		r.each(func(row int) (err error) {
			out[row], err = f(in[row])
			return err
		})
		return r.report(c, name, result.write(r, reflect.ValueOf(out)))
	}
	s := &function.Scalar{Name: function.CustomPrefix + name, Params: params.types(), Result: result.Type, Lenient: true, Kernel: kernel}
	return function.Custom{Scalar: s}, nil
}

// run is one pass of a function over n rows.
type run struct {
	n int
	// valid has the rows that have neither failed nor been skipped.
	valid    vector.Bitmap
	failures []function.Failure
}

func (r *run) skip(row int) { r.valid.SetNull(row, r.n) }

func (r *run) fail(row int, err error) {
	r.skip(row)
	r.failures = append(r.failures, function.Failure{Row: int32(row), Err: err})
}

// each calls f for the valid rows, and fails those for which it returns an error or panics.
func (r *run) each(f func(row int) error) {
	for row := 0; row < r.n; {
		row = r.untilPanic(row, f)
	}
}

// untilPanic returns the row at which to go on.
func (r *run) untilPanic(row int, f func(row int) error) (next int) {
	defer func() {
		if cause := recover(); cause != nil {
			r.fail(row, fmt.Errorf("panic: %v", cause))
			next = row + 1
		}
	}()
	for ; row < r.n; row++ {
		if r.valid.Get(row) {
			if err := f(row); err != nil {
				r.fail(row, err)
			}
		}
	}
	return row
}

// finish returns the failures in the order of their rows, as those of the named function.
func (r *run) finish(name string) []function.Failure {
	slices.SortFunc(r.failures, func(a, b function.Failure) int { return cmp.Compare(a.Row, b.Row) })
	for i, f := range r.failures {
		r.failures[i].Err = sql.AsError(f.Err, sql.ExternalRoutineException).Prefixed("%s: ", name)
	}
	return r.failures
}

func (r *run) report(c *function.Call, name string, result *vector.Vector) *vector.Vector {
	for _, f := range r.finish(name) {
		c.Fail(int(f.Row), f.Err)
	}
	return result
}
