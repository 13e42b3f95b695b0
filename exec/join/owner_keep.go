package join

import (
	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/window"
)

// flip follows a stored row's finding its first match, or losing its last.
func (o *owner) flip(slot int32, stored []byte, count int64, isMatched bool) {
	which := o.side.Other()
	if o.retires {
		o.retired.add(stored, count)
		o.retiredSlots = append(o.retiredSlots, slot)
	}
	if !isMatched {
		count = -count
	}
	if o.kind.ShowsMatched(which) {
		o.matched.add(stored, count)
	}
	if o.kind.ShowsUnmatched(which) && !o.sides[which].Waits {
		o.unmatched.add(stored, -count)
	}
	if max(o.matched.len(), o.unmatched.len()) >= o.w.VectorRows {
		o.showStored(which)
	}
}

// showStored emits the matched and unmatched rows, which are of the given side.
func (o *owner) showStored(which planner.Side) {
	for _, f := range [...]*found{&o.matched, &o.unmatched} {
		if f.len() > 0 {
			b := o.alone(which, f.batch(o.sides[which]), f == &o.matched)
			o.budget -= cost(b)
			o.emit(b)
			f.reset()
		}
	}
}

// keep shows the piece's first rows as matched or not, and stores those whose deadlines
// have not passed.
func (o *owner) keep(rows []int32, passed int64) {
	var (
		s                  = o.sides[o.side]
		matched, unmatched []int32
		stored, matches    = make([]int32, 0, len(rows)), o.matches[:0]
	)
	showsMatched, showsUnmatched := o.kind.ShowsMatched(o.side), o.kind.ShowsUnmatched(o.side)
	for i, row := range rows {
		n := o.matches[i] + o.buffered[i]
		isOpen := passed != window.End &&
			(!s.IsFreed() || !o.in.time().IsNull(int(row)) && window.Shift(o.in.times[row], s.Reach) > passed)
		if n != 0 && showsMatched {
			matched = append(matched, row)
		} else if n == 0 && showsUnmatched && (!s.Waits || !isOpen) {
			unmatched = append(unmatched, row)
		}
		if isOpen && (s.Waits || o.in.matchable.Get(int(row))) && (n == 0 || !o.retires || o.side == planner.Right) {
			stored, matches = append(stored, row), append(matches, n)
		}
	}
	if len(matched) > 0 {
		o.emit(o.alone(o.side, s.gather(o.in, matched), true))
	}
	if len(unmatched) > 0 {
		o.emit(o.alone(o.side, s.gather(o.in, unmatched), false))
	}
	o.stores[o.side].add(o.in, stored, matches)
}

// expire frees what the horizons have passed, and shows the rows that have waited for a
// match in vain. It returns false if it left some for the next step.
func (o *owner) expire(horizons [2]int64) bool {
	effort := o.set.Effort(len(o.owners))
	for _, which := range bothSides {
		s, passed := o.stores[which], o.passed(which, horizons, o.w.Now)
		var visit func(slot int32, row []byte, count int64)
		if o.sides[which].Waits {
			visit = func(slot int32, row []byte, count int64) {
				if s.isMatched(slot, row) {
					return
				}
				if o.unmatched.add(row, count); o.unmatched.len() >= o.w.VectorRows {
					o.showStored(which)
				}
			}
		} else if s.timers == nil || passed == window.End {
			continue // the whole table is about to be cleared, if anything is
		}
		done := drain(s.timers, passed, &effort, func(due []int32) {
			if removed := s.expire(due, passed, visit); o.sides[which].TTL > 0 && passed != window.End {
				o.set.NoteExpired(removed)
			}
		})
		if o.showStored(which); !done {
			return false
		}
	}
	return true
}
