package exec

import (
	"io"
	"slices"
	"time"

	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/exec/result"
	"github.com/streamsql/streamsql/exec/source"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/planner"
)

// FlowConfig describes a continuous query.
type FlowConfig struct {
	Plan   *planner.Plan
	Tuning Tuning
	Budget planner.Budget
	// Store or Source is what the plan scans, if anything.
	Store  *Store
	Source *source.Source
	// Outbox gets the changes. Without one they are kept, as a view.
	Outbox *Outbox
	// Alone keeps the flow from sharing its reading of a source with others.
	Alone bool
	// Strict fails the flow at a bad record or row instead of rejecting that.
	Strict bool
	// Report is told of the rows that the flow leaves out.
	Report func(operator.Report)
}

// Flow is a continuous query in a pipeline. All but its configuration and its View
// belongs to the pipeline's goroutine.
type Flow struct {
	FlowConfig
	// View is nil if the flow has an Outbox.
	View *Store

	dataflow *dataflow
	reading  *reading
	// order lists the columns by which to sort an append-only output, or is nil if
	// its order is that of the input.
	order               []int
	readsClock, onTimer bool

	// attached says that the flow has been given its history, and catchingUp that it
	// has not been through its inbox since.
	attached, catchingUp bool

	inbox inbox
	now   int64
	// progress is the input's, up to the inbox.
	progress operator.Progress
	// held is output that cannot be published yet, because it is only a part of what
	// some delivery leads to.
	held       *delivery
	unfinished bool
	published  bool
	ended      bool
	err        error
	// abandoned says that nobody reads the outbox any more.
	abandoned bool

	rowsIn, lateRows int64
	stepRows         int
	latencies        latencies
}

// NewFlow returns a flow that is not yet in a pipeline.
func NewFlow(c FlowConfig) *Flow {
	f := &Flow{FlowConfig: c, dataflow: newDataflow(c.Plan, c.Tuning), readsClock: c.Plan.ReadsClock()}
	f.onTimer = slices.ContainsFunc(c.Plan.Windows(), func(w *planner.Window) bool { return w.Time == planner.Clock })
	if c.Outbox == nil {
		f.View = newStore(c.Plan.Shape)
		f.View.writer = f
	}
	if len(f.dataflow.aggregates) > 0 {
		// Windows close in the order of their ends, whatever the steps.
		f.order = []int{}
		for i, column := range c.Plan.Columns {
			if column.Time.Kind == planner.WindowEnd {
				f.order = append(f.order, i)
			}
		}
	}
	return f
}

func (f *Flow) receive(d delivery) {
	if f.isLive() {
		f.inbox.add(d)
	}
}

// attach makes the flow a reader of its store, with what that holds now as history.
func (f *Flow) attach(at delivery) {
	if s := f.Store; f.isLive() && !f.attached {
		columns := f.dataflow.scan.Columns
		f.open(delivery{
			batches: slices.Collect(s.applied.Rows(columns)), progress: s.progress.Pick(columns), err: s.err,
			epoch: at.epoch, now: at.now,
		})
		s.readers = append(s.readers, f)
	}
}

func (f *Flow) open(history delivery) {
	history.opening, f.attached, f.catchingUp = true, true, true
	f.receive(history)
}

func (f *Flow) isLive() bool { return !f.ended && f.err == nil }

func (f *Flow) isBusy() bool { return !f.inbox.isEmpty() || f.unfinished }

// isPast reports whether all input up to an epoch has had its effect.
func (f *Flow) isPast(epoch uint64) bool {
	return f.attached && (f.held == nil || f.held.epoch > epoch) && (f.inbox.isEmpty() || f.inbox.deliveries[0].epoch > epoch)
}

// How much a new flow may fall behind its store before it holds up the other readers.
const (
	maxCatchUpRows       = 1 << 22
	maxCatchUpDeliveries = 1 << 18
)

// isReady reports whether the flow and all that read it can take more input.
func (f *Flow) isReady() bool {
	if f.catchingUp && f.Store != nil {
		later := f.inbox.rows
		if !f.inbox.isEmpty() && f.inbox.deliveries[0].opening {
			later -= f.inbox.deliveries[0].rows
		}
		return later < maxCatchUpRows && len(f.inbox.deliveries) < maxCatchUpDeliveries
	}
	return !f.isLive() || !f.isBusy() && f.hasRoom()
}

func (f *Flow) hasRoom() bool {
	if f.Outbox != nil {
		return f.Outbox.hasRoom()
	}
	return allReady(f.View.readers)
}

func allReady(flows []*Flow) bool {
	return !slices.ContainsFunc(flows, func(f *Flow) bool { return !f.isReady() })
}

// advance does the flow's part of a step, and returns how many rows it took.
func (f *Flow) advance(s *stepState) (rows int) {
	if up := f.upstream(); up != nil && !up.isLive() {
		f.attach(delivery{now: s.now}) // no delivery will come to do it
	}
	if !f.isLive() || !f.attached || !f.hasRoom() {
		return 0
	}
	if f.stepRows = f.limit(s.rows); f.isBusy() {
		// Input from an earlier step has been holding back more. This step's may be only
		// a tick of the clock, which is no reason for another.
		wasBehind := f.unfinished || f.inbox.deliveries[0].epoch < s.epoch
		rows = f.step(s)
		s.more = s.more || wasBehind || rows > 0 || f.isBusy()
	}
	if f.onTimer && f.isLive() && !f.hasEarlierInput() {
		f.now = max(f.now, s.now)
		f.step(s)
	}
	f.catchingUp = f.catchingUp && f.isBusy()
	return rows
}

// hasEarlierInput reports whether rows from before the step are still on their way.
func (f *Flow) hasEarlierInput() bool {
	for ; f != nil; f = f.upstream() {
		if f.isBusy() || f.Store != nil && f.Store.backlogged {
			return true
		}
	}
	return false
}

// isTimed reports whether the flow, or one that reads it, reads the clock.
func (f *Flow) isTimed() bool {
	return f.readsClock || f.View != nil && slices.ContainsFunc(f.View.readers, (*Flow).isTimed)
}

// step runs the operators once, and returns on how many rows.
func (f *Flow) step(s *stepState) int {
	input, whole := f.take(s.epoch)
	o, err := f.dataflow.run(input, f.progress, f.now)
	if o.Failed+o.Late > 0 {
		f.Report(o.Report)
	}
	if err == nil && f.Strict {
		err = o.failure()
	}
	if err != nil {
		f.fail(err, s.epoch)
		return 0
	}
	rows := vector.CountRows(input)
	f.rowsIn, f.lateRows, f.unfinished = f.rowsIn+int64(rows), f.lateRows+o.Late, o.unfinished
	// A snapshot is one output, however many windows it closes.
	isSnapshot := f.Outbox != nil && !f.published
	if f.held.batches = append(f.held.batches, o.changes...); whole && (!isSnapshot || !f.unfinished) {
		f.publish(o.progress, s.epoch)
	}
	return rows
}

// take returns the step's input, and whether it ends with the end of a delivery.
func (f *Flow) take(epoch uint64) (input []*vector.Batch, whole bool) {
	if f.held == nil {
		f.held = &delivery{epoch: epoch}
		if !f.inbox.isEmpty() {
			first := f.inbox.deliveries[0]
			f.held.epoch, f.held.arrived, f.now = first.epoch, first.arrived, max(f.now, first.now)
		}
	}
	if f.unfinished || f.inbox.isEmpty() {
		return nil, true
	}
	input, last := f.inbox.take(f.stepRows, f.isTimed())
	if last != nil {
		f.progress, f.held.err, f.held.joining = last.progress, last.err, last.joining
	}
	return input, last != nil
}

// publish makes the held output visible.
func (f *Flow) publish(progress operator.Progress, step uint64) {
	held := f.held
	out := delivery{batches: held.batches, progress: progress, epoch: held.epoch, now: f.now, arrived: held.arrived}
	if !f.unfinished {
		out.joining = held.joining
	}
	if !f.Plan.AppendOnly || f.order != nil {
		out.batches = result.Consolidate(out.batches, f.order)
	}
	var err error
	if f.Outbox == nil {
		version := f.View.applied.With(out.batches)
		f.View.latest.Store(version)
		f.View.publish(version, out)
	} else if len(out.batches) > 0 || !f.published {
		err = f.Outbox.put(Output{Changes: out.batches, Step: step, Snapshot: !f.published})
	}
	if f.published, held.batches = true, nil; !held.arrived.IsZero() {
		f.latencies.add(time.Since(held.arrived))
	}
	switch {
	case err != nil:
		f.fail(err, step)
	case f.unfinished:
		// The rest of the windows still belong to the same input.
	case held.err != nil:
		f.fail(held.err, step)
	case progress.Ended:
		f.end()
	default:
		f.held = nil
	}
}

// end stops a flow whose output is complete.
func (f *Flow) end() {
	f.ended, f.inbox, f.held, f.unfinished = true, inbox{}, nil, false
	if f.Outbox != nil {
		f.Outbox.end(io.EOF)
	}
}

// fail stops the flow and, once they have had its last output, those that read it.
func (f *Flow) fail(err error, epoch uint64) {
	if f.held != nil {
		epoch = f.held.epoch
	}
	f.err, f.inbox, f.held, f.unfinished = err, inbox{}, nil, false
	if f.Outbox != nil {
		f.Outbox.end(err)
	} else {
		f.View.publish(f.View.applied, delivery{progress: f.View.progress, err: err, epoch: epoch})
	}
}
