package exec

import (
	"context"
	"slices"
	"time"

	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/exec/result"
	"github.com/streamsql/streamsql/exec/source"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/storage"
)

// Object is the parts of an entry of the catalog, each of which may be nil.
type Object struct {
	// ID is from NewID.
	ID uint64
	// Definition is kept for the rebuild of Open.
	Definition []byte
	// Store is a stream's or table's own, or the View of the Flow.
	Store  *Store
	Source *source.Source
	Flow   *Flow

	// The pipeline's mutex guards these. Marks says which bad records of the Source have
	// been reported, and queried is the bookmark at which the latest query of it stopped.
	marks   map[markSite]int64
	queried []byte
}

// The first ids are not those of objects.
const (
	rejectsID   = 1
	reservedIDs = 15
)

// Where the spaces of an object's parts begin.
const (
	rowsPart    = 0
	historyPart = rowsPart + result.Parts
	outboxPart  = historyPart + result.Parts
	statePart   = 16
)

func (f *Flow) space(part uint32) storage.Space { return storage.Space{Object: f.ID, Part: part} }

// NewID returns an id that nothing in the pipeline or its folder has had.
func (p *Pipeline) NewID() uint64 { return p.lastID.Add(1) }

// Define changes the catalog atomically, and returns once the change is sure to be
// there after a crash. Added may be nil. Its flow's history is all that is acknowledged
// by now, and a source is not read for it until Start. Dropped objects go on working
// until they are released.
//
// The change is made durable by a checkpoint, so that the journal holds only input.
func (p *Pipeline) Define(ctx context.Context, added *Object, dropped ...*Object) error {
	if err := p.Err(); err != nil {
		return err
	}
	err := p.do(ctx, func() bool {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.objects = slices.DeleteFunc(p.objects, func(o *Object) bool { return slices.Contains(dropped, o) })
		for _, o := range dropped {
			p.checkpoints.dropped = append(p.checkpoints.dropped, o.ID)
		}
		if added == nil {
			return true
		}
		if p.objects = append(p.objects, added); added.Flow != nil {
			p.add(added.Flow)
		}
		return true
	})
	if err != nil || !p.IsDurable() {
		return err
	}
	return p.Checkpoint(context.WithoutCancel(ctx))
}

// Subscribe starts a flow that is no object's, as Define would.
func (p *Pipeline) Subscribe(ctx context.Context, f *Flow) error {
	return p.do(ctx, func() bool {
		p.mu.Lock()
		p.add(f)
		p.mu.Unlock()
		return true
	})
}

// add needs the pipeline's mutex.
func (p *Pipeline) add(f *Flow) {
	p.flows = append(p.flows, f)
	p.markTimed()
	// A marker has no record, so it brings the flows that it passes no number and no time.
	at, marker := delivery{seq: p.seq}, delivery{joining: f}
	f.taken.now = millisecond(p.readClock())
	switch root := f.root(); {
	case root != f && root.Store != nil:
		marker.progress, marker.arrived = root.Store.progress, time.Now()
		p.enqueue(root.Store, marker)
	case root != f:
		// It may have to pass through flows that have stopped, which lock.
		marker.progress = root.inbox.progress
		p.mu.Unlock()
		root.receive(marker)
		p.mu.Lock()
	case f.Store != nil:
		f.attachLocked(at)
	case f.Source != nil:
		p.join(f)
		f.open(at)
	default:
		at.batches, at.progress = []*vector.Batch{f.leaf.(*planner.Values).Rows}, operator.Progress{Ended: true}
		f.open(at)
	}
}

// markTimed tells each flow what those further on need of the clock.
func (p *Pipeline) markTimed() {
	for _, f := range p.flows {
		f.timed, f.needsTicks = f.traits.ReadsClock, f.traits.OnTimer
		for up := f.upstream(); up != nil; up = up.upstream() {
			up.timed, up.needsTicks = up.timed || f.traits.ReadsClock, up.needsTicks || f.traits.OnTimer
		}
	}
}

func (p *Pipeline) join(f *Flow) {
	i := slices.IndexFunc(p.readings, func(r *reading) bool {
		return r.source == f.Source && r.isFresh() && !f.Alone && !r.flows[0].Alone
	})
	if i < 0 {
		i, p.readings = len(p.readings), append(p.readings, &reading{pipeline: p, source: f.Source})
	}
	p.readings[i].add(f)
}

// Start begins to read the sources of the flows that were added since it was last
// called. Those of one source share one reading of it.
func (p *Pipeline) Start(ctx context.Context) error {
	return p.do(ctx, func() bool {
		for _, r := range p.readings {
			if r.feed == nil && !r.done {
				r.start()
			}
		}
		return true
	})
}

// Release stops the work of an object that was dropped. Its outbox, and the
// subscriptions that read it, end with the given error.
func (p *Pipeline) Release(o *Object, cause error) {
	// This fails only if the pipeline is closed, which has ended all flows.
	_ = p.do(context.Background(), func() bool {
		if o.Flow != nil {
			p.remove(o.Flow, cause)
		}
		for _, f := range p.flows {
			if f.isLive() && (o.Store != nil && f.Store == o.Store || o.Source != nil && f.Source == o.Source) {
				if f.fail(cause); f.reading != nil {
					f.reading.close()
				}
			}
		}
		if s := o.Store; s != nil {
			p.mu.Lock()
			defer p.mu.Unlock()
			s.gone = cause
			rest(&s.disk, nil)
		}
		return true
	})
}

// Unsubscribe takes a flow out of the pipeline, and ends its outbox with an error.
func (p *Pipeline) Unsubscribe(f *Flow, cause error) {
	_ = p.do(context.Background(), func() bool { // as in Release
		p.remove(f, cause)
		return true
	})
}

func (p *Pipeline) remove(f *Flow, cause error) {
	isIt := func(o *Flow) bool { return o == f }
	if f.fail(cause); f.Outbox != nil {
		f.Outbox.abandon(cause)
		f.Outbox.release()
	}
	if p.flows = slices.DeleteFunc(p.flows, isIt); f.Store != nil {
		f.Store.readers = slices.DeleteFunc(f.Store.readers, isIt)
	} else if r := f.reading; r != nil {
		if r.flows = slices.DeleteFunc(r.flows, isIt); len(r.flows) == 0 {
			r.close()
		}
	}
	p.markTimed()
}

// Abandon says that the reader of a flow's outbox has stopped. The flow stays in the
// pipeline, where its status shows why. In a durable one it goes on after an
// Interruption, and keeps its output for the reader that a restart brings.
func (p *Pipeline) Abandon(f *Flow, cause error) {
	_ = p.do(context.Background(), func() bool { // as in Release
		if f.Outbox.abandon(cause); !p.IsDurable() || lasting(cause) != nil {
			f.fail(cause)
		}
		return true
	})
}

// WasRead reports whether an object's source has been read to its end, into its store or
// for some flow.
func (p *Pipeline) WasRead(ctx context.Context, o *Object) (ended bool) {
	if o.Store != nil {
		_, ended, _ = p.Loaded(o.Store)
		return ended
	}
	_ = p.do(ctx, func() bool { // without an answer it has not
		ended = slices.ContainsFunc(p.flows, func(f *Flow) bool { return f.Source == o.Source && f.ended })
		return true
	})
	return ended
}
