package planner

import (
	"slices"

	"github.com/streamsql/streamsql/internal/expr"
)

// Filter keeps the rows for which a condition is true.
type Filter struct {
	Input     Node
	Condition *expr.Expr
}

// Shape implements Node.
func (n *Filter) Shape() Shape { return n.Input.Shape() }

func (n *Filter) inputs() []*Node { return []*Node{&n.Input} }

func (n *Filter) exprs() []**expr.Expr { return []**expr.Expr{&n.Condition} }

func (n *Filter) prune(needed []bool) []*expr.Expr { return pruneInput(n.Input, needed, n.exprs()) }

func (n *Filter) identity() string { return "filter " + identifyExpr(n.Condition) }

func (n *Filter) describe(names []string) []string {
	return []string{"Filter: " + n.Condition.Format(names)}
}

// push keeps the inner condition first, since it may guard the outer one.
func (n *Filter) push(f *Filter) Node {
	return &Filter{n.Input, and(slices.Concat(n.Condition.Conjuncts(), f.Condition.Conjuncts()))}
}

// Project computes new columns.
type Project struct {
	Input Node
	Exprs []*expr.Expr
	Names []string
	// order is the ORDER BY of a query that ends here, over the input as it was bound.
	order []SortKey
}

// Shape implements Node.
func (n *Project) Shape() Shape {
	in := n.Input.Shape()
	s := Shape{AppendOnly: in.AppendOnly, Key: in.keyAmong(n.Exprs), Bounded: in.Bounded}
	for i, e := range n.Exprs {
		s.Columns = append(s.Columns, Column{Name: n.Names[i], Type: e.Type, Time: in.timeOf(e), Varchar: in.isVarchar(e), Origin: in.originOf(e)})
	}
	return s
}

func (n *Project) inputs() []*Node { return []*Node{&n.Input} }

func (n *Project) exprs() []**expr.Expr { return addresses(n.Exprs) }

func (n *Project) prune(needed []bool) []*expr.Expr {
	for i, e := range n.Exprs {
		needed[i] = needed[i] || e.Any(acts)
	}
	n.Exprs, n.Names = keep(n.Exprs, needed), keep(n.Names, needed)
	pruneInput(n.Input, nil, n.exprs())
	return placesOf(n, needed)
}

func (n *Project) identity() string { return "project " + identifyExprs(n.Exprs) }

func (n *Project) describe(names []string) []string {
	return []string{"Project: " + formatAll(n.Exprs, names)}
}

func (n *Project) push(f *Filter) Node { return pushInto(f, &n.Input, n.Exprs) }
