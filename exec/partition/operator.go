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

// Keeper keeps the rows of one worker's partitions, and knows what output they stand for.
type Keeper interface {
	// Apply changes partitions, and emits the difference for those that are shown.
	Apply(w *operator.Worker, groups []Group)
	// Show inserts or, with a weight of -1, retracts the whole output of partitions.
	Show(w *operator.Worker, slots []int32, weight int64)
	IsEmpty(slot int32) bool
}

// Config describes an Operator.
type Config struct {
	*planner.Ordering
	Output   planner.Shape
	Operands []*expr.Expr
	// Sifts says that the keepers are Sieves, and that rows are only added.
	Sifts bool
	// NewKeeper makes a keeper's containers on the entries of one worker's partitions.
	NewKeeper func(*state.Slots) Keeper
}

// Operator runs a Keeper on the schedule of its plan node.
type Operator struct {
	out      operator.Output
	schedule planner.Schedule
	// beforeBound has the types of the partition's keys before the window's bound.
	beforeBound []sql.Type
	set         *state.Set
	inbox       *Inbox
	pacer       *Pacer
	shares      []*share
}

// share is the partitions that one worker owns.
type share struct {
	*Operator
	Keeper
	table *state.Table
	// timers is nil without a window. A partition waits for its window to close, if it is
	// not shown, and then for the end of its lateness.
	timers *state.Timers
	shown  *state.Column[bool]
	// expiry is nil without a time to live.
	expiry *state.Expiry
	// slots is room for a list of them.
	slots []int32
}

// New returns an operator whose containers are in a set.
func New(c Config, out operator.Output, set *state.Set) *Operator {
	workers := len(out.Stats.Workers)
	tables := operator.NewTables(set, "partitions", workers)
	o := &Operator{
		out: out, schedule: c.Schedule(), set: set,
		inbox: NewInbox(c.Ordering, c.Operands, workers, c.Sifts), pacer: NewPacer(set, tables, c.Output, out.Next),
	}
	for _, key := range c.Partition[:max(0, o.schedule.Bound)] {
		o.beforeBound = append(o.beforeBound, key.Type)
	}
	for worker := range workers {
		s := &share{Operator: o, table: tables.Share(worker)}
		slots := s.table.Slots()
		if s.Keeper = c.NewKeeper(slots); o.schedule.Bound >= 0 {
			s.timers, s.shown = state.NewTimers(slots), state.NewColumn[bool](slots)
		}
		if c.TTL > 0 {
			s.expiry = state.NewExpiry(slots, c.TTL)
		}
		o.shares = append(o.shares, s)
	}
	return o
}

// Push implements operator.Operator.
func (o *Operator) Push(w *operator.Worker, b *vector.Batch) {
	o.out.Begin(w, b)
	o.inbox.Push(w, b)
}

// Finish implements operator.Operator.
func (o *Operator) Finish(s *operator.Step, p operator.Progress) {
	rows, _ := o.inbox.Waiting()
	s.Parallel(rows, func(w *operator.Worker) {
		w.Charge(o.out.Stats)
		o.shares[w.ID].take(w)
	})
	watermark := p.At(-1)
	if o.schedule.Bound >= 0 {
		if watermark = p.At(o.schedule.Column); o.schedule.Window.Kind == window.Session {
			watermark = window.Shift(watermark, -1) // a row at a session's very end still belongs to it
		}
	}
	if rows = 0; p.Ended || slices.ContainsFunc(o.shares, func(sh *share) bool { return sh.timers != nil && sh.timers.IsDue(watermark) }) {
		rows = int(o.set.Usage().Rows)
	}
	o.pacer.Finish(s, p, rows, func(w *operator.Worker, e *state.Effort) bool {
		w.Charge(o.out.Stats)
		return o.shares[w.ID].advance(w, watermark, e)
	})
}

// take applies the step's rows.
func (s *share) take(w *operator.Worker) {
	in := Intake{Open: func(keys state.Keys, rows []int32) []int32 { return s.open(w, keys, rows) }}
	in.Sieve, _ = s.Keeper.(Sieve)
	in.Holder, _ = s.Keeper.(Holder)
	s.inbox.Gather(w, in, func(groups []Group) {
		s.slots = s.slots[:0]
		for i := range groups {
			g := &groups[i]
			g.Shown = s.schedule.Emit == planner.EmitUpdates || s.shown != nil && s.shown.Values[g.Slot]
			if len(g.Rows) > 0 {
				s.slots = append(s.slots, g.Slot)
			}
		}
		s.table.Touch(s.slots)
		s.Apply(w, groups)
		s.slots = s.slots[:0]
		for i := range groups {
			if s.IsEmpty(groups[i].Slot) {
				s.slots = append(s.slots, groups[i].Slot)
			}
		}
		s.table.Delete(s.slots)
	})
}

func (s *share) open(w *operator.Worker, keys state.Keys, rows []int32) []int32 {
	slots, added := s.table.Peek(keys, rows)
	if s.timers != nil {
		for _, slot := range added {
			s.wait(slot, s.schedule.Emit == planner.EmitUpdates)
		}
	}
	if s.expiry == nil {
		return slots
	}
	s.table.Touch(slots)
	// The tick that ends a partition's time can also close a window that brings it a row.
	if lapsed := s.expiry.Renew(slots, added, w.Now); len(lapsed) > 0 {
		s.forget(w, lapsed)
		return s.open(w, keys, rows)
	}
	return slots
}

// wait sets a partition's timer. The bound's watermark trails by the lateness.
func (s *share) wait(slot int32, shown bool) {
	key := s.table.Key(slot)
	bound, ok := vector.IntKey(key[vector.KeyLength(key, s.beforeBound):])
	switch {
	case !ok:
		bound = window.End
	case !shown:
		bound -= s.schedule.Lateness
	}
	s.shown.Values[slot] = shown
	s.timers.Set(slot, bound)
}

func (s *share) advance(w *operator.Worker, watermark int64, e *state.Effort) bool {
	switch {
	case s.timers != nil:
		return e.Drain(s.timers, watermark, func(due []int32) { s.close(w, due) })
	case s.expiry != nil:
		return e.Expire(s.expiry, w.Now, func(lapsed []int32) { s.forget(w, lapsed) })
	case s.schedule.Emit == planner.EmitAtEnd && watermark == window.End:
		s.Show(w, s.table.All(), 1) // only one-off queries do this, and they have nothing cold
	}
	return true
}

func (s *share) close(w *operator.Worker, due []int32) {
	s.Show(w, slices.DeleteFunc(slices.Clone(due), func(slot int32) bool { return s.shown.Values[slot] }), 1)
	s.table.Delete(slices.DeleteFunc(due, func(slot int32) bool {
		lingers := !s.shown.Values[slot] && s.schedule.Lateness > 0
		if lingers {
			s.wait(slot, true)
		}
		return lingers
	}))
}

func (s *share) forget(w *operator.Worker, slots []int32) {
	s.Show(w, slots, -1)
	s.table.Delete(slots)
}
