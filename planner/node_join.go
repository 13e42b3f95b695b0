package planner

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/sql"
)

// JoinKind says which rows a join gives.
type JoinKind uint8

// The kinds of join. The first four have the columns of both sides. The others give a
// left row at most once, and a MarkJoin adds a column that says whether it has a match.
const (
	InnerJoin JoinKind = iota
	LeftJoin
	RightJoin
	FullJoin
	SemiJoin
	AntiJoin
	MarkJoin
)

// String returns a word that is part of Plan.Identity.
func (k JoinKind) String() string {
	return [...]string{"inner", "left", "right", "full", "semi", "anti", "mark"}[k]
}

// Side is one of a join's inputs.
type Side int

// The sides of a join.
const (
	Left Side = iota
	Right
)

// Other returns the opposite side.
func (s Side) Other() Side { return 1 - s }

// HasPairs reports whether the join gives each pair of rows that match.
func (k JoinKind) HasPairs() bool { return k <= FullJoin }

// ShowsMatched reports whether the join gives a side's rows by themselves if they have a match.
func (k JoinKind) ShowsMatched(s Side) bool { return s == Left && (k == SemiJoin || k == MarkJoin) }

// ShowsUnmatched reports whether the join gives a side's rows that have no match.
func (k JoinKind) ShowsUnmatched(s Side) bool {
	if s == Right {
		return k == RightJoin || k == FullJoin
	}
	return k == LeftJoin || k == FullJoin || k == AntiJoin || k == MarkJoin
}

// CountsMatches reports whether the join has to know if a side's rows have a match.
func (k JoinKind) CountsMatches(s Side) bool { return k.ShowsMatched(s) || k.ShowsUnmatched(s) }

// Join matches the rows of two inputs, either of which can change. How it does so
// follows from its condition and the inputs: see Matching.
type Join struct {
	Left, Right Node
	Kind        JoinKind
	// On reads the left columns and then the right ones.
	On *expr.Expr
	// Once says that the query runs once, and so reads all of the right side first.
	Once bool

	// output lists the columns that pruning has left of those that the Kind gives. It is
	// nil before that.
	output []int
	// ttl is state_ttl, and zone the one in which On adds days.
	ttl  int64
	zone *time.Location
}

// Shape implements Node.
func (n *Join) Shape() Shape {
	m := n.Matching()
	left, right := m.Sides[Left], m.Sides[Right]
	s := Shape{Columns: m.columns(), AppendOnly: left.AppendOnly && right.AppendOnly, Bounded: left.Bounded && right.Bounded}
	for side, in := range m.Sides {
		s.AppendOnly = s.AppendOnly && (in.Waits || !n.Kind.ShowsUnmatched(Side(side)))
	}
	if s.AppendOnly {
		s.Key = m.key()
	}
	return n.shown(s)
}

// shown returns what pruning has left of the join's shape.
func (n *Join) shown(s Shape) Shape {
	if n.output != nil {
		refs := s.references()
		s.Key = s.keyAmong(mapped(n.output, func(c int) *expr.Expr { return refs[c] }))
		s.Columns = mapped(n.output, func(c int) Column { return s.Columns[c] })
	}
	return s
}

func (n *Join) condition() *expr.Expr { return n.On }

func (n *Join) inputs() []*Node { return []*Node{&n.Left, &n.Right} }

func (n *Join) exprs() []**expr.Expr { return []**expr.Expr{&n.On} }

func (*Join) rightFirst() {}

func (n *Join) traits() Traits {
	m := n.Matching()
	expires := m.Sides[Left].TTL > 0 || m.Sides[Right].TTL > 0
	return Traits{Reorders: !m.Streams, AwaitsWatermarks: m.isTimed(), ReadsClock: expires, OnTimer: expires, Expires: expires}
}

func (n *Join) expireAfter(ttl int64) { n.ttl = ttl }

func (n *Join) prune(needed []bool) []*expr.Expr {
	split := len(n.Left.Shape().Columns)
	used := make([]bool, split+len(n.Right.Shape().Columns))
	if n.Kind.HasPairs() {
		copy(used, needed)
	} else {
		copy(used, needed[:split])
	}
	n.On.MarkColumns(used)
	left, right := prune(n.Left, used[:split]), prune(n.Right, used[split:])
	split = len(n.Left.Shape().Columns)
	moved := slices.Clone(left)
	for _, place := range right {
		if place != nil {
			place = expr.Column(split+place.Column, place.Type)
		}
		moved = append(moved, place)
	}
	n.On = n.On.Substitute(moved)
	if n.Kind == MarkJoin {
		moved = append(moved[:len(left)], expr.Column(split, markColumn.Type))
	}
	n.output = []int{}
	for _, place := range keep(moved[:len(needed)], needed) {
		n.output = append(n.output, place.Column)
	}
	places, at := make([]*expr.Expr, len(needed)), 0
	for c := range needed {
		if needed[c] {
			places[c], at = expr.Column(at, moved[c].Type), at+1
		}
	}
	return places
}

func (n *Join) identity() string { return "join " + n.Matching().identity() }

func (m Matching) identity() string {
	text := fmt.Sprintf("%s nulls_match=%v", m.Kind, m.NullsMatch)
	for _, s := range m.Sides {
		text += fmt.Sprintf(" (keys=(%s) time=%d freed=%t waits=%t ttl=%d)", identifyExprs(s.Keys), s.Time, s.IsFreed(), s.Waits, s.TTL)
	}
	if m.Residual != nil {
		text += " where " + identifyExpr(m.Residual)
	}
	return fmt.Sprintf("%s output=%v", text, m.Output)
}

func (n *Join) describe(names []string) []string {
	m, title := n.Matching(), "Join"
	if m.isTimed() {
		title = "Interval join"
	}
	if m.isTimed() && m.Sides[Left].Columns[m.Sides[Left].Time].Time.isBound() && m.Sides[Right].Columns[m.Sides[Right].Time].Time.isBound() {
		title = "Window join"
	}
	line := m.describe(title, names)
	for side, s := range m.Sides {
		name := [...]string{"left", "right"}[side]
		if s.IsFreed() {
			line += fmt.Sprintf(", %s rows kept until %s", name, s.deadline())
		} else if s.TTL > 0 {
			line += fmt.Sprintf(", %s state TTL %s", name, FormatDuration(s.TTL))
		}
	}
	return []string{line}
}

func (m Matching) describe(title string, names []string) string {
	line, split := title+": "+m.Kind.String(), m.split()
	if keys := m.Sides[Left].Keys; len(keys) > 0 {
		line += fmt.Sprintf(", hash (%s) = (%s)", formatAll(keys, names[:split]), formatAll(m.Sides[Right].Keys, names[split:]))
	}
	if m.Residual != nil {
		line += ", where " + m.Residual.Format(split.qualify(names))
	}
	return line
}

// qualify tells apart the names that both sides have.
func (at split) qualify(names []string) []string {
	qualified := slices.Clone(names)
	for i, name := range names {
		if i < int(at) && slices.Contains(names[at:], name) {
			qualified[i] = "left." + name
		} else if i >= int(at) && slices.Contains(names[:at], name) {
			qualified[i] = "right." + name
		}
	}
	return qualified
}

// deadline describes the other side's watermark that frees a row.
func (s JoinSide) deadline() string {
	switch name := s.Columns[s.Time].Name; {
	case s.Reach > 0:
		return name + " + " + FormatDuration(s.Reach)
	case s.Reach < 0:
		return name + " - " + FormatDuration(-s.Reach)
	default:
		return name
	}
}

func (n *Join) growth() string {
	m := n.Matching()
	var growing []string
	canExpire := true
	for side, s := range m.Sides {
		other := m.Sides[Side(side).Other()]
		if s.AppendOnly && !s.Bounded && !other.Bounded && !s.IsFreed() && s.TTL == 0 {
			growing, canExpire = append(growing, [...]string{"left", "right"}[side]), canExpire && m.canExpire(Side(side))
		}
	}
	if len(growing) == 0 {
		return ""
	}
	cause := fmt.Sprintf("a join's state grows with every %s row, because no bound on event time frees it", strings.Join(growing, " and "))
	if canExpire {
		cause += "; state_ttl forgets old rows"
	}
	return cause
}

func (n *Join) warnings(b Budget) (warnings []string) {
	m := n.Matching()
	for side, s := range m.Sides {
		other := m.Sides[Side(side).Other()]
		if !s.Waits || s.Bounded && other.Bounded {
			continue
		}
		if wait := s.Reach + other.Columns[other.Time].Time.Delay; wait > b.Target.Microseconds() {
			warnings = append(warnings, fmt.Sprintf(
				"a %s row without a match is shown %s after its time, when the watermark rules one out, which is longer than latency_target",
				[...]string{"left", "right"}[side], FormatDuration(wait)))
		}
	}
	return warnings
}

var markColumn = Column{Name: "matched", Type: sql.Boolean.Type()}
