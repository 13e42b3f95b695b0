package planner

import (
	"slices"

	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/window"
)

// sharePanes lets a GROUP BY over overlapping windows accumulate each row once, in
// a pane that its windows share, instead of once for each window. It is also how
// sessions are grouped. Only the keys may read the bounds.
func sharePanes(n Node) Node {
	a, ok := n.(*Aggregate)
	if !ok || a.Panes || a.Bounds == 0 {
		return nil
	}
	w, ok := a.window()
	if !ok || w.Kind == window.Tumble {
		return nil
	}
	in := w.Shape()
	start, plain := len(in.Columns)-2, len(a.Keys)-a.Bounds
	if last := in.timeOf(a.Keys[len(a.Keys)-1]); last.Window != w.Windowing || !last.fixesWindow() {
		return nil
	}
	others := slices.Delete(slices.Concat(a.exprs(), a.Input.exprs()), plain, len(a.Keys))
	if slices.ContainsFunc(others, func(e **expr.Expr) bool { return (*e).Reads(func(c int) bool { return c == start || c == start+1 }) }) {
		return nil
	}

	// Panes need both bounds, whichever the query named.
	before, named := a.Shape(), a.Keys[plain:]
	a.Keys = slices.Concat(a.Keys[:plain], in.references()[start:])
	a.Bounds, a.Panes, w.Panes = 2, true, true
	after := a.Shape().references()
	bounds := mapped(named, func(key *expr.Expr) *expr.Expr { return after[plain+key.Column-start] })
	return &Project{Input: a, Exprs: slices.Concat(after[:plain], bounds, after[plain+2:]), Names: before.Names()}
}

// window returns the Window whose rows are grouped as they come from it.
func (n *Aggregate) window() (*Window, bool) {
	input := n.Input
	if e, ok := input.(*Expand); ok {
		input = e.Input
	}
	w, ok := input.(*Window)
	return w, ok
}

// checkSessions refuses a SESSION that sharePanes could not give to a GROUP BY: a
// row does not know its session's bounds until the session has ended.
func checkSessions(root Node) error {
	for _, w := range nodesOf[*Window](root) {
		if w.Kind == window.Session && !w.Panes {
			return sql.Errorf(sql.FeatureNotSupported, "SESSION needs a GROUP BY on its bounds, and cannot use them before that").At(w.Pos).
				WithDetail("The bounds of a session cannot be used in WHERE, in aggregates or in other keys. Joins and subqueries belong in the relation that SESSION reads.").
				WithHint("Group by window_start and window_end, and use them in the select list or in HAVING.")
		}
	}
	for _, a := range nodesOf[*Aggregate](root) {
		w, ok := a.window()
		if !ok || w.Kind != window.Session || len(w.partitionBy) == 0 {
			continue
		}
		if keys, named := a.Keys[:len(a.Keys)-a.Bounds], mapped(w.partitionBy, canonical); !covers(keys, named) || !covers(named, keys) {
			return sql.Unsupported(w.Pos, "a PARTITION BY that differs from the session's GROUP BY").
				WithHint("A session is keyed by the columns of GROUP BY other than its bounds. Name the same ones in both.")
		}
	}
	return nil
}

func covers(all, some []*expr.Expr) bool {
	return !slices.ContainsFunc(some, func(e *expr.Expr) bool { return !slices.ContainsFunc(all, e.Equal) })
}
