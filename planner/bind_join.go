package planner

import (
	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/sql"
)

// JoinKind says which rows a join gives.
type JoinKind uint8

// The kinds of join. The first four have the columns of both sides. The others give a
// left row at most once, and a MarkJoin adds a column that says whether it has a match.
const (
	InnerJoin JoinKind = iota
	LeftJoin
	RightJoin
	FullJoin
	SemiJoin
	AntiJoin
	MarkJoin
)

var joinRules []rule

// joined binds a join in FROM.
func (*binder) joined(j *sql.Join) (Node, *scope, error) {
	return nil, nil, sql.Unsupported(j.Pos, "JOIN")
}

// join returns a join on a condition over the columns of both sides.
func (*binder) join(_ JoinKind, _, _ Node, _ *expr.Expr, pos sql.Pos) (Node, error) {
	return nil, sql.Unsupported(pos, "JOIN")
}

// settleJoins gives the joins under a filter their conditions at once, because those
// decide which columns keep their watermarks.
func settleJoins(f *Filter) Node { return f }
