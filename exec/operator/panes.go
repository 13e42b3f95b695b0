package operator

import (
	"slices"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/window"
)

// pane is the times [from, to), which are all in the windows from first to last.
type pane struct {
	from, to, first, last int64
	// start and end are the bounds of the first window, if it exists.
	start, end int64
	exists     bool
}

func (p *pane) holds(t int64) bool { return uint64(t-p.from) < uint64(p.to-p.from) }

// panes is a grid that remembers its latest panes, since rows that are a little out of order keep
// going back to them.
type panes struct {
	*window.Grid
	recent [4]pane
	oldest int
	// Batches that lie in one pane share their two columns of bounds.
	repeated [2][]int64
}

// at returns the pane that holds t, which is valid until the next call.
func (g *panes) at(t int64) *pane {
	for i := range g.recent {
		if g.recent[i].holds(t) {
			return &g.recent[i]
		}
	}
	p := &g.recent[g.oldest]
	g.oldest = (g.oldest + 1) % len(g.recent)
	p.from, p.to = g.Pane(t)
	p.to = max(p.from, p.to) // bounds can overflow at the ends of time
	p.first, p.last = g.Covering(t)
	p.start, p.end = g.Bounds(p.first)
	p.exists = g.Exists(p.first)
	return p
}

// holding returns the pane that holds all of some times, or nil if none does.
func (g *panes) holding(times []int64) *pane {
	if len(times) == 0 {
		return nil
	}
	if p := g.at(times[0]); !slices.ContainsFunc(times, func(t int64) bool { return !p.holds(t) }) {
		return p
	}
	return nil
}

// repeat returns n copies each of two bounds.
func (g *panes) repeat(n int, start, end int64) (starts, ends []int64) {
	for i, bound := range [...]int64{start, end} {
		if old := g.repeated[i]; len(old) < n || old[0] != bound {
			g.repeated[i] = vector.Filled(n, bound)
		}
	}
	return g.repeated[0][:n:n], g.repeated[1][:n:n]
}
