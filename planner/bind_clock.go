package planner

import (
	"slices"

	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/sql"
)

// checkRepeatable refuses the clock and chance where a continuous query would have
// to compute them again for a row, and so could not keep its answer right.
func (b *binder) checkRepeatable(input Node, pos sql.Pos, exprs ...*expr.Expr) error {
	if !b.continuous || !slices.ContainsFunc(exprs, (*expr.Expr).Volatile) {
		return nil
	}
	if !input.Shape().AppendOnly {
		return sql.Unsupported(pos, "now() or random() over rows that can change").
			WithDetail("A row could not be retracted, because it would not be computed the same way again.")
	}
	return nil
}

// temporalFilter is filter for a continuous query's condition that reads the clock.
func (*binder) temporalFilter(_ Node, _ *expr.Expr, pos sql.Pos) (Node, error) {
	return nil, sql.Unsupported(pos, "a condition on the current time in a continuous query").
		WithHint("Use a window, or put the condition in the SELECT that reads the result.")
}
