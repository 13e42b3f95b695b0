package monitor

import (
	"sync"
	"time"
)

// Counts is what a flow has done.
type Counts struct {
	Steps int64
	// Bytes are those of columns in memory. A change to a row is two rows.
	RowsIn, BytesIn, RowsOut, BytesOut int64
	Late                               int64
	Rejected                           Rejects
	// Computing and Committing are the time of its steps, from the start to the end.
	Computing, Committing time.Duration

	// The rest is for a sink. Delivering is the time of its commits.
	Delivered, DeliveredBytes int64
	Delivering                time.Duration
	// Retries counts the tries that met an outage, and Duplicates the rows that it did not send
	// again since the target had them.
	Retries, Duplicates int64
}

func (c *Counts) add(o *Counts) {
	c.Steps, c.Late, c.Rejected = c.Steps+o.Steps, c.Late+o.Late, c.Rejected.plus(o.Rejected)
	c.RowsIn, c.BytesIn, c.RowsOut, c.BytesOut = c.RowsIn+o.RowsIn, c.BytesIn+o.BytesIn, c.RowsOut+o.RowsOut, c.BytesOut+o.BytesOut
	c.Computing, c.Committing = c.Computing+o.Computing, c.Committing+o.Committing
	c.Delivered, c.DeliveredBytes, c.Delivering = c.Delivered+o.Delivered, c.DeliveredBytes+o.DeliveredBytes, c.Delivering+o.Delivering
	c.Retries, c.Duplicates = c.Retries+o.Retries, c.Duplicates+o.Duplicates
}

// Second is what a flow has done in one of real time.
type Second struct {
	Unix            int64
	RowsIn, RowsOut int64
	Busy            time.Duration
	// StateRows is as of about its end.
	StateRows int64
	// Traces counts those that ended in it, and Latency adds up their totals.
	Traces  int
	Latency time.Duration
	Slowest Trace
}

// How much of the past a Meter has. Seconds in which nothing happened take no room.
const (
	keptSplits  = 512
	keptSeconds = 300
)

// Meter measures a flow. It is safe for concurrent use.
type Meter struct {
	mu      sync.Mutex
	counts  Counts
	latency Latency
	splits  ring[Split]
	seconds ring[Second]
	// stateRows is what Step was last told.
	stateRows int64
}

// Add adds to the counts.
func (m *Meter) Add(c Counts) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.counts.add(&c)
}

// Step is Add for work that has just ended.
func (m *Meter) Step(now time.Time, c *Counts, stateRows int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.counts.add(c)
	s := m.second(now)
	s.RowsIn, s.RowsOut, s.Busy = s.RowsIn+c.RowsIn, s.RowsOut+c.RowsOut, s.Busy+c.Computing+c.Committing
	s.StateRows, m.stateRows = stateRows, stateRows
}

// Observe notes a trace.
func (m *Meter) Observe(t *Trace, target time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	total := t.Total()
	if m.latency.Total.Observe(total); total > target {
		m.latency.Misses++
	}
	for stage, d := range t.Split {
		m.latency.ByStage[stage].Observe(d)
	}
	m.splits.add(t.Split, keptSplits)
	s := m.second(t.At)
	if s.Traces, s.Latency = s.Traces+1, s.Latency+total; s.Traces == 1 || total > s.Slowest.Total() {
		s.Slowest = *t
	}
}

// second returns the latest for a time that is before it, as after a wait for the mutex.
func (m *Meter) second(now time.Time) *Second {
	if s, unix := m.seconds.latest(), now.Unix(); s == nil || unix > s.Unix || unix < s.Unix-1 {
		m.seconds.add(Second{Unix: unix, StateRows: m.stateRows}, keptSeconds)
	}
	return m.seconds.latest()
}

// Totals returns all that it has been told, added up.
func (m *Meter) Totals() (Counts, Latency) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.counts, m.latency
}

// Recent returns what it knows of the latest steps.
func (m *Meter) Recent(now time.Time) Recent {
	m.mu.Lock()
	splits, seconds := m.splits.all(), m.seconds.all()
	m.mu.Unlock()
	return summarize(splits, seconds, now)
}

// ring has the latest of some items, and grows only as they come.
type ring[T any] struct {
	items []T
	// next is the place of the oldest.
	next int
}

func (r *ring[T]) add(item T, most int) {
	if len(r.items) < most {
		r.items = append(r.items, item)
	} else {
		r.items[r.next], r.next = item, (r.next+1)%most
	}
}

func (r *ring[T]) latest() *T {
	switch {
	case len(r.items) == 0:
		return nil
	case r.next == 0:
		return &r.items[len(r.items)-1]
	}
	return &r.items[r.next-1]
}

// all returns a copy, the oldest first.
func (r *ring[T]) all() []T {
	return append(append(make([]T, 0, len(r.items)), r.items[r.next:]...), r.items[:r.next]...)
}
