package exec

import (
	"slices"

	"github.com/streamsql/streamsql/exec/join"
	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/planner"
)

// buildJoin reports whether n is a join.
func (d *dataflow) buildJoin(n planner.Node, next operator.Operator) bool {
	later := d.laterJoins
	config := func(kind string) join.Config {
		return join.Config{Output: d.to(kind, next), State: d.state, Later: later}
	}
	var (
		inputs *planner.Join
		j      *join.Join
	)
	switch n := n.(type) {
	case *planner.Join:
		inputs, j = n, join.New(n.Matching(), n.Shape(), config("join"))
	case *planner.LookupJoin:
		inputs, j = &n.Join, join.New(n.Matching(), n.Shape(), config("lookup_join"))
	case *planner.AsOfJoin:
		inputs, j = &n.Join, join.NewAsOf(n, config("asof_join"))
	default:
		return false
	}
	d.laterJoins = append(slices.Clip(later), j)
	d.build(inputs.Left, j.Input(planner.Left))
	d.build(inputs.Right, j.Input(planner.Right))
	d.laterJoins = later
	return true
}
