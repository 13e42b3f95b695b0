package planner

// LookupJoin matches each left row with the right side as that is when the row comes.
type LookupJoin struct{ Join }

// Matching says how to run the join.
func (n *LookupJoin) Matching() Matching {
	m := n.sides()
	m.findKeys(n.On.Conjuncts())
	m.Streams = true
	return m
}

// Shape implements Node.
func (n *LookupJoin) Shape() Shape {
	m := n.Matching()
	left := m.Sides[Left]
	s := Shape{Columns: m.columns(), AppendOnly: true, Bounded: left.Bounded, Key: m.key()}
	copy(s.Columns, left.Columns)
	return n.shown(s)
}

func (*LookupJoin) traits() Traits { return Traits{} }

func (*LookupJoin) growth() string { return "" }

func (*LookupJoin) warnings(Budget) []string { return nil }

func (n *LookupJoin) push(f *Filter) Node { return n.pushAs(n, f) }

func (n *LookupJoin) identity() string { return "lookup " + n.Matching().identity() }

func (n *LookupJoin) describe(names []string) []string {
	return []string{n.Matching().describe("Lookup join", names)}
}
