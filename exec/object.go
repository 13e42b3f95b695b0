package exec

import (
	"context"
	"slices"

	"github.com/streamsql/streamsql/exec/result"
	"github.com/streamsql/streamsql/exec/source"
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
	// Leading has Open rebuild it before all that were defined earlier.
	Leading bool

	// The pipeline's mutex guards these. Marks says which bad records of the Source have
	// been reported, and queried is the bookmark at which the latest query of it stopped.
	marks   map[markSite]int64
	queried []byte
	// paused says that the Source is not to be read for any flow.
	paused bool
	// provisional marks the new view of a Replacement.
	provisional bool
}

func (o *Object) isReadBy(in *input) bool {
	return o.Store != nil && in.Store == o.Store || o.Source.Is(in.Source)
}

// The first ids are not those of objects.
const (
	rejectsID     = 1
	rejectStoreID = 2
	reservedIDs   = 15
)

// Where the spaces of an object's parts begin.
const (
	rowsPart       = 0
	historyPart    = rowsPart + result.Parts
	outboxPart     = historyPart + result.Parts
	differencePart = outboxPart + 1
	tokensPart     = differencePart + result.Parts
	statePart      = 16
	// laterHistoriesPart is for those of a flow's inputs after the first.
	laterHistoriesPart = 1 << 24
	backlogsPart       = 1 << 25
)

func (f *Flow) space(part uint32) storage.Space { return storage.Space{Object: f.ID, Part: part} }

// NewID returns an id that nothing in the pipeline or its folder has had.
func (p *Pipeline) NewID() uint64 { return p.lastID.Add(1) }

// SkipID keeps NewID from returning one that was given out elsewhere, and any below it.
func (p *Pipeline) SkipID(id uint64) {
	for last := p.lastID.Load(); last < id && !p.lastID.CompareAndSwap(last, id); {
		last = p.lastID.Load()
	}
}

// drop needs the pipeline's mutex.
func (p *Pipeline) drop(dropped []*Object) {
	p.objects = slices.DeleteFunc(p.objects, func(o *Object) bool { return slices.Contains(dropped, o) })
	for _, o := range dropped {
		p.checkpoints.dropped = append(p.checkpoints.dropped, o.ID)
	}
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
	f.since, f.through, f.taken.now = p.seq, p.seq, millisecond(p.readClock())
	if up := f.inputs[0].upstream(); up != nil && !f.merges() && (f.Outbox == nil || f.ID == 0) {
		f.since = min(f.since, max(up.barrier, up.since)) // it need not wait for a paused view that has an answer
		f.through = f.since
	}
	p.flows = append(p.flows, f)
	p.regroup()
	for _, in := range f.inputs {
		in.begin()
	}
}

// join gives an input a reading of its source.
func (p *Pipeline) join(in *input) {
	i := slices.IndexFunc(p.readings, func(r *reading) bool {
		if r.source != in.Source || !r.isFresh() {
			return false
		}
		other := r.inputs[0].flow
		// A bad record is to stop only the flows that read the bad part of it.
		return other == in.flow || !other.Alone && !in.flow.Alone && other.lane == in.flow.lane && !in.Source.Options().FailOnError
	})
	if i < 0 {
		i, p.readings = len(p.readings), append(p.readings, &reading{pipeline: p, source: in.Source})
	}
	p.readings[i].add(in)
}

// Start begins to read the sources of the flows that were added since it was last
// called. Those of one source share one reading of it.
func (p *Pipeline) Start(ctx context.Context) error {
	return p.do(ctx, func() bool {
		for _, r := range p.readings {
			r.start()
		}
		return true
	})
}

// Release stops the work of an object that was dropped. Its outbox, and the
// subscriptions that read it, end with the given error.
func (p *Pipeline) Release(o *Object, cause error) {
	// This fails only if the pipeline is closed, which has ended all flows.
	_ = p.do(context.Background(), func() bool {
		readers := slices.DeleteFunc(slices.Clone(p.flows), func(f *Flow) bool { return !f.isLive() || !slices.ContainsFunc(f.inputs, o.isReadBy) })
		if isRunning(o.Flow) || slices.ContainsFunc(readers, isRunning) {
			return false
		}
		if s := o.Store; s != nil {
			p.mu.Lock()
			// A prepared statement may hold on to the store for long.
			s.gone, s.version, s.former = cause, result.Empty(s.version.Layout), nil
			rest(&s.disk, nil)
			p.mu.Unlock()
		}
		if o.Flow != nil {
			p.remove(o.Flow, cause)
		}
		for _, f := range readers {
			f.fail(cause)
		}
		for _, r := range p.readings {
			if r.source.Is(o.Source) {
				r.close()
			}
		}
		return true
	})
}

// Unsubscribe takes a flow out of the pipeline, and ends its outbox with an error.
func (p *Pipeline) Unsubscribe(f *Flow, cause error) {
	_ = p.do(context.Background(), func() bool { // as in Release
		if !f.running {
			p.remove(f, cause)
		}
		return !f.running
	})
}

func (p *Pipeline) remove(f *Flow, cause error) {
	if f.fail(cause); f.Outbox != nil {
		f.Outbox.abandon(cause)
		f.Outbox.release()
	}
	f.dropDifference()
	f.noteFrontier()
	p.flows = slices.DeleteFunc(p.flows, func(o *Flow) bool { return o == f })
	isIts := func(in *input) bool { return in.flow == f }
	for _, in := range f.inputs {
		if r := in.reading; in.Store != nil {
			in.Store.readers = slices.DeleteFunc(in.Store.readers, isIts)
		} else if r != nil {
			if r.inputs = slices.DeleteFunc(r.inputs, isIts); len(r.inputs) == 0 {
				r.close()
			}
		}
	}
	p.regroup()
}

// Abandon says that the reader of a flow's outbox has stopped. The flow stays in the
// pipeline, where its status shows why. After an Interruption it falls behind, and
// keeps its output for the next reader.
func (p *Pipeline) Abandon(f *Flow, cause error) {
	_ = p.do(context.Background(), func() bool { // as in Release
		if f.Outbox.abandon(cause); lasting(cause) != nil {
			f.whenIdle(func() { f.fail(cause) })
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
		ended = slices.ContainsFunc(p.flows, func(f *Flow) bool {
			return slices.ContainsFunc(f.inputs, func(in *input) bool { return in.Source == o.Source && (f.ended || in.taken.Ended) })
		})
		return true
	})
	return ended
}

// Redirect is for the rebuild of Open: it binds what was bound to a stand-in to the view that
// has replaced that.
func (p *Pipeline) Redirect(standIn, view *Store) {
	for _, o := range p.objects {
		for i := 0; o.Flow != nil && i < len(o.Flow.inputs); i++ {
			if in := o.Flow.inputs[i]; in.Store == standIn {
				in.Store = view
			}
		}
	}
}

// sortFlows puts each after those that it reads.
func (p *Pipeline) sortFlows() {
	sorted, placed := make([]*Flow, 0, len(p.flows)), map[*Flow]bool{nil: true}
	for _, f := range p.flows {
		placed[f] = false
	}
	var place func(*Flow)
	place = func(f *Flow) {
		if done, known := placed[f]; known && !done {
			placed[f] = true
			for _, in := range f.inputs {
				place(in.upstream())
			}
			sorted = append(sorted, f)
		}
	}
	for _, f := range p.flows {
		place(f)
	}
	p.flows = sorted
}
