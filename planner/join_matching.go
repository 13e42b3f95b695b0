package planner

import (
	"slices"

	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/window"
)

// Matching is a join's condition, taken apart for its operator.
type Matching struct {
	Kind  JoinKind
	Sides [2]JoinSide
	// NullsMatch says of each key whether NULL equals NULL in it.
	NullsMatch []bool
	// Residual is what the keys leave of the condition, or nil.
	Residual *expr.Expr
	// Output picks the join's columns from all that its Kind gives.
	Output []int
	// Streams says that left rows only look up the right side, and keep their order.
	Streams bool
	// Once says that the query runs once, and so wants the whole of the right side.
	Once bool
}

// JoinSide is one input's part in a Matching.
type JoinSide struct {
	Shape
	// Keys read the side's own columns.
	Keys []*expr.Expr
	// Time is the column that the condition ties to the other side's, or -1. A match's
	// time is at most Reach later than the row's own. That is window.End without a limit.
	Time  int
	Reach int64
	// Waits says that a row is shown as unmatched only once no match can come.
	Waits bool
	// TTL, if not zero, is how long a row is kept, by the clock.
	TTL int64
}

// IsFreed reports whether the other side's watermark frees this side's rows.
func (s JoinSide) IsFreed() bool { return s.Reach != window.End }

// Matching says how to run the join.
func (n *Join) Matching() Matching {
	m := n.sides()
	m.findKeys(n.On.Conjuncts())
	m.boundTimes(n.On, n.zone)
	m.Streams = n.Once && !m.isTimed() && !n.Kind.ShowsUnmatched(Right)
	appendOnly := m.Sides[Left].AppendOnly && m.Sides[Right].AppendOnly
	for _, side := range [...]Side{Left, Right} {
		s := &m.Sides[side]
		s.Waits = n.Kind.ShowsUnmatched(side) && appendOnly && (n.Once || s.IsFreed())
		if m.canExpire(side) {
			s.TTL = n.ttl
		}
	}
	return m
}

// sides returns a matching that has no condition yet.
func (n *Join) sides() Matching {
	m := Matching{Kind: n.Kind, Output: n.output, Once: n.Once}
	for side, input := range n.inputs() {
		m.Sides[side] = JoinSide{Shape: (*input).Shape(), Time: -1, Reach: window.End}
	}
	if m.Output == nil {
		m.Output = sequence(m.width())
	}
	return m
}

// findKeys takes some conditions apart, and makes no use of time.
func (m *Matching) findKeys(conditions []*expr.Expr) {
	var residual []*expr.Expr
	for _, c := range conditions {
		operands, nullsMatch, ok := m.split().equality(c)
		if !ok {
			residual = append(residual, c)
			continue
		}
		for side, key := range operands {
			key = m.split().guard(canonical(key), residual)
			m.Sides[side].Keys = append(m.Sides[side].Keys, m.split().own(key))
		}
		m.NullsMatch = append(m.NullsMatch, nullsMatch)
	}
	if residual = slices.DeleteFunc(residual, isTrue); len(residual) > 0 {
		m.Residual = and(residual)
	}
}

func (m Matching) split() split { return split(len(m.Sides[Left].Columns)) }

func (m Matching) isTimed() bool { return m.Sides[Left].Time >= 0 }

// width returns how many columns the Kind gives.
func (m Matching) width() int {
	switch {
	case m.Kind.HasPairs():
		return int(m.split()) + len(m.Sides[Right].Columns)
	case m.Kind == MarkJoin:
		return int(m.split()) + 1
	}
	return int(m.split())
}

// columns returns all that the Kind gives.
func (m Matching) columns() []Column {
	columns := m.timedColumns(Left)
	switch {
	case m.Kind.HasPairs():
		return append(columns, apart(m.timedColumns(Right), columns)...)
	case m.Kind == MarkJoin:
		return append(columns, markColumn)
	}
	return columns
}

// key returns the Key of all that the Kind gives, if it never retracts.
func (m Matching) key() []int {
	left, right := m.Sides[Left], m.Sides[Right]
	switch {
	case left.Key == nil || m.Kind.ShowsUnmatched(Right):
		return nil
	case !m.Kind.HasPairs() || right.keyAmong(right.Keys) != nil:
		return left.Key
	case right.Key == nil:
		return nil
	}
	return slices.Concat(left.Key, mapped(right.Key, func(c int) int { return int(m.split()) + c }))
}

// canExpire reports whether state_ttl may forget a side's rows. A row that can be
// retracted has to stay, and so has whatever decides if such a row is shown as unmatched.
func (m Matching) canExpire(side Side) bool {
	s, other := m.Sides[side], m.Sides[side.Other()]
	return s.AppendOnly && !s.IsFreed() && !s.Bounded && (other.AppendOnly || !m.Kind.CountsMatches(side.Other()))
}

// split is how many of a join condition's columns are the left side's.
type split int

func (at split) reads(e *expr.Expr, side Side) bool {
	return e.Reads(func(column int) bool { return (column >= int(at)) == (side == Right) })
}

// only reports whether e reads one side and not the other.
func (at split) only(e *expr.Expr, side Side) bool {
	return at.reads(e, side) && !at.reads(e, side.Other())
}

// own returns an expression that reads one side as one over that side's own columns.
func (at split) own(e *expr.Expr) *expr.Expr {
	return renumber(e, func(column int) int {
		if column >= int(at) {
			return column - int(at)
		}
		return column
	})
}

// operands returns the two arguments of a call, if each reads one side. swapped says that
// the right one is written first.
func (at split) operands(c *expr.Expr) (operands [2]*expr.Expr, swapped, ok bool) {
	if c.Op != expr.OpCall || len(c.Args) != 2 || c.Volatile() {
		return operands, false, false
	}
	operands = [2]*expr.Expr(c.Args)
	if swapped = at.only(operands[0], Right); swapped {
		slices.Reverse(operands[:])
	}
	return operands, swapped, at.only(operands[Left], Left) && at.only(operands[Right], Right)
}

// equality returns what a condition compares, if that can be a key.
func (at split) equality(c *expr.Expr) (operands [2]*expr.Expr, nullsMatch, ok bool) {
	if nullsMatch = isCallOf(c, "not") && isCallOf(c.Args[0], "is distinct from"); nullsMatch {
		c = c.Args[0]
	} else if !isCallOf(c, "=") {
		return operands, false, false
	}
	operands, _, ok = at.operands(c)
	return operands, nullsMatch, ok
}

// guard keeps a key that can fail from being computed for the rows that its own side's
// earlier conditions rule out.
func (at split) guard(key *expr.Expr, earlier []*expr.Expr) *expr.Expr {
	other := Right
	if at.reads(key, Right) {
		other = Left
	}
	guards := slices.DeleteFunc(slices.Clone(earlier), func(c *expr.Expr) bool { return at.reads(c, other) || c.Volatile() || isTrue(c) })
	if len(guards) == 0 || neverFails(key) {
		return key
	}
	return expr.Conditional(expr.OpCase, and(guards), key, expr.Null(key.Type))
}
