package planner

import "github.com/streamsql/streamsql/internal/expr"

// Final holds back changing rows until they have ended, and then passes on those that
// are left. A query that runs once has it above every node that retracts, so that
// nothing else is computed on rows that are not part of the answer.
type Final struct{ Input Node }

// settled returns n as the rest of the statement is to see it.
func (b *binder) settled(n Node) Node {
	if b.continuous || n.Shape().AppendOnly {
		return n
	}
	return &Final{n}
}

// Shape implements Node.
func (n *Final) Shape() Shape {
	s := n.Input.Shape()
	s.AppendOnly = true
	return s
}

func (n *Final) inputs() []*Node { return []*Node{&n.Input} }

func (*Final) exprs() []**expr.Expr { return nil }

func (*Final) traits() Traits { return Traits{Reorders: true} }

func (n *Final) prune(needed []bool) []*expr.Expr { return prune(n.Input, needed) }

func (*Final) identity() string { return "final" }

func (*Final) describe([]string) []string {
	return []string{"Final: the rows that are left at the end"}
}

// push moves only conditions that cannot fail on a row that is retracted later.
func (n *Final) push(f *Filter) Node {
	if canFail(f.Condition) {
		return nil
	}
	return pushInto(f, &n.Input, n.Shape().references())
}

// dropFinal removes a Final whose input has turned out not to change.
func dropFinal(n Node) Node {
	if f, ok := n.(*Final); ok && f.Input.Shape().AppendOnly {
		return f.Input
	}
	return nil
}
