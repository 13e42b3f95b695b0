package kafka

import (
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// A chunk ends with the batch that brings it to either size.
const (
	chunkRecords = 4096
	chunkBytes   = 1 << 20
	// chunkWorstBytes bounds a chunk of several batches, however well they are compressed.
	chunkWorstBytes = 64 << 20
)

const noLeader = -1

// partitionState is what a chunk tells the engine of its partition.
type partitionState int

const (
	untold partitionState = iota
	behind
	caughtUp
	// withheld is caught up with an open transaction.
	withheld
	finished
)

// cursor is how far a reading has come in one partition.
type cursor struct {
	id int32
	// given is after what the engine has got, and fetched after what waits in the buffer.
	given, fetched position
	buffer         []buffered
	bytes          int
	// end is the partition's end as last seen, and confirmed says that the last fetch saw it.
	end       int64
	confirmed bool
	// inTransaction says that there are records past that end.
	inTransaction bool
	// emptyUpTo is the end at the last fetch, if that found nothing before it in a compacted topic.
	emptyUpTo int64
	// limit is the offset to stop at. Unless stopMillis is 0, a record of that time may come sooner.
	limit, stopMillis int64

	// leader is noLeader from a failure until the metadata have been read again.
	leader, leaderEpoch int32
	// checkedEpoch is the last leader epoch in which the log was seen to hold fetched.
	checkedEpoch int32
	// batchSize is what to expect of the next batch, and served is the reader's count of
	// bytes when a fetch last brought any.
	batchSize int
	served    int64

	// failure is why fetches have failed, since failingSince.
	failure      error
	failingSince time.Time
	// err ends the reading, after the buffer.
	err error

	told   partitionState
	toldAt time.Time
	queued bool
}

// buffered is a batch that waits for the engine.
type buffered struct {
	recordBatch
	// arrival is the reader's count of bytes when it came, or 0 once it has memory of its own.
	arrival int64
}

// isDone reports whether there is nothing more to fetch.
func (c *cursor) isDone() bool { return c.fetched.offset >= c.limit || c.err != nil }

// isAtEnd reports whether the last fetch brought all that there was.
func (c *cursor) isAtEnd() bool { return c.confirmed && c.fetched.offset >= c.end }

// hasMore reports whether the partition is known to have records for the engine, or is about to tell.
func (c *cursor) hasMore() bool {
	return len(c.buffer) > 0 || !c.isDone() && (c.fetched.offset < c.end || !c.confirmed && c.failure == nil)
}

// state returns what to tell the engine. During an outage nothing is caught up.
func (c *cursor) state(outage bool) partitionState {
	switch {
	case len(c.buffer) > 0 || c.err != nil:
		return behind
	case c.isDone():
		return finished
	case !c.isAtEnd() || outage:
		return behind
	case c.inTransaction:
		return withheld
	}
	return caughtUp
}

// wasQuiet reports whether the engine may take the partition for idle.
func (c *cursor) wasQuiet() bool { return c.told == caughtUp && time.Since(c.toldAt) > quietAfter }

// hasNews reports whether a chunk would tell the engine anything.
func (c *cursor) hasNews(outage bool) bool {
	return c.told != finished && (c.given.offset < c.fetched.offset || c.err != nil || c.told != c.state(outage))
}

// take removes a chunk's worth of batches from the buffer, and returns them with their size.
func (c *cursor) take() (batches []recordBatch, bytes int) {
	for records, inflated, worst := 0, 0, 0; len(batches) < len(c.buffer) && records < chunkRecords && inflated < chunkBytes; {
		b := c.buffer[len(batches)].recordBatch
		if worst += b.mostUnpacked(); worst > chunkWorstBytes && len(batches) > 0 {
			break
		}
		batches, bytes, records, inflated = append(batches, b), bytes+len(b), records+b.count(), inflated+len(b)
		if b.codec() != kgo.CodecNone {
			inflated += 3 * len(b) // a guess
		}
	}
	clear(c.buffer[:len(batches)])
	if c.buffer, c.bytes = c.buffer[len(batches):], c.bytes-bytes; len(c.buffer) > 0 {
		c.given = batches[len(batches)-1].end()
	}
	return batches, bytes
}

// detach copies the batches that came before some arrival. Each keeps the whole of a fetch's
// response in memory, long after the other partitions are done with it.
func (c *cursor) detach(before int64) {
	for i, b := range c.buffer {
		if b.arrival != 0 && b.arrival < before {
			c.buffer[i] = buffered{recordBatch: slices.Clone(b.recordBatch)}
		}
	}
}
