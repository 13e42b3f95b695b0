package planner

import (
	"math"
	"slices"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/window"
)

// Span says that two columns are the bounds of one window, so that what a query asks of
// either tells where to look by the other.
type Span struct {
	Start, End int
	// Shortest and Longest bound the window's length.
	Shortest, Longest int64
}

// Span returns that of the plan's rows, or nil. Only a plan that makes its own windows, and
// puts no two rows side by side, is sure to have one.
func (p *Plan) Span() *Span {
	start, end := p.timeColumn(WindowStart, nil), p.timeColumn(WindowEnd, nil)
	windows, joins := p.Windows(), false
	walk(p.Root, func(n Node) { joins = joins || len(n.inputs()) > 1 })
	if start < 0 || end < 0 || joins || len(windows) != 1 {
		return nil
	}
	w := windows[0].Windowing
	if p.Columns[start].Time.Window != w || p.Columns[end].Time.Window != w || w.Kind == window.Session {
		return nil
	}
	s := &Span{Start: start, End: end, Shortest: w.Size, Longest: w.Size}
	if w.Kind == window.Cumulate {
		s.Shortest = 0
	}
	if w.Zone != nil {
		s.Shortest, s.Longest = -2*zoneSlack, w.Size+2*zoneSlack
	}
	return s
}

// WindowColumn returns the bound by which to sort rows, so that those of a range of time are
// together, or -1. It is part of the key if there is one.
func (s Shape) WindowColumn() int {
	if start := s.timeColumn(WindowStart, s.Key); start >= 0 {
		return start
	}
	return s.timeColumn(WindowEnd, s.Key)
}

// timeColumn returns the first column of a kind among some, or with nil among all, or -1.
func (s Shape) timeColumn(kind TimeKind, among []int) int {
	for i, c := range s.Columns {
		if c.Time.Kind == kind && (among == nil || slices.Contains(among, i)) {
			return i
		}
	}
	return -1
}

// complete adds to some ranges what each bound's means for the other.
func (s *Span) complete(ranges []vector.Range) []vector.Range {
	of := func(column int) vector.Range {
		if i := slices.IndexFunc(ranges, func(r vector.Range) bool { return r.Column == column }); i >= 0 {
			return ranges[i]
		}
		return vector.Range{Column: column, Least: math.MinInt64, Greatest: math.MaxInt64}
	}
	isBound := func(r vector.Range) bool { return r.Column == s.Start || r.Column == s.End }
	if !slices.ContainsFunc(ranges, isBound) {
		return ranges
	}
	start, end := of(s.Start), of(s.End)
	start.Least, start.Greatest = max(start.Least, saturatingAdd(end.Least, -s.Longest)), min(start.Greatest, saturatingAdd(end.Greatest, -s.Shortest))
	end.Least, end.Greatest = max(end.Least, saturatingAdd(start.Least, s.Shortest)), min(end.Greatest, saturatingAdd(start.Greatest, s.Longest))
	return append(slices.DeleteFunc(ranges, isBound), start, end)
}
