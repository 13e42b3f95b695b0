package planner

import (
	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/sql"
)

// setFunction binds a call of a function that returns rows, or else returns nil.
func (*scope) setFunction(*sql.Call) (*expr.Expr, error) { return nil, nil }

// withSets computes the select list's calls of functions that return rows.
func (*selection) withSets(n Node, exprs []*expr.Expr) (Node, []*expr.Expr, error) {
	return n, exprs, nil
}

// tableFunction binds a call in FROM.
func (b *binder) tableFunction(call *sql.TableFunction) (Node, *scope, error) {
	n, s, err := b.window(call)
	if err != nil {
		return nil, nil, err
	}
	return aliased(n, s, call.Alias)
}
