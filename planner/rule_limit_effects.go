package planner

import (
	"slices"

	"github.com/streamsql/streamsql/internal/expr"
)

// limitEffects takes a LIMIT before a projection with effects, which would otherwise have them
// for a whole vector of rows. As in PostgreSQL, the rows that OFFSET skips do have them.
func limitEffects(n Node) Node {
	l, ok := n.(*Limit)
	if !ok || l.Offset > 0 {
		return nil
	}
	p, ok := l.Input.(*Project)
	if !ok || !p.acts() {
		return nil
	}
	l.Input, p.Input = p.Input, l
	return p
}

func (n *Project) acts() bool {
	return slices.ContainsFunc(n.Exprs, func(e *expr.Expr) bool { return e.Any(acts) })
}
