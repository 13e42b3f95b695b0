package planner

import (
	"fmt"
	"slices"

	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/internal/vector"
)

// Over computes window functions that have the same partition and order. Its columns are
// the input's and then the calls.
type Over struct {
	Ordering
	Calls []OverCall
	// Keep is how many of each partition's first rows to pass on. It is Unlimited unless the
	// node is InTime and only numbers rows.
	Keep int64

	// timed is settled with the calls that were written, so that pruning changes no answer.
	timed bool
}

func newOver(o Ordering, calls []OverCall) *Over {
	n := &Over{Ordering: o, Calls: calls, Keep: Unlimited}
	if len(o.Order) == 0 || o.Order[0].Order != (vector.Order{}) {
		return n
	}
	in := o.Input.Shape()
	kind := in.timeOf(o.Order[0].Expr).Kind
	n.timed = kind != NoTime && o.Order[0].Expr.Op == expr.OpColumn && !slices.ContainsFunc(calls, func(c OverCall) bool {
		end := c.Frame.End
		return end.Kind == UnboundedEdge || c.Func == NthValue && c.N.Op != expr.OpConstant ||
			kind == ProcessingTime && end.Kind == RangeEdge && end.Offset > 0
	})
	return n
}

// InTime reports whether rows come in the order of the first sort key, but for what its
// watermark allows. Each is then emitted once, when all that its frames hold has come.
func (n *Over) InTime() bool { return n.inTime(n.Input.Shape()) }

func (n *Over) inTime(in Shape) bool {
	return n.timed && in.AppendOnly && in.timeOf(n.Order[0].Expr).Kind != NoTime && n.schedule(in).Bound < 0
}

// Delay returns how far the watermark has to be past a row for it to be emitted InTime. It
// returns false if that depends on the rows that follow.
func (n *Over) Delay() (delay int64, ok bool) {
	for _, c := range n.Calls {
		if end := c.Frame.End; end.Kind == RangeEdge {
			delay = max(delay, end.Offset)
		} else if end.Offset > 0 {
			return 0, false
		}
	}
	return delay, true
}

// Memory returns for how long a row can matter to later ones InTime. It returns false if
// time alone does not end that.
func (n *Over) Memory() (length int64, ok bool) {
	for _, c := range n.Calls {
		switch start := c.Frame.Start; {
		case c.Counts() || start.Kind == UnboundedEdge || start.Kind != RangeEdge && start.Offset < 0:
			return 0, false
		case start.Kind == RangeEdge:
			length = max(length, -start.Offset)
		}
	}
	return length, true
}

// endsIdlePartitions reports whether the watermark frees all that is kept InTime.
func (n *Over) endsIdlePartitions() bool {
	_, forgets := n.Memory()
	_, emitsAll := n.Delay()
	return forgets && emitsAll
}

// Shape implements Node.
func (n *Over) Shape() Shape {
	in := n.Input.Shape()
	s := n.shape(in)
	if n.inTime(in) {
		s.AppendOnly = true
		n.keepTimes(in, s.Columns)
	}
	if partition := n.partitionColumns(); n.Keep == 1 && partition != nil && !n.expires {
		s.Key = partition
	}
	names := in.Names()
	for _, c := range n.Calls {
		s.Columns = append(s.Columns, Column{Name: c.format(names), Type: c.Type()})
	}
	return s
}

// keepTimes gives the columns the times that outlast the wait of a node that is InTime.
func (n *Over) keepTimes(in Shape, columns []Column) {
	delay, ok := n.Delay()
	by := n.Order[0].Expr.Column
	atOnce := in.Columns[by].Time.Kind == ProcessingTime
	for i, c := range in.Columns {
		if ok && (atOnce || i == by || delay == 0 && in.advancesWith(i, by)) {
			columns[i].Time = c.Time
			columns[i].Time.Delay += delay
		}
	}
}

func (n *Over) exprs() []**expr.Expr {
	places := n.Ordering.exprs()
	for i := range n.Calls {
		places = append(places, n.Calls[i].exprs()...)
	}
	return places
}

func (n *Over) traits() Traits {
	t, in := n.Ordering.traits(), n.Input.Shape()
	t.AwaitsWatermarks = n.inTime(in) && in.timeOf(n.Order[0].Expr).Kind != ProcessingTime
	return t
}

func (n *Over) prune(needed []bool) []*expr.Expr {
	width := len(needed) - len(n.Calls)
	if n.Keep != Unlimited {
		needed[width] = true // the count is what has to be remembered
	}
	n.Calls = keep(n.Calls, needed[width:])
	moved := pruneInput(n.Input, needed[:width], n.exprs())
	now := n.Shape().references()
	now = now[len(now)-len(n.Calls):]
	for _, kept := range needed[width:] {
		if moved = append(moved, nil); kept {
			moved[len(moved)-1], now = now[0], now[1:]
		}
	}
	return moved
}

func (n *Over) expireAfter(ttl int64) {
	if !n.InTime() || !n.endsIdlePartitions() {
		n.Ordering.expireAfter(ttl)
	}
}

func (n *Over) growth() string {
	switch in := n.Input.Shape(); {
	case in.Bounded:
	case n.inTime(in) && !n.endsIdlePartitions():
		return n.Ordering.growth()
	case !n.inTime(in) && in.AppendOnly && n.schedule(in).Bound < 0:
		return "OVER keeps every row, since a later one can change it; " +
			"ordered by a column with a watermark, and with frames that end, it keeps only what they hold"
	}
	return ""
}

func (n *Over) warnings(b Budget) (warnings []string) {
	in := n.Input.Shape()
	switch {
	case in.Bounded:
		return nil
	case !n.inTime(in):
		return n.wait(in, b)
	}
	delay, _ := n.Delay()
	if time := in.timeOf(n.Order[0].Expr); !time.Grouped && delay+time.Delay > b.Target.Microseconds() {
		warnings = append(warnings, fmt.Sprintf(
			"OVER shows a row %s after its time, when the watermark gets there, which is longer than latency_target",
			FormatDuration(delay+time.Delay)))
	}
	return warnings
}

func (n *Over) identity() string {
	return fmt.Sprintf("over calls=(%s) in_time=%t keep=%d %s", list(mapped(n.Calls, OverCall.identity)), n.InTime(), n.Keep, n.identify())
}

func (n *Over) describe(names []string) []string {
	calls := mapped(n.Calls, func(c OverCall) string {
		if c.Func < Lag {
			return c.format(names)
		}
		return fmt.Sprintf("%s [%s to %s]", c.format(names), c.Frame.Start.format(), c.Frame.End.format())
	})
	when := n.Schedule().describe()
	if n.InTime() {
		when = "once, in time"
	}
	if n.Keep != Unlimited {
		when += fmt.Sprintf(", keep %d", n.Keep)
	}
	return n.stages(fmt.Sprintf("Over: compute (%s)", list(calls)), when, names)
}

// dropIdleOver removes an Over whose calls have all been pruned, unless it holds rows back.
func dropIdleOver(n Node) Node {
	if o, ok := n.(*Over); ok && len(o.Calls) == 0 && !o.InTime() && o.Schedule().Bound < 0 {
		return o.Input
	}
	return nil
}
