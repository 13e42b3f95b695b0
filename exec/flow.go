package exec

import (
	"slices"

	"github.com/streamsql/streamsql/exec/reject"
	"github.com/streamsql/streamsql/exec/result"
	"github.com/streamsql/streamsql/exec/source"
	"github.com/streamsql/streamsql/exec/state"
	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/storage"
)

// FlowConfig describes a continuous query.
type FlowConfig struct {
	// ID is that of the flow's Object. It is zero for a subscription, which no checkpoint
	// holds.
	ID uint64
	// Name is the object that the flow's rejects go under.
	Name   string
	Plan   *planner.Plan
	Tuning Tuning
	Budget planner.Budget
	// Store or Source is what the plan scans, if anything.
	Store  *Store
	Source *source.Source
	// Outbox gets the changes. Without one they are kept, as a view, for Retention.
	Outbox    *Outbox
	Retention result.Retention
	// Alone keeps the flow from sharing its reading of a source with others.
	Alone bool
	// Strict fails the flow at a bad record or row instead of rejecting that.
	Strict bool
}

// Flow is a continuous query in a pipeline. All but its configuration and its View
// belongs to the pipeline's goroutine.
type Flow struct {
	FlowConfig
	// View is nil if the flow has an Outbox.
	View *Store

	pipeline *Pipeline
	dataflow *dataflow
	reading  *reading
	leaf     planner.Node
	// order lists the columns by which to sort an append-only output, or is nil if
	// its order is that of the input.
	order  []int
	traits planner.Traits
	// timed and needsTicks say that the flow, or one further on, reads the clock or is on a timer.
	timed, needsTicks bool

	// attached says that the flow has been given its history, and catchingUp that it
	// has not been through its inbox since.
	attached, catchingUp bool
	// skip is how many of its store's queued commits were part of its history.
	skip int

	inbox inbox
	// taken describes the input so far, without its rows.
	taken delivery
	// held is output that has not been published. It is nil if the latest output was
	// whole and nothing has been taken since.
	held       *delivery
	unfinished bool
	published  bool
	ended      bool
	err        error

	// disk is the checkpoint that the state rests on.
	disk *storage.Snapshot
	// leftovers has the sections that delete the state of a flow that has stopped.
	leftovers []storage.Section
	// hasCopy says that the flow's spaces for a history are not empty.
	hasCopy bool
	// memory is for a subscription.
	memory reservation

	// rejects waits for the output to be whole. Those of input up to the number reported
	// were recorded before the restart.
	rejects  reject.Log
	reported uint64

	rowsIn, lateRows int64
	stepRows         int
	latencies        latencies
}

// NewFlow returns a flow that is not yet in the pipeline.
func (p *Pipeline) NewFlow(c FlowConfig) *Flow {
	f := &Flow{
		FlowConfig: c, pipeline: p, dataflow: newDataflow(c.Plan, c.Tuning, state.NewSet(c.ID, statePart)),
		traits: c.Plan.Traits(), leaf: c.Plan.Leaves()[0], memory: reservation{memory: &p.memory},
	}
	if c.Outbox == nil {
		f.View = newStore(c.ID, c.Plan.Shape, c.Retention)
		f.View.writer = f
	} else {
		c.Outbox.flow = f
	}
	if f.traits.Reorders {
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
	} else if d.joining != nil {
		f.passOn(d)
	}
}

// attach makes the flow a reader of its store, with what that holds now as history.
func (f *Flow) attach(at delivery) {
	f.pipeline.mu.Lock()
	defer f.pipeline.mu.Unlock()
	f.attachLocked(at)
}

func (f *Flow) attachLocked(at delivery) {
	if s := f.Store; f.isLive() && !f.attached {
		f.pipeline.expireWritten(s)
		d := delivery{progress: s.progress.Pick(f.leaf.(*planner.Scan).Columns), err: s.err, seq: at.seq, epoch: at.epoch, now: at.now}
		if !s.fragmented { // as it can be only if its flow has failed
			d.history = openHistory(f, s.rows(), nil)
		}
		f.open(d)
		s.readers, f.skip = append(s.readers, f), len(s.queue.commits)
	}
}

func (f *Flow) open(history delivery) {
	history.opening, f.attached, f.catchingUp = true, true, true
	f.receive(history)
}

func (f *Flow) isLive() bool { return !f.ended && f.err == nil }

// hasState reports whether the flow can ever take another step, after a restart too.
func (f *Flow) hasState() bool {
	return !f.ended && (f.err == nil || lasting(f.err) == nil && f.pipeline.IsDurable())
}

func (f *Flow) isBusy() bool { return !f.inbox.isEmpty() || f.unfinished }

// isPast reports whether all input up to an epoch has had its effect.
func (f *Flow) isPast(epoch uint64) bool {
	return f.attached && (f.held == nil || f.held.epoch > epoch) && (f.inbox.isEmpty() || f.inbox.deliveries[0].epoch > epoch)
}

// How much a new flow may fall behind its store before it holds up the other readers.
const (
	maxCatchUpBytes      = 64 << 20
	maxCatchUpDeliveries = 1 << 18
)

// maxHistoryBytes bounds what one step reads of a history.
const maxHistoryBytes = 32 << 20

// isReady reports whether the flow and all that read it can take more input.
func (f *Flow) isReady() bool {
	if f.catchingUp && f.Store != nil {
		later := f.inbox.bytes
		if !f.inbox.isEmpty() && f.inbox.deliveries[0].opening {
			later -= f.inbox.deliveries[0].bytes
		}
		return later < f.pipeline.memory.queueBytes(maxCatchUpBytes) && len(f.inbox.deliveries) < maxCatchUpDeliveries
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
