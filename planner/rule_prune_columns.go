package planner

import (
	"slices"

	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/internal/vector"
)

// pruneColumns removes the columns that nothing reads, down to the scans, whose
// decoders then skip them.
func pruneColumns(root Node) Node {
	prune(root, vector.Filled(len(root.Shape().Columns), true))
	pruneShared(root)
	return root
}

// prune is Node.prune for a caller that keeps its slice.
func prune(n Node, needed []bool) []*expr.Expr { return n.prune(slices.Clone(needed)) }

// placesOf returns where the columns of n are, now that it has only those that were kept.
func placesOf(n Node, kept []bool) []*expr.Expr {
	moved, now := make([]*expr.Expr, len(kept)), n.Shape().references()
	for i := range kept {
		if kept[i] {
			moved[i], now = now[0], now[1:]
		}
	}
	return moved
}

// pruneInput prunes input to the columns that are needed or that exprs read, and
// points exprs at their new places.
func pruneInput(input Node, needed []bool, exprs []**expr.Expr) []*expr.Expr {
	if needed == nil {
		needed = make([]bool, len(input.Shape().Columns))
	}
	for _, e := range exprs {
		(*e).MarkColumns(needed)
	}
	moved := prune(input, needed)
	for _, e := range exprs {
		*e = (*e).Substitute(moved)
	}
	return moved
}

func keep[T any](all []T, kept []bool) []T {
	out := []T{}
	for i, x := range all {
		if kept[i] {
			out = append(out, x)
		}
	}
	return out
}
