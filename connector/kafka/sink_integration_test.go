//go:build integration

package kafka

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/internal/kafkatest"
)

func TestSinkIntegration(t *testing.T) {
	cluster := kafkatest.Real(t)
	t.Run("resumes", func(t *testing.T) { testSinkResumes(newSinkRig(t, cluster, 3)) })
	t.Run("is fenced", func(t *testing.T) { testSinkIsFenced(newSinkRig(t, cluster, 2)) })
	t.Run("times out", func(t *testing.T) { testSinkOutlivesItsTransactionTimeout(newSinkRig(t, cluster, 2)) })
	t.Run("compresses", func(t *testing.T) { testSinkCompresses(t, cluster) })
	t.Run("too large", func(t *testing.T) {
		testSinkRejectsWhatIsTooLarge(newSinkRig(t, cluster, 2, "max.message.bytes=2000"))
	})
	t.Run("invalid", func(t *testing.T) {
		r := newSinkRig(t, cluster, 1, "cleanup.policy=compact")
		r.keyless = true
		w := r.open(r.run()).(*exactWriter)
		// As for a login that may not see the topic's settings.
		w.compacted, w.refreshed = false, time.Now().Add(time.Hour)
		r.commit(w, 1, sinkRows(0, 5))
		r.holds(nil)
		r.rejected("INVALID_RECORD", 0, 1, 2, 3, 4)
	})
}

// BenchmarkSinkIntegration times commits to eight partitions, each right after the one before.
func BenchmarkSinkIntegration(b *testing.B) {
	cluster := kafkatest.Real(b)
	for _, rows := range []int64{500, 50000} {
		changes := sinkChanges(sinkRows(0, rows))
		for _, compression := range []string{"none", "snappy", "lz4", "zstd", "gzip"} {
			b.Run(fmt.Sprint(rows, "/", compression), func(b *testing.B) {
				r := newSinkRig(b, cluster, 8)
				w := r.open(r.run("compression=" + compression))
				timeCommits(b, func(step uint64) error {
					return errors.Join(w.Write(b.Context(), changes), w.Commit(b.Context(), step))
				})
			})
		}
		b.Run(fmt.Sprint(rows, "/kgo"), func(b *testing.B) { benchmarkKgo(b, newSinkRig(b, cluster, 8), changes) })
	}
}

// benchmarkKgo makes the same commits, with snappy, through the producer that the sink does without.
func benchmarkKgo(b *testing.B, r *sinkRig, changes connector.Changes) {
	s := r.run().(*sink)
	_ = r.open(s).Close() // creates the marker topic
	client, err := s.brokers.NewClient(kgo.TransactionalID(r.id), kgo.DefaultProduceTopic(r.topic), kgo.ProducerLinger(0), kgo.MaxBufferedRecords(1<<20))
	if err != nil {
		b.Fatal(err)
	}
	defer client.Close()
	timeCommits(b, func(step uint64) error {
		messages, _ := s.encoder.Encode(changes)
		marker := s.markers.marker(step)
		records := []*kgo.Record{{Topic: s.markers.topic, Key: marker.Key, Value: marker.Value}}
		for _, m := range messages {
			records = append(records, kgo.KeySliceRecord(m.Key, m.Value))
		}
		return errors.Join(client.BeginTransaction(), client.ProduceSync(b.Context(), records...).FirstErr(), client.EndTransaction(b.Context(), kgo.TryCommit))
	})
}

func timeCommits(b *testing.B, commit func(step uint64) error) {
	var times []time.Duration
	for b.Loop() {
		began := time.Now()
		if err := commit(uint64(len(times) + 1)); err != nil {
			b.Fatal(err)
		}
		times = append(times, time.Since(began))
	}
	slices.Sort(times)
	b.ReportMetric(times[len(times)/2].Seconds()*1e3, "p50-ms")
	b.ReportMetric(times[len(times)*99/100].Seconds()*1e3, "p99-ms")
}
