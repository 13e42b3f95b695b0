package exec

import (
	"slices"
	"sync/atomic"

	"github.com/streamsql/streamsql/exec/reject"
	"github.com/streamsql/streamsql/exec/result"
	"github.com/streamsql/streamsql/exec/state"
	"github.com/streamsql/streamsql/internal/monitor"
	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/storage"
)

// FlowConfig describes a continuous query.
type FlowConfig struct {
	// ID is that of the flow's Object. It is zero for a subscription, which no checkpoint
	// holds.
	ID uint64
	// Name is the object that the flow's rejects go under.
	Name string
	// Lane names the flows with which it shares its steps. It reads no view of another.
	Lane   string
	Plan   *planner.Plan
	Tuning Tuning
	Budget planner.Budget
	// Origins has an entry for each relation that the plan scans.
	Origins map[*planner.Relation]Origin
	// Outbox gets the changes. Without one they are kept, as a view, for Retention.
	Outbox    *Outbox
	Retention result.Retention
	// ByWindow sorts the rows of a view that changes by their windows first.
	ByWindow bool
	// Alone keeps the flow from sharing its reading of a source with others.
	Alone bool
	// Strict has a bad row stop it, whatever its inputs and its outbox say.
	Strict bool
}

// IsSubscription reports whether it is no view or sink.
func (c *FlowConfig) IsSubscription() bool { return c.ID == 0 }

// Flow is a continuous query in a pipeline. All but its configuration and what it exports
// belongs to the lane that has the turn.
type Flow struct {
	FlowConfig
	// View is nil if the flow has an Outbox.
	View *Store
	// Meter is for any goroutine.
	Meter monitor.Meter
	// These are those of the plan of a view or sink.
	Growth  []string
	Waiting planner.Waiting

	pipeline *Pipeline
	lane     *lane
	dataflow *dataflow
	// identity is that of the dataflow's plan.
	identity  string
	successor *successor
	inputs    []*input
	// order lists the columns by which to sort an append-only output, or is nil if
	// its order is that of the input.
	order []int
	// traits are its plan's, and needs those of the flows further on too.
	traits, needs planner.Traits

	// group is nil unless the flow takes its input in rounds. Its latest round goes through
	// a number, and all up to sealed is in the inbox.
	group           *group
	through, sealed uint64
	// These say that a flow of the group reads it, and that one looks rows up in it.
	feedsGroup, feedsLookup bool

	// since is the number of the last input that is part of its history. All input below
	// frontier has had its whole effect on the output.
	since, frontier uint64
	// catchingUp says that it has not been through its inbox since it was made.
	catchingUp bool
	// hasHealthNote says that its view has a health note.
	hasHealthNote bool
	// hasRoom says that all that read it could take more when the step began.
	hasRoom bool

	holdup
	share
	// replacement is one that it is either view of. The others are for the new view.
	replacement *Replacement
	difference  *difference
	floor       *floor

	// running says that it works aside, and afterRun has to wait for the end of that. Usage
	// and shown describe it as it was before.
	running  bool
	afterRun func()
	usage    state.Usage
	shown    shown

	inbox inbox
	// taken describes the input so far, without its rows or progress.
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
	// memory is for a subscription.
	memory Reservation

	// rejects waits for the output to be whole. Those of input up to the number reported
	// were recorded before the restart.
	rejects  reject.Log
	reported uint64
	refusals refusals
	// followsRejects says that rejects are among its input, however indirectly.
	followsRejects atomic.Bool

	rowsIn, lateRows int64
	stepRows         int
	// bytesPerRow is the latest step's output for each row of its input.
	bytesPerRow int64
	measures
}

// NewFlow returns a flow that is not yet in the pipeline.
func (p *Pipeline) NewFlow(c FlowConfig) *Flow {
	f := &Flow{
		FlowConfig: c, pipeline: p, dataflow: newDataflow(c.Plan, c.Tuning, state.NewSet(c.ID, statePart)),
		traits: c.Plan.Traits(), memory: Reservation{memory: &p.memory}, holdup: holdup{until: noLimit, barrier: noLimit},
	}
	if f.dataflow.state.BufferBytes = p.memory.queueBytes(f.dataflow.state.BufferBytes); !c.IsSubscription() {
		f.identity, f.Growth, f.Waiting = c.Plan.Identity(), slices.Compact(c.Plan.Growth()), c.Plan.Waiting()
	}
	for i, l := range f.dataflow.leaves {
		f.inputs = append(f.inputs, newInput(f, i, l.node))
	}
	if c.Outbox == nil {
		var first []int
		if column := c.Plan.WindowColumn(); c.ByWindow && column >= 0 {
			first = []int{column}
		}
		f.View = newStore(c.ID, c.Plan.Shape, first, c.Retention)
		f.View.writer, f.View.fragmented = f, true
	} else {
		c.Outbox.flow = f
	}
	if f.traits.Reorders {
		// Windows close in the order of their ends, and other rows go in that of their times.
		f.order = []int{}
		for i, column := range c.Plan.Columns {
			if kind := column.Time.Kind; kind != planner.NoTime && kind != planner.WindowStart {
				f.order = append(f.order, i)
			}
		}
	}
	// What a subscription holds back counts against its memory.
	f.dataflow.output.KeepsSelections = f.consolidates() && !c.IsSubscription()
	return f
}

func (f *Flow) isLive() bool { return !f.ended && f.err == nil }

// isActive reports whether its readers may get more from it.
func (f *Flow) isActive() bool { return f.isLive() || f.isHandingOver() }

// hasState reports whether the flow can ever take another step, after a restart too.
func (f *Flow) hasState() bool {
	return !f.ended && (f.err == nil || lasting(f.err) == nil && f.pipeline.IsDurable())
}

func (f *Flow) isBusy() bool { return !f.inbox.isEmpty() || f.unfinished }

// maxHistoryBytes bounds what one step reads of a history.
const maxHistoryBytes = 32 << 20

// noteRoom must have been called for the flows that read it.
func (f *Flow) noteRoom() {
	if f.Outbox != nil {
		f.hasRoom = f.Outbox.hasRoom() || f.Outbox.told != nil && f.holdsUpRound() && f.Outbox.stretch()
	} else {
		f.hasRoom = allReady(f.View.readers)
	}
	f.heldBack.Set(!f.hasRoom && f.isLive())
}

// queues returns all in which its input waits.
func (f *Flow) queues() []*inbox {
	all := []*inbox{&f.inbox}
	for _, in := range f.inputs {
		all = append(all, &in.waiting)
	}
	return all
}

// stateUsage may be out of date for a flow that is running.
func (f *Flow) stateUsage() state.Usage {
	if !f.running {
		f.usage = f.dataflow.state.Usage()
	}
	return f.usage
}
