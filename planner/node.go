package planner

import (
	"slices"

	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/internal/function"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/window"
)

// Node is one step of a plan. Its expressions read the columns of its input.
type Node interface {
	Shape() Shape
	// inputs returns the places of the node's inputs, for rules to replace.
	inputs() []*Node
}

// Scan reads some columns of a relation.
type Scan struct {
	Relation *Relation
	// Columns is ascending.
	Columns []int
	// Snapshot says to read the rows as they are now, and no changes after that.
	Snapshot bool
	// Key, if not nil, has in one row the only key that the query can want.
	Key []*vector.Vector
}

// Values is rows that are known when the plan is made.
type Values struct {
	Rows  *vector.Batch
	Names []string
}

// Filter keeps the rows for which a condition is true.
type Filter struct {
	Input     Node
	Condition *expr.Expr
}

// Project computes new columns.
type Project struct {
	Input Node
	Exprs []*expr.Expr
	Names []string
}

// Window adds window_start and window_end, with a copy of each row for every
// window that it is in and not late for.
type Window struct {
	Input Node
	*Windowing
	// Time is the column to cut into windows, or Clock.
	Time int
	// Panes says not to copy rows, but to leave that to the Aggregate above. The
	// added columns then hold the numbers of the row's first and last windows or,
	// for sessions, its time divided by the gap and its time.
	Panes bool

	// partitionBy is Flink's way to key a session. It is good only until columns are
	// pruned.
	partitionBy []*expr.Expr
}

// Clock in place of a column stands for processing time.
const Clock = -1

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
}

// AggregateCall is one aggregate function of a query.
type AggregateCall struct {
	Func *function.Aggregate
	// Arg is nil for count(*), and Filter without FILTER.
	Arg, Filter *expr.Expr
	Distinct    bool
}

// Emit is when an Aggregate shows a group.
type Emit uint8

// The times to show a group.
const (
	EmitUpdates Emit = iota // after each step that changes it
	EmitOnClose             // once its window has closed
	EmitAtEnd               // once the input has ended
)

// Sort orders its input once that has ended.
type Sort struct {
	Input   Node
	Columns []int
	Orders  []vector.Order
	// Keep is how many of the first rows are needed, or Unlimited.
	Keep int64
}

// Limit skips Offset rows and passes on the next Count.
type Limit struct {
	Input         Node
	Offset, Count int64
}

// Unlimited is the count of rows when there is no LIMIT.
const Unlimited = -1

func (*Scan) inputs() []*Node        { return nil }
func (*Values) inputs() []*Node      { return nil }
func (n *Filter) inputs() []*Node    { return []*Node{&n.Input} }
func (n *Project) inputs() []*Node   { return []*Node{&n.Input} }
func (n *Window) inputs() []*Node    { return []*Node{&n.Input} }
func (n *Aggregate) inputs() []*Node { return []*Node{&n.Input} }
func (n *Sort) inputs() []*Node      { return []*Node{&n.Input} }
func (n *Limit) inputs() []*Node     { return []*Node{&n.Input} }

// Shape implements Node.
func (n *Scan) Shape() Shape {
	all := n.Relation.Shape
	refs := all.references()
	return Shape{
		Columns:    mapped(n.Columns, func(c int) Column { return all.Columns[c] }),
		AppendOnly: all.AppendOnly || n.Snapshot,
		Key:        all.keyAmong(mapped(n.Columns, func(c int) *expr.Expr { return refs[c] })),
		Bounded:    all.Bounded || n.Snapshot,
	}
}

// Shape implements Node.
func (n *Values) Shape() Shape {
	s := Shape{AppendOnly: true, Bounded: true}
	for i, v := range n.Rows.Columns {
		s.Columns = append(s.Columns, Column{Name: n.Names[i], Type: v.Type})
	}
	return s
}

// Shape implements Node.
func (n *Filter) Shape() Shape { return n.Input.Shape() }

// Shape implements Node.
func (n *Sort) Shape() Shape { return n.Input.Shape() }

// Shape implements Node.
func (n *Limit) Shape() Shape { return n.Input.Shape() }

// Shape implements Node.
func (n *Project) Shape() Shape {
	in := n.Input.Shape()
	s := Shape{AppendOnly: in.AppendOnly, Key: in.keyAmong(n.Exprs), Bounded: in.Bounded}
	for i, e := range n.Exprs {
		s.Columns = append(s.Columns, Column{Name: n.Names[i], Type: e.Type, Time: in.timeOf(e)})
	}
	return s
}

// Shape implements Node.
func (n *Window) Shape() Shape {
	s := n.Input.Shape()
	time := Column{Type: sql.TimestampTZ.Type()}
	if n.Time != Clock {
		time = s.Columns[n.Time]
	}
	bound := func(name string, kind TimeKind) Column {
		return Column{name, time.Type.Kind.Type(), Time{Kind: kind, Delay: time.Time.Delay, Window: n.Windowing}}
	}
	s.Columns = append(slices.Clip(s.Columns), bound("window_start", WindowStart), bound("window_end", WindowEnd))
	if n.Kind != window.Tumble {
		s.Key = nil
	}
	return s
}

// Shape implements Node.
func (n *Aggregate) Shape() Shape {
	in := n.Input.Shape()
	s := Shape{Key: sequence(len(n.Keys)), Bounded: in.Bounded}
	names := in.Names()
	for i, key := range n.Keys {
		c := Column{Name: nameOf(key, names), Type: key.Type}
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

// exprs returns the places of all of the node's expressions.
func (n *Aggregate) exprs() []**expr.Expr {
	var all []**expr.Expr
	for i := range n.Keys {
		all = append(all, &n.Keys[i])
	}
	for i := range n.Calls {
		for _, place := range []**expr.Expr{&n.Calls[i].Arg, &n.Calls[i].Filter} {
			if *place != nil {
				all = append(all, place)
			}
		}
	}
	return all
}

// exprsOf returns the places of all of a node's expressions.
func exprsOf(n Node) []**expr.Expr {
	switch n := n.(type) {
	case *Filter:
		return []**expr.Expr{&n.Condition}
	case *Project:
		return mapped(sequence(len(n.Exprs)), func(i int) **expr.Expr { return &n.Exprs[i] })
	case *Aggregate:
		return n.exprs()
	}
	return nil
}

// walk visits the nodes under n, and then n.
func walk(n Node, visit func(Node)) {
	for _, input := range n.inputs() {
		walk(*input, visit)
	}
	visit(n)
}
