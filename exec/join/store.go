package join

import (
	"github.com/streamsql/streamsql/exec/state"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/window"
)

// store is one worker's share of a side's rows, with an entry for each key.
type store struct {
	table *state.Table
	rows  *state.Multisets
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
		switch before := s.rows.Add(slot, row, weight); before {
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
		if s.rows.Len(slot) == 0 {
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
// shows them to a visitor, if there is one.
func (s *store) expire(due []int32, now int64, visit func(slot int32, row []byte, count int64)) {
	var gone []int32
	for _, slot := range due {
		last, _ := s.rows.At(slot, state.Greatest)
		if s.deadline(last) > now {
			s.removeWhile(slot, func(row []byte, count int64) bool {
				if s.deadline(row) > now {
					s.timers.Set(slot, s.deadline(row))
					return false
				}
				if visit != nil {
					visit(slot, row, count)
				}
				return true
			})
			continue
		}
		if gone = append(gone, slot); visit != nil {
			s.rows.Each(slot, func(row []byte, count int64) { visit(slot, row, count) })
		}
	}
	s.table.Delete(gone)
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

// drain hands out what is due, for as long as a worker's allowance of entries lasts. It
// returns false if that is spent first.
func drain(timers *state.Timers, now int64, allowance *int, handle func(due []int32)) bool {
	for timers.IsDue(now) {
		if *allowance <= 0 {
			return false
		}
		due := timers.Due(now)
		*allowance -= len(due)
		handle(due)
	}
	return true
}
