package planner

import (
	"slices"

	"github.com/streamsql/streamsql/internal/expr"
)

// settleJoins gives the joins under a filter their conditions at once, because those
// decide which columns keep their watermarks.
func settleJoins(f *Filter) Node {
	for n := f.Input; ; n = *n.inputs()[0] {
		switch n.(type) {
		case *Filter, *Project:
		case *Join, *LookupJoin, *AsOfJoin:
			return rewrite(f, pushFilter, orderJoins, pushJoinCondition)
		default:
			return f
		}
	}
}

// push makes a filter part of an inner join's condition, from where pushJoinCondition
// takes it on. Any other join lets pass what is about a side that it never pads.
func (n *Join) push(f *Filter) Node { return n.pushAs(n, f) }

// pushAs is push for a node that has n in it.
func (n *Join) pushAs(self Node, f *Filter) Node {
	at, conditions := n.split(), f.Condition.Conjuncts()
	if n.Kind == MarkJoin {
		if unmarked := n.unmark(self, conditions); unmarked != nil {
			return unmarked
		}
	}
	n.narrow(conditions)
	var pushed, kept []*expr.Expr
	switch n.Kind {
	case InnerJoin:
		pushed, kept = n.sift(conditions, true, func(*expr.Expr) bool { return true })
		n.On = all(slices.Concat(n.On.Conjuncts(), pushed))
	case FullJoin:
	case RightJoin:
		pushed, kept = n.sift(conditions, true, func(c *expr.Expr) bool { return !at.reads(c, Left) })
		n.Right = filtered(n.Right, mapped(pushed, at.own))
	default:
		return n.pushLeft(self, conditions, !n.Kind.ShowsUnmatched(Left) || n.Kind == AntiJoin)
	}
	if len(pushed) == 0 {
		return nil
	}
	return filtered(self, kept)
}

// pushLeft moves conditions on the left side below the join. One that can fail stays above
// a join that drops left rows, since that may be what guards it.
func (n *Join) pushLeft(self Node, conditions []*expr.Expr, drops bool) Node {
	at := n.split()
	pushed, kept := n.sift(conditions, !drops, func(c *expr.Expr) bool { return !at.reads(c, Right) })
	if len(pushed) == 0 {
		return nil
	}
	n.Left = filtered(n.Left, pushed)
	return filtered(self, kept)
}

func (n *Join) split() split { return split(widthOf(n.Left)) }

// widthOf returns a node's number of columns, without the cost of a long chain's Shape.
func widthOf(n Node) int {
	if j, ok := n.(*Join); ok && j.output == nil && j.Kind.HasPairs() {
		return widthOf(j.Left) + widthOf(j.Right)
	}
	return len(n.Shape().Columns)
}

// sift returns the conditions that are wanted and can go first, and the others. One that can
// fail must not overtake one that may guard it, and moves only if isFirst, or if it ties times.
func (n *Join) sift(conditions []*expr.Expr, isFirst bool, wanted func(*expr.Expr) bool) (moved, kept []*expr.Expr) {
	for _, c := range conditions {
		isBound := !c.Any(func(n *expr.Expr) bool { return n.Op == expr.OpPlaceholder })
		if wanted(c) && isBound && !c.Volatile() && (isFirst && len(kept) == 0 || neverFails(c) || n.tiesTimes(c)) {
			moved = append(moved, c)
		} else {
			kept = append(kept, c)
		}
	}
	return moved, kept
}

// narrow stops an outer join from padding rows that the conditions would drop.
func (n *Join) narrow(conditions []*expr.Expr) {
	at := n.split()
	pads := func(side Side) bool {
		return n.Kind.ShowsUnmatched(side) && !slices.ContainsFunc(conditions, func(c *expr.Expr) bool { return at.rejectsNulls(c, side.Other()) })
	}
	switch left, right := pads(Left), pads(Right); {
	case !n.Kind.HasPairs() || left && right:
	case left:
		n.Kind = LeftJoin
	case right:
		n.Kind = RightJoin
	default:
		n.Kind = InnerJoin
	}
}

// rejectsNulls reports whether a condition is not true if all of a side's columns are NULL.
func (at split) rejectsNulls(c *expr.Expr, side Side) bool {
	rejects := func(arg *expr.Expr) bool { return at.rejectsNulls(arg, side) }
	switch {
	case c.Op == expr.OpAnd, isCallOf(c, "is true"):
		return slices.ContainsFunc(c.Args, rejects)
	case c.Op == expr.OpOr:
		return !slices.ContainsFunc(c.Args, func(arg *expr.Expr) bool { return !rejects(arg) })
	case isCallOf(c, "not") && isCallOf(c.Args[0], "is null"):
		c = c.Args[0].Args[0]
	}
	return at.isNullWith(c, side)
}

func (at split) isNullWith(e *expr.Expr, side Side) bool {
	if e.Op == expr.OpColumn {
		return at.reads(e, side)
	}
	return e.Op == expr.OpCall && !e.Func.Lenient && slices.ContainsFunc(e.Args, func(arg *expr.Expr) bool { return at.isNullWith(arg, side) })
}

// unmark makes a semi or anti join of a mark join whose mark is one of the conditions.
func (n *Join) unmark(self Node, conditions []*expr.Expr) Node {
	left := n.Left.Shape()
	mark := expr.Column(len(left.Columns), markColumn.Type)
	for i, c := range conditions {
		switch {
		case c.Equal(mark):
			n.Kind = SemiJoin
		case isCallOf(c, "not") && c.Args[0].Equal(mark):
			n.Kind = AntiJoin
		default:
			continue
		}
		marked := &Project{Input: self, Exprs: append(left.references(), expr.Bool(n.Kind == SemiJoin)), Names: append(left.Names(), markColumn.Name)}
		return filtered(marked, slices.Delete(slices.Clone(conditions), i, i+1))
	}
	return nil
}

// pushJoinCondition moves the parts of a join's condition that read one side to that
// side, unless the join shows its rows that have no match.
func pushJoinCondition(node Node) Node {
	in, ok := node.(interface{ join() *Join })
	if !ok {
		return nil
	}
	n := in.join()
	at, conditions := n.split(), slices.DeleteFunc(n.On.Conjuncts(), isTrue)
	sideOf := func(c *expr.Expr) Side {
		if at.reads(c, Right) || !at.reads(c, Left) && n.Kind.ShowsUnmatched(Left) {
			return Right
		}
		return Left
	}
	pushed, kept := n.sift(conditions, true, func(c *expr.Expr) bool {
		return !at.reads(c, sideOf(c).Other()) && !n.Kind.ShowsUnmatched(sideOf(c))
	})
	if len(pushed) == 0 {
		return nil
	}
	for _, c := range pushed {
		input := n.inputs()[sideOf(c)]
		*input = &Filter{*input, at.own(c)}
	}
	n.On = all(kept)
	return node
}

func (n *Join) join() *Join { return n }
