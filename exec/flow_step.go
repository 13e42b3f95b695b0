package exec

import (
	"slices"
	"time"

	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/planner"
)

// advance does the flow's part of a step, and returns how many rows it took.
func (f *Flow) advance(s *stepState) (rows int) {
	if f.isHandingOver() {
		f.handOver(s)
	} else if f.isProvisional() && f.replacement.cursor != nil {
		f.replacement.readEarlier(s)
	}
	if f.isLive() && f.group != nil {
		f.gather()
	}
	f.noteFrontier()
	if f.endIfTroubled(); !f.mayStep() || !f.hasRoom {
		return 0
	}
	if f.stepRows = min(f.limit(s), f.rowsThatFit()); f.isBusy() {
		// Input from an earlier step has been holding back more. This step's may be only
		// a tick of the clock, which is no reason for another.
		wasBehind := f.unfinished || f.inbox.deliveries[0].epoch < s.lane.epoch
		if f.beginOutput(); f.mustExpireFirst() {
			next := &f.inbox.deliveries[0]
			f.taken.now, f.taken.seq, f.taken.extent = millisecond(next.now), max(f.taken.seq, next.seq), fragment
			f.step(nil)
		} else if f.unfinished {
			f.step(nil)
		}
		if f.mayStep() && !f.unfinished && f.held != nil && !f.inbox.isEmpty() && !f.mustExpireFirst() {
			rows = f.stepOnInbox()
		}
		s.more = s.more || wasBehind || rows > 0 || f.isBusy()
		f.noteFrontier()
	}
	f.catchingUp = f.catchingUp && (f.isBusy() || f.frontier <= f.since)
	return rows
}

// beginOutput begins the next output, unless one is under way.
func (f *Flow) beginOutput() {
	if f.held == nil {
		f.held = &delivery{first: f.inbox.oldest()}
		if !f.inbox.isEmpty() {
			f.held.keepOlder(&f.inbox.deliveries[0].timing)
		}
	}
}

// mustExpireFirst reports whether state may have expired by the time of the next input.
func (f *Flow) mustExpireFirst() bool {
	return f.traits.Expires && !f.unfinished && millisecond(f.inbox.deliveries[0].now) > f.taken.now
}

// stepOnInbox takes a step on the first input of the inbox, and returns how many rows that was.
func (f *Flow) stepOnInbox() int {
	p := f.pipeline
	if err := f.inbox.readHistory(f.stepRows, p.memory.queueBytes(maxHistoryBytes)); err != nil {
		f.fail(Interruption(p.halt(err)))
		return 0
	}
	limit := p.cutFrom(f.inbox.deliveries[0].first)
	if f.stepwise {
		limit = min(limit, f.inbox.deliveries[0].seq)
	}
	if !f.published {
		limit = min(limit, f.since)
	}
	taken, rows := f.inbox.take(f.stepRows, limit, f.needs.ReadsClock), 0
	for _, d := range taken {
		if d.input != nil {
			d.input.taken = d.progress
		}
		f.taken = delivery{err: d.err, extent: d.extent, seq: max(f.taken.seq, d.seq), now: max(f.taken.now, millisecond(d.now))}
		f.held.first, rows = min(f.held.first, d.first), rows+vector.CountRows(d.batches)
		f.held.keepOlder(&d.timing)
	}
	f.held.cause += rows
	f.held.consolidated = len(f.held.batches) == 0 && f.relays(taken)
	f.step(taken)
	return rows
}

// relays reports whether the flow's output for some input needs no consolidating, because it is
// a copy of one output of a view.
func (f *Flow) relays(taken []delivery) bool {
	if len(taken) != 1 || !taken[0].consolidated || f.order != nil {
		return false
	}
	in, root := taken[0].input, f.Plan.Root
	if p, ok := root.(*planner.Project); ok && len(p.Exprs) == len(in.columns) && slices.Equal(operator.Sources(p.Exprs), in.columns) {
		root = p.Input
	}
	return root == in.leaf && in.upstream() != nil && len(in.columns) == len(in.upstream().Plan.Columns)
}

// rowsThatFit returns how many rows would fill a part of a step's room, going by the latest output.
func (f *Flow) rowsThatFit() int {
	return int(max(1, f.pipeline.memory.stepRoom()/4/max(1, f.bytesPerRow)))
}

// step runs the operators once.
func (f *Flow) step(taken []delivery) {
	feeds := make([]leafInput, len(f.inputs))
	for i, in := range f.inputs {
		feeds[i].progress = in.taken
	}
	for _, d := range taken {
		if d.input != nil {
			feeds[d.input.index].batches = append(feeds[d.input.index].batches, d.batches...)
		}
	}
	var (
		o   outcome
		err error
	)
	f.dataflow.step.Leash = operator.Leash{Room: f.pipeline.memory.stepRoom(), NoRoom: f.pipeline.memory.stepExceeded}
	f.dataflow.reportsAll, f.began = f.pipeline.isFollowed(f), time.Now()
	if f.aside(func() { o, err = f.dataflow.run(feeds, f.taken.now) }); !f.isLive() || !f.checkState() {
		return
	}
	rows := f.noteStep(feeds, o.Late)
	if rows > 0 {
		f.bytesPerRow = int64(vector.TotalSize(o.changes)) / rows
	}
	f.report(o.Report)
	if err == nil && f.strict && f.IsSubscription() {
		err = o.failure()
	} else if f.strict {
		f.faults = o.failures()
	}
	if err == nil {
		f.rowsIn, f.lateRows = f.rowsIn+rows, f.lateRows+o.Late
		err = f.emit(o)
	}
	if err != nil {
		f.fail(err)
	}
}

// checkState reports whether all state could be read, and otherwise halts the pipeline.
func (f *Flow) checkState() bool {
	err := f.dataflow.state.Err()
	if err != nil {
		f.fail(Interruption(f.pipeline.halt(err)))
	}
	return err == nil
}
