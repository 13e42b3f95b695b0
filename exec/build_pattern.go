package exec

import (
	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/exec/pattern"
	"github.com/streamsql/streamsql/exec/unnest"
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
	default:
		return false
	}
	return true
}
