package exec

import (
	"context"
	"slices"
	"sync"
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
	return p.observe(ctx, func() bool {
		p.changes.Add(1)
		return try()
	})
}

// observe is do for a task that changes no flow and no source.
func (p *Pipeline) observe(ctx context.Context, try func() bool) error {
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
		if t.over {
			return true
		}
		// The task before may have paused a flow, and after a restart there may have been no step.
		if p.reviewAll(); t.try() {
			t.over = true
			close(t.done)
		}
		return t.over
	})
	return len(p.tasks) < before
}
