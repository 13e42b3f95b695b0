// Package unnest runs the functions that return rows.
//
// One row can give more values than memory holds, so a step gives only so many, and
// leaves the rest of its input in a backlog.
//
// It is a stage of the engine, not a supported API.
package unnest

import (
	"slices"

	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/exec/state"
	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/internal/function"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/sql"
)

// Operator is the operator for a planner.Unnest.
type Operator struct {
	operator.Output
	// Limit, if set, is all that the output is for.
	Limit *operator.Limit

	node *planner.Unnest
	set  *state.Set
	// sources has the input column that each output column is, or -1.
	sources []int
	// operands computes the columns that are passed on, and then the calls' arguments.
	operands *operator.Programs
	passed   int

	// arrived has, by worker, the step's insertions and then its retractions. If the
	// output is cut short between them, it has taken back nothing that it has not given.
	arrived [2][][]*piece
	backlog *backlog
	held    *operator.HeldProgress
	later   []*Operator
}

// New returns an operator that waits while any of the later ones has a backlog.
func New(out operator.Output, n *planner.Unnest, set *state.Set, later []*Operator) *Operator {
	workers, in, shape := len(out.Stats.Workers), n.Input.Shape(), n.Shape()
	o := &Operator{Output: out, node: n, set: set, sources: vector.Filled(len(shape.Columns), -1), later: later}
	var operands []*expr.Expr
	for i, column := range n.Passed() {
		o.sources[i], operands = column, append(operands, expr.Column(column, in.Columns[column].Type))
	}
	o.passed = len(operands)
	for _, call := range n.Calls {
		operands = append(operands, call.Args...)
	}
	types := make([]sql.Type, len(operands))
	for i, e := range operands {
		types[i] = e.Type
	}
	o.operands, o.backlog = operator.NewPrograms(workers, operands...), newBacklog(set, types)
	o.held = operator.NewHeldProgress(set, shape)
	o.arrived = [2][][]*piece{make([][]*piece, workers), make([][]*piece, workers)}
	return o
}

// Push implements operator.Operator.
func (o *Operator) Push(w *operator.Worker, b *vector.Batch) {
	o.Begin(w, b)
	for sign, part := range bySign(o.operands.Run(w, b)) {
		if part == nil || part.Len == 0 {
			continue
		}
		p, failures := o.expand(part)
		if len(failures) > 0 {
			p, _ = o.expand(part.Take(w.Fail(part, failures)))
		}
		o.arrived[sign][w.ID] = append(o.arrived[sign][w.ID], p)
	}
}

// bySign splits a dense batch into insertions and retractions.
func bySign(b *vector.Batch) [2]*vector.Batch {
	if !b.Retracts() {
		return [2]*vector.Batch{b, nil}
	}
	var inserted, retracted []int32
	for row, weight := range b.Weights {
		if weight < 0 {
			retracted = append(retracted, int32(row))
		} else {
			inserted = append(inserted, int32(row))
		}
	}
	return [2]*vector.Batch{b.Take(inserted), b.Take(retracted)}
}

// expand applies the calls to a batch of operands.
func (o *Operator) expand(b *vector.Batch) (p *piece, failures []function.Failure) {
	p = &piece{operands: b, counts: make([]int64, b.Len), cost: costOf(b.Columns[:o.passed])}
	args := b.Columns[o.passed:]
	for _, call := range o.node.Calls {
		x, failed := call.Func.ApplyTable(args[:len(call.Args)], b.Len)
		p.calls, failures, args = append(p.calls, x), append(failures, failed...), args[len(call.Args):]
		for row, n := range x.Counts {
			p.counts[row] = max(p.counts[row], n)
		}
	}
	return p, failures
}

// Finish implements operator.Operator.
func (o *Operator) Finish(s *operator.Step, p operator.Progress) {
	arrived := slices.Concat(slices.Concat(o.arrived[0]...), slices.Concat(o.arrived[1]...))
	clear(o.arrived[0])
	clear(o.arrived[1])
	var spans []span
	s.Serial(func(w *operator.Worker) {
		w.Charge(o.Stats)
		spans = o.choose(w, arrived)
	})
	o.emit(s, spans)
	if o.isBehind() {
		s.Unfinished, s.Incomplete = true, s.Incomplete || !o.node.Once
		o.Next.Finish(s, o.held.Get())
		return
	}
	o.Next.Finish(s, o.held.Set(p.Pick(o.sources)))
}

func (o *Operator) isBehind() bool { return !o.backlog.IsEmpty() }

// usualFanOut is how many values a row may give without holding up its step.
const usualFanOut = 16

// choose returns what to emit in this step, and leaves the rest in the backlog.
func (o *Operator) choose(w *operator.Worker, arrived []*piece) []span {
	if o.Limit != nil && o.Limit.IsFull() {
		for o.isBehind() {
			o.backlog.Pop()
		}
		return nil
	}
	c := chooser{outer: o.node.Outer, vectorRows: w.VectorRows}
	if !slices.ContainsFunc(o.later, (*Operator).isBehind) {
		c.budget = int64(o.set.StepEntries)
		for _, p := range arrived {
			c.budget += usualFanOut * int64(p.operands.Len)
		}
	}
	for c.budget > 0 && o.isBehind() {
		p, _ := o.expand(o.backlog.first())
		if c.take(p, o.backlog.cursor) {
			o.backlog.Pop()
		}
	}
	for _, p := range arrived {
		if o.isBehind() || !c.take(p, o.backlog.cursor) {
			o.backlog.push(p.operands)
		}
	}
	return c.spans
}

// emit gives each worker consecutive spans, which keeps the rows in order.
func (o *Operator) emit(s *operator.Step, spans []span) {
	rows := 0
	for _, sp := range spans {
		rows += sp.length
	}
	share := (len(spans) + len(s.Workers) - 1) / len(s.Workers)
	s.Parallel(rows, func(w *operator.Worker) {
		for _, sp := range spans[min(w.ID*share, len(spans)):min((w.ID+1)*share, len(spans))] {
			w.Charge(o.Stats)
			o.Emit(w, o.batchOf(sp))
		}
	})
}

func (o *Operator) batchOf(sp span) *vector.Batch {
	rows, places := sp.list(o.node.Outer)
	passed := *sp.operands
	passed.Columns = passed.Columns[:o.passed]
	out := passed.Take(rows)
	for i, x := range sp.calls {
		if values := padded(x, rows, places); o.node.Calls[i].Spread {
			out.Columns = append(out.Columns, values.Fields()...)
		} else {
			out.Columns = append(out.Columns, values)
		}
	}
	if o.node.Ordinality {
		ordinals := make([]int64, len(rows))
		var valid vector.Bitmap
		for i, row := range rows {
			if ordinals[i] = places[i] + 1; sp.counts[row] == 0 {
				valid.SetNull(i, len(rows))
			}
		}
		out.Columns = append(out.Columns, vector.Of(sql.BigInt.Type(), ordinals, valid))
	}
	return out
}

// padded returns a call's values, with NULL where it has run out of them.
func padded(x function.Expansion, rows []int32, places []int64) *vector.Vector {
	present := make([]int32, 0, len(rows))
	for i, row := range rows {
		if places[i] < x.Counts[row] {
			present = append(present, int32(i))
		}
	}
	if len(present) == len(rows) {
		return x.Values(rows, places)
	}
	values, picks := x.Values(vector.Gather(rows, present), vector.Gather(places, present)), make([]int32, len(rows))
	for i, at := range present {
		picks[at] = int32(i + 1)
	}
	return vector.Concat([]*vector.Vector{vector.Nulls(values.Type, 1), values}).Take(picks)
}
