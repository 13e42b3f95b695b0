package kafka

import (
	"cmp"
	"slices"
	"time"

	"github.com/streamsql/streamsql/internal/park"
)

const (
	// A partition is fetched while its buffer is below its share of the reader's room.
	minShare, maxShare = 64 << 10, 1 << 20
	// maxBuffered is the room if memory is ample.
	maxBuffered = 32 << 20
	// maxFetchBytes bounds the size of a response, unless one batch is larger.
	maxFetchBytes = 4 << 20

	// longPoll is how long a broker holds a fetch that finds nothing. A record ends the wait.
	longPoll = 250 * time.Millisecond
	// maxLinger bounds the time for which records are left to gather between fetches.
	maxLinger = 10 * time.Millisecond
	// stopGrace is how long after the time of a stop earlier records are still waited for.
	stopGrace = 2 * time.Second
)

// fetcher fetches from one broker, a request at a time.
type fetcher struct {
	*reader
	broker int32
	woken  chan struct{}
	// maxBytes is the size of the next response.
	maxBytes int
	// last is when the last fetch returned, and fruitful says that it brought records.
	last           time.Time
	broughtRecords bool
}

// demand is one partition's part of a fetch. It has a copy of the cursor, to be used without the lock.
type demand struct {
	cursor
	maxBytes int
	// probe says that there is no room for records, and only the end is of interest.
	probe bool

	// The outcome is what was scanned, with the partition's ends, unless it is one of the three after them.
	scanned
	stableEnd, openEnd int64
	// failed may pass, and lost is for good.
	failed, lost error
	skipped      bool
}

// wake has the partition's leader look for work.
func (r *reader) wake(c *cursor) {
	if c.leader == noLeader || r.life.Err() != nil {
		return
	}
	f := r.fetchers[c.leader]
	if f == nil {
		f = &fetcher{reader: r, broker: c.leader, woken: make(chan struct{}, 1)}
		r.fetchers[c.leader] = f
		r.inBackground(f.run)
	}
	park.Wake(f.woken)
}

// share leaves half of the room for large batches, which swell buffers far past it.
func (r *reader) share() int { return min(max(r.room/2/len(r.cursors), minShare), maxShare) }

// measureRoom follows what the engine allows.
func (r *reader) measureRoom() {
	room := maxBuffered
	if r.reading.ReadAhead != nil {
		room = min(room, max(r.reading.ReadAhead(), minShare))
	}
	if room > r.room {
		r.wakeAll()
	}
	r.room = room
}

func (r *reader) wakeAll() {
	for _, f := range r.fetchers {
		park.Wake(f.woken)
	}
}

// release notes that some bytes have left a cursor's buffer.
func (r *reader) release(c *cursor, bytes int) {
	if c.bytes < r.share() && !c.isAtEnd() || c.bytes+bytes >= r.share() {
		r.wake(c)
	}
	if r.bytes -= bytes; r.bytes < r.room && r.bytes+bytes >= r.room {
		r.wakeAll()
	}
}

func (f *fetcher) run() {
	for f.life.Err() == nil {
		demands, wait, due := f.plan()
		if len(demands) == 0 {
			var timeout <-chan time.Time
			if !due.IsZero() {
				timeout = time.After(time.Until(due))
			}
			select {
			case <-f.woken:
			case <-timeout:
			case <-f.life.Done():
			}
			continue
		}
		began, clock := time.Now(), f.clock()
		f.fetch(f.life, demands, wait)
		if f.last = time.Now(); f.life.Err() == nil {
			f.receive(demands, began, clock)
		}
	}
}

// plan returns what to fetch and how long the broker may wait for records, or else when to plan again.
//
// A broker answers a connection's requests in order. So a fetch waits there only if it has all of
// the broker's partitions: one that gets room meanwhile must not find the connection taken.
func (f *fetcher) plan() (demands []demand, wait time.Duration, due time.Time) {
	f.mu.Lock()
	defer f.mu.Unlock()
	var chosen []*cursor
	var held, unconfirmed, backlog bool
	full, share := f.bytes >= f.room, f.share()
	f.maxBytes = min(f.room/2, maxFetchBytes)
	for _, c := range f.cursors {
		switch {
		case c.leader != f.broker || c.isDone():
		case c.bytes >= share, full && (c.bytes > 0 || c != f.lagging && c.fetched.offset < c.end):
			held, c.confirmed = true, false
		default:
			chosen = append(chosen, c)
			unconfirmed, backlog = unconfirmed || !c.confirmed, backlog || c.fetched.offset < c.end
		}
	}
	if len(chosen) == 0 {
		return nil, 0, due
	}
	if urgent := unconfirmed || backlog && f.broughtRecords; !urgent {
		if due = f.last.Add(f.linger(held, backlog)); time.Now().Before(due) {
			return nil, 0, due
		}
		if !held && !backlog {
			wait = longPoll
		}
	}
	// A response fills up in the order of the request.
	turn := func(c *cursor) int64 {
		if c == f.lagging && (full || f.reading.Aligned) {
			return -1
		}
		return c.served
	}
	slices.SortStableFunc(chosen, func(a, b *cursor) int { return cmp.Compare(turn(a), turn(b)) })
	demands = make([]demand, len(chosen))
	for i, c := range chosen {
		demands[i] = demand{cursor: *c, maxBytes: share, probe: full && c != f.lagging}
		if c.batchSize > share/4 {
			// What follows the last whole batch is sent in vain.
			demands[i].maxBytes = min(c.batchSize+c.batchSize/8, maxFetchBytes)
		}
	}
	return demands, wait, due
}

// linger returns how long to leave the broker alone after a fetch, when nothing is urgent.
func (f *fetcher) linger(held, backlog bool) time.Duration {
	linger := f.spaced(min(cmp.Or(f.reading.Budget/2, maxLinger), maxLinger))
	switch {
	case backlog:
		return linger
	case held:
		// This is polling, which slows down while the engine asks for nothing.
		return max(linger, time.Millisecond, min(f.last.Sub(f.asked), longPoll))
	case f.broughtRecords:
		return linger
	}
	return time.Millisecond // in case a broker does not wait
}

// receive applies the outcome of a fetch, which began at some time and at some reading of the clock.
func (f *fetcher) receive(demands []demand, began, clock time.Time) {
	f.mu.Lock()
	defer f.mu.Unlock()
	defer park.Wake(f.changed)
	f.broughtRecords = false
	for i := range demands {
		d := &demands[i]
		c := f.cursors[d.id]
		switch {
		case c.leader != f.broker || c.fetched != d.fetched || c.isDone():
			// It has moved to another broker meanwhile.
		case d.skipped:
		case d.lost != nil:
			c.err = d.lost
			f.succeed(c)
		case d.failed != nil:
			f.fail(c, d.failed, began)
		default:
			f.accept(c, d, clock)
		}
		f.queueNews(c)
	}
	if f.arrived-f.detached >= int64(f.room/2) {
		for _, c := range f.cursors {
			c.detach(f.detached)
		}
		f.detached = f.arrived
	}
}

func (f *fetcher) accept(c *cursor, d *demand, clock time.Time) {
	f.succeed(c)
	if c.end != d.stableEnd {
		f.listed = nil
	}
	c.end, c.confirmed, c.checkedEpoch, c.batchSize = d.stableEnd, true, d.checkedEpoch, cmp.Or(d.largest, c.batchSize)
	c.emptyUpTo, c.inTransaction = d.emptyUpTo, d.openEnd > d.stableEnd
	if d.probe {
		f.broughtRecords = f.broughtRecords || c.fetched.offset < c.end
		return
	}
	for _, b := range d.batches {
		c.bytes, f.bytes, f.arrived = c.bytes+len(b), f.bytes+len(b), f.arrived+int64(len(b))
		c.buffer = append(c.buffer, buffered{b, f.arrived})
	}
	if d.next.offset > c.fetched.offset {
		c.fetched, c.served, f.broughtRecords = d.next, f.arrived, true
	}
	if d.scanned.err != nil {
		c.err = f.errUnreadable(c.id, d.next.offset, d.scanned.err)
	}
	// A partition that gets no record of the stop's time ends when that has passed, with what it has.
	passed := c.stopMillis != 0 && clock.Add(-stopGrace).UnixMilli() >= c.stopMillis && c.fetched.offset >= d.openEnd
	if d.stopped || passed {
		c.limit, f.listed = c.fetched.offset, nil
	}
}
