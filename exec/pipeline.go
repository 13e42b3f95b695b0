package exec

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/streamsql/streamsql/internal/vector"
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

	mu          sync.Mutex
	commits     []commit
	commitBytes int
	// drained is closed and replaced when commits leave the queue.
	drained chan struct{}
	// acknowledged counts all commits that were ever queued.
	acknowledged uint64
	latestTime   int64
	arriving     []*task

	// These belong to the pipeline's goroutine.
	flows      []*Flow // each after what it reads
	readings   []*reading
	tasks      []*task
	admitted   uint64 // commits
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
		woken: make(chan struct{}, 1), stopped: make(chan struct{}), drained: make(chan struct{}),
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
		if f.canStep() {
			wasBehind := f.unfinished || len(f.inbox) > 0 && f.inbox[0].epoch < s.epoch
			f.stepRows = f.limit(s.rows)
			taken := f.step(f.stepRows, s.now, s.epoch)
			// A flow that had a backlog may have been holding back its input.
			s.more, rows = s.more || taken > 0 || f.isBusy() || wasBehind, max(rows, taken)
		}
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

// admitCommits sets the step's clock and hands queued commits to their readers. It
// returns how long the first has waited.
func (p *Pipeline) admitCommits(s *stepState) (waited time.Duration) {
	timed := slices.ContainsFunc(p.flows, func(f *Flow) bool { return f.readsClock })
	p.mu.Lock()
	if len(p.commits) == 0 {
		p.tickIdleStreams()
	}
	queued := p.commits
	if s.now = p.readClock(); len(queued) > 0 {
		// Rows are processed as of when they were written, however long they wait.
		s.now, waited = queued[0].now, time.Since(queued[0].arrived)
	}
	p.mu.Unlock()

	n, rows, bytes, ready := 0, 0, 0, map[*Store]bool{}
	for _, c := range queued {
		if _, known := ready[c.store]; !known {
			ready[c.store] = allReady(c.store.readers)
		}
		if !ready[c.store] || rows >= s.rows || timed && c.now-s.now > s.budget.SourceWait.Microseconds() {
			break
		}
		d := delivery{batches: c.Changes, progress: c.progress, err: c.Err, epoch: s.epoch, arrived: c.arrived}
		if errors.Is(c.Err, io.EOF) {
			d.progress.Ended, d.err = true, nil
		}
		c.store.publish(c.version, d)
		n, rows, bytes = n+1, rows+vector.CountRows(c.Changes), bytes+c.bytes
	}
	if n == 0 {
		return 0
	}
	p.admitted += uint64(n)
	p.mu.Lock()
	defer p.mu.Unlock()
	clear(p.commits[:n])
	p.commits, p.commitBytes = p.commits[n:], p.commitBytes-bytes
	s.more = s.more || len(p.commits) > 0
	close(p.drained)
	p.drained = make(chan struct{})
	return waited
}

// tickIdleStreams lets the watermarks of silent streams follow the clock. The mutex
// must be held.
func (p *Pipeline) tickIdleStreams() {
	for _, f := range p.flows {
		if s := f.Store; s != nil && s.idles && f == s.readers[0] && s.tracker.Advance(p.readClock()) > s.watermark {
			p.enqueue(commit{store: s})
		}
	}
}
