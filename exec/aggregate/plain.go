package aggregate

import (
	"slices"

	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/exec/state"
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
	// closes and expires are nil without a window. Both are set to a group's bound.
	closes, expires *state.Timers
	watermark       int64
}

type status uint8

const (
	hidden status = iota
	absent        // followed, and without a row in the output
	shown
	changed
)

func newPlainShare(e emitter, mode planner.Emit, retracts bool) *plainShare {
	s := &plainShare{emitter: e, groups: newGroups(e.layout, retracts), mode: mode, watermark: window.Beginning}
	s.status = state.NewColumn[status](s.groups.Slots())
	if e.Bounds > 0 {
		s.closes, s.expires = state.NewTimers(s.groups.Slots()), state.NewTimers(s.groups.Slots())
	}
	return s
}

func (s *plainShare) open(w *operator.Worker, keys state.Keys, rows []int32) (*groups, []int32) {
	slots, added := s.groups.Open(keys, rows)
	for _, slot := range added {
		s.start(slot)
	}
	if s.mode != planner.EmitUpdates && s.closing.Lateness == 0 {
		return s.groups, slots
	}
	var stale []int32
	statuses := s.status.Values
	for _, slot := range slots {
		if status := statuses[slot]; status == shown || status == absent {
			if statuses[slot], s.changed = changed, append(s.changed, slot); status == shown {
				stale = append(stale, slot)
			}
		}
	}
	s.emit(w, s.groups.totals, stale, s.groups.Keys, -1)
	return s.groups, slots
}

// start decides when a new group is first shown.
func (s *plainShare) start(slot int32) {
	if s.Bounds == 0 {
		if s.mode == planner.EmitUpdates {
			s.status.Values[slot] = absent
		}
		return
	}
	bound := trailingInt(s.groups.Key(slot))
	if s.mode == planner.EmitUpdates || bound <= s.watermark && s.closing.Lateness > 0 {
		s.status.Values[slot] = absent
		s.expires.Set(slot, bound)
	} else {
		s.closes.Set(slot, bound)
	}
}

func (*plainShare) settle(*operator.Worker) {}

func (*plainShare) reach(int64) int64 { return window.End }

func (s *plainShare) close(w *operator.Worker, watermark int64) {
	s.watermark = watermark
	empty := s.show(w, s.changed)
	s.changed = s.changed[:0]
	if s.Bounds == 0 {
		s.groups.Delete(empty)
		if watermark == window.End {
			if s.mode == planner.EmitAtEnd {
				s.show(w, s.groups.All())
			}
			s.groups.Clear()
		}
		return
	}
	closed := s.closes.Due(watermark)
	s.show(w, closed)
	if s.closing.Lateness == 0 {
		s.groups.Delete(closed)
	} else {
		for _, slot := range closed {
			s.expires.Set(slot, trailingInt(s.groups.Key(slot)))
		}
	}
	s.groups.Delete(s.expires.Due(window.Shift(watermark, -s.closing.Lateness)))
}

// show inserts the groups that have rows, and returns the others.
func (s *plainShare) show(w *operator.Worker, slots []int32) (empty []int32) {
	present := slices.DeleteFunc(slices.Clone(slots), func(slot int32) bool {
		if s.status.Values[slot] = shown; s.groups.isEmpty(slot) && len(s.Keys) > 0 {
			s.status.Values[slot], empty = absent, append(empty, slot)
		}
		return s.status.Values[slot] == absent
	})
	s.emit(w, s.groups.totals, present, s.groups.Keys, 1)
	return empty
}

func (s *plainShare) size() (rows, bytes int) { return s.groups.Len(), s.groups.Size() }
