package planner

import (
	"slices"
	"time"

	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/window"
)

// gap is the least and the most microseconds by which one time can follow another.
// window.Beginning and window.End stand for no limit.
type gap struct{ least, most int64 }

var anyGap = gap{window.Beginning, window.End}

// plus needs o to have limits.
func (g gap) plus(o gap) gap {
	return gap{window.Shift(g.least, o.least), window.Shift(g.most, o.most)}
}

func (g gap) negated() gap {
	negated := anyGap
	if g.most != window.End {
		negated.least = -g.most
	}
	if g.least != window.Beginning {
		negated.most = -g.least
	}
	return negated
}

func (g gap) isLimited() bool { return g.least != window.Beginning && g.most != window.End }

// tie says how far a right column can follow a left one in rows that match.
type tie struct {
	columns [2]int
	gap
}

func (t tie) sharesColumn(o tie) bool {
	return t.columns[Left] == o.columns[Left] || t.columns[Right] == o.columns[Right]
}

// boundTimes finds the time columns that a condition ties together. It prefers a pair
// that frees both sides. The limits may be wider than the condition's, which is still
// checked.
//
// A time that is compared with one that has no watermark, as in BETWEEN opened AND expires,
// is taken for a plain value unless it has both limits. No row is then left out as late.
func (m *Matching) boundTimes(on *expr.Expr, zone *time.Location) {
	used := make([]bool, int(m.split())+len(m.Sides[Right].Columns))
	on.MarkColumns(used)
	var ties, plain []tie
	for _, c := range on.Conjuncts() {
		t, ok := m.tieOf(c, zone)
		if !ok {
			continue
		}
		if !m.Sides[Left].hasWatermark(t.columns[Left]) || !m.Sides[Right].hasWatermark(t.columns[Right]) {
			plain = append(plain, t)
			continue
		}
		t = m.byEnds(t, [2][]bool{used[:m.split()], used[m.split():]})
		if i := slices.IndexFunc(ties, func(o tie) bool { return o.columns == t.columns }); i >= 0 {
			ties[i].gap = gap{max(ties[i].least, t.least), min(ties[i].most, t.most)}
		} else {
			ties = append(ties, t)
		}
	}
	ties = slices.DeleteFunc(ties, func(t tie) bool { return !t.isLimited() && slices.ContainsFunc(plain, t.sharesColumn) })
	if len(ties) > 0 {
		t := ties[max(0, slices.IndexFunc(ties, tie.isLimited))]
		m.Sides[Left].Time, m.Sides[Left].Reach = t.columns[Left], t.most
		m.Sides[Right].Time, m.Sides[Right].Reach = t.columns[Right], t.negated().most
	}
}

// compareTimes returns the difference that a condition compares with zero, if nothing varies
// in it but two timestamp columns.
func compareTimes(c *expr.Expr, zone *time.Location) (sum timeSum, ok bool) {
	sum.zone = zone
	ok = isCallOf(c, "=", "<", "<=", ">", ">=") && sum.add(c.Args[0], 1) && sum.add(c.Args[1], -1)
	return sum, ok && len(sum.added) == 1 && len(sum.subtracted) == 1
}

// tieOf reads a comparison in which nothing varies but one timestamp column of each side.
func (m *Matching) tieOf(c *expr.Expr, zone *time.Location) (t tie, ok bool) {
	sum, ok := compareTimes(c, zone)
	if !ok {
		return t, false
	}
	// The comparison is of added - subtracted + constant with zero.
	t.gap = sum.constant.negated()
	switch c.Func.Name {
	case "<":
		t.gap = gap{window.Beginning, t.most - 1}
	case "<=":
		t.least = window.Beginning
	case ">":
		t.gap = gap{t.least + 1, window.End}
	case ">=":
		t.most = window.End
	}
	left, right := sum.subtracted[0], sum.added[0]
	if left > right {
		left, right, t.gap = right, left, t.negated()
	}
	t.columns = [2]int{left, right - int(m.split())}
	return t, left < int(m.split()) && right >= int(m.split())
}

// hasWatermark reports whether all changes to the rows keep to a column's watermark.
func (s JoinSide) hasWatermark(column int) bool {
	t := s.Columns[column].Time
	return t.isBound() || t.Kind == EventTime && s.AppendOnly
}

// byEnds restates a tie to a window's start as one to its end, if that is used too, so
// that a time between the two is limited both ways.
func (m *Matching) byEnds(t tie, used [2][]bool) tie {
	for side, s := range m.Sides {
		start := s.Columns[t.columns[side]].Time
		if start.Kind != WindowStart || !start.Window.length().isLimited() {
			continue
		}
		for c, column := range s.Columns {
			if !used[side][c] || column.Time.Kind != WindowEnd || column.Time.Window != start.Window {
				continue
			}
			length := start.Window.length()
			if Side(side) == Left {
				length = length.negated()
			}
			t.columns[side], t.gap = c, t.plus(length)
			break
		}
	}
	return t
}

// length returns how far a window's end follows its start.
func (w *Windowing) length() gap {
	shift := clockChange(w.Zone)
	switch w.Kind {
	case window.Session:
		return gap{w.Size, window.End}
	case window.Cumulate:
		return gap{max(1, w.Slide-shift), w.Size + shift}
	default:
		return gap{max(1, w.Size-shift), w.Size + shift}
	}
}

// Horizon returns the earliest time that a row can still have, given the column's
// watermark. Rows at an event time's watermark may still come, and so may sessions at
// their bounds', but any other window is closed when its bound's watermark gets there.
func (t Time) Horizon(watermark int64) int64 { return window.Shift(watermark, t.closed()) }

// Watermark is the inverse of Horizon.
func (t Time) Watermark(horizon int64) int64 { return window.Shift(horizon, -t.closed()) }

func (t Time) closed() int64 {
	if t.isBound() && t.Window.Kind != window.Session {
		return 1
	}
	return 0
}

// Follows returns the least by which a column follows the side's Time, if that is known.
func (s JoinSide) Follows(column int) (least int64, ok bool) {
	if s.Time < 0 || column == s.Time {
		return 0, s.Time >= 0
	}
	own, other := s.Columns[s.Time].Time, s.Columns[column].Time
	switch {
	case !own.isBound() || own.Window != other.Window:
		return 0, false
	case own.Kind == other.Kind:
		return 0, true
	case own.Kind == WindowStart:
		return own.Window.length().least, true
	}
	least = own.Window.length().negated().least
	return least, least != window.Beginning
}

// timedColumns returns a side's columns, with the Time that they have in the output. Only
// a join that frees both sides leaves out all late rows, and can promise a watermark.
func (m Matching) timedColumns(side Side) []Column {
	s, other := m.Sides[side], m.Sides[side.Other()]
	columns := slices.Clone(s.Columns)
	for c := range columns {
		t := &columns[c].Time
		// A window's bound is never NULL.
		if _, ok := s.Follows(c); !ok || !s.IsFreed() || !other.IsFreed() || t.isBound() && m.Kind.ShowsUnmatched(side.Other()) {
			*t = Time{}
		} else {
			t.Delay = max(t.Delay, other.Columns[other.Time].Time.Delay+s.Reach)
		}
	}
	return columns
}

// apart gives right columns windows of their own where a view is joined with itself, so
// that bounds of different rows are not taken for those of one window.
func apart(right, left []Column) []Column {
	copies := map[*Windowing]*Windowing{}
	for _, c := range left {
		if w := c.Time.Window; w != nil {
			copies[w] = new(*w)
		}
	}
	for i, c := range right {
		if w, ok := copies[c.Time.Window]; ok {
			right[i].Time.Window = w
		}
	}
	return right
}

// tiesTimes reports whether a condition limits how far apart two columns with watermarks are,
// in this join or one under it. It has to get to the join that brings them together, whose
// state nothing else would free.
func (n *Join) tiesTimes(c *expr.Expr) bool {
	sum, ok := compareTimes(c, n.zone)
	if !ok {
		return false
	}
	marked := append(watermarksUnder(n.Left), watermarksUnder(n.Right)...)
	return marked[sum.added[0]] && marked[sum.subtracted[0]]
}

// watermarksUnder says of each column whether it has a watermark before it is joined.
func watermarksUnder(n Node) []bool {
	if f, ok := n.(*Filter); ok {
		return watermarksUnder(f.Input)
	}
	j, ok := n.(*Join)
	switch {
	case !ok || j.output != nil:
		s := JoinSide{Shape: n.Shape()}
		return mapped(sequence(len(s.Columns)), s.hasWatermark)
	case j.Kind.HasPairs():
		return append(watermarksUnder(j.Left), watermarksUnder(j.Right)...)
	case j.Kind == MarkJoin:
		return append(watermarksUnder(j.Left), false)
	}
	return watermarksUnder(j.Left)
}
