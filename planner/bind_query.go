package planner

import (
	"fmt"
	"slices"

	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/internal/function"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

// binder resolves the names and types of one statement.
type binder struct {
	*Context
	options Options
	// continuous says that the statement outlives its own time.
	continuous bool
	// with holds the CTEs in scope, innermost last.
	with []*cte
	// enclosing leads to the query that this one is in, and beside to the items of FROM that
	// a lateral one can read. Either may be nil.
	enclosing, beside *correlation
	size              *statementSize
}

// query binds a query whose columns are to have types of their own.
func (b *binder) query(q *sql.Query) (Node, error) { return b.queryInto(q, nil) }

// queryInto binds a query whose literals of unknown type are bound for columns of
// the given types.
func (b *binder) queryInto(q *sql.Query, targets []sql.Type) (Node, error) {
	if err := b.addTo(&b.sizeSoFar().queries, maxQueries, "subqueries", q.Pos); err != nil {
		return nil, err
	}
	b, err := b.correlated(b.enclosing).including(q.With)
	if err != nil {
		return nil, err
	}
	s, err := b.body(q, targets)
	if err != nil {
		return nil, err
	}
	return s.ordered(q)
}

func (b *binder) body(q *sql.Query, targets []sql.Type) (*selection, error) {
	var (
		n   Node
		err error
	)
	switch body := q.Body.(type) {
	case *sql.Select:
		return b.selection(body, targets)
	case *sql.Values:
		n, err = b.values(body)
	case *sql.Query:
		n, err = b.queryInto(body, targets)
	case *sql.SetOperation:
		n, err = b.setOperation(body)
	}
	if err != nil {
		return nil, err
	}
	shape := n.Shape()
	return &selection{scope: b.scopeOf(n, ""), input: n, exprs: shape.references(), names: shape.Names()}, nil
}

// constant computes an expression that may read no column.
func (b *binder) constant(e sql.Expr, t sql.Type, clause string) (*vector.Vector, error) {
	s := b.newScope().in(clause)
	bound, err := s.expr(e)
	if err != nil {
		return nil, err
	}
	if bound, err = s.require(bound, t, function.Assignment, clause, e.Position()); err != nil {
		return nil, err
	}
	if err := checkScalar(bound, clause); err != nil {
		return nil, sql.ErrorAt(err, e.Position())
	}
	v, err := b.evaluate(bound)
	return v, sql.ErrorAt(err, e.Position())
}

// Constant computes an expression that reads no column, as a value of type t.
func (c *Context) Constant(e sql.Expr, t sql.Type, clause string) (*vector.Vector, error) {
	return (&binder{Context: c}).constant(e, t, clause)
}

func (b *binder) values(v *sql.Values) (Node, error) {
	if err := checkRowLengths(v); err != nil {
		return nil, err
	}
	s := b.newScope().in("VALUES")
	var (
		columns [][]*expr.Expr
		names   []string
	)
	for c := range v.Rows[0] {
		cells := mapped(v.Rows, func(row []sql.Expr) sql.Expr { return row[c] })
		exprs, err := s.exprs(cells)
		if err != nil {
			return nil, err
		}
		if exprs, err = s.unify(exprs, cells, "VALUES"); err != nil {
			return nil, err
		}
		columns, names = append(columns, exprs), append(names, fmt.Sprintf("column%d", c+1))
	}
	return b.rowsOf(v, columns, names)
}

// rowsOf returns VALUES whose cells are bound, a column at a time. They are computed now,
// unless some need a subquery or an outer row, or have effects.
func (b *binder) rowsOf(v *sql.Values, columns [][]*expr.Expr, names []string) (Node, error) {
	if slices.ContainsFunc(slices.Concat(columns...), func(e *expr.Expr) bool { return expr.Holds[expr.Placeholder](e) || e.Any(acts) }) {
		rows := make([]Node, len(v.Rows))
		for row := range rows {
			n, exprs, err := b.withSubqueries(oneRow(), mapped(columns, func(column []*expr.Expr) *expr.Expr { return column[row] }))
			if rows[row] = (&Project{Input: n, Exprs: exprs, Names: names}); err != nil {
				return nil, err
			}
		}
		return union(rows...), nil
	}
	n := &Values{Rows: vector.NewBatch(nil, len(v.Rows)), Names: names}
	for c, exprs := range columns {
		column, err := b.evaluateAll(exprs, mapped(v.Rows, func(row []sql.Expr) sql.Expr { return row[c] }))
		if err != nil {
			return nil, err
		}
		n.Rows.Columns = append(n.Rows.Columns, column)
	}
	return n, nil
}

func checkRowLengths(v *sql.Values) error {
	for _, row := range v.Rows {
		if len(row) != len(v.Rows[0]) {
			pos := v.Pos
			if len(row) > 0 {
				pos = row[0].Position()
			}
			return sql.Errorf(sql.SyntaxError, "VALUES lists must all be the same length").At(pos)
		}
	}
	return nil
}

// evaluateAll computes the cells of one column of VALUES.
func (b *binder) evaluateAll(exprs []*expr.Expr, cells []sql.Expr) (*vector.Vector, error) {
	parts := make([]*vector.Vector, len(exprs))
	for i, e := range exprs {
		if parts[i] = e.Value; e.Op == expr.OpConstant {
			continue
		}
		var err error
		if parts[i], err = b.evaluate(e); err != nil {
			return nil, sql.ErrorAt(err, cells[i].Position())
		}
	}
	return vector.Concat(parts), nil
}
