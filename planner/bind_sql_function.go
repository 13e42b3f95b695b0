package planner

import (
	"slices"
	"strconv"

	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/internal/function"
	"github.com/streamsql/streamsql/sql"
)

// maxInlined bounds the calls that one call leads to. Their number can double with each
// function, and yet all fold to one constant.
const maxInlined = 10_000

// inlining is the function whose body a Context is for.
type inlining struct {
	*Function
	// calls counts those since the outermost.
	calls *int
	// constants has the arguments that are bound into the body, and nil for the others.
	constants []*expr.Expr
}

// sqlFunction binds a call of a function from CREATE FUNCTION, or else returns nil.
func (s *scope) sqlFunction(c *sql.Call) (*expr.Expr, error) {
	if c.InCatalog && function.Yields(c.Name) {
		return nil, nil
	}
	overloads := s.overloadsOf(c.Name)
	switch {
	case len(overloads) == 0 && s.inlining.Function != nil && s.inlining.Name == c.Name:
		return nil, sql.Unsupported(c.Pos, "a function that calls itself")
	case len(overloads) == 0:
		return nil, nil
	case c.Star || c.Distinct || c.Filter != nil || len(c.OrderBy) > 0:
		return nil, sql.Errorf(sql.WrongObjectType, "%s is not an aggregate function", c.Name)
	}
	written, names, err := splitNames(c.Args)
	if err != nil {
		return nil, err
	}
	given, err := s.exprs(written)
	if err != nil {
		return nil, err
	}
	f, err := s.chooseOverload(c, overloads, given, written, names)
	if err != nil {
		return nil, err
	}
	if !slices.Contains(s.Called, f) {
		s.Called = append(s.Called, f)
	}
	args := make([]*expr.Expr, len(f.Types))
	for i, param := range f.match(names) {
		if args[param], err = s.passed(given[i], f.Types[param], written[i].Position()); err != nil {
			return nil, err
		}
	}
	e, err := s.inline(f, args)
	if err != nil {
		// Its place is in another text.
		return nil, sql.AsError(err, sql.InternalError).At(c.Pos)
	}
	return e, nil
}

// passed casts an argument or a result that is known to fit. A NUMERIC keeps its scale.
func (s *scope) passed(e *expr.Expr, t sql.Type, pos sql.Pos) (*expr.Expr, error) {
	if t.Kind == sql.Numeric {
		return s.cast(e, t, function.Explicit, pos)
	}
	return s.cast(e, t, function.Assignment, pos)
}

// inline returns a function's result. The arguments that were left out are nil.
func (s *scope) inline(f *Function, args []*expr.Expr) (_ *expr.Expr, err error) {
	own := *s.Context
	if own.Catalog, own.Called, own.Named = (recorded{f}), nil, nil; own.inlining.calls == nil {
		own.inlining.calls = new(int)
	}
	if *own.inlining.calls++; *own.inlining.calls > maxInlined {
		return nil, sql.Errorf(sql.StatementTooComplex, "a call leads to more than %d others", maxInlined)
	}
	b := &binder{Context: &own, options: s.options, continuous: s.continuous, size: s.size}
	for i := range args {
		if args[i] != nil {
			continue
		}
		if args[i], err = b.defaultArgument(f, i); err != nil {
			return nil, err
		}
	}
	body, err := b.functionBody(f, args, s.guarded || f.create.Strict)
	if err != nil {
		return nil, err
	}
	for _, arg := range slices.Backward(args) {
		if body, err = s.computedAfter(arg, body, f.create.Strict); err != nil {
			return nil, err
		}
	}
	return body, nil
}

func (b *binder) defaultArgument(f *Function, param int) (*expr.Expr, error) {
	s, written := b.newScope().in("DEFAULT"), f.create.Params[param].Default
	e, err := s.expr(written)
	if err != nil {
		return nil, err
	}
	if !s.canCast(e, f.Types[param], function.Assignment) {
		return nil, sql.Errorf(sql.DatatypeMismatch, "argument of DEFAULT must be type %s, not type %s", f.Types[param], e.Type).At(written.Position())
	}
	if err := checkScalar(e, "DEFAULT"); err != nil {
		return nil, err
	}
	return s.passed(e, f.Types[param], written.Position())
}

// functionBody binds a body over a row of its arguments, and then puts those in its place.
// So a subquery in it reads them as it would the columns of a query around it.
func (b *binder) functionBody(f *Function, args []*expr.Expr, guarded bool) (*expr.Expr, error) {
	b.inlining.Function = f
	b.inlining.constants = mapped(args, func(arg *expr.Expr) *expr.Expr {
		if arg.Op != expr.OpConstant {
			return nil
		}
		return arg
	})
	s := b.newScope().in("a function")
	for i, p := range f.create.Params {
		s.add(f.create.Name.Name, []Column{{Name: p.Name.Name, Type: args[i].Type}}, p.Name.Name == "")
	}
	for i, arg := range args {
		s.add(numberedParams, []Column{{Name: strconv.Itoa(i + 1), Type: arg.Type}}, true)
	}
	row := slices.Concat(args, args)
	s.guarded = guarded
	// Constants come at once, since some functions take nothing else.
	s.intercept = func(s *scope, e sql.Expr) (*expr.Expr, error) {
		if ref, ok := e.(*sql.ColumnRef); ok {
			if found := s.matches(ref); len(found) == 1 && row[found[0]].Op == expr.OpConstant {
				return row[found[0]], nil
			}
		}
		return nil, nil
	}
	body, err := s.expr(f.create.Body)
	if err != nil {
		return nil, err
	}
	pos := f.create.Body.Position()
	if !s.canCast(body, f.Result(), function.Assignment) {
		return nil, sql.Errorf(sql.InvalidFunctionDefinition, "return type mismatch in function declared to return %s", f.Result()).
			At(pos).WithDetail("Actual return type is %s.", body.Type)
	}
	if body, err = s.passed(body, f.Result(), pos); err != nil {
		return nil, err
	}
	return body.Substitute(row), nil
}

// computedAfter returns a body that is NULL with its argument if it is strict, and that sees
// one value of an argument such as random(). A program computes a part once for all uses that
// come after a first one for the same rows, and the condition of a CASE is that first use.
func (s *scope) computedAfter(arg, body *expr.Expr, strict bool) (*expr.Expr, error) {
	byChance := arg.Any(isChance)
	if !strict && !byChance {
		return body, nil
	}
	if byChance && body.Any(func(n *expr.Expr) bool { return n.Op == expr.OpPlaceholder && n.Any(arg.Equal) && !arg.Any(n.Equal) }) {
		return nil, sql.Unsupported(0, "a volatile argument of a function with a subquery")
	}
	skip, err := s.apply("is null", arg)
	if err == nil && !strict {
		skip, err = s.apply("is null", skip) // which it never is
	}
	switch {
	case err != nil:
		return nil, err
	case skip.Equal(expr.Bool(true)):
		return expr.Null(body.Type), nil
	case skip.Equal(expr.Bool(false)):
		return body, nil
	}
	return expr.Conditional(expr.OpCase, skip, expr.Null(body.Type), body), nil
}

// isChance reports whether e is a call that can give another value each time.
func isChance(e *expr.Expr) bool { return e.Op == expr.OpCall && e.Func.Volatile && !readsClock(e) }
