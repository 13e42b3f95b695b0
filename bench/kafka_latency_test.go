//go:build linux

package bench

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/streamsql/streamsql/internal/kafkatest"
)

// BenchmarkKafkaLatency sends bids on a fixed schedule. Each one's latency runs from when it was due
// to when a read_committed consumer has a total that includes it or, for "broker", the bid itself.
// So a stall counts for all the bids that it holds up, wherever it is.
func BenchmarkKafkaLatency(b *testing.B) {
	cluster, binary := benchCluster(b), buildBinary(b)
	input := newBids(eventsIn(*warmUp + *measuredTime))
	// The broker shares the engine's disk. Unless it flushes its input as that comes, the kernel does
	// so in bursts, behind which the journal's syncs wait.
	steady := []string{"flush.messages=10000"}
	b.Run("broker", func(b *testing.B) {
		topic := shortLivedTopic(b, cluster, steady...)
		measureKafka(b, cluster, input, topic, topic)
	})
	for _, c := range []struct {
		name, delivery string
		settings       []string
	}{
		{"at_least_once", "at_least_once", steady},
		{"exactly_once", "exactly_once", steady},
		{"exactly_once-bursts", "exactly_once", nil},
	} {
		b.Run(c.name, func(b *testing.B) {
			in, out := shortLivedTopic(b, cluster, c.settings...), shortLivedTopic(b, cluster)
			withServer(b, binary, fmt.Sprintf(bidsSchema, cluster.Brokers, in, out, c.delivery), func() { measureKafka(b, cluster, input, in, out) })
		})
	}
}

func measureKafka(b *testing.B, cluster kafkatest.Cluster, input *bids, in, out string) {
	producer, consumer := bidProducer(b, cluster, in, kgo.ProducerLinger(time.Millisecond)), cluster.Client(b, kgo.ConsumeTopics(out))
	measureLatency(b, input, circuit{
		sendEvery: 5 * time.Millisecond, // the linger.ms of Java's producer
		totals:    in != out,
		send: func(ctx context.Context, from, to int) {
			for event := from; event < to; event++ {
				producer.Produce(ctx, input.record(event), nil) // a lost event is waited for in vain
			}
		},
		receive: func(ctx context.Context, visit func([]byte)) error {
			fetches := consumer.PollFetches(ctx)
			fetches.EachRecord(func(r *kgo.Record) { visit(r.Value) })
			return fetches.Err()
		},
	})
}
