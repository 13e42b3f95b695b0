package planner

import (
	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/sql"
)

// ranking is the clauses of a selection that choose among rows by their order.
type ranking struct {
	distinctOn []sql.Expr
	qualify    *expr.Expr
}

var overRules []rule

// rankingClauses binds DISTINCT ON and QUALIFY.
func (s *selection) rankingClauses(sel *sql.Select) error {
	s.distinctOn, s.distinct = sel.DistinctOn, sel.Distinct && len(sel.DistinctOn) == 0
	switch {
	case len(sel.Windows) > 0:
		return sql.Unsupported(sel.Windows[0].Name.Pos, "WINDOW")
	case sel.Qualify != nil:
		return sql.Unsupported(sel.Qualify.Position(), "QUALIFY")
	}
	return nil
}

// over binds a call that has OVER, or needs it. It returns nil for any other.
func (*scope) over(c *sql.Call) (*expr.Expr, error) {
	if c.Over != nil {
		return nil, sql.Unsupported(c.Over.Pos, "OVER")
	}
	return nil, nil
}

// withOver computes the calls with OVER.
func (*selection) withOver(n Node, exprs []*expr.Expr) (Node, []*expr.Expr, error) {
	return n, exprs, nil
}
