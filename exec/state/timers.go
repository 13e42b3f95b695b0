package state

import (
	"math"
	"slices"
)

// Timers lets each entry wait for one time. A timer goes with its entry, whether that
// is deleted or turns cold.
//
// The columns say what is true. The queue has every timer that is in memory, among
// places that are stale because the timer has moved or gone since. Those are dropped
// when they come first, or all at once when they are too many.
type Timers struct {
	times   Column[int64]
	flags   Column[timerFlags]
	waiting int
	queue   queue

	// The rest serves a table of a Set: see hints.go.
	backing *backing
	hints   *side
	// cursor is at or below the hints of this share's cold timers, or nil if there are
	// none. It is replaced and never changed.
	cursor []byte

	_ apart
}

type timerFlags uint8

const (
	armed  timerFlags = 1 << iota
	hinted            // storage has a hint for this time
)

// NewTimers adds a timer to the entries of s.
func NewTimers(s *Slots) *Timers {
	t := &Timers{backing: s.backing}
	if s.add(t); t.backing != nil {
		t.hints = t.backing.newSide()
		t.backing.timers = append(t.backing.timers, t)
	}
	return t
}

// At returns the time for which a slot waits, if it does.
func (t *Timers) At(slot int32) (time int64, ok bool) {
	return t.times.Values[slot], t.flags.Values[slot] != 0
}

func (t *Timers) waitsFor(slot int32, time int64) bool {
	return t.flags.Values[slot] != 0 && t.times.Values[slot] == time
}

// Set makes a slot due at a time, in place of any other.
func (t *Timers) Set(slot int32, time int64) {
	if t.flags.Values[slot] == 0 {
		t.waiting++
	} else if t.times.Values[slot] == time {
		return
	}
	t.times.Values[slot], t.flags.Values[slot] = time, armed
	t.queue.push(slot, time)
	t.dropStale()
}

func (t *Timers) dropStale() {
	// The room for each slot pays for the walk over them.
	if len(t.queue.slots) > 2*t.waiting+len(t.flags.Values)/2 {
		t.requeue()
	}
}

// Cancel makes a slot wait for nothing.
func (t *Timers) Cancel(slot int32) {
	if t.flags.Values[slot] != 0 {
		t.flags.Values[slot] = 0
		t.waiting--
	}
}

func (t *Timers) requeue() {
	t.queue.reset()
	for slot, flags := range t.flags.Values {
		if flags != 0 {
			t.queue.push(int32(slot), t.times.Values[slot])
		}
	}
	t.waiting = len(t.queue.slots)
}

// Next returns the earliest time for which an entry waits. Like NextBy and Due, it may
// bring cold entries into memory, and so move the values of every Column.
func (t *Timers) Next() (time int64, ok bool) { return t.NextBy(math.MaxInt64) }

// NextBy is Next for times up to a limit. It reads storage only if a cold entry may
// wait for one of those.
func (t *Timers) NextBy(limit int64) (time int64, ok bool) {
	for {
		time, ok = t.nextInMemory()
		if horizon, isCold := t.horizon(); !isCold || horizon > limit || ok && time <= horizon {
			return time, ok && time <= limit
		}
		t.readHints()
	}
}

// nextInMemory leaves a timer that is not stale at the front of the queue.
func (t *Timers) nextInMemory() (time int64, ok bool) {
	if t.waiting == 0 {
		t.queue.reset()
		return 0, false
	}
	for {
		first := t.queue.first()
		if t.waitsFor(t.queue.slots[first.from], first.time) {
			return first.time, true
		}
		t.queue.skip(first, 1)
	}
}

// IsDue reports whether Due would return anything.
func (t *Timers) IsDue(now int64) bool {
	_, ok := t.NextBy(now)
	return ok
}

// Due cancels and returns the timers that wait for now or an earlier time, the earliest
// first. In a Set it stops at a worker's Allowance.
func (t *Timers) Due(now int64) []int32 {
	var due []int32
	for limit := t.allowance(); len(due) < limit && t.IsDue(now); {
		first := t.queue.first()
		slots := t.queue.slots[first.from:first.to]
		slots = slots[:min(len(slots), limit-len(due))]
		due = t.cancelAll(slices.Grow(due, len(slots)), slots, first.time)
		t.queue.skip(first, len(slots))
	}
	t.backing.touch(due)
	return due
}

// cancelAll cancels those of some timers that wait for a time, and adds them to due.
func (t *Timers) cancelAll(due, slots []int32, time int64) []int32 {
	times, flags, before := t.times.Values, t.flags.Values, len(due)
	for _, slot := range slots {
		if flags[slot] != 0 && times[slot] == time {
			flags[slot], due = 0, append(due, slot)
		}
	}
	t.waiting -= len(due) - before
	return due
}

func (t *Timers) allowance() int {
	if t.backing == nil {
		return math.MaxInt
	}
	return t.backing.tables.set.Allowance(len(t.backing.tables.shares))
}

func (t *Timers) resize(capacity int) {
	if capacity < len(t.flags.Values) {
		t.queue = queue{} // only empty Slots shrink
	}
	t.times.resize(capacity)
	t.flags.resize(capacity)
}

func (t *Timers) zero(slots []int32) {
	for _, slot := range slots {
		t.Cancel(slot)
	}
}

func (t *Timers) zeroAll(used int) {
	t.flags.zeroAll(used)
	t.waiting = 0
	t.queue.reset()
}

func (t *Timers) keep(slots []int32) {
	t.times.keep(slots)
	t.flags.keep(slots)
	t.queue = queue{}
	t.requeue()
}

func (t *Timers) size() int { return t.times.size() + t.flags.size() + t.queue.size() }
