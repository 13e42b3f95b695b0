package planner

import (
	"slices"

	"github.com/streamsql/streamsql/internal/expr"
)

// pushFilter moves a filter toward the scan, so that less is computed for rows
// that are dropped.
func pushFilter(n Node) Node {
	f, ok := n.(*Filter)
	if !ok {
		return nil
	}
	if c := f.Condition; c.Op == expr.OpConstant && expr.Truths(c.Value)[0] {
		return f.Input
	}
	switch in := f.Input.(type) {
	case *Filter:
		// The inner condition stays first, since it may guard the outer one.
		return &Filter{in.Input, and(slices.Concat(in.Condition.Conjuncts(), f.Condition.Conjuncts()))}
	case *Project:
		return pushInto(f, &in.Input, in.Exprs)
	case *Window:
		return pushInto(f, &in.Input, in.Input.Shape().references())
	case *Aggregate:
		// Without keys there is a row even if no input passes.
		if len(in.Keys) > 0 {
			return pushInto(f, &in.Input, in.Keys[:len(in.Keys)-in.Bounds])
		}
	}
	return nil
}

// pushInto moves below f's input the leading conditions that read only that
// input's first columns, which it computes as exprs.
func pushInto(f *Filter, below *Node, exprs []*expr.Expr) Node {
	var pushed, kept []*expr.Expr
	for _, c := range f.Condition.Conjuncts() {
		movable := !c.Volatile() && !c.Reads(func(column int) bool { return column >= len(exprs) })
		// A condition that can fail must not overtake one that may guard it.
		if movable && canInline(c, exprs) && (len(kept) == 0 || !canFail(c.Substitute(exprs))) {
			pushed = append(pushed, c.Substitute(exprs))
		} else {
			kept = append(kept, c)
		}
	}
	if len(pushed) == 0 {
		return nil
	}
	*below = &Filter{*below, and(pushed)}
	if len(kept) == 0 {
		return f.Input
	}
	return &Filter{f.Input, and(kept)}
}

func and(conditions []*expr.Expr) *expr.Expr { return expr.Conditional(expr.OpAnd, conditions...) }

func canFail(e *expr.Expr) bool {
	return e.Any(func(n *expr.Expr) bool { return n.Op == expr.OpCall && !n.Func.Cheap })
}
