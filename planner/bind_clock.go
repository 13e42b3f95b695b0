package planner

import (
	"slices"

	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/internal/function"
	"github.com/streamsql/streamsql/sql"
)

// checkRepeatable refuses the clock and chance where a continuous query would have
// to compute them again for a row, and so could not keep its answer right.
func (b *binder) checkRepeatable(input Node, pos sql.Pos, exprs ...*expr.Expr) error {
	if !b.continuous || !slices.ContainsFunc(exprs, (*expr.Expr).Volatile) || input.Shape().AppendOnly {
		return nil
	}
	return unrepeatable(pos)
}

func unrepeatable(pos sql.Pos) error {
	return sql.Unsupported(pos, "now() or random() over rows that can change").
		WithDetail("A row could not be retracted, because it would not be computed the same way again.")
}

// temporalFilter is filter for a continuous query's condition that reads the clock.
func (b *binder) temporalFilter(input Node, condition *expr.Expr, pos sql.Pos) (_ Node, err error) {
	var (
		bounds           []TimeBound
		rest, correlated []*expr.Expr
	)
	for _, c := range condition.Conjuncts() {
		if !c.Any(readsClock) && expr.Holds[outerRef](c) {
			correlated = append(correlated, c) // above the filter, from where it can be lifted
			continue
		}
		if !c.Any(readsClock) {
			rest = append(rest, c)
			continue
		}
		c = c.Rewrite(b.plainClock)
		parts := []*expr.Expr{c}
		if isCallOf(c, "=") {
			parts = []*expr.Expr{builtIn(">=", c.Args...), builtIn("<=", c.Args...)}
		}
		for _, part := range parts {
			t := trendOf(part)
			if t != rises && t != falls {
				return nil, sql.Unsupported(pos, "this condition on the current time in a continuous query").
					WithDetail("As time passes, each of the conditions that AND joins may turn true or turn false, but not both.").
					WithHint("Compare a column with now() plus or minus an interval, or put the condition in the SELECT that reads the result.")
			}
			bounds = append(bounds, TimeBound{Condition: part, Opens: t == rises})
		}
	}
	if len(rest) > 0 {
		if input, err = b.filter(input, and(rest), pos); err != nil {
			return nil, err
		}
	}
	n := &Temporal{Input: input, Bounds: bounds}
	if input.Shape().Bounded {
		n.Ticks = &Ticks{}
	}
	if len(correlated) > 0 {
		return b.filter(n, and(correlated), pos)
	}
	return n, nil
}

// filterOptionalSide takes the conditions on the clock out of an outer join's, where they
// only say which rows of the side that can be NULL take part.
func (b *binder) filterOptionalSide(kind JoinKind, sides *[2]Node, on *expr.Expr, pos sql.Pos) (_ *expr.Expr, err error) {
	at, side := split(len(sides[Left].Shape().Columns)), Right
	if kind == RightJoin {
		side = Left
	}
	var own, rest []*expr.Expr
	for _, c := range on.Conjuncts() {
		if c.Any(readsClock) && !at.reads(c, side.Other()) {
			own = append(own, at.own(c))
		} else {
			rest = append(rest, c)
		}
	}
	if len(own) > 0 {
		sides[side], err = b.filter(sides[side], and(own), pos)
	}
	return all(rest), err
}

// plainClock spells current_date and its like as casts of now().
func (b *binder) plainClock(e *expr.Expr) *expr.Expr {
	if !isCallOf(e, "current_timestamp", "localtimestamp", "current_date") {
		return e
	}
	now, t := builtIn("now"), e.Type
	if len(e.Args) > 0 {
		digits := e.Args[0]
		if digits.Op != expr.OpConstant || digits.Value.IsNull(0) {
			return e
		}
		t.DroppedDigits = int(6 - min(max(digits.Value.Ints()[0], 0), 6))
	}
	cast, err := function.Cast(now.Arg(), t, function.Explicit, b.env())
	if err != nil || t == now.Type {
		return now
	}
	return expr.Call(cast, now)
}
