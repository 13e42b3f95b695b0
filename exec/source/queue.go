package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/internal/park"
	"github.com/streamsql/streamsql/window"
)

const (
	maxQueuedChunks   = 256
	defaultQueueBytes = 32 << 20
)

// errEnded stops a queue at the source's proper end.
var errEnded = errors.New("the source has ended")

// queue is what a feed has fetched and not yet given out.
type queue struct {
	// A slot is pending until it and all before it are decoded, since only then are
	// the numbers of its records known. Both lists are in the order of fetching.
	pending, ready []*slot
	bytes          int
	// stalledAt is since when the decoders have been waiting for room, if they are.
	stalledAt time.Time
	// unheardUntil is until when a log may have news from a long stall, unless it goes on with a backlog.
	unheardUntil time.Time
	// behindSince is as in partition, for a source that is no log.
	behindSince time.Time
	outages     []*outage
	lastOutage  *outage
	// unwatched says that there has been an outage since the latest Take.
	unwatched bool
	// sealed says that whatever the decoders still bring is thrown away.
	sealed bool

	partitions []partition
	// listed has the number of each of the connector's partitions, and unlisted the
	// others. With allListed, those will stay so.
	listed    []int
	unlisted  map[string]int
	allListed bool
	// fetched follows the event time of what is decoded, by the connector's numbers. A partition
	// has ended there while it has nothing to give.
	fetched *window.Tracker
}

// slot is a chunk's place in the queue, or with noPartition the queue's end.
type slot struct {
	chunk     connector.Chunk
	partition int
	// arrived is zero until contents or err is set.
	arrived time.Time
	// waiting, if not zero, is since when its records may have been waiting in the source.
	waiting time.Time
	contents
	err error
	// from is where to resume for the slot's records, and read how much of the
	// partition is read with them.
	from place
	read int64
}

const noPartition = -1

// isQuiet reports whether the partition had no more records of any kind after the chunk.
func (s *slot) isQuiet() bool { return s.chunk.CaughtUp && !s.chunk.Withheld }

// contents is a decoded chunk.
type contents struct {
	// part is the records, completed at the time clock. Decoded is the same before
	// that, and is kept only for the sake of receipts, as is its checksum.
	part, decoded portion
	clock         int64
	sum           uint32
	// byChance says that part has to be completed again, for which decoded is kept too.
	byChance bool
	// latest has the highest event time, if the reading is aligned and there is one.
	latest []int64
	bytes  int
	// decoding is how long it took to make.
	decoding time.Duration
}

// enqueue adds a slot for a chunk that is yet to be decoded, unless it is not wanted.
func (f *Feed) enqueue(chunk connector.Chunk) (*slot, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if chunk.Partition < 0 || chunk.Partition >= len(f.listed) {
		return nil, fmt.Errorf("the connector gave a chunk of partition %d, which it does not list", chunk.Partition)
	}
	s := &slot{chunk: chunk, partition: f.listed[chunk.Partition]}
	ended := f.ledger.hasEnded(s.partition)
	p := &f.partitions[s.partition]
	if !p.caughtUp && chunk.Size > 0 {
		f.unheardUntil = time.Time{}
	}
	p.caughtUp, s.waiting = chunk.CaughtUp, f.noteLag(p, chunk)
	if p.fetchedLast = p.fetchedLast || chunk.Last || ended; p.fetchedLast || chunk.CaughtUp {
		f.fetched.EndPartition(chunk.Partition)
	} else {
		f.fetched.ReopenPartition(chunk.Partition)
	}
	if ended || f.sealed {
		return nil, nil
	}
	f.pending = append(f.pending, s)
	return s, nil
}

// noteLag returns since when the chunks before this one have left records behind, if they have.
// The queue is short, so the time in it says little of a backlog. A source that is neither a log
// nor bounded need not say when it has caught up, and is never taken to lag.
func (f *Feed) noteLag(p *partition, chunk connector.Chunk) (since time.Time) {
	behindSince := &p.behindSince
	if !f.isLog {
		behindSince = &f.behindSince
	}
	if since = *behindSince; chunk.CaughtUp {
		*behindSince = time.Time{}
	} else if since.IsZero() && (f.isLog || f.source.Bounded) {
		*behindSince = time.Now()
	}
	return since
}

// stop ends the queue with an error, after what is in it.
func (f *Feed) stop(err error) {
	s := &slot{partition: noPartition}
	f.mu.Lock()
	f.pending = append(f.pending, s)
	f.mu.Unlock()
	f.finish(s, contents{}, err)
}

// seal ends the queue with an error, in place of what is in it.
func (q *queue) seal(err error) {
	q.pending, q.ready = nil, []*slot{{partition: noPartition, arrived: time.Now(), err: err}}
	q.bytes, q.stalledAt, q.sealed = 0, time.Time{}, true
}

// finish fills a slot. An error ends the feed there.
func (f *Feed) finish(s *slot, c contents, err error) {
	f.mu.Lock()
	if f.sealed {
		f.mu.Unlock()
		return
	}
	s.contents, s.err, s.arrived = c, err, time.Now()
	if f.bytes += s.bytes; err == nil {
		f.fetched.Observe(s.chunk.Partition, s.latest)
	}
	for len(f.pending) > 0 && !f.pending[0].arrived.IsZero() {
		f.promote(f.pending[0])
		f.pending[0], f.pending = nil, f.pending[1:]
	}
	f.mu.Unlock()
	park.Wake(f.room)
	f.Wake()
}

// promote makes the first pending slot ready, or drops it.
func (f *Feed) promote(s *slot) {
	if s.partition == noPartition {
		f.ready = append(f.ready, s)
		return
	}
	p := &f.partitions[s.partition]
	failed := p.err != nil
	if !failed && s.err == nil {
		p.number(s)
		if taken := f.ledger.taken(s.partition); s.chunk.Last && p.records < taken {
			s.err = p.shortOf(taken)
		}
	}
	if failed || f.isSpent(s) {
		f.bytes -= s.bytes
		return
	}
	p.err, f.ready = s.err, append(f.ready, s)
}

// isSpent reports whether a numbered slot has nothing to tell a Take. One whose
// records are all taken may still say that its partition is caught up, or ends.
func (f *Feed) isSpent(s *slot) bool {
	switch {
	case s.partition != noPartition && f.ledger.hasEnded(s.partition):
		return true
	case s.err != nil:
		return false
	}
	return s.part.end() < f.ledger.taken(s.partition)
}

// left returns how many records of a ready slot are yet to be taken.
func (f *Feed) left(s *slot) int {
	if s.err != nil || f.isSpent(s) {
		return 0
	}
	return int(s.part.end() - max(s.part.first, f.ledger.taken(s.partition)))
}

func (f *Feed) isFull() bool {
	return len(f.pending)+len(f.ready) >= maxQueuedChunks || f.bytes >= f.queueBound()
}

// awaitRoom waits until another chunk may be fetched. A full queue that lacks the
// records of the next receipt would never drain, so it grows, a chunk at a time.
func (f *Feed) awaitRoom(ctx context.Context) bool {
	for held := false; ctx.Err() == nil; {
		f.mu.Lock()
		wait := f.isFull() && (len(f.pending) > 0 || !f.isStarved())
		if !wait {
			f.stalledAt = time.Time{}
		} else if f.stalledAt.IsZero() {
			f.stalledAt = time.Now()
		}
		f.mu.Unlock()
		if !wait {
			return true
		}
		if f.Kept && !held {
			held = true
			f.source.Meter.Hold()
			defer f.source.Meter.Release()
		}
		select {
		case <-f.room:
		case <-ctx.Done():
		}
	}
	return false
}

// QueuedBytes returns about how much memory the decoded chunks take.
func (f *Feed) QueuedBytes() int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.bytes
}

// Backlog is what waits in a feed's queue.
type Backlog struct {
	Rows int
	// Since is when the first of it arrived, or zero if nothing waits. Waiting is earlier if it
	// had been waiting in the source.
	Since, Waiting time.Time
	// Decoding is how long that first chunk took, and Stamp is as in connector.Records for its first record, or 0.
	Decoding time.Duration
	Stamp    int64
	// Partial says that the source is known to have had more.
	Partial bool
	// Growing says that more is on its way and there is room for it.
	Growing bool
	// Coming says that a log has records that are not in Rows, and is in reach.
	Coming bool
}

// Backlog returns what Take could deliver now.
func (f *Feed) Backlog() Backlog {
	f.mu.Lock()
	defer f.mu.Unlock()
	var b Backlog
	for i, s := range f.ready {
		if i == 0 {
			if b.Since, b.Waiting, b.Decoding = s.arrived, cmp.Or(s.waiting, s.arrived), s.decoding; len(s.part.stamps) > 0 {
				b.Stamp = s.part.stamps[0]
			}
		}
		if b.Growing = s.err == nil && !s.chunk.CaughtUp && !f.isFull(); s.err != nil {
			break
		}
		b.Rows += f.left(s)
	}
	b.Partial = f.isFull() || b.Growing && len(f.pending) > 0 || !f.behindSince.IsZero() ||
		slices.ContainsFunc(f.partitions, func(p partition) bool { return !p.behindSince.IsZero() && !p.fetchedLast })
	if f.isLog && len(f.outages) == 0 && !f.sealed {
		b.Coming = len(f.pending) > 0 || slices.ContainsFunc(f.partitions, func(p partition) bool { return p.index >= 0 && !p.caughtUp && !p.fetchedLast })
	}
	return b
}
