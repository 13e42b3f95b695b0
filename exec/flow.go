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

	inbox []delivery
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

// delivery is an atomic part of a flow's input: nobody sees the effects of only
// some of it, even if it takes many steps.
type delivery struct {
	batches  []*vector.Batch
	rows     int
	progress operator.Progress
	// err fails the flow after the rows.
	err error
	// epoch is the step in which the oldest of its causes entered the pipeline.
	epoch uint64
	// arrived is when that cause reached the engine, or zero for history.
	arrived time.Time
	// opening marks the history with which a flow starts.
	opening bool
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
		d.rows = vector.CountRows(d.batches)
		f.inbox = append(f.inbox, d)
	}
}

func (f *Flow) isLive() bool { return !f.ended && f.err == nil }

func (f *Flow) isBusy() bool { return len(f.inbox) > 0 || f.unfinished }

// isPast reports whether all input up to an epoch has had its effect.
func (f *Flow) isPast(epoch uint64) bool {
	return (f.held == nil || f.held.epoch > epoch) && (len(f.inbox) == 0 || f.inbox[0].epoch > epoch)
}

// isReady reports whether the flow and all that read it can take more input.
func (f *Flow) isReady() bool {
	return !f.isLive() || !f.isBusy() && f.hasRoom()
}

func (f *Flow) hasRoom() bool {
	if f.Outbox != nil {
		return f.Outbox.hasRoom()
	}
	return allReady(f.View.readers)
}

// canStep reports whether the flow has something to do and a place for the result.
func (f *Flow) canStep() bool { return f.isLive() && (f.isBusy() || f.onTimer) && f.hasRoom() }

func allReady(flows []*Flow) bool {
	return !slices.ContainsFunc(flows, func(f *Flow) bool { return !f.isReady() })
}

// step runs the flow on up to the given number of rows, and returns how many.
func (f *Flow) step(rows int, now int64, epoch uint64) int {
	if f.held == nil {
		f.held = &delivery{epoch: epoch}
		if len(f.inbox) > 0 {
			f.held.epoch, f.held.arrived = f.inbox[0].epoch, f.inbox[0].arrived
		}
	}
	var input []*vector.Batch
	whole := true
	if !f.unfinished {
		input, whole = f.take(rows)
	}
	o, err := f.dataflow.run(input, f.progress, now)
	if o.Failed+o.Late > 0 {
		f.Report(o.Report)
	}
	if err == nil && f.Strict {
		err = o.failure()
	}
	if err != nil {
		f.fail(err, epoch)
		return 0
	}
	rows = vector.CountRows(input)
	f.rowsIn, f.lateRows, f.unfinished = f.rowsIn+int64(rows), f.lateRows+o.Late, o.unfinished
	if f.held.batches = append(f.held.batches, o.changes...); whole {
		f.publish(o.progress, epoch)
	}
	return rows
}

// take takes whole deliveries while they fit, or else a part of the first.
func (f *Flow) take(rows int) (input []*vector.Batch, whole bool) {
	if len(f.inbox) > 0 && f.inbox[0].rows > rows {
		d := &f.inbox[0]
		for d.rows -= rows; rows > 0; {
			b := d.batches[0]
			n := min(rows, b.Rows())
			if input, rows = append(input, b.Slice(0, n)), rows-n; n < b.Rows() {
				b = b.Dense()
				d.batches[0] = b.Slice(n, b.Len)
			} else {
				d.batches = d.batches[1:]
			}
		}
		return input, false
	}
	for last := false; !last && len(f.inbox) > 0 && f.inbox[0].rows <= rows; {
		d := f.inbox[0]
		f.inbox[0], f.inbox = delivery{}, f.inbox[1:]
		input, rows = append(input, d.batches...), rows-d.rows
		f.progress, f.held.err, last = d.progress, d.err, d.opening || d.err != nil
	}
	return input, true
}

// publish makes the held output visible.
func (f *Flow) publish(progress operator.Progress, step uint64) {
	held := f.held
	out := delivery{batches: held.batches, progress: progress, epoch: held.epoch, arrived: held.arrived}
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
	f.ended, f.inbox, f.held, f.unfinished = true, nil, nil, false
	if f.Outbox != nil {
		f.Outbox.end(io.EOF)
	}
}

// fail stops the flow and, once they have had its last output, those that read it.
func (f *Flow) fail(err error, epoch uint64) {
	if f.held != nil {
		epoch = f.held.epoch
	}
	f.err, f.inbox, f.held, f.unfinished = err, nil, nil, false
	if f.Outbox != nil {
		f.Outbox.end(err)
	} else {
		f.View.publish(f.View.applied, delivery{progress: f.View.progress, err: err, epoch: epoch})
	}
}
