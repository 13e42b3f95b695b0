package exec

import (
	"cmp"
	"io"

	"github.com/streamsql/streamsql/sql"
)

// end stops a flow whose output is complete.
func (f *Flow) end() {
	f.ended = true
	f.stop()
}

func (f *Flow) closeOutbox() {
	if f.Outbox != nil {
		f.Outbox.end(cmp.Or(f.err, io.EOF))
	}
}

// fail stops the flow and, once they have had its last output, the subscriptions that read it.
func (f *Flow) fail(err error) {
	if f.err != nil && !f.hasState() {
		return
	}
	if f.err = err; f.View != nil {
		v := f.View
		f.pipeline.mu.Lock()
		v.err = cmp.Or(v.err, err)
		f.pipeline.mu.Unlock()
		last := delivery{err: err, progress: v.progress, seq: f.taken.seq, first: min(f.frontier, f.taken.seq)}
		if v.fragmented {
			last.extent = fragment
		}
		for _, in := range v.readers {
			if in.flow.IsSubscription() {
				own := last
				own.progress = last.progress.Pick(in.columns)
				in.receive(own)
			}
		}
	}
	f.stop()
}

// stop frees what a flow that is not live has no use for.
func (f *Flow) stop() {
	if lasting(f.err) != nil {
		f.recordRejects()
	}
	f.closeOutbox()
	for _, q := range f.queues() {
		q.clear()
	}
	for _, in := range f.inputs {
		in.backlog.clear()
	}
	f.held, f.unfinished, f.faults, f.taken.err = nil, false, nil, nil
	if f.memory.Release(); !f.hasState() && f.dataflow.state != nil {
		f.leftovers = append(f.leftovers, f.dataflow.state.Discard()...)
		f.dataflow.dismantle()
		holdSnapshot(&f.disk, nil)
	}
}

// guard does some work on what is only the flow's own. A panic in it fails the flow, and the others go on.
func (f *Flow) guard(work func()) {
	if err := sql.Guard(func() error { work(); return nil }); err != nil {
		f.fail(err)
	}
}

func (l *lane) interruptAll(cause error) {
	for _, f := range l.members {
		if f.isLive() {
			f.fail(Interruption(cause))
		}
	}
}
