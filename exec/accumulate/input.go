package accumulate

import (
	"slices"

	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/internal/function"
	"github.com/streamsql/streamsql/internal/vector"
)

// Input is a call's arguments over a vector of rows.
type Input struct {
	Args []*vector.Vector
	// Weights is never nil. It is zero for a row that the call ignores, as most do
	// when an argument is NULL.
	Weights []int64
}

// NewInput returns the input of a call, given a column for each of its operands: the
// function's parameters and then, if the call has one, its FILTER. It needs a weight for
// each row, and does not change those.
func NewInput(f *function.Aggregate, operands []*vector.Vector, weights []int64) Input {
	in := Input{Args: operands[:len(f.Params)], Weights: weights}
	var valid vector.Bitmap
	for _, arg := range in.Args[:f.Strict] {
		valid = valid.And(arg.Valid)
	}
	if len(operands) > len(in.Args) {
		in.Weights = Filtered(weights, operands[len(in.Args)])
	} else if valid != nil {
		in.Weights = slices.Clone(weights)
	}
	for row := range valid.Nulls(len(weights)) {
		in.Weights[row] = 0
	}
	return in
}

// Filtered returns weights that are zero where a FILTER is not true.
func Filtered(weights []int64, filter *vector.Vector) []int64 {
	out := make([]int64, len(weights))
	truths := expr.Truths(filter)[:len(weights)]
	for row, weight := range weights {
		var passes int64
		if truths[row] {
			passes = 1
		}
		out[row] = weight & -passes
	}
	return out
}

// narrow leaves out all but some rows, if those are a small part. It comes before work on whole
// columns, which each of the workers that share a vector would otherwise repeat.
func (in Input) narrow(rows []int32) (Input, []int32) {
	if 3*len(rows) > len(in.Weights) {
		return in, rows
	}
	args := make([]*vector.Vector, len(in.Args))
	for i, arg := range in.Args {
		args[i] = arg.Take(rows)
	}
	return Input{args, vector.Gather(in.Weights, rows)}, vector.Sequence(len(rows))
}

// keys returns each row's arguments as one key.
func (in Input) keys() vector.Bytes { return vector.EncodeKeys(in.Args, in.Args[0].Len()) }
