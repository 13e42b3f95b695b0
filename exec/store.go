package exec

import (
	"sync/atomic"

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
	writer   *Flow  // of a view
	err      error  // why no more will come
	admitted uint64 // how many commits have left the queue
	// backlogged says that the step left commits in the queue.
	backlogged bool

	// These are for streams and tables.
	definition *planner.Definition
	idles      bool
	writing    chan struct{} // a lock
	// The pipeline's mutex guards these.
	queue     commitQueue
	tracker   *window.Tracker
	watermark int64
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
	s.queue.drained = make(chan struct{}, 1)
	return s
}

// Rows returns the store's latest version.
func (s *Store) Rows() *result.Version { return s.latest.Load() }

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
		if own.joining != nil && own.joining.Store == s {
			own.joining = nil // it has come as far as it has to
		}
		own.progress, own.batches = d.progress.Pick(columns), make([]*vector.Batch, len(d.batches))
		for i, b := range d.batches {
			own.batches[i] = b.Pick(columns)
		}
		f.receive(own)
	}
	if f := d.joining; f != nil && f.Store == s {
		f.attach(d)
	}
}
