package exec

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/exec/reject"
	"github.com/streamsql/streamsql/internal/park"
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

// Pipeline keeps flows current. Each of its lanes takes steps: it admits queued commits
// and rows from sources, and runs each flow after those that it reads. Everything
// else that touches a flow is a job, which some lane runs between two of its steps.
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
	// rejectStore passes rejects on, if followed says that some flow reads it.
	rejectStore  *Store
	followed     atomic.Bool
	acknowledger acknowledger
	lastID       atomic.Uint64
	// changes counts the jobs that may have changed what a view is owed.
	changes atomic.Uint64
	// lookers counts those who wait for a look, and glanced tells the watchdog of one without patience.
	lookers atomic.Int32
	glanced chan struct{}
	// recovered is the number of the last record from before the restart.
	recovered uint64
	// failure is why nothing more can be stored.
	failure atomic.Pointer[error]
	halted  chan struct{}
	// beforeLastCheckpoint, if set, comes before the last checkpoint.
	beforeLastCheckpoint atomic.Pointer[func()]
	// gate is nil unless a Change with writes waits for its checkpoint.
	gate atomic.Pointer[gate]

	// lanes is replaced, never changed. Stepping has their goroutines, which end with life.
	lanes    atomic.Pointer[[]*lane]
	stepping sync.WaitGroup
	life     context.Context
	cancel   context.CancelFunc
	stopped  chan struct{}

	// mu puts input in order, and keeps a checkpoint's cut from falling inside any.
	mu  sync.Mutex
	seq uint64
	// objects is what checkpoints hold, each after what it reads. Only the lane that
	// has the turn changes it.
	objects []*Object
	// written lists the stores that have queued commits.
	written    []*Store
	latestTime int64
	arriving   []*job
	closed     bool

	// turn lets one lane run at a time, and guards the rest. See lane.
	turn         sync.Mutex
	flows        []*Flow // each after what it reads
	readings     []*reading
	appointments []appointment
	jobs         []*job
	// steps counts those of all lanes.
	steps       uint64
	checkpoints checkpoints
	// stops has the numbers of input at which, before a restart, a sink's output or a
	// flow's rejects ended. What lies on either side must not share a step. They ascend.
	stops []uint64
	// sampled is when the backlogs were last measured.
	sampled  time.Time
	closeErr error
}

// NewPipeline returns a pipeline that is yet to be opened.
func NewPipeline(c Config) *Pipeline {
	p := &Pipeline{
		config: c, latestTime: c.Clock(), rejectStore: newRejectStore(),
		stopped: make(chan struct{}), halted: make(chan struct{}),
	}
	p.disk.init()
	p.acknowledger.posted, p.glanced = make(chan struct{}, 1), make(chan struct{}, 1)
	p.lanes.Store(&[]*lane{newLane(p, "")})
	p.memory.limit.Store(c.MemoryLimit)
	p.memory.wake = p.wake
	p.memory.feeds.Bytes = p.memory.share(feedsShare)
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
	p.life, p.cancel = context.WithCancel(context.Background())
	p.checkDisk()
	p.stepping.Go(func() { p.watch(p.life) })
	p.stepping.Go(func() { p.acknowledger.run(p.life) })
	for _, l := range *p.lanes.Load() {
		p.stepping.Go(l.run)
	}
	go func() {
		defer close(p.stopped)
		p.stepping.Wait()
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

// RedefineAtClose gives an object another definition with the checkpoint of Close. So no step is
// taken under the one and replayed under the other.
func (p *Pipeline) RedefineAtClose(o *Object, definition []byte) {
	p.beforeLastCheckpoint.Store(new(func() {
		o.Definition = definition
		p.checkpoints.expired.Store(true)
	}))
}

// Wake has each lane take a step, for a change that no source tells of.
func (p *Pipeline) Wake() { p.wake() }

func (p *Pipeline) wake() {
	for _, l := range *p.lanes.Load() {
		park.Wake(l.woken)
	}
}

// readClock never goes back. The mutex must be held.
func (p *Pipeline) readClock() int64 {
	p.latestTime = max(p.latestTime, p.config.Clock())
	return p.latestTime
}

func (p *Pipeline) shutDown() error {
	p.mu.Lock()
	p.closed = true
	p.mu.Unlock()
	if part := p.beforeLastCheckpoint.Load(); part != nil {
		(*part)()
	}
	err := p.lastCheckpoint()
	p.acknowledgeLast()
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

// watch looks at the disk, and wakes a silent pipeline for what only time brings:
// retention, and a checkpoint of the last input.
func (p *Pipeline) watch(ctx context.Context) {
	const looksPerWaking = 10
	ticker := time.NewTicker(tidyingInterval / looksPerWaking)
	defer ticker.Stop()
	for looks := 0; ; {
		select {
		case <-ticker.C:
			p.checkDisk()
			if looks++; looks%looksPerWaking == 0 {
				p.wake()
			}
		case <-p.glanced:
		case <-ctx.Done():
			return
		}
		p.runOverdueLooks()
	}
}
