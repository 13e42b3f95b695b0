package exec

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/sql"
)

// ErrClosed is the error of whatever was waiting when a pipeline was closed.
var ErrClosed error = sql.Errorf(sql.AdminShutdown, "the database is closed")

// Pipeline keeps flows current. One goroutine takes steps: it admits queued commits
// and rows from sources, and runs each flow after those that it reads. Everything
// else that touches a flow happens between two steps, on that goroutine.
type Pipeline struct {
	workers int
	clock   func() int64
	woken   chan struct{}
	cancel  context.CancelFunc
	stopped chan struct{}

	mu sync.Mutex
	// written lists the stores that have queued commits.
	written    []*Store
	latestTime int64
	arriving   []*task

	// These belong to the pipeline's goroutine.
	flows      []*Flow // each after what it reads
	readings   []*reading
	tasks      []*task
	epoch      uint64
	controller controller
	// behind says that input waited longer than the latency target.
	behind bool
}

// NewPipeline starts a pipeline. Its clock returns a TIMESTAMPTZ.
func NewPipeline(workers int, clock func() int64) *Pipeline {
	ctx, cancel := context.WithCancel(context.Background())
	p := &Pipeline{
		workers: workers, clock: clock, cancel: cancel,
		woken: make(chan struct{}, 1), stopped: make(chan struct{}),
	}
	p.latestTime = clock()
	go p.run(ctx)
	return p
}

// Close stops the pipeline, its readings and its flows.
func (p *Pipeline) Close() {
	p.cancel()
	<-p.stopped
}

func (p *Pipeline) wake() { signal(p.woken) }

// readClock never goes back. The mutex must be held.
func (p *Pipeline) readClock() int64 {
	p.latestTime = max(p.latestTime, p.clock())
	return p.latestTime
}

func (p *Pipeline) run(ctx context.Context) {
	defer close(p.stopped)
	timer := time.NewTimer(time.Hour)
	defer timer.Stop()
	for ctx.Err() == nil {
		// A task sees at least one whole step that began after it came.
		p.mu.Lock()
		p.tasks, p.arriving = append(p.tasks, p.arriving...), nil
		p.mu.Unlock()
		s := p.step()
		if finished := p.runTasks(); s.more || finished {
			continue
		}
		if timer.Stop(); s.retry > 0 {
			timer.Reset(s.retry)
		}
		select {
		case <-p.woken:
		case <-timer.C:
		case <-ctx.Done():
		}
	}
	for _, r := range p.readings {
		r.close()
	}
	for _, f := range p.flows {
		if f.Outbox != nil {
			f.Outbox.end(ErrClosed)
		}
	}
}

// stepState is what the parts of one step share.
type stepState struct {
	epoch  uint64
	now    int64
	budget planner.Budget
	// rows is how many a flow may take.
	rows int
	// more says that the next step may have work without anything new arriving.
	more bool
	// retry, if not zero, is when to take the next step at the latest.
	retry time.Duration
}

func (s *stepState) retryWithin(d time.Duration) {
	if d > 0 && (s.retry == 0 || d < s.retry) {
		s.retry = d
	}
}

func (p *Pipeline) step() *stepState {
	p.epoch++
	s := &stepState{epoch: p.epoch, budget: p.budget()}
	s.rows = p.controller.size(s.budget.Step, p.behind)
	waited := p.admitCommits(s)
	for _, r := range p.readings {
		rowsWaited, retry := r.admit(s)
		waited = max(waited, rowsWaited)
		s.retryWithin(retry)
	}

	began, rows := time.Now(), 0
	for _, f := range p.flows {
		rows = max(rows, f.advance(s))
		if f.isLive() && f.watchesClock() {
			s.retryWithin(s.budget.SourceWait)
		}
	}
	if rows > 0 {
		p.controller.observe(rows, time.Since(began))
		p.behind = waited > s.budget.Target
	}
	p.readings = slices.DeleteFunc(p.readings, func(r *reading) bool {
		if !r.done && !r.isWanted() {
			r.close()
		}
		return r.done
	})
	return s
}

// budget returns that of the tightest target. All flows share the steps.
func (p *Pipeline) budget() planner.Budget {
	tightest := planner.NewBudget(time.Hour)
	for _, f := range p.flows {
		if f.isLive() && f.Budget.Target < tightest.Target {
			tightest = f.Budget
		}
	}
	return tightest
}

// watchesClock reports whether time alone can change the flow's answer.
func (f *Flow) watchesClock() bool {
	return f.onTimer || f.Store != nil && f.Store.idles || f.Source != nil && f.Source.IdleTimeout > 0
}
