package exec

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/streamsql/streamsql/exec/aggregate"
	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/exec/source"
	"github.com/streamsql/streamsql/exec/state"
	"github.com/streamsql/streamsql/window"
)

// Status describes a flow between two steps.
type Status struct {
	Settled
	Ended bool
	// CatchingUp says that it works off a backlog.
	CatchingUp bool
	// Behind says that input waits longer than the latency target, so that steps
	// are sized for throughput.
	Behind bool
	// Clocks has the streams at its roots that have an event time.
	Clocks []Clock

	RowsIn, LateRows int64
	State            state.Usage
	// StepRows is how many rows the latest step was allowed.
	StepRows int
	// QueuedRows wait in the flow's inbox, or in the queue before that.
	QueuedRows int
	// The latencies, from arrival to result, of recent steps. They are zero before
	// the first.
	P50, P99 time.Duration
	// Operators go from the first to the last.
	Operators []operator.Stats
	HotKeys   []aggregate.HotKey
}

// Clock is how far a stream's time has come.
type Clock struct {
	Origin
	Watermark int64
	// Partitions are those of the reading of a Source.
	Partitions []source.PartitionStatus
}

// Status describes flows, all as of one moment.
func (p *Pipeline) Status(ctx context.Context, flows ...*Flow) ([]Status, error) {
	var all []Status
	asked := time.Now()
	defer time.AfterFunc(tidyingInterval/10, p.wake).Stop()
	err := p.observe(ctx, func() bool {
		// A step that takes long must not hide the other flows.
		if slices.ContainsFunc(flows, isRunning) && time.Since(asked) < tidyingInterval/10 {
			return false
		}
		for _, f := range flows {
			s := f.status()
			s.Behind = f.lane.controller.behind && f.isLive() && !f.yields && !f.isHeld()
			all = append(all, s)
		}
		return true
	})
	return all, err
}

// status describes an input that reads no view, with the rows that wait before it.
func (in *input) status() (c Clock, queued int, hasTime bool) {
	c = Clock{Origin: in.Origin, Watermark: window.Beginning}
	if s, p := in.Store, in.flow.pipeline; s != nil {
		p.mu.Lock()
		defer p.mu.Unlock()
		c.Watermark = latestOf(s.progress)
		return c, s.queue.rows, s.definition.EventTime >= 0
	}
	if r := in.reading; r != nil {
		if c.Watermark = latestOf(r.progress); r.feed != nil {
			c.Partitions, queued = r.feed.Partitions(), r.feed.Backlog().Rows
		}
	}
	return c, queued, in.Source != nil && in.Source.EventTime >= 0
}

func (f *Flow) status() Status {
	s := Status{
		Settled: Settled{f.trouble, f.pausedBy()}, Ended: f.ended, CatchingUp: f.behind && !f.isHeld(), RowsIn: f.rowsIn, LateRows: f.lateRows,
		StepRows: f.stepRows,
	}
	s.P50, s.P99 = f.latencies.percentiles()
	for _, q := range f.queues() {
		s.QueuedRows += q.rows
	}
	for _, in := range f.inputs {
		s.QueuedRows += in.backlog.rows
	}
	for _, in := range f.roots() {
		clock, queued, hasTime := in.status()
		if in.flow == f {
			s.QueuedRows += queued
		}
		if hasTime {
			s.Clocks = append(s.Clocks, clock)
		}
	}
	if f.Outbox != nil {
		s.Err = cmp.Or(s.Err, f.Outbox.Failure())
	}
	if f.hasState() {
		if !f.running {
			f.dataflow.state.Settle()
		}
		s.State = f.stateUsage()
	}
	if f.running {
		s.Operators, s.HotKeys = f.shown.Operators, f.shown.HotKeys
		return s
	}
	s.Operators, s.HotKeys = f.dataflow.operators(), f.dataflow.hotKeys()
	f.shown = s
	return s
}

// latestOf returns the watermark of a stream, which has at most one.
func latestOf(p operator.Progress) int64 {
	return slices.Max(append([]int64{window.Beginning}, p.Watermarks...))
}

// operators returns a copy of the counters, from the first operator to the last.
func (d *dataflow) operators() []operator.Stats {
	var all []operator.Stats
	for _, s := range slices.Backward(d.stats) {
		all = append(all, operator.Stats{Kind: s.Kind, Workers: slices.Clone(s.Workers)})
	}
	return all
}

// latencies remembers the latest samples.
type latencies struct {
	samples []time.Duration
	next    int
}

func (l *latencies) add(d time.Duration) {
	const kept = 512
	if len(l.samples) < kept {
		l.samples = append(l.samples, d)
		return
	}
	l.samples[l.next], l.next = d, (l.next+1)%kept
}

func (l *latencies) percentiles() (p50, p99 time.Duration) {
	if len(l.samples) == 0 {
		return 0, 0
	}
	sorted := slices.Sorted(slices.Values(l.samples))
	return sorted[len(sorted)/2], sorted[len(sorted)*99/100]
}
