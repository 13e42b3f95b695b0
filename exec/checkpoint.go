package exec

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/streamsql/streamsql/internal/monitor"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/storage"
)

// checkpoints is how far the pipeline has stored what it holds. One is cut between two
// steps and written behind the next ones. It belongs to the lane that has the turn.
type checkpoints struct {
	// folder is nil until a pipeline that is not durable first spills.
	folder  *storage.Folder
	running *checkpoint
	// Checkpoints are numbered from 1. Someone waits for the one that is wanted.
	begun, committed, wanted uint64

	// due says that one waits for the flows that are running, and urgent that memory has run out.
	due, urgent bool

	// These describe the time since the latest cut.
	began time.Time
	steps uint64
	// work is about how long a replay of it would take, with all state in memory.
	work    time.Duration
	dropped []uint64
	// expired says that retention or a sink has freed what is still on disk.
	expired atomic.Bool

	// entries is how many the state had at the latest cut.
	entries int64
	tidied  time.Time
	// replayed says that the replay after the restart is over, or has had its time. Until
	// then checkpoints and compactions would only slow down what readers wait for.
	replayed bool

	measured monitor.Checkpoints
}

// checkpoint is one that has been cut.
type checkpoint struct {
	objects []*Object
	// evicts says that it was begun to free memory.
	evicts bool
	// copied is the memory that its sections hold.
	copied int64
	// reads has the snapshots that they read.
	reads []*storage.Snapshot
	// load is what had built up before its cut.
	load float64
	// positions is how far it has the sources.
	positions positions
	done      chan error
	// took is set before done.
	took time.Duration
}

func (p *Pipeline) beginCheckpoint(u usage, evicts bool) {
	c, began := &p.checkpoints, time.Now()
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
	if p.IsDurable() {
		running.positions = p.positions() // before the cut, since a store may be written meanwhile
	}
	contents, m, err := p.cut(running)
	if err != nil {
		_ = p.halt(err) // as above
		return
	}
	c.running, c.begun, c.began, c.steps, c.work, c.dropped = running, c.begun+1, time.Now(), p.steps, 0, nil
	c.entries, c.measured.Stalled = u.entries, c.measured.Stalled+c.began.Sub(began)
	c.expired.Store(false)
	go func() {
		err := commitCheckpoint(c.folder, contents, m)
		running.took = time.Since(began)
		running.done <- err
		p.wake()
	}()
}

func commitCheckpoint(folder *storage.Folder, contents storage.Checkpoint, m *manifest) (err error) {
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
	running, began := c.running, time.Now()
	c.running = nil
	err := <-running.done
	for _, snapshot := range running.reads {
		snapshot.Release()
	}
	if err != nil {
		_ = p.halt(err) // whoever waits asks Err
		return
	}
	disk := c.folder.Snapshot()
	defer disk.Release()
	evict, before := evict || running.evicts, p.memoryUsage()
	for _, o := range running.objects {
		p.restOn(o, disk, evict)
	}
	if evict {
		c.measured.Spills, c.measured.SpilledBytes = c.measured.Spills+1, c.measured.SpilledBytes+max(0, before.spillable-p.memoryUsage().spillable)
	}
	c.noteCommit(running.took, time.Since(began))
	p.rejectStore.heldFrom = 0
	if c.committed = c.begun; p.IsDurable() {
		p.acknowledger.post(running.positions)
	}
	p.wake()
}

func (c *checkpoints) noteCommit(took, stalled time.Duration) {
	m, written := &c.measured, c.folder.WrittenBytes()
	m.Time.Observe(took)
	m.Stalled, m.Bytes, m.LastBytes = m.Stalled+stalled, written, written-m.Bytes
}

func (p *Pipeline) restOn(o *Object, disk *storage.Snapshot, evict bool) {
	if s := o.Store; s != nil {
		p.mu.Lock()
		if s.gone == nil {
			s.version, s.former = s.version.Committed(), nil
			holdSnapshot(&s.disk, disk)
		}
		p.mu.Unlock()
	}
	f := o.Flow
	if f != nil && f.Outbox != nil {
		f.Outbox.restOn(disk)
	}
	if f != nil && f.difference != nil {
		f.difference.version = f.difference.version.Committed()
		holdSnapshot(&f.difference.disk, disk)
	}
	if f != nil {
		disk.Retain()
		f.whenIdle(func() {
			defer disk.Release()
			f.guard(func() { f.restOn(disk, evict) })
		})
	}
}

func (f *Flow) restOn(disk *storage.Snapshot, evict bool) {
	if !f.hasState() {
		return
	}
	f.dataflow.state.Committed(disk)
	if holdSnapshot(&f.disk, disk); evict {
		f.dataflow.state.Evict()
	}
	f.takeOver()
	for _, in := range f.inputs {
		in.backlog.committed()
	}
	for _, q := range f.queues() {
		for _, h := range q.histories() {
			if err := h.restOn(disk); err != nil {
				f.fail(Interruption(f.pipeline.halt(err)))
				return
			}
		}
	}
}

// lastCheckpoint leaves nothing in the journal.
func (p *Pipeline) lastCheckpoint() error {
	c, failedBefore := &p.checkpoints, p.Err() != nil
	if c.running != nil {
		p.finishCheckpoint(false)
	}
	if p.IsDurable() && p.Err() == nil && p.hasNews() {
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
