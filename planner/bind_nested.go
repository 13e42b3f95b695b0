package planner

import (
	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/sql"
)

// nested binds the expressions that make arrays and records, or take them apart.
func (*scope) nested(e sql.Expr) (*expr.Expr, error) {
	return nil, sql.Unsupported(e.Position(), "an array or a row value")
}

// dotted binds a name that is no column's as a record or a field of one, or else
// returns nil.
func (*scope) dotted(*sql.ColumnRef) (*expr.Expr, error) { return nil, nil }
