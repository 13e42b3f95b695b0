package state

// Timers holds slots until a time. A slot can wait for one time at once, and must
// stay in use while it does.
type Timers struct {
	// Slots that are set one after another for the same time form a chain, which
	// takes one place in the heap. A window's groups mostly do.
	links  *Column[int32]
	latest chain // not yet in the heap
	heap   []chain
}

// chain starts at slot head-1 and follows the links, likewise offset, to a zero.
type chain struct {
	time int64
	head int32
}

// NewTimers returns timers for the entries of s.
func NewTimers(s *Slots) *Timers { return &Timers{links: NewColumn[int32](s)} }

// Set makes a slot due at a time.
func (t *Timers) Set(slot int32, time int64) {
	if t.latest.time != time {
		t.flush()
	}
	t.links.Values[slot] = t.latest.head
	t.latest = chain{time: time, head: slot + 1}
}

// Next returns the earliest time for which a slot waits.
func (t *Timers) Next() (time int64, ok bool) {
	switch {
	case t.latest.head != 0 && (len(t.heap) == 0 || t.latest.time < t.heap[0].time):
		return t.latest.time, true
	case len(t.heap) > 0:
		return t.heap[0].time, true
	}
	return 0, false
}

// Due removes and returns the slots that wait for now or an earlier time.
func (t *Timers) Due(now int64) []int32 {
	if t.latest.time <= now {
		t.flush()
	}
	var due []int32
	for len(t.heap) > 0 && t.heap[0].time <= now {
		for link := t.pop().head; link != 0; link = t.links.Values[link-1] {
			due = append(due, link-1)
		}
	}
	return due
}

func (t *Timers) flush() {
	if t.latest.head == 0 {
		return
	}
	at := len(t.heap)
	t.heap = append(t.heap, t.latest)
	for ; at > 0 && t.heap[(at-1)/2].time > t.latest.time; at = (at - 1) / 2 {
		t.heap[at] = t.heap[(at-1)/2]
	}
	t.heap[at], t.latest = t.latest, chain{}
}

func (t *Timers) pop() chain {
	first, n := t.heap[0], len(t.heap)-1
	last, at := t.heap[n], 0
	for child := 1; child < n; child = 2*at + 1 {
		if child+1 < n && t.heap[child+1].time < t.heap[child].time {
			child++
		}
		if last.time <= t.heap[child].time {
			break
		}
		t.heap[at], at = t.heap[child], child
	}
	t.heap[at] = last
	t.heap = t.heap[:n]
	return first
}
