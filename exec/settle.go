package exec

import (
	"cmp"
	"context"
	"slices"
	"time"
)

// Patience is whether to wait for sources that a lack of disk has paused.
type Patience bool

// The kinds of patience.
const (
	AwaitPaused Patience = true
	SkipPaused  Patience = false
)

// Settled says why a flow is not current, if it is not.
type Settled struct {
	Err error
	// PausedBy is the name of the flow, or of one on the way to it, that is paused.
	PausedBy string
}

// Settle waits until the flows have seen every write that is acknowledged by now,
// all of their bounded sources, and the time that it is now. It does not wait for what a
// pause or a failure holds up.
func (p *Pipeline) Settle(ctx context.Context, patience Patience, flows ...*Flow) ([]Settled, error) {
	var all []Settled
	p.mu.Lock()
	seq, now, entered := p.seq, p.readClock(), false
	p.mu.Unlock()
	err := p.observe(ctx, func() bool {
		if !entered {
			latest, ended := readToEnd(flows, patience == AwaitPaused || !p.IsPaused())
			clocks := clocksOf(flows)
			if entered = ended && !slices.ContainsFunc(clocks, func(in *input) bool { return in.awaitsTick(now) }); !entered {
				return false
			}
			if seq = max(seq, latest); len(clocks) > 0 {
				seq = p.latestInput() // with their ticks
			}
		}
		if slices.ContainsFunc(flows, func(f *Flow) bool { return f.isOwed(seq) }) {
			return false
		}
		for _, f := range flows {
			all = append(all, Settled{f.trouble, f.pausedBy()})
			f.leaveHealthNote()
		}
		return true
	})
	if err == nil && slices.ContainsFunc(all, func(s Settled) bool { return s.Err != nil }) {
		// A failure tells how far its input has come, and a repair may build on that.
		_ = p.Sync() // the first error is the one to tell
	}
	return all, err
}

// readToEnd reports whether all replays and, with bounded, all bounded sources have
// entered the pipeline on their way to some flows. It returns the number of the last.
func readToEnd(flows []*Flow, bounded bool) (latest uint64, ended bool) {
	for _, f := range flows {
		for _, in := range f.roots() {
			r := in.reading
			if r == nil || r.feed == nil || !f.isLive() {
				continue
			}
			unread := !r.done && bounded && r.source.Bounded && f.barrier == noLimit && !r.isPaused() && !f.isAbandoned() && r.outage() == nil
			if in.flow.isLive() && (r.isReplaying() || unread) && !f.blocked {
				return 0, false
			}
			latest = max(latest, r.seq)
		}
	}
	return latest, true
}

// clocksOf returns the inputs that tell the time to the timers on the way to some flows,
// unless those are held up.
func clocksOf(flows []*Flow) (clocks []*input) {
	for _, f := range flows {
		if !f.isTicking() {
			continue
		}
		for _, in := range f.lineage() {
			if in.index == 0 && in.flow.traits.OnTimer && in.flow.isTicking() {
				clocks = append(clocks, in.flow.roots()...)
			}
		}
	}
	return clocks
}

func (f *Flow) isTicking() bool {
	return f.isLive() && !f.isHeld() && !f.blocked && f.barrier == noLimit
}

// awaitsTick reports whether a root input has yet to be given a time as late as now, and will be.
func (in *input) awaitsTick(now int64) bool {
	p := in.flow.pipeline
	if !in.flow.isTicking() {
		return false
	}
	if r := in.reading; r != nil {
		isStopped := r.feed == nil || r.done || r.isPaused() || r.isJournaled() && p.IsPaused() || r.isAhead()
		return !isStopped && r.isOwedTick(now)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return in.Store != nil && millisecond(now) > millisecond(in.Store.now)
}

// Drain waits until the reader of a flow's outbox is done with all whole output in it by
// now. It returns the flow's error as its first result. A reader that may have been paused
// for being stuck gets only a moment.
func (p *Pipeline) Drain(ctx context.Context, f *Flow) (failure, err error) {
	written, asked := f.Outbox.hasten(), time.Now()
	err = p.observe(ctx, func() bool {
		abandoned := f.Outbox.Failure()
		failure = cmp.Or(f.trouble, abandoned)
		return f.Outbox.isDoneWith(written) && f.Outbox.isAtRest() || abandoned != nil || f.paused && time.Since(asked) > tidyingInterval
	})
	return failure, err
}

// Finish ends a flow's outbox well once the flow has settled.
func (p *Pipeline) Finish(ctx context.Context, f *Flow) error {
	if _, err := p.Settle(ctx, AwaitPaused, f); err != nil {
		return err
	}
	return p.do(ctx, func() bool {
		if f.isLive() && !f.running {
			f.end()
		}
		return !f.running
	})
}
