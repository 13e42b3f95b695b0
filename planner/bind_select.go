package planner

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/internal/function"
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
	grouping
	ranking
}

func (b *binder) selection(sel *sql.Select, targets []sql.Type) (*selection, error) {
	if len(sel.Items) == 0 && b.continuous {
		return nil, sql.Unsupported(sel.Pos, "an empty select list outside EXISTS in a continuous query")
	}
	input, from, err := b.from(sel.From)
	if err != nil {
		return nil, err
	}
	s := &selection{scope: from, input: input, pos: sel.Pos, distinct: sel.Distinct}
	if s.windows = sel.Windows; sel.Where != nil {
		condition, err := s.in("WHERE").condition(sel.Where, "WHERE")
		if err != nil {
			return nil, err
		}
		if s.input, err = b.filter(input, condition, sel.Where.Position()); err != nil {
			return nil, err
		}
	}
	if err := s.items(sel.Items, targets); err != nil {
		return nil, err
	}
	if err := s.groupBy(sel.GroupBy); err != nil {
		return nil, err
	}
	if sel.Having != nil {
		if s.having, err = s.condition(sel.Having, "HAVING"); err != nil {
			return nil, err
		}
	}
	return s, s.rankingClauses(sel)
}

// filter returns the rows of input that meet the condition of a WHERE or a HAVING.
func (b *binder) filter(input Node, condition *expr.Expr, pos sql.Pos) (Node, error) {
	if expr.Holds[*subquery](condition) {
		return b.filterBySubqueries(input, condition, pos)
	}
	if b.continuous && condition.Any(readsClock) {
		return b.temporalFilter(input, condition, pos)
	}
	if err := b.checkRepeatable(input, pos, condition); err != nil {
		return nil, err
	}
	f := &Filter{Input: input, Condition: condition}
	if limited := settleRanks(f); limited != nil {
		return limited, nil
	}
	return settleJoins(f), nil
}

func (s *selection) items(items []sql.SelectItem, targets []sql.Type) error {
	for _, item := range items {
		if exprs, names, err := s.expandItem(item.Expr); err != nil {
			return err
		} else if exprs != nil {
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

// expandItem returns what an item that ends in a star stands for, or else nil.
func (s *scope) expandItem(item sql.Expr) (exprs []*expr.Expr, names []string, err error) {
	if star, ok := item.(*sql.Star); ok {
		exprs, names, err = s.expand(star)
		return append([]*expr.Expr{}, exprs...), names, err
	}
	all, ok := item.(*sql.Field)
	if !ok || !all.All {
		return nil, nil, nil
	}
	record, err := s.expr(all.Operand)
	if err != nil {
		return nil, nil, err
	} else if record.Type.Kind != sql.StructKind {
		return nil, nil, sql.Errorf(sql.WrongObjectType, "type %s is not composite", record.Type).At(all.Pos)
	}
	exprs, names = fieldsOf(record)
	return exprs, names, nil
}

// label returns the name that PostgreSQL gives a column without an alias.
func label(e sql.Expr) string {
	switch e := e.(type) {
	case *sql.ColumnRef:
		return e.Parts[len(e.Parts)-1]
	case *sql.Call:
		return e.Name[strings.LastIndexByte(e.Name, '.')+1:]
	case *sql.Cast:
		if name, strong := strongLabel(e.Operand); strong {
			return name
		}
		return e.Label
	case *sql.Subquery:
		return labelOfQuery(e)
	case *sql.Case:
		if name, strong := strongLabel(e.Else); strong {
			return name
		}
		return "case"
	case *sql.Array:
		return "array"
	case *sql.Row:
		return "row"
	case *sql.Field:
		return e.Name
	case *sql.Subscript:
		return label(e.Operand)
	}
	return "?column?"
}

func labelOfQuery(q *sql.Subquery) string {
	switch q.Kind {
	case sql.ExistsSubquery:
		return "exists"
	case sql.ArraySubquery:
		return "array"
	}
	for body := q.Query.Body; ; {
		switch b := body.(type) {
		case *sql.Select:
			return cmp.Or(b.Items[0].Alias, label(b.Items[0].Expr))
		case *sql.Query:
			body = b.Body
		case *sql.SetOperation:
			body = b.Left
		default:
			return "column1"
		}
	}
}

// strongLabel returns a name that shows through a cast or a CASE.
func strongLabel(e sql.Expr) (string, bool) {
	switch e := e.(type) {
	case *sql.ColumnRef, *sql.Call, *sql.Array, *sql.Row, *sql.Field:
		return label(e), true
	case *sql.Subscript:
		return strongLabel(e.Operand)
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

// canonical returns e such that values that are equal have the same key.
func canonical(e *expr.Expr) *expr.Expr {
	if f := function.Canonical(e.Type); f != nil {
		return expr.Call(f, e)
	}
	return e
}

// finish returns the plan of the selection.
func (s *selection) finish() (Node, error) {
	// Each stage takes what it computes out of the expressions, and leaves a column.
	n, exprs := s.input, s.exprs
	type stage func(Node, []*expr.Expr) (Node, []*expr.Expr, error)
	for _, stage := range []stage{s.group, s.withSubqueries, s.withOver, s.withSubqueries, s.withSets, s.withSubqueries} {
		var err error
		if n, exprs, err = stage(n, exprs); err != nil {
			return nil, err
		}
	}
	if err := s.checkRepeatable(n, s.pos, exprs...); err != nil {
		return nil, err
	}
	n = &Project{Input: n, Exprs: exprs, Names: s.names}
	if !s.distinct {
		return n, nil
	}
	all := n.Shape().references()
	return (&selection{scope: s.scopeOf(n, ""), input: n, exprs: all, names: s.names, pos: s.pos, keys: all}).finish()
}
