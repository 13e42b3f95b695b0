package state

// Timers holds slots until a time. A slot can wait for one time at once, and must
// stay in use while it does.
type Timers struct {
	// Slots that are set one after another for the same time form a chain, which
	// takes one place in the heap. A window's groups mostly do. Its head and its links
	// are slots plus one, and zero ends it.
	links  *Column[int32]
	latest Timed // not yet in the heap
	heap   Heap
}

// NewTimers returns timers for the entries of s.
func NewTimers(s *Slots) *Timers { return &Timers{links: NewColumn[int32](s)} }

// Set makes a slot due at a time.
func (t *Timers) Set(slot int32, time int64) {
	if t.latest.Time != time {
		t.flush()
	}
	t.links.Values[slot] = t.latest.Slot
	t.latest = Timed{Time: time, Slot: slot + 1}
}

// Next returns the earliest time for which a slot waits.
func (t *Timers) Next() (time int64, ok bool) {
	switch {
	case t.latest.Slot != 0 && (len(t.heap) == 0 || t.latest.Time < t.heap[0].Time):
		return t.latest.Time, true
	case len(t.heap) > 0:
		return t.heap[0].Time, true
	}
	return 0, false
}

// Due removes and returns the slots that wait for now or an earlier time.
func (t *Timers) Due(now int64) []int32 {
	if t.latest.Time <= now {
		t.flush()
	}
	var due []int32
	for len(t.heap) > 0 && t.heap[0].Time <= now {
		for link := t.heap.Pop().Slot; link != 0; link = t.links.Values[link-1] {
			due = append(due, link-1)
		}
	}
	return due
}

func (t *Timers) flush() {
	if t.latest.Slot != 0 {
		t.heap.Push(t.latest)
		t.latest = Timed{}
	}
}
