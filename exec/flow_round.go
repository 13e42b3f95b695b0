package exec

import (
	"cmp"
	"math"
	"slices"
)

// group is the flows that have several inputs, with all that lead to them, as far as they
// are connected.
//
// Such a flow has an answer only where all of its inputs have come equally far, and views
// cut their output wherever they like. So a group takes input in rounds, each of which has
// all of it up to some number. Input waits for its round where it enters the group, and a
// round begins once the one before has passed through all flows that feed others. Rounds
// are like steps in that no answer depends on them.
//
// A flow that is behind is a group of its own, or in none, and the views that it reads are
// stepwise. So their output can wait for its rounds as commits do.
type group struct{ flows []*Flow }

// noLimit is above the number of any input.
const noLimit = math.MaxUint64

// merges reports whether the flow has several inputs.
func (f *Flow) merges() bool { return len(f.inputs) > 1 }

// isLoose reports whether the input is a view whose output may be beyond the flow's round.
func (in *input) isLoose() bool {
	f, up := in.flow, in.upstream()
	return up != nil && f.group != nil && (f.behind || up.through > f.through)
}

// holdsUpRound reports whether a view on the way to the flow has work left that a group waits for. An
// exchange that the group reads gets no room meanwhile, so the flow must not wait for any.
func (f *Flow) holdsUpRound() bool {
	isWaiting := func(in *input) bool { return !in.waiting.isEmpty() }
	return slices.ContainsFunc(f.lineage(), func(in *input) bool {
		up := in.upstream()
		return up != nil && up.feedsGroup && (up.isBusy() || slices.ContainsFunc(up.inputs, isWaiting))
	})
}

// include adds a flow that feeds one of the group's, with the group that it is in.
func (g *group) include(feeder *Flow) {
	joining := []*Flow{feeder}
	if feeder.feedsGroup = true; feeder.group == g {
		return
	} else if feeder.group != nil {
		joining = feeder.group.flows
	}
	for _, f := range joining {
		f.group = g
	}
	g.flows = append(g.flows, joining...)
}

// beginRound starts the next round, if it is time.
func (g *group) beginRound() {
	end, _ := g.nextRound()
	for _, f := range g.flows {
		f.through = max(f.through, end)
	}
}

// nextRound returns the number at which the next round would end, or 0 if it cannot begin,
// and whether anything waits for it. Flows have different rounds just after a new one has
// connected them, and those that are behind go first.
func (g *group) nextRound() (end uint64, awaited bool) {
	through := uint64(noLimit)
	for _, f := range g.flows {
		if f.isLive() {
			through = min(through, f.through)
		}
	}
	var waiting []*delivery
	end = noLimit
	for _, f := range g.flows {
		switch {
		case !f.isLive():
		case f.through > through:
			end, awaited = min(end, f.through), true
		case f.sealed < through || f.feedsGroup && f.frontier <= through:
			return 0, false
		}
		for _, in := range f.inputs {
			if f.hasState() && (in.upstream() == nil || in.isLoose()) {
				// What has begun to come need not fit in the queue.
				end, waiting = min(end, max(in.upcoming()-1, in.waiting.latest())), in.waiting.appendAfter(waiting, f.through)
			}
		}
	}
	if len(waiting) > 0 {
		end, awaited = min(end, g.reach(waiting)), true
	}
	if end <= through {
		return 0, false
	}
	return end, awaited
}

// reach returns the number up to which some deliveries can share a round.
func (g *group) reach(waiting []*delivery) uint64 {
	slices.SortFunc(waiting, func(a, b *delivery) int { return cmp.Compare(a.seq, b.seq) })
	first, probed := waiting[0], uint64(noLimit)
	if slices.ContainsFunc(g.flows, func(f *Flow) bool { return f.stepwise }) {
		return first.seq
	}
	timed := slices.ContainsFunc(g.flows, func(f *Flow) bool { return f.needs.ReadsClock })
	end := g.flows[0].pipeline.cutFrom(first.seq)
	for _, d := range waiting {
		// A change to what is looked up must not overtake a row that came before it.
		if d.seq > first.seq && timed && millisecond(d.now) != millisecond(first.now) || d.input.feedsLookup && d.seq > probed {
			return min(end, d.seq-1)
		}
		if !d.input.lookedUp {
			probed = min(probed, d.seq)
		}
	}
	return end
}

// gather moves what has come for the flow's round to its inbox. From several inputs it
// makes fragments, what is looked up first, and the last of the round becomes whole.
func (f *Flow) gather() {
	through := f.through
	if f.group == nil {
		through = noLimit
	}
	for _, lookedUp := range [...]bool{true, false} {
		complete := true
		for _, in := range f.inputs {
			if in.lookedUp == lookedUp {
				complete = in.gather(through) && complete
			}
		}
		if !complete {
			return
		}
	}
	if f.sealed = f.through; f.merges() && f.isMidway() && f.through >= f.wholeFrom {
		f.inbox.seal(f.taken)
	}
}

// gather reports whether the input has no more to bring up to a number.
func (in *input) gather(through uint64) (complete bool) {
	f, up, loose := in.flow, in.upstream(), in.isLoose()
	for !in.waiting.isEmpty() && (up != nil && !loose || in.waiting.deliveries[0].first <= through) {
		d := in.waiting.pop()
		if f.merges() {
			d.extent = fragment
		} else {
			f.through = max(f.through, d.seq)
		}
		f.inbox.add(d)
	}
	return in.attached && (up == nil && in.backlog.isEmpty() || in.upcoming() > through)
}

// isMidway reports whether the latest input that the flow was given is not whole.
func (f *Flow) isMidway() bool {
	if n := len(f.inbox.deliveries); n > 0 {
		return f.inbox.deliveries[n-1].extent != whole
	}
	return f.taken.extent != whole
}
