package planner

import (
	"fmt"
	"slices"

	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/sql"
)

// Expand repeats each row for every grouping set, so that one Aggregate computes them
// all. After the input's columns it has the keys, each NULL in the sets that lack it, and
// the number of the set.
type Expand struct {
	Input Node
	Keys  []*expr.Expr
	// Sets lists the keys that each set has.
	Sets [][]int
}

// Shape implements Node.
func (n *Expand) Shape() Shape {
	s := n.Input.Shape()
	names := s.Names()
	s.Key, s.Columns = nil, slices.Clip(s.Columns)
	for _, key := range n.Keys {
		s.Columns = append(s.Columns, Column{Name: nameOf(key, names), Type: key.Type})
	}
	s.Columns = append(s.Columns, Column{Name: "grouping_set", Type: sql.Int.Type()})
	return s
}

func (n *Expand) inputs() []*Node { return []*Node{&n.Input} }

func (n *Expand) exprs() []**expr.Expr { return addresses(n.Keys) }

func (n *Expand) prune(needed []bool) []*expr.Expr {
	added := len(n.Keys) + 1
	moved := pruneInput(n.Input, needed[:len(needed)-added], n.exprs())
	now := n.Shape().references()
	return slices.Concat(moved, now[len(now)-added:])
}

func (n *Expand) push(f *Filter) Node { return pushInto(f, &n.Input, n.Input.Shape().references()) }

func (n *Expand) identity() string {
	return fmt.Sprintf("expand keys=(%s) sets=%v", identifyExprs(n.Keys), n.Sets)
}

func (n *Expand) describe(names []string) []string {
	return []string{"Grouping sets: " + list(mapped(n.Sets, func(set []int) string {
		return "(" + list(mapped(set, func(key int) string { return n.Keys[key].Format(names) })) + ")"
	}))}
}
