package exec

import (
	"fmt"
	"slices"

	"github.com/streamsql/streamsql/exec/aggregate"
	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/planner"
)

// build makes the operators of n and its inputs, which feed next. The order in which it
// makes them is that of their stored state.
func (d *dataflow) build(n planner.Node, next operator.Operator) {
	switch n := n.(type) {
	case *planner.Scan:
		d.connect(n, d.to("scan", next))
	case *planner.Values:
		d.connect(n, d.to("values", next))
	case *planner.Filter:
		d.build(n.Input, operator.NewFilter(d.to("filter", next), n.Condition))
	case *planner.Project:
		d.build(n.Input, operator.NewProject(d.to("project", next), n.Exprs))
	case *planner.Window:
		d.build(n.Input, operator.NewWindow(d.to("window", next), n))
	case *planner.Repeat:
		d.build(n.Input, operator.NewRepeat(d.to("repeat", next), n.Times))
	case *planner.Union:
		for i, input := range operator.NewUnion(d.to("union", next), len(n.Inputs)) {
			d.build(n.Inputs[i], input)
		}
	case *planner.Use:
		d.use(n, d.to("shared", next))
	case *planner.Sort:
		s := operator.NewSort(d.to("sort", next), n)
		d.holders = append(d.holders, s)
		d.build(n.Input, s)
	case *planner.Limit:
		l := operator.NewLimit(d.to("limit", next), n)
		d.limits = append(d.limits, l)
		d.buildLimited(n.Input, l)
	case *planner.Aggregate:
		a := aggregate.New(n, next, aggregate.Config{NewStats: d.newStats, MinSample: d.tuning.MinSample, State: d.state})
		d.aggregates = append(d.aggregates, a)
		d.build(n.Input, a)
	default:
		if !d.buildJoin(n, next) && !d.buildOrdered(n, next) && !d.buildPattern(n, next) && !d.buildGrouping(n, next) {
			panic(fmt.Sprintf("no operator for %T", n))
		}
	}
}

// use makes the operators of a shared part when it is first used.
func (d *dataflow) use(n *planner.Use, out operator.Output) {
	if d.tees[n.Shared] == nil {
		d.tees[n.Shared] = &operator.Tee{}
		d.build(n.Shared.Root, d.tees[n.Shared])
	}
	d.tees[n.Shared].Add(out, n.Columns)
}

func (d *dataflow) connect(n planner.Node, out operator.Output) {
	d.leaves[slices.IndexFunc(d.leaves, func(l leaf) bool { return l.node == n })].Output = out
}

// to returns the output of a new operator.
func (d *dataflow) to(kind string, next operator.Operator) operator.Output {
	return operator.Output{Stats: d.newStats(kind), Next: next}
}

func (d *dataflow) newStats(kind string) *operator.Stats {
	s := &operator.Stats{Kind: kind, Workers: make([]operator.Counters, d.tuning.Workers)}
	d.stats = append(d.stats, s)
	return s
}
