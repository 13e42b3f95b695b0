package repartition

import (
	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/exec/state"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/planner"
)

// distinct passes on each row when it first comes.
type distinct struct {
	operator.Output
	bound  int
	set    *state.Set
	rows   *operator.Exchange[*keyed]
	shares []distinctShare
}

type distinctShare struct {
	seen *state.Table
	// expiry is nil without a bound.
	expiry *state.Timers
}

type keyed struct {
	batch *vector.Batch
	keys  state.Keys
}

// NewDistinct returns the operator for a plan node.
func NewDistinct(out operator.Output, n *planner.Distinct, set *state.Set) operator.Operator {
	workers := len(out.Stats.Workers)
	d := &distinct{Output: out, bound: n.Bound, set: set, rows: operator.NewExchange[*keyed](workers), shares: make([]distinctShare, workers)}
	tables := operator.NewTables(set, "seen", workers)
	for w := range d.shares {
		if d.shares[w].seen = tables.Share(w); n.Bound >= 0 {
			d.shares[w].expiry = state.NewTimers(tables.Share(w).Slots())
		}
	}
	return d
}

func (d *distinct) Push(w *operator.Worker, b *vector.Batch) {
	d.Begin(w, b)
	b = b.Dense()
	in := &keyed{vector.NewBatch(b.Columns, b.Len), state.HashKeys(vector.EncodeKeys(b.Columns, b.Len))}
	d.take(w, in, d.rows.Send(w, in, vector.Sequence(b.Len), in.keys.Hashes))
}

func (d *distinct) take(w *operator.Worker, in *keyed, rows []int32) {
	w.Charge(d.Stats)
	own := d.shares[w.ID]
	slots, added := own.seen.Peek(in.keys, rows)
	firsts := make([]int32, 0, len(added))
	for i, slot := range slots {
		// Slots are added in the order of their first rows.
		if len(firsts) < len(added) && slot == added[len(firsts)] {
			if firsts = append(firsts, rows[i]); own.expiry != nil {
				own.expiry.Set(slot, in.batch.Columns[d.bound].Ints()[rows[i]])
			}
		}
	}
	if len(firsts) > 0 {
		d.Emit(w, in.batch.Take(firsts))
	}
}

func (d *distinct) Finish(s *operator.Step, p operator.Progress) {
	unfinished := make([]bool, len(d.shares))
	s.Parallel(d.rows.Waiting(), func(w *operator.Worker) {
		d.rows.Receive(w, func(in *keyed, rows []int32) { d.take(w, in, rows) })
		if own, effort := d.shares[w.ID], d.set.Effort(len(d.shares)); own.expiry != nil {
			unfinished[w.ID] = !effort.Drain(own.expiry, p.At(d.bound), own.seen.Delete)
		}
	})
	for _, more := range unfinished {
		if more {
			s.Pause()
		}
	}
	d.Next.Finish(s, p)
}
