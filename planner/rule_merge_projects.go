package planner

import (
	"slices"

	"github.com/streamsql/streamsql/internal/expr"
)

// mergeProjects folds a projection into the projection or aggregation above it.
func mergeProjects(n Node) Node {
	switch n.(type) {
	case *Project, *Aggregate:
	default:
		return nil
	}
	input, places := n.inputs()[0], n.exprs()
	below, ok := (*input).(*Project)
	if !ok || below.acts() || slices.ContainsFunc(places, func(e **expr.Expr) bool { return !canInline(*e, below.Exprs) }) {
		return nil
	}
	for _, e := range places {
		*e = (*e).Substitute(below.Exprs)
	}
	*input = below.Input
	return n
}

// canInline reports whether exprs may take the place of the columns that e reads.
// A chain of projections that each use a column twice would double at every step.
func canInline(e *expr.Expr, exprs []*expr.Expr) bool {
	const maxSize = 200
	if e.Reads(func(column int) bool { return exprs[column].Volatile() }) {
		return false
	}
	return e.Substitute(exprs).Size() <= max(maxSize, e.Size())
}

// dropIdentity removes a projection that changes nothing but names.
func dropIdentity(n Node) Node {
	p, ok := n.(*Project)
	if !ok || !slices.EqualFunc(p.Exprs, p.Input.Shape().references(), (*expr.Expr).Equal) {
		return nil
	}
	return p.Input
}
