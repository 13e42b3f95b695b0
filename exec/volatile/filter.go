// Package volatile holds the operators by which a continuous query depends on the clock and
// on chance, and still gives the same answer when it is replayed.
//
// It is a stage of the engine, not a supported API.
package volatile

import (
	"slices"

	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/exec/state"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/window"
)

// Filter is the operator for a planner.Temporal. It keeps each row that has yet to enter or
// to leave, with a timer.
type Filter struct {
	operator.Output
	types    []sql.Type
	tables   *state.Tables
	exchange *operator.Exchange[*timedRows]
	shares   []*share
}

// timedRows is a batch with the time from which and until which each row is shown.
type timedRows struct {
	*vector.Batch
	keys           state.Keys
	enters, leaves []int64
}

// share is one worker's rows.
type share struct {
	bounds  []*bound
	table   *state.Table
	entries *state.Column[entry]
	timers  *state.Timers
	// touched has the entries that this step may have emptied.
	touched []int32
}

// entry is about the copies of one row. It is stored.
type entry struct {
	// hidden counts those that have not been passed on, and shown those to take back.
	hidden, shown int64
	leaves        int64
}

// NewFilter returns the operator for a node.
func NewFilter(out operator.Output, n *planner.Temporal, set *state.Set) *Filter {
	workers := len(out.Stats.Workers)
	o := &Filter{Output: out, types: n.Shape().Types(), exchange: operator.NewExchange[*timedRows](workers)}
	o.tables = operator.NewTables(set, "timed", workers)
	for id := range workers {
		table := o.tables.Share(id)
		sh := &share{table: table, entries: state.NewColumn[entry](table.Slots()), timers: state.NewTimers(table.Slots())}
		for _, b := range n.Bounds {
			sh.bounds = append(sh.bounds, newBound(b, len(o.types)))
		}
		o.shares = append(o.shares, sh)
	}
	return o
}

// Push implements operator.Operator.
func (o *Filter) Push(w *operator.Worker, b *vector.Batch) {
	o.Begin(w, b)
	t := o.shares[w.ID].time(w, b.Dense())
	var passed, kept []int32
	for row := range int32(t.Len) {
		// A retraction has to find its entry, whose timer may be overdue.
		switch enters, leaves, isNew := t.enters[row], t.leaves[row], t.Weight(int(row)) > 0; {
		case enters >= leaves || isNew && leaves <= w.Now:
		case isNew && enters <= w.Now && leaves == window.End:
			passed = append(passed, row)
		default:
			kept = append(kept, row)
		}
	}
	if o.Emit(w, t.Select(passed)); len(kept) > 0 {
		t.keys = state.HashKeys(vector.EncodeKeys(t.Columns, t.Len))
		o.take(w, t, o.exchange.Send(w, t, kept, t.keys.Hashes))
	}
}

// time finds when each row is shown. It leaves out those on which a bound fails.
func (sh *share) time(w *operator.Worker, b *vector.Batch) *timedRows {
	t := &timedRows{enters: vector.Filled(b.Len, window.Beginning), leaves: vector.Filled(b.Len, window.End)}
	t.Batch = &vector.Batch{Columns: b.Columns, Len: b.Len, Weights: b.Weights, Origin: b.Origin}
	for _, bound := range sh.bounds {
		turns, failures := bound.turns(b)
		if len(failures) > 0 {
			return sh.time(w, b.Take(w.Fail(b, failures)))
		}
		for row, at := range turns {
			if bound.Opens {
				t.enters[row] = max(t.enters[row], at)
			} else {
				t.leaves[row] = min(t.leaves[row], at)
			}
		}
	}
	return t
}

func (o *Filter) take(w *operator.Worker, t *timedRows, rows []int32) {
	sh := o.shares[w.ID]
	slots, _ := sh.table.Open(t.keys, rows)
	changed, weights := make([]int32, 0, len(rows)), make([]int64, 0, len(rows))
	for i, row := range rows {
		e := &sh.entries.Values[slots[i]]
		if e.hidden, e.leaves = e.hidden+t.Weight(int(row)), t.leaves[row]; t.enters[row] > w.Now {
			sh.timers.Set(slots[i], t.enters[row])
		} else if weight := sh.settle(slots[i], w.Now); weight != 0 {
			changed, weights = append(changed, row), append(weights, weight)
		}
		if e.isEmpty() {
			sh.touched = append(sh.touched, slots[i])
		}
	}
	out := t.Take(changed)
	out.Weights = weights
	o.Emit(w, out)
}

func (e *entry) isEmpty() bool { return e.hidden == 0 && e.shown == 0 }

// settle brings an entry whose row has entered up to a time, and returns the change to emit.
func (sh *share) settle(slot int32, now int64) (weight int64) {
	switch e := &sh.entries.Values[slot]; {
	case e.leaves <= now:
		weight, e.hidden, e.shown = -e.shown, 0, 0
	case e.leaves == window.End:
		weight, e.hidden = e.hidden, 0
	default:
		weight, e.hidden, e.shown = e.hidden, 0, e.shown+e.hidden
		sh.timers.Set(slot, e.leaves)
	}
	return weight
}

// Finish implements operator.Operator.
func (o *Filter) Finish(s *operator.Step, p operator.Progress) {
	now := s.Workers[0].Now
	isDue := func(sh *share) bool { return sh.timers.IsDue(now) }
	s.Parallel(o.exchange.Waiting(), func(w *operator.Worker) {
		w.Charge(o.Stats)
		o.exchange.Receive(w, func(t *timedRows, rows []int32) { o.take(w, t, rows) })
		o.fire(w)
	})
	if slices.ContainsFunc(o.shares, isDue) {
		s.Pause()
	}
	o.Next.Finish(s, operator.Progress{Ended: p.Ended && o.tables.Len() == 0})
}

// fire emits the rows whose time has come, and deletes the entries that are of no more use.
func (o *Filter) fire(w *operator.Worker) {
	sh := o.shares[w.ID]
	due := sh.timers.Due(w.Now)
	for part := range slices.Chunk(due, w.VectorRows) {
		changed, weights := make([]int32, 0, len(part)), make([]int64, 0, len(part))
		for _, slot := range part {
			if weight := sh.settle(slot, w.Now); weight != 0 {
				changed, weights = append(changed, slot), append(weights, weight)
			}
		}
		o.Emit(w, &vector.Batch{Columns: vector.DecodeKeys(sh.table.Keys(changed), o.types), Len: len(changed), Weights: weights})
	}
	sh.table.Delete(slices.DeleteFunc(append(due, sh.touched...), func(slot int32) bool { return !sh.entries.Values[slot].isEmpty() }))
	sh.touched = sh.touched[:0]
}

// Ticks is the operator for a planner.Ticks, whose work is done by causing steps.
type Ticks struct{}

// Push implements operator.Operator.
func (Ticks) Push(*operator.Worker, *vector.Batch) {}

// Finish implements operator.Operator.
func (Ticks) Finish(*operator.Step, operator.Progress) {}
