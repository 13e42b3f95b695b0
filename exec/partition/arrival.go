package partition

import (
	"slices"

	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/exec/state"
	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/window"
)

type arrival struct {
	operator.Output
	// programs gives the input's columns and then the time.
	programs *operator.Programs
	input    *operator.Collector
	// sources has the input column that each output column copies, or -1.
	sources []int
	last    *stamp
}

// stamp is what a row is given. It is stored.
type stamp struct{ time, serial int64 }

// NewArrival returns an operator that numbers rows. The workers have consecutive parts of a
// step's input, so a row's number is known once all of them have been pushed.
func NewArrival(n *planner.Arrival, out operator.Output, set *state.Set) operator.Operator {
	var exprs []*expr.Expr
	for i, t := range n.Input.Shape().Types() {
		exprs = append(exprs, expr.Column(i, t))
	}
	workers := len(out.Stats.Workers)
	return &arrival{
		Output: out, programs: operator.NewPrograms(workers, append(exprs, n.Time)...), input: operator.NewCollector(workers),
		sources: append(operator.Sources(exprs), -1, -1), last: state.NewValue(set, "arrival", stamp{time: window.Beginning}),
	}
}

func (o *arrival) Push(w *operator.Worker, b *vector.Batch) {
	w.Charge(o.Stats)
	o.input.Push(w, o.programs.Run(w, b))
}

func (o *arrival) Finish(s *operator.Step, p operator.Progress) {
	batches, at := o.input.Take(), len(o.sources)-2
	for i, b := range batches {
		b = operator.Unweighted(b)
		times, serials := make([]int64, b.Len), make([]int64, b.Len)
		for row, time := range b.Columns[at].Ints() {
			*o.last = stamp{max(o.last.time, time), o.last.serial + 1}
			times[row], serials[row] = o.last.time, o.last.serial
		}
		batches[i] = b.Replace(append(slices.Clip(b.Columns[:at]),
			vector.Of(b.Columns[at].Type, times, nil), vector.Of(sql.BigInt.Type(), serials, nil)))
	}
	s.Feed(o.Output, batches)
	p = p.Pick(o.sources)
	p.Watermarks[at] = o.last.time
	o.Next.Finish(s, p)
}
