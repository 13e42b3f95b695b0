package planner

import (
	"fmt"
	"slices"
	"strings"

	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

// termBinder binds an expression of DEFINE or MEASURES. What that takes from a match becomes
// one of the terms, which are its columns from the first on.
type termBinder struct {
	*matching
	terms *[]Term
	first int

	// call is the navigation or aggregate whose argument is being bound, if any. All of the
	// argument is about one variable, which is noted in the term.
	call *sql.Call
	term Term
	// qualifier is how that variable was written, with its dot.
	qualifier string
}

func (m *matching) scope(clause string, terms *[]Term, first int) *scope {
	return (&termBinder{matching: m, terms: terms, first: first}).in(m.from.in(clause))
}

func (t *termBinder) in(s *scope) *scope {
	s = s.in(s.clause)
	s.intercept = t.bind
	return s
}

func (t *termBinder) bind(s *scope, e sql.Expr) (*expr.Expr, error) {
	switch e := e.(type) {
	case *sql.ColumnRef:
		return t.column(s, e)
	case *sql.Star:
		return t.star(e)
	case *sql.Row:
		for _, field := range e.Fields {
			if star, ok := field.(*sql.Star); ok {
				return nil, misplacedStar(star)
			}
		}
	case *sql.Subquery:
		return nil, sql.Unsupported(e.Pos, "a subquery in MATCH_RECOGNIZE")
	case *sql.Call:
		if e.Over != nil {
			return nil, sql.Errorf(sql.WindowingError, "window functions are not allowed in MATCH_RECOGNIZE")
		}
		return t.function(s, e)
	}
	return nil, nil
}

func (t *termBinder) function(s *scope, c *sql.Call) (*expr.Expr, error) {
	switch c.Name {
	case "first", "last", "prev":
		return t.navigate(s, c)
	case "classifier":
		return t.classifier(c)
	case "match_rowtime":
		return t.rowTime(c)
	case "match_proctime":
		return s.applyTo("proctime", c.Args...)
	case "next", "match_number":
		return nil, sql.Unsupported(c.Pos, strings.ToUpper(c.Name)+" in MATCH_RECOGNIZE")
	}
	if s.namesAggregate(c.Name) {
		return t.aggregate(s, c)
	}
	return nil, nil
}

// add returns the column of a term.
func (t *termBinder) add(term Term) *expr.Expr {
	at := slices.IndexFunc(*t.terms, func(o Term) bool { return o.identity() == term.identity() })
	if at < 0 {
		at, *t.terms = len(*t.terms), append(*t.terms, term)
	}
	return expr.Column(t.first+at, term.Type)
}

// about notes which variable a reference is to. An empty name stands for all.
func (t *termBinder) about(variable string) error {
	set, qualifier := AllVariables, ""
	if variable != "" {
		set, qualifier = t.sets[variable], variable+"."
	}
	if t.call != nil && t.term.Of != 0 && t.term.Of != set {
		return sql.Errorf(sql.SyntaxError, "all columns in %s must be of the same pattern variable", strings.ToUpper(t.call.Name))
	}
	t.term.Of, t.qualifier = set, qualifier
	return nil
}

// read returns a field of the row that the call, if there is one, leads to.
func (t *termBinder) read(field int, c Column) *expr.Expr {
	term := t.term
	term.Field, term.Column = field, Column{Name: t.qualifier + c.Name, Type: c.Type}
	if term.First {
		term.Name = fmt.Sprintf("first(%s, %d)", term.Name, term.Offset)
	} else if term.Offset > 0 {
		term.Name = fmt.Sprintf("last(%s, %d)", term.Name, term.Offset)
	}
	if term.Back > 0 {
		term.Name = fmt.Sprintf("prev(%s, %d)", term.Name, term.Back)
	}
	return t.add(term)
}

func (t *termBinder) column(s *scope, ref *sql.ColumnRef) (*expr.Expr, error) {
	plain, variable := *ref, ""
	if len(ref.Parts) > 1 && t.sets[ref.Parts[0]] != 0 {
		variable, plain.Parts = ref.Parts[0], ref.Parts[1:]
	}
	e, err := t.from.column(&plain)
	if err != nil {
		if variable == "" && sql.AsError(err, sql.DataException).Code == sql.UndefinedTable {
			return nil, t.undefined(sql.Ident{Pos: ref.Pos, Name: ref.Parts[0]})
		}
		return nil, err
	}
	if err := t.about(variable); err != nil {
		return nil, err
	}
	// The name may lead on into a struct.
	return e.Rewrite(func(n *expr.Expr) *expr.Expr {
		switch {
		case n.Op != expr.OpColumn:
			return n
		case s.clause == insideAggregate || s.clause == "FILTER":
			return expr.Column(1+t.field(n.Column), n.Type)
		}
		return t.read(t.field(n.Column), t.from.columns[n.Column].Column)
	}), nil
}

// star binds the argument of count(variable.*), which no row of the variable lacks.
func (t *termBinder) star(star *sql.Star) (*expr.Expr, error) {
	if t.call == nil || t.call.Name != "count" || t.call.Distinct || len(t.call.Args) != 1 || t.call.Args[0] != sql.Expr(star) {
		return nil, misplacedStar(star)
	}
	variable := tableOf(star.Qualifier)
	if t.sets[variable] == 0 {
		return nil, t.undefined(sql.Ident{Pos: star.Pos, Name: variable})
	}
	return expr.Bool(true), t.about(variable)
}

func misplacedStar(star *sql.Star) error {
	return sql.Unsupported(star.Pos, "a whole row in MATCH_RECOGNIZE").WithHint("Name its columns. count(variable.*) counts a variable's rows.")
}

// enter returns the binder for a call's arguments.
func (t *termBinder) enter(c *sql.Call) (*termBinder, error) {
	inner := &termBinder{matching: t.matching, terms: t.terms, first: t.first, call: c}
	if t.call != nil {
		return nil, sql.Errorf(sql.SyntaxError, "%s cannot be nested in %s", strings.ToUpper(c.Name), strings.ToUpper(t.call.Name))
	}
	return inner, nil
}

// navigate binds FIRST, LAST and PREV, the last of which may have one of the others in it.
// Each column of the argument is a term of its own.
func (t *termBinder) navigate(s *scope, c *sql.Call) (*expr.Expr, error) {
	inner, err := t.enter(c)
	if err != nil {
		return nil, err
	}
	offset, err := t.offset(c)
	if err != nil {
		return nil, err
	}
	if c.Name == "prev" {
		inner.term.Back, offset = offset, 0
		if logical, ok := c.Args[0].(*sql.Call); ok && (logical.Name == "first" || logical.Name == "last") {
			if offset, err = t.offset(logical); err != nil {
				return nil, err
			}
			c = logical
		}
	}
	inner.term.First, inner.term.Offset = c.Name == "first", offset
	e, err := inner.in(s).value(c.Args[0])
	if err != nil || e.Op == expr.OpColumn {
		return e, err
	}
	if inner.term.Of == 0 {
		inner.term.Of = AllVariables
	}
	missing, err := s.apply("is null", inner.read(RowTime, t.timeColumn()))
	if err != nil {
		return nil, err
	}
	return expr.Conditional(expr.OpCase, missing, expr.Null(e.Type), e), nil
}

const maxPatternOffset = 10_000

// offset checks the form of a navigation, and returns how far it goes.
func (t *termBinder) offset(c *sql.Call) (int, error) {
	name := strings.ToUpper(c.Name)
	switch {
	case len(c.Args) == 0 || len(c.Args) > 2 || c.Distinct || c.Filter != nil || len(c.OrderBy) > 0:
		return 0, sql.Errorf(sql.UndefinedFunction, "wrong arguments to %s", name).At(c.Pos).
			WithHint("Write %s(variable.column) or %[1]s(variable.column, offset).", name)
	case len(c.Args) == 1 && c.Name == "prev":
		return 1, nil
	case len(c.Args) == 1:
		return 0, nil
	}
	v, err := t.from.constant(c.Args[1], sql.BigInt.Type(), name)
	if err != nil {
		return 0, err
	}
	if v.IsNull(0) || v.Ints()[0] < 0 || v.Ints()[0] > maxPatternOffset {
		return 0, sql.Errorf(sql.InvalidParameterValue, "the offset of %s must be from 0 to %d", name, maxPatternOffset).At(c.Args[1].Position())
	}
	return int(v.Ints()[0]), nil
}

func (t *termBinder) aggregate(s *scope, c *sql.Call) (*expr.Expr, error) {
	inner, err := t.enter(c)
	if err != nil {
		return nil, err
	}
	call, err := inner.in(s).in(insideAggregate).aggregateCall(c)
	if err != nil {
		return nil, err
	}
	for _, e := range call.exprs() {
		if err := checkPatternExpr(*e, "aggregates", c.Pos); err != nil {
			return nil, err
		}
	}
	names := mapped(t.Read, func(column int) string { return inner.qualifier + t.below.Names[column] })
	term := Term{Column: Column{Name: call.format(append([]string{""}, names...)), Type: call.Func.Result}, Of: inner.term.Of, Aggregate: &call}
	if f, position := call.Func, expr.Column(0, sql.BigInt.Type()); f.Ordered && !call.Distinct {
		call.Args, f.Params, f.Orders = append(call.Args, position), append(f.Params, position.Type), append(f.Orders, vector.Order{})
	}
	if term.Of == 0 {
		term.Of = AllVariables
	}
	return t.add(term), nil
}

func (t *termBinder) classifier(c *sql.Call) (*expr.Expr, error) {
	variable := ""
	if len(c.Args) > 0 {
		ref, ok := c.Args[0].(*sql.ColumnRef)
		if !ok || len(c.Args) > 1 || len(ref.Parts) > 1 || t.sets[ref.Parts[0]] == 0 {
			return nil, sql.Errorf(sql.SyntaxError, "CLASSIFIER takes a pattern variable or nothing")
		}
		variable = ref.Parts[0]
	}
	if t.call != nil && t.from.namesAggregate(t.call.Name) {
		return nil, sql.Unsupported(c.Pos, "CLASSIFIER in an aggregate")
	}
	if err := t.about(variable); err != nil {
		return nil, err
	}
	return t.read(Classifier, Column{Name: "classifier()", Type: sql.Text.Type()}), nil
}

func (m *matching) timeColumn() Column {
	if m.Time < 0 {
		return Column{Name: "match_rowtime()", Type: sql.TimestampTZ.Type()}
	}
	return Column{Name: "match_rowtime()", Type: m.below.Exprs[m.Time].Type}
}

func (t *termBinder) rowTime(c *sql.Call) (*expr.Expr, error) {
	if _, err := t.enter(c); err != nil {
		return nil, err
	}
	if t.Time < 0 {
		return nil, sql.Errorf(sql.DatatypeMismatch, "MATCH_ROWTIME needs rows in ascending order of an event time").
			WithHint("For processing time there is MATCH_PROCTIME().")
	}
	args, err := t.from.in("MATCH_ROWTIME").exprs(c.Args)
	if err != nil {
		return nil, err
	}
	if len(args) > 1 || len(args) == 1 && !args[0].Equal(t.below.Exprs[t.Time]) {
		return nil, sql.Errorf(sql.DatatypeMismatch, "MATCH_ROWTIME takes the first key of ORDER BY or nothing")
	}
	return t.add(Term{Column: t.timeColumn(), Of: AllVariables, Field: RowTime}), nil
}
