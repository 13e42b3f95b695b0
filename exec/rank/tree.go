package rank

import (
	"bytes"

	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/exec/partition"
	"github.com/streamsql/streamsql/exec/state"
	"github.com/streamsql/streamsql/planner"
)

// tree keeps partitions of any size. A change costs their logarithm, and what it emits.
//
// What takes positions is a unit. For row_number that is a row, which takes one for each of
// its copies. Otherwise it is a group of peers, all of whom have its first position. It
// takes one for each of them or, for dense_rank, one in all.
type tree struct {
	ranks
	rows *state.Multisets
	// units is rows, or has the sort keys. A unit's count is the positions that it takes.
	units *state.Multisets
}

func newTree(r ranks, s *state.Slots) *tree {
	t := &tree{ranks: r, rows: state.NewMultisets(s)}
	if t.units = t.rows; r.ranking != planner.RowNumber {
		t.units = state.NewMultisets(s)
	}
	return t
}

func (t *tree) Quota(slot int32) partition.Quota {
	q := t.quota()
	if t.to > 0 && t.units.Total(slot) >= t.to {
		q.Last, _ = t.rows.At(slot, state.Greatest)
		q.LastHead = partition.Head(q.Last)
	}
	return q
}

func (t *tree) Apply(w *operator.Worker, groups []partition.Group) {
	for i := range groups {
		if g := &groups[i]; len(g.Rows) > 0 {
			t.apply(w, g)
			t.trim(g.Slot)
		}
	}
	t.flush(w)
}

// apply changes one unit after another, in order. So all positions before a change are
// final, and the units between two changes have all moved by the same distance.
func (t *tree) apply(w *operator.Worker, g *partition.Group) {
	var at, moved int64
	for rest := g.Rows; len(rest) > 0; {
		unit, changes := t.firstUnit(rest)
		rest = rest[len(changes):]
		if !g.Shown || min(at, at-moved) >= t.to {
			t.change(g.Slot, unit, changes)
			continue
		}
		position := t.units.Rank(g.Slot, unit, state.Least)
		t.shift(w, g.Slot, span{at, position}, moved)
		before, after := t.revise(w, g.Slot, unit, changes, position-moved, position)
		at, moved = position+after, moved+after-before
	}
	if g.Shown {
		t.shift(w, g.Slot, span{at, t.units.Total(g.Slot)}, moved)
	}
}

// firstUnit returns the unit of the first of some changes, and all that are changes to it.
func (t *tree) firstUnit(changes []partition.Row) ([]byte, []partition.Row) {
	if t.units == t.rows {
		return changes[0].Key, changes[:1]
	}
	unit, n := partition.SortKey(changes[0].Key), 1
	for n < len(changes) && bytes.HasPrefix(changes[n].Key, unit) {
		n++
	}
	return unit, changes[:n]
}

// change changes a unit, and returns how many positions it took and takes.
func (t *tree) change(slot int32, unit []byte, changes []partition.Row) (before, after int64) {
	var added int64
	for _, c := range changes {
		before, added = t.rows.Add(slot, c.Key, c.Weight), added+c.Weight
	}
	if t.units == t.rows {
		return before, before + added
	}
	before = t.units.Count(slot, unit)
	if after = before + added; t.ranking == planner.DenseRank {
		after = min(1, t.rows.Rank(slot, unit, state.Greatest)-t.rows.Rank(slot, unit, state.Least))
	}
	if after != before {
		t.units.Add(slot, unit, after-before)
	}
	return before, after
}

// revise is change for a unit that was at one position and is at another, and emits the
// difference.
func (t *tree) revise(w *operator.Worker, slot int32, unit []byte, changes []partition.Row, was, is int64) (before, after int64) {
	switch {
	case t.units == t.rows:
		before, after = t.change(slot, unit, changes)
		t.move(w, unit, span{was, was + before}, span{is, is + after})
	case t.looksSame(was, is):
		before, after = t.change(slot, unit, changes)
		for _, c := range changes {
			t.add(w, c.Key, is, c.Weight)
		}
	default:
		t.showPeers(w, slot, unit, was, -1)
		before, after = t.change(slot, unit, changes)
		t.showPeers(w, slot, unit, is, 1)
	}
	return before, after
}

// looksSame reports whether a row is shown at both positions, and as the same row.
func (t *tree) looksSame(a, b int64) bool { return t.has(a) && t.has(b) && (a == b || !t.numbered) }

func (t *tree) showPeers(w *operator.Worker, slot int32, unit []byte, position, weight int64) {
	if !t.has(position) {
		return
	}
	t.rows.Scan(slot, unit, state.Greatest, func(element []byte, count int64) bool {
		isPeer := bytes.HasPrefix(element, unit)
		if isPeer {
			t.add(w, element, position, weight*count)
		}
		return isPeer
	})
}

// shift emits the difference for a run of units that have only moved. Without their numbers
// that concerns those that have crossed an end of the span.
func (t *tree) shift(w *operator.Worker, slot int32, run span, moved int64) {
	if moved == 0 {
		return
	}
	crossed := func(end int64) span { return span{min(end, end+moved), max(end, end+moved)} }
	first, last := crossed(t.from), crossed(t.to)
	if t.numbered {
		first.to = last.to
	}
	for _, s := range [...]span{first, last} {
		t.eachUnit(slot, s.within(run), func(unit []byte, is span) {
			if was := (span{is.from - moved, is.to - moved}); t.units == t.rows {
				t.move(w, unit, was, is)
			} else if !t.looksSame(was.from, is.from) {
				t.showPeers(w, slot, unit, was.from, -1)
				t.showPeers(w, slot, unit, is.from, 1)
			}
			run.from = is.to
		})
	}
}

// eachUnit visits the units that take some of the given positions.
func (t *tree) eachUnit(slot int32, s span, visit func(unit []byte, takes span)) {
	if s.len() == 0 {
		return
	}
	first, at, count := t.units.Select(slot, s.from)
	if count == 0 {
		return
	}
	t.units.Scan(slot, first, state.Greatest, func(unit []byte, count int64) bool {
		visit(unit, span{at, at + count})
		at += count
		return at < s.to
	})
}

// trim forgets the rows that can never be shown again.
func (t *tree) trim(slot int32) {
	end, total := t.to, t.units.Total(slot)
	if !t.appendOnly || total <= end {
		return
	}
	if t.units != t.rows {
		last, at, count := t.units.Select(slot, end-1)
		end = at + count
		t.rows.RemoveRange(slot, t.rows.Rank(slot, last, state.Greatest), t.rows.Total(slot))
	}
	t.units.RemoveRange(slot, end, total)
}

func (t *tree) Show(w *operator.Worker, slots []int32, weight int64) {
	for _, slot := range slots {
		t.eachUnit(slot, t.span, func(unit []byte, takes span) {
			switch {
			case t.units != t.rows:
				t.showPeers(w, slot, unit, takes.from, weight)
			case weight > 0:
				t.move(w, unit, span{}, takes)
			default:
				t.move(w, unit, takes, span{})
			}
		})
	}
	t.flush(w)
}

func (t *tree) IsEmpty(slot int32) bool { return t.rows.Len(slot) == 0 }
