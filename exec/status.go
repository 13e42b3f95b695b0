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
	Err   error
	Ended bool
	// Behind says that input waits longer than the latency target, so that steps
	// are sized for throughput.
	Behind bool
	// Watermark is that of the stream at the root, or window.Beginning.
	Watermark int64
	// Partitions are those of the reading at the root of the flow's inputs.
	Partitions []source.PartitionStatus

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

// Status describes flows, all as of one moment.
func (p *Pipeline) Status(ctx context.Context, flows ...*Flow) ([]Status, error) {
	var all []Status
	err := p.do(ctx, func() bool {
		for _, f := range flows {
			s := f.status()
			s.Behind = p.behind && f.isLive() && s.QueuedRows > 0
			all = append(all, s)
		}
		return true
	})
	return all, err
}

// storeStatus returns how many rows of acknowledged writes to a store are waiting, and
// its progress.
func (p *Pipeline) storeStatus(s *Store) (rows int, progress operator.Progress) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return s.queue.rows, s.progress
}

func (f *Flow) status() Status {
	s := Status{
		Err: f.err, Ended: f.ended, Watermark: window.Beginning, RowsIn: f.rowsIn, LateRows: f.lateRows,
		StepRows: f.stepRows, Operators: f.dataflow.operators(),
	}
	s.P50, s.P99 = f.latencies.percentiles()
	s.QueuedRows = f.inbox.rows
	if r := f.reading; r != nil && r.feed != nil {
		s.QueuedRows += r.feed.Backlog().Rows
	}
	root := f.root()
	if r := root.reading; r != nil && r.feed != nil {
		s.Partitions = r.feed.Partitions()
	}
	if root.Store != nil {
		queued, progress := f.pipeline.storeStatus(root.Store)
		if s.Watermark = latestOf(progress); root == f {
			s.QueuedRows += queued
		}
	} else if root.reading != nil {
		s.Watermark = latestOf(root.reading.progress)
	}
	if f.Outbox != nil {
		s.Err = cmp.Or(s.Err, f.Outbox.failure())
	}
	if !f.hasState() {
		return s
	}
	s.State = f.dataflow.state.Usage()
	for _, a := range f.dataflow.aggregates {
		s.HotKeys = append(s.HotKeys, a.HotKeys()...)
	}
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
