package over

import (
	"slices"

	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/exec/partition"
	"github.com/streamsql/streamsql/exec/state"
	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/window"
)

// timed is the operator for rows that come in the order of time, but for what the watermark
// allows. A time is final once no more rows can come at or before it, and a row is emitted
// when the times of all rows in its frames are.
type timed struct {
	*layout
	out operator.Output
	// column is the one to order by.
	column int
	time   planner.Time
	// carries says that rows keep their own watermarks, as a last operand, because they are
	// answered at once and can still be late for what follows.
	carries bool

	inbox  *partition.Inbox
	pacer  *partition.Pacer
	shares []*timeline
	// final is the latest time that is final.
	final *int64
}

func newTimed(l *layout, out operator.Output, set *state.Set) *timed {
	workers, output := len(out.Stats.Workers), l.Shape()
	tables := operator.NewTables(set, "partitions", workers)
	o := &timed{
		layout: l, out: out, column: l.Order[0].Expr.Column,
		pacer: partition.NewPacer(set, tables, output, out.Next), final: state.NewValue(set, "final", window.Beginning),
	}
	o.time = l.Input.Shape().Columns[o.column].Time
	o.carries = o.time.Kind == planner.ProcessingTime &&
		slices.ContainsFunc(output.Columns, func(c planner.Column) bool { return c.Time.Kind == planner.EventTime })
	if o.carries {
		l.addOperand(expr.Column(len(l.columns), sql.BigInt.Type()))
	}
	o.inbox = partition.NewInbox(&l.Ordering, l.operands, workers, l.Keep != planner.Unlimited)
	for worker := range workers {
		o.shares = append(o.shares, newTimeline(o, tables.Share(worker)))
	}
	return o
}

func (o *timed) Push(w *operator.Worker, b *vector.Batch) {
	o.out.Begin(w, b)
	switch {
	case o.time.Kind == planner.EventTime:
		b = w.DropLate(b, o.column)
	case o.carries:
		b = b.Dense()
		watermarks := b.Watermarks
		if watermarks == nil {
			watermarks = vector.Filled(b.Len, window.Beginning)
		}
		b = b.Replace(append(slices.Clip(b.Columns), vector.Of(sql.BigInt.Type(), watermarks, nil)))
	}
	o.inbox.Push(w, b)
}

func (o *timed) Finish(s *operator.Step, p operator.Progress) {
	rows, _ := o.inbox.Waiting()
	s.Parallel(rows, func(w *operator.Worker) {
		w.Charge(o.out.Stats)
		o.shares[w.ID].take(w)
	})
	final := p.At(o.column)
	// A row can still come at the watermark of an event time, or at a session's very end.
	if o.time.Kind == planner.EventTime || o.time.Window != nil && o.time.Window.Kind == window.Session {
		final = window.Shift(final, -1)
	}
	if !s.Incomplete {
		*o.final = max(*o.final, final)
	}
	if delay, _ := o.Delay(); delay > 0 && p.Watermarks != nil {
		p.Watermarks = slices.Clone(p.Watermarks)
		p.Watermarks[o.column] = window.Shift(p.Watermarks[o.column], -delay)
	}
	o.pacer.Finish(s, p, rows, func(w *operator.Worker, e *state.Effort) bool {
		w.Charge(o.out.Stats)
		return o.shares[w.ID].advance(w, e)
	})
}
