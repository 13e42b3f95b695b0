package planner

import (
	"slices"

	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/sql"
)

// withSubqueries joins n with the subqueries in exprs. Its columns stay where they are. A
// subquery whose operands wait for a later stage is left for after that.
func (b *binder) withSubqueries(n Node, exprs []*expr.Expr) (Node, []*expr.Expr, error) {
	f := &subqueryFiller{binder: b, node: n}
	exprs = mapped(exprs, func(e *expr.Expr) *expr.Expr { return f.fill(e, nil) })
	return f.node, exprs, f.err
}

// subqueryFiller is expr.Fill for subqueries, which have to know the rows that reach them.
type subqueryFiller struct {
	*binder
	node   Node
	filled []filledSubquery
	err    error
}

type filledSubquery struct{ held, reached, value *expr.Expr }

// fill is told the conditions under which e is computed.
func (f *subqueryFiller) fill(e *expr.Expr, path []*expr.Expr) *expr.Expr {
	if f.err != nil || !expr.Holds[*subquery](e) {
		return e
	}
	args := make([]*expr.Expr, len(e.Args))
	for i, arg := range e.Args {
		args[i] = f.fill(arg, slices.Concat(path, pathTo(e.Op, args[:i])))
	}
	held := e.WithArgs(args)
	q, ok := e.Placeholder.(*subquery)
	if !ok || f.err != nil || slices.ContainsFunc(args, awaitsStage) {
		return held
	}
	this := filledSubquery{held: held}
	if path = slices.DeleteFunc(slices.Clone(path), func(c *expr.Expr) bool { return awaitsStage(c) || c.Volatile() }); len(path) > 0 {
		this.reached = and(path)
	}
	for _, earlier := range f.filled {
		if earlier.held.Equal(held) && (earlier.reached == nil || earlier.reached.Equal(this.reached)) {
			return earlier.value
		}
	}
	join := f.mark
	if q.kind == sql.ScalarSubquery {
		join = f.scalar
	}
	if f.node, this.value, f.err = join(f.node, q, held, this.reached); f.err != nil {
		return held
	}
	f.filled = append(f.filled, this)
	return this.value
}

// pathTo returns the conditions under which the argument that follows some others is computed.
func pathTo(op expr.Op, before []*expr.Expr) (path []*expr.Expr) {
	for i, arg := range before {
		switch isLast := i == len(before)-1; {
		case op == expr.OpCoalesce:
			path = append(path, builtIn("is null", arg))
		case op == expr.OpAnd:
			path = append(path, builtIn("not", builtIn("is false", arg)))
		case op == expr.OpCase && i%2 == 0 && isLast:
			path = append(path, arg)
		case op == expr.OpOr, op == expr.OpCase && i%2 == 0:
			path = append(path, builtIn("not", builtIn("is true", arg)))
		}
	}
	return path
}

func awaitsStage(e *expr.Expr) bool {
	return e.Any(func(n *expr.Expr) bool {
		_, isOuter := n.Placeholder.(outerRef)
		return n.Op == expr.OpPlaceholder && !isOuter
	})
}
