package kafka

import (
	"context"
	"encoding/json"
	"math"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/streamsql/streamsql/sql"
)

const (
	memoVersion = 1
	// noLimit is where a partition stops that does not.
	noLimit = math.MaxInt64
)

// memo is what start and stop meant when they were set. The engine stores it.
type memo struct {
	Version int     `json:"version"`
	Topic   string  `json:"topic"`
	ID      topicID `json:"id,omitempty"`
	// Partitions is how many the topic had at first.
	Partitions int    `json:"partitions"`
	Start      *bound `json:"start,omitempty"`
	Stop       *bound `json:"stop,omitempty"`
	// Format is the decoder's memo.
	Format string `json:"format,omitempty"`
}

// bound is a place, resolved.
type bound struct {
	Place   string          `json:"place"`
	Offsets map[int32]int64 `json:"offsets,omitempty"`
	// Millis is the time of a stop that was still to come. It is for the partitions without an offset.
	Millis int64 `json:"millis,omitempty"`
}

func decodeMemo(stored string) (*memo, error) {
	m := new(memo)
	if err := json.Unmarshal([]byte(stored), m); err != nil || m.Version != memoVersion {
		return nil, sql.Errorf(sql.DataCorrupted, "the stored start and stop of a Kafka source are damaged, or were written by a later version")
	}
	return m, nil
}

func (m *memo) describes(topic kadm.TopicDetail) bool {
	return m != nil && m.Topic == topic.Topic && !m.ID.differs(idOf(topic))
}

// start returns the least offset that a partition is read from.
func (m *memo) start(partition int32) int64 {
	if m.Start == nil {
		return 0
	}
	return m.Start.Offsets[partition]
}

// stop returns the offset before which a partition ends. If that is yet to be found out, it
// returns the time that decides it too.
func (m *memo) stop(partition int32) (limit, millis int64) {
	if m.Stop == nil {
		return noLimit, 0
	}
	if offset, ok := m.Stop.Offsets[partition]; ok || m.Stop.Millis == 0 {
		return offset, 0
	}
	return noLimit, m.Stop.Millis
}

// resolve returns the memo for the source's options. It keeps what an old one has for the same.
func (a topicAdmin) resolve(ctx context.Context, topic kadm.TopicDetail, old *memo) (_ *memo, err error) {
	m := &memo{Version: memoVersion, Topic: a.topic, ID: idOf(topic), Partitions: len(topic.Partitions)}
	if old.describes(topic) {
		m.Partitions, m.Start, m.Stop = old.Partitions, old.Start, old.Stop
	}
	switch {
	case a.start.kind == earliestPlace:
		m.Start = nil
	case m.Start == nil || m.Start.Place != a.start.text:
		m.Start = &bound{Place: a.start.text}
		if m.Start.Offsets, err = a.locateStart(ctx, topic, a.start); err != nil {
			return nil, err
		}
	}
	switch {
	case a.stop == nil:
		m.Stop = nil
	case m.Stop == nil || m.Stop.Place != a.stop.text:
		m.Stop, err = a.resolveStop(ctx, topic)
	}
	return m, err
}

func (a topicAdmin) resolveStop(ctx context.Context, topic kadm.TopicDetail) (_ *bound, err error) {
	b := &bound{Place: a.stop.text}
	if a.stop.kind != timePlace || a.stop.millis <= a.clock().UnixMilli() {
		b.Offsets, err = a.locatePresent(ctx, topic, *a.stop)
		return b, err
	}
	b.Millis = a.stop.millis
	b.Offsets, err = a.locate(ctx, topic, *a.stop)
	for id, offset := range b.Offsets {
		if offset < 0 {
			delete(b.Offsets, id)
		}
	}
	return b, err
}
