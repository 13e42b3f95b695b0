package exec

import (
	"github.com/streamsql/streamsql/exec/aggregate"
	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/planner"
)

func (d *dataflow) buildGrouping(n planner.Node, next operator.Operator) bool {
	e, ok := n.(*planner.Expand)
	if ok {
		d.build(e.Input, aggregate.NewExpand(d.to("grouping_sets", next), e))
	}
	return ok
}
