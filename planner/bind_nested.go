package planner

import (
	"fmt"
	"math"
	"slices"

	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/internal/function"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

// nested binds the expressions that make arrays and records, or take them apart.
func (s *scope) nested(e sql.Expr) (*expr.Expr, error) {
	switch e := e.(type) {
	case *sql.Array:
		return s.array(e)
	case *sql.Subscript:
		return s.subscript(e)
	case *sql.Quantified:
		return s.quantifiedArray(e)
	case *sql.Row:
		return s.row(e)
	case *sql.Star:
		if len(e.Qualifier) > 0 {
			return s.starRecord(e)
		}
	case *sql.Field:
		if e.All {
			break
		}
		record, err := s.expr(e.Operand)
		if err != nil {
			return nil, err
		}
		return s.field(record, e.Name)
	}
	return nil, refuse(e)
}

func (s *scope) array(a *sql.Array) (*expr.Expr, error) {
	if len(a.Elements) == 0 {
		return expr.Constant(vector.ArrayOf(vector.Nulls(sql.Type{}, 0), []int64{0, 0}, nil)), nil
	}
	elements, err := s.exprs(a.Elements)
	if err == nil {
		elements, err = s.unify(elements, a.Elements, "ARRAY")
	}
	if err != nil {
		return nil, err
	}
	return s.apply("array", elements...)
}

// castOperand returns what a cast applies to. In ARRAY[a, b]::T[] the elements are cast
// first, so that they need no type in common.
func castOperand(c *sql.Cast) sql.Expr {
	array, ok := c.Operand.(*sql.Array)
	if !ok || c.Type.Kind != sql.ArrayKind {
		return c.Operand
	}
	return &sql.Array{Pos: array.Pos, Elements: mapped(array.Elements, func(e sql.Expr) sql.Expr {
		cast := &sql.Cast{Pos: e.Position(), Operand: e, Type: c.Type.Element()}
		if _, inner := e.(*sql.Array); inner && cast.Type.Kind != sql.ArrayKind {
			cast.Type = c.Type
		}
		return cast
	})}
}

func (s *scope) subscript(e *sql.Subscript) (*expr.Expr, error) {
	operand, err := s.expr(e.Operand)
	switch {
	case err != nil:
		return nil, err
	case operand.Type.Kind == sql.JSONB:
		return s.jsonSubscript(operand, e)
	case operand.Type.Kind != sql.ArrayKind:
		return nil, sql.Errorf(sql.DatatypeMismatch, "cannot subscript type %s because it does not support subscripting", operand.Type)
	}
	low, err := s.arrayIndex(operand, e.Low, 1)
	if err != nil {
		return nil, err
	}
	if !e.Slice {
		return s.apply("[]", operand, low)
	}
	if inner, ok := e.Operand.(*sql.Subscript); ok && inner.Slice && operand.Type.Element().Kind == sql.ArrayKind {
		return nil, sql.Unsupported(e.Pos, "a slice of several dimensions")
	}
	high, err := s.arrayIndex(operand, e.High, math.MaxInt32)
	if err != nil {
		return nil, err
	}
	return s.apply("[:]", operand, low, high)
}

// arrayIndex returns the position, from 1, that a subscript stands for.
func (s *scope) arrayIndex(array *expr.Expr, e sql.Expr, otherwise int64) (*expr.Expr, error) {
	if e == nil {
		return expr.Constant(vector.Of(sql.Int.Type(), []int64{otherwise}, nil)), nil
	}
	index, err := s.expr(e)
	if err != nil {
		return nil, err
	}
	if !s.canCast(index, sql.Int.Type(), function.Assignment) {
		return nil, sql.Errorf(sql.DatatypeMismatch, "array subscript must have type integer").At(e.Position())
	}
	if index, err = s.cast(index, sql.Int.Type(), function.Assignment, e.Position()); err != nil || !array.Type.IsVector() {
		return index, err
	}
	return s.apply("+", index, expr.Constant(vector.Of(sql.Int.Type(), []int64{1}, nil)))
}

func (s *scope) jsonSubscript(document *expr.Expr, e *sql.Subscript) (*expr.Expr, error) {
	if e.Slice {
		return nil, sql.Errorf(sql.DatatypeMismatch, "jsonb subscript does not support slices")
	}
	step, err := s.value(e.Low)
	if err != nil {
		return nil, err
	}
	if k := step.Type.Kind; k != sql.Text && !k.IsInteger() {
		return nil, sql.Errorf(sql.DatatypeMismatch, "subscript type %s is not supported", step.Type).
			WithHint("A jsonb subscript is an integer or a text.").At(e.Low.Position())
	}
	if step, err = s.cast(step, sql.Text.Type(), function.Assignment, e.Low.Position()); err != nil {
		return nil, err
	}
	return s.apply("jsonb_extract_path", document, step)
}

func (s *scope) row(r *sql.Row) (*expr.Expr, error) {
	var values []*expr.Expr
	for _, field := range r.Fields {
		var err error
		more := make([]*expr.Expr, 1)
		if star, ok := field.(*sql.Star); ok {
			more, _, err = s.expand(star)
		} else {
			more[0], err = s.expr(field)
		}
		if values = append(values, more...); err != nil {
			return nil, err
		}
	}
	return s.record(values, func(i int) string { return fmt.Sprint("f", i+1) })
}

// starRecord makes a struct of what t.* stands for.
func (s *scope) starRecord(star *sql.Star) (*expr.Expr, error) {
	columns, names, err := s.expand(star)
	if err != nil {
		return nil, err
	}
	record, err := s.record(columns, func(i int) string { return names[i] })
	isOptional := func(c scopeColumn) bool { return c.optional && c.table == tableOf(star.Qualifier) }
	if err != nil || !slices.ContainsFunc(s.columns, isOptional) {
		return record, err
	}
	// The row that an outer join did not find is NULL, and not a row of NULLs.
	missing, err := s.apply("is all null", record)
	if err != nil {
		return nil, err
	}
	return expr.Conditional(expr.OpCase, missing, expr.Null(record.Type), record), nil
}

// record makes a struct of expressions.
func (s *scope) record(values []*expr.Expr, name func(i int) string) (*expr.Expr, error) {
	fields := make([]sql.StructField, len(values))
	for i, v := range values {
		fields[i] = sql.StructField{Name: name(i), Type: v.Type}
	}
	return s.fold(expr.Call(function.Row(fields), values...))
}

func (s *scope) field(record *expr.Expr, name string) (*expr.Expr, error) {
	if record.Type.Kind != sql.StructKind {
		err := sql.Errorf(sql.WrongObjectType, "column notation .%s applied to type %s, which is not a composite type", name, record.Type)
		if record.Type.Kind.IsJSON() {
			return nil, err.WithHint("Write -> %s for a member of a JSON object.", sql.QuoteLiteral(name))
		}
		return nil, err
	}
	names := mapped(record.Type.Fields(), func(f sql.StructField) string { return f.Name })
	index := slices.Index(names, name)
	switch {
	case index < 0:
		return nil, sql.Errorf(sql.UndefinedColumn, "column %q not found in data type %s", name, record.Type).Suggest(name, names)
	case slices.Contains(names[index+1:], name):
		return nil, sql.Errorf(sql.AmbiguousColumn, "column reference %q is ambiguous", name)
	}
	return s.fold(expr.Call(function.Field(record.Type, index), record))
}

// dotted binds a name that is no column's as a record or a field of one, or else
// returns nil.
func (s *scope) dotted(ref *sql.ColumnRef) (*expr.Expr, error) {
	if len(ref.Parts) == 1 {
		return s.wholeRow(ref)
	}
	for n := len(ref.Parts) - 1; n > 0; n-- {
		prefix := &sql.ColumnRef{Pos: ref.Pos, Parts: ref.Parts[:n]}
		found := s.matches(prefix)
		if len(found) == 0 {
			continue
		}
		if k := s.columns[found[0]].Type.Kind; k != sql.StructKind && !k.IsJSON() {
			return nil, nil
		}
		e, err := s.column(prefix)
		for _, name := range ref.Parts[n:] {
			if err == nil {
				e, err = s.field(e, name)
			}
		}
		return e, err
	}
	return nil, nil
}

// wholeRow binds the name of a table as the struct of its columns, or else returns nil.
func (s *scope) wholeRow(ref *sql.ColumnRef) (*expr.Expr, error) {
	if s.checkTable(ref.Parts[0], ref.Pos) != nil {
		return nil, nil
	}
	// A column of that name comes first, however far out it is.
	for outer := s.enclosing; outer != nil; outer = outer.scope.enclosing {
		if len(outer.scope.matches(ref)) > 0 {
			return nil, nil
		}
	}
	if at := slices.IndexFunc(s.columns, func(c scopeColumn) bool { return c.isWhole && c.table == ref.Parts[0] }); at >= 0 {
		return s.reference(at, ref.Pos), nil
	}
	return s.starRecord(&sql.Star{Pos: ref.Pos, Qualifier: ref.Parts})
}

// expandStruct returns the fields that r.* stands for, or nil if r is no struct.
func (s *scope) expandStruct(star *sql.Star) (fields []*expr.Expr, names []string) {
	record, err := s.column(&sql.ColumnRef{Pos: star.Pos, Parts: star.Qualifier})
	if err != nil || record.Type.Kind != sql.StructKind {
		return nil, nil
	}
	return fieldsOf(record)
}

func fieldsOf(record *expr.Expr) (fields []*expr.Expr, names []string) {
	fields = []*expr.Expr{}
	for i, f := range record.Type.Fields() {
		fields, names = append(fields, expr.Call(function.Field(record.Type, i), record)), append(names, f.Name)
	}
	return fields, names
}
