package exec

import (
	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/exec/result"
	"github.com/streamsql/streamsql/exec/source"
	"github.com/streamsql/streamsql/internal/monitor"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/storage"
	"github.com/streamsql/streamsql/window"
)

// Store is a relation whose rows the engine keeps: a view, or a stream or table
// that is written to.
type Store struct {
	id uint64
	// Meter counts the writes to a stream or table.
	Meter monitor.InputMeter

	// The pipeline's mutex guards these. Of a view, only the lane that has the turn changes them.
	//
	// version has every write that was acknowledged, or all output of a view, and rests
	// on the checkpoint in disk.
	version  *result.Version
	disk     *storage.Snapshot
	progress operator.Progress
	// seq is the number of the latest input that changed the rows.
	seq uint64
	// fragmented says that a view's rows are not an answer, as they are not before its first.
	fragmented bool
	// err is why no more will come, and gone why the rows cannot be read any more.
	err, gone error
	pinnedBy  []*input
	// expired counts the rows that retention has taken.
	expired int64
	// health and former are for ReadCurrent. The oldest version comes first.
	health *healthNote
	former []formerRows

	// These belong to the lane that has the turn.
	readers []*input
	writer  *Flow // of a view
	// These are for the store of rejects. Commits from the number heldFrom on, unless that is 0, wait
	// for the running checkpoint. Overflowing sends all to backlogs.
	heldFrom    uint64
	overflowing bool

	// These are for streams and tables.
	definition    *planner.Definition
	idles, strict bool
	writing       chan struct{} // a lock
	// The pipeline's mutex guards these.
	queue     commitQueue
	tracker   *window.Tracker
	watermark int64
	// committed is the number of the latest commit, and now the clock at that.
	committed uint64
	now       int64
	// bookmark is that of the latest write to have one.
	bookmark []byte
	tokens   tokens
	// heard is the clock at the latest row, or about when the store was opened.
	heard int64
	bytes monitor.Rate
}

func newStore(id uint64, shape planner.Shape, first []int, r result.Retention) *Store {
	return &Store{id: id, version: result.Empty(result.Layout{
		Types: shape.Types(), Changing: !shape.AppendOnly, Key: shape.Key, First: first, Retention: r,
		Space: storage.Space{Object: id, Part: rowsPart},
	})}
}

// NewStore returns an empty stream or table for the object with an id. A stream's
// rows are kept for retention microseconds, or with 0 for ever.
func NewStore(id uint64, d *planner.Definition, o source.Options, retention int64) *Store {
	s := newStore(id, d.Shape, nil, result.Retention{For: retention, Column: result.Arrival})
	s.definition, s.writing, s.idles = d, make(chan struct{}, 1), d.EventTime >= 0 && o.IdleTimeout > 0
	s.tracker, s.watermark, s.strict = source.NewTracker(d, o), window.Beginning, o.FailOnError
	s.tracker.Grow(1)
	s.queue.drained = make(chan struct{}, 1)
	return s
}

// Rows is a store's rows at one moment. They must be released.
type Rows struct {
	result.Rows
	snapshot *storage.Snapshot
}

// Release lets the disk space of the rows be used again. It may be called twice.
func (r *Rows) Release() { holdSnapshot(&r.snapshot, nil) }

// holdSnapshot makes a holder of a snapshot hold another, or none.
func holdSnapshot(held **storage.Snapshot, on *storage.Snapshot) {
	if on != nil {
		on.Retain()
	}
	if *held != nil {
		(*held).Release()
	}
	*held = on
}

// rows needs the pipeline's mutex.
func (s *Store) rows() *Rows {
	r := &Rows{Rows: result.Rows{Version: s.version}}
	if holdSnapshot(&r.snapshot, s.disk); s.disk != nil {
		r.Disk = s.disk
	}
	return r
}

// expire applies retention, and reports whether that took anything. The pipeline's
// mutex must be held.
func (s *Store) expire(now int64) bool {
	before := s.version
	if len(s.pinnedBy) == 0 {
		s.version = s.version.Expire(now)
	}
	was, _ := before.Numbers()
	first, _ := s.version.Numbers()
	s.expired += first - was
	return s.version != before
}

// expireWritten applies a stream's retention just before it is read, so that what is
// read does not depend on when the pipeline last tidied. The mutex must be held.
func (p *Pipeline) expireWritten(s *Store) {
	if s.writer == nil && s.expire(p.readClock()) {
		p.checkpoints.expired.Store(true)
	}
}

// HasExpired reports whether retention has taken any of a store's rows.
func (p *Pipeline) HasExpired(s *Store) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.expireWritten(s)
	return s.version.HasExpired()
}

// IsBlank is that of a store's latest version.
func (p *Pipeline) IsBlank(s *Store) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return s.version.IsBlank()
}

// Loaded returns the bookmark of a store's latest write that had one, and what its
// last write said, if that has come.
func (p *Pipeline) Loaded(s *Store) (bookmark []byte, ended bool, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return s.bookmark, s.progress.Ended || s.err != nil, s.err
}

// HasLoaded reports whether a store has all of a log's records before an end. If so, it waits for
// their sync, until which ReadCurrent would leave them out.
func (p *Pipeline) HasLoaded(s *Store, log *source.Source, end source.End) bool {
	p.mu.Lock()
	bookmark, seq := s.bookmark, s.committed
	if p.mu.Unlock(); !log.HasReached(bookmark, end) {
		return false
	}
	_ = p.syncJournal(seq) // readers meet its failure
	return true
}

// deliver hands changes to the store's readers.
func (s *Store) deliver(d delivery, by *lane) {
	if d.readers = len(s.readers); d.readers > 1 {
		d.batches = inPieces(d.batches)
	}
	for _, in := range s.readers {
		if s.writer == nil && d.seq <= in.flow.since {
			continue // it is in the history
		}
		own := d
		own.progress, own.batches = d.progress.Pick(in.columns), make([]*vector.Batch, len(d.batches))
		for i, b := range d.batches {
			own.batches[i] = b.Pick(in.columns)
		}
		in.offer(own, by)
	}
}

// Layout returns that of a store's latest rows.
func (p *Pipeline) Layout(s *Store) result.Layout {
	p.mu.Lock()
	defer p.mu.Unlock()
	return s.version.Layout
}
