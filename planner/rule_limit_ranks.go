package planner

import (
	"math"
	"slices"

	"github.com/streamsql/streamsql/internal/expr"
)

// limitRanks finds the limits that reach a rank only once filters have been pushed down.
func limitRanks(n Node) Node {
	if f, ok := n.(*Filter); ok {
		return rankLimiter{}.limit(f)
	}
	return nil
}

// settleRanks returns a plan that computes only the rows that a filter on a rank leaves, or
// nil for any other filter. Such a plan may have a key, so it is made as the filter is bound.
func settleRanks(f *Filter) Node { return rankLimiter{binding: true}.limit(f) }

// rankLimiter moves the bounds on one column into the Over that computes it.
type rankLimiter struct {
	// binding says that nothing relies on the shape yet.
	binding bool
	// shared says that the nodes at hand belong to a CTE, whose other uses still need them.
	shared bool
	// The rank is above offset and at most last.
	offset, last int64
}

// limit returns nil if the filter bounds no rank.
func (l rankLimiter) limit(f *Filter) Node {
	conditions := f.Condition.Conjuncts()
	for _, c := range conditions {
		column, _, last := rankBounds(c)
		if last == math.MaxInt64 {
			continue
		}
		l.offset, l.last = 0, last
		rest := slices.DeleteFunc(slices.Clone(conditions), func(c *expr.Expr) bool {
			other, offset, last := rankBounds(c)
			if other == column {
				l.offset, l.last = max(l.offset, offset), min(l.last, last)
			}
			return other == column
		})
		l.last = max(l.last, l.offset)
		if limited := l.into(f.Input, column); limited != nil {
			return filtered(limited, rest)
		}
	}
	return nil
}

// rankBounds returns the column that a condition compares with an integer, or -1, and the
// values that meet it: those above offset, up to last.
func rankBounds(c *expr.Expr) (column int, offset, last int64) {
	if c.Op != expr.OpCall || len(c.Args) != 2 {
		return -1, 0, math.MaxInt64
	}
	name, left, right := c.Func.Name, c.Args[0], c.Args[1]
	if left.Op == expr.OpConstant {
		name, left, right = map[string]string{"=": "=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}[name], right, left
	}
	if left.Op == expr.OpColumn && right.Op == expr.OpConstant && right.Type.Kind.IsInteger() && !right.Value.IsNull(0) {
		switch n := max(0, right.Value.Ints()[0]); name {
		case "=":
			return left.Column, n - 1, n
		case "<":
			return left.Column, 0, n - 1
		case "<=":
			return left.Column, 0, n
		case ">":
			return left.Column, n, math.MaxInt64
		case ">=":
			return left.Column, n - 1, math.MaxInt64
		}
	}
	return -1, 0, math.MaxInt64
}

// into returns a copy of n with only the rows in which a column is within the bounds, or nil
// if that is no rank.
func (l rankLimiter) into(n Node, column int) Node {
	if l.shared && slices.ContainsFunc(contents(n.exprs()), (*expr.Expr).Volatile) {
		return nil // all uses have to see the same values
	}
	switch n := n.(type) {
	case *Project:
		if e := n.Exprs[column]; e.Op == expr.OpColumn {
			if input := l.into(n.Input, e.Column); input != nil {
				return &Project{Input: input, Exprs: slices.Clone(n.Exprs), Names: n.Names, order: n.order}
			}
		}
	case *Filter:
		if input := l.into(n.Input, column); input != nil {
			return &Filter{input, n.Condition}
		}
	case *Use:
		if l.shared = true; !l.binding {
			break
		}
		if root := l.into(n.Shared.Root, column); root != nil {
			return n.over(root)
		}
	case *Over:
		if n.onlyRanks() && n.Keep == Unlimited && column == len(n.Shape().Columns)-1 {
			return l.over(n)
		}
	}
	return nil
}

func (n *Over) onlyRanks() bool { return len(n.Calls) == 1 && n.Calls[0].Counts() }

func (l rankLimiter) over(n *Over) Node {
	in := n.Input.Shape()
	// Rows that are ranked in time are never displaced, which is worth the wait unless the
	// view has asked for updates.
	inTime := n.inTime(in) && (!n.early || !l.binding || in.timeOf(n.Order[0].Expr).Kind == ProcessingTime)
	if inTime && (n.Calls[0].Func != RowNumber || l.offset > 0 || l.last == 0) {
		return nil
	}
	o := n.Ordering
	if o.Partition, o.Order = slices.Clone(o.Partition), slices.Clone(o.Order); l.shared {
		part := share(n.Input)
		n.Input, o.Input = part.use(), part.use()
	}
	if inTime {
		return &Over{Ordering: o, Calls: slices.Clone(n.Calls), Keep: l.last, timed: true}
	}
	return &TopN{Ordering: o, Ranking: n.Calls[0].Func, Offset: l.offset, Count: l.last - l.offset, Numbered: true}
}
