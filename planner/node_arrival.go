package planner

import (
	"slices"

	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/sql"
)

// Arrival adds a column that numbers the rows in the order in which they come. That is the
// order of processing time, whose own values tie within a millisecond.
type Arrival struct{ Input Node }

// numberArrivals breaks the ties of an order by processing time. It returns false if the
// rows come in no order that a replay would repeat.
func (n *Ordering) numberArrivals() bool {
	in := n.Input.Shape()
	if _, ok := n.Input.(*Arrival); !ok {
		if !in.AppendOnly || !arrivesInOrder(n.Input) {
			return false
		}
		n.Input = &Arrival{n.Input}
	}
	refs := n.Input.Shape().references()
	n.Order = append(slices.Clip(n.Order), SortKey{refs[len(refs)-1], n.Order[0].Order})
	return true
}

// arrivesInOrder reports whether the order of a node's rows is the same for any steps.
func arrivesInOrder(n Node) bool {
	switch n := n.(type) {
	case *Scan:
		return !n.Relation.Shuffled
	case *Use:
		return arrivesInOrder(n.Shared.Root)
	}
	inputs := n.inputs()
	return !traitsOf(n).Reorders && (len(inputs) == 0 || len(inputs) == 1 && arrivesInOrder(*inputs[0]))
}

// Shape implements Node.
func (n *Arrival) Shape() Shape {
	s := n.Input.Shape()
	s.Columns = append(slices.Clip(s.Columns), Column{Name: "arrival", Type: sql.BigInt.Type()})
	return s
}

func (n *Arrival) inputs() []*Node { return []*Node{&n.Input} }

func (*Arrival) exprs() []**expr.Expr { return nil }

func (n *Arrival) prune(needed []bool) []*expr.Expr {
	moved := prune(n.Input, needed[:len(needed)-1])
	return append(moved, expr.Column(len(n.Input.Shape().Columns), sql.BigInt.Type()))
}

func (n *Arrival) push(f *Filter) Node { return pushInto(f, &n.Input, n.Input.Shape().references()) }

func (*Arrival) identity() string { return "arrival" }

func (*Arrival) describe([]string) []string { return []string{"Arrival: number the rows as they come"} }
