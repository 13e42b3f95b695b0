package planner

import (
	"github.com/streamsql/streamsql/internal/expr"
)

// pushFilter moves a filter toward the scan, so that less is computed for rows
// that are dropped.
func pushFilter(n Node) Node {
	f, ok := n.(*Filter)
	if !ok {
		return nil
	}
	if isTrue(f.Condition) {
		return f.Input
	}
	if in, ok := f.Input.(pusher); ok {
		return in.push(f)
	}
	return nil
}

// pusher is a node that a filter can pass.
type pusher interface {
	// push returns what to put in the place of a filter on the node, or nil.
	push(f *Filter) Node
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
	*below = filtered(*below, pushed)
	return filtered(f.Input, kept)
}

// pushSafely is pushInto for a node that starts with its input's columns and drops some of
// its rows, on which no condition may then fail.
func pushSafely(f *Filter, below *Node) Node {
	columns := (*below).Shape().references()
	var pushed, kept []*expr.Expr
	for _, c := range f.Condition.Conjuncts() {
		if neverFails(c) && !c.Volatile() && !c.Reads(func(column int) bool { return column >= len(columns) }) {
			pushed = append(pushed, c)
		} else {
			kept = append(kept, c)
		}
	}
	if len(pushed) == 0 {
		return nil
	}
	*below = filtered(*below, pushed)
	return filtered(f.Input, kept)
}
