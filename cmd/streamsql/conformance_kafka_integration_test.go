//go:build integration && linux

package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/streamsql/streamsql/internal/kafkatest"
)

// topicRig is a topic on a broker that can be taken down.
type topicRig struct {
	kafkatest.Cluster
	down, up func()
}

func (k topicRig) options(topic string) string {
	return fmt.Sprintf("connector = 'kafka', brokers = '%s', topic = '%s'", k.Brokers, topic)
}

func (k topicRig) source(t *testing.T, table bool) sourceRig {
	topic, client := k.Topic(t, 3), k.Client(t, kgo.RecordPartitioner(kgo.StickyKeyPartitioner(nil)))
	return sourceRig{options: k.options(topic), table: table, down: k.down, up: k.up, add: func(events []event) error {
		records := make([]*kgo.Record, len(events))
		for i, e := range events {
			records[i] = &kgo.Record{Topic: topic, Key: strconv.AppendInt(nil, e.ID, 10), Value: must(json.Marshal(e))}
		}
		return client.ProduceSync(t.Context(), records...).FirstErr()
	}}
}

func (k topicRig) sink(t *testing.T, keyed bool) sinkRig {
	topic := k.Topic(t, 3)
	rig := sinkRig{options: k.options(topic) + ", compression = 'none'", keyed: keyed, poison: "repeat(md5(note), 100000)", down: k.down, up: k.up}
	rig.read = func() ([]event, error) {
		rows := map[string]event{}
		for i, r := range k.Consume(t, topic) {
			var e event
			if key := string(r.Key); r.Value == nil {
				delete(rows, key)
			} else if err := json.Unmarshal(r.Value, &e); err != nil {
				return nil, err
			} else if keyed {
				rows[key] = e
			} else {
				rows[strconv.Itoa(i)] = e
			}
		}
		return slices.Collect(maps.Values(rows)), nil
	}
	return rig
}

func TestIntegrationKafkaConforms(t *testing.T) {
	t.Parallel()
	broker := kafkatest.Own(t, kafkatest.Config{})
	k := topicRig{broker.Cluster, broker.Stop, func() { broker.Start(t) }}
	t.Run("stream", func(t *testing.T) { conformSource(t, func(t *testing.T) sourceRig { return k.source(t, false) }) })
	t.Run("table", func(t *testing.T) { conformSource(t, func(t *testing.T) sourceRig { return k.source(t, true) }) })
	t.Run("appends", func(t *testing.T) { conformSink(t, func(t *testing.T) sinkRig { return k.sink(t, false) }) })
	t.Run("upserts", func(t *testing.T) { conformSink(t, func(t *testing.T) sinkRig { return k.sink(t, true) }) })
}
