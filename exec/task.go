package exec

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/exec/source"
	"github.com/streamsql/streamsql/internal/vector"
)

// task is something to try between steps until it succeeds.
type task struct {
	try  func() (done bool)
	done chan struct{}

	mu   sync.Mutex // held while it is tried
	over bool
}

// do waits until try has returned true. If it returns an error, try is not running
// and will not run again.
func (p *Pipeline) do(ctx context.Context, try func() bool) error {
	t := &task{try: try, done: make(chan struct{})}
	p.mu.Lock()
	p.arriving = append(p.arriving, t)
	p.mu.Unlock()
	p.wake()
	select {
	case <-t.done:
		return nil
	case <-p.stopped:
		return ErrClosed
	case <-ctx.Done():
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.over {
		return nil
	}
	t.over = true
	return ctx.Err()
}

// runTasks reports whether any task finished.
func (p *Pipeline) runTasks() bool {
	before := len(p.tasks)
	p.tasks = slices.DeleteFunc(p.tasks, func(t *task) bool {
		t.mu.Lock()
		defer t.mu.Unlock()
		if !t.over && t.try() {
			t.over = true
			close(t.done)
		}
		return t.over
	})
	return len(p.tasks) < before
}

// Add starts a flow, whose history is all that is acknowledged by now. It does not
// wait for the flow to get that. A source is not read until Start.
func (p *Pipeline) Add(ctx context.Context, f *Flow) error {
	return p.do(ctx, func() bool {
		p.flows = append(p.flows, f)
		p.mu.Lock()
		defer p.mu.Unlock()
		switch root, now := f.root(), p.readClock(); {
		case root.Store != nil:
			p.enqueue(root.Store, commit{joining: f, now: now, arrived: time.Now()})
		case root != f:
			root.receive(delivery{joining: f, progress: root.inbox.progress, now: now})
		case f.Source != nil:
			p.join(f)
			f.open(delivery{now: now})
		default:
			f.open(delivery{batches: []*vector.Batch{f.dataflow.values}, progress: operator.Progress{Ended: true}, now: now})
		}
		return true
	})
}

func (p *Pipeline) join(f *Flow) {
	i := slices.IndexFunc(p.readings, func(r *reading) bool {
		return r.source == f.Source && r.feed == nil && !r.done && !f.Alone && !r.flows[0].Alone
	})
	if i < 0 {
		i, p.readings = len(p.readings), append(p.readings, &reading{source: f.Source})
	}
	f.reading = p.readings[i]
	f.reading.flows = append(f.reading.flows, f)
}

// Start begins to read the sources of the flows that were added since it was last
// called. Those of one source share one reading of it.
func (p *Pipeline) Start(ctx context.Context) error {
	return p.do(ctx, func() bool {
		for _, r := range p.readings {
			if r.feed == nil && !r.done {
				r.start(p.workers, p.wake)
			}
		}
		return true
	})
}

// Remove takes a flow out of the pipeline. Its outbox, and any flow that still
// reads it, end with the given error.
func (p *Pipeline) Remove(f *Flow, cause error) {
	// This fails only if the pipeline is closed, which has ended all flows.
	_ = p.do(context.Background(), func() bool {
		isIt := func(o *Flow) bool { return o == f }
		f.fail(cause, p.epoch)
		f.abandoned = true
		if p.flows = slices.DeleteFunc(p.flows, isIt); f.Store != nil {
			f.Store.readers = slices.DeleteFunc(f.Store.readers, isIt)
		} else if r := f.reading; r != nil {
			if r.flows = slices.DeleteFunc(r.flows, isIt); len(r.flows) == 0 {
				r.close()
			}
		}
		return true
	})
}

// Disconnect fails the flows that read a store or a source. Either may be nil.
func (p *Pipeline) Disconnect(store *Store, src *source.Source, cause error) {
	_ = p.do(context.Background(), func() bool { // as in Remove
		for _, f := range p.flows {
			if f.isLive() && (store != nil && f.Store == store || src != nil && f.Source == src) {
				if f.fail(cause, p.epoch); f.reading != nil {
					f.reading.close()
				}
			}
		}
		return true
	})
}

// Abandon says that the reader of a flow's outbox has stopped for good. The flow
// stays in the pipeline, where its status shows why.
func (p *Pipeline) Abandon(f *Flow, cause error) {
	_ = p.do(context.Background(), func() bool { // as in Remove
		f.fail(cause, p.epoch)
		f.abandoned = true
		return true
	})
}
