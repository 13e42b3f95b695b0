package aggregate

import (
	"slices"

	"github.com/streamsql/streamsql/exec/accumulate"
	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/exec/state"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/window"
)

// plainShare holds groups that have nothing to do with each other: those without a
// window, or each in a window of its own.
//
// A group is hidden until its window closes, or followed: retracted when a step
// first touches it, and inserted again when that step ends.
type plainShare struct {
	emitter
	groups *groups
	mode   planner.Emit
	status *state.Column[status]
	// changed lists the followed groups that this step has touched.
	changed []int32
	stale   []int32 // scratch
	// timers is nil without a window. A hidden group waits for its bound, and a followed
	// one for the end of its lateness.
	timers *state.Timers
	// expiry is nil without a time to live.
	expiry *state.Expiry
}

// status is stored, as other than changed.
type status uint8

const (
	hidden status = iota
	absent        // followed, and without a row in the output
	shown
	changed
)

func newPlainShare(e emitter, table *state.Table, mode planner.Emit) *plainShare {
	s := &plainShare{emitter: e, groups: newGroups(table, e.layout, e.retracts), mode: mode}
	s.status = state.NewColumn[status](table.Slots())
	if e.Bounds > 0 {
		s.timers = state.NewTimers(table.Slots())
	}
	if e.TTL > 0 {
		s.expiry = state.NewExpiry(table.Slots(), e.TTL)
	}
	return s
}

func (s *plainShare) open(w *operator.Worker, keys state.Keys, rows []int32) (*groups, []int32) {
	slots, added := s.groups.Open(keys, rows)
	s.start(added)
	if s.expiry != nil {
		// The tick that ends a group's time can also close a window that brings it a row.
		if lapsed := s.expiry.Renew(slots, added, w.Now); len(lapsed) > 0 {
			s.forget(w, lapsed)
			return s.open(w, keys, rows)
		}
	}
	if s.mode != planner.EmitUpdates && s.closing.Lateness == 0 {
		return s.groups, slots
	}
	stale := s.follow(slots)
	s.emit(w, s.groups.totals, stale, s.keyColumns, -1)
	return s.groups, slots
}

// follow marks the followed ones among some groups as changed, and returns those that were
// shown until now.
func (s *plainShare) follow(slots []int32) (stale []int32) {
	statuses, stale := s.status.Values, s.stale[:0]
	for _, slot := range slots {
		if status := statuses[slot]; status == shown || status == absent {
			if statuses[slot], s.changed = changed, append(s.changed, slot); status == shown {
				stale = append(stale, slot)
			}
		}
	}
	s.stale = stale
	return stale
}

func (s *plainShare) keyColumns(slots []int32) []*vector.Vector {
	return vector.DecodeKeys(s.groups.Keys(slots), s.keyTypes)
}

// openForGood makes a group that never goes, by counting a row that no call sees.
func (s *plainShare) openForGood(w *operator.Worker, keys state.Keys, row int32) {
	g, slots := s.open(w, keys, []int32{row})
	if g.rows.Add(slots, []int32{0}, accumulate.Input{Weights: []int64{1}}); s.expiry != nil {
		s.expiry.Exempt(slots[0])
	}
}

// start decides when new groups are first shown.
func (s *plainShare) start(slots []int32) {
	statuses := s.status.Values
	if s.Bounds > 0 {
		s.timers.SetEach(slots, func(slot int32) int64 {
			bound := trailingInt(s.groups.Key(slot))
			if s.mode == planner.EmitUpdates || bound <= s.at.watermark && s.closing.Lateness > 0 {
				statuses[slot] = absent
				bound += s.closing.Lateness
			}
			return bound
		})
	} else if s.mode == planner.EmitUpdates {
		for _, slot := range slots {
			statuses[slot] = absent
		}
	}
}

func (s *plainShare) settle(w *operator.Worker) {
	s.sortChanged()
	empty := s.show(w, s.changed)
	if s.changed = s.changed[:0]; s.Bounds == 0 {
		s.groups.Delete(empty)
	}
}

// sortChanged lists the changed groups in the order in which they lie, if they are so many that
// a pass over all takes less time than waiting for each to come from memory.
func (s *plainShare) sortChanged() {
	const many, sparsest = 1024, 16
	statuses, n := s.status.Values, 0
	if len(s.changed) < many || len(s.changed) < len(statuses)/sparsest {
		return
	}
	for slot := 0; n < len(s.changed); slot++ {
		if s.changed[n] = int32(slot); statuses[slot] == changed {
			n++
		}
	}
}

func (*plainShare) reach(int64) int64 { return window.End }

func (s *plainShare) close(w *operator.Worker, e *effort) bool {
	switch {
	case s.timers != nil:
		return e.Drain(s.timers, s.at.watermark, func(due []int32) { s.closeGroups(w, due) })
	case s.expiry != nil:
		return s.expire(w, e)
	case s.mode == planner.EmitAtEnd && s.at.watermark == window.End:
		s.show(w, s.groups.All()) // only one-off queries do this, and they have nothing cold
	}
	return true
}

func (s *plainShare) closeGroups(w *operator.Worker, due []int32) {
	s.show(w, slices.DeleteFunc(slices.Clone(due), func(slot int32) bool { return s.status.Values[slot] != hidden }))
	if s.closing.Lateness > 0 {
		due = slices.DeleteFunc(due, func(slot int32) bool {
			expires := trailingInt(s.groups.Key(slot)) + s.closing.Lateness
			if expires > s.at.watermark {
				s.timers.Set(slot, expires)
			}
			return expires > s.at.watermark
		})
	}
	s.groups.Delete(due)
}

// expire forgets the groups whose time to live has run out.
func (s *plainShare) expire(w *operator.Worker, e *effort) bool {
	return e.Expire(s.expiry, w.Now, func(lapsed []int32) { s.forget(w, lapsed) })
}

// forget retracts and deletes groups that are shown.
func (s *plainShare) forget(w *operator.Worker, slots []int32) {
	s.emit(w, s.groups.totals, slots, s.keyColumns, -1)
	s.groups.Delete(slots)
}

// show inserts the groups that have rows, and returns the others.
func (s *plainShare) show(w *operator.Worker, slots []int32) (empty []int32) {
	present := slices.DeleteFunc(slices.Clone(slots), func(slot int32) bool {
		if s.status.Values[slot] = shown; s.groups.isEmpty(slot) && len(s.Keys) > 0 {
			s.status.Values[slot], empty = absent, append(empty, slot)
		}
		return s.status.Values[slot] == absent
	})
	s.emit(w, s.groups.totals, present, s.keyColumns, 1)
	return empty
}
