package exec

import (
	"context"
	"slices"
	"time"

	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/exec/result"
	"github.com/streamsql/streamsql/exec/source"
	"github.com/streamsql/streamsql/internal/vector"
)

// Write is an atomic change to a stream or a table.
type Write struct {
	// Changes has dense batches, the retractions first.
	Changes []*vector.Batch
	// Watermark, if not nil, is a time that a stream's watermark is to reach.
	Watermark *int64
	// Last and Err say that no write will follow, for a good reason or a bad one.
	Last bool
	Err  error
}

// commit is a Write on its way to the store's readers.
type commit struct {
	Write
	version  *result.Version
	progress operator.Progress
	// now is the clock, and arrived the real time, when it was acknowledged.
	now     int64
	arrived time.Time
	bytes   int
	// joining is set in a commit that changes nothing; see delivery.
	joining *Flow
}

// commitQueue holds one store's commits until its readers are ready. Each store has
// its own, so that a stuck reader holds up only what it reads.
type commitQueue struct {
	commits []commit
	bytes   int
	// acknowledged counts all commits that were ever queued.
	acknowledged uint64
	// drained wakes the one writer that may be waiting for room.
	drained chan struct{}
}

// The bounds of a commitQueue.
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
	c := commit{Write: w, progress: operator.Progress{Ended: w.Last}}
	if s.definition.EventTime < 0 {
		c.version = s.Rows().With(w.Changes)
	}
	if err := p.lockWithRoom(ctx, &s.queue); err != nil {
		return err
	}
	defer p.mu.Unlock()
	p.acknowledge(s, c)
	p.wake()
	return nil
}

// lockWithRoom locks the pipeline's mutex once a queue is not full.
func (p *Pipeline) lockWithRoom(ctx context.Context, q *commitQueue) error {
	for ctx.Err() == nil {
		p.mu.Lock()
		if len(q.commits) < maxQueuedCommits && q.bytes < maxQueuedCommitBytes {
			return nil
		}
		p.mu.Unlock()
		select {
		case <-q.drained:
		case <-p.stopped:
			return ErrClosed
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

// acknowledge makes a commit part of a store. The pipeline's mutex must be held.
func (p *Pipeline) acknowledge(s *Store, c commit) {
	c.now, c.arrived = p.readClock(), time.Now()
	if s.definition.EventTime >= 0 {
		s.observe(&c)
		c.version = s.Rows().With(c.Changes)
	}
	for _, b := range c.Changes {
		c.bytes += b.Size()
	}
	s.latest.Store(c.version)
	p.enqueue(s, c)
}

// enqueue needs the pipeline's mutex.
func (p *Pipeline) enqueue(s *Store, c commit) {
	q := &s.queue
	if len(q.commits) == 0 {
		p.written = append(p.written, s)
	}
	q.commits, q.bytes, q.acknowledged = append(q.commits, c), q.bytes+c.bytes, q.acknowledged+1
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

// admitCommits sets the step's clock and hands queued commits to their readers. It
// returns how long the oldest has waited.
func (p *Pipeline) admitCommits(step *stepState) (waited time.Duration) {
	p.mu.Lock()
	p.tickIdleStreams()
	// A commit that is not seen here has a later time than the step.
	step.now = p.readClock()
	stores, queues := slices.Clone(p.written), make([][]commit, len(p.written))
	for i, s := range stores {
		queues[i] = s.queue.commits
	}
	p.mu.Unlock()

	for i, s := range stores {
		n := s.admit(queues[i], step)
		if s.backlogged = n < len(queues[i]); n > 0 {
			waited = max(waited, time.Since(queues[i][0].arrived))
			step.more = p.dequeue(s, n) || step.more
		}
	}
	return waited
}

// admit publishes a step's worth of commits, and returns how many.
func (s *Store) admit(commits []commit, step *stepState) (n int) {
	if !allReady(s.readers) {
		return 0
	}
	for rows := 0; n < len(commits) && rows < step.rows; n++ {
		c := commits[n]
		if rows += vector.CountRows(c.Changes); c.joining != nil {
			c.version, c.progress = s.applied, s.progress
		}
		s.publish(c.version, delivery{
			batches: c.Changes, progress: c.progress, err: c.Err, joining: c.joining,
			epoch: step.epoch, now: c.now, arrived: c.arrived,
		})
	}
	s.admitted += uint64(n)
	return n
}

// dequeue drops a store's first commits, and reports whether it has more.
func (p *Pipeline) dequeue(s *Store, n int) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	q := &s.queue
	for _, c := range q.commits[:n] {
		q.bytes -= c.bytes
	}
	clear(q.commits[:n])
	if q.commits = q.commits[n:]; len(q.commits) == 0 {
		p.written = slices.DeleteFunc(p.written, func(o *Store) bool { return o == s })
	}
	signal(q.drained)
	return len(q.commits) > 0
}

// tickIdleStreams lets the watermarks of silent streams follow the clock. The mutex
// must be held.
func (p *Pipeline) tickIdleStreams() {
	now := p.readClock()
	for _, f := range p.flows {
		s := f.Store
		if s != nil && s.idles && len(s.queue.commits) < maxQueuedCommits && s.tracker.Advance(now) > s.watermark {
			p.acknowledge(s, commit{})
		}
	}
}
