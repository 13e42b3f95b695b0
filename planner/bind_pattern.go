package planner

import "github.com/streamsql/streamsql/sql"

// pattern binds MATCH_RECOGNIZE.
func (*binder) pattern(t sql.TableExpr) (Node, *scope, error) {
	return nil, nil, sql.Unsupported(t.Position(), "MATCH_RECOGNIZE")
}
