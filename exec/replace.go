package exec

import (
	"cmp"
	"context"
	"slices"

	"github.com/streamsql/streamsql/exec/result"
	"github.com/streamsql/streamsql/exec/source"
	"github.com/streamsql/streamsql/sql"
)

// Replacement is a view on its way to take the place of another.
//
// The new one is provisional: checkpoints hold it so that it can spill, but a restart drops
// it. While it catches up, the output of both is added up to their difference. Then both stop,
// one checkpoint makes the swap, and the readers get the difference as the effect of a number
// that no input has.
type Replacement struct {
	pipeline *Pipeline
	old, new *Flow
	objects  [2]*Object

	// earlier has the rows of the old view from before, which cursor is yet to add.
	earlier *Rows
	cursor  *result.Cursor
	// follows says that the new flow's floor still rises as the old view closes windows.
	follows bool
	// seq is the number of the swap, once it is chosen.
	seq     uint64
	swapped bool
}

// Replace starts a view beside the one that it is to replace. With keep, it takes over the
// closed windows of that. The caller must Close the replacement, and then Release the view
// that is left over.
func (p *Pipeline) Replace(ctx context.Context, old, next *Object, keep bool) (*Replacement, error) {
	r := &Replacement{pipeline: p, old: old.Flow, new: next.Flow, objects: [2]*Object{old, next}}
	err := r.await(ctx, func() (bool, error) {
		if r.old.replacement != nil {
			return false, sql.Errorf(sql.ObjectInUse, "it is being replaced already")
		}
		if _, err := r.checkReaders(); err != nil || r.old.running || r.old.difference != nil {
			return false, err
		}
		p.mu.Lock()
		defer p.mu.Unlock()
		next.provisional, r.new.Alone, r.old.replacement, r.new.replacement = true, true, r, r
		p.objects = append(p.objects, next)
		p.add(r.new)
		r.beginDifference(keep)
		for _, in := range r.new.roots() {
			if in.reading != nil {
				in.reading.start()
			}
		}
		return true, nil
	})
	return r, err
}

// await tries something between steps until it is done, or it or the new flow has failed.
func (r *Replacement) await(ctx context.Context, try func() (bool, error)) error {
	var refusal error
	err := r.pipeline.do(ctx, func() (done bool) {
		if refusal = r.failure(); refusal == nil {
			done, refusal = try()
		}
		return done || refusal != nil
	})
	return cmp.Or(err, refusal)
}

func (r *Replacement) failure() error {
	p, f := r.pipeline, r.new
	isPaused := func(in *input) bool { return in.reading != nil && !in.reading.done && in.reading.isPaused() }
	if f.pausedBy() != "" || slices.ContainsFunc(f.inputs, isPaused) {
		return sql.Errorf(sql.ObjectNotInPrerequisiteState, "the new query cannot catch up while its input is paused").WithHint("Resume that first.")
	}
	return cmp.Or(p.Err(), f.trouble, f.err)
}

// CatchUp waits until the new view has come about as far as the old.
func (r *Replacement) CatchUp(ctx context.Context) error {
	if err := r.readAsFar(ctx, func() {}); err != nil {
		return err
	}
	if _, err := r.pipeline.Settle(ctx, AwaitPaused, r.new); err != nil {
		return err
	}
	return r.await(ctx, r.isPrepared)
}

// readAsFar waits until the new flow has read of each source what the old has after a change.
func (r *Replacement) readAsFar(ctx context.Context, change func()) error {
	var goals map[*reading][]source.PartitionStatus
	return r.await(ctx, func() (bool, error) {
		if goals == nil {
			change()
			goals = r.goals()
		}
		for reading, partitions := range goals {
			if !reading.done && !reading.feed.HasRead(partitions) {
				return false, nil
			}
		}
		return true, nil
	})
}

func (r *Replacement) goals() map[*reading][]source.PartitionStatus {
	goals := map[*reading][]source.PartitionStatus{}
	for _, in := range r.new.inputs {
		for _, was := range r.old.inputs {
			if in.Source.Is(was.Source) && was.reading != nil && was.reading.feed != nil && !in.Source.Bounded {
				goals[in.reading] = was.reading.feed.Partitions()
			}
		}
	}
	return goals
}

// isPrepared reports whether nothing is left to read of the old view's stored rows.
func (r *Replacement) isPrepared() (bool, error) {
	for _, in := range r.readers() {
		f := in.flow
		if !f.isLive() || in.attached && !slices.Contains(in.Store.pinnedBy, in) {
			continue
		}
		if f.blocked || f.isAbandoned() || !in.attached && r.old.isLive() && !r.old.isOwed(noLimit) {
			return false, sql.Errorf(sql.ObjectNotInPrerequisiteState, "%q is held up before the end of the rows that it starts from", f.Name).
				WithHint("Resume what holds it up, or drop it.")
		}
		return false, nil
	}
	return r.cursor == nil, nil
}

// readers returns the inputs that are bound to the old view, of flows that have stopped too.
func (r *Replacement) readers() (all []*input) {
	for _, f := range r.pipeline.flows {
		for _, in := range f.inputs {
			if in.Store == r.old.View {
				all = append(all, in)
			}
		}
	}
	return all
}

// Swap makes the new view take the place of the old, and returns once that is sure to be so
// after a crash. No reader of the old one may be added meanwhile.
//
// StandIn, if not nil, takes the old one's place among the objects, and the dropped ones go as
// they would by Define. A subscription that cannot follow ends, and a provisional reader fails
// with again.
func (r *Replacement) Swap(ctx context.Context, standIn *Object, dropped []*Object, again error) error {
	if err := r.stop(ctx); err != nil {
		return err
	}
	leaving, err := r.check(ctx)
	if err != nil {
		return err
	}
	return r.pipeline.amend(ctx, func() (bool, error) {
		if err := r.failure(); err != nil {
			return false, err
		}
		outOfStep, err := r.outOfStep()
		if err != nil {
			return false, err
		}
		for _, f := range outOfStep {
			f.wholeFrom = r.seq
		}
		for f, cause := range leaving {
			if !f.IsSubscription() {
				cause = again
			}
			f.whenIdle(func() { f.fail(cause) })
		}
		r.swap(standIn, dropped)
		return true, nil
	})
}

// stop brings both flows to a halt, after the same input where they can be.
func (r *Replacement) stop(ctx context.Context) error {
	p := r.pipeline
	if err := r.await(ctx, r.isPrepared); err != nil {
		return err
	}
	stopNew := func() {
		r.new.until = p.stopHere()
		r.seq = p.record(beginRecord(stopKind, int64(r.new.until)))
	}
	err := r.readAsFar(ctx, func() {
		apart := len(r.goals()) > 0
		p.mu.Lock()
		defer p.mu.Unlock()
		if r.old.until = min(r.old.until, p.stopHere()); !apart {
			stopNew()
		}
	})
	if err != nil {
		return err
	}
	return r.await(ctx, func() (bool, error) {
		if r.seq == 0 {
			p.mu.Lock()
			stopNew()
			p.mu.Unlock()
			p.wake()
		}
		if r.old.running || r.new.running || r.old.isOwed(r.old.until) || r.new.isOwed(r.new.until) {
			return false, nil
		}
		r.old.awaited = noLimit
		return true, nil
	})
}

func (r *Replacement) swap(standIn *Object, dropped []*Object) {
	p, old, f := r.pipeline, r.old, r.new
	for _, in := range r.readers() {
		in.Store = f.View
	}
	f.View.readers, old.View.readers, old.held = old.View.readers, nil, nil
	f.replacement, f.until, f.awaited, r.swapped = nil, noLimit, p.nextCheckpoint(), true

	p.mu.Lock()
	defer p.mu.Unlock()
	if d := f.difference; d != nil {
		d.Seq, d.Now, d.Progress = r.seq, p.latestTime, old.View.progress
		f.frontier = min(f.frontier, r.seq)
	}
	if standIn != nil {
		p.objects = slices.Insert(p.objects, slices.Index(p.objects, r.objects[0]), standIn)
	}
	p.drop(append(dropped, r.objects[0]))
	// A restart has to make it after all that were bound to the old one.
	p.objects = append(slices.DeleteFunc(p.objects, func(o *Object) bool { return o == r.objects[1] }), r.objects[1])
	r.objects[1].provisional = false
	p.sortFlows()
	p.regroup()
}

// Close gives up a replacement that has not been swapped in, and reports whether it has been.
func (r *Replacement) Close() (swapped bool) {
	p := r.pipeline
	_ = p.do(context.Background(), func() bool { // as in Release
		if r.new.running {
			return false
		}
		if r.endReading(); r.old.replacement != r || r.swapped {
			return true
		}
		if r.old.replacement, r.new.replacement = nil, nil; r.old.awaited == noLimit {
			r.old.awaited = 0
		}
		if !r.old.paused {
			r.old.until = noLimit
		}
		p.mu.Lock()
		defer p.mu.Unlock()
		p.drop(r.objects[1:])
		return true
	})
	return r.swapped
}
