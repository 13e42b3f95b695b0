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
	return root
}

// prune lets n drop columns that are not needed, and returns where each of its
// columns is now: nil for one that is gone.
func prune(n Node, needed []bool) []*expr.Expr {
	kept := slices.Clone(needed)
	switch n := n.(type) {
	case *Scan:
		n.Columns = keep(n.Columns, kept)
	case *Values:
		n.Rows, n.Names = n.Rows.Pick(keep(sequence(len(kept)), kept)), keep(n.Names, kept)
	case *Project:
		n.Exprs, n.Names = keep(n.Exprs, kept), keep(n.Names, kept)
		pruneInput(n.Input, nil, exprsOf(n))
	case *Aggregate:
		n.Calls = keep(n.Calls, kept[len(n.Keys):])
		copy(kept, vector.Filled(len(n.Keys), true))
		pruneInput(n.Input, nil, n.exprs())
	case *Filter:
		return pruneInput(n.Input, kept, exprsOf(n))
	case *Limit:
		return prune(n.Input, kept)
	case *Sort:
		for _, column := range n.Columns {
			kept[column] = true
		}
		moved := prune(n.Input, kept)
		n.Columns = mapped(n.Columns, func(column int) int { return moved[column].Column })
		return moved
	case *Window:
		if n.Time != Clock {
			kept[n.Time] = true
		}
		moved := prune(n.Input, kept[:len(kept)-2])
		if n.Time != Clock {
			n.Time = moved[n.Time].Column
		}
		now := n.Shape().references()
		return append(moved, now[len(now)-2:]...)
	}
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
