package over

import (
	"slices"

	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/exec/partition"
	"github.com/streamsql/streamsql/exec/state"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/window"
)

// timeline is the partitions of a timed operator that one worker owns. Each has the rows that
// have not been emitted, and before those the ones that a frame may still need.
type timeline struct {
	*timed
	store
	evaluator *evaluator
	table     *state.Table
	places    *state.Column[place]
	// timers has the time that must be final for a partition's next row to be emitted or, if it
	// has none, for it to be forgotten.
	timers *state.Timers
	// expiry is nil without a time to live.
	expiry *state.Expiry

	// head is how many of a partition's first rows are always needed.
	head int64
	// needs has the edges from which rows are needed.
	needs []need
	// memory is what Memory says.
	memory  int64
	forgets bool
	// watermarks is those of the rows that are being evaluated, if they are carried.
	watermarks []int64
	spent      []int32
}

// place is how far a partition has come. It is stored.
type place struct {
	emitted int64
	dropped
}

// need is an edge before which a call reads no more rows, other than some number of them.
type need struct {
	edge
	more int64
	// lags says that the edge is that of the last row emitted, not that of the next.
	lags bool
}

func newTimeline(o *timed, table *state.Table) *timeline {
	slots := table.Slots()
	t := &timeline{timed: o, store: newStore(o.layout, slots), table: table, places: state.NewColumn[place](slots), timers: state.NewTimers(slots)}
	t.evaluator = newEvaluator(o.layout, slots, false, t.deliver)
	if t.memory, t.forgets = o.Memory(); o.TTL > 0 {
		t.expiry = state.NewExpiry(slots, o.TTL)
	}
	for _, c := range o.Calls {
		f := t.evaluator.frames[o.frameOf(c)]
		n := need{edge: f.start.widest()}
		if f.start.Kind == planner.UnboundedEdge {
			n.edge = f.end.widest()
			t.head = max(t.head, headOf(c))
		}
		if n.side == state.Greatest && c.Func == planner.LastValue {
			n.more = 1
		}
		// An accumulator has yet to take out the rows that leave the last frame.
		n.lags = n.Kind != planner.RowsEdge || accumulates(c)
		if n.Kind != planner.RangeEdge || n.Offset < 0 {
			t.needs = append(t.needs, n)
		}
	}
	return t
}

// headOf returns how many of its frame's first rows a call reads.
func headOf(c planner.OverCall) int64 {
	switch {
	case c.Func == planner.FirstValue:
		return 1
	case c.Func == planner.NthValue && !c.N.Value.IsNull(0):
		return c.N.Value.Ints()[0]
	}
	return 0
}

func (t *timeline) sequenceOf(slot int32) *sequence {
	return t.open(slot, t.head, t.places.Values[slot].dropped)
}

// timeOf returns the time of an element or a sort key. NULL comes after all others.
func timeOf(key []byte) int64 {
	if time, ok := vector.IntKey(key); ok {
		return time
	}
	return window.End
}

// take stores the step's rows.
func (t *timeline) take(w *operator.Worker) {
	open := func(keys state.Keys, rows []int32) []int32 { return t.openSlots(w, keys, rows) }
	t.inbox.Gather(w, partition.Intake{Open: open, Sieve: t}, func(groups []partition.Group) {
		t.spent = t.spent[:0]
		for _, g := range groups {
			if len(g.Rows) > 0 {
				t.spent = append(t.spent, g.Slot)
			}
		}
		t.table.Touch(t.spent)
		for i := range groups {
			if g := &groups[i]; len(g.Rows) > 0 {
				t.add(g)
				t.dropSurplus(g.Slot)
				t.wait(t.sequenceOf(g.Slot))
			}
		}
	})
}

func (t *timeline) openSlots(w *operator.Worker, keys state.Keys, rows []int32) []int32 {
	slots, added := t.table.Peek(keys, rows)
	if t.expiry == nil {
		return slots
	}
	t.table.Touch(slots)
	if lapsed := t.expiry.Renew(slots, added, w.Now); len(lapsed) > 0 {
		t.expire(w, lapsed)
		return t.openSlots(w, keys, rows)
	}
	return slots
}

// Quota turns away the rows of a partition that has given all that is wanted.
func (t *timeline) Quota(slot int32) partition.Quota {
	if t.places.Values[slot].emitted >= t.Keep {
		return partition.Quota{}
	}
	return partition.Quota{Rows: t.Keep}
}

// dropSurplus forgets the rows that are behind all that are wanted.
func (t *timeline) dropSurplus(slot int32) {
	if t.Keep != planner.Unlimited {
		t.rows.RemoveRange(slot, t.Keep-t.places.Values[slot].rows, t.rows.Total(slot))
	}
}

// readyAt returns the time that must be final for a row to be emitted.
func (t *timeline) readyAt(s *sequence, position int64) int64 {
	own := timeOf(s.rows.at(position))
	ready := own
	for i := range t.frames {
		switch end := t.frames[i].End; {
		case end.Offset <= 0:
		case end.Kind == planner.RangeEdge:
			ready = max(ready, window.Shift(own, end.Offset))
		case end.Kind == planner.RowsEdge && position+end.Offset < s.rows.len:
			ready = max(ready, timeOf(s.rows.at(position+end.Offset)))
		case end.Kind == planner.GroupsEdge && s.groupOf(position)+end.Offset < s.groups.len:
			ready = max(ready, timeOf(s.groups.at(s.groupOf(position)+end.Offset)))
		default:
			return window.End
		}
	}
	return ready
}

// wait sets a partition's timer. It returns false if the partition can be forgotten instead.
func (t *timeline) wait(s *sequence) bool {
	if next := t.places.Values[s.slot].emitted; next < s.rows.len {
		t.timers.Set(s.slot, t.readyAt(s, next))
		return true
	}
	if !t.forgets {
		return true
	}
	last, ok := t.rows.At(s.slot, state.Greatest)
	if !ok {
		return false
	}
	// In processing time, more rows can come at a time that is final.
	expires := window.Shift(timeOf(last), t.memory+1)
	t.timers.Set(s.slot, expires)
	return expires > *t.final
}

func (t *timeline) advance(w *operator.Worker, e *state.Effort) bool {
	return e.Drain(t.timers, *t.final, func(due []int32) { t.emitReady(w, due) }) &&
		(t.expiry == nil || e.Expire(t.expiry, w.Now, func(lapsed []int32) { t.expire(w, lapsed) }))
}

func (t *timeline) emitReady(w *operator.Worker, due []int32) {
	t.spent = t.spent[:0]
	for _, slot := range due {
		s, from := t.sequenceOf(slot), t.places.Values[slot].emitted
		to := gallop(span{from, s.rows.len}, s.rows.len, func(position int64) bool { return t.readyAt(s, position) > *t.final })
		if t.emit(w, s, to); to > from {
			t.dropUnneeded(s)
		}
		if !t.wait(t.sequenceOf(slot)) {
			t.spent = append(t.spent, slot)
		}
	}
	t.forget(w, t.spent)
}

// emit emits a partition's rows up to a position.
func (t *timeline) emit(w *operator.Worker, s *sequence, to int64) {
	run := span{t.places.Values[s.slot].emitted, to}
	for position := run.from; t.carries && position < to; position++ {
		watermark, _ := vector.IntKey(t.operandOf(s.rows.at(position), len(t.operands)-1))
		t.watermarks = append(t.watermarks, watermark)
	}
	t.evaluator.add(w, s, run, 1)
	t.places.Values[s.slot].emitted = to
}

func (t *timeline) deliver(w *operator.Worker, r results) {
	b := t.batch(w, r)
	if t.carries {
		if own := t.watermarks[:b.Len]; slices.Max(own) > window.Beginning {
			b.Watermarks = slices.Clone(own)
		}
		t.watermarks = t.watermarks[b.Len:]
	}
	t.out.Emit(w, b)
}

// dropUnneeded forgets the rows, and the groups, that no later row will read.
func (t *timeline) dropUnneeded(s *sequence) {
	p := &t.places.Values[s.slot]
	needed := p.emitted
	for i := range t.needs {
		n, position := &t.needs[i], p.emitted
		if n.lags {
			position--
		}
		needed = min(needed, n.at(s, position)-n.more)
	}
	if needed-p.rows <= t.head {
		return
	}
	groups := s.groups.len
	if t.groups != nil && needed < s.rows.len {
		groups = s.groupOf(needed)
	}
	t.rows.RemoveRange(s.slot, t.head, needed-p.rows)
	if p.rows = needed - t.head; t.groups != nil {
		t.groups.RemoveRange(s.slot, 0, groups-p.groups)
		p.groups = groups
	}
}

// expire ends the partitions whose time to live has run out. One that has rows which the
// watermark has not passed gets another.
func (t *timeline) expire(w *operator.Worker, lapsed []int32) {
	t.spent = t.spent[:0]
	for i, slot := range lapsed {
		if last, ok := t.rows.At(slot, state.Greatest); ok && timeOf(last) > *t.final {
			t.expiry.Renew(nil, lapsed[i:i+1], w.Now)
			continue
		}
		s := t.sequenceOf(slot)
		t.emit(w, s, s.rows.len)
		t.spent = append(t.spent, slot)
	}
	t.forget(w, t.spent)
}

func (t *timeline) forget(w *operator.Worker, slots []int32) {
	t.evaluator.flush(w)
	t.sequence.release()
	t.table.Delete(slots)
}
