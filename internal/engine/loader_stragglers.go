package engine

import "time"

// stragglerPatience is how long tables wait for one whose source is out of reach.
const stragglerPatience = 5 * time.Second

// stragglers are the tables that hold up a timeline while they are out of reach, or between two
// runs. Each has its own time, so that passing over one does not pass over the others.
type stragglers map[*loader]stall

// stall is the offset at which a straggler is stuck, and since when.
type stall struct {
	offset int64
	since  time.Time
}

// limit takes the offsets of the tables that are out of reach, and that of the others. It returns
// how far to commit.
func (s stragglers) limit(now time.Time, outOfReach map[*loader]int64, others int64) int64 {
	// One that has got further is worth waiting for. One that is not behind may have stopped reading
	// only for the sake of the others.
	for l, known := range s {
		if offset, ok := outOfReach[l]; !ok || offset != known.offset || offset >= others {
			delete(s, l)
		}
	}
	limit := others
	for l, offset := range outOfReach {
		if offset >= others {
			continue
		}
		if _, ok := s[l]; !ok {
			s[l] = stall{offset, now}
		}
		if now.Sub(s[l].since) < stragglerPatience {
			limit = min(limit, offset)
		}
	}
	return limit
}

// excuse leaves out of their stalls some time in which they could not have got further.
func (s stragglers) excuse(d time.Duration) {
	for l, known := range s {
		s[l] = stall{known.offset, known.since.Add(d)}
	}
}
