package planner

import (
	"fmt"
	"slices"

	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/window"
)

// Union is all rows of its inputs, whose columns have the same types.
type Union struct{ Inputs []Node }

// union keeps a chain of them flat.
func union(inputs ...Node) *Union {
	u := &Union{}
	for _, n := range inputs {
		if inner, ok := n.(*Union); ok {
			u.Inputs = append(u.Inputs, inner.Inputs...)
		} else {
			u.Inputs = append(u.Inputs, n)
		}
	}
	return u
}

// Shape implements Node.
func (n *Union) Shape() Shape {
	s := n.Inputs[0].Shape()
	s.Columns, s.Key = slices.Clone(s.Columns), nil
	for _, input := range n.Inputs[1:] {
		in := input.Shape()
		s.AppendOnly, s.Bounded = s.AppendOnly && in.AppendOnly, s.Bounded && in.Bounded
		for i, c := range in.Columns {
			s.Columns[i].Time = commonTime(s.Columns[i].Time, c.Time)
		}
	}
	for i, c := range s.Columns {
		s.Columns[i].Origin = Origin{}
		if !s.AppendOnly && !c.Time.isBound() {
			s.Columns[i].Time = Time{}
		}
	}
	return s
}

// commonTime returns how a column advances that has the values of two others.
func commonTime(a, b Time) Time {
	if a.Kind != b.Kind || a.Grouped != b.Grouped {
		return Time{}
	}
	if a.isBound() && (a.Window.Spec != b.Window.Spec || a.Window.Lateness != b.Window.Lateness || a.Window.Kind == window.Session) {
		return Time{}
	}
	a.Delay = max(a.Delay, b.Delay)
	return a
}

func (n *Union) inputs() []*Node {
	return mapped(sequence(len(n.Inputs)), func(i int) *Node { return &n.Inputs[i] })
}

func (*Union) exprs() []**expr.Expr { return nil }

func (n *Union) prune(needed []bool) []*expr.Expr {
	for i, input := range n.Inputs {
		// An input may keep more than it is asked for.
		names := keep(input.Shape().Names(), needed)
		n.Inputs[i] = &Project{Input: input, Exprs: keep(prune(input, needed), needed), Names: names}
	}
	return placesOf(n, needed)
}

func (n *Union) push(f *Filter) Node {
	if f.Condition.Volatile() {
		return nil
	}
	for i, input := range n.Inputs {
		n.Inputs[i] = &Filter{input, f.Condition}
	}
	return n
}

func (n *Union) identity() string { return fmt.Sprintf("union of %d", len(n.Inputs)) }

func (*Union) describe([]string) []string { return []string{"Union all"} }

// Repeat gives each row a number of times, which is never negative.
type Repeat struct {
	Input Node
	Times *expr.Expr
}

// Shape implements Node.
func (n *Repeat) Shape() Shape {
	s := n.Input.Shape()
	s.Key = nil
	return s
}

func (n *Repeat) inputs() []*Node { return []*Node{&n.Input} }

func (n *Repeat) exprs() []**expr.Expr { return []**expr.Expr{&n.Times} }

func (n *Repeat) prune(needed []bool) []*expr.Expr { return pruneInput(n.Input, needed, n.exprs()) }

func (n *Repeat) identity() string { return "repeat " + identifyExpr(n.Times) }

func (n *Repeat) describe(names []string) []string {
	return []string{"Repeat: " + n.Times.Format(names)}
}
