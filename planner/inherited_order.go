package planner

import (
	"slices"

	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

// withOrder returns the order in which PostgreSQL would read n's rows, where a query can
// count on one: that of a subquery's ORDER BY, of VALUES, or of what a function returns. Rows
// here come in any order, so it is made of keys, which a copy of n has after its own columns.
func withOrder(n Node) (Node, []SortKey) {
	switch n := n.(type) {
	case *Project:
		input, order := n.Input, n.order
		if order == nil {
			input, order = withOrder(input)
		}
		p := &Project{Input: input, Exprs: slices.Clone(n.Exprs), Names: slices.Clone(n.Names), order: order}
		return p, mapped(order, func(key SortKey) SortKey {
			at := slices.IndexFunc(p.Exprs, key.Expr.Equal)
			if at < 0 {
				at, p.Exprs, p.Names = len(p.Exprs), append(p.Exprs, key.Expr), append(p.Names, "order")
			}
			return SortKey{expr.Column(at, key.Expr.Type), key.Order}
		})
	case *Filter:
		input, order := withOrder(n.Input)
		return &Filter{input, n.Condition}, order
	case *Unnest:
		numbered := *n
		numbered.Ordinality = true
		columns := numbered.Shape().references()
		return &numbered, []SortKey{{Expr: columns[len(columns)-1]}}
	case *Recursion:
		numbered := *n
		numbered.Ordinality = true
		return &numbered, []SortKey{{Expr: numbered.Shape().references()[len(n.columns)]}}
	case *Values:
		if n.Rows.Len < 2 {
			break
		}
		numbers := vector.Of(sql.BigInt.Type(), mapped(sequence(n.Rows.Len), func(row int) int64 { return int64(row) }), nil)
		rows := vector.NewBatch(append(slices.Clip(n.Rows.Columns), numbers), n.Rows.Len)
		return &Values{Rows: rows, Names: append(slices.Clip(n.Names), "order")}, []SortKey{{Expr: expr.Column(len(n.Names), numbers.Type)}}
	case *Use:
		// The other uses go on reading the columns that they have.
		if root, order := withOrder(n.Shared.Root); len(order) > 0 {
			n.Shared.Root, n.Shared.shape = root, root.Shape()
			return n.Shared.use(), order
		}
	}
	return n, nil
}

// lacksOrder reports whether the call's result depends on an order that it does not name.
func (c AggregateCall) lacksOrder() bool {
	return c.Func.Ordered && len(c.Func.Orders) == 0 && !c.Distinct
}

// inOrder returns the call with an order, if it lacks one.
func (c AggregateCall) inOrder(order []SortKey) AggregateCall {
	if !c.lacksOrder() {
		return c
	}
	f := *c.Func
	for _, key := range order {
		f.Params, f.Orders = append(slices.Clip(f.Params), key.Expr.Type), append(f.Orders, key.Order)
		c.Args = append(slices.Clip(c.Args), key.Expr)
	}
	c.Func = &f
	return c
}

// lacksOrder reports whether the call goes by the order of its input.
func (h *heldOver) lacksOrder() bool {
	return len(h.orders) == 0 && slices.Contains([]OverFunction{RowNumber, Ntile, Lag, Lead}, h.Func)
}
