package planner

import (
	"slices"

	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

// ordered returns the plan of a selection under its query's ORDER BY and LIMIT.
func (s *selection) ordered(q *sql.Query) (Node, error) {
	if err := s.checkOrdering(q); err != nil {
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
	if n, err = s.limit(n, q); err != nil {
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

// orderBy returns a sort, without its input, or nil. Keys that are not in the
// select list are added to its end.
func (s *selection) orderBy(items []sql.OrderItem) (*Sort, error) {
	if len(items) == 0 {
		return nil, nil
	}
	sort, visible := &Sort{Keep: Unlimited}, len(s.exprs)
	for _, item := range items {
		column, err := s.output(item.Expr, visible, "ORDER BY")
		if err != nil {
			return nil, err
		}
		if column < 0 {
			e, err := s.value(item.Expr)
			if err != nil {
				return nil, err
			}
			if column = s.include(e, label(item.Expr)); column >= visible && s.distinct {
				return nil, sql.Errorf(sql.InvalidColumnReference,
					"for SELECT DISTINCT, ORDER BY expressions must appear in select list").At(item.Expr.Position())
			}
		}
		sort.Columns = append(sort.Columns, s.include(canonical(s.exprs[column]), s.names[column]))
		sort.Orders = append(sort.Orders, vector.Order{Descending: item.Descending, NullsFirst: item.NullsFirst})
	}
	return sort, nil
}

func (s *selection) include(e *expr.Expr, name string) int {
	if i := slices.IndexFunc(s.exprs, e.Equal); i >= 0 {
		return i
	}
	s.exprs, s.names = append(s.exprs, e), append(s.names, name)
	return len(s.exprs) - 1
}
