//go:build linux

package main

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/streamsql/streamsql/internal/kafkatest"
)

// clusterQueries have a join, windows with a join after them, a join of windows, and a changing aggregate.
const clusterQueries = "q3,q5,q8,q17"

// streams has how many of 50 events are of each.
var streams = map[string]int{"person": 1, "auction": 3, "bid": 46}

// topics are one for each stream, and the way from the generated events into them.
type topics struct {
	t          *scope
	broker     kafkatest.Cluster
	client     *kgo.Client
	partitions int
	names      map[string]string
	files      map[string][]*bufio.Scanner
	// sent counts the events so far.
	sent int
}

func openTopics(t *scope, broker kafkatest.Cluster, folder string, spread int) *topics {
	in := &topics{t: t, broker: broker, partitions: spread, names: map[string]string{}, files: map[string][]*bufio.Scanner{}}
	in.client = broker.Client(t, kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerBatchCompression(kgo.NoCompression()))
	for stream := range streams {
		in.names[stream] = broker.Topic(t, spread)
		for p := range partitions {
			file, err := os.Open(partitionFile(folder, stream, p))
			t.must(err)
			t.Cleanup(func() { file.Close() })
			in.files[stream] = append(in.files[stream], bufio.NewScanner(file))
		}
	}
	return in
}

// sendUpTo deals out events until so many are sent, in the order in which they were generated.
func (in *topics) sendUpTo(ctx context.Context, events int) error {
	for ; in.sent+50 <= events && ctx.Err() == nil; in.sent += 50 {
		for stream, share := range streams {
			for i := in.sent / 50 * share; i < (in.sent/50+1)*share; i++ {
				lines := in.files[stream][i%partitions]
				if !lines.Scan() {
					return cmp.Or(lines.Err(), fmt.Errorf("the files have only %d events of %s", i, stream))
				}
				// A loss shows in the count of the topic's records.
				in.client.Produce(context.WithoutCancel(ctx), &kgo.Record{Topic: in.names[stream], Partition: int32(i % in.partitions), Value: slices.Clone(lines.Bytes())}, nil)
			}
		}
	}
	return in.client.Flush(context.WithoutCancel(ctx))
}

// flow sends so many events a second, up to a number, until its result is called.
func (in *topics) flow(perSecond, events int) (stop func()) {
	ctx, cancel := context.WithCancel(in.t.ctx)
	done, began, before := make(chan error, 1), time.Now(), in.sent
	go func() {
		var err error
		for ; err == nil && ctx.Err() == nil; time.Sleep(10 * time.Millisecond) {
			err = in.sendUpTo(ctx, min(events, before+int(time.Since(began).Seconds()*float64(perSecond))))
		}
		done <- err
	}()
	in.t.Cleanup(cancel)
	return func() {
		cancel()
		in.t.must(<-done)
	}
}

func (in *topics) connector(topic string) string {
	return fmt.Sprintf("connector = 'kafka', brokers = '%s', format = 'json', topic = '%s'", in.broker.Brokers, topic)
}

func (in *topics) schema() (statements string) {
	for stream, topic := range in.names {
		statements += fmt.Sprintf("CREATE STREAM %s (%s) WITH (%s, start = 'earliest');", stream, tables()[stream], in.connector(topic))
	}
	return statements
}

// sink returns the statement for one that writes a query's changes to a new topic, exactly once.
func (in *topics) sink(q query) (statement, topic string) {
	envelope, topic := "envelope = 'append'", in.broker.Topic(in.t, partitions)
	if len(q.key) > 0 {
		envelope = fmt.Sprintf("envelope = 'upsert', key = '%s'", strings.Join(q.key, ","))
	}
	return fmt.Sprintf("CREATE SINK %s_out WITH (%s, %s) AS %s;", q.name, in.connector(topic), envelope, q.sql), topic
}

// closeWindows waits until a server has had all events, and has given all results.
func closeWindows(n *node) {
	n.run("FLUSH")
	for stream := range streams {
		n.run(fmt.Sprintf("ALTER STREAM %s ADVANCE WATERMARK TO '%s'", stream, firstTime.AddDate(0, 1, 0).Format(stamp)))
	}
	n.run("FLUSH")
}
