//go:build linux

package bench

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sys/unix"

	"github.com/streamsql/streamsql/internal/kafkatest"
)

var backlogEvents = flag.Int("backlog", 10_000_000, "how many events BenchmarkKafkaBacklog drains")

const (
	auctions, bidPartitions = 100_000, 4

	bidsSchema = `
		CREATE STREAM bids (auction BIGINT, bidder BIGINT, price BIGINT, channel TEXT, url TEXT, date_time TIMESTAMPTZ, extra TEXT)
		  WITH (connector = 'kafka', brokers = '%[1]s', topic = '%[2]s', format = 'json');
		CREATE VIEW totals AS SELECT auction, count(*) AS n, sum(price) AS total, max(date_time) AS latest FROM bids GROUP BY auction;
		CREATE SINK out FROM totals
		  WITH (connector = 'kafka', brokers = '%[1]s', topic = '%[3]s', format = 'json', envelope = 'upsert', delivery = '%[4]s')`
)

func benchCluster(b *testing.B) kafkatest.Cluster {
	if os.Getenv(kafkatest.BrokersVariable) != "" {
		return kafkatest.Real(b)
	}
	return kafkatest.Own(b, kafkatest.Config{Production: true, Settings: []string{"log.segment.delete.delay.ms=1000"}}).Cluster
}

// shortLivedTopic is deleted after the benchmark, since it may have gigabytes.
func shortLivedTopic(b *testing.B, cluster kafkatest.Cluster, settings ...string) string {
	topic, admin := cluster.Topic(b, bidPartitions, settings...), cluster.Admin(b)
	b.Cleanup(func() { must(admin.DeleteTopic(context.WithoutCancel(b.Context()), topic)) })
	return topic
}

// bids are like Nexmark's, of about 250 bytes. Their auctions follow Zipf's law, and the first has a fifth.
type bids struct {
	auction []int32
	// rests has all of a bid but its auction, for some thousands of bids.
	rests []string
	space []byte
}

func newBids(n int) *bids {
	r := rand.New(rand.NewPCG(1, 2))
	b, zipf := &bids{auction: make([]int32, n)}, rand.NewZipf(r, 1.2, 1, auctions-1)
	for i := range b.auction {
		b.auction[i] = int32(zipf.Uint64())
	}
	letters := func(n int) string {
		var text strings.Builder
		for range n {
			text.WriteByte(byte('a' + r.IntN(26)))
		}
		return text.String()
	}
	for i := range 10_007 {
		b.rests = append(b.rests, fmt.Sprintf(
			`,"bidder":%d,"price":%d,"channel":"channel-%d","url":"https://www.nexmark.test/%s/item.htm?query=1","date_time":"%s","extra":"%s"}`,
			r.IntN(1e6), r.IntN(1e7), r.IntN(1e4), letters(14), time.UnixMilli(17e11+int64(i)).UTC().Format("2006-01-02T15:04:05.000Z"), letters(45+r.IntN(30))))
	}
	return b
}

func (b *bids) appendTo(text []byte, i int) []byte {
	return append(strconv.AppendInt(append(text, `{"auction":`...), int64(b.auction[i]), 10), b.rests[i%len(b.rests)]...)
}

// record gives each auction one partition, so that its bids keep their order.
func (b *bids) record(i int) *kgo.Record {
	if cap(b.space) < 1000 {
		b.space = make([]byte, 0, 1<<20)
	}
	value := b.appendTo(b.space, i)
	b.space = value[len(value):]
	return &kgo.Record{Partition: b.auction[i] % bidPartitions, Value: value}
}

func bidProducer(b *testing.B, cluster kafkatest.Cluster, topic string, options ...kgo.Opt) *kgo.Client {
	return cluster.Client(b, append([]kgo.Opt{
		kgo.DefaultProduceTopic(topic), kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.ProducerBatchCompression(kgo.NoCompression()), kgo.MaxBufferedRecords(1 << 20),
	}, options...)...)
}

// timeOf returns the CPU time that a process has used, in user and kernel mode.
func timeOf(pid int) time.Duration {
	var used unix.Timespec
	must(0, unix.ClockGettime(int32(^pid<<3|2), &used)) // as clock_getcpuclockid makes it
	return time.Duration(used.Nano())
}

// BenchmarkKafkaBacklog drains a topic through a GROUP BY into another, exactly once. It counts all
// CPU time of the server, from its start to a checkpoint after the last event.
func BenchmarkKafkaBacklog(b *testing.B) {
	cluster, binary, input := benchCluster(b), buildBinary(b), newBids(*backlogEvents)
	for _, producer := range []struct {
		name    string
		options []kgo.Opt
	}{
		{"plain-16KiB", []kgo.Opt{kgo.ProducerBatchMaxBytes(16 << 10)}}, // the defaults of Java's producer
		{"lz4-256KiB", []kgo.Opt{kgo.ProducerBatchMaxBytes(256 << 10), kgo.ProducerBatchCompression(kgo.Lz4Compression())}},
	} {
		b.Run(producer.name, func(b *testing.B) {
			in, bytes := shortLivedTopic(b, cluster), 0
			client := bidProducer(b, cluster, in, producer.options...)
			for i := range input.auction {
				record := input.record(i)
				bytes += len(record.Value)
				client.Produce(b.Context(), record, nil) // a loss shows in the count
			}
			must(0, client.Flush(b.Context()))
			var used, took []float64
			for b.Loop() {
				connection, pid := serve(b, binary)
				conn, start := connect(b, connection), time.Now()
				must(conn.Exec(b.Context(), fmt.Sprintf(bidsSchema, cluster.Brokers, in, shortLivedTopic(b, cluster), "exactly_once")).ReadAll())
				must(conn.Exec(b.Context(), `FLUSH; CHECKPOINT`).ReadAll())
				used, took = append(used, timeOf(pid).Seconds()), append(took, time.Since(start).Seconds())
				results := must(conn.Exec(b.Context(), `SELECT sum(n) FROM totals; DROP STREAM bids CASCADE`).ReadAll())
				if got := string(results[0].Rows[0][0]); got != strconv.Itoa(*backlogEvents) {
					b.Fatalf("the view counts %s events", got)
				}
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(*backlogEvents)/median(used), "events/cpu-s")
			b.ReportMetric(float64(*backlogEvents)/median(took), "events/s")
			b.ReportMetric(float64(bytes)/float64(*backlogEvents), "bytes/event")
		})
	}
}
