package cluster

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/streamsql/streamsql/internal/engine"
	"github.com/streamsql/streamsql/internal/park"
	"github.com/streamsql/streamsql/sql"
)

// The cluster's own topics, after its prefix.
const (
	catalogTopic = "catalog"
	// tokenTopic has no records. To be assigned one of its partitions is to have the task of that number.
	tokenTopic      = "tasks"
	journalTopic    = "journal"
	checkpointTopic = "checkpoints"
	standingTopic   = "watermarks"
)

const (
	// askPatience is how long a statement waits for the brokers.
	askPatience = 30 * time.Second
	// maxValueBytes leaves room for headers in the megabyte that Kafka takes by default.
	maxValueBytes = 768 << 10
)

// brokers is a node's way to write to Kafka, and to administer its topics.
type brokers struct {
	prefix    string
	newClient func(...kgo.Opt) (*kgo.Client, error)
	// prompt is for what a step's result waits for, and bulk for checkpoints.
	prompt, bulk *kgo.Client
	admin        *kadm.Client
	replicas     int16
}

func connect(ctx context.Context, c Config) (_ *brokers, err error) {
	b := &brokers{prefix: "streamsql." + c.Name + ".", newClient: c.NewClient}
	options := []kgo.Opt{
		kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerBatchCompression(kgo.Lz4Compression()),
		kgo.MaxBufferedRecords(1 << 30),      // each writer waits for its own
		kgo.ProducerLinger(time.Millisecond), // for the records of the node's other tasks
	}
	if b.prompt, err = c.NewClient(options...); err != nil {
		return nil, err
	}
	if b.bulk, err = c.NewClient(options...); err != nil {
		b.prompt.Close()
		return nil, err
	}
	b.admin = kadm.NewClient(b.bulk)
	ctx, cancel := context.WithTimeout(ctx, askPatience)
	defer cancel()
	for {
		metadata, err := b.admin.BrokerMetadata(ctx)
		if b.replicas = int16(min(3, len(metadata.Brokers))); b.replicas > 0 {
			return b, nil
		}
		if !park.For(ctx, time.Second) {
			b.close()
			return nil, fmt.Errorf("cannot reach the cluster's brokers: %w", cmp.Or(err, ctx.Err()))
		}
	}
}

func (b *brokers) close() {
	b.prompt.Close()
	b.bulk.Close()
}

func (b *brokers) topic(name string) string { return b.prefix + name }

var unfitForTopic = regexp.MustCompile(`[^A-Za-z0-9_-]+`)

// NewTopic implements engine.Cluster.
func (b *brokers) NewTopic(object string, exchange int) string {
	object = unfitForTopic.ReplaceAllString(object, "-")
	return fmt.Sprintf("%sexchange.%.80s.%d.%s", b.prefix, object, exchange, strings.ToLower(rand.Text()[:8]))
}

// createOwnTopics makes all but the catalog's, unless they are there.
func (b *brokers) createOwnTopics(ctx context.Context, tasks int) error {
	return cmp.Or(
		b.create(ctx, forGood, engine.Topic{Name: b.topic(tokenTopic), Partitions: tasks},
			engine.Topic{Name: b.topic(journalTopic), Partitions: tasks}, engine.Topic{Name: b.topic(checkpointTopic), Partitions: tasks}),
		b.create(ctx, "600000", engine.Topic{Name: b.topic(standingTopic), Partitions: 1}))
}

// forGood is the retention of topics from which only their owners delete.
const forGood = "-1"

// create returns once the topics can be used. Those that are there already have to be as it would make them.
func (b *brokers) create(ctx context.Context, retention string, topics ...engine.Topic) error {
	ctx, cancel := context.WithTimeout(ctx, askPatience)
	defer cancel()
	errs := make([]error, len(topics))
	var calls sync.WaitGroup
	for i, t := range topics {
		calls.Go(func() {
			if err := b.createOne(ctx, retention, t); err != nil {
				errs[i] = sql.AsError(err, sql.IOError).Prefixed("cannot create Kafka topic %q: ", t.Name)
			}
		})
	}
	calls.Wait()
	return cmp.Or(errs...)
}

func (b *brokers) createOne(ctx context.Context, retention string, t engine.Topic) error {
	needed := map[string]*string{"cleanup.policy": new("delete"), "retention.ms": &retention, "retention.bytes": new(forGood)}
	wanted := map[string]*string{
		"segment.bytes":       new("67108864"), // only whole segments leave the disk
		"min.insync.replicas": new(fmt.Sprint(max(1, b.replicas-1))),
		// These are Kafka's own defaults, which a broker may have changed.
		"max.message.bytes": new("1048588"), "unclean.leader.election.enable": new("false"),
	}
	maps.Copy(wanted, needed)
	_, err := b.admin.CreateTopic(ctx, int32(t.Partitions), b.replicas, wanted, t.Name)
	if errors.Is(err, kerr.PolicyViolation) || errors.Is(err, kerr.InvalidConfig) { // hosted clusters restrict such settings
		_, err = b.admin.CreateTopic(ctx, int32(t.Partitions), b.replicas, needed, t.Name)
	}
	existed := errors.Is(err, kerr.TopicAlreadyExists)
	if err != nil && !existed {
		return err
	}
	for {
		ends, err := b.admin.ListEndOffsets(ctx, t.Name)
		if err = cmp.Or(err, ends.Error()); err == nil && len(ends[t.Name]) != t.Partitions {
			return fmt.Errorf("it is there with %d partitions, and has to have %d", len(ends[t.Name]), t.Partitions)
		} else if err == nil && existed && retention == forGood {
			return b.checkSettings(ctx, t.Name, needed)
		} else if err == nil || !park.For(ctx, 50*time.Millisecond) {
			return err
		}
	}
}

func (b *brokers) checkSettings(ctx context.Context, topic string, needed map[string]*string) error {
	described, err := b.admin.DescribeTopicConfigs(ctx, topic)
	for _, one := range described {
		for _, setting := range one.Configs {
			if want := needed[setting.Key]; want != nil && setting.MaybeValue() != *want {
				return fmt.Errorf("it is there with %s=%s, which could lose its records; set that to %s", setting.Key, setting.MaybeValue(), *want)
			}
		}
	}
	return err
}

// bound returns the start or the end of a partition, as listed by a method of the admin.
func bound(ctx context.Context, list func(context.Context, ...string) (kadm.ListedOffsets, error), at partition) (int64, error) {
	listed, err := list(ctx, at.topic)
	if offset, ok := listed.Lookup(at.topic, at.number); ok {
		return offset.Offset, offset.Err
	}
	return 0, cmp.Or(err, listed.Error(), error(kerr.UnknownTopicOrPartition))
}

// partition is one of a topic.
type partition struct {
	topic  string
	number int32
}

func (p partition) String() string {
	return fmt.Sprintf("partition %d of Kafka topic %q", p.number, p.topic)
}

func (b *brokers) deleteBefore(ctx context.Context, at partition, offset int64) error {
	deleted, err := b.admin.DeleteRecords(ctx, kadm.Offsets{at.topic: {at.number: {Topic: at.topic, Partition: at.number, At: offset}}})
	return cmp.Or(err, deleted.Error())
}

// produce appends some records, and returns the offsets of the first and the last. When the context
// ends, they may yet be written.
func produce(ctx context.Context, client *kgo.Client, to partition, values ...[]byte) (first, last int64, err error) {
	if ctx.Err() != nil {
		return 0, 0, context.Cause(ctx)
	}
	records, done := make([]kgo.Record, len(values)), make(chan error, len(values))
	for i, value := range values {
		records[i] = kgo.Record{Topic: to.topic, Partition: to.number, Value: value}
		client.Produce(context.WithoutCancel(ctx), &records[i], func(_ *kgo.Record, err error) { done <- err })
	}
	for range values {
		select {
		case err := <-done:
			if err != nil {
				return 0, 0, fmt.Errorf("cannot write to %s: %w", to, err)
			}
		case <-ctx.Done():
			return 0, 0, context.Cause(ctx)
		}
	}
	return records[0].Offset, records[len(records)-1].Offset, nil
}
