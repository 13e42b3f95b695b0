package exec

import (
	"cmp"
	"context"
	"slices"
)

// acknowledged returns how many commits each store at the root of a flow has had.
func (p *Pipeline) acknowledged(flows []*Flow) []uint64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	counts := make([]uint64, len(flows))
	for i, f := range flows {
		if s := f.root().Store; s != nil {
			counts[i] = s.queue.acknowledged
		}
	}
	return counts
}

// Patience is whether to wait for sources that a lack of disk has paused.
type Patience bool

// The kinds of patience.
const (
	AwaitPaused Patience = true
	SkipPaused  Patience = false
)

// Settle waits until the flows have seen every write that is acknowledged by now,
// and all of their bounded sources. It returns the error of each, or nil.
func (p *Pipeline) Settle(ctx context.Context, patience Patience, flows ...*Flow) ([]error, error) {
	var (
		written []uint64
		epoch   uint64
		errs    []error
	)
	err := p.do(ctx, func() bool {
		if written == nil {
			written = p.acknowledged(flows)
		}
		if epoch == 0 {
			for i, f := range flows {
				if f.awaitsInput(written[i], patience == AwaitPaused || !p.IsPaused()) {
					return false
				}
			}
			epoch = p.epoch
		}
		if slices.ContainsFunc(flows, func(f *Flow) bool { return !f.isSettled(epoch) }) {
			return false
		}
		for _, f := range flows {
			errs = append(errs, f.err)
		}
		return true
	})
	return errs, err
}

// upstream returns the flow whose view f reads, or nil.
func (f *Flow) upstream() *Flow {
	if f.Store == nil {
		return nil
	}
	return f.Store.writer
}

// root returns the first flow of the chain that feeds f.
func (f *Flow) root() *Flow {
	for f.upstream() != nil {
		f = f.upstream()
	}
	return f
}

// awaitsInput reports whether some of the given number of commits, a replay or, with
// bounded, a bounded source has yet to enter the chain that feeds f.
func (f *Flow) awaitsInput(commits uint64, bounded bool) bool {
	if !f.isLive() {
		return false
	}
	if up := f.upstream(); up != nil {
		return up.awaitsInput(commits, bounded)
	}
	if r := f.reading; r != nil {
		return r.feed != nil && !r.done && (bounded && r.source.Bounded || len(r.receipts) > 0)
	}
	return f.Store != nil && f.Store.admitted < commits
}

func (f *Flow) isSettled(epoch uint64) bool {
	for ; f != nil && f.isLive(); f = f.upstream() {
		if !f.isPast(epoch) {
			return false
		}
	}
	return true
}

// Drain waits until the reader of a flow's outbox is done with all that is in it by
// now. It returns the flow's error as its first result.
func (p *Pipeline) Drain(ctx context.Context, f *Flow) (failure, err error) {
	written, _ := f.Outbox.Counts()
	err = p.do(ctx, func() bool {
		_, done := f.Outbox.Counts()
		abandoned := f.Outbox.failure()
		failure = cmp.Or(f.err, abandoned)
		return done >= written && f.Outbox.hasResumed() || abandoned != nil
	})
	return failure, err
}

// Finish ends a flow's outbox well once the flow has settled.
func (p *Pipeline) Finish(ctx context.Context, f *Flow) error {
	if _, err := p.Settle(ctx, AwaitPaused, f); err != nil {
		return err
	}
	return p.do(ctx, func() bool {
		if f.isLive() {
			f.end()
		}
		return true
	})
}
