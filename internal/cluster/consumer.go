package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/streamsql/streamsql/internal/park"
)

const (
	// tailBytes is how much of a partition waits for its reader before it is no longer fetched.
	tailBytes = 4 << 20
	// fetchWait is the longest that a partition waits to be part of a fetch again.
	fetchWait = 100 * time.Millisecond
	// fetchPause lets the records of several senders gather for one fetch.
	fetchPause = 3 * time.Millisecond
)

// consumer follows all the partitions that a node does, in one fetch from each broker. Their
// offsets have no gaps.
type consumer struct {
	client *kgo.Client
	// mu is held during the calls that change what the client fetches.
	mu    sync.Mutex
	tails map[partition]*tail
}

// tail is a reading of one partition. The consumer's mutex guards it.
type tail struct {
	partition
	consumer *consumer
	arrived  chan struct{}

	// records wait for the reader, and next follows them. End is the partition's, as last seen.
	records   [][]byte
	bytes     int
	next, end int64
	paused    bool
	err       error
}

func newConsumer(newClient func(...kgo.Opt) (*kgo.Client, error)) (*consumer, error) {
	client, err := newClient(kgo.ConsumeResetOffset(kgo.NoResetOffset()), kgo.FetchMaxWait(fetchWait), kgo.FetchMaxBytes(16<<20))
	if err != nil {
		return nil, err
	}
	return &consumer{client: client, tails: map[partition]*tail{}}, nil
}

func (c *consumer) run(ctx context.Context) {
	for park.For(ctx, fetchPause) {
		c.client.PollFetches(ctx).EachPartition(c.deliver)
	}
}

func (c *consumer) deliver(fetched kgo.FetchTopicPartition) {
	c.mu.Lock()
	defer c.mu.Unlock()
	t := c.tails[partition{fetched.Topic, fetched.Partition}]
	if t == nil {
		return
	}
	for _, r := range fetched.Records {
		if r.Offset == t.next { // any other was fetched for an earlier reading
			t.records, t.bytes, t.next = append(t.records, r.Value), t.bytes+len(r.Value), t.next+1
		}
	}
	if t.end = max(t.end, fetched.HighWatermark); fetched.Err != nil {
		t.err = fmt.Errorf("cannot read %s at offset %d: %w", t.partition, t.next, fetched.Err)
	}
	if t.bytes >= tailBytes && !t.paused {
		t.paused = true
		c.client.PauseFetchPartitions(t.asSet())
	}
	park.Wake(t.arrived)
}

func (p partition) asSet() map[string][]int32 { return map[string][]int32{p.topic: {p.number}} }

// follow starts a reading of a partition, which ends any other.
func (c *consumer) follow(at partition, from int64) *tail {
	c.mu.Lock()
	defer c.mu.Unlock()
	if earlier := c.tails[at]; earlier != nil {
		earlier.stop()
	}
	t := &tail{partition: at, consumer: c, arrived: make(chan struct{}, 1), next: from}
	c.tails[at] = t
	c.client.AddConsumePartitions(map[string]map[int32]kgo.Offset{at.topic: {at.number: kgo.NewOffset().At(from)}})
	return t
}

// forget stops fetching some topics. Their readers are told, since a task may wait for a replay from
// one before it comes to the revision that drops it.
func (c *consumer) forget(topics []string) {
	c.client.PurgeTopicsFromClient(slices.DeleteFunc(c.client.GetConsumeTopics(), func(topic string) bool { return !slices.Contains(topics, topic) })...)
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, t := range c.tails {
		if slices.Contains(topics, t.topic) {
			t.err = fmt.Errorf("%s has been dropped", t.partition)
			park.Wake(t.arrived)
		}
	}
}

// take waits for some records, and returns them with the offset that follows. An error may pass,
// unless it isLoss.
func (t *tail) take(ctx context.Context) (records [][]byte, next, end int64, err error) {
	for len(records) == 0 && err == nil {
		select {
		case <-t.arrived:
		case <-ctx.Done():
			return nil, 0, 0, ctx.Err()
		}
		t.consumer.mu.Lock()
		if records, next, end = t.records, t.next, max(t.end, t.next); len(records) == 0 {
			err, t.err = t.err, nil
		} else if t.records, t.bytes = nil, 0; t.err != nil {
			park.Wake(t.arrived)
		}
		t.resume()
		t.consumer.mu.Unlock()
	}
	return records, next, end, err
}

// isLoss reports whether an error says that the brokers lack records that they once had.
func isLoss(err error) bool {
	return errors.Is(err, kerr.OffsetOutOfRange) || errors.As(err, new(*kgo.ErrDataLoss))
}

func (t *tail) resume() {
	if t.paused {
		t.paused = false
		t.consumer.client.ResumeFetchPartitions(t.asSet())
	}
}

func (t *tail) close() {
	t.consumer.mu.Lock()
	defer t.consumer.mu.Unlock()
	if t.consumer.tails[t.partition] == t {
		t.stop()
	}
}

func (t *tail) stop() {
	delete(t.consumer.tails, t.partition)
	t.consumer.client.RemoveConsumePartitions(t.asSet())
	t.resume()
}
