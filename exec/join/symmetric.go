package join

import (
	"cmp"
	"slices"

	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/exec/state"
	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/window"
)

var bothSides = [...]planner.Side{planner.Left, planner.Right}

// symmetric is a join that keeps each row for as long as the other side can change in a
// way that concerns it.
type symmetric struct {
	*layout
	config  Config
	tables  [2][]*state.Tables
	owners  []*owner
	buffers [2]*buffer
	// hasStored is false for a side that is known to have nothing in its stores.
	hasStored [2]bool
	backlog   backlog
	// horizons has, for each side, the earliest time of any change that has not had all of
	// its effects. It is window.End once the side has ended.
	horizons *[2]int64

	// last is the side whose insertions are applied last in a step. They see the other side
	// as it ends up, and need not be stored if that has moved past them.
	last planner.Side
	// countsByKey says that all rows of a key have the same matches.
	countsByKey bool
	// retires says that a left row is done with once it has a match.
	retires bool
}

func newSymmetric(m planner.Matching, shape planner.Shape, c Config) *symmetric {
	var times [2]*expr.Expr
	for which, s := range m.Sides {
		if s.Time >= 0 {
			times[which] = expr.Column(s.Time, s.Columns[s.Time].Type)
		}
	}
	left, right := m.Sides[planner.Left], m.Sides[planner.Right]
	o := &symmetric{
		layout: newLayout(m, shape, times, c), config: c, hasStored: [2]bool{true, true},
		horizons:    state.NewValue(c.State, "horizons", [2]int64{window.Beginning, window.Beginning}),
		countsByKey: m.Residual == nil && left.TTL == 0 && right.TTL == 0,
		retires:     !m.Kind.HasPairs() && left.AppendOnly && right.AppendOnly,
	}
	if m.Kind == planner.RightJoin || m.Kind == planner.InnerJoin && right.IsFreed() && !left.IsFreed() {
		o.last = planner.Right
	}
	for range o.workers() {
		o.owners = append(o.owners, &owner{symmetric: o})
	}
	for _, s := range o.sides {
		if s.IsFreed() {
			s.order = byTime
		} else if s.TTL > 0 {
			s.order = byArrival
		}
		s.dropsLate = s.isEventTime() && o.sides[s.which.Other()].IsFreed()
		o.newStores(s)
		// Rows without columns are better counted, and those with a time to live need their arrival.
		isOpen := s.AppendOnly && m.Kind.HasPairs() && !m.Kind.CountsMatches(s.which) && len(s.kept) > 0 && s.TTL == 0
		o.buffers[s.which] = &buffer{join: o, side: s, isOpen: isOpen}
		o.set.AddBuffer(o.buffers[s.which])
	}
	o.backlog = newBacklog(o.layout)
	return o
}

// newStores gives each owner its share of a side.
func (o *symmetric) newStores(side *side) {
	counts, hasTimers := o.kind.CountsMatches(side.which), side.order != byValues || side.Waits
	// Rows without columns are all the same, and better counted.
	isSought := !side.AppendOnly || len(side.kept) == 0 || counts && (!o.countsByKey || o.retires)
	tables := []*state.Tables{o.newTables(side.which)}
	if !isSought && !hasTimers {
		tables = append(tables, newPageTables(o.set, o.workers()))
	}
	o.tables[side.which] = tables
	for worker, owner := range o.owners {
		var s *store
		if len(tables) > 1 {
			s = newPagedStore(tables[0].Share(worker), tables[1].Share(worker))
		} else if s = newStore(tables[0].Share(worker)); !isSought {
			s.withTails()
		}
		if hasTimers {
			s.withTimers(cmp.Or(side.TTL, side.Reach))
		}
		if counts && o.countsByKey {
			s.keyMatches = state.NewColumn[int64](s.table.Slots())
		} else if counts {
			s.rowMatches = state.NewMultisets(s.table.Slots())
		}
		owner.stores[side.which] = s
	}
}

func (o *symmetric) push(w *operator.Worker, which planner.Side, b *vector.Batch) {
	s := o.sides[which]
	if !s.dropsLate {
		plain := *b
		plain.Watermarks = nil // they are of no column of the output
		b = &plain
	}
	other := which.Other()
	isKept := o.horizons[other] != window.End
	isBuffered, isStored := isKept && o.buffers[which].isOpen, isKept && !o.buffers[which].isOpen
	// Rows need their owners only to meet a store.
	isRouted := isStored || !s.AppendOnly || !o.buffers[other].isOpen || o.hasStored[other]
	s.push(w, b, buffering.when(isBuffered)|routing.when(isRouted)|encoding.when(isStored && s.AppendOnly))
}

func (o *symmetric) isBehind() bool { return !o.backlog.IsEmpty() }

func (o *symmetric) finish(s *operator.Step, p [2]operator.Progress) operator.Progress {
	var horizons [2]int64
	for which, side := range o.sides {
		horizons[which] = max(o.horizons[which], side.horizon(p[which]))
	}
	o.apply(s, horizons)
	if !o.backlog.IsEmpty() || !o.expire(s, horizons) {
		s.Pause()
	}
	for which, b := range o.buffers {
		b.isOpen = b.isOpen && !slices.ContainsFunc(o.owners, func(o *owner) bool { return o.crowded[which] })
		b.trim(s.Workers[0])
		o.hasStored[which] = o.tables[which][0].Len() > 0
	}
	return o.progress()
}

// passed returns the latest deadline of a side's rows that is over.
func (o *symmetric) passed(which planner.Side, horizons [2]int64, now int64) int64 {
	if horizon := horizons[which.Other()]; o.sides[which].TTL == 0 || horizon == window.End {
		return window.Shift(horizon, -1)
	}
	return now
}

// expire frees the rows that nothing can match any more, and reports whether it got through them.
func (o *symmetric) expire(s *operator.Step, horizons [2]int64) bool {
	done, rows := make([]bool, len(o.owners)), 0
	if horizons != *o.horizons {
		rows = int(o.tables[planner.Left][0].Len() + o.tables[planner.Right][0].Len())
	}
	s.Parallel(rows, func(w *operator.Worker) { done[w.ID] = o.owners[w.ID].begin(w, 0).expire(horizons) })
	if slices.Contains(done, false) {
		return false
	}
	for _, which := range bothSides {
		if horizons[which] == window.End && o.horizons[which] != window.End {
			for _, t := range o.tables[which.Other()] {
				t.Clear()
			}
		}
	}
	*o.horizons = horizons
	return true
}

// progress holds a side's watermark back to the earliest of its rows that may be stored.
func (o *symmetric) progress() operator.Progress {
	held := *o.horizons
	for which, s := range o.sides {
		if s.IsFreed() {
			held[which] = min(held[which], window.Shift(o.horizons[s.which.Other()], -s.Reach))
		}
	}
	return o.layout.progress(held, *o.horizons == [2]int64{window.End, window.End})
}
