package exec

import (
	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/exec/partition"
	"github.com/streamsql/streamsql/exec/rank"
	"github.com/streamsql/streamsql/planner"
)

// buildOrdered builds the nodes that go by the order of rows, and reports whether n is one.
func (d *dataflow) buildOrdered(n planner.Node, next operator.Operator) bool {
	switch n := n.(type) {
	case *planner.Arrival:
		d.build(n.Input, partition.NewArrival(n, d.to("arrival", next), d.state))
	case *planner.TopN:
		d.build(n.Input, rank.New(n, d.to("top", next), d.state))
	default:
		return false
	}
	return true
}
