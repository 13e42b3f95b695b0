package exec

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/exec/reject"
	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/storage"
)

// ErrClosed is the error of whatever was waiting when a pipeline was closed.
var ErrClosed error = sql.Errorf(sql.AdminShutdown, "the database is closed")

// Config is how a Pipeline runs.
type Config struct {
	Workers int
	// Clock returns a TIMESTAMPTZ.
	Clock func() int64
	// Folder makes the pipeline durable, and is closed with it. Without one, what does
	// not fit in memory goes to a temporary folder that is opened with Spill.
	Folder *storage.Folder
	Spill  storage.Options
	// MemoryLimit is the budget in bytes. See CacheShare.
	MemoryLimit int64
	// MinFreeDisk is how many bytes must be free beside the Folder for input to be taken.
	MinFreeDisk int64
	// OnPause, if set, is told when a lack of disk pauses input, and when that ends.
	OnPause func(paused bool)
	// OnReport, if set, is told of the rows that are left out, on any goroutine.
	OnReport func(object string, r operator.Report)
	// SpillEvery, if not zero, makes every so many steps end with a checkpoint and an
	// eviction, however little there is to store. It changes no answer.
	SpillEvery uint64
}

// Pipeline keeps flows current. One goroutine takes steps: it admits queued commits
// and rows from sources, and runs each flow after those that it reads. Everything
// else that touches a flow happens between two steps, on that goroutine.
//
// All input has a number, and in a durable pipeline that is its record's in the
// journal. What a flow has put out once it has had all input up to a number does not
// depend on the steps that took it there, so a checkpoint and the records after it
// lead to the same answers again. Steps never wait for the journal: instead, whatever
// lets a result leave the engine first syncs the input behind it.
type Pipeline struct {
	config Config
	// journal is nil unless the pipeline is durable.
	journal *storage.Journal
	memory  memory
	disk    diskGate
	rejects reject.Log
	lastID  atomic.Uint64
	// recovered is the number of the last record from before the restart.
	recovered uint64
	// failure is why nothing more can be stored.
	failure atomic.Pointer[error]
	halted  chan struct{}

	woken   chan struct{}
	cancel  context.CancelFunc
	stopped chan struct{}

	// mu puts input in order, and keeps a checkpoint's cut from falling inside any.
	mu  sync.Mutex
	seq uint64
	// objects is what checkpoints hold, each after what it reads. Only the pipeline's
	// goroutine changes it.
	objects []*Object
	// written lists the stores that have queued commits.
	written    []*Store
	latestTime int64
	arriving   []*task
	closed     bool

	// These belong to the pipeline's goroutine.
	flows        []*Flow // each after what it reads
	readings     []*reading
	groups       []*group
	appointments []appointment
	tasks        []*task
	epoch        uint64
	controller   controller
	// behind says that input waited longer than the latency target.
	behind      bool
	checkpoints checkpoints
	// stops has the numbers of input at which, before a restart, a sink's output or a
	// flow's rejects ended. What lies on either side must not share a step. They ascend.
	stops    []uint64
	closeErr error
}

// NewPipeline returns a pipeline that is yet to be opened.
func NewPipeline(c Config) *Pipeline {
	p := &Pipeline{
		config: c, latestTime: c.Clock(),
		woken: make(chan struct{}, 1), stopped: make(chan struct{}), halted: make(chan struct{}),
	}
	p.disk.init()
	p.memory.limit, p.memory.wake = c.MemoryLimit, p.wake
	p.lastID.Store(reservedIDs)
	if p.checkpoints.folder, p.checkpoints.began = c.Folder, time.Now(); c.Folder != nil {
		p.journal = c.Folder.Journal()
	}
	return p
}

// Open recovers what the folder holds, and starts the pipeline. Rebuild makes an object
// again from its definition, after those that it reads. If Open fails, it closes the
// folder.
func (p *Pipeline) Open(rebuild func(id uint64, definition []byte) (*Object, error)) error {
	if p.IsDurable() {
		if err := p.recover(rebuild); err != nil {
			_ = p.config.Folder.Close() // the first error is the one to tell
			return StorageError(err)
		}
	}
	var ctx context.Context
	ctx, p.cancel = context.WithCancel(context.Background())
	p.checkDisk()
	go func() {
		defer close(p.stopped)
		var watcher sync.WaitGroup
		watcher.Go(func() { p.watch(ctx) })
		p.run(ctx)
		watcher.Wait()
		p.closeErr = p.shutDown()
	}()
	return nil
}

// IsDurable reports whether the pipeline has a data folder.
func (p *Pipeline) IsDurable() bool { return p.journal != nil }

// Close stops the pipeline, its readings and its flows. It ends with a checkpoint, so
// that there is nothing to replay.
func (p *Pipeline) Close() error {
	p.cancel()
	<-p.stopped
	return p.closeErr
}

func (p *Pipeline) wake() { signal(p.woken) }

// readClock never goes back. The mutex must be held.
func (p *Pipeline) readClock() int64 {
	p.latestTime = max(p.latestTime, p.config.Clock())
	return p.latestTime
}

func (p *Pipeline) run(ctx context.Context) {
	timer := time.NewTimer(time.Hour)
	defer timer.Stop()
	for ctx.Err() == nil {
		// A task sees at least one whole step that began after it came.
		p.mu.Lock()
		p.tasks, p.arriving = append(p.tasks, p.arriving...), nil
		p.mu.Unlock()
		s := p.step()
		p.keepUp()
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
}

func (p *Pipeline) shutDown() error {
	p.mu.Lock()
	p.closed = true
	p.mu.Unlock()
	err := p.lastCheckpoint()
	for _, r := range p.readings {
		r.close()
	}
	for _, f := range p.flows {
		if f.Outbox != nil {
			f.Outbox.end(ErrClosed)
		}
	}
	if folder := p.checkpoints.folder; folder != nil {
		if closeErr := folder.Close(); err == nil {
			err = StorageError(closeErr)
		}
	}
	return err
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
	if err := p.Err(); err != nil {
		p.interruptAll(err)
	}
	s.rows = p.controller.size(s.budget.Step, p.behind)
	for _, f := range slices.Backward(p.flows) {
		f.noteRoom()
	}
	waited := p.admitCommits(s)
	for _, r := range p.readings {
		rowsWaited, retry := r.admit(s)
		waited = max(waited, rowsWaited)
		s.retryWithin(retry)
	}

	for _, g := range p.groups {
		g.beginRound()
	}
	began, rows := time.Now(), 0
	for _, f := range p.flows {
		rows = max(rows, f.advance(s))
		if f.isLive() && f.watchesClock() {
			s.retryWithin(s.budget.SourceWait)
		}
	}
	for _, g := range p.groups {
		_, awaited := g.nextRound()
		s.more = s.more || awaited
	}
	if rows > 0 || s.more {
		p.checkpoints.work += time.Since(began)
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
	return f.traits.OnTimer || slices.ContainsFunc(f.inputs, func(in *input) bool {
		return in.Store != nil && in.Store.idles || in.Source != nil && in.Source.IdleTimeout > 0
	})
}
