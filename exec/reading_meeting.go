package exec

import (
	"slices"
	"time"
)

// meeting makes one reading of two, once that of a new view has caught up in a log. From then
// on the records are fetched and decoded once, and all views show the same prefix.
//
// The two must be at the very same offsets, which they may never be by chance while records
// keep coming. So for a moment each takes only what the other has had.
type meeting struct {
	readings [2]*reading
	until    time.Time
}

const (
	// meetingDistance is how many offsets apart the readings may be at first.
	meetingDistance = 1 << 16
	// meetingTime is how long they may hold each other up, and meetingPause the least time
	// before they do so again.
	meetingTime, meetingPause = 50 * time.Millisecond, time.Second
)

// meetings is a lane's part in them. It has one at a time.
type meetings struct {
	current *meeting
	next    time.Time
	pause   time.Duration
	// putOff is since when one has been waiting for a short checkpoint, and asked counts those
	// that were taken for its sake.
	putOff time.Time
	asked  int
}

// meet comes before the readings' part in a step.
func (l *lane) meet(s *stepState) {
	m := &l.meetings
	if c := m.current; c != nil && (time.Now().After(c.until) || !c.readings[0].mayMeet(l) || !c.readings[1].mayMeet(l)) {
		m.pause = min(max(2*m.pause, meetingPause), time.Minute)
		m.end()
		m.next = time.Now().Add(m.pause)
	}
	for i, a := range l.readings {
		for _, b := range l.readings[i+1:] {
			if a.source != b.source || a.meeting != b.meeting || !a.mayMeet(l) || !b.mayMeet(l) {
				continue
			}
			switch distance, known := a.feed.Distance(b.feed); {
			case !known || distance > meetingDistance:
			case a.meeting == nil && !l.mayStandStill(s):
			case distance == 0:
				if a.meeting != nil {
					m.end()
				}
				a.absorb(b)
				m.pause, m.putOff, m.asked, s.more = 0, time.Time{}, 0, true
			case m.current == nil && time.Now().After(m.next) && a.source.Options().MaxRate == 0:
				m.current = &meeting{[2]*reading{a, b}, time.Now().Add(meetingTime)}
				a.meeting, b.meeting = m.current, m.current
			}
		}
	}
}

// mayStandStill reports whether the checkpoint that follows a meeting would fit the budget, as it may
// just after another. Under a load that never allows for that, one late result is better than
// reading everything twice for good.
func (l *lane) mayStandStill(s *stepState) bool {
	const storingTime, mostAsked, longest = time.Microsecond, 4, time.Minute
	m, c := &l.meetings, &l.checkpoints
	if m.putOff.IsZero() {
		m.putOff = time.Now()
	}
	if !l.IsDurable() || time.Since(m.putOff) > longest {
		return true
	} else if c.running != nil || c.wanted > c.begun {
		return false
	}
	if time.Duration(l.memoryUsage().changed)*storingTime <= s.budget.Queue {
		return true
	}
	if m.asked < mostAsked {
		m.asked++
		l.nextCheckpoint()
	}
	return false
}

func (m *meetings) end() {
	m.current.readings[0].meeting, m.current.readings[1].meeting, m.current = nil, nil, nil
}

// mayMeet is false where flows are kept apart for a reason: see assignReading.
func (r *reading) mayMeet(l *lane) bool {
	if r.id == 0 || r.feed == nil || r.done || len(r.receipts) > 0 || r.awaited > l.checkpoints.committed || r.inputs[0].flow.lane != l {
		return false
	}
	isApart := func(in *input) bool { return in.flow.replacement != nil || in.flow.isProvisional() }
	return !r.source.Bounded && !r.source.Options().FailOnError && r.isAwaited() && !slices.ContainsFunc(r.inputs, isApart)
}

// approach is admit for one of the readings. It returns when to try again.
func (m *meeting) approach(r *reading, s *stepState) (retry time.Duration) {
	other := m.readings[0]
	if other == r {
		other = m.readings[1]
	}
	for rows := s.rows; rows > 0 && !r.done; {
		n, found := r.feed.Toward(other.feed)
		if !found {
			break
		}
		rows, s.more = rows-max(1, r.take(min(n, rows), timing{arrived: time.Now()}, s)), true
	}
	return max(time.Millisecond, time.Until(m.until))
}

// absorb takes over the inputs of a reading that is level with it. The next checkpoint has to
// say so before it goes on.
func (r *reading) absorb(other *reading) {
	bookmark, seq := r.feed.BookmarkWith(other.feed), max(r.seq, other.seq)
	r.pipeline.mu.Lock()
	for _, in := range other.inputs {
		r.add(in)
	}
	r.pipeline.mu.Unlock()
	if r.seq, r.now = seq, max(r.now, other.now); latestOf(other.progress) > latestOf(r.progress) {
		r.progress = other.progress
	}
	other.inputs = nil
	other.close()
	r.reopen(bookmark)
}
