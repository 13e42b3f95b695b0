package exec

import (
	"cmp"
	"slices"
)

// holdup is why a flow does not keep up with its input, if it does not.
//
// Such a flow is behind, and so are all that read it, until they have caught up. What comes
// for them goes to backlogs, so that their inputs need not wait, and they take no part in
// the rounds of the views that they read.
type holdup struct {
	// until is the number of the last input that it is to take, or noLimit. Paused says that a
	// user has asked for that.
	until  uint64
	paused bool
	// faults has an error for each bad row of its latest step that is yet to be skipped.
	faults []error
	// awaited is the checkpoint that has to be committed before it goes on, since a replay
	// without that would take another way.
	awaited uint64
	// wholeFrom is the number of a swap that replaced a view which had fallen behind. Its inputs
	// do not agree before that, so no round is sealed.
	wholeFrom uint64

	// The rest is found by review. Barrier is the least number at which it, or a flow that
	// leads to it, is paused, and blocked says that a failure keeps input from reaching it.
	behind, blocked bool
	barrier         uint64
	// strict says that a bad row stops it, because its on_error, or that of some input on the way, says so.
	strict bool
	// trouble is the first failure here or on the way, and troubledAt the number of the latest
	// input when that was noticed.
	trouble    error
	troubledAt uint64
	// stepwise says that no output may cover more than one number, because a flow further on
	// will choose its rounds later.
	stepwise bool
}

// isHeld reports whether the flow itself has been stopped for the time being.
func (f *Flow) isHeld() bool {
	return f.until != noLimit || len(f.faults) > 0 || f.isAbandoned() || f.isHandingOver()
}

func (f *Flow) isAbandoned() bool { return f.Outbox != nil && f.Outbox.IsAbandoned() }

func (f *Flow) mayStep() bool {
	return f.isLive() && len(f.faults) == 0 && !f.isHandingOver() && f.awaited <= f.pipeline.checkpoints.committed
}

// review finds what follows, for each of the lane's flows, from the state of the others.
func (l *lane) review() {
	changed := false
	for _, f := range l.members {
		changed = f.review() || changed
	}
	if changed {
		l.regroup()
	}
	for _, f := range l.members {
		f.stepwise = f.isProvisional() && f.until != noLimit // for the readers that it is about to get
	}
	for _, f := range slices.Backward(l.members) {
		f.noteRoom()
		for _, in := range f.inputs {
			if up := in.upstream(); up != nil && f.isLive() {
				up.stepwise = up.stepwise || f.stepwise || in.isLoose()
			}
		}
	}
}

// review reports whether the flow has fallen behind or caught up. It must have been called for
// the flows that it reads.
func (f *Flow) review() (changed bool) {
	trouble, behind := f.err, f.isHeld() || f.through < f.wholeFrom
	if f.blocked, f.barrier = len(f.faults) > 0, noLimit; f.blocked {
		trouble = cmp.Or(trouble, f.faults[0])
	}
	if f.paused {
		f.barrier = f.until
	}
	f.strict = f.Strict || f.Outbox != nil && f.Outbox.Policy().Strict
	for _, in := range f.inputs {
		f.strict = f.strict || in.isStrict()
		behind = behind || f.behind && !in.backlog.isEmpty()
		if up := in.upstream(); up != nil {
			trouble, behind = cmp.Or(trouble, up.trouble), behind || up.behind
			f.blocked, f.barrier = f.blocked || up.blocked || up.err != nil, min(f.barrier, up.barrier)
		} else if err := in.interruption(); err != nil {
			trouble, f.blocked = cmp.Or(trouble, err), f.blocked || in.reading != nil && len(in.reading.receipts) > 0
		}
	}
	if trouble != nil && f.trouble == nil {
		f.troubledAt = f.pipeline.latestInput()
	}
	if f.trouble = trouble; !f.isActive() {
		f.blocked, f.barrier, behind = false, noLimit, false
	}
	f.pausedTime.Set(f.barrier != noLimit)
	changed, f.behind = f.behind != (behind || f.blocked), behind || f.blocked
	if f.hasHealthNote && !f.isSound() {
		f.setHealthNote(nil)
	}
	return changed
}

// WouldBeStrict is for a flow that is in no pipeline, and reads only views that have Strict set if they are.
func (f *Flow) WouldBeStrict() bool {
	return f.Outbox != nil && f.Outbox.Policy().Strict || slices.ContainsFunc(f.inputs, func(in *input) bool {
		if up := in.upstream(); up != nil {
			return up.Strict
		}
		return in.isStrict()
	})
}

func (in *input) isStrict() bool {
	if up := in.upstream(); up != nil {
		return up.strict
	}
	return in.Store != nil && in.Store.strict || in.Source != nil && in.Source.Options().FailOnError
}

// interruption returns why nothing more comes for an input that reads no view.
func (in *input) interruption() error {
	if in.reading != nil {
		return cmp.Or(in.reading.err, in.reading.outage())
	}
	if in.Store == nil {
		return nil
	}
	in.flow.pipeline.mu.Lock()
	defer in.flow.pipeline.mu.Unlock()
	return in.Store.err
}

// reviewAll brings the holdups up to date for a job.
func (p *Pipeline) reviewAll() {
	for _, l := range *p.lanes.Load() {
		l.review()
	}
}

func (f *Flow) pausedBy() string {
	if f.barrier != noLimit {
		for _, in := range f.lineage() {
			if in.flow.paused {
				return in.flow.Name
			}
		}
	}
	return ""
}

// isOwed reports whether the flow has yet to finish some input up to a number, and will.
func (f *Flow) isOwed(seq uint64) bool {
	isStuck := f.Outbox != nil && (f.paused || f.isAbandoned()) && !f.Outbox.hasRoom()
	return f.isActive() && !f.blocked && !isStuck && f.frontier <= min(seq, f.barrier)
}

// endIfTroubled ends a subscription, which cannot be resumed, once it has had all that came
// before a failure.
func (f *Flow) endIfTroubled() {
	if f.IsSubscription() && f.trouble != nil && f.isLive() && !f.isBusy() && !f.isOwed(f.troubledAt) {
		f.fail(f.trouble)
	}
}
