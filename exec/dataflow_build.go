package exec

import (
	"fmt"
	"slices"

	"github.com/streamsql/streamsql/exec/aggregate"
	"github.com/streamsql/streamsql/exec/join"
	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/exec/over"
	"github.com/streamsql/streamsql/exec/partition"
	"github.com/streamsql/streamsql/exec/pattern"
	"github.com/streamsql/streamsql/exec/rank"
	"github.com/streamsql/streamsql/exec/repartition"
	"github.com/streamsql/streamsql/exec/unnest"
	"github.com/streamsql/streamsql/exec/volatile"
	"github.com/streamsql/streamsql/planner"
)

// build makes the operators of n and its inputs, which feed next. The order in which it
// makes them is that of their stored state.
func (d *dataflow) build(n planner.Node, next operator.Operator) {
	d.state.Operator = len(d.stats) // each is made before its inputs
	switch n := n.(type) {
	case *planner.Scan:
		out := d.to("scan", next)
		out.Stats.Relation = n.Relation.Name
		d.connect(n, out)
	case *planner.Values, *planner.Previous, *planner.Invariant:
		d.connect(n, d.to("values", next))
	case *planner.Recursion:
		d.buildRecursion(n, next)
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
		a := aggregate.New(n, next, aggregate.Config{NewStats: d.newStats, MinSample: d.tuning.MinSample, Quiet: d.tuning.Quiet, State: d.state})
		d.aggregates = append(d.aggregates, a)
		d.build(n.Input, a)
	case *planner.Expand:
		d.build(n.Input, aggregate.NewExpand(d.to("grouping_sets", next), n))
	case *planner.Join:
		d.buildJoin(n, join.New(n.Matching(), n.Shape(), d.joinConfig("join", next)))
	case *planner.LookupJoin:
		d.buildJoin(&n.Join, join.New(n.Matching(), n.Shape(), d.joinConfig("lookup_join", next)))
	case *planner.AsOfJoin:
		d.buildJoin(&n.Join, join.NewAsOf(n, d.joinConfig("asof_join", next)))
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
	case *planner.Receive:
		r := repartition.NewReceiver(d.to("receive", next), n, d.state)
		d.receivers = append(d.receivers, r)
		d.build(n.Input, r)
	case *planner.Distinct:
		d.build(n.Input, repartition.NewDistinct(d.to("deduplicate", next), n, d.state))
	case *planner.Draw:
		draw := volatile.NewDraw(d.to("draw", next), n, &d.seed, len(d.draws))
		d.draws = append(d.draws, draw)
		d.build(n.Input, draw)
	default:
		panic(fmt.Sprintf("no operator for %T", n))
	}
}

func (d *dataflow) joinConfig(kind string, next operator.Operator) join.Config {
	return join.Config{Output: d.to(kind, next), State: d.state, Later: d.laterJoins}
}

// buildJoin makes the operators of a join's inputs.
func (d *dataflow) buildJoin(n *planner.Join, j *join.Join) {
	later := d.laterJoins
	d.laterJoins = append(slices.Clip(later), j)
	d.build(n.Left, j.Input(planner.Left))
	d.build(n.Right, j.Input(planner.Right))
	d.laterJoins = later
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
