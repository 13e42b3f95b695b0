package kafka

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/streamsql/streamsql/connector"
)

const (
	// outageGrace is how long a partition may fail, as when its leader changes, before that is an outage.
	outageGrace = 2 * time.Second
	// outageInterval is how long the other partitions are read between reports of an outage.
	outageInterval = time.Second
	// quietAfter is less than any useful idle_timeout, and more than the pauses in a steady flow.
	quietAfter = 200 * time.Millisecond
)

// reader is one reading of a topic. A goroutine for each leader fetches into the cursors' buffers,
// another follows the metadata, and Next hands out what they find.
type reader struct {
	topicAdmin
	reading    connector.Reading
	projection *projection
	bounds     *memo
	rawID      [16]byte
	policy     string

	life    context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup
	// changed wakes Next, and stale asks for new metadata.
	changed, stale chan struct{}

	mu sync.Mutex
	// cursors are in the order of the partitions' numbers, and left of them have not finished.
	cursors  []*cursor
	left     int
	fetchers map[int32]*fetcher
	// listed is what Partitions returns, or nil if that has changed.
	listed []connector.Partition
	// news has the cursors that may have something to tell, in the order in which to ask them.
	news []*cursor
	// someWoke says that some of them may have been quiet until now.
	someWoke bool
	// lagging is as in the last call of Next, which was at asked. It takes every other turn
	// of a reading that is not aligned, and favoured says that it had the last.
	lagging  *cursor
	asked    time.Time
	favoured bool
	// bytes is the size of the buffers, and room its bound. Arrived counts all that was ever fetched,
	// and detached is that count when the buffers were last looked at for old batches.
	bytes, room       int
	arrived, detached int64

	// failing counts the cursors with a failure. With an error in reading the metadata, that
	// is the better explanation.
	failing     int
	metadataErr error
	// outage says that one was reported and is not over. It is not reported again before quietUntil.
	outage, justReported bool
	quietUntil           time.Time
	// err ends the reading at once.
	err error
}

func (r *reader) Partitions() []connector.Partition {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.listed == nil {
		r.listed = make([]connector.Partition, 0, len(r.cursors))
		for i := int(r.remainder); i < len(r.cursors); i += int(r.divisor) {
			c := r.cursors[i]
			r.listed = append(r.listed, connector.Partition{Name: partitionName(c.id), Size: max(min(c.end, c.limit), c.fetched.offset)})
		}
	}
	return r.listed
}

// Compacted implements connector.Compacted. A topic whose policy we may not know could be.
func (r *reader) Compacted() bool { return r.policy == "" || isCompacted(r.policy) }

func (r *reader) Next(ctx context.Context, lagging int) (connector.Chunk, error) {
	for {
		chunk, again, err := r.poll(lagging)
		if err != nil || chunk.Decode != nil {
			return chunk, err
		}
		var timeout <-chan time.Time
		if !again.IsZero() {
			timeout = time.After(time.Until(again))
		}
		select {
		case <-r.changed:
		case <-timeout:
		case <-ctx.Done():
			return connector.Chunk{}, ctx.Err()
		case <-r.life.Done():
			return connector.Chunk{}, r.life.Err()
		}
	}
}

// poll is Next without waiting. If it has no chunk, it may return when an outage will be due.
func (r *reader) poll(lagging int) (_ connector.Chunk, again time.Time, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.measureRoom()
	r.asked, r.lagging = time.Now(), nil
	if id := int(r.remainder) + lagging*int(r.divisor); lagging >= 0 && id < len(r.cursors) {
		r.lagging = r.cursors[id]
	}
	switch {
	case r.err != nil:
		return connector.Chunk{}, again, r.err
	case r.left == 0:
		return connector.Chunk{}, again, io.EOF
	}
	if again, err = r.checkOutage(); err != nil {
		return connector.Chunk{}, again, err
	}
	c, withRecords := r.choose()
	switch {
	case c == nil:
		return connector.Chunk{}, again, nil
	case c.err != nil && c.given.offset == c.fetched.offset && c.told != untold:
		r.err = c.err
		return connector.Chunk{}, again, r.err
	}
	return r.nextChunk(c, withRecords), again, nil
}

// checkOutage returns an outage if one is due, or else when it will be.
func (r *reader) checkOutage() (due time.Time, err error) {
	if r.justReported {
		// The engine has waited since, for as long as it saw fit.
		r.justReported, r.quietUntil = false, r.asked.Add(outageInterval)
	}
	if r.failing == 0 {
		if r.outage {
			r.outage = false
			r.retell(untold)
		}
		return due, nil
	}
	var first *cursor
	for _, c := range r.cursors {
		if c.failure != nil && (first == nil || c.failingSince.Before(first.failingSince)) {
			first = c
		}
	}
	if due = first.failingSince.Add(outageGrace); due.Before(r.quietUntil) {
		due = r.quietUntil
	}
	if r.asked.Before(due) {
		return due, nil
	}
	if err = r.metadataErr; err == nil {
		err = r.errFetching(first.id, first.failure)
	}
	if _, passes := errors.AsType[*connector.Outage](err); !passes {
		r.err = err
	}
	r.outage, r.justReported = true, true
	r.retell(behind)
	return due, err
}

// retell sets what the engine believes of the partitions that have not finished.
func (r *reader) retell(told partitionState) {
	for _, c := range r.cursors {
		if c.told != finished && c.told != untold {
			c.told = told
		}
		r.queueNews(c)
	}
}

// choose returns the partition of the next chunk, if there can be one now.
func (r *reader) choose() (c *cursor, withRecords bool) {
	for len(r.news) > 0 && !r.news[0].hasNews(r.outage) {
		r.news[0].queued, r.news = false, r.news[1:]
	}
	lagging := r.lagging
	switch {
	case lagging != nil && lagging.told == behind && r.reading.Aligned && lagging.hasMore():
		c = lagging
	case lagging != nil && lagging.told == behind && len(lagging.buffer) > 0 && !r.favoured:
		c = lagging
	case len(r.news) == 0:
		return nil, false
	default:
		c = r.news[0]
	}
	if c.told < caughtUp {
		// A backlog takes its time. Meanwhile no other partition may pass for idle, or for lagging.
		if i := slices.IndexFunc(r.news, func(o *cursor) bool {
			return o.hasNews(r.outage) && (o.told == untold || o != c && (o.told != o.state(r.outage) || len(o.buffer) == 0))
		}); i >= 0 {
			return r.news[i], false
		}
	}
	if r.someWoke {
		// Of partitions that wake together, the first must not move the watermark past the others.
		if i := slices.IndexFunc(r.news, func(o *cursor) bool { return o != c && o.wasQuiet() && o.state(r.outage) != caughtUp }); i >= 0 {
			return r.news[i], false
		}
		r.someWoke = false
	}
	if !c.hasNews(r.outage) {
		r.wake(c)
		return nil, false
	}
	r.favoured = c == lagging
	if len(r.news) > 0 && c == r.news[0] {
		c.queued, r.news = false, r.news[1:]
	}
	return c, true
}

// nextChunk returns a partition's next chunk.
func (r *reader) nextChunk(c *cursor, withRecords bool) connector.Chunk {
	k := &chunk{projection: r.projection, partition: c.id, start: c.given}
	var bytes int
	if withRecords {
		k.batches, bytes = c.take()
		r.release(c, bytes)
	}
	if len(c.buffer) == 0 {
		c.given = c.fetched
	}
	if k.end, c.told = c.given, c.state(r.outage); c.told == finished {
		r.left--
	}
	c.toldAt = r.asked
	r.queueNews(c)
	return connector.Chunk{
		Partition: int(c.id / r.divisor), Start: k.start.encode(k.id), Size: k.end.offset - k.start.offset, After: k.after, Bytes: int64(bytes),
		CaughtUp: c.told == caughtUp || c.told == withheld, Withheld: c.told == withheld, Last: c.told == finished,
		Decode: func() (connector.Records, error) { return k.decode(r.life) },
	}
}

// queueNews queues a cursor that has changed.
func (r *reader) queueNews(c *cursor) {
	if !c.queued && c.hasNews(r.outage) {
		c.queued, r.news, r.someWoke = true, append(r.news, c), r.someWoke || c.wasQuiet()
	}
}

func (r *reader) Close() error {
	r.cancel()
	r.client.Close()
	r.running.Wait()
	return nil
}
