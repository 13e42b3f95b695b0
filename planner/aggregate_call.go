package planner

import (
	"fmt"
	"slices"

	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/internal/function"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

// AggregateCall is one call of an aggregate function. To run it, compute its Operands,
// and give accumulate.NewInput of those columns to an accumulate.Accumulator.
type AggregateCall struct {
	Func *function.Aggregate
	// Args has an expression for each of Func.Params, so none for count(*).
	Args []*expr.Expr
	// Filter is nil without FILTER.
	Filter   *expr.Expr
	Distinct bool
}

// CallOf returns a call of a built-in function whose parameters have the arguments' types.
func CallOf(name string, args ...*expr.Expr) AggregateCall {
	types := mapped(args, func(e *expr.Expr) sql.Type { return e.Type })
	return AggregateCall{Func: function.AggregateOf(name, types...), Args: args}
}

// Operands returns what to compute for each row: the arguments, and then the filter if
// there is one. No argument fails on a row that the filter leaves out.
func (c AggregateCall) Operands() []*expr.Expr {
	if c.Filter == nil {
		return slices.Clip(c.Args)
	}
	return append(mapped(c.Args, func(arg *expr.Expr) *expr.Expr {
		if arg.Op == expr.OpColumn || arg.Op == expr.OpConstant {
			return arg
		}
		return expr.Conditional(expr.OpCase, c.Filter, arg, expr.Null(arg.Type))
	}), c.Filter)
}

// exprs returns the places of the arguments and then of the filter, if there is one.
func (c *AggregateCall) exprs() []**expr.Expr {
	places := addresses(c.Args)
	if c.Filter != nil {
		places = append(places, &c.Filter)
	}
	return places
}

// with returns the call with other expressions, in the order of exprs.
func (c AggregateCall) with(exprs []*expr.Expr) AggregateCall {
	if c.Args = slices.Clone(exprs[:len(c.Args)]); c.Filter != nil {
		c.Filter = exprs[len(c.Args)]
	}
	return c
}

// HasArgs reports whether the call's arguments are equal to args.
func (c AggregateCall) HasArgs(args []*expr.Expr) bool {
	return slices.EqualFunc(c.Args, args, (*expr.Expr).Equal)
}

func (c AggregateCall) equal(o AggregateCall) bool {
	return c.sameFunction(o) && c.HasArgs(o.Args) && c.Filter.Equal(o.Filter)
}

// sameFunction compares all but what exprs lists.
func (c AggregateCall) sameFunction(o AggregateCall) bool {
	f, g := c.Func, o.Func
	return f.Name == g.Name && c.Distinct == o.Distinct && (c.Filter == nil) == (o.Filter == nil) &&
		f.Descending == g.Descending && slices.Equal(f.Orders, g.Orders) &&
		slices.EqualFunc(f.Direct, g.Direct, func(a, b *vector.Vector) bool { return expr.Constant(a).Equal(expr.Constant(b)) })
}

// addCall returns the place of a call among calls, adding it if it is new.
func addCall(calls *[]AggregateCall, c AggregateCall) int {
	if i := slices.IndexFunc(*calls, c.equal); i >= 0 {
		return i
	}
	*calls = append(*calls, c)
	return len(*calls) - 1
}

func identifyCall(c AggregateCall) string {
	f, args := c.Func, "*"
	if len(c.Args) > 0 {
		args = list(append(mapped(c.Args, identifyExpr), mapped(f.Direct, identifyValues)...))
	}
	if c.Distinct {
		args = "distinct " + args
	}
	for _, order := range f.Orders {
		args += fmt.Sprintf(" descending=%t nulls_first=%t", order.Descending, order.NullsFirst)
	}
	if f.Descending {
		args += " descending"
	}
	if c.Filter != nil {
		args += " where " + identifyExpr(c.Filter)
	}
	return fmt.Sprintf("%s(%s):%s", f.Name, args, f.Result)
}

func (c AggregateCall) format(names []string) string {
	f, n := c.Func, len(c.Func.Arguments())
	direct, args := mapped(f.Direct, expr.Constant), "*"
	if n > 0 {
		args = formatAll(slices.Concat(c.Args[:n], direct), names)
	}
	if c.Distinct {
		args = "DISTINCT " + args
	}
	if len(f.Orders) > 0 {
		args += " ORDER BY " + list(mapped(sequence(len(f.Orders)), func(i int) string {
			return c.Args[n+i].Format(names) + aggregateDirection(f.Orders[i])
		}))
	}
	if f.WithinGroup == function.Always || f.Descending {
		order := vector.Order{Descending: f.Descending, NullsFirst: f.Descending}
		args = fmt.Sprintf("%s) WITHIN GROUP (ORDER BY %s%s", formatAll(direct, names), c.Args[0].Format(names), aggregateDirection(order))
	}
	if c.Filter != nil {
		return fmt.Sprintf("%s(%s) FILTER (WHERE %s)", f.Name, args, c.Filter.Format(names))
	}
	return fmt.Sprintf("%s(%s)", f.Name, args)
}

// aggregateDirection returns what follows a sort key in ORDER BY.
func aggregateDirection(o vector.Order) string {
	return map[vector.Order]string{
		{NullsFirst: true}:                   " NULLS FIRST",
		{Descending: true}:                   " DESC NULLS LAST",
		{Descending: true, NullsFirst: true}: " DESC",
	}[o]
}
