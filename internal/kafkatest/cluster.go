package kafkatest

import (
	"cmp"
	"context"
	"crypto/rand"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

// patience bounds every wait. It is long because a machine may be busy.
const patience = 2 * time.Minute

// T is the part of testing.TB that clusters need, so that a benchmark program can have one too.
type T interface {
	Helper()
	Context() context.Context
	Cleanup(func())
	Logf(format string, args ...any)
	Fatal(args ...any)
	Fatalf(format string, args ...any)
	Failed() bool
}

// Cluster is a test's own way to some brokers, real or not.
type Cluster struct {
	// Brokers is the text for the option brokers.
	Brokers string
}

// Client returns a client that reads only what is committed, and is closed with the test.
func (c Cluster) Client(t T, options ...kgo.Opt) *kgo.Client {
	t.Helper()
	client := c.newClient(t, options...)
	t.Cleanup(client.Close)
	return client
}

func (c Cluster) newClient(t T, options ...kgo.Opt) *kgo.Client {
	t.Helper()
	client, err := kgo.NewClient(append([]kgo.Opt{
		kgo.SeedBrokers(strings.Split(c.Brokers, ",")...),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		kgo.MetadataMinAge(50 * time.Millisecond),
		kgo.RetryBackoffFn(func(int) time.Duration { return 50 * time.Millisecond }),
		kgo.UnknownTopicRetries(-1),
	}, options...)...)
	if err != nil {
		t.Fatal(err)
	}
	return client
}

// Admin returns a client for all that the other methods do not do.
func (c Cluster) Admin(t T) *kadm.Client {
	t.Helper()
	return kadm.NewClient(c.Client(t))
}

// Name returns a name for a topic or group that no other test has, nor any earlier run.
func Name(prefix string) string { return prefix + "-" + strings.ToLower(rand.Text()[:8]) }

// Topic creates a topic with settings such as "cleanup.policy=compact", and returns its name
// once it can be used.
func (c Cluster) Topic(t T, partitions int, settings ...string) string {
	t.Helper()
	name := Name("test")
	c.CreateTopic(t, name, partitions, settings...)
	return name
}

// CreateTopic is like Topic, with a given name.
func (c Cluster) CreateTopic(t T, name string, partitions int, settings ...string) {
	t.Helper()
	configs := map[string]*string{}
	for _, setting := range settings {
		key, value, _ := strings.Cut(setting, "=")
		configs[key] = &value
	}
	client := c.newClient(t)
	defer client.Close()
	if _, err := kadm.NewClient(client).CreateTopic(t.Context(), int32(partitions), -1, configs, name); err != nil {
		t.Fatalf("creating topic %s: %v", name, err)
	}
	c.Ends(t, name)
}

// Ends returns a topic's high watermarks, by partition, as soon as each has a leader.
func (c Cluster) Ends(t T, topic string) map[int32]int64 {
	t.Helper()
	client := c.newClient(t)
	defer client.Close()
	ends := map[int32]int64{}
	Eventually(t, "the ends of "+topic, func(ctx context.Context) error {
		listed, err := kadm.NewClient(client).ListEndOffsets(ctx, topic)
		listed.Each(func(o kadm.ListedOffset) { ends[o.Partition] = o.Offset })
		if err == nil && len(listed) == 0 {
			return kerr.UnknownTopicOrPartition
		}
		return cmp.Or(err, listed.Error())
	})
	return ends
}

// Produce writes records to the partitions that they name.
func (c Cluster) Produce(t T, topic string, records ...*kgo.Record) {
	t.Helper()
	client := c.newClient(t, kgo.DefaultProduceTopic(topic), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	defer client.Close()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	if err := client.ProduceSync(ctx, records...).FirstErr(); err != nil {
		t.Fatalf("writing to %s: %v", topic, err)
	}
}

// Values returns records for one partition that have no keys.
func Values(partition int32, values ...string) []*kgo.Record {
	records := make([]*kgo.Record, len(values))
	for i, value := range values {
		records[i] = &kgo.Record{Partition: partition, Value: []byte(value)}
	}
	return records
}

// Consume returns what is committed of all that a topic has now, by partition and offset. It
// waits for open transactions to end.
func (c Cluster) Consume(t T, topic string, options ...kgo.Opt) (records []*kgo.Record) {
	t.Helper()
	c.Each(t, topic, func(r *kgo.Record) { records = append(records, r) }, options...)
	slices.SortStableFunc(records, func(a, b *kgo.Record) int { return cmp.Compare(a.Partition, b.Partition) })
	return records
}

// Each is like Consume, but keeps nothing. Only the records of one partition come in order.
func (c Cluster) Each(t T, topic string, visit func(*kgo.Record), options ...kgo.Opt) {
	t.Helper()
	unread := c.Ends(t, topic)
	client := c.newClient(t, append(slices.Clip(options), kgo.ConsumeTopics(topic), kgo.KeepControlRecords(), kgo.FetchMaxWait(100*time.Millisecond))...)
	defer client.Close()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	starts, err := kadm.NewClient(client).ListStartOffsets(ctx, topic)
	if err = cmp.Or(err, starts.Error()); err != nil {
		t.Fatalf("the starts of %s: %v", topic, err)
	}
	maps.DeleteFunc(unread, func(partition int32, end int64) bool { return starts[topic][partition].Offset >= end })
	for len(unread) > 0 {
		fetches := client.PollFetches(ctx)
		if ctx.Err() != nil {
			t.Fatalf("reading %s: these ends were not reached: %v", topic, unread)
		}
		fetches.EachRecord(func(r *kgo.Record) {
			if r.Offset+1 >= unread[r.Partition] {
				delete(unread, r.Partition)
			}
			if !r.Attrs.IsControl() {
				visit(r)
			}
		})
	}
}

// Eventually calls try until it succeeds, and fails the test with the last error if that takes minutes.
func Eventually(t T, what string, try func(context.Context) error) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	for err := try(ctx); err != nil; err = try(ctx) {
		select {
		case <-time.After(20 * time.Millisecond):
		case <-ctx.Done():
			t.Fatalf("waiting for %s: %v", what, err)
		}
	}
}
