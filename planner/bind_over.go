package planner

import (
	"cmp"
	"slices"

	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

// ranking is the clauses of a selection that choose among rows by their order.
type ranking struct {
	distinctOn []sql.Expr
	qualify    *expr.Expr
}

// rankingClauses binds DISTINCT ON, WINDOW and QUALIFY.
func (s *selection) rankingClauses(sel *sql.Select) (err error) {
	s.distinctOn, s.distinct = sel.DistinctOn, sel.Distinct && len(sel.DistinctOn) == 0
	if pos, ok := findOver(s.keys...); ok {
		return misplacedOver("GROUP BY").At(pos)
	}
	if pos, ok := findOver(s.having); ok {
		return misplacedOver("HAVING").At(pos)
	}
	for i, w := range sel.Windows {
		if slices.ContainsFunc(sel.Windows[:i], func(o sql.NamedWindow) bool { return o.Name.Name == w.Name.Name }) {
			return sql.Errorf(sql.WindowingError, "window %q is already defined", w.Name.Name).At(w.Name.Pos)
		}
		if _, err := resolveWindow(w.Spec, sel.Windows[:i]); err != nil {
			return err
		}
	}
	if sel.Qualify != nil {
		s.qualify, err = s.withAliases().condition(sel.Qualify, "QUALIFY")
	}
	return err
}

// withAliases returns a scope in which a name that no input column has can be an output's.
func (s *selection) withAliases() *scope {
	inner := *s.scope
	inner.intercept = func(at *scope, e sql.Expr) (*expr.Expr, error) {
		if ref, ok := e.(*sql.ColumnRef); ok && len(at.matches(ref)) == 0 {
			if i, err := s.output(ref, len(s.exprs), "QUALIFY"); err != nil {
				return nil, err
			} else if i >= 0 {
				return s.exprs[i], nil
			}
		}
		if s.intercept == nil {
			return nil, nil
		}
		return s.intercept(at, e)
	}
	return &inner
}

// heldOver is the placeholder for a call with OVER. Its arguments are the partition's keys,
// the sort keys, and then the call's expressions.
type heldOver struct {
	OverCall
	pos        sql.Pos
	partitions int
	orders     []vector.Order
}

// Equal implements expr.Placeholder.
func (h *heldOver) Equal(other expr.Placeholder) bool {
	o, ok := other.(*heldOver)
	return ok && h.partitions == o.partitions && slices.Equal(h.orders, o.orders) && h.sameFunction(o.OverCall)
}

// findOver returns the place of a call with OVER among expressions, which may be nil.
func findOver(exprs ...*expr.Expr) (pos sql.Pos, found bool) {
	found = slices.ContainsFunc(exprs, func(e *expr.Expr) bool {
		return e != nil && e.Any(func(n *expr.Expr) bool {
			h, ok := n.Placeholder.(*heldOver)
			if ok {
				pos = h.pos
			}
			return ok
		})
	})
	return pos, found
}

func misplacedOver(clause string) *sql.Error {
	if clause == insideAggregate {
		return sql.Errorf(sql.GroupingError, "aggregate function calls cannot contain window function calls")
	}
	err := sql.Errorf(sql.WindowingError, "window functions are not allowed in %s", clause)
	if clause == "WHERE" || clause == "HAVING" {
		return err.WithHint("QUALIFY filters rows by window functions.")
	}
	return err
}

// withOver computes the calls with OVER, and applies QUALIFY, which is the last of exprs.
func (s *selection) withOver(n Node, exprs []*expr.Expr) (Node, []*expr.Expr, error) {
	var err error
	if _, ok := findOver(exprs...); ok {
		if n, exprs, err = s.computeOver(n, exprs); err != nil {
			return nil, nil, err
		}
	}
	if s.qualify == nil {
		return n, exprs, nil
	}
	last := len(exprs) - 1
	if expr.Holds[setCall](exprs[last]) {
		return nil, nil, misplacedSet("QUALIFY").At(s.pos)
	}
	n, err = s.filter(n, exprs[last], s.pos)
	return n, exprs[:last], err
}

// overWindow is the calls that have one partition and order.
type overWindow struct {
	Ordering
	calls []OverCall
	// columns has the column that stands for each call until the nodes are stacked.
	columns []int
	pos     sql.Pos
}

func (s *selection) computeOver(n Node, exprs []*expr.Expr) (Node, []*expr.Expr, error) {
	var inherited []SortKey
	lacksOrder := func(e *expr.Expr) bool { h, ok := e.Placeholder.(*heldOver); return ok && h.lacksOrder() }
	if slices.ContainsFunc(exprs, func(e *expr.Expr) bool { return e.Any(lacksOrder) }) {
		n, inherited = withOrder(n)
	}
	var (
		in      = n.Shape()
		columns = in.references()
		windows []*overWindow
		arrival *Arrival
	)
	exprs, err := expr.Fill(exprs, func(h *heldOver, held *expr.Expr) (*expr.Expr, error) {
		keys, args := held.Args[h.partitions:], held.Args[h.partitions+len(h.orders):]
		order := mapped(sequence(len(h.orders)), func(i int) SortKey { return SortKey{canonical(keys[i]), h.orders[i]} })
		if len(order) == 1 && in.timeOf(keys[0]).Kind == ProcessingTime && canNumberArrivals(n) {
			arrival = cmp.Or(arrival, &Arrival{Input: n, Time: keys[0]})
			order = arrival.order(h.orders[0])
		} else if h.lacksOrder() {
			order = slices.Clone(inherited)
		}
		o := s.ordering(n, mapped(held.Args[:h.partitions], canonical), order)
		i := slices.IndexFunc(windows, func(w *overWindow) bool { return w.sameOrder(o) })
		if i < 0 {
			if err := s.addTo(&s.sizeSoFar().windows, maxWindows, "different windows in OVER", h.pos); err != nil {
				return nil, err
			}
			i, windows = len(windows), append(windows, &overWindow{Ordering: o, pos: h.pos})
		}
		w, column := windows[i], expr.Column(len(columns), held.Type)
		w.calls, w.columns = append(w.calls, h.with(args).inOrder(order)), append(w.columns, column.Column)
		columns = append(columns, nil)
		return column, nil
	})
	if err != nil {
		return nil, nil, err
	}
	if arrival != nil {
		n = arrival
	}
	slices.SortStableFunc(windows, func(a, b *overWindow) int { return a.level(n, arrival) - b.level(n, arrival) })
	for _, w := range windows {
		over, width := w.over(n, arrival), len(n.Shape().Columns)
		if err := s.checkRepeatable(n, w.pos, contents(over.exprs())...); err != nil {
			return nil, nil, err
		}
		for i, column := range w.columns {
			columns[column] = expr.Column(width+i, w.calls[i].Type())
		}
		n = over
	}
	return n, expr.SubstituteAll(exprs, columns), nil
}

func (n *Ordering) sameOrder(o Ordering) bool {
	return covers(n.Partition, o.Partition) && covers(o.Partition, n.Partition) &&
		slices.EqualFunc(n.Order, o.Order, func(a, b SortKey) bool { return a.Order == b.Order && a.Expr.Equal(b.Expr) })
}

// inOrder gives an aggregate that depends on the order of its rows that of the window,
// unless it has its own.
func (c OverCall) inOrder(order []SortKey) OverCall {
	if c.Func == OverAggregate {
		c.Aggregate = c.Aggregate.inOrder(order)
	}
	return c
}

// over returns the window's node. There may be an Arrival at or below its input.
func (w *overWindow) over(input Node, arrival *Arrival) *Over {
	o := w.Ordering
	o.Input = input
	n := newOver(o, w.calls)
	// Rows that tie in processing time cannot be answered at once unless they are numbered.
	if n.timed && input.Shape().timeOf(o.Order[0].Expr).Kind == ProcessingTime {
		n.timed = arrival != nil && o.Order[0].Expr.Equal(arrival.order(vector.Order{})[0].Expr)
	}
	return n
}

// level says how high among the others a window's node belongs. Those come first that leave
// the others their watermarks, and those last that a filter can turn into a TopN.
func (w *overWindow) level(input Node, arrival *Arrival) int {
	n := w.over(input, arrival)
	_, keepsTime := n.Delay()
	switch {
	case !n.InTime() && n.onlyRanks():
		return 5
	case !n.InTime():
		return 4
	case !keepsTime:
		return 3
	case input.Shape().timeOf(n.Order[0].Expr).Kind != ProcessingTime:
		return 2
	}
	return 1
}
