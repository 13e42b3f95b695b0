package planner

import (
	"fmt"
	"slices"

	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/window"
)

// AsOfJoin matches each left row with the nearest of the right rows that have its keys and
// meet an inequality. The Kind is InnerJoin or LeftJoin.
type AsOfJoin struct{ Join }

// Nearest is the inequality of an AsOfJoin.
type Nearest struct {
	// Times are what it compares, each over its side's own columns. Each is at least its
	// side's Time plus its offset, if the side has a Time.
	Times   [2]*expr.Expr
	Offsets [2]int64
	// Forward looks for a later right row, and Strict rules out one of the same time.
	Forward, Strict bool
}

// Matching says how to run the join.
func (n *AsOfJoin) Matching() (Matching, Nearest) {
	m := n.sides()
	conditions, at := n.On.Conjuncts(), m.split()
	i := slices.IndexFunc(conditions, at.isInequality)
	inequality := conditions[i]
	m.findKeys(slices.Delete(conditions, i, i+1))
	times, swapped, _ := at.operands(inequality)
	near := Nearest{Forward: isCallOf(inequality, "<", "<=") != swapped, Strict: isCallOf(inequality, "<", ">")}
	for side, e := range times {
		near.Times[side] = at.own(e)
		sum := timeSum{zone: n.zone}
		if sum.add(near.Times[side], 1) && len(sum.added) == 1 && len(sum.subtracted) == 0 && m.Sides[side].hasWatermark(sum.added[0]) {
			m.Sides[side].Time, near.Offsets[side] = sum.added[0], sum.constant.least
		}
	}
	return m, near
}

func (at split) isInequality(c *expr.Expr) bool {
	_, _, ok := at.operands(c)
	return ok && isCallOf(c, "<", "<=", ">", ">=")
}

// Shape implements Node.
func (n *AsOfJoin) Shape() Shape {
	m, near := n.Matching()
	left, right := m.Sides[Left], m.Sides[Right]
	s := Shape{Columns: m.columns(), AppendOnly: true, Key: left.Key, Bounded: left.Bounded && right.Bounded}
	for c, column := range left.Columns {
		if _, ok := left.Follows(c); ok && near.Times[Left].Op == expr.OpColumn {
			s.Columns[c].Time = column.Time
		}
	}
	return n.shown(s)
}

func (*AsOfJoin) traits() Traits { return Traits{Reorders: true, AwaitsWatermarks: true} }

func (n *AsOfJoin) push(f *Filter) Node {
	return n.pushLeft(n, f.Condition.Conjuncts(), n.Kind == InnerJoin)
}

func (*AsOfJoin) growth() string { return "" }

func (n *AsOfJoin) warnings(b Budget) []string {
	m, _ := n.Matching()
	delay := window.Beginning
	for _, s := range m.Sides {
		if !s.Bounded {
			delay = max(delay, s.Columns[s.Time].Time.Delay)
		}
	}
	if delay <= b.Target.Microseconds() {
		return nil
	}
	return []string{fmt.Sprintf(
		"ASOF JOIN answers %s after a row's time, when the watermarks get there, which is longer than latency_target", FormatDuration(delay))}
}

func (n *AsOfJoin) identity() string {
	m, near := n.Matching()
	return fmt.Sprintf("asof %s times=(%s) forward=%t strict=%t", m.identity(), identifyExprs(near.Times[:]), near.Forward, near.Strict)
}

func (n *AsOfJoin) describe(names []string) []string {
	m, _ := n.Matching()
	conditions := n.On.Conjuncts()
	inequality := conditions[slices.IndexFunc(conditions, m.split().isInequality)]
	return []string{m.describe("ASOF join", names) + ", nearest " + inequality.Format(m.split().qualify(names))}
}
