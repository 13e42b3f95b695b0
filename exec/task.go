package exec

import (
	"context"
	"slices"
	"sync"
	"time"
)

// task is something to try between steps until it succeeds.
type task struct {
	try  func() (done bool)
	done chan struct{}
	// overdue, if not zero, is when it stops waiting for the end of a step.
	overdue time.Time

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
	return p.await(ctx, &task{try: try, done: make(chan struct{})})
}

// lookPatience is how long a look waits for a step. Those in throughput mode are well within it.
const lookPatience = time.Second

// look is observe for a task that can also be done while flows are running. So a step that never
// ends does not hide itself.
func (p *Pipeline) look(ctx context.Context, try func() bool) error {
	p.lookers.Add(1)
	defer p.lookers.Add(-1)
	return p.await(ctx, &task{try: try, done: make(chan struct{}), overdue: time.Now().Add(lookPatience)})
}

// lookIn takes the turn, as another lane would, for the looks that are overdue.
func (p *Pipeline) lookIn() {
	if p.lookers.Load() == 0 || !p.turn.TryLock() {
		return
	}
	defer p.turn.Unlock()
	p.takeTasks()
	p.runSome(func(t *task) bool { return !t.overdue.IsZero() && time.Now().After(t.overdue) })
}

func (p *Pipeline) takeTasks() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.tasks, p.arriving = append(p.tasks, p.arriving...), nil
}

func (p *Pipeline) await(ctx context.Context, t *task) error {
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
func (p *Pipeline) runTasks() bool { return p.runSome(func(*task) bool { return true }) }

func (p *Pipeline) runSome(isWanted func(*task) bool) bool {
	before := len(p.tasks)
	p.tasks = slices.DeleteFunc(p.tasks, func(t *task) bool {
		t.mu.Lock()
		defer t.mu.Unlock()
		if t.over || !isWanted(t) {
			return t.over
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
