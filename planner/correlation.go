package planner

import (
	"cmp"
	"slices"

	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/sql"
)

// correlation is what a subquery reads of the row for which it is computed.
type correlation struct {
	// scope has that row's columns, and args the expressions over them that are read.
	scope *scope
	args  []*expr.Expr
}

// outerRef is the placeholder, within a subquery, for one of its correlation's args.
type outerRef struct {
	of    *correlation
	index int
}

// Equal implements expr.Placeholder.
func (r outerRef) Equal(o expr.Placeholder) bool { return r == o }

// correlated returns the binder for a query whose names may be those of c's scope.
func (b *binder) correlated(c *correlation) *binder {
	inner := *b
	inner.enclosing, inner.beside = c, nil
	return &inner
}

// resolve binds a name in the enclosing queries. It returns nil if none of them has it.
func (c *correlation) resolve(name sql.Expr) (*expr.Expr, error) {
	if c == nil {
		return nil, nil
	}
	e, err := c.scope.expr(name)
	if err != nil {
		if code := sql.AsError(err, sql.InternalError).Code; code == sql.UndefinedColumn || code == sql.UndefinedTable {
			return nil, nil
		}
		return nil, err
	}
	if _, isFurtherOut := e.Placeholder.(outerRef); isFurtherOut || e.Op == expr.OpConstant {
		return e, nil
	}
	i := slices.IndexFunc(c.args, e.Equal)
	if i < 0 {
		i, c.args = len(c.args), append(c.args, e)
	}
	return expr.Hold(outerRef{c, i}, e.Type), nil
}

// isIn reports whether an expression reads the outer row.
func (c *correlation) isIn(e *expr.Expr) bool {
	return e.Any(func(n *expr.Expr) bool {
		ref, ok := n.Placeholder.(outerRef)
		return ok && ref.of == c
	})
}

// isAt reports whether a node's own expressions read the outer row.
func (c *correlation) isAt(n Node) bool {
	return slices.ContainsFunc(n.exprs(), func(e **expr.Expr) bool { return c.isIn(*e) })
}

// isUnder reports whether a node, or any that leads to it, reads the outer row.
func (c *correlation) isUnder(root Node) (found bool) {
	walk(root, func(n Node) { found = found || c.isAt(n) })
	return found
}

// bind returns e with values for the args, and with its columns moved by an offset.
func (c *correlation) bind(e *expr.Expr, values []*expr.Expr, offset int) *expr.Expr {
	return e.Rewrite(func(n *expr.Expr) *expr.Expr {
		if ref, ok := n.Placeholder.(outerRef); ok && ref.of == c {
			return values[ref.index]
		}
		if n.Op == expr.OpColumn {
			return expr.Column(n.Column+offset, n.Type)
		}
		return n
	})
}

// dependent is a query that is computed for each row of another.
type dependent struct {
	node Node
	*correlation
	// values has the correlation's args, as expressions over the rows that it is joined with.
	values []*expr.Expr
	// reached, if not nil, says for which of those rows the answer is needed.
	reached *expr.Expr
	pos     sql.Pos
}

// guard returns a condition that keeps the query from failing for a row that does not need
// it, or nil.
func (q dependent) guard() *expr.Expr {
	fails := slices.ContainsFunc(q.values, func(e *expr.Expr) bool { return !neverFails(e) })
	walk(q.node, func(n Node) {
		_, expands := n.(*Unnest)
		fails = fails || expands || slices.ContainsFunc(n.exprs(), func(e **expr.Expr) bool { return !neverFails(*e) })
	})
	if !fails || len(q.values) == 0 {
		return nil
	}
	return q.reached
}

// link is a dependent query as a plain join of the rows that it depends on.
type link struct {
	left, right Node
	// on, and outputs for the query's columns, read the left columns and then the right.
	on, outputs []*expr.Expr
	// total says that the query has one row for each left row, which outputs gives even
	// where the join finds no match.
	total bool
}

// link frees a query of its outer references. It prefers to lift them into the join's
// condition, where windows and intervals can be recognised and nothing more is stored.
func (b *binder) link(left Node, q dependent, mayBeTotal bool) (link, error) {
	if l, ok := b.lift(q.node, q.correlation); ok && (mayBeTotal || !l.total) {
		return l.linkTo(left, q), nil
	}
	return b.linkByDomain(left, q)
}

// attach returns the left rows, each with the query's columns or, if it has no row that
// meets a condition over those, with NULLs. The left columns stay where they are.
func (b *binder) attach(l link, condition *expr.Expr, pos sql.Pos) (Node, []*expr.Expr, error) {
	on := all(append(slices.Clip(l.on), condition))
	if isTrue(on) && hasOneRow(l.right) {
		if len(l.right.Shape().Columns) == 0 {
			return l.left, l.outputs, nil
		}
		n, err := b.join(InnerJoin, l.left, l.right, on, pos)
		return n, l.outputs, err
	}
	width := len(l.left.Shape().Columns)
	matched := expr.Column(width+len(l.right.Shape().Columns), sql.Boolean.Type())
	outputs := mapped(l.outputs, func(e *expr.Expr) *expr.Expr {
		if l.total || e.Op == expr.OpColumn && e.Column >= width {
			return e
		}
		return expr.Conditional(expr.OpCase, matched, e, expr.Null(e.Type))
	})
	n, err := b.join(LeftJoin, l.left, withColumn(l.right, "matched", expr.Bool(true)), on, pos)
	return n, outputs, err
}

// withColumn returns n with one more column.
func withColumn(n Node, name string, e *expr.Expr) Node {
	shape := n.Shape()
	return &Project{Input: n, Exprs: append(shape.references(), e), Names: append(shape.Names(), name)}
}

// hasOneRow reports whether n has exactly one row, whatever its input.
func hasOneRow(n Node) bool {
	switch n := n.(type) {
	case *Project:
		return hasOneRow(n.Input)
	case *Use:
		return hasOneRow(n.Shared.Root)
	case *Aggregate:
		return len(n.Keys) == 0
	case *Values:
		return n.Rows.Len == 1
	}
	return false
}

// hasAtMostOneRow also knows LIMIT 1.
func hasAtMostOneRow(n Node) bool {
	switch n := n.(type) {
	case *Project:
		return hasAtMostOneRow(n.Input)
	case *Filter:
		return hasAtMostOneRow(n.Input)
	case *Limit:
		return n.Count == 0 || n.Count == 1
	}
	key := n.Shape().Key
	return key != nil && len(key) == 0 || hasOneRow(n)
}

// checkFilled refuses a plan in which something is left that needs an operator of its own.
func checkFilled(root Node) (err error) {
	walk(root, func(n Node) {
		for _, e := range n.exprs() {
			err = cmp.Or(err, checkScalar(*e, "this place"))
		}
	})
	return err
}

// checkScalar refuses an expression that cannot be computed from its row alone.
func checkScalar(e *expr.Expr, place string) error {
	var err error
	e.Any(func(n *expr.Expr) bool {
		if q, ok := n.Placeholder.(*subquery); ok {
			err = sql.Unsupported(q.pos, "a subquery in "+place)
		} else if n.Op == expr.OpPlaceholder {
			err = sql.Unsupported(0, "an outer reference, OVER or a set-returning function in "+place)
		}
		return err != nil
	})
	return err
}
