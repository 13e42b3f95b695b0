package aggregate

import (
	"slices"

	"github.com/streamsql/streamsql/exec/accumulate"
	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/exec/state"
	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/internal/vector"
)

// input is a vector of rows, ready to be accumulated on any worker.
type input struct {
	keys state.Keys
	// routes has the hash of each row's group, without its window.
	routes []uint64
	// weights counts toward the groups' rows. It may be nil.
	weights []int64
	// calls has an entry for each call, without weights if the rows are not for it.
	calls []accumulate.Input
	// distinct is like calls, for those that are still to be deduplicated.
	distinct []accumulate.Input
	// origin is the input that a dedup made this one from.
	origin *input
}

// inputMaker computes the keys and arguments of batches.
type inputMaker struct {
	*layout
	programs *operator.Programs
	// args and filters have each call's place among the programs' outputs, or -1.
	args, filters []int
	workers       []inputScratch
}

// inputScratch holds slices that are shared by all of a worker's inputs, and so
// are replaced but never changed.
type inputScratch struct {
	ones     []int64
	sequence []int32
	rows     int // since the last takeCount
}

func newInputMaker(l *layout, workers int) *inputMaker {
	m := &inputMaker{layout: l, workers: make([]inputScratch, workers)}
	exprs := slices.Clone(l.Keys[:l.rowKeys])
	place := func(e *expr.Expr) int {
		if i := slices.IndexFunc(exprs, e.Equal); i >= 0 || e == nil {
			return i
		}
		exprs = append(exprs, e)
		return len(exprs) - 1
	}
	for _, c := range l.calls {
		// An argument must not fail on a row that FILTER leaves out.
		arg := c.Arg
		if c.Filter != nil && arg != nil && arg.Op != expr.OpColumn {
			arg = expr.Conditional(expr.OpCase, c.Filter, arg, expr.Null(arg.Type))
		}
		m.args, m.filters = append(m.args, place(arg)), append(m.filters, place(c.Filter))
	}
	m.programs = operator.NewPrograms(workers, exprs...)
	return m
}

func (m *inputMaker) make(w *operator.Worker, b *vector.Batch) *input {
	b = m.programs.Run(w, b)
	scratch := &m.workers[w.ID]
	if scratch.rows += b.Len; len(scratch.ones) < b.Len {
		scratch.ones, scratch.sequence = vector.Filled(b.Len, int64(1)), vector.Sequence(b.Len)
	}
	in := &input{
		keys:     state.HashKeys(vector.EncodeKeys(b.Columns[:m.rowKeys], b.Len)),
		weights:  b.Weights,
		calls:    make([]accumulate.Input, len(m.calls)),
		distinct: make([]accumulate.Input, len(m.calls)),
	}
	if in.routes = in.keys.Hashes; m.Bounds > 0 {
		in.routes = make([]uint64, b.Len)
		for row := range in.routes {
			in.routes[row] = state.Hash(m.groupOf(in.keys.At(row)))
		}
	}
	if in.weights == nil {
		in.weights = scratch.ones[:b.Len]
	}
	filtered := make([][]int64, len(b.Columns))
	for i, c := range m.calls {
		call := accumulate.Input{Weights: in.weights}
		if f := m.filters[i]; f >= 0 {
			if filtered[f] == nil {
				filtered[f] = zeroUnless(in.weights, expr.Truths(b.Columns[f]))
			}
			call.Weights = filtered[f]
		}
		if m.args[i] >= 0 {
			call.Arg = b.Columns[m.args[i]]
			call.Weights = zeroNulls(call.Weights, call.Arg.Valid)
		}
		if c.Distinct && !m.HoldsDistinct() {
			in.distinct[i] = call
		} else {
			in.calls[i] = call
		}
	}
	return in
}

// all returns every row of an input that w made.
func (m *inputMaker) all(w *operator.Worker, in *input) []int32 {
	return m.workers[w.ID].sequence[:len(in.routes)]
}

// takeCount returns how many rows have come since it was last called.
func (m *inputMaker) takeCount() (rows int) {
	for i := range m.workers {
		rows, m.workers[i].rows = rows+m.workers[i].rows, 0
	}
	return rows
}

func zeroUnless(weights []int64, keep []bool) []int64 {
	out := make([]int64, len(weights))
	for row, weight := range weights {
		if !keep[row] {
			weight = 0
		}
		out[row] = weight
	}
	return out
}

func zeroNulls(weights []int64, valid vector.Bitmap) []int64 {
	if valid == nil {
		return weights
	}
	out := slices.Clone(weights)
	for row := range valid.Nulls(len(out)) {
		out[row] = 0
	}
	return out
}
