package planner

import (
	"slices"

	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

// Arrival adds two columns that sort rows in the order in which they came: a processing
// time, kept from ever going back, and a serial number for the rows that tie in that.
type Arrival struct {
	Input Node
	Time  *expr.Expr
}

// canNumberArrivals reports whether rows come in an order that a replay would repeat.
func canNumberArrivals(n Node) bool { return n.Shape().AppendOnly && arrivesInOrder(n) }

// order returns the keys that sort by arrival.
func (n *Arrival) order(direction vector.Order) []SortKey {
	refs := n.Shape().references()
	return mapped(refs[len(refs)-2:], func(e *expr.Expr) SortKey { return SortKey{e, direction} })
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
	s.Columns = append(slices.Clip(s.Columns),
		Column{Name: "arrived", Type: n.Time.Type, Time: Time{Kind: ProcessingTime}}, Column{Name: "serial", Type: sql.BigInt.Type()})
	return s
}

func (n *Arrival) inputs() []*Node { return []*Node{&n.Input} }

func (n *Arrival) exprs() []**expr.Expr { return []**expr.Expr{&n.Time} }

func (n *Arrival) prune(needed []bool) []*expr.Expr {
	moved := pruneInput(n.Input, needed[:len(needed)-2], n.exprs())
	now := n.Shape().references()
	return append(moved, now[len(now)-2:]...)
}

func (n *Arrival) push(f *Filter) Node { return pushInto(f, &n.Input, n.Input.Shape().references()) }

func (n *Arrival) identity() string { return "arrival " + identifyExpr(n.Time) }

func (n *Arrival) describe(names []string) []string {
	return []string{"Arrival: number the rows, at " + n.Time.Format(names)}
}
