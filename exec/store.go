package exec

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/exec/result"
	"github.com/streamsql/streamsql/exec/source"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/window"
)

// Store is a relation whose rows the engine keeps: a view, or a stream or table
// that is written to.
type Store struct {
	// latest has every write that was acknowledged, or every step of a view.
	latest atomic.Pointer[result.Version]

	// These belong to the pipeline's goroutine.
	applied  *result.Version // what the readers have been given
	progress operator.Progress
	readers  []*Flow
	writer   *Flow // of a view
	err      error // why no more will come

	// These are for streams and tables.
	definition *planner.Definition
	writing    chan struct{}   // a lock
	tracker    *window.Tracker // guarded by the pipeline's mutex
	watermark  int64           // likewise
	idles      bool
}

func newStore(shape planner.Shape) *Store {
	s := &Store{applied: result.Empty(shape.Types(), nil)}
	if !shape.AppendOnly {
		s.applied = result.Empty(shape.Types(), shape.Key)
	}
	s.latest.Store(s.applied)
	return s
}

// NewStore returns an empty stream or table.
func NewStore(d *planner.Definition, o source.Options) *Store {
	s := newStore(d.Shape)
	s.definition, s.writing, s.idles = d, make(chan struct{}, 1), d.EventTime >= 0 && o.IdleTimeout > 0
	s.tracker, s.watermark = source.NewTracker(d, o), window.Beginning
	s.tracker.Grow(1)
	return s
}

// Rows returns the store's latest version.
func (s *Store) Rows() *result.Version { return s.latest.Load() }

// Write is an atomic change to a stream or a table.
type Write struct {
	// Changes has dense batches, the retractions first.
	Changes []*vector.Batch
	// Watermark, if not nil, is a time that a stream's watermark is to reach.
	Watermark *int64
	// Err is io.EOF or a failure if no write will follow.
	Err error
}

// commit is a Write on its way to the store's readers.
type commit struct {
	Write
	store    *Store
	version  *result.Version
	progress operator.Progress
	// now is the clock, and arrived the real time, when it was acknowledged.
	now     int64
	arrived time.Time
	bytes   int
}

// The bounds of the queue of commits. A writer waits while it is full.
const (
	maxQueuedCommits     = 4096
	maxQueuedCommitBytes = 64 << 20
)

// Write changes a stream or a table. No other write to it comes between prepare's
// look at its rows and the change that prepare returns.
func (p *Pipeline) Write(ctx context.Context, s *Store, prepare func(*result.Version) (Write, error)) error {
	select {
	case s.writing <- struct{}{}:
		defer func() { <-s.writing }()
	case <-ctx.Done():
		return ctx.Err()
	}
	w, err := prepare(s.Rows())
	if err != nil {
		return err
	}
	c := commit{Write: w, store: s}
	if s.definition.EventTime < 0 {
		c.version = s.Rows().With(w.Changes)
	}
	if err := p.lockWithRoom(ctx); err != nil {
		return err
	}
	defer p.mu.Unlock()
	p.enqueue(c)
	p.wake()
	return nil
}

// lockWithRoom locks the pipeline's mutex once its queue is not full.
func (p *Pipeline) lockWithRoom(ctx context.Context) error {
	for ctx.Err() == nil {
		p.mu.Lock()
		if len(p.commits) < maxQueuedCommits && p.commitBytes < maxQueuedCommitBytes {
			return nil
		}
		drained := p.drained
		p.mu.Unlock()
		select {
		case <-drained:
		case <-p.stopped:
			return ErrClosed
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

// enqueue acknowledges a commit. The pipeline's mutex must be held.
func (p *Pipeline) enqueue(c commit) {
	s := c.store
	c.now, c.arrived = p.readClock(), time.Now()
	if s.definition.EventTime >= 0 {
		s.observe(&c)
		c.version = s.Rows().With(c.Changes)
	}
	for _, b := range c.Changes {
		c.bytes += b.Size()
	}
	s.latest.Store(c.version)
	p.commits, p.commitBytes = append(p.commits, c), p.commitBytes+c.bytes
	p.acknowledged++
}

// observe moves a stream's watermark past a commit, and marks in its rows what the
// watermark was before each. The marks are stored, so that a row is late for a view
// that is made tomorrow just as it is for those of today.
func (s *Store) observe(c *commit) {
	s.tracker.Advance(c.now)
	for _, b := range c.Changes {
		b.Watermarks = s.tracker.Observe(0, b.Columns[s.definition.EventTime].Ints())
	}
	if c.Watermark != nil {
		s.tracker.Raise(*c.Watermark)
	}
	s.tracker.CaughtUp(0, c.now)
	s.watermark = s.tracker.Advance(c.now)
	c.progress = source.ProgressOf(s.definition, s.watermark)
}

// Watermark returns a stream's watermark, and whether the stream is idle.
func (p *Pipeline) Watermark(s *Store) (watermark int64, idle bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	_, idle = s.tracker.Partition(0)
	return s.watermark, idle
}

// publish hands changes to the store's readers.
func (s *Store) publish(version *result.Version, d delivery) {
	s.applied, s.progress = version, d.progress
	if d.err != nil {
		s.err = d.err
	}
	for _, f := range s.readers {
		columns, own := f.dataflow.scan.Columns, d
		own.progress, own.batches = d.progress.Pick(columns), make([]*vector.Batch, len(d.batches))
		for i, b := range d.batches {
			own.batches[i] = b.Pick(columns)
		}
		f.receive(own)
	}
}
