package planner

import (
	"slices"

	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/internal/function"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

// namesAggregate reports whether there is an aggregate function of that name.
func (c *Context) namesAggregate(name string) bool {
	if c.Library[name] != nil {
		return c.Library.HasAggregate(name)
	}
	return slices.Contains(function.AggregateNames, name)
}

// aggregate binds a call of an aggregate function as a column after the input's.
func (s *scope) aggregate(c *sql.Call) (*expr.Expr, error) {
	if outer := s.ownerOf(c); outer != nil {
		return outer.resolve(c)
	}
	if err := s.addTo(&s.sizeSoFar().aggregates, maxAggregates, "calls of aggregates", c.Pos); err != nil {
		return nil, err
	}
	if err := s.checkKeys(len(c.OrderBy), "ORDER BY", c.Pos); err != nil {
		return nil, err
	}
	switch {
	case s.clause == insideAggregate:
		return nil, sql.Errorf(sql.GroupingError, "aggregate function calls cannot be nested").At(c.Pos)
	case s.clause != "":
		return nil, sql.Errorf(sql.GroupingError, "aggregate functions are not allowed in %s", s.clause).At(c.Pos)
	}
	call, err := s.in(insideAggregate).aggregateCall(c)
	if err != nil {
		return nil, err
	}
	return expr.Column(len(s.columns)+addCall(s.calls, call), call.Func.Result), nil
}

// ownerOf returns the enclosing query whose rows a call aggregates, if it reads only outer
// columns and that query can have an aggregate there. The innermost that it reads counts.
func (s *scope) ownerOf(c *sql.Call) *correlation {
	var around []*correlation
	for outer := s.enclosing; outer != nil; outer = outer.scope.enclosing {
		around = append(around, outer)
	}
	if s.clause == insideAggregate || !slices.ContainsFunc(around, func(outer *correlation) bool { return outer.scope.clause == "" }) {
		return nil
	}
	// The call is bound on trial, so what it reads is forgotten again.
	read := mapped(around, func(outer *correlation) int { return len(outer.args) })
	call, err := s.in(insideAggregate).aggregateCall(c)
	for i, outer := range around {
		outer.args = outer.args[:read[i]]
	}
	if err != nil || slices.ContainsFunc(call.Operands(), readsRow) {
		return nil
	}
	i := slices.IndexFunc(around, func(outer *correlation) bool { return slices.ContainsFunc(call.Operands(), outer.isIn) })
	if i < 0 || around[i].scope.clause != "" {
		return nil
	}
	return around[i]
}

// aggregateCall binds a call's function, arguments, ORDER BY and FILTER, and ignores its
// OVER. The arguments can have whatever s allows, other aggregates too.
func (s *scope) aggregateCall(c *sql.Call) (AggregateCall, error) {
	inner := s
	if c.Filter != nil {
		inner = s.guard()
	}
	call, err := inner.aggregateFunction(c)
	if err != nil {
		return call, err
	}
	if !c.WithinGroup {
		if err := inner.aggregateOrder(&call, c.OrderBy, c.Distinct); err != nil {
			return call, err
		}
	}
	if call.Distinct = c.Distinct && !call.Func.Extreme; call.Distinct {
		n := len(call.Func.Arguments())
		for _, arg := range call.Args[:n] {
			if arg.Type.Contains(func(k sql.Kind) bool { return k == sql.JSON }) {
				return call, sql.Errorf(sql.UndefinedFunction, "could not identify an equality operator for type json")
			}
		}
		copy(call.Args, mapped(call.Args[:n], canonical))
	}
	if call.Func.Prepare != nil {
		call.prepare()
	}
	if c.Filter != nil {
		if s.clause == insideAggregate {
			s = s.in("FILTER")
		}
		call.Filter, err = s.condition(c.Filter, "FILTER")
	}
	return call, err
}

// prepare applies the function's Prepare.
func (c *AggregateCall) prepare() {
	f, taken, arguments := c.Func, len(c.Func.Prepare.Params), len(c.Func.Arguments())
	args := append([]*expr.Expr{expr.Call(f.Prepare, slices.Clone(c.Args[:taken])...)}, c.Args[taken:arguments]...)
	if c.Distinct && f.Folder != nil {
		// Distinct arguments can make the same state.
		args = append(args, c.Args[:taken]...)
	}
	c.Args = append(args, c.Args[arguments:]...)
	f.Params = mapped(c.Args, func(e *expr.Expr) sql.Type { return e.Type })
}

// aggregateFunction binds a call's function and arguments.
func (s *scope) aggregateFunction(c *sql.Call) (AggregateCall, error) {
	written := c.Args
	if c.WithinGroup {
		written = append(mapped(c.OrderBy, func(item sql.OrderItem) sql.Expr { return item.Expr }), written...)
	}
	args, err := s.exprs(written)
	if err != nil {
		return AggregateCall{}, err
	}
	f, err := s.Library.ResolveAggregate(c.Name, mapped(args, (*expr.Expr).Arg), s.env())
	if err == nil {
		err = checkForm(c, f)
	}
	if err != nil {
		return AggregateCall{}, sql.ErrorAt(err, c.Pos)
	}
	f.Descending = c.WithinGroup && c.OrderBy[0].Descending
	for i, direct := range f.Direct {
		if param, ok := s.untypedParam(args[len(f.Params)+i]); ok {
			s.inferParam(param, direct.Type)
		}
	}
	call := AggregateCall{Func: f, Args: args[:len(f.Params)]}
	for i, t := range f.Params {
		// The registry has decided that the argument fits.
		if call.Args[i], err = s.cast(args[i], t, function.Assignment, written[i].Position()); err != nil {
			return call, err
		}
	}
	return call, nil
}

// checkForm returns an error unless a call is written as its function has to be.
func checkForm(c *sql.Call, f *function.Aggregate) error {
	switch {
	case c.WithinGroup && f.WithinGroup == function.Never:
		return sql.Errorf(sql.WrongObjectType, "%s is not an ordered-set aggregate, so it cannot have WITHIN GROUP", c.Name)
	case !c.WithinGroup && f.WithinGroup == function.Always:
		return sql.Errorf(sql.WrongObjectType, "WITHIN GROUP is required for ordered-set aggregate %s", c.Name)
	case c.WithinGroup && len(c.OrderBy) > 1:
		return sql.Errorf(sql.UndefinedFunction, "%s takes one expression in WITHIN GROUP", c.Name)
	case len(f.Params) == 0 && !c.Star:
		return sql.Errorf(sql.WrongObjectType, "%s(*) must be used to call a parameterless aggregate function", c.Name)
	}
	return nil
}

// aggregateOrder adds the keys of ORDER BY to a call's arguments, if they matter.
func (s *scope) aggregateOrder(call *AggregateCall, items []sql.OrderItem, distinct bool) error {
	f, args := call.Func, slices.Clip(call.Args)
	for _, item := range items {
		key, err := s.value(item.Expr)
		if err != nil {
			return err
		}
		if distinct && !slices.ContainsFunc(args, key.Equal) {
			return sql.Errorf(sql.InvalidColumnReference,
				"in an aggregate with DISTINCT, ORDER BY expressions must appear in argument list").At(item.Expr.Position())
		}
		if f.Ordered {
			call.Args, f.Params = append(call.Args, canonical(key)), append(f.Params, key.Type)
			f.Orders = append(f.Orders, vector.Order{Descending: item.Descending, NullsFirst: item.NullsFirst})
		}
	}
	return nil
}
