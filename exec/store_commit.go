package exec

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/exec/result"
	"github.com/streamsql/streamsql/exec/source"
	"github.com/streamsql/streamsql/internal/monitor"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/internal/wire"
)

// Write is a change to a stream or a table.
type Write struct {
	// Changes has dense batches, the retractions first.
	Changes []*vector.Batch
	// Watermark, if not nil, is a time that a stream's watermark is to reach.
	Watermark *int64
	// Bookmark, if not nil, is where the source that the rows came from goes on.
	Bookmark []byte
	// Last and Err say that no write will follow, for a good reason or a bad one.
	Last bool
	Err  error
}

// Commit is an atomic change to some streams and tables.
type Commit struct {
	// Stores are all different.
	Stores []*Store
	// Prepare returns a write for each store, or only for the first ones. No other comes
	// between its look at their rows and these.
	Prepare func([]result.Rows) ([]Write, error)
	// Frees says that it adds no rows, and so need not wait for free disk.
	Frees bool
	// Change, if not nil, is made atomically with the writes.
	Change *Change
	// Token, if not nil, is kept by the first store, which must get a write. It does not go with a Change.
	Token *Token
}

// pendingWrite is a write to a store, with the version that it makes of another. That may be nil.
type pendingWrite struct {
	Write
	store         *Store
	before, after *result.Version
}

// commitQueue holds one store's commits until its readers are ready. Each store has
// its own, so that a stuck reader holds up only what it reads.
type commitQueue struct {
	commits     []delivery
	rows, bytes int
	// acknowledged counts all commits that were ever queued, and ticked those up to the
	// latest tick.
	acknowledged, ticked uint64
	// drained wakes the one writer that may be waiting for room.
	drained chan struct{}
}

// The bounds of a commitQueue.
const (
	maxQueuedCommits     = 4096
	maxQueuedCommitBytes = 64 << 20
	// maxDurableRows keeps short what a restart has to work off before it can answer.
	maxDurableRows = 1 << 18
)

// isFull needs the pipeline's mutex.
func (p *Pipeline) isFull(q *commitQueue) bool {
	return len(q.commits) >= maxQueuedCommits || q.bytes >= p.memory.queueBytes(maxQueuedCommitBytes) ||
		p.IsDurable() && q.rows >= maxDurableRows
}

// Commit makes a change, and returns once it is sure to be there after a crash. Those
// that wait at the same time share one sync, also if they are to the same store.
func (p *Pipeline) Commit(ctx context.Context, c Commit) error {
	if !c.Frees {
		if err := p.awaitDisk(ctx); err != nil {
			return err
		}
	}
	seq, err := p.sequence(ctx, c)
	// A refusal may rest on rows that are not synced yet, just as a change may.
	return cmp.Or(p.syncJournal(seq), err)
}

// sequence gives a commit its place among all input. It returns the number of the latest
// input on which the outcome depends.
func (p *Pipeline) sequence(ctx context.Context, c Commit) (seq uint64, err error) {
	for _, s := range slices.SortedFunc(slices.Values(c.Stores), func(a, b *Store) int { return cmp.Compare(a.id, b.id) }) {
		unlock, err := s.LockWrites(ctx)
		if err != nil {
			return 0, err
		}
		defer unlock()
	}
	if c.Token != nil {
		if t, seq := p.findToken(c.Stores[0], c.Token.Key); t != nil {
			return seq, ErrRepeated
		}
	}
	before := make([]result.Rows, len(c.Stores))
	for i, s := range c.Stores {
		rows, latest, err := p.awaitRoom(ctx, s)
		if err != nil {
			return 0, err
		}
		defer rows.Release()
		before[i], seq = rows.Rows, max(seq, latest)
	}
	writes, err := c.Prepare(before)
	if err != nil {
		return seq, err
	}
	// Sorting and encoding take too long to do under the mutex.
	pending := make([]pendingWrite, len(writes))
	for i, w := range writes {
		if pending[i] = (pendingWrite{w, c.Stores[i], before[i].Version, nil}); before[i].Changing && !c.Change.widens(c.Stores[i]) {
			pending[i].after = before[i].With(w.Changes, 0)
		}
	}
	if c.Change != nil {
		return seq, p.redefine(ctx, c.Change, pending)
	}
	var record []byte
	if p.IsDurable() {
		record = encodeWrites(c.Stores, writes)
	}

	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return 0, ErrClosed
	}
	now := p.readClock()
	head := commitRecord(now)
	if c.Token != nil {
		token := c.Token.keptAt(now)
		c.Stores[0].tokens.add(token)
		head = wire.AppendInt(token.append(beginRecord(tokenKind)), now)
	}
	seq = p.record(head, record)
	p.applyAll(pending, now)
	return seq, nil
}

// applyAll is apply for the writes of one commit.
func (p *Pipeline) applyAll(writes []pendingWrite, now int64) {
	for _, w := range writes {
		if w.store.version != w.before {
			w.after = nil // a checkpoint came between
		}
		p.apply(w.store, w.Write, w.after, now)
	}
	p.wake()
}

// awaitRoom waits until a store's queue is not full. It returns the store's rows and
// the number of the input that last changed them.
func (p *Pipeline) awaitRoom(ctx context.Context, s *Store) (*Rows, uint64, error) {
	for q, held := &s.queue, false; ; {
		p.mu.Lock()
		if err := cmp.Or(ctx.Err(), p.Err(), s.gone); err != nil {
			p.mu.Unlock()
			return nil, 0, err
		}
		if !p.isFull(q) {
			defer p.mu.Unlock()
			return s.rows(), s.seq, nil
		}
		if p.mu.Unlock(); !held {
			held = true
			s.Meter.Hold()
			defer s.Meter.Release()
		}
		select {
		case <-q.drained:
		case <-p.stopped:
			return nil, 0, ErrClosed
		case <-ctx.Done():
		}
	}
}

// apply makes a write, whose record is the latest, part of a store. The version after
// it may be nil. The pipeline's mutex must be held.
func (p *Pipeline) apply(s *Store, w Write, after *result.Version, now int64) {
	if s.definition.EventTime >= 0 {
		s.observe(w, now)
	}
	if after == nil {
		after = s.version.With(w.Changes, now)
	}
	if after != s.version {
		p.supersede(s, after, p.seq)
	}
	if w.Bookmark != nil {
		s.bookmark = w.Bookmark
	}
	s.progress = operator.Progress{Watermarks: s.progress.Watermarks, Ended: s.progress.Ended || w.Last}
	s.err, s.committed, s.now = cmp.Or(s.err, w.Err), p.seq, now
	p.enqueue(s, delivery{batches: w.Changes, progress: s.progress, err: w.Err, seq: p.seq, first: p.seq, now: now, timing: timing{arrived: time.Now()}})
}

// enqueue needs the pipeline's mutex.
func (p *Pipeline) enqueue(s *Store, c delivery) {
	q := &s.queue
	if len(q.commits) == 0 {
		p.written = append(p.written, s)
	}
	c.rows, c.bytes = vector.CountRows(c.batches), vector.TotalSize(c.batches)
	q.commits, q.rows, q.bytes, q.acknowledged = append(q.commits, c), q.rows+c.rows, q.bytes+c.bytes, q.acknowledged+1
	if c.rows > 0 && !c.arrived.IsZero() {
		s.heard = c.now
		s.bytes.Add(int64(c.bytes), c.arrived)
		s.Meter.Add(monitor.InputCounts{Rows: int64(c.rows), Bytes: int64(c.bytes)})
	}
}

// observe moves a stream's watermark past a write, and marks in its rows what the
// watermark was before each. The marks are stored, so that a row is late for a view
// that is made tomorrow just as it is for those of today.
func (s *Store) observe(w Write, now int64) {
	s.tracker.Advance(now)
	for _, b := range w.Changes {
		b.Watermarks = s.tracker.Observe(0, b.Columns[s.definition.EventTime].Ints())
	}
	if w.Watermark != nil {
		s.tracker.Raise(*w.Watermark)
	}
	s.tracker.CaughtUp(0, now)
	s.watermark = s.tracker.Advance(now)
	s.progress.Watermarks = source.ProgressOf(s.definition, s.watermark).Watermarks
}
