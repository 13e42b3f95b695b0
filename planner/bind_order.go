package planner

import (
	"slices"

	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

// ordered returns the plan of a selection under its query's ORDER BY and LIMIT.
func (s *selection) ordered(q *sql.Query) (Node, error) {
	visible := len(s.exprs)
	sort, err := s.orderBy(q.OrderBy, visible, "ORDER BY")
	if err != nil {
		return nil, err
	}
	on, err := s.distinctKeys(sort, visible)
	if err != nil {
		return nil, err
	}
	if s.qualify != nil {
		s.exprs = append(s.exprs, s.qualify) // withOver takes it off again
	}
	n, err := s.finish()
	if err != nil {
		return nil, err
	}
	if len(on) > 0 {
		n = s.firstOfEach(n, on, sort)
	}
	if n, err = s.limit(n, sort, q); err != nil {
		return nil, err
	}
	if shape := n.Shape(); len(shape.Columns) > visible || len(sort.Columns) > 0 {
		refs := shape.references()
		n = &Project{Input: n, Exprs: refs[:visible], Names: shape.Names()[:visible], order: sort.keys(refs)}
	}
	return n, nil
}

// distinctKeys returns the columns of DISTINCT ON, which have to lead the sort.
func (s *selection) distinctKeys(sort *Sort, visible int) ([]int, error) {
	on, err := s.orderBy(mapped(s.distinctOn, func(e sql.Expr) sql.OrderItem { return sql.OrderItem{Expr: e} }), visible, "DISTINCT ON")
	if err != nil {
		return nil, err
	}
	other := slices.IndexFunc(sort.Columns, func(column int) bool { return !slices.Contains(on.Columns, column) })
	for i, column := range on.Columns {
		if other >= 0 && !slices.Contains(sort.Columns[:other], column) {
			return nil, sql.Errorf(sql.InvalidColumnReference,
				"SELECT DISTINCT ON expressions must match initial ORDER BY expressions").At(s.distinctOn[i].Position())
		}
	}
	return on.Columns, nil
}

// firstOfEach keeps the first row, in the order of a sort, of those that agree in some columns.
func (b *binder) firstOfEach(n Node, on []int, sort *Sort) Node {
	refs, within := n.Shape().references(), mapped(sort.Columns, func(column int) bool { return !slices.Contains(on, column) })
	partition := mapped(on, func(column int) *expr.Expr { return refs[column] })
	return b.topN(n, partition, keep(sort.Columns, within), keep(sort.Orders, within), 0, 1)
}

// limit applies a sort and the query's LIMIT and OFFSET. The rows of a continuous query have
// no order, so there the sort only says which of them to keep.
func (b *binder) limit(n Node, sort *Sort, q *sql.Query) (Node, error) {
	count, err := b.rowCount(q.Limit, "LIMIT", Unlimited)
	if err != nil {
		return nil, err
	}
	offset, err := b.rowCount(q.Offset, "OFFSET", 0)
	if err != nil {
		return nil, err
	}
	if q.WithTies && count != Unlimited {
		if n, err = b.withTies(n, sort, q, count); err != nil {
			return nil, err
		}
		count = Unlimited
	}
	if !b.continuous && len(sort.Columns) > 0 {
		sort.Input, n = n, sort
	}
	switch {
	case count == Unlimited && offset == 0:
		return n, nil
	case b.continuous:
		return b.topN(n, nil, sort.Columns, sort.Orders, offset, count), nil
	}
	return &Limit{Input: n, Offset: offset, Count: count}, nil
}

// withTies keeps the rows whose rank is at most count.
func (b *binder) withTies(n Node, sort *Sort, q *sql.Query, count int64) (Node, error) {
	switch {
	case len(sort.Columns) == 0:
		return nil, sql.Errorf(sql.SyntaxError, "WITH TIES cannot be specified without ORDER BY clause").At(q.Limit.Position())
	case q.Offset != nil:
		return nil, sql.Unsupported(q.Offset.Position(), "OFFSET with WITH TIES")
	}
	return &TopN{Ordering: b.ordering(n, nil, sort.keys(n.Shape().references())), Ranking: Rank, Count: count}, nil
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

// orderBy returns a sort, without its input. Keys that are not among the visible columns
// of the select list are added to its end.
func (s *selection) orderBy(items []sql.OrderItem, visible int, clause string) (*Sort, error) {
	if err := s.checkKeys(len(items), clause, s.pos); err != nil {
		return nil, err
	}
	sort := &Sort{Keep: Unlimited}
	for _, item := range items {
		column, err := s.output(item.Expr, visible, clause)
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
