package exec

import (
	"cmp"
	"context"
	"slices"

	"github.com/streamsql/streamsql/exec/source"
	"github.com/streamsql/streamsql/sql"
)

// goal is how far FLUSH wants an input's source to be read.
type goal struct {
	input *input
	end   source.End
	// feed is the one that has measured the end, unless that is a log's and holds for any.
	feed *source.Feed
}

// ReadToPresent waits until the sources that do not end, and can tell how far they go, have given
// all that they have by now. It does not wait for what a pause or a failure holds up, and not for
// long in an outage. Unless only is nil, it waits for no other source.
func (p *Pipeline) ReadToPresent(ctx context.Context, only *source.Source) error {
	goals, err := p.presentGoals(ctx, only)
	if err != nil || len(goals) == 0 {
		return err
	}
	var outage error
	err = p.observe(ctx, func() bool {
		goals = slices.DeleteFunc(goals, goal.isMet)
		// What is left may be ahead of a source that goes on giving.
		hurried := !slices.ContainsFunc(goals, func(g goal) bool { return !g.input.reading.isAhead() })
		for _, g := range goals {
			r := g.input.reading
			if outage = cmp.Or(outage, r.feed.OutageFor(outagePatience)); hurried && !r.hurried {
				r.hurried = true
				p.wake()
			}
		}
		return len(goals) == 0 || outage != nil
	})
	return cmp.Or(err, outage)
}

func (p *Pipeline) presentGoals(ctx context.Context, only *source.Source) (goals []goal, err error) {
	err = p.observe(ctx, func() bool {
		for _, r := range p.readings {
			for _, in := range r.inputs {
				if (only == nil || only.Is(r.source)) && !in.flow.IsSubscription() && r.feed != nil && !r.done && !r.source.Bounded && r.source.Queryable() {
					goals = append(goals, goal{input: in, feed: r.feed})
				}
			}
		}
		goals = slices.DeleteFunc(goals, goal.isHeldUp)
		return true
	})
	if err != nil {
		return nil, err
	}
	ends := map[*source.Feed]source.End{}
	for i := range goals {
		g := &goals[i]
		if ends[g.feed] == nil {
			if ends[g.feed], err = g.feed.PresentEnd(ctx); err != nil {
				return nil, sql.AsError(err, sql.IOError).Prefixed("stream %q: ", g.input.Source.Name)
			}
		}
		if g.end = ends[g.feed]; g.input.Source.IsLog() {
			g.feed = nil
		}
	}
	return goals, nil
}

func (g goal) isHeldUp() bool {
	f, r := g.input.flow, g.input.reading
	return r.feed == nil || r.done || r.isPaused() || !f.isLive() || f.blocked || f.barrier != noLimit || f.isAbandoned()
}

// isMet is also true if another feed cannot be compared, after the reading was moved or reconnected.
func (g goal) isMet() bool {
	feed := g.input.reading.feed
	return g.isHeldUp() || g.feed != nil && g.feed != feed || feed.HasReached(g.end)
}
