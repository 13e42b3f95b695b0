package planner

import (
	"fmt"
	"slices"

	"github.com/streamsql/streamsql/internal/expr"
)

// Cluster is what a plan is distributed over, and for.
type Cluster struct {
	Tasks int
	// Placement says where a relation's rows are.
	Placement func(*Relation) Placement
	// Home asks for all of the output on one task.
	Home bool
	// Key, if not nil, has columns such that the changes with equal values must come from one task,
	// in their order. With Replaces, no two rows may ever have equal values.
	Key      []int
	Replaces bool
}

// Distribute cuts a continuous plan at its exchanges, and uses it up. How it does so is a stored
// format: the stages' state and the records between them mean nothing under another cut.
//
// An operator that works by key gets an exchange before it if its input Scales. Otherwise it stays
// with that input, which is then at home.
func (p *Plan) Distribute(c Cluster) *Distribution {
	d := &distributor{Cluster: c, plan: p, shared: map[*Shared]Placement{}}
	root := p.Root
	at := d.place(&root)
	if p.Key != nil && d.loosened {
		at = d.keepOne(&root, at, p.Key)
	}
	isKnown := p.Key != nil && !slices.ContainsFunc(p.Key, func(column int) bool { return !slices.Contains(c.Key, column) })
	switch {
	case c.Key == nil || isKnown || p.AppendOnly || !at.Scales:
	case c.Replaces:
		at = d.keepOne(&root, at, c.Key)
	default:
		at = d.partition(&root, at, columnsOf(root, c.Key))
	}
	if c.Home {
		at = d.partition(&root, at, nil)
	}
	d.Last = &Stage{Plan: &Plan{Root: root, Shape: p.Shape, Limit: Unlimited, options: p.options}, Placement: at}
	d.cutShared()
	for _, s := range append(slices.Clip(d.Stages), d.Last) {
		s.identity = s.identify()
	}
	return &d.Distribution
}

type distributor struct {
	Cluster
	Distribution
	plan *Plan
	// parts has the shared ones, each after those that it uses.
	parts  []*Shared
	shared map[*Shared]Placement
	// loosened says that a row may be deleted on one task after another has inserted its successor.
	loosened bool
}

// place puts exchanges under the node in some place, and returns where its output is.
func (d *distributor) place(at *Node) Placement {
	inputs := mapped((*at).inputs(), d.place)
	switch n := (*at).(type) {
	case *Scan:
		return d.Placement(n.Relation)
	case *Values, *Ticks:
		return Placement{}
	case *Use:
		if _, known := d.shared[n.Shared]; !known {
			placement := d.place(&n.Shared.Root)
			d.shared[n.Shared], d.parts, n.Shared.shape = placement, append(d.parts, n.Shared), n.Shared.Root.Shape()
		}
		return d.shared[n.Shared]
	case *Filter, *Project, *Window, *Repeat, *Expand, *Unnest, *Draw, *Temporal:
		return inputs[0]
	case *Arrival:
		return inputs[0] // what orders by it puts an exchange under it
	case *Union:
		return d.unite(n, inputs)
	case *Aggregate:
		return d.group(n, inputs[0])
	case *TopN:
		return d.order(&n.Ordering, inputs[0])
	case *Over:
		return d.order(&n.Ordering, inputs[0])
	case *Match:
		return d.partition(&n.Input, inputs[0], columnsOf(n.Input, sequence(n.Partition)))
	case *Join:
		return d.join(n, n.Matching(), inputs)
	case *AsOfJoin:
		m, _ := n.Matching()
		return d.join(&n.Join, m, inputs)
	case *LookupJoin:
		return d.lookUp(n, inputs)
	}
	var all Placement
	for i, input := range (*at).inputs() {
		all.Scales = d.partition(input, inputs[i], nil).Scales || all.Scales
	}
	return all
}

func columnsOf(n Node, columns []int) []*expr.Expr {
	refs := n.Shape().references()
	return mapped(columns, func(column int) *expr.Expr { return refs[column] })
}

// partition brings the rows with equal keys together. Without keys, that is at home.
func (d *distributor) partition(input *Node, from Placement, keys []*expr.Expr) Placement {
	switch {
	case !from.Scales:
		return from
	case canRouteBy(keys):
		d.exchange(input, from, &Exchange{To: ByKey, Keys: keys})
		return Placement{Spread: true, Scales: true}
	case from.Spread:
		d.exchange(input, from, &Exchange{To: ToHome})
	}
	return Placement{Scales: true}
}

func canRouteBy(keys []*expr.Expr) bool {
	return len(keys) > 0 && !slices.ContainsFunc(keys, (*expr.Expr).Volatile)
}

// exchange makes a stage of the node in some place, and leaves there what receives its rows.
func (d *distributor) exchange(at *Node, from Placement, x *Exchange) {
	shape := (*at).Shape()
	d.stage(*at, from).send(d, d.open(x, shape), Route{Exprs: shape.references()})
	*at = x.receive
}

// open adds an exchange that has no sender yet.
func (d *distributor) open(x *Exchange, shape Shape) *Exchange {
	isBeyondKey := func(column int) bool { return !slices.Contains(shape.Key, column) }
	if shape.Key != nil && !shape.AppendOnly && slices.ContainsFunc(x.Keys, func(e *expr.Expr) bool { return e.Reads(isBeyondKey) }) {
		shape.Key, d.loosened = nil, true
	}
	d.Exchanges = append(d.Exchanges, x)
	x.Number = len(d.Exchanges)
	name := fmt.Sprint("exchange ", x.Number)
	x.receive = &Receive{Input: &Scan{Relation: RecordsRelation(name), Columns: []int{0}}, shape: shape, from: name}
	return x
}

func (d *distributor) stage(root Node, at Placement) *Stage {
	s := &Stage{Plan: &Plan{Root: root, Shape: root.Shape(), Limit: Unlimited, options: d.plan.options}, Placement: at}
	d.Stages = append(d.Stages, s)
	return s
}

// send makes the stage's tasks senders of an exchange.
func (s *Stage) send(d *distributor, x *Exchange, routes ...Route) {
	s.Sends = append(s.Sends, Send{Exchange: x, Sender: x.receive.Senders, Routes: routes})
	if s.Spread && x.To != ToSame {
		x.receive.Senders += d.Tasks
	} else {
		x.receive.Senders++
	}
}

// spread gives all tasks a share of some rows, if only an empty one that tells how far they have come.
func (d *distributor) spread(input *Node, from Placement) {
	if !from.Spread {
		d.exchange(input, from, &Exchange{To: ByKey})
	}
}

func (d *distributor) unite(n *Union, inputs []Placement) (all Placement) {
	for _, in := range inputs {
		all = Placement{Spread: all.Spread || in.Spread, Scales: all.Scales || in.Scales}
	}
	for i := range n.Inputs {
		if all.Spread {
			d.spread(&n.Inputs[i], inputs[i])
		}
	}
	return all
}

func (d *distributor) order(n *Ordering, from Placement) Placement {
	arrival, ok := n.Input.(*Arrival)
	if !ok {
		return d.partition(&n.Input, from, n.Partition)
	}
	keys, width := n.Partition, len(arrival.Input.Shape().Columns)
	if slices.ContainsFunc(keys, func(e *expr.Expr) bool { return e.Reads(func(column int) bool { return column >= width }) }) {
		keys = nil
	}
	return d.partition(&arrival.Input, from, keys)
}

func (d *distributor) join(n *Join, m Matching, inputs []Placement) (all Placement) {
	if !inputs[Left].Scales && !inputs[Right].Scales {
		return Placement{}
	}
	for side, input := range n.inputs() {
		keys := m.Sides[side].Keys
		if !canRouteBy(slices.Concat(m.Sides[Left].Keys, m.Sides[Right].Keys)) {
			keys = nil
		}
		all = d.partition(input, Placement{Spread: inputs[side].Spread, Scales: true}, keys)
	}
	return all
}

// lookUp gives each task that has left rows all of the right side. The left rows have to wait for
// that, which only those can that are read from a topic.
func (d *distributor) lookUp(n *LookupJoin, inputs []Placement) Placement {
	left, right := inputs[Left], inputs[Right]
	if left.Spread || right.Spread {
		x := &Exchange{To: ToHome}
		if left.Spread {
			x.To = ToAll
		}
		d.exchange(&n.Right, right, x)
		x.receive.LookedUp, x.receive.Input.(*Scan).LookedUp = true, true
		if slices.ContainsFunc(nodesOf[*Scan](n.Left), d.isStored) {
			d.forward(&n.Left, left)
		}
	}
	return Placement{Spread: left.Spread, Scales: left.Scales || right.Scales}
}

// keepOne shows one of the rows that have equal values in some columns.
func (d *distributor) keepOne(at *Node, from Placement, key []int) Placement {
	top := &TopN{Ordering: Ordering{Input: *at, Partition: columnsOf(*at, key)}, Count: 1}
	*at = top
	return d.partition(&top.Input, from, top.Partition)
}
