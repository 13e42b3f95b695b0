package planner

import (
	"slices"

	"github.com/streamsql/streamsql/internal/expr"
)

func and(conditions []*expr.Expr) *expr.Expr { return expr.Conditional(expr.OpAnd, conditions...) }

// all is and for any number of conditions.
func all(conditions []*expr.Expr) *expr.Expr {
	if conditions = slices.DeleteFunc(slices.Clone(conditions), isTrue); len(conditions) == 0 {
		return expr.Bool(true)
	}
	return and(conditions)
}

func filtered(n Node, conditions []*expr.Expr) Node {
	if len(conditions) == 0 {
		return n
	}
	return &Filter{n, and(conditions)}
}

func isCallOf(e *expr.Expr, names ...string) bool {
	return e.Op == expr.OpCall && slices.Contains(names, e.Func.Name)
}

func isTrue(e *expr.Expr) bool { return e.Op == expr.OpConstant && expr.Truths(e.Value)[0] }

func canFail(e *expr.Expr) bool {
	return e.Any(func(n *expr.Expr) bool { return n.Op == expr.OpCall && !n.Func.Cheap })
}

// neverFails knows more functions than canFail, which goes by whether they are cheap.
func neverFails(e *expr.Expr) bool {
	return !e.Any(func(n *expr.Expr) bool {
		isLike := isCallOf(n, "like", "ilike") && n.Args[1].Op == expr.OpConstant
		return n.Op == expr.OpCall && !n.Func.Cheap && !isLike && !isCallOf(n,
			"=", "<>", "<", "<=", ">", ">=", "in", "is distinct from", "nullif", "greatest", "least",
			"lower", "upper", "length", "char_length", "starts_with")
	})
}

func renumber(e *expr.Expr, to func(column int) int) *expr.Expr {
	return e.Rewrite(func(n *expr.Expr) *expr.Expr {
		if n.Op != expr.OpColumn {
			return n
		}
		return expr.Column(to(n.Column), n.Type)
	})
}
