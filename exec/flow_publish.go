package exec

import (
	"sync/atomic"
	"time"

	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/exec/result"
	"github.com/streamsql/streamsql/internal/vector"
)

// maxHeldBytes is how much output a flow holds back before it passes on a fragment.
const maxHeldBytes = 16 << 20

// spreadFrom is the number of rows from which consolidating them is worth waking the workers.
const spreadFrom = 8192

// emit takes a step's output, and publishes what it can.
func (f *Flow) emit(o outcome) error {
	if f.taken.err != nil && f.taken.extent == fragment {
		return f.taken.err // the rest will never come
	}
	held := f.held
	held.batches, held.bytes = append(held.batches, o.changes...), held.bytes+vector.TotalSize(o.changes)
	defer func() {
		// Lazy columns that wait for another step would keep this one's input alive.
		for i := max(0, len(held.batches)-len(o.changes)); i < len(held.batches); i++ {
			held.batches[i] = held.batches[i].Solid()
		}
	}()
	held.progress, held.extent, f.unfinished = o.progress, max(f.taken.extent, o.extent), o.extent != whole
	if len(f.faults) > 0 {
		// The state is as it is to be once the rows are skipped. Another step then ends this one.
		held.extent, f.unfinished = fragment, true
		return nil
	}
	if f.IsSubscription() {
		// A subscriber gets no fragments, and its snapshot as one output.
		if held.extent == fragment || held.extent == wave && !f.published {
			return f.memory.Resize(f.dataflow.memory() + int64(held.bytes))
		}
		if err := f.memory.Resize(f.dataflow.memory()); err != nil {
			return err
		}
	} else if held.extent == fragment && held.bytes < f.heldBound() {
		return nil
	}
	if err := f.publish(f.aside); err != nil || f.unfinished || !f.isLive() {
		return err
	}
	if f.taken.err != nil {
		return f.taken.err
	}
	if held.extent == whole {
		if f.held = nil; o.progress.Ended {
			f.end()
		}
	}
	return nil
}

// publish passes the held output on. It has run do the sorting.
func (f *Flow) publish(run func(func())) error {
	out, began := *f.held, time.Now()
	f.held.batches, f.held.bytes = nil, 0
	out.seq, out.now = f.taken.seq, f.taken.now
	if len(out.batches) > 0 && f.consolidates() && !out.consolidated {
		spread := spreadOver(f.dataflow.step, vector.CountRows(out.batches))
		if run(func() { out.batches = result.ConsolidateOn(spread, out.batches, f.order) }); !f.isLive() {
			return nil
		}
	}
	if out.consolidated = f.consolidates() && f.order == nil; f.floor != nil {
		_, out.batches = f.floor.split(out.batches)
	}
	if out.extent == whole {
		f.recordRejects()
	}
	var err error
	if f.Outbox == nil {
		if f.isProvisional() && f.floor != nil {
			run = inPlace // the old view adds to its rows too
		}
		f.storeOutput(out, run)
		f.noteOutput(&out, began)
		f.passOn(out, run)
	} else {
		trace := f.noteOutput(&out, began)
		err = f.Outbox.put(out, !f.published, trace)
	}
	if out.extent == whole || f.IsSubscription() {
		f.published = true
	}
	return err
}

// consolidates reports whether the flow's output has to be added up and sorted.
func (f *Flow) consolidates() bool { return !f.Plan.AppendOnly || f.order != nil }

// spreadOver has workers take the tasks that some rows make.
func spreadOver(s *operator.Step, rows int) vector.Spread {
	if rows < spreadFrom {
		return vector.InTurn
	}
	return func(tasks int, do func(task int)) {
		var next atomic.Int32
		s.Parallel(rows, func(*operator.Worker) {
			for task := int(next.Add(1)) - 1; task < tasks; task = int(next.Add(1)) - 1 {
				do(task)
			}
		})
	}
}

// storeOutput makes output part of a view.
func (f *Flow) storeOutput(out delivery, run func(func())) {
	v := f.View
	version := v.nextVersion(out.batches, out.progress.At(f.Retention.Column), run)
	f.pipeline.mu.Lock()
	defer f.pipeline.mu.Unlock()
	if version != v.version {
		f.pipeline.supersede(v, version, out.seq)
	}
	v.progress, v.fragmented = out.progress, out.extent == fragment
}

// passOn hands a view's output to its readers.
func (f *Flow) passOn(out delivery, run func(func())) {
	if f.View.deliver(out, f.lane); f.replacement != nil {
		f.replacement.note(f, out.batches, run)
	}
}

// nextVersion returns the version that follows the latest by some changes. It has run make that.
func (s *Store) nextVersion(changes []*vector.Batch, time int64, run func(func())) (next *result.Version) {
	if len(changes) == 0 {
		run = inPlace
	}
	for before := (*result.Version)(nil); before != s.version; { // again if another came between
		before = s.version
		run(func() { next = before.WithSoon(changes, time) })
	}
	return next
}

func inPlace(work func()) { work() }
