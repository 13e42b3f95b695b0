package planner

import (
	"fmt"
	"slices"

	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/window"
)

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

// Shape implements Node.
func (n *Window) Shape() Shape {
	s := n.Input.Shape()
	time := Column{Type: sql.TimestampTZ.Type()}
	if n.Time != Clock {
		time = s.Columns[n.Time]
	}
	bound := func(name string, kind TimeKind) Column {
		return Column{Name: name, Type: time.Type.Kind.Type(), Time: Time{Kind: kind, Delay: time.Time.Delay, Window: n.Windowing}}
	}
	s.Columns = append(slices.Clip(s.Columns), bound("window_start", WindowStart), bound("window_end", WindowEnd))
	if n.Kind != window.Tumble {
		s.Key = nil
	}
	return s
}

func (n *Window) inputs() []*Node { return []*Node{&n.Input} }

func (*Window) exprs() []**expr.Expr { return nil }

func (n *Window) traits() Traits {
	return Traits{AwaitsWatermarks: true, ReadsClock: n.Time == Clock, OnTimer: n.Time == Clock}
}

func (n *Window) prune(needed []bool) []*expr.Expr {
	if n.Time != Clock {
		needed[n.Time] = true
	}
	moved := prune(n.Input, needed[:len(needed)-2])
	if n.Time != Clock {
		n.Time = moved[n.Time].Column
	}
	now := n.Shape().references()
	return append(moved, now[len(now)-2:]...)
}

func (n *Window) push(f *Filter) Node { return pushInto(f, &n.Input, n.Input.Shape().references()) }

func (n *Window) identity() string {
	zone := ""
	if n.Zone != nil {
		zone = n.Zone.String()
	}
	return fmt.Sprintf("window %s time=%d size=%d slide=%d offset=%d zone=%q lateness=%d panes=%t",
		n.Kind, n.Time, n.Size, n.Slide, n.Offset, zone, n.Lateness, n.Panes)
}

func (n *Window) describe(names []string) []string {
	args := []string{"proctime()"}
	if n.Time != Clock {
		args[0] = names[n.Time]
	}
	if n.Kind == window.Hop || n.Kind == window.Cumulate {
		args = append(args, FormatDuration(n.Slide))
	}
	args = append(args, FormatDuration(n.Size))
	if n.Offset != 0 {
		args = append(args, "offset "+FormatDuration(n.Offset))
	}
	if n.Zone != nil {
		args = append(args, "time zone "+n.Zone.String())
	}
	line := fmt.Sprintf("Window: %s(%s)", n.Kind, list(args))
	if n.Lateness != 0 {
		line += ", allowed lateness " + FormatDuration(n.Lateness)
	}
	if n.Panes && n.Kind != window.Session {
		line += ", shared panes"
	}
	return []string{line}
}
