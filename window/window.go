// Package window is the arithmetic of time: which windows hold an instant, how
// sessions merge, and how watermarks move. Times are microseconds since 1970.
//
// It is a stage of the engine, not a supported API.
package window

import (
	"math"
	"time"
)

// The watermarks of an input that has said nothing yet, and of one that has ended.
const (
	Beginning int64 = math.MinInt64
	End       int64 = math.MaxInt64
)

// Shift returns t+by. Beginning and End stay where they are.
func Shift(t, by int64) int64 {
	if t == Beginning || t == End {
		return t
	}
	return t + by
}

// Kind is a way to cut time into windows.
type Kind uint8

// The kinds of window.
const (
	Tumble Kind = iota
	Hop
	Cumulate
	Session
)

// String returns the name of the kind's table function.
func (k Kind) String() string { return [...]string{"TUMBLE", "HOP", "CUMULATE", "SESSION"}[k] }

// Spec describes a family of windows.
type Spec struct {
	Kind Kind
	// Size is the length of a window, of the longest cumulating one, or of the gap
	// that ends a session.
	Size int64
	// Slide is the distance between the ends of neighbouring windows.
	Slide int64
	// Offset moves the windows away from their alignment to 1970-01-01.
	Offset int64
	// Zone, if not nil, has the wall clock on which the windows are laid out.
	Zone *time.Location
}

// In returns s laid out on a zone's clock. Windows that start every hour or more
// often keep their length when the clocks change, so they take only the zone's
// offset, as it was at the start of 2025.
func (s Spec) In(zone *time.Location) Spec {
	period := s.Slide
	if s.Kind == Cumulate {
		period = s.Size
	}
	if period > time.Hour.Microseconds() {
		s.Zone = zone
	} else {
		s.Offset = (s.Offset - offsetOf(time.Date(2025, 1, 1, 0, 0, 0, 0, zone))) % period
	}
	return s
}

// Grid numbers the windows of a Spec, other than sessions, in the order of their
// ends. The windows that hold an instant are then a range of numbers, and so are
// those for which a row is still on time.
//
// A Grid caches the zone's offset, so each goroutine needs its own.
type Grid struct {
	spec  Spec
	clock wallClock
}

// NewGrid returns the grid of s.
func NewGrid(s Spec) *Grid { return &Grid{spec: s, clock: wallClock{zone: s.Zone}} }

// FirstOpen returns the first window that ends after t. It returns Beginning and
// End as they are.
func (g *Grid) FirstOpen(t int64) int64 {
	if t == Beginning || t == End {
		return t
	}
	since := g.clock.reading(t) - g.spec.Offset
	if g.spec.Kind == Hop {
		return FloorDiv(since-g.spec.Size, g.spec.Slide) + 1
	}
	return FloorDiv(since, g.spec.Slide)
}

// Covering returns the windows that hold t. There are none, and first > last,
// between hopping windows that slide further than their size.
func (g *Grid) Covering(t int64) (first, last int64) {
	since := g.clock.reading(t) - g.spec.Offset
	switch slides := FloorDiv(since, g.spec.Slide); g.spec.Kind {
	case Hop:
		return FloorDiv(since-g.spec.Size, g.spec.Slide) + 1, slides
	case Cumulate:
		return slides, (FloorDiv(since, g.spec.Size)+1)*(g.spec.Size/g.spec.Slide) - 1
	default:
		return slides, slides
	}
}

// Pane returns the times [from, to) around t that are in the same windows as t.
func (g *Grid) Pane(t int64) (from, to int64) {
	first, last := g.Covering(t)
	_, lastEnded := g.Bounds(first - 1)
	_, firstEnding := g.Bounds(first)
	lastStarted, _ := g.Bounds(last)
	nextStarting, _ := g.Bounds(last + 1)
	return max(lastEnded, lastStarted), min(firstEnding, nextStarting)
}

// Bounds returns the times [start, end) that a window holds.
func (g *Grid) Bounds(number int64) (start, end int64) {
	start = number * g.spec.Slide
	end = start + g.spec.Size
	if g.spec.Kind == Cumulate {
		start, end = FloorDiv(start, g.spec.Size)*g.spec.Size, start+g.spec.Slide
	}
	return g.clock.instant(start + g.spec.Offset), g.clock.instant(end + g.spec.Offset)
}

// Exists reports whether a window is one of its own. Where a zone's clocks skip
// ahead, several share a bound, and only the longest of them counts.
func (g *Grid) Exists(number int64) bool {
	if g.spec.Zone == nil {
		return true
	}
	start, end := g.Bounds(number)
	_, previousEnd := g.Bounds(number - 1)
	nextStart, _ := g.Bounds(number + 1)
	return start < end && end != previousEnd && (start != nextStart || g.spec.Kind == Cumulate)
}

// StartWatermark turns a watermark that has closed windows by their ends into one
// for their starts: every window that starts at or before it is closed.
func (g *Grid) StartWatermark(watermark int64) int64 {
	if g.spec.Zone == nil || watermark == Beginning || watermark == End {
		return Shift(watermark, -g.spec.Size)
	}
	// A day in a zone can be longer than Size.
	start, _ := g.Bounds(g.FirstOpen(watermark))
	return start - 1
}

// FloorDiv returns a/b rounded down, for a positive b.
func FloorDiv(a, b int64) int64 {
	q := a / b
	if a%b < 0 {
		q--
	}
	return q
}
