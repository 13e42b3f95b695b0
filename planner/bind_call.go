package planner

import (
	"maps"
	"slices"
	"strings"

	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/internal/function"
	"github.com/streamsql/streamsql/sql"
)

func (s *scope) call(c *sql.Call) (*expr.Expr, error) {
	for _, bind := range []func(*sql.Call) (*expr.Expr, error){s.over, s.sqlFunction, s.libraryFunction, s.setFunction, s.groupingOperation} {
		if e, err := bind(c); e != nil || err != nil {
			return e, err
		}
	}
	_, isWindow := windowFunctions[c.Name]
	t, isType := sql.TypeLabeled(c.Name)
	switch {
	case s.namesAggregate(c.Name):
		return s.aggregate(c)
	case isWindow:
		return nil, sql.Errorf(sql.WrongObjectType, "%s is a table function", c.Name).
			WithHint("Write FROM %s(relation, time_column, ...) and GROUP BY window_start, window_end.", strings.ToUpper(c.Name))
	case isGroupWindowBound(c.Name):
		return nil, sql.Unsupported(c.Pos, strings.ToUpper(c.Name)).
			WithHint("Put the window function in FROM, and select window_start or window_end.")
	case isType && len(c.Args) == 1 && !function.Exists(c.Name) && !c.Distinct && c.Filter == nil && len(c.OrderBy) == 0:
		return s.bind(&sql.Cast{Pos: c.Pos, Operand: c.Args[0], Type: t})
	case c.Name != "coalesce" && !function.Exists(c.Name):
		args, err := s.exprs(c.Args)
		if err != nil {
			return nil, err
		}
		return nil, undefinedFunction(c, args).
			Suggest(c.Name, slices.Concat(function.Names(), function.AggregateNames, slices.Sorted(maps.Keys(s.Library)), []string{"coalesce"}))
	case c.Star || c.Distinct || c.Filter != nil || len(c.OrderBy) > 0:
		return nil, sql.Errorf(sql.WrongObjectType, "%s is not an aggregate function", c.Name)
	case c.Name == "coalesce":
		return s.coalesce(c)
	case c.Name == "make_interval":
		return s.makeInterval(c)
	}
	return s.applyTo(c.Name, c.Args...)
}

// isGroupWindowBound knows TUMBLE_START and its like, from Flink's older way to write windows.
func isGroupWindowBound(name string) bool {
	kind, bound, _ := strings.Cut(name, "_")
	_, isWindow := windowFunctions[kind]
	return isWindow && slices.Contains([]string{"start", "end", "rowtime", "proctime"}, bound)
}

func undefinedFunction(c *sql.Call, args []*expr.Expr) *sql.Error {
	types := mapped(args, func(e *expr.Expr) string { return e.Type.Kind.String() })
	return sql.Errorf(sql.UndefinedFunction, "function %s(%s) does not exist", c.Name, list(types)).At(c.Pos)
}

// applyTo binds operands and applies a function or an operator to them.
func (s *scope) applyTo(name string, operands ...sql.Expr) (*expr.Expr, error) {
	args, err := s.exprs(operands)
	if err != nil {
		return nil, err
	}
	return s.resolve(name, args, operands)
}

// apply applies a function or an operator to arguments that are bound.
func (s *scope) apply(name string, args ...*expr.Expr) (*expr.Expr, error) {
	return s.resolve(name, args, nil)
}

func (s *scope) resolve(name string, args []*expr.Expr, written []sql.Expr) (*expr.Expr, error) {
	f, err := function.Resolve(name, mapped(args, (*expr.Expr).Arg), s.env())
	if i := slices.IndexFunc(args, func(e *expr.Expr) bool { return e.Type.Flavor == sql.RegType }); err != nil && i >= 0 {
		// What pg_typeof gives passes for text, as it does in a definition.
		args = slices.Clone(args)
		if args[i], err = s.cast(args[i], sql.Text.Type(), function.Explicit, 0); err == nil {
			return s.resolve(name, args, written)
		}
	}
	if err != nil {
		return nil, err
	}
	cast := make([]*expr.Expr, len(args))
	for i, arg := range args {
		var pos sql.Pos
		if written != nil {
			pos = written[i].Position()
		}
		// The registry has decided that the argument fits.
		if cast[i], err = s.cast(arg, f.Params[i], function.Assignment, pos); err != nil {
			return nil, err
		}
	}
	return s.fold(expr.Call(f, cast...))
}

func (s *scope) cast(e *expr.Expr, t sql.Type, c function.Coercion, pos sql.Pos) (*expr.Expr, error) {
	if e.Type == t {
		return e, nil
	}
	if i, ok := s.untypedParam(e); ok {
		return s.inferParam(i, t), nil
	}
	f, err := function.Cast(e.Arg(), t, c, s.env())
	if err != nil {
		return nil, sql.ErrorAt(err, pos)
	}
	if e.Type.Kind == sql.Unknown && s.guarded {
		// A literal that is not of its type is wrong wherever it stands.
		s = s.in(s.clause)
		s.guarded = false
	}
	cast, err := s.fold(expr.Call(f, e))
	return cast, sql.ErrorAt(err, pos)
}

// typed gives a literal of unknown type the type t.
func (s *scope) typed(e *expr.Expr, t sql.Type, pos sql.Pos) (*expr.Expr, error) {
	if e.Type.Kind != sql.Unknown {
		return e, nil
	}
	return s.cast(e, t, function.Assignment, pos)
}

// require casts e to the type that a construct needs.
func (s *scope) require(e *expr.Expr, t sql.Type, c function.Coercion, construct string, pos sql.Pos) (*expr.Expr, error) {
	if !s.canCast(e, t, c) {
		return nil, sql.Errorf(sql.DatatypeMismatch, "argument of %s must be type %s, not type %s", construct, t, e.Type).At(pos)
	}
	return s.cast(e, t, c, pos)
}

func (s *scope) canCast(e *expr.Expr, t sql.Type, c function.Coercion) bool {
	if e.Type == t || e.Type.Kind == sql.Unknown {
		return true
	}
	_, err := function.Cast(e.Arg(), t, c, s.env())
	return err == nil
}

// unify casts the branches of a construct to one type.
func (s *scope) unify(branches []*expr.Expr, written []sql.Expr, construct string) ([]*expr.Expr, error) {
	t, err := function.CommonType(mapped(branches, (*expr.Expr).Arg))
	if err != nil {
		mismatch := sql.AsError(err, sql.DatatypeMismatch).Prefixed("%s ", construct)
		return nil, sql.ErrorAt(mismatch, written[len(written)-1].Position())
	}
	if t.Kind == sql.Unknown {
		t = sql.Text.Type()
	}
	unified := make([]*expr.Expr, len(branches))
	for i, e := range branches {
		if unified[i], err = s.cast(e, t, function.Implicit, written[i].Position()); err != nil {
			return nil, err
		}
	}
	return unified, nil
}

// fold computes an expression now if its arguments are constants. The clock is
// one, except in a statement that outlives its own time.
func (s *scope) fold(e *expr.Expr) (*expr.Expr, error) {
	if s.continuous && acts(e) {
		return nil, sql.Unsupported(0, e.Func.Name+" in a continuous query")
	}
	if slices.ContainsFunc(e.Args, func(a *expr.Expr) bool { return a.Op != expr.OpConstant }) {
		return e, nil
	}
	if e.Volatile() && (s.continuous || s.open != nil || !readsClock(e)) {
		return e, nil
	}
	v, err := expr.Evaluate(e, s.Now)
	switch {
	case err == nil && isProctime(e):
		folded := expr.Constant(v)
		folded.Func = e.Func
		return folded, nil
	case err == nil:
		return expr.Constant(v), nil
	case s.guarded, s.isDry() && (len(s.Params) > 0 || e.Op == expr.OpCall && e.Func.Stable):
		return e, nil
	}
	return nil, err
}

// acts reports whether e is a call with effects.
func acts(e *expr.Expr) bool { return e.Op == expr.OpCall && e.Func.Acts }

// readsClock reports whether e is a call that is volatile, and not by chance.
func readsClock(e *expr.Expr) bool {
	return e.Op == expr.OpCall && e.Func.Volatile && !e.Func.Acts && !strings.Contains(e.Func.Name, "random")
}
