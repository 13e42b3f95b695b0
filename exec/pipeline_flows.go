package exec

import (
	"context"
	"slices"
)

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
	if up := f.inputs[0].upstream(); up != nil && !f.merges() && (f.Outbox == nil || f.IsSubscription()) {
		f.since = min(f.since, max(up.barrier, up.since)) // it need not wait for a paused view that has an answer
		f.through = f.since
	}
	p.flows = append(p.flows, f)
	p.regroup()
	for _, in := range f.inputs {
		in.begin()
	}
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

// regroup follows a change to the flows. It tells each what those further on need of it.
func (p *Pipeline) regroup() {
	p.noteFollowers()
	for _, f := range p.flows {
		f.needs, f.feedsGroup, f.feedsLookup, f.group = f.traits, false, false, nil
		f.lane = p.laneOf(f.Lane)
	}
	for _, f := range slices.Backward(p.flows) {
		if f.merges() && f.group == nil {
			f.group = &group{[]*Flow{f}}
		}
		for _, in := range f.inputs {
			in.feedsLookup = in.lookedUp || f.feedsLookup
			up := in.upstream()
			if up == nil {
				continue
			}
			if up.needs, up.feedsLookup = up.needs.With(f.needs), up.feedsLookup || in.feedsLookup; f.group != nil && !f.behind {
				f.group.include(up)
			}
		}
	}
	for _, l := range *p.lanes.Load() {
		l.members, l.groups = nil, nil
	}
	for _, f := range p.flows {
		l := f.lane
		if l.members = append(l.members, f); f.group == nil {
			f.gather()
		} else if !slices.Contains(l.groups, f.group) {
			l.groups = append(l.groups, f.group)
		}
	}
}
