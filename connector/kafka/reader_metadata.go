package kafka

import (
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/streamsql/streamsql/internal/park"
)

// metadataInterval is how soon a new partition is noticed.
const metadataInterval = time.Second

func (r *reader) followMetadata() {
	for park.For(r.life, retryPause) {
		select {
		case <-r.stale:
			// A broker may be back at another address.
			r.client.ForceMetadataRefresh()
		case <-time.After(metadataInterval - retryPause):
		case <-r.life.Done():
			return
		}
		if topic, err := r.layout(r.life); r.life.Err() == nil {
			r.update(topic, err)
		}
	}
}

// update follows what the brokers say of the topic: its partitions and their leaders.
func (r *reader) update(topic kadm.TopicDetail, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	defer park.Wake(r.changed)
	if r.metadataErr = err; err != nil {
		if r.failing > 0 {
			park.Wake(r.stale)
		}
		return
	}
	if idOf(topic).differs(r.projection.id) {
		r.err = r.errRecreated()
		return
	}
	for len(r.cursors) < len(topic.Partitions) && !r.reading.UntilNow && r.left > 0 {
		r.addCursor()
	}
	for _, c := range r.cursors {
		p, exists := topic.Partitions[c.id]
		switch {
		case c.isDone():
		case !exists && c.fetched.offset == 0:
			// An earlier topic of this name had the partition, and this one may get it yet.
			c.confirmed = true
			r.succeed(c)
		case !exists:
			r.fail(c, kerr.UnknownTopicOrPartition, time.Now())
		case p.Leader < 0:
			r.fail(c, kerr.LeaderNotAvailable, time.Now())
		case p.Leader != c.leader || p.LeaderEpoch != c.leaderEpoch:
			c.leader, c.leaderEpoch = p.Leader, p.LeaderEpoch
			r.wake(c)
		}
		r.queueNews(c)
	}
}

// fail takes a partition from its leader until the metadata have been read again.
func (r *reader) fail(c *cursor, cause error, since time.Time) {
	if c.failure == nil {
		c.failingSince = since
		r.failing++
	}
	c.failure, c.leader, c.confirmed = cause, noLeader, false
	park.Wake(r.stale)
}

func (r *reader) succeed(c *cursor) {
	if c.failure != nil {
		c.failure = nil
		r.failing--
	}
}
