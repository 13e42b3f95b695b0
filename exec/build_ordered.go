package exec

import (
	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/exec/over"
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
	case *planner.Over:
		o := over.New(n, d.to("over", next), d.state)
		if holder, ok := o.(interface{ Bytes() int }); ok {
			d.holders = append(d.holders, holder)
		}
		d.build(n.Input, o)
	default:
		return false
	}
	return true
}
