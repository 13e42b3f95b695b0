package planner

import (
	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/sql"
)

// withSubqueries joins n with the subqueries in exprs. Its columns stay where they are.
func (*binder) withSubqueries(n Node, exprs []*expr.Expr) (Node, []*expr.Expr, error) {
	return n, exprs, nil
}

// subquery binds an expression that has a query as its operand.
func (*scope) subquery(e sql.Expr) (*expr.Expr, error) {
	return nil, sql.Unsupported(e.Position(), "a subquery in an expression")
}

// dependent is the right side of a join, which may read the columns of the left.
type dependent struct{ node Node }

// fromBeside binds the right side of a join.
func (b *binder) fromBeside(_ *scope, t sql.TableExpr) (dependent, *scope, error) {
	n, s, err := b.from(t)
	return dependent{n}, s, err
}

// joinBeside is join for a condition that may have subqueries, and what fromBeside bound.
func (b *binder) joinBeside(kind JoinKind, left Node, right dependent, on *expr.Expr, pos sql.Pos) (Node, error) {
	return b.join(kind, left, right.node, on, pos)
}
