package exec

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/exec/source"
	"github.com/streamsql/streamsql/sql"
)

// amend makes a change that the journal does not hold, and returns once a checkpoint does.
// The change is tried between steps until it is done or refused. Whatever must not work with
// it before then has to await nextCheckpoint.
func (p *Pipeline) amend(ctx context.Context, change func() (done bool, refusal error)) error {
	var (
		number  uint64
		refusal error
	)
	err := p.do(ctx, func() (done bool) {
		if refusal = p.Err(); refusal == nil {
			done, refusal = change()
		}
		if done {
			number = max(p.nextCheckpoint(), p.checkpoints.wanted)
		}
		return done || refusal != nil
	})
	if err != nil || refusal != nil {
		return cmp.Or(err, refusal)
	}
	committed := false
	err = p.do(context.WithoutCancel(ctx), func() bool {
		committed = p.checkpoints.committed >= number
		return committed || p.Err() != nil
	})
	if err != nil || committed {
		return err
	}
	return p.Err()
}

// nextCheckpoint asks for one, and returns its number. That is 0 unless the pipeline is durable.
func (p *Pipeline) nextCheckpoint() uint64 {
	if !p.IsDurable() {
		return 0
	}
	p.checkpoints.wanted = p.checkpoints.begun + 1
	return p.checkpoints.wanted
}

// stopHere keeps all input so far from sharing a step with any that follows, and returns the
// number of the latest. The pipeline's mutex must be held.
func (p *Pipeline) stopHere() uint64 {
	p.stops = append(p.pendingStops(), p.seq)
	return p.seq
}

// Pause stops an object's flow after all input so far, or else the readings of its source.
func (p *Pipeline) Pause(ctx context.Context, o *Object) error {
	return p.amend(ctx, func() (bool, error) {
		p.mu.Lock()
		defer p.mu.Unlock()
		if f := o.Flow; f == nil {
			o.paused = true
		} else if !f.paused {
			f.paused, f.until = true, p.stopHere()
		}
		return true, nil
	})
}

// IsSourcePaused reports whether Pause holds for an object without a flow.
func (p *Pipeline) IsSourcePaused(o *Object) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return o.paused
}

// ErrStateLost is why a flow cannot be resumed after a failure that has spoilt its state.
var ErrStateLost = errors.New("its state was lost when it failed")

// Resume undoes Pause, and tries again what has failed: an object's flow with the sources
// that it reads, or else all that reads the object. With skip, each that has stopped at a
// bad record or row rejects that. It reports whether there was any.
func (p *Pipeline) Resume(ctx context.Context, o *Object, skip bool) (skipped bool, err error) {
	err = p.amend(ctx, func() (bool, error) {
		flows := []*Flow{o.Flow}
		if o.Flow == nil {
			flows = p.flowsFrom(o)
		} else if o.Flow.err != nil {
			return false, ErrStateLost
		}
		for _, f := range flows {
			if len(f.faults) > 0 && f.strict && !skip {
				return false, sql.AsError(f.faults[0], sql.DataException).Prefixed("%q would stop at the same row again: ", f.Name).
					WithHint("Use RESUME SKIP to reject the row, or replace the view.")
			}
		}
		for _, f := range flows {
			skipped = f.resume(o, skip) || skipped
		}
		p.mu.Lock()
		defer p.mu.Unlock()
		if o.paused = false; o.Flow == nil && o.Store != nil {
			o.Store.err = lasting(o.Store.err)
		}
		return true, nil
	})
	return skipped, err
}

// flowsFrom returns those to which a stream or table leads.
func (p *Pipeline) flowsFrom(o *Object) []*Flow {
	return slices.DeleteFunc(slices.Clone(p.flows), func(f *Flow) bool { return !f.isLive() || !slices.ContainsFunc(f.roots(), o.isReadBy) })
}

// resume is the flow's part of resuming an object.
func (f *Flow) resume(o *Object, skip bool) (skipped bool) {
	awaited := f.pipeline.nextCheckpoint()
	if skipped = len(f.faults) > 0; skipped {
		if f.faults, f.awaited = f.faults[1:], awaited; !f.strict {
			f.faults = nil
		}
	}
	if f == o.Flow && f.paused {
		f.paused, f.until, f.awaited = false, noLimit, awaited
	}
	for _, in := range f.inputs {
		if r := in.reading; r != nil && r.err != nil && (f == o.Flow || o.isReadBy(in)) {
			if bad, ok := errors.AsType[*source.BadRecord](r.err); ok && skip {
				r.skipped, skipped = bad.Skip(r.skipped), true
			}
			r.reopen(r.bookmark())
		}
	}
	return skipped
}

// readingsOf returns those of a source that have not come to its end.
func (p *Pipeline) readingsOf(s *source.Source) (all []*reading) {
	for _, f := range p.flows {
		for _, in := range f.inputs {
			if r := in.reading; f.isLive() && s.Is(in.Source) && !r.progress.Ended && !slices.Contains(all, r) {
				all = append(all, r)
			}
		}
	}
	return all
}

// Seek moves the readings of a source, and returns how many there are. Those that had failed
// try again.
func (p *Pipeline) Seek(ctx context.Context, s *source.Source, positions map[string]connector.Position) (moved int, err error) {
	return p.move(ctx, s, func(r *reading) ([]byte, error) { return r.source.Seek(r.bookmark(), positions) })
}

// Advance raises the watermarks in the readings of a source, and returns how many there are. It
// waits until those that are running have told their flows.
func (p *Pipeline) Advance(ctx context.Context, s *source.Source, watermark int64) (moved int, err error) {
	moved, err = p.move(ctx, s, func(r *reading) ([]byte, error) { return r.source.Advance(r.bookmark(), watermark) })
	if err != nil {
		return 0, err
	}
	return moved, p.observe(ctx, func() bool {
		return !slices.ContainsFunc(p.readingsOf(s), func(r *reading) bool {
			return r.isOwedWatermark() && r.isAwaited() && !r.isAhead() && !p.IsPaused()
		})
	})
}

// move has each reading of a source go on from another bookmark.
func (p *Pipeline) move(ctx context.Context, s *source.Source, to func(*reading) ([]byte, error)) (moved int, err error) {
	err = p.amend(ctx, func() (bool, error) {
		readings := p.readingsOf(s)
		bookmarks := make([][]byte, len(readings))
		for i, r := range readings {
			if r.isReplaying() {
				r.start()
				return false, nil
			} else if len(r.receipts) > 0 {
				return false, sql.Errorf(sql.ObjectNotInPrerequisiteState, "it has yet to give again what it gave before the restart").
					WithDetail("That failed: %v.", r.err).WithHint("Put the input back, or set its new place, and resume the stream.")
			}
			var err error
			if bookmarks[i], err = to(r); err != nil {
				return false, err
			}
		}
		for i, r := range readings {
			r.reopen(bookmarks[i])
		}
		moved = len(readings)
		return true, nil
	})
	return moved, err
}

// SeekStore is Seek for an object whose store is loaded from a source, and is not being written
// to. It also gives the object another definition.
func (p *Pipeline) SeekStore(ctx context.Context, o *Object, from *source.Source, positions map[string]connector.Position, definition []byte) error {
	return p.amend(ctx, func() (bool, error) {
		s := o.Store
		bookmark, ended, failure := p.Loaded(s)
		if ended && failure == nil {
			return false, sql.Errorf(sql.ObjectNotInPrerequisiteState, "it has been read to its end").WithHint("Drop it and create it again.")
		}
		bookmark, err := from.Seek(bookmark, positions)
		if err != nil {
			return false, err
		}
		p.mu.Lock()
		defer p.mu.Unlock()
		s.bookmark, s.err, o.Definition = bookmark, lasting(s.err), definition
		return true, nil
	})
}
