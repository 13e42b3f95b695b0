package exec

import (
	"slices"

	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/exec/source"
	"github.com/streamsql/streamsql/internal/park"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/planner"
)

// Origin is where the rows of a relation come from: a Store or a Source.
type Origin struct {
	Store  *Store
	Source *source.Source
	// History is what the Source's rows follow.
	History []*vector.Batch
}

// input is one leaf of a flow's plan, with what has come for it.
type input struct {
	// Origin is empty for constant rows.
	Origin
	flow    *Flow
	index   int
	leaf    planner.Node
	columns []int
	reading *reading

	// lookedUp says that its changes go before other input, and feedsLookup that this is
	// so here or in some flow further on.
	lookedUp, feedsLookup bool

	// attached says that it has been given its history, and hasCopy that its spaces for
	// that are not empty.
	attached, hasCopy bool
	// waiting has the deliveries that are not yet in the flow's inbox, and backlog those
	// after them for which the flow is not ready.
	waiting inbox
	backlog backlog
	// taken is the progress of the latest delivery that the operators have had.
	taken operator.Progress
}

func newInput(f *Flow, index int, leaf planner.Node) *input {
	in := &input{flow: f, index: index, leaf: leaf}
	if scan, ok := leaf.(*planner.Scan); ok {
		in.Origin, in.columns, in.lookedUp = f.Origins[scan.Relation], scan.Columns, scan.LookedUp
	} else if in.isClock() {
		in.Source = source.Silent(f.pipeline.config.Clock)
	}
	return in
}

// isClock reports whether the input is there only to tell the time.
func (in *input) isClock() bool {
	_, ok := in.leaf.(*planner.Ticks)
	return ok
}

// upstream returns the flow whose view it reads, or nil.
func (in *input) upstream() *Flow {
	if in.Store == nil {
		return nil
	}
	return in.Store.writer
}

// begin arranges for the input to get all up to the flow's start as its history. The
// pipeline's mutex must be held.
func (in *input) begin() {
	switch p := in.flow.pipeline; {
	case in.upstream() != nil:
		p.appoint(in.Store, in.flow.since, in.attach)
	case in.Store != nil:
		in.attach()
	case in.Source != nil:
		p.assignReading(in)
		in.open(delivery{batches: in.History})
		in.History = nil
	default:
		in.open(delivery{batches: []*vector.Batch{in.leaf.(*planner.Values).Rows}, progress: operator.Progress{Ended: true}})
	}
}

// attach makes the input a reader of its store, with what that holds now as history. The
// pipeline's mutex must be held.
func (in *input) attach() {
	s := in.Store
	if !in.flow.isLive() {
		return
	}
	in.flow.pipeline.expireWritten(s)
	d := delivery{progress: s.progress.Pick(in.columns), err: s.err}
	if s == in.flow.pipeline.rejectStore {
		d.batches = in.rejectsSoFar()
	} else if !s.fragmented { // as it can be only if its flow has failed
		d.history = openHistory(in, s.rows(), nil)
	}
	in.open(d)
	s.readers = append(s.readers, in)
}

func (in *input) open(history delivery) {
	f := in.flow
	history.seq, history.first, history.opening = f.since, f.since, true
	in.attached, f.catchingUp = true, true
	in.receive(history)
}

func (in *input) receive(d delivery) {
	f := in.flow
	if !f.isLive() {
		return
	}
	d.err = in.fatal(d.err)
	d.input, d.epoch = in, f.lane.epoch
	if !d.opening && (f.behind || !in.backlog.isEmpty() || d.seq > f.until) {
		in.postpone(d)
	} else if in.waiting.add(d); f.group == nil {
		f.gather()
	}
}

// offer is receive for a commit, which any lane may be delivering.
func (in *input) offer(d delivery, by *lane) {
	f := in.flow
	if f.lane == by || !f.isLive() {
		in.receive(d)
		return
	}
	d.input, d.err = in, in.fatal(d.err)
	in.postpone(d)
	park.Wake(f.lane.woken)
}

// fatal returns a failure of the input if it ends the flow. A view or sink outlasts one that
// can be repaired, and shows it as its trouble.
func (in *input) fatal(err error) error {
	if in.flow.IsSubscription() {
		return err
	}
	return lasting(err)
}

// How much a new or detained flow may fall behind its input before it holds up the other readers.
const (
	maxCatchUpBytes      = 64 << 20
	maxCatchUpDeliveries = 1 << 18
)

// isReady reports whether the input, and all that lies beyond it, can take more.
func (in *input) isReady() bool {
	f := in.flow
	switch {
	case !f.isLive():
		return true
	case f.behind || !in.backlog.isEmpty():
		return !in.isFull()
	case f.catchingUp && in.Store != nil || f.yields && f.isDetained():
		later, count := f.inbox.bytes+in.waiting.bytes, len(f.inbox.deliveries)+len(in.waiting.deliveries)
		if !f.inbox.isEmpty() && f.inbox.deliveries[0].opening {
			later -= f.inbox.deliveries[0].bytes
		}
		return later < f.pipeline.memory.queueBytes(maxCatchUpBytes) && count < maxCatchUpDeliveries
	}
	// What a view brings is part of a round that cannot end without it.
	return (in.waiting.isEmpty() || in.upstream() != nil) && !f.isBusy() && f.hasRoom
}

func allReady(inputs []*input) bool {
	return !slices.ContainsFunc(inputs, func(in *input) bool { return !in.isReady() })
}

// upcoming returns the least number that a delivery which has yet to come can start at.
func (in *input) upcoming() uint64 {
	if !in.attached {
		return in.flow.since
	}
	if !in.backlog.isEmpty() {
		return in.backlog.oldest
	}
	if up := in.upstream(); up != nil {
		return up.frontier
	}
	if r := in.reading; r != nil && len(r.receipts) > 0 {
		return r.receipts[0].Seq
	}
	p := in.flow.pipeline
	p.mu.Lock()
	defer p.mu.Unlock()
	if in.Store != nil && len(in.Store.queue.commits) > 0 {
		return max(in.Store.queue.commits[0].seq, in.flow.since+1)
	}
	return p.seq + 1
}

// roots returns the inputs through which rows enter the pipeline on their way to f.
func (f *Flow) roots() []*input {
	return slices.DeleteFunc(f.lineage(), func(in *input) bool { return in.upstream() != nil })
}

// lineage returns the inputs of f and of all flows that lead to it.
func (f *Flow) lineage() []*input {
	all := slices.Clone(f.inputs)
	for i := 0; i < len(all); i++ {
		if up := all[i].upstream(); up != nil && !slices.Contains(all, up.inputs[0]) {
			all = append(all, up.inputs...)
		}
	}
	return all
}
