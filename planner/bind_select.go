package planner

import (
	"slices"
	"strconv"

	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/internal/function"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

// selection is a SELECT that is bound up to its ORDER BY, which may still add to
// its expressions. They read the input's columns and, after those, the results of
// the scope's aggregates.
type selection struct {
	*scope
	input Node
	exprs []*expr.Expr
	names []string

	pos      sql.Pos
	keys     []*expr.Expr
	having   *expr.Expr
	distinct bool
}

func (b *binder) selection(sel *sql.Select, targets []sql.Type) (*selection, error) {
	switch {
	case len(sel.DistinctOn) > 0:
		return nil, sql.Unsupported(sel.DistinctOn[0].Position(), "DISTINCT ON")
	case len(sel.Windows) > 0:
		return nil, sql.Unsupported(sel.Windows[0].Name.Pos, "WINDOW")
	case sel.Qualify != nil:
		return nil, sql.Unsupported(sel.Qualify.Position(), "QUALIFY")
	}
	input, from, err := b.from(sel.From)
	if err != nil {
		return nil, err
	}
	s := &selection{scope: from, input: input, pos: sel.Pos, distinct: sel.Distinct}
	if sel.Where != nil {
		condition, err := s.in("WHERE").condition(sel.Where, "WHERE")
		if err != nil {
			return nil, err
		}
		if err := b.checkRepeatable(input, sel.Where.Position(), true, condition); err != nil {
			return nil, err
		}
		s.input = &Filter{Input: input, Condition: condition}
	}
	if err := s.items(sel.Items, targets); err != nil {
		return nil, err
	}
	if err := s.groupBy(sel.GroupBy); err != nil {
		return nil, err
	}
	if sel.Having != nil {
		s.having, err = s.condition(sel.Having, "HAVING")
	}
	return s, err
}

func (s *selection) items(items []sql.SelectItem, targets []sql.Type) error {
	for _, item := range items {
		if star, ok := item.Expr.(*sql.Star); ok {
			exprs, names, err := s.expand(star)
			if err != nil {
				return err
			}
			s.exprs, s.names = append(s.exprs, exprs...), append(s.names, names...)
			continue
		}
		e, err := s.expr(item.Expr)
		if err != nil {
			return err
		}
		t := sql.Text.Type()
		if len(s.exprs) < len(targets) {
			t = targets[len(s.exprs)]
		}
		if e, err = s.typed(e, t, item.Expr.Position()); err != nil {
			return err
		}
		name := item.Alias
		if name == "" {
			name = label(item.Expr)
		}
		s.exprs, s.names = append(s.exprs, e), append(s.names, name)
	}
	if len(s.exprs) > maxColumns {
		return sql.Errorf(sql.TooManyColumns, "a select list can have at most %d entries", maxColumns).At(s.pos)
	}
	return nil
}

// label returns the name that PostgreSQL gives a column without an alias.
func label(e sql.Expr) string {
	switch e := e.(type) {
	case *sql.ColumnRef:
		return e.Parts[len(e.Parts)-1]
	case *sql.Call:
		return e.Name
	case *sql.Cast:
		if name, strong := strongLabel(e.Operand); strong {
			return name
		}
		return e.Label
	case *sql.Case:
		if name, strong := strongLabel(e.Else); strong {
			return name
		}
		return "case"
	}
	return "?column?"
}

// strongLabel returns a name that shows through a cast or a CASE.
func strongLabel(e sql.Expr) (string, bool) {
	switch e := e.(type) {
	case *sql.ColumnRef, *sql.Call:
		return label(e), true
	case *sql.Cast:
		return strongLabel(e.Operand)
	case *sql.Case:
		return strongLabel(e.Else)
	}
	return "", false
}

// output returns which of the first n items of the select list e stands for, by
// its number or its name, or -1.
func (s *selection) output(e sql.Expr, n int, clause string) (int, error) {
	switch e := e.(type) {
	case *sql.Literal:
		number, err := strconv.Atoi(e.Text)
		if e.Kind != sql.NumberLiteral || err != nil {
			return 0, sql.Errorf(sql.SyntaxError, "non-integer constant in %s", clause).At(e.Pos)
		}
		if number < 1 || number > n {
			return 0, sql.Errorf(sql.InvalidColumnReference, "%s position %d is not in select list", clause, number).At(e.Pos)
		}
		return number - 1, nil
	case *sql.ColumnRef:
		first := slices.Index(s.names[:n], e.Parts[0])
		if len(e.Parts) > 1 || first < 0 {
			break
		}
		for i, name := range s.names[:n] {
			if name == e.Parts[0] && !s.exprs[i].Equal(s.exprs[first]) {
				return 0, sql.Errorf(sql.AmbiguousColumn, "%s %q is ambiguous", clause, name).At(e.Pos)
			}
		}
		return first, nil
	}
	return -1, nil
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

// canonical returns e such that values that are equal have the same key.
func canonical(e *expr.Expr) *expr.Expr {
	if f := function.Canonical(e.Type); f != nil {
		return expr.Call(f, e)
	}
	return e
}

// finish returns the plan of the selection.
func (s *selection) finish() (Node, error) {
	n, exprs := s.input, s.exprs
	if len(s.keys) > 0 || len(*s.calls) > 0 || s.having != nil {
		var err error
		if n, exprs, err = s.group(); err != nil {
			return nil, err
		}
	}
	if err := s.checkRepeatable(n, s.pos, false, exprs...); err != nil {
		return nil, err
	}
	n = &Project{Input: n, Exprs: exprs, Names: s.names}
	if !s.distinct {
		return n, nil
	}
	all := n.Shape().references()
	return (&selection{scope: s.scopeOf(n, ""), input: n, exprs: all, names: s.names, pos: s.pos, keys: all}).finish()
}

// checkRepeatable refuses the clock and chance where a continuous query would have
// to compute them again for a row, and so could not keep its answer right.
func (b *binder) checkRepeatable(input Node, pos sql.Pos, isCondition bool, exprs ...*expr.Expr) error {
	if !b.continuous || !slices.ContainsFunc(exprs, (*expr.Expr).Volatile) {
		return nil
	}
	if isCondition && exprs[0].Any(readsClock) {
		return sql.Unsupported(pos, "a condition on the current time in a continuous query").
			WithHint("Use a window, or put the condition in the SELECT that reads the result.")
	}
	if !input.Shape().AppendOnly {
		return sql.Unsupported(pos, "now() or random() over rows that can change").
			WithDetail("A row could not be retracted, because it would not be computed the same way again.")
	}
	return nil
}
