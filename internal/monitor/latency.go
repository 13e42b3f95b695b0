package monitor

import "time"

// Stage is a part of a record's way from its source to its result.
type Stage int

// The stages, in order.
const (
	// SourceWait is the time in the source, in decoding, and waiting for others to fill a step.
	SourceWait Stage = iota
	// Queue is the wait for earlier steps, other flows, and room.
	Queue
	// Compute is the operators, with those of the views on the way.
	Compute
	// Commit is adding up and storing the output and, for a sink, syncing the journal.
	Commit
	// InSink is from there until the target has committed it.
	InSink
	Stages
)

func (s Stage) String() string {
	return [Stages]string{"source wait", "queue", "compute", "commit", "sink"}[s]
}

// Split is a latency by stages.
type Split [Stages]time.Duration

// Total returns their sum.
func (s Split) Total() (sum time.Duration) {
	for _, d := range s {
		sum += d
	}
	return sum
}

// Trace is the way of a step's oldest record.
type Trace struct {
	// At is the real time of its end.
	At time.Time
	// Rows is how many the step took.
	Rows int
	Split
}

// Latency sums up all of a flow's traces.
type Latency struct {
	Total   Histogram
	ByStage [Stages]Histogram
	// Misses counts those that were longer than the target.
	Misses int64
}

// Bounds has the greatest duration in each bucket of a Histogram, but for the last.
var Bounds = [...]time.Duration{
	250 * time.Microsecond, 500 * time.Microsecond, time.Millisecond, 2500 * time.Microsecond, 5 * time.Millisecond,
	10 * time.Millisecond, 25 * time.Millisecond, 50 * time.Millisecond, 100 * time.Millisecond, 250 * time.Millisecond,
	500 * time.Millisecond, time.Second, 2500 * time.Millisecond, 10 * time.Second, time.Minute, 10 * time.Minute,
}

// Histogram counts durations. Each is in one bucket.
type Histogram struct {
	Buckets [len(Bounds) + 1]uint64
	Count   uint64
	Sum     time.Duration
}

// Observe adds one.
func (h *Histogram) Observe(d time.Duration) {
	i := 0
	for i < len(Bounds) && d > Bounds[i] {
		i++
	}
	h.Buckets[i]++
	h.Count, h.Sum = h.Count+1, h.Sum+d
}
