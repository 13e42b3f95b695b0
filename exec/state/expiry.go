package state

import "github.com/streamsql/streamsql/window"

// Expiry finds the entries that have not been renewed for a time to live. It reads the
// clock in whole milliseconds, so that steps within one all agree.
//
// Renewing an entry leaves its timer alone, which is set again when it comes due. So a
// busy entry costs the queue and the hints one place for each time to live.
type Expiry struct {
	ttl       int64
	deadlines *Column[int64]
	timers    *Timers
	set       *Set
}

// NewExpiry gives the entries of s, which must be in a Set, a time to live in microseconds.
func NewExpiry(s *Slots, ttl int64) *Expiry {
	return &Expiry{ttl: ttl, deadlines: NewColumn[int64](s), timers: NewTimers(s), set: s.backing.tables.set}
}

func wholeMilliseconds(now int64) int64 { return window.FloorDiv(now, 1000) * 1000 }

// Renew is given what Open returned. It returns, once each, the entries whose time had
// already run out, for the caller to start afresh.
func (e *Expiry) Renew(slots, added []int32, now int64) (lapsed []int32) {
	now = wholeMilliseconds(now)
	deadline, deadlines := now+e.ttl, e.deadlines.Values
	for _, slot := range added {
		deadlines[slot] = deadline
		e.timers.Set(slot, deadline)
	}
	for _, slot := range slots {
		if deadlines[slot] <= now {
			lapsed = append(lapsed, slot)
		}
		deadlines[slot] = max(deadlines[slot], deadline)
	}
	e.set.NoteExpired(len(lapsed))
	return lapsed
}

// Exempt keeps an entry's time from ever running out.
func (e *Expiry) Exempt(slot int32) { e.deadlines.Values[slot] = window.End }

// IsDue reports whether Due has entries to look at.
func (e *Expiry) IsDue(now int64) bool { return e.timers.IsDue(wholeMilliseconds(now)) }

// Due looks at as many entries as Timers.Due would, and returns those whose time has
// run out. The caller has to delete them.
func (e *Expiry) Due(now int64) (lapsed []int32, looked int) {
	now = wholeMilliseconds(now)
	due := e.timers.Due(now)
	lapsed = due[:0]
	for _, slot := range due {
		if deadline := e.deadlines.Values[slot]; deadline > now {
			e.timers.Set(slot, deadline)
		} else {
			lapsed = append(lapsed, slot)
		}
	}
	e.set.NoteExpired(len(lapsed))
	return lapsed, len(due)
}
