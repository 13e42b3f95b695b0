package planner

import (
	"fmt"
	"slices"

	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/window"
)

// Ordering is what TopN and Over have in common: rows, divided into partitions and put in
// order within each. Rows that tie go by their values.
type Ordering struct {
	Input     Node
	Partition []*expr.Expr
	Order     []SortKey
	// TTL, if not zero, is how long after its latest row, by the clock, a partition is
	// forgotten.
	TTL int64

	// once says that the query runs once, early that it shows windows as they fill, and
	// expires that it has a time to live to give.
	once, early, expires bool
}

// SortKey is one key of an ORDER BY.
type SortKey struct {
	Expr *expr.Expr
	vector.Order
}

func (b *binder) ordering(input Node, partition []*expr.Expr, order []SortKey) Ordering {
	return Ordering{
		Input: input, Partition: slices.Clone(partition), Order: order,
		once: !b.continuous, early: b.continuous && b.options.EmitUpdates, expires: b.options.StateTTL > 0,
	}
}

// Schedule says when a partition is shown, and when it ends.
type Schedule struct {
	Emit Emit
	// Bound is the place in Partition of a window's bound, or -1. If there is one, Closing
	// says when it ends a partition.
	Bound int
	Closing
}

// Schedule follows from the input, so it stays true when that is replaced.
func (n *Ordering) Schedule() Schedule { return n.schedule(n.Input.Shape()) }

func (n *Ordering) schedule(in Shape) Schedule {
	s := Schedule{Bound: -1}
	if n.once {
		s.Emit = EmitAtEnd
	}
	keys, bounds := boundsLast(in, n.Partition)
	if bounds == 0 {
		return s
	}
	last := keys[len(keys)-1]
	time := in.timeOf(last)
	s.Bound, s.Closing = slices.Index(n.Partition, last), Closing{Column: last.Column, Window: time.Window}
	if !time.Grouped {
		s.Lateness = time.Window.Lateness
	}
	if n.once || in.AppendOnly && !n.early && time.fixesWindow() {
		s.Emit = EmitOnClose
	}
	return s
}

// shape returns the input's columns as they are once the node has held their rows back.
func (n *Ordering) shape(in Shape) Shape {
	when := n.schedule(in)
	s := Shape{Columns: slices.Clone(in.Columns), Key: in.Key, Bounded: in.Bounded}
	s.AppendOnly = when.Emit != EmitUpdates && when.Lateness == 0
	for i := range s.Columns {
		if time := &s.Columns[i].Time; when.Bound >= 0 && in.advancesWith(i, when.Column) {
			time.Grouped = true
		} else {
			*time = Time{}
		}
	}
	return s
}

// advancesWith reports whether a column's watermark still holds for rows that have waited
// for that of another.
func (s Shape) advancesWith(column, other int) bool {
	a, b := s.Columns[column].Time, s.Columns[other].Time
	if column == other {
		return true
	}
	return a.isBound() && a.Window == b.Window && (b.Kind == WindowEnd || b.fixesWindow() && b.Window.Kind != window.Session)
}

func (n *Ordering) inputs() []*Node { return []*Node{&n.Input} }

func (n *Ordering) exprs() []**expr.Expr {
	places := addresses(n.Partition)
	for i := range n.Order {
		places = append(places, &n.Order[i].Expr)
	}
	return places
}

func (n *Ordering) traits() Traits {
	return Traits{Reorders: true, ReadsClock: n.TTL > 0, OnTimer: n.TTL > 0, Expires: n.TTL > 0}
}

// push moves the conditions that keep or drop whole partitions.
func (n *Ordering) push(f *Filter) Node {
	var pushed, kept []*expr.Expr
	for _, c := range f.Condition.Conjuncts() {
		varies := c.Reads(func(column int) bool {
			return !slices.ContainsFunc(n.Partition, func(e *expr.Expr) bool { return e.Op == expr.OpColumn && e.Column == column })
		})
		// A condition that can fail must not overtake one that may guard it.
		if varies || c.Volatile() || len(kept) > 0 && canFail(c) {
			kept = append(kept, c)
		} else {
			pushed = append(pushed, c)
		}
	}
	if len(pushed) == 0 {
		return nil
	}
	n.Input = &Filter{n.Input, and(pushed)}
	return filtered(f.Input, kept)
}

func (n *Ordering) expireAfter(ttl int64) {
	if n.canExpire(n.Input.Shape()) {
		n.TTL = ttl
	}
}

// canExpire needs append-only input, because a partition that has been forgotten could not
// take a row back.
func (n *Ordering) canExpire(in Shape) bool {
	return len(n.Partition) > 0 && in.AppendOnly && n.schedule(in).Bound < 0
}

// growth warns of state that grows with every new partition.
func (n *Ordering) growth() string {
	if in := n.Input.Shape(); in.Bounded || n.TTL > 0 || !n.canExpire(in) {
		return ""
	}
	return "state grows with every new partition, because no window frees it; state_ttl forgets idle partitions"
}

func (n *Ordering) awaitsClose() bool { return n.schedule(n.Input.Shape()).Emit == EmitOnClose }

// wait warns of windows that are shown later than the latency target.
func (n *Ordering) wait(in Shape, b Budget) []string {
	s := n.schedule(in)
	if s.Emit != EmitOnClose || in.Bounded {
		return nil
	}
	// What has been grouped has had its warning.
	if time := in.Columns[s.Column].Time; !time.Grouped && time.Delay > b.Target.Microseconds() {
		return []string{fmt.Sprintf("a window's rows are shown %s after its end, when the watermark gets there, "+
			"which is longer than latency_target; emit = 'updates' shows them as it fills", FormatDuration(time.Delay))}
	}
	return nil
}

func (n *Ordering) identify() string {
	keys := mapped(n.Order, func(k SortKey) string {
		return fmt.Sprintf("%s descending=%t nulls_first=%t", identifyExpr(k.Expr), k.Descending, k.NullsFirst)
	})
	s := n.Schedule()
	return fmt.Sprintf("partition=(%s) order=(%s) bound=%d emit=%s ttl=%d", identifyExprs(n.Partition), list(keys),
		s.Bound, [...]string{EmitUpdates: "updates", EmitOnClose: "close", EmitAtEnd: "end"}[s.Emit], n.TTL)
}

// stages returns the lines of EXPLAIN for a node that does something at some time.
func (n *Ordering) stages(what, when string, names []string) []string {
	keys := mapped(n.Order, func(k SortKey) string { return k.Expr.Format(names) + aggregateDirection(k.Order) })
	if n.TTL > 0 {
		when += ", state TTL " + FormatDuration(n.TTL)
	}
	partition := formatAll(n.Partition, names)
	return []string{
		fmt.Sprintf("%s by (%s) order (%s), emit %s", what, partition, list(keys), when),
		fmt.Sprintf("Exchange: hash (%s)", partition),
	}
}

func (s Schedule) describe() string {
	return [...]string{EmitUpdates: "updates", EmitOnClose: "on window close", EmitAtEnd: "at end"}[s.Emit]
}
