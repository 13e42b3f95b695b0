package planner

import (
	"fmt"
	"slices"

	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/sql"
)

// OverFunction is what a call with OVER computes.
type OverFunction uint8

// The window functions. OverAggregate stands for all aggregates.
const (
	RowNumber OverFunction = iota
	Rank
	DenseRank
	PercentRank
	CumeDist
	Ntile
	Lag
	Lead
	FirstValue
	LastValue
	NthValue
	OverAggregate
)

var overFunctions = []string{
	RowNumber: "row_number", Rank: "rank", DenseRank: "dense_rank", PercentRank: "percent_rank", CumeDist: "cume_dist",
	Ntile: "ntile", Lag: "lag", Lead: "lead", FirstValue: "first_value", LastValue: "last_value", NthValue: "nth_value",
}

// String returns the name of a function other than OverAggregate.
func (f OverFunction) String() string { return overFunctions[f] }

// OverCall is one call with OVER, without its partition and order.
type OverCall struct {
	Func OverFunction
	// Aggregate is the call of an OverAggregate.
	Aggregate AggregateCall
	// Value, N and Default are the arguments of the others, or nil. A lag or a lead by a
	// constant has no N: it is the first value in a frame of one row.
	Value, N, Default *expr.Expr
	// Frame holds the rows that the call reads. For a function that takes no frame, it is
	// those that it needs.
	Frame Frame
}

// Type returns the type of the call's result.
func (c OverCall) Type() sql.Type {
	switch c.Func {
	case RowNumber, Rank, DenseRank:
		return sql.BigInt.Type()
	case PercentRank, CumeDist:
		return sql.Double.Type()
	case Ntile:
		return sql.Int.Type()
	case OverAggregate:
		return c.Aggregate.Func.Result
	}
	return c.Value.Type
}

// Counts reports whether the result depends on how many rows come before the frame.
func (c OverCall) Counts() bool { return c.Func <= DenseRank }

func (c *OverCall) exprs() []**expr.Expr {
	others := slices.DeleteFunc([]**expr.Expr{&c.Value, &c.N, &c.Default}, func(e **expr.Expr) bool { return *e == nil })
	return append(c.Aggregate.exprs(), others...)
}

// with returns the call with other expressions, in the order of exprs.
func (c OverCall) with(exprs []*expr.Expr) OverCall {
	c.Aggregate.Args = slices.Clone(c.Aggregate.Args)
	for i, place := range c.exprs() {
		*place = exprs[i]
	}
	return c
}

// sameFunction compares all but what exprs lists.
func (c OverCall) sameFunction(o OverCall) bool {
	return c.Func == o.Func && c.Frame.Equal(o.Frame) && (c.N == nil) == (o.N == nil) &&
		(c.Func != OverAggregate || c.Aggregate.sameFunction(o.Aggregate))
}

func (c OverCall) identity() string {
	if c.Func == OverAggregate {
		return identifyCall(c.Aggregate) + " " + c.Frame.identity()
	}
	args := mapped([]*expr.Expr{c.Value, c.N, c.Default}, func(e *expr.Expr) string {
		if e == nil {
			return "-"
		}
		return identifyExpr(e)
	})
	return fmt.Sprintf("%s(%s) %s", c.Func, list(args), c.Frame.identity())
}

func (c OverCall) format(names []string) string {
	if c.Func == OverAggregate {
		return c.Aggregate.format(names)
	}
	return fmt.Sprintf("%s(%s)", c.Func, formatAll(contents(c.exprs()), names))
}
