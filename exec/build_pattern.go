package exec

import (
	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/exec/pattern"
	"github.com/streamsql/streamsql/exec/unnest"
	"github.com/streamsql/streamsql/exec/volatile"
	"github.com/streamsql/streamsql/planner"
)

func (d *dataflow) buildPattern(n planner.Node, next operator.Operator) bool {
	switch n := n.(type) {
	case *planner.Unnest:
		u := unnest.New(d.to("unnest", next), n, d.state, d.unnests)
		d.unnests = append(d.unnests, u)
		d.build(n.Input, u)
	case *planner.Match:
		d.build(n.Input, pattern.New(d.to("match", next), n, d.state))
	case *planner.Temporal:
		d.build(n.Input, volatile.NewFilter(d.to("temporal_filter", next), n, d.state))
		if n.Ticks != nil {
			d.connect(n.Ticks, d.to("clock", volatile.Ticks{}))
		}
	case *planner.Draw:
		draw := volatile.NewDraw(d.to("draw", next), n, &d.seed, len(d.draws))
		d.draws = append(d.draws, draw)
		d.build(n.Input, draw)
	default:
		return false
	}
	return true
}

// buildLimited is build for the input of a limit. The functions that feed nothing else stop
// once that is full, or the query would never get to its other leaves.
func (d *dataflow) buildLimited(n planner.Node, l *operator.Limit) {
	next := len(d.unnests)
	for d.build(n, l); ; {
		switch node := n.(type) {
		case *planner.Project:
			n = node.Input
		case *planner.Filter:
			n = node.Input
		case *planner.Unnest:
			d.unnests[next].Limit = l
			n, next = node.Input, next+1
		default:
			return
		}
	}
}
