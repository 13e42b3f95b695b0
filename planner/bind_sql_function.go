package planner

import (
	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/sql"
)

// sqlFunction binds a call of a function from CREATE FUNCTION, or else returns nil.
func (*scope) sqlFunction(*sql.Call) (*expr.Expr, error) { return nil, nil }
