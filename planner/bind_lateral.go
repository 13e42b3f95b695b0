package planner

import (
	"slices"

	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/sql"
)

// fromBeside binds the right side of a join, whose lateral items can read the left.
func (b *binder) fromBeside(left *scope, t sql.TableExpr) (dependent, *scope, error) {
	seen := left.in("FROM")
	seen.binder = b.lateral()
	inner := *b
	inner.beside = &correlation{scope: seen}
	n, s, err := inner.from(t)
	return dependent{node: n, correlation: inner.beside, values: inner.beside.args, pos: t.Position()}, s, err
}

// lateral returns the binder for an item of FROM that can read those before it.
func (b *binder) lateral() *binder {
	if b.beside == nil {
		return b
	}
	return b.correlated(b.beside)
}

// joinBeside is join for a condition that may have subqueries, and what fromBeside bound.
func (b *binder) joinBeside(kind JoinKind, left Node, right dependent, on *expr.Expr, pos sql.Pos) (Node, error) {
	isLateral := len(right.values) > 0
	needsFilter := expr.Holds[*subquery](on) || b.continuous && on.Any(readsClock)
	switch {
	case isLateral && kind.ShowsUnmatched(Right):
		return nil, sql.Errorf(sql.InvalidColumnReference, "the right side of a RIGHT or FULL JOIN cannot read the left").At(right.pos).
			WithDetail("The combining JOIN type must be INNER or LEFT for a LATERAL reference.")
	case kind == InnerJoin && (needsFilter || isLateral) && !isTrue(on):
		n, err := b.joinBeside(kind, left, right, expr.Bool(true), pos)
		if err != nil {
			return nil, err
		}
		return b.filter(n, on, pos)
	case isLateral:
		return b.joinLateral(kind, left, right, on)
	}
	sides := [2]Node{left, right.node}
	if b.continuous && kind != FullJoin && on.Any(readsClock) {
		var err error
		if on, err = b.filterOptionalSide(kind, &sides, on, pos); err != nil {
			return nil, err
		}
	}
	if expr.Holds[*subquery](on) {
		return b.outerJoinBySubqueries(kind, sides, on, pos)
	}
	return b.join(kind, sides[Left], sides[Right], on, pos)
}

// joinLateral is given no condition for an inner join.
func (b *binder) joinLateral(kind JoinKind, left Node, right dependent, on *expr.Expr) (Node, error) {
	if isRowWise(right.node) && (kind == InnerJoin || isTrue(on) && padInPlace(right.node)) {
		return b.inPlace(left, right)
	}
	columns, names := left.Shape().references(), slices.Concat(left.Shape().Names(), right.node.Shape().Names())
	l, err := b.link(left, right, isTrue(on))
	if err != nil {
		return nil, err
	}
	n, outputs := Node(nil), l.outputs
	if kind == InnerJoin && !l.total {
		n, err = b.join(kind, l.left, l.right, all(l.on), right.pos)
	} else {
		n, outputs, err = b.attach(l, on.Substitute(slices.Concat(columns, outputs)), right.pos)
	}
	return &Project{Input: n, Exprs: slices.Concat(columns, outputs), Names: names}, err
}

// padInPlace makes a query give at least one row, as LEFT JOIN needs, if that is easy.
func padInPlace(n Node) bool {
	if u, ok := n.(*Unnest); ok && isOneRow(u.Input) {
		u.Outer = true
		return true
	}
	return hasOneRow(n)
}

// outerJoinBySubqueries computes each of the condition's subqueries on the side that it
// reads.
func (b *binder) outerJoinBySubqueries(kind JoinKind, sides [2]Node, on *expr.Expr, pos sql.Pos) (Node, error) {
	at, rightWidth := split(len(sides[Left].Shape().Columns)), len(sides[Right].Shape().Columns)
	// Until the left side has all of its columns, the right ones are kept beyond any.
	const far = split(1 << 24)
	on = renumber(on, func(column int) int {
		if column >= int(at) {
			return column - int(at) + int(far)
		}
		return column
	})
	filled, err := expr.Fill([]*expr.Expr{on}, func(q *subquery, held *expr.Expr) (*expr.Expr, error) {
		side, offset := Left, 0
		if far.reads(held, Right) {
			side, offset = Right, int(far)
		}
		if far.reads(held, side.Other()) {
			return nil, sql.Unsupported(q.pos, "a subquery that reads both sides of an outer join in its condition")
		}
		n, values, err := b.withSubqueries(sides[side], []*expr.Expr{far.own(held)})
		if err != nil {
			return nil, err
		}
		sides[side] = n
		return renumber(values[0], func(column int) int { return column + offset }), nil
	})
	if err != nil {
		return nil, err
	}
	width := len(sides[Left].Shape().Columns)
	n, err := b.join(kind, sides[Left], sides[Right], renumber(filled[0], func(column int) int {
		if column >= int(far) {
			return column - int(far) + width
		}
		return column
	}), pos)
	if err != nil {
		return nil, err
	}
	return picked(n, slices.Concat(sequence(int(at)), sequence(width + rightWidth)[width:])), nil
}
