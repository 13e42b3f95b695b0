package exec

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/storage"
)

// checkpoints decides when the pipeline stores what it holds. One is cut between two
// steps and written behind the next ones. It belongs to the pipeline's goroutine.
type checkpoints struct {
	// folder is nil until a pipeline that is not durable first spills.
	folder  *storage.Folder
	running *checkpoint
	// Checkpoints are numbered from 1. Someone waits for the one that is wanted.
	begun, committed, wanted uint64

	// These describe the time since the latest cut.
	began time.Time
	epoch uint64
	// work is about how long a replay of it would take, with all state in memory.
	work    time.Duration
	dropped []uint64
	// expired says that retention has freed what is still on disk.
	expired atomic.Bool

	// entries is how many the state had at the latest cut.
	entries int64
	tidied  time.Time
	// replayed says that the replay after the restart is over, or has had its time. Until
	// then checkpoints and compactions would only slow down what readers wait for.
	replayed bool
}

// checkpoint is one that has been cut.
type checkpoint struct {
	objects []*Object
	// evicts says that it was begun to free memory.
	evicts bool
	// copied is the memory that its sections hold.
	copied int64
	// load is what had built up before its cut.
	load float64
	done chan error
}

// What may build up since the latest checkpoint that is committed. Half of it starts
// the next, and at all of it steps wait for that one.
const (
	// maxRestartTime covers reading state back and replaying, but leaves minReplayTime for
	// the second however large the state is.
	maxRestartTime  = 3 * time.Second
	minReplayTime   = time.Second
	maxJournalBytes = 128 << 20
	// maxChanged keeps the pause for a cut short.
	maxChanged = 4 << 20

	// What a restart needs to decode a row, and to read back an entry of state.
	decodingTime = 100 * time.Nanosecond
	loadingTime  = 200 * time.Nanosecond
)

const (
	// maxAge starts a checkpoint when there is little input, for the sake of disk space.
	maxAge          = 10 * time.Second
	tidyingInterval = time.Second
)

// load returns what has built up since the latest cut, as a share of what may.
func (p *Pipeline) load(u usage) float64 {
	c := &p.checkpoints
	if !p.IsDurable() || !c.replayed {
		return 0
	}
	replayTime := max(minReplayTime, maxRestartTime-time.Duration(c.entries)*loadingTime)
	return max(float64(c.work)/float64(replayTime), float64(p.journal.Size())/maxJournalBytes, float64(u.changed)/maxChanged)
}

// tendCheckpoints follows each step. It waits only if steps have got too far ahead.
func (p *Pipeline) tendCheckpoints() {
	c := &p.checkpoints
	if time.Since(c.tidied) >= tidyingInterval || p.config.SpillEvery > 0 {
		p.tidy()
	}
	if p.IsDurable() && !c.replayed && (c.begun > 0 || time.Since(c.began) > maxAge || p.oldestInput() > p.recovered) {
		c.replayed = true
		c.folder.StartCompactions()
	}
	u, pressure := p.pressure()
	// Tables have up to twice the room that their entries need.
	if pressure+2*(u.whole-u.spillable) < p.memory.share(spillShare) {
		p.preload()
	}
	if c.running != nil {
		if pressure < p.memory.share(stallShare) && c.running.load+p.load(u) < 1 && len(c.running.done) == 0 {
			return
		}
		p.finishCheckpoint(pressure > p.memory.share(spillShare))
		u, pressure = p.pressure()
	}
	evicts := pressure > p.memory.share(spillShare) && u.spillable > p.memory.share(1) ||
		p.config.SpillEvery > 0 && p.epoch-c.epoch >= p.config.SpillEvery && c.work > 0
	hasGarbage := c.folder != nil && (len(c.dropped) > 0 || c.expired.Load())
	isStale := time.Since(c.began) > maxAge && (hasGarbage || p.IsDurable() && (p.journal.Size() > 0 || c.work > 0))
	if p.Err() == nil && (evicts || isStale || c.wanted > c.begun || p.load(u) >= 0.5) {
		p.beginCheckpoint(u, evicts)
	}
}

// pressure returns the pipeline's usage, and all memory that counts toward the limit.
func (p *Pipeline) pressure() (usage, int64) {
	u := p.measure()
	held := u.spillable + u.queued
	if running := p.checkpoints.running; running != nil {
		held += running.copied
	}
	p.memory.held.Store(held)
	return u, held + p.memory.reserved.Load()
}

// preload reads back the state that is still on disk after a restart, as it is needed.
func (p *Pipeline) preload() {
	for _, f := range p.flows {
		if f.isLive() {
			f.dataflow.state.Preload()
			f.checkState()
		}
	}
}

// tidy applies retention, and frees the room that expired state took.
func (p *Pipeline) tidy() {
	for _, f := range p.flows {
		if f.hasState() {
			f.dataflow.state.Shrink()
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	now := p.readClock()
	p.rejects.Expire(now)
	for _, o := range p.objects {
		if o.Store != nil && o.Store.expire(now) {
			p.checkpoints.expired.Store(true)
		}
	}
	p.checkpoints.tidied = time.Now()
}

func (p *Pipeline) beginCheckpoint(u usage, evicts bool) {
	c := &p.checkpoints
	if c.folder == nil {
		folder, err := storage.OpenTemporary(p.config.Spill)
		if err != nil {
			_ = p.halt(err) // whoever waits asks Err
			return
		}
		c.folder = folder
	}
	p.tidy()
	running := &checkpoint{objects: slices.Clone(p.objects), evicts: evicts, load: p.load(u), done: make(chan error, 1)}
	contents, m, err := p.cut(running)
	if err != nil {
		_ = p.halt(err) // as above
		return
	}
	c.running, c.begun, c.began, c.epoch, c.work, c.dropped = running, c.begun+1, time.Now(), p.epoch, 0, nil
	c.entries = u.entries
	c.expired.Store(false)
	go func() {
		running.done <- write(c.folder, contents, m)
		p.wake()
	}()
}

func write(folder *storage.Folder, contents storage.Checkpoint, m *manifest) (err error) {
	defer sql.RecoverAs(&err)
	if m != nil {
		if contents.Manifest, err = m.encode(); err != nil {
			return err
		}
	}
	return folder.Commit(contents)
}

// finishCheckpoint waits for the running checkpoint, and rests all that it holds on it.
func (p *Pipeline) finishCheckpoint(evict bool) {
	c := &p.checkpoints
	running := c.running
	c.running = nil
	if err := <-running.done; err != nil {
		_ = p.halt(err) // whoever waits asks Err
		return
	}
	disk := c.folder.Snapshot()
	defer disk.Release()
	for _, o := range running.objects {
		p.restOn(o, disk, evict || running.evicts)
	}
	c.committed = c.begun
}

func (p *Pipeline) restOn(o *Object, disk *storage.Snapshot, evict bool) {
	if s := o.Store; s != nil {
		p.mu.Lock()
		if s.gone == nil {
			s.version = s.version.Committed()
			rest(&s.disk, disk)
		}
		p.mu.Unlock()
	}
	f := o.Flow
	if f != nil && f.Outbox != nil && p.IsDurable() {
		f.Outbox.restOn(disk)
	}
	if f == nil || !f.hasState() {
		return
	}
	f.dataflow.state.Committed(disk)
	if rest(&f.disk, disk); evict {
		f.dataflow.state.Evict()
	}
}

// lastCheckpoint leaves nothing in the journal.
func (p *Pipeline) lastCheckpoint() error {
	c, failedBefore := &p.checkpoints, p.Err() != nil
	if c.running != nil {
		p.finishCheckpoint(false)
	}
	if p.IsDurable() && p.Err() == nil && (p.journal.Size() > 0 || c.work > 0 || c.expired.Load() || c.wanted > c.begun) {
		if p.beginCheckpoint(usage{}, false); c.running != nil {
			p.finishCheckpoint(false)
		}
	}
	if failedBefore {
		return nil // it has been the error of all that was tried since
	}
	return p.Err()
}

// Checkpoint waits for a checkpoint that holds all that has been acknowledged by now.
// It does nothing unless the pipeline is durable.
func (p *Pipeline) Checkpoint(ctx context.Context) error {
	if !p.IsDurable() {
		return nil
	}
	var number uint64
	c, committed := &p.checkpoints, false
	err := p.do(ctx, func() bool {
		if number == 0 {
			number, c.wanted = c.begun+1, c.begun+1
			p.wake()
		}
		committed = c.committed >= number
		return committed || p.Err() != nil
	})
	if err != nil || committed {
		return err
	}
	return p.Err()
}

// Backup copies a durable pipeline's folder, with all that has been acknowledged by now.
func (p *Pipeline) Backup(ctx context.Context, path string) error {
	if err := p.Checkpoint(ctx); err != nil {
		return err
	}
	return StorageError(p.config.Folder.Backup(path))
}
