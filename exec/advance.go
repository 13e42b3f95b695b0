package exec

import (
	"github.com/streamsql/streamsql/internal/vector"
)

// advance does the flow's part of a step, and returns how many rows it took.
func (f *Flow) advance(s *stepState) (rows int) {
	if !f.isLive() || !f.attached || !f.hasRoom() {
		return 0
	}
	if f.stepRows = f.limit(s.rows); f.isBusy() {
		// Input from an earlier step has been holding back more. This step's may be only
		// a tick of the clock, which is no reason for another.
		wasBehind := f.unfinished || f.inbox.deliveries[0].epoch < s.epoch
		if f.hold(s.epoch); f.mustExpireFirst() {
			f.taken.now, f.taken.seq, f.taken.extent = millisecond(f.inbox.deliveries[0].now), f.inbox.deliveries[0].seq, fragment
			f.step(nil)
		} else if f.unfinished {
			f.step(nil)
		}
		if f.isLive() && !f.unfinished && f.held != nil && !f.inbox.isEmpty() && !f.mustExpireFirst() {
			rows = f.stepOn()
		}
		s.more = s.more || wasBehind || rows > 0 || f.isBusy()
	}
	f.catchingUp = f.catchingUp && f.isBusy()
	return rows
}

// hold begins the next output, unless one is under way.
func (f *Flow) hold(epoch uint64) {
	if f.held != nil {
		return
	}
	if f.held = (&delivery{epoch: epoch}); !f.inbox.isEmpty() {
		f.held.epoch, f.held.arrived = f.inbox.deliveries[0].epoch, f.inbox.deliveries[0].arrived
	}
}

// mustExpireFirst reports whether state may have expired by the time of the next input.
func (f *Flow) mustExpireFirst() bool {
	return f.traits.Expires && !f.unfinished && millisecond(f.inbox.deliveries[0].now) > f.taken.now
}

// stepOn takes a step on the first input of the inbox, and returns how many rows that was.
func (f *Flow) stepOn() int {
	p := f.pipeline
	if err := f.inbox.readHistory(f.stepRows, p.memory.queueBytes(maxHistoryBytes)); err != nil {
		f.fail(Interruption(p.halt(err)))
		return 0
	}
	first := f.inbox.deliveries[0]
	input, last := f.inbox.take(f.stepRows, f.timed, p.stops)
	if last == nil {
		last = &delivery{progress: f.taken.progress, seq: first.seq, now: first.now, extent: fragment}
	}
	f.taken = delivery{
		progress: last.progress, err: last.err, joining: last.joining,
		seq: max(f.taken.seq, last.seq), extent: last.extent, now: max(f.taken.now, millisecond(last.now)),
	}
	f.step(input)
	return vector.CountRows(input)
}

// step runs the operators once.
func (f *Flow) step(input []*vector.Batch) {
	o, err := f.dataflow.run([]feed{{input, f.taken.progress}}, f.taken.now)
	if !f.checkState() {
		return
	}
	f.report(o.Report)
	if err == nil && f.Strict {
		err = o.failure()
	}
	if err == nil {
		f.rowsIn, f.lateRows = f.rowsIn+int64(vector.CountRows(input)), f.lateRows+o.Late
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
