package planner

import (
	"slices"

	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/internal/function"
	"github.com/streamsql/streamsql/sql"
)

// rowComparison binds a comparison of rows that are written out, a test of one with IN or
// BETWEEN, or IS [NOT] NULL. For any other expression it returns nil. Unlike whole structs, such
// rows compare field by field, so that a NULL in one can make the answer NULL.
func (s *scope) rowComparison(e sql.Expr) (*expr.Expr, error) {
	switch e := e.(type) {
	case *sql.Operator:
		left, isRow := e.Left.(*sql.Row)
		if !isRow || !slices.Contains([]string{"=", "<>", "<", "<=", ">", ">="}, e.Symbol) {
			break
		}
		if right, ok := e.Right.(*sql.Row); ok {
			return s.compareRows(e.Symbol, left, right)
		}
		if q, ok := e.Right.(*sql.Subquery); ok && q.Kind == sql.ScalarSubquery {
			return s.compareWithQuery(e.Symbol, left, q)
		}
	case *sql.In:
		if _, isRow := e.Operand.(*sql.Row); isRow {
			return s.bind(&sql.Logical{Pos: e.Pos, Or: true, Operands: mapped(e.List, func(item sql.Expr) sql.Expr {
				return &sql.Operator{Pos: item.Position(), Symbol: "=", Left: e.Operand, Right: item}
			})})
		}
	case *sql.Between:
		if _, isRow := e.Operand.(*sql.Row); isRow {
			return s.bind(spelledOut(e))
		}
	case *sql.Is:
		if e.Test == sql.IsNull {
			return s.nullTest(e.Operand, false)
		}
	case *sql.Not:
		// Only in IS NOT NULL do the two have one position.
		if is, ok := e.Operand.(*sql.Is); ok && is.Test == sql.IsNull && is.Pos == e.Pos {
			return s.nullTest(is.Operand, true)
		}
	}
	return nil, nil
}

func spelledOut(b *sql.Between) sql.Expr {
	within := func(low, high sql.Expr) sql.Expr {
		return &sql.Logical{Pos: b.Pos, Operands: []sql.Expr{
			&sql.Operator{Pos: b.Pos, Symbol: ">=", Left: b.Operand, Right: low},
			&sql.Operator{Pos: b.Pos, Symbol: "<=", Left: b.Operand, Right: high},
		}}
	}
	if b.Symmetric {
		return &sql.Logical{Pos: b.Pos, Or: true, Operands: []sql.Expr{within(b.Low, b.High), within(b.High, b.Low)}}
	}
	return within(b.Low, b.High)
}

// nullTest binds IS NULL or IS NOT NULL. Both are false for a struct with some NULL fields.
func (s *scope) nullTest(operand sql.Expr, negated bool) (*expr.Expr, error) {
	e, err := s.expr(operand)
	switch {
	case err != nil:
		return nil, err
	case e.Type.Kind == sql.StructKind && negated:
		return s.apply("is nowhere null", e)
	case e.Type.Kind == sql.StructKind:
		return s.apply("is all null", e)
	}
	if _, untyped := s.untypedParam(e); untyped {
		e = expr.Null(sql.Text.Type()) // any type would do here, so another place is to decide
	}
	if e, err = s.apply("is null", e); err != nil || !negated {
		return e, err
	}
	return s.apply("not", e)
}

func (s *scope) compareRows(symbol string, left, right *sql.Row) (*expr.Expr, error) {
	n := len(left.Fields)
	switch {
	case n != len(right.Fields):
		return nil, sql.Errorf(sql.SyntaxError, "unequal number of entries in row expressions")
	case n == 0:
		return nil, sql.Errorf(sql.FeatureNotSupported, "cannot compare rows of zero length")
	}
	fields, err := s.exprs(slices.Concat(left.Fields, right.Fields))
	if err != nil {
		return nil, err
	}
	compare := func(symbol string, i int) (*expr.Expr, error) {
		return s.resolve(symbol, []*expr.Expr{fields[i], fields[n+i]}, []sql.Expr{left.Fields[i], right.Fields[i]})
	}
	tests := make([]*expr.Expr, n)
	for i := range tests {
		if tests[i], err = compare(symbol, i); err != nil {
			return nil, err
		}
	}
	switch symbol {
	case "=":
		return s.junction(expr.OpAnd, tests...)
	case "<>":
		return s.junction(expr.OpOr, tests...)
	}
	// The first pair that is not known to be equal decides, or else the last.
	var branches []*expr.Expr
	for i := range n - 1 {
		equal, err := compare("=", i)
		if err != nil {
			return nil, err
		}
		differs, err := s.apply("is distinct from", equal, expr.Bool(true))
		if err != nil {
			return nil, err
		}
		branches = append(branches, differs, tests[i])
	}
	if n == 1 {
		return tests[0], nil
	}
	return s.fold(expr.Conditional(expr.OpCase, append(branches, tests[n-1])...))
}

// quantifiedArray binds x op ANY (array) and x op ALL (array).
func (s *scope) quantifiedArray(q *sql.Quantified) (*expr.Expr, error) {
	args, err := s.exprs([]sql.Expr{q.Left, q.Right})
	if err != nil {
		return nil, err
	}
	x, array := args[0], args[1]
	literals := array.Arg().Literals()
	if _, untyped := s.untypedParam(array); untyped {
		// A parameter's elements take their type together, and before they are known.
		op, err := function.Resolve(q.Symbol, []function.Arg{x.Arg(), {}}, s.env())
		if err != nil {
			return nil, err
		}
		literals = sql.ArrayOf(op.Params[1])
	}
	if array, err = s.typed(array, literals, q.Right.Position()); err != nil {
		return nil, err
	}
	if array.Type.Kind != sql.ArrayKind {
		return nil, sql.Errorf(sql.WrongObjectType, "op ANY/ALL (array) requires array on right side")
	}
	element := array.Type
	for element.Kind == sql.ArrayKind {
		element = element.Element()
	}
	op, err := function.Resolve(q.Symbol, []function.Arg{x.Arg(), {Type: element}}, s.env())
	switch {
	case err != nil:
		return nil, err
	case op.Result.Kind != sql.Boolean:
		return nil, sql.Errorf(sql.WrongObjectType, "op ANY/ALL (array) requires operator to yield boolean")
	case array.Op == expr.OpConstant && !array.Value.IsNull(0):
		return s.quantifiedConstants(q, x, array)
	}
	f := function.Quantify(op, q.All, array.Type)
	for i, e := range []*expr.Expr{x, array} {
		if args[i], err = s.cast(e, f.Params[i], function.Assignment, q.Pos); err != nil {
			return nil, err
		}
	}
	return s.fold(expr.Call(f, args...))
}

// quantifiedConstants spells out the test against each element of a constant, so that
// patterns are compiled once, and = ANY is the lookup that IN is.
func (s *scope) quantifiedConstants(q *sql.Quantified, x, array *expr.Expr) (*expr.Expr, error) {
	elements := array.Value
	for elements.Type.Kind == sql.ArrayKind {
		elements, _ = elements.Elements()
	}
	symbol, all, notIn := q.Symbol, q.All, q.Symbol == "<>" && q.All
	if notIn {
		symbol, all = "=", false
	}
	tests := make([]*expr.Expr, elements.Len())
	for i := range tests {
		var err error
		if tests[i], err = s.apply(symbol, x, expr.Constant(elements.Slice(i, i+1))); err != nil {
			return nil, err
		}
	}
	switch {
	case all:
		return s.junction(expr.OpAnd, tests...)
	case symbol != "=":
		return s.junction(expr.OpOr, tests...)
	}
	found, err := s.anyEqual(tests)
	if err != nil || !notIn {
		return found, err
	}
	return s.apply("not", found)
}
