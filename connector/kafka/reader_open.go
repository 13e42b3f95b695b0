package kafka

import (
	"context"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/internal/park"
	"github.com/streamsql/streamsql/sql"
)

func isCompacted(policy string) bool { return strings.Contains(policy, "compact") }

func (s *source) Open(ctx context.Context, reading connector.Reading) (connector.Reader, error) {
	client, err := s.brokers.NewClient()
	if err != nil {
		return nil, err
	}
	r := &reader{
		topicAdmin: topicAdmin{s, client}, reading: reading, fetchers: map[int32]*fetcher{},
		changed: make(chan struct{}, 1), stale: make(chan struct{}, 1),
	}
	r.measureRoom()
	r.life, r.cancel = context.WithCancel(ctx)
	if err := r.open(r.life); err != nil {
		_ = r.Close()
		return nil, err
	}
	r.inBackground(r.followMetadata)
	return r, nil
}

// inBackground runs some work until the reader is closed. Its panic ends this reading, and no other.
func (r *reader) inBackground(work func()) {
	r.running.Go(func() {
		if err := sql.Guard(func() error { work(); return nil }); err != nil {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.err = err
			park.Wake(r.changed)
		}
	})
}

func (r *reader) open(ctx context.Context) error {
	topic, err := r.layout(ctx)
	if err != nil {
		return err
	}
	if r.bounds, err = r.boundsIn(ctx, topic); err != nil {
		return err
	}
	if r.projection, err = r.project(idOf(topic), r.reading.Columns); err != nil {
		return err
	}
	if r.policy, err = r.cleanupPolicy(ctx); err != nil {
		return err
	}
	fresh, err := r.resume(topic)
	if err != nil {
		return err
	}
	starts, err := r.offsets(ctx, fresh, logStart, false)
	if err != nil {
		return err
	}
	for id, start := range starts {
		r.cursors[id].fetched = positionAt(max(start, r.bounds.start(id)))
	}
	var ends map[int32]int64
	if r.reading.UntilNow {
		if ends, err = r.locate(ctx, topic, place{kind: latestPlace}); err != nil {
			return err
		}
	}
	for _, c := range r.cursors {
		if c.given = c.fetched; r.reading.UntilNow {
			c.end, c.limit = ends[c.id], min(c.limit, ends[c.id])
		}
	}
	r.rawID = topic.ID
	r.update(topic, nil)
	return nil
}

// resume makes the cursors, and returns the partitions that start with what they still hold.
func (r *reader) resume(topic kadm.TopicDetail) (fresh []int32, err error) {
	// A partition that a reading has not met, when it has met the original ones, was added
	// since. None of its records may be skipped.
	resumed := true
	for id := int32(0); ; id++ {
		_, exists := topic.Partitions[id]
		stored, known := r.reading.From[partitionName(id)]
		if !exists && !known {
			return fresh, nil
		}
		c := r.addCursor()
		switch {
		case !r.owns(id):
		case slices.Contains(r.reading.Ended, partitionName(id)):
			c.told, c.limit = finished, 0
			r.left--
		case stored != "":
			at, of, err := decodePosition(stored)
			if err != nil {
				return nil, err
			}
			if !of.differs(idOf(topic)) {
				c.fetched = at
			} else if exists {
				return nil, r.errRecreated()
			}
		case exists && (known || !resumed || int(id) < r.bounds.Partitions):
			fresh, resumed = append(fresh, id), false
		default:
			c.fetched = positionAt(r.bounds.start(id))
		}
	}
}

// addCursor adds the next partition, at its beginning.
func (r *reader) addCursor() *cursor {
	c := &cursor{id: int32(len(r.cursors)), given: positionAt(0), fetched: positionAt(0), leader: noLeader, checkedEpoch: noEpoch}
	c.limit, c.stopMillis = r.bounds.stop(c.id)
	if r.cursors, r.listed = append(r.cursors, c), nil; r.owns(c.id) {
		r.left++
	} else {
		c.told, c.limit, c.stopMillis = finished, 0, 0
	}
	return c
}
