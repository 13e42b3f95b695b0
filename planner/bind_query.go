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
	with []sql.CTE
	// queries counts the queries bound so far, each use of a CTE among them.
	queries int
}

const (
	maxQueries = 200
	maxColumns = 1600
)

// query binds a query whose columns are to have types of their own.
func (b *binder) query(q *sql.Query) (Node, error) { return b.queryInto(q, nil) }

// queryInto binds a query whose literals of unknown type are bound for columns of
// the given types.
func (b *binder) queryInto(q *sql.Query, targets []sql.Type) (Node, error) {
	if b.queries++; b.queries > maxQueries {
		return nil, sql.Errorf(sql.StatementTooComplex, "statement has more than %d subqueries", maxQueries).At(q.Pos)
	}
	outer := b.with
	defer func() { b.with = outer }()
	for i, cte := range q.With {
		if slices.ContainsFunc(q.With[:i], func(o sql.CTE) bool { return o.Name.Name == cte.Name.Name }) {
			return nil, sql.Errorf(sql.DuplicateAlias, "WITH query name %q specified more than once", cte.Name.Name).At(cte.Name.Pos)
		}
	}
	b.with = slices.Concat(outer, q.With)
	if err := b.checkOrdering(q); err != nil {
		return nil, err
	}
	s, err := b.body(q, targets)
	if err != nil {
		return nil, err
	}
	visible := len(s.exprs)
	sort, err := s.orderBy(q.OrderBy)
	if err != nil {
		return nil, err
	}
	n, err := s.finish()
	if err != nil {
		return nil, err
	}
	if sort != nil {
		sort.Input, n = n, sort
	}
	if n, err = b.limit(n, q); err != nil {
		return nil, err
	}
	if shape := n.Shape(); len(shape.Columns) > visible {
		n = &Project{Input: n, Exprs: shape.references()[:visible], Names: shape.Names()[:visible]}
	}
	return n, nil
}

func (b *binder) checkOrdering(q *sql.Query) error {
	const hint = "Leave it out here, and use it in the SELECT that reads the result."
	switch {
	case !b.continuous:
	case len(q.OrderBy) > 0:
		return sql.Unsupported(q.OrderBy[0].Expr.Position(), "ORDER BY in a continuous query").WithHint(hint)
	case q.Limit != nil:
		return sql.Unsupported(q.Limit.Position(), "LIMIT in a continuous query").WithHint(hint)
	case q.Offset != nil:
		return sql.Unsupported(q.Offset.Position(), "OFFSET in a continuous query").WithHint(hint)
	}
	return nil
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
		err = sql.Unsupported(body.Pos, body.Keyword)
	}
	if err != nil {
		return nil, err
	}
	shape := n.Shape()
	return &selection{scope: b.scopeOf(n, ""), input: n, exprs: shape.references(), names: shape.Names()}, nil
}

func (b *binder) limit(n Node, q *sql.Query) (Node, error) {
	count, err := b.rowCount(q.Limit, "LIMIT", Unlimited)
	if err != nil {
		return nil, err
	}
	offset, err := b.rowCount(q.Offset, "OFFSET", 0)
	if err != nil || count == Unlimited && offset == 0 {
		return n, err
	}
	return &Limit{Input: n, Offset: offset, Count: count}, nil
}

func (b *binder) rowCount(e sql.Expr, clause string, absent int64) (int64, error) {
	if e == nil {
		return absent, nil
	}
	v, err := b.constant(e, sql.BigInt.Type(), clause)
	switch {
	case err != nil || v.IsNull(0):
		return absent, err
	case v.Ints()[0] >= 0:
		return v.Ints()[0], nil
	case clause == "LIMIT":
		return 0, sql.Errorf(sql.InvalidRowCountInLimit, "LIMIT must not be negative").At(e.Position())
	}
	return 0, sql.Errorf(sql.InvalidRowCountInOffset, "OFFSET must not be negative").At(e.Position())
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
	v, err := expr.Evaluate(bound, b.Now)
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
	n := &Values{Rows: vector.NewBatch(nil, len(v.Rows))}
	for c := range v.Rows[0] {
		cells := mapped(v.Rows, func(row []sql.Expr) sql.Expr { return row[c] })
		exprs, err := s.exprs(cells)
		if err != nil {
			return nil, err
		}
		if exprs, err = s.unify(exprs, cells, "VALUES"); err != nil {
			return nil, err
		}
		column, err := b.evaluateAll(exprs, cells)
		if err != nil {
			return nil, err
		}
		n.Rows.Columns, n.Names = append(n.Rows.Columns, column), append(n.Names, fmt.Sprintf("column%d", c+1))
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
		if parts[i], err = expr.Evaluate(e, b.Now); err != nil {
			return nil, sql.ErrorAt(err, cells[i].Position())
		}
	}
	return vector.Concat(parts), nil
}
