package planner

import (
	"fmt"
	"slices"

	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/internal/function"
	"github.com/streamsql/streamsql/internal/vector"
)

// Aggregate groups rows. Its columns are the keys and then the calls.
type Aggregate struct {
	Input Node
	Keys  []*expr.Expr
	Calls []AggregateCall
	// Bounds is how many of the keys, at their end, are bounds of one window. The
	// watermark of the last ends a group.
	Bounds int
	// Panes is set if the bounds come from a Window with Panes.
	Panes  bool
	Emit   Emit
	Salted bool
	// TTL, if not zero, is how long after its latest row, by the clock, a group is
	// retracted and forgotten.
	TTL int64
	// EmptySets has the numbers of the grouping sets without keys. The group that has one
	// as its last key, and NULL for the others, is there even without rows.
	EmptySets []int64
}

// Emit is when an Aggregate shows a group.
type Emit uint8

// The times to show a group.
const (
	EmitUpdates Emit = iota // after each step that changes it
	EmitOnClose             // once its window has closed
	EmitAtEnd               // once the input has ended
)

// Shape implements Node.
func (n *Aggregate) Shape() Shape {
	in := n.Input.Shape()
	s := Shape{Key: sequence(len(n.Keys)), Bounded: in.Bounded}
	names := in.Names()
	for i, key := range n.Keys {
		c := Column{Name: nameOf(key, names), Type: key.Type, Varchar: in.isVarchar(key), Origin: in.originOf(key)}
		if i >= len(n.Keys)-n.Bounds {
			c.Time = in.timeOf(key)
			c.Time.Grouped = true
		}
		s.Columns = append(s.Columns, c)
	}
	for _, call := range n.Calls {
		s.Columns = append(s.Columns, Column{Name: call.format(names), Type: call.Func.Result})
	}
	s.AppendOnly = n.Emit == EmitAtEnd || n.Emit == EmitOnClose && n.closing(in).Lateness == 0
	return s
}

// Closing says when the groups of a windowed Aggregate end.
type Closing struct {
	// Column is the input column whose watermark frees a group on reaching its
	// last key.
	Column int
	Window *Windowing
	// Lateness is how long before that the group is first shown.
	Lateness int64
}

// Closing may be called if Bounds is not zero.
func (n *Aggregate) Closing() Closing { return n.closing(n.Input.Shape()) }

func (n *Aggregate) closing(in Shape) Closing {
	last := n.Keys[len(n.Keys)-1]
	time := in.timeOf(last)
	c := Closing{Column: last.Column, Window: time.Window}
	if !time.Grouped {
		c.Lateness = time.Window.Lateness
	}
	return c
}

// FollowsOnly reports whether the groups are at all times those of a leaf's rows, with nothing
// between that remembers any, and nothing that depends on time.
func (n *Aggregate) FollowsOnly(leaf Node) bool {
	for at := Node(n); at != leaf; at = *at.inputs()[0] {
		switch at.(type) {
		case *Filter, *Project, *Expand:
		default:
			if at != n {
				return false
			}
		}
		if slices.ContainsFunc(at.exprs(), func(e **expr.Expr) bool { return (*e).Volatile() }) {
			return false
		}
	}
	return n.Bounds == 0 && n.TTL == 0
}

// HoldsDistinct reports whether a group keeps the values of its DISTINCT calls itself,
// as it must if it merges with others or expires.
func (n *Aggregate) HoldsDistinct() bool { return n.Panes || n.TTL > 0 }

// DeduplicatedArgs returns the arguments of DISTINCT calls whose repeats are
// dropped before the exchange.
func (n *Aggregate) DeduplicatedArgs() [][]*expr.Expr {
	var args [][]*expr.Expr
	for _, c := range n.Calls {
		if c.Distinct && !n.HoldsDistinct() && !slices.ContainsFunc(args, c.HasArgs) {
			args = append(args, c.Args)
		}
	}
	return args
}

func (n *Aggregate) inputs() []*Node { return []*Node{&n.Input} }

func (n *Aggregate) exprs() []**expr.Expr {
	var all []**expr.Expr
	for i := range n.Keys {
		all = append(all, &n.Keys[i])
	}
	for i := range n.Calls {
		all = append(all, n.Calls[i].exprs()...)
	}
	return all
}

func (n *Aggregate) traits() Traits {
	return Traits{Reorders: true, ReadsClock: n.TTL > 0, OnTimer: n.TTL > 0, Expires: n.TTL > 0}
}

func (n *Aggregate) prune(needed []bool) []*expr.Expr {
	n.Calls = keep(n.Calls, needed[len(n.Keys):])
	copy(needed, vector.Filled(len(n.Keys), true))
	pruneInput(n.Input, nil, n.exprs())
	return placesOf(n, needed)
}

func (n *Aggregate) push(f *Filter) Node {
	if len(n.Keys) == 0 || len(n.EmptySets) > 0 {
		return nil // there is a row even if no input passes
	}
	return pushInto(f, &n.Input, n.Keys[:len(n.Keys)-n.Bounds])
}

func (n *Aggregate) expireAfter(ttl int64) {
	if n.canExpire() {
		n.TTL = ttl
	}
}

// canExpire needs append-only input, because a group that has been forgotten could not
// take a row back. The one group of an aggregate without keys always has to be there.
func (n *Aggregate) canExpire() bool {
	return len(n.Keys) > 0 && n.Bounds == 0 && n.Input.Shape().AppendOnly
}

func (n *Aggregate) growth() string {
	if in := n.Input.Shape(); in.Bounded || n.Bounds > 0 || n.TTL > 0 || !in.AppendOnly || !n.growsWithInput() {
		return ""
	}
	cause := "state grows with every new key or distinct value, because no window frees it"
	if n.canExpire() {
		cause += "; state_ttl forgets idle groups"
	}
	return cause
}

func (n *Aggregate) awaitsClose() bool { return n.Emit == EmitOnClose }

func (n *Aggregate) warnings(b Budget) (warnings []string) {
	in := n.Input.Shape()
	if in.Bounded || n.Emit != EmitOnClose {
		return nil
	}
	if delay := in.timeOf(n.Keys[len(n.Keys)-1]).Delay; delay > b.Target.Microseconds() {
		warnings = append(warnings, fmt.Sprintf(
			"a window is shown %s after its end, when the watermark gets there, which is longer than latency_target; "+
				"emit = 'updates' shows it as it fills", FormatDuration(delay)))
	}
	return warnings
}

func (n *Aggregate) growsWithInput() bool {
	keepsValues := func(c AggregateCall) bool { return c.Func.Ordered || c.Func.WithinGroup == function.Always }
	return len(n.Keys) > 0 || len(n.DeduplicatedArgs()) > 0 || slices.ContainsFunc(n.Calls, keepsValues)
}

func (n *Aggregate) identity() string {
	emit := [...]string{EmitUpdates: "updates", EmitOnClose: "close", EmitAtEnd: "end"}[n.Emit]
	return fmt.Sprintf("aggregate keys=(%s) calls=(%s) bounds=%d panes=%t emit=%s ttl=%d",
		identifyExprs(n.Keys), list(mapped(n.Calls, identifyCall)), n.Bounds, n.Panes, emit, n.TTL)
}

func (n *Aggregate) describe(names []string) []string {
	calls := mapped(n.Calls, func(c AggregateCall) string { return c.format(names) })
	when := [...]string{EmitUpdates: "updates", EmitOnClose: "on window close", EmitAtEnd: "at end"}[n.Emit]
	if n.TTL > 0 {
		when += ", state TTL " + FormatDuration(n.TTL)
	}
	lines := []string{
		fmt.Sprintf("Aggregate: by (%s) compute (%s), emit %s", formatAll(n.Keys, names), list(calls), when),
		fmt.Sprintf("Exchange: hash (%s)", formatAll(n.Keys[:len(n.Keys)-n.Bounds], names)),
	}
	if n.Salted {
		lines = append(lines, "Salted pre-aggregation: hot keys, found by a heavy-hitter sketch")
	}
	if values := slices.Concat(n.DeduplicatedArgs()...); len(values) > 0 {
		lines = append(lines, fmt.Sprintf("Deduplicate: (%s), spread by key and value", formatAll(values, names)))
	}
	return lines
}
