package exec

import (
	"slices"
	"time"

	"github.com/streamsql/streamsql/planner"
)

// stepState is what the parts of one step share.
type stepState struct {
	lane   *lane
	now    int64
	budget planner.Budget
	// rows is how many a flow may take, and spareRows the same for one that yields. Those have
	// the time in spare.
	rows, spareRows      int
	spare                time.Duration
	byYielding, byOthers spent
	// more says that the next step may have work without anything new arriving.
	more bool
	// retry, if not zero, is when to take the next step at the latest.
	retry time.Duration
}

func (s *stepState) retryWithin(d time.Duration) {
	if d > 0 && (s.retry == 0 || d < s.retry) {
		s.retry = d
	}
}

func (l *lane) step() *stepState {
	l.steps, l.epoch, l.began, l.rested = l.steps+1, l.epoch+1, time.Now(), time.Time{}
	s := &stepState{lane: l, budget: l.budget()}
	if err := l.Err(); err != nil {
		l.interruptAll(err)
	}
	l.review()
	l.shareOut(s)
	l.admitInput(s)
	for _, g := range l.groups {
		g.beginRound()
	}
	began := time.Now()
	for _, f := range l.members {
		f.guard(func() { f.advanceInShare(s) })
		if f.isLive() && !f.isHeld() && f.watchesClock() {
			s.retryWithin(s.budget.SourceWait)
		}
	}
	for _, g := range l.groups {
		_, awaited := g.nextRound()
		s.more = s.more || awaited
	}
	s.more = s.more || slices.ContainsFunc(l.members, (*Flow).canRefill)
	if s.more {
		l.checkpoints.work += time.Since(began)
	}
	l.observeStep(s)
	l.readings = slices.DeleteFunc(l.readings, func(r *reading) bool {
		if !r.done && !r.isWanted() {
			r.close()
		}
		return r.done
	})
	return s
}

// admitInput gives the flows what the step is to work on.
func (l *lane) admitInput(s *stepState) {
	s.byOthers.waited = l.admitCommits(s)
	l.meet(s)
	for _, r := range l.readings {
		if !r.done && r.inputs[0].flow.lane == l {
			waited, retry := r.admit(s)
			s.retryWithin(retry)
			for _, in := range r.inputs {
				s.noteWait(in.flow, waited)
			}
		}
	}
	for _, f := range l.members {
		f.guard(func() { s.noteWait(f, f.refill(s)) })
	}
}

// budget returns that of the tightest target.
func (l *lane) budget() planner.Budget {
	tightest := planner.NewBudget(time.Hour)
	for _, f := range l.members {
		if f.isLive() && f.Budget.Target < tightest.Target && !f.borrowsTarget() {
			tightest = f.Budget
		}
	}
	return tightest
}

// borrowsTarget reports whether the flow is a subscription to views. It cannot name a target,
// and the default must not overrule theirs.
func (f *Flow) borrowsTarget() bool {
	return f.IsSubscription() && !f.watchesClock() && !slices.ContainsFunc(f.inputs, func(in *input) bool {
		return in.upstream() == nil || !in.upstream().isLive()
	})
}

// watchesClock reports whether time alone can change the flow's answer.
func (f *Flow) watchesClock() bool {
	return f.traits.OnTimer || slices.ContainsFunc(f.inputs, func(in *input) bool {
		return in.Store != nil && in.Store.idles || in.Source != nil && in.Source.Options().IdleTimeout > 0
	})
}
