package monitor

import (
	"cmp"
	"math"
	"time"
)

// Backlog is the outlook of a flow that is behind its input.
type Backlog struct {
	// CatchUp is how long it will take at its recent gain, or 0 if that is not known.
	CatchUp time.Duration
	// Losing says that it has not gained lately.
	Losing bool
}

// With returns the outlook of a flow that has to work off both.
func (b Backlog) With(o Backlog) Backlog {
	if b.Losing || o.Losing {
		return Backlog{Losing: true}
	}
	return Backlog{CatchUp: max(b.CatchUp, o.CatchUp)}
}

// Seconds returns CatchUp, which is infinite while it is Losing.
func (b Backlog) Seconds() float64 {
	if b.Losing {
		return math.Inf(1)
	}
	return b.CatchUp.Seconds()
}

func (b Backlog) String() string {
	switch {
	case b.Losing:
		return "it is not getting shorter"
	case b.CatchUp == 0:
		return "the time to catch up is not known yet"
	}
	return "about " + Roughly(max(b.CatchUp, time.Second)) + " to catch up"
}

// Trend follows the length of a backlog, in any unit, over the last few seconds. Since that is what
// is left after both input and work, it needs the rate of neither.
type Trend struct{ samples ring[sample] }

type sample struct {
	at     time.Time
	length int64
}

// TrendInterval is how often a Trend should be told the length.
const TrendInterval = 250 * time.Millisecond

// Note tells it the length.
func (t *Trend) Note(now time.Time, length int64) {
	const kept = 20
	if length <= 0 {
		*t = Trend{}
	} else {
		t.samples.add(sample{now, length}, kept)
	}
}

// Outlook returns what is to be expected of the length that there is now.
func (t *Trend) Outlook(now time.Time, length int64) Backlog {
	const patience, longest = 2 * time.Second, 1000 * time.Hour
	if length <= 0 || len(t.samples.items) == 0 {
		return Backlog{}
	}
	oldest := t.samples.items[t.samples.next]
	gain, elapsed := oldest.length-length, now.Sub(oldest.at)
	if gain <= 0 {
		return Backlog{Losing: elapsed >= patience}
	}
	return Backlog{CatchUp: cmp.Or(time.Duration(min(float64(longest), float64(elapsed)*float64(length)/float64(gain))), 1)}
}
