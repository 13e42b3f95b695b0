package exec

import (
	"cmp"
	"slices"
	"time"

	"github.com/streamsql/streamsql/exec/aggregate"
	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/exec/source"
	"github.com/streamsql/streamsql/exec/state"
	"github.com/streamsql/streamsql/internal/monitor"
	"github.com/streamsql/streamsql/window"
)

// FlowStatus describes a flow. Its fields are as in monitor.Flow, where that has them.
type FlowStatus struct {
	Settled
	Ended bool
	// CatchingUp says that it works off what came while it was held up.
	CatchingUp bool
	// Roots has the streams and tables from which its rows come, however indirectly.
	Roots []Root
	// Obstacle, if not nil, is a sink whose full outbox keeps input from it.
	Obstacle *Flow
	// Stepping is how long the step has taken that it, or the flow Stepper in its lane, is in. They are
	// zero while that is no longer than the lane's target leads one to expect.
	Stepping time.Duration
	Stepper  *Flow
	Backlog  *monitor.Backlog

	RowsIn, LateRows, ExpiredState int64
	State                          state.Usage
	// QueuedRows wait in the flow's inbox, or in the queue before that.
	QueuedRows       int64
	HeldBack, Paused time.Duration
	IsHeldBack       bool
	Sizing           monitor.Sizing
	shown
}

// shown is what can be known of a flow only while it is not running.
type shown struct {
	Operators []monitor.Operator
	HotKeys   []aggregate.HotKey
}

// Root is how far a stream or table has come for a flow.
type Root struct {
	Origin
	HasTime, Ended bool
	Watermark      int64
	// Partitions are those of the reading of a Source.
	Partitions []source.PartitionStatus
	// Throttled says that rows wait for max_rate.
	Throttled bool
}

func (i *inspector) flow(f *Flow) FlowStatus {
	lane := i.lane(f.lane)
	s := FlowStatus{
		Settled: Settled{f.trouble, f.pausedBy()}, Ended: f.ended, CatchingUp: f.behind && !f.isHeld(),
		RowsIn: f.rowsIn, LateRows: f.lateRows, ExpiredState: f.expiredState, Sizing: f.sizing(lane.budget),
		HeldBack: f.heldBack.Total(), IsHeldBack: f.heldBack.IsRunning(), Paused: f.pausedTime.Total(),
	}
	for _, q := range f.queues() {
		s.QueuedRows += int64(q.rows)
	}
	for _, in := range f.inputs {
		s.QueuedRows += int64(in.backlog.rows)
	}
	for _, in := range f.roots() {
		root, queued := i.root(in)
		if s.Roots = append(s.Roots, root); in.flow == f {
			s.QueuedRows += int64(queued)
		}
		if f.isLive() {
			s.Obstacle = cmp.Or(s.Obstacle, i.full[intakeOf(in)])
		}
	}
	if f.Outbox != nil {
		s.Err = cmp.Or(s.Err, f.Outbox.Failure())
	}
	if f.isLive() {
		if s.Backlog = i.backlog(f); lane.stepper != nil {
			// A replacement also works aside before its operators have run in this step.
			if took := min(i.now.Sub(lane.stepper.began), i.now.Sub(f.lane.began)); took > 2*lane.budget.Target {
				s.Stepper, s.Stepping = lane.stepper, took
			}
		}
	}
	if f.hasState() && !f.running && i.depth == Audit {
		f.guard(f.dataflow.state.Settle) // half a flush must not go on to give answers
	}
	if f.hasState() {
		s.State = f.stateUsage()
	}
	if i.depth == Glance {
		return s
	}
	if !f.running {
		f.shown = shown{f.operators(), f.dataflow.hotKeys()}
	}
	s.shown = f.shown
	return s
}

// root describes an input that reads no view, with the rows that wait before it.
func (i *inspector) root(in *input) (root Root, queued int) {
	root = Root{Origin: in.Origin, Watermark: window.Beginning, HasTime: in.Source != nil && in.Source.EventTime >= 0}
	if s, p := in.Store, in.flow.pipeline; s != nil {
		p.mu.Lock()
		defer p.mu.Unlock()
		root.Watermark, root.HasTime, root.Ended = latestOf(s.progress), s.definition.EventTime >= 0, s.progress.Ended
		return root, s.queue.rows
	}
	r := in.reading
	if r == nil {
		return root, 0
	}
	s := i.reading(r)
	root.Watermark, root.Ended, root.Partitions, root.Throttled = latestOf(r.progress), r.progress.Ended, s.partitions, s.isThrottled
	return root, s.queued
}

// latestOf returns the watermark of a stream, which has at most one.
func latestOf(p operator.Progress) int64 {
	return slices.Max(append([]int64{window.Beginning}, p.Watermarks...))
}

// backlog returns the outlook of a flow that is behind, and working on that.
func (i *inspector) backlog(f *Flow) *monitor.Backlog {
	// Under max_rate no row counts as having waited, so the controller knows of no backlog.
	lineage := f.lineage()
	isOverrun := slices.ContainsFunc(lineage, func(in *input) bool { return in.reading != nil && i.reading(in.reading).isOverrun })
	if !f.lags && !f.lane.controller.behind && !isOverrun || f.barrier != noLimit || f.blocked || f.isHeld() {
		return nil
	}
	// The lane may be behind for the sake of others.
	outlook, isBehind := monitor.Backlog{}, false
	for _, in := range lineage {
		owed := in.flow.owedRows()
		outlook, isBehind = outlook.With(in.flow.backlog.Outlook(i.now, owed)), isBehind || owed > 0 || in.flow.isBusy()
		if r := in.reading; r != nil && i.reading(r).isPressing {
			outlook, isBehind = outlook.With(r.unread.Outlook(i.now, i.reading(r).unread)), true
		} else if in.Store != nil && in.upstream() == nil {
			isBehind = isBehind || f.pipeline.storeStatus(in.Store).QueuedRows > 0
		}
	}
	if !isBehind {
		return nil
	}
	return &outlook
}

// operators returns the counters with those from before a Retune, so that none ever falls.
func (f *Flow) operators() []monitor.Operator {
	all, next := f.dataflow.operators(), 0
	for _, was := range f.formerOperators {
		at := slices.IndexFunc(all[next:], func(o monitor.Operator) bool { return o.Kind == was.Kind })
		if at < 0 { // a stage can go, as with salting
			all, at = slices.Insert(all, next, monitor.Operator{Kind: was.Kind, Workers: make([]monitor.Effort, len(was.Workers))}), 0
		}
		heir := &all[next+at]
		heir.Decoding, next = heir.Decoding+was.Decoding, next+at+1
		for worker, e := range was.Workers {
			heir.Workers[worker] = heir.Workers[worker].Plus(e)
		}
	}
	return all
}

// operators returns a copy of the counters, from the first operator to the last.
func (d *dataflow) operators() []monitor.Operator {
	var all []monitor.Operator
	for number, s := range slices.Backward(d.stats) {
		o := monitor.Operator{Kind: s.Kind, Relation: s.Relation, Decoding: s.Decoding}
		for _, c := range s.Workers {
			o.Workers = append(o.Workers, monitor.Effort{RowsIn: c.RowsIn, RowsOut: c.RowsOut, Busy: c.Busy})
		}
		if d.state != nil {
			u := d.state.UsageOf(number)
			o.StateRows, o.StateBytes = u.Rows, u.Bytes
		}
		all = append(all, o)
	}
	return all
}
