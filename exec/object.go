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
			holdSnapshot(&s.disk, nil)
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
