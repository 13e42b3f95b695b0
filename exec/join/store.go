package join

import (
	"slices"

	"github.com/streamsql/streamsql/exec/state"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/window"
)

// store is one worker's share of a side's rows, with an entry for each key.
//
// A row is in a sorted set if it may have to be found again by its values. Otherwise it goes
// to a tail, whose rows move on when it is full: to the set if they have times, or else to pages.
type store struct {
	table *state.Table
	rows  *state.Multisets // nil with pages
	tails *tails
	pages *pages
	// timers, if not nil, waits at most until an entry's first row is due. That is its
	// lifetime after its time, or window.End if the lifetime is.
	timers   *state.Timers
	lifetime int64
	// How many matches the rows have is known for each key if they all have the same, or
	// else for each row, or not at all.
	keyMatches *state.Column[int64]
	rowMatches *state.Multisets

	// emptied has the entries that may have lost their last row.
	emptied []int32
	scratch found
}

func newStore(table *state.Table) *store {
	return &store{table: table, rows: state.NewMultisets(table.Slots()), lifetime: window.End}
}

func newPagedStore(table, pages *state.Table) *store {
	return (&store{table: table, pages: newPages(table, pages), lifetime: window.End}).withTails()
}

func (s *store) withTails() *store {
	s.tails = &tails{state.NewLists[byte](s.table.Slots())}
	return s
}

func (s *store) withTimers(lifetime int64) *store {
	s.timers, s.lifetime = state.NewTimers(s.table.Slots()), lifetime
	return s
}

func (s *store) deadline(row []byte) int64 {
	if s.lifetime == window.End {
		return window.End
	}
	return window.Shift(timeOf(row), s.lifetime)
}

// add applies some rows of an input. matches has a number for each, if the store knows those.
func (s *store) add(in *input, rows []int32, matches []int64) {
	slots, _ := s.table.Open(in.keys, rows)
	for i, slot := range slots {
		row, weight := in.encoded.At(int(rows[i])), in.Weight(int(rows[i]))
		switch s.insert(slot, row, weight) {
		case 0:
			s.wake(slot, s.deadline(row))
			if s.keyMatches != nil {
				s.keyMatches.Values[slot] = matches[i]
			} else if s.rowMatches != nil && matches[i] != 0 {
				s.rowMatches.Add(slot, row, matches[i])
			}
		case -weight:
			s.forget(slot, row)
		}
	}
	s.sweep()
}

// insert returns the row's count from before. In a tail, each row is a new one.
func (s *store) insert(slot int32, row []byte, weight int64) (before int64) {
	if s.tails == nil {
		return s.rows.Add(slot, row, weight)
	}
	switch tail := s.tails.add(slot, row, weight); {
	case s.pages != nil && len(tail) >= pageBytes:
		s.pages.add(slot, tail)
		s.tails.Resize(slot, 0)
	case s.pages == nil && len(tail) >= timedTailBytes:
		s.tails.removeIf(slot, func(row []byte, count int64) bool {
			s.rows.Add(slot, row, count)
			return true
		})
	}
	return 0
}

// wake makes an entry due no later than a time.
func (s *store) wake(slot int32, time int64) {
	if s.timers == nil {
		return
	}
	if at, ok := s.timers.At(slot); !ok || time < at {
		s.timers.Set(slot, time)
	}
}

// remove takes out all copies of a row, whose entry must have been touched.
func (s *store) remove(slot int32, row []byte, count int64) {
	s.rows.Add(slot, row, -count)
	s.forget(slot, row)
}

// forget follows the removal of a row.
func (s *store) forget(slot int32, row []byte) {
	if s.rowMatches != nil {
		if n := s.rowMatches.Count(slot, row); n != 0 {
			s.rowMatches.Add(slot, row, -n)
		}
	}
	if s.rows.Len(slot) == 0 {
		s.emptied = append(s.emptied, slot)
	}
}

// sweep deletes the entries that are empty.
func (s *store) sweep() {
	empty := s.emptied[:0]
	for _, slot := range s.emptied {
		if s.rows.Len(slot) == 0 && (s.tails == nil || len(s.tails.Get(slot)) == 0) {
			empty = append(empty, slot)
		}
	}
	s.table.Delete(empty)
	s.emptied = empty[:0]
}

func (s *store) isMatched(slot int32, row []byte) bool {
	if s.keyMatches != nil {
		return s.keyMatches.Values[slot] != 0
	}
	return s.rowMatches.Count(slot, row) != 0
}

// between visits an entry's rows whose times are within limits. The rows need times only
// if there is a limit.
func (s *store) between(slot int32, first, last int64, visit func(row []byte, count int64) bool) {
	isLimited := first != window.Beginning || last != window.End
	if s.tails != nil && !packed(s.tails.Get(slot)).each(func(row []byte, count int64) bool {
		return isLimited && (timeOf(row) < first || timeOf(row) > last) || visit(row, count)
	}) {
		return
	}
	if s.pages != nil {
		s.pages.each(slot, visit)
		return
	}
	var (
		buffer [vector.IntKeyWidth]byte
		from   []byte
	)
	if first != window.Beginning {
		from = vector.AppendIntKey(buffer[:0], first)
	}
	s.rows.Scan(slot, from, state.Greatest, func(row []byte, count int64) bool {
		return (last == window.End || timeOf(row) <= last) && visit(row, count)
	})
}

// expire removes the rows of due entries whose deadlines are at or before now. It first
// shows them to a visitor, if there is one, and returns how many they were.
func (s *store) expire(due []int32, now int64, visit func(slot int32, row []byte, count int64)) (removed int) {
	for _, slot := range due {
		isDoomed := func(row []byte, count int64) bool {
			if deadline := s.deadline(row); deadline > now {
				s.wake(slot, deadline)
				return false
			}
			if removed += int(count); visit != nil {
				visit(slot, row, count)
			}
			return true
		}
		if s.tails != nil && s.tails.removeIf(slot, isDoomed) == 0 {
			s.emptied = append(s.emptied, slot)
		}
		if s.rows.Len(slot) > 0 {
			s.removeWhile(slot, isDoomed)
		}
	}
	s.sweep()
	return removed
}

// removeWhile removes an entry's first rows, for as long as they are doomed.
func (s *store) removeWhile(slot int32, isDoomed func(row []byte, count int64) bool) {
	doomed := &s.scratch
	s.rows.Scan(slot, nil, state.Greatest, func(row []byte, count int64) bool {
		ok := isDoomed(row, count)
		if ok {
			doomed.add(row, count)
		}
		return ok
	})
	for i, count := range doomed.counts {
		s.remove(slot, doomed.rows.At(i), count)
	}
	doomed.reset()
}

// drain is Effort.Drain with the entries in order. Those that are freed in order are used again
// in order, and so are next to each other in memory when they come due.
func drain(timers *state.Timers, now int64, e *state.Effort, handle func(due []int32)) bool {
	return e.Drain(timers, now, func(due []int32) {
		slices.Sort(due)
		handle(due)
	})
}
