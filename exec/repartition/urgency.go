package repartition

import (
	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/window"
)

// patientBytes is how much of the rows that wait for a window's end are worth a commit of their own.
const patientBytes = 1 << 20

// urgency tells which commits a receiver would act on. A commit costs a record for each receiver, so
// the others had better be rare.
type urgency struct {
	rowsWait bool
	// sources has the stage's column for each of the exchange's, and grids its windows if it is their bound.
	sources []int
	grids   []boundGrid

	// written is about how many bytes the commit has, and told is nil before the first.
	written int
	told    *operator.Progress
}

type boundGrid struct {
	*window.Grid
	// toEnd is how far the bound is from the window's end.
	toEnd int64
}

func newUrgency(s planner.Send) urgency {
	u := urgency{rowsWait: s.AwaitsWindows, sources: operator.Sources(s.Routes[0].Exprs)}
	for _, c := range s.Columns() {
		var g boundGrid
		if w := c.Time.Window; w != nil && w.Kind != window.Session && w.Lateness == 0 {
			if g.Grid = window.NewGrid(w.Spec); c.Time.Kind == planner.WindowStart {
				g.toEnd = w.Size
			}
		}
		u.grids = append(u.grids, g)
	}
	return u
}

// IsUrgent reports whether the commit could change a result, if it ended with some progress of the stage.
func (u *urgency) IsUrgent(p operator.Progress) bool {
	if u.told == nil || u.told.Ended != p.Ended || u.written > 0 && !u.rowsWait || u.written > patientBytes {
		return true
	}
	for column, g := range u.grids {
		before, now := u.told.At(column), p.At(u.sources[column])
		if before != now && (g.Grid == nil || g.FirstOpen(window.Shift(before, g.toEnd)) != g.FirstOpen(window.Shift(now, g.toEnd))) {
			return true
		}
	}
	return false
}
