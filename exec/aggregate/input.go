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
	keys sharedKeys
	// all lists every row.
	all []int32
	// routes has the hash of each row's group, without its window.
	routes []uint64
	// weights counts toward the groups' rows. It may be nil.
	weights []int64
	// calls has an entry for each call, without weights if the rows are not for it.
	calls []accumulate.Input
	// distinct is like calls, for those that are still to be deduplicated.
	distinct []distinctInput
}

type distinctInput struct {
	accumulate.Input
	// isPlain says that the weights are 1 where a row passes the filter, and else 0.
	isPlain bool
	passes  []bool // nil without a filter
}

// inputMaker computes the keys and arguments of batches.
type inputMaker struct {
	*layout
	programs *operator.Programs
	// operands has the places of each call's among the programs' outputs.
	operands [][]int32
	workers  []inputScratch
	// deduplicates says that there are DISTINCT calls, and that dedups serve them.
	deduplicates bool
}

// inputScratch is one worker's.
type inputScratch struct {
	repeats vector.Repeats
	// All of its inputs share these, which so are replaced but never changed.
	ones     []int64
	sequence []int32
	rows     int // since the last takeCount
}

func newInputMaker(l *layout, workers int) *inputMaker {
	m := &inputMaker{layout: l, workers: make([]inputScratch, workers), deduplicates: len(l.DeduplicatedArgs()) > 0}
	exprs := slices.Clone(l.Keys[:l.rowKeys])
	place := func(e *expr.Expr) int32 {
		if !slices.ContainsFunc(exprs, e.Equal) {
			exprs = append(exprs, e)
		}
		return int32(slices.IndexFunc(exprs, e.Equal))
	}
	for _, c := range l.calls {
		var places []int32
		for _, e := range c.Operands() {
			places = append(places, place(e))
		}
		m.operands = append(m.operands, places)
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
		keys:    newSharedKeys(&scratch.repeats, b.Columns[:m.rowKeys], b.Len),
		all:     scratch.sequence[:b.Len],
		weights: b.Weights,
		calls:   make([]accumulate.Input, len(m.calls)),
	}
	routes := in.keys.Hashes
	if m.Bounds > 0 {
		routes = make([]uint64, len(routes))
		for i := range routes {
			routes[i] = state.Hash(m.groupOf(in.keys.At(i)))
		}
	}
	in.routes = in.keys.spread(routes)
	if in.weights == nil {
		in.weights = scratch.ones[:b.Len]
	}
	if m.deduplicates {
		in.distinct = make([]distinctInput, len(m.calls))
	}
	filtered := make([][]int64, len(b.Columns)) // calls often share their filters
	for i, c := range m.calls {
		args, weights := m.operands[i][:len(c.Args)], in.weights
		if c.Filter != nil {
			filter := m.operands[i][len(args)]
			if filtered[filter] == nil {
				filtered[filter] = accumulate.Filtered(weights, b.Columns[filter])
			}
			weights = filtered[filter]
		}
		call := accumulate.NewInput(c.Func, vector.Gather(b.Columns, args), weights)
		if !c.Distinct || !m.deduplicates {
			in.calls[i] = call
			continue
		}
		hasNulls := slices.ContainsFunc(call.Args, func(arg *vector.Vector) bool { return arg.Valid != nil })
		in.distinct[i] = distinctInput{Input: call, isPlain: b.Weights == nil && !hasNulls}
		if c.Filter != nil {
			in.distinct[i].passes = expr.Truths(b.Columns[m.operands[i][len(args)]])
		}
	}
	return in
}

// takeCount returns how many rows have come since it was last called.
func (m *inputMaker) takeCount() (rows int) {
	for i := range m.workers {
		rows, m.workers[i].rows = rows+m.workers[i].rows, 0
	}
	return rows
}
