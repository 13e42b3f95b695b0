package exec

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/streamsql/streamsql/internal/park"
	"github.com/streamsql/streamsql/sql"
)

// job is something to try between steps until it succeeds.
type job struct {
	try  func() (done bool)
	done chan struct{}
	// overdue, if not zero, is when it stops waiting for the end of a step.
	overdue time.Time
	// changes says that it may change flows or sources.
	changes bool

	mu   sync.Mutex // held while it is tried
	over bool
	// err is its panic.
	err error
}

// attempt tries the job once. If it only reads, a panic ends it, and is the error of whoever waits.
// A change that is half made must reach no checkpoint, and so that panic ends the process.
func (t *job) attempt() {
	if t.changes {
		t.over = t.try()
	} else if t.err = sql.Guard(func() error { t.over = t.try(); return nil }); t.err != nil {
		t.over = true
	}
	if t.over {
		close(t.done)
	}
}

// do waits until try has returned true. If it returns an error, try is not running
// and will not run again.
func (p *Pipeline) do(ctx context.Context, try func() bool) error {
	return p.submit(ctx, &job{changes: true, try: func() bool {
		p.changes.Add(1)
		return try()
	}})
}

// observe is do for a job that changes no flow and no source.
func (p *Pipeline) observe(ctx context.Context, try func() bool) error {
	return p.submit(ctx, &job{try: try})
}

func (p *Pipeline) submit(ctx context.Context, t *job) error {
	t.done = make(chan struct{})
	p.post(t)
	p.wake()
	return p.await(ctx, t)
}

// lookPatience is how long a look waits for a step. Those in throughput mode are well within it.
const lookPatience = time.Second

// look is observe for a job that can also be done while flows are running, once it has waited for
// some time. So a step that never ends does not hide itself.
func (p *Pipeline) look(ctx context.Context, patience time.Duration, try func() bool) error {
	p.lookers.Add(1)
	defer p.lookers.Add(-1)
	t := &job{try: try, done: make(chan struct{}), overdue: time.Now().Add(patience)}
	if p.post(t); patience == 0 {
		park.Wake(p.glanced) // which spares the lanes a step
	} else {
		p.wake()
	}
	return p.await(ctx, t)
}

// runOverdueLooks takes the turn, as another lane would, for the looks that are overdue. If a lane has it, that
// gets to them unless its step takes long.
func (p *Pipeline) runOverdueLooks() {
	if p.lookers.Load() == 0 {
		return
	} else if !p.turn.TryLock() {
		p.wake()
		return
	}
	defer p.turn.Unlock()
	now := time.Now()
	isOverdue := func(t *job) bool { return !t.overdue.IsZero() && !now.Before(t.overdue) }
	// The others stay where they are, so that a step begins before they are tried.
	p.mu.Lock()
	p.arriving = slices.DeleteFunc(p.arriving, func(t *job) bool {
		if isOverdue(t) {
			p.jobs = append(p.jobs, t)
		}
		return isOverdue(t)
	})
	p.mu.Unlock()
	p.runSome(isOverdue)
}

func (p *Pipeline) takeJobs() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.jobs, p.arriving = append(p.jobs, p.arriving...), nil
}

func (p *Pipeline) post(t *job) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.arriving = append(p.arriving, t)
}

func (p *Pipeline) await(ctx context.Context, t *job) error {
	select {
	case <-t.done:
		return t.err
	case <-p.stopped:
		return ErrClosed
	case <-ctx.Done():
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.over {
		return t.err
	}
	t.over = true
	return ctx.Err()
}

// runJobs reports whether any job finished.
func (p *Pipeline) runJobs() bool { return p.runSome(func(*job) bool { return true }) }

func (p *Pipeline) runSome(isWanted func(*job) bool) bool {
	before := len(p.jobs)
	p.jobs = slices.DeleteFunc(p.jobs, func(t *job) bool {
		t.mu.Lock()
		defer t.mu.Unlock()
		if t.over || !isWanted(t) {
			return t.over
		}
		// The job before may have paused a flow, and after a restart there may have been no step.
		p.reviewAll()
		t.attempt()
		return t.over
	})
	return len(p.jobs) < before
}
