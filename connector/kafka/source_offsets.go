package kafka

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/streamsql/streamsql/internal/park"
	"github.com/streamsql/streamsql/sql"
)

// What ListOffsets takes in place of a time.
const (
	logEnd   = -1
	logStart = -2
)

const (
	// askTimeout bounds a question to the brokers, with its retries.
	askTimeout = answerTimeout
	retryPause = 100 * time.Millisecond
)

// topicAdmin asks the brokers about a source's topic.
type topicAdmin struct {
	*source
	client *kgo.Client
}

// layout returns the topic's partitions, also while some have no leader or one that is away.
func (a topicAdmin) layout(ctx context.Context) (kadm.TopicDetail, error) {
	metadata, err := a.brokers.askAny(ctx, a.client, metadataRequest(a.topic))
	if err != nil {
		return kadm.TopicDetail{}, err
	}
	if topic := topicDetail(a.topic, metadata); len(topic.Partitions) > 0 {
		return topic, nil
	}
	return a.brokers.describe(ctx, a.client, a.topic)
}

func partitionsOf(topic kadm.TopicDetail) []int32 { return slices.Sorted(maps.Keys(topic.Partitions)) }

// offsets returns for each partition the offset of its first record at or after a time, or -1.
// The end is where a reading has to stop for now: if committed, before the first open transaction.
func (a topicAdmin) offsets(ctx context.Context, partitions []int32, millis int64, committed bool) (map[int32]int64, error) {
	limited, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	found := make(map[int32]int64, len(partitions))
	for len(found) < len(partitions) {
		err := a.listOffsets(limited, partitions, millis, committed, found)
		if err == nil || kerr.IsRetriable(err) && park.For(limited, retryPause) {
			continue
		}
		if cause := networkCause(err); cause != "" && ctx.Err() == nil && a.brokers.refusal("", err) == nil {
			// It need not be any of those in the option brokers.
			err = outageOf(sql.Errorf(sql.ConnectionFailure, "cannot reach a Kafka broker that leads a partition of topic %q: %s", a.topic, cause), err)
		}
		return nil, a.explain(ctx, err)
	}
	return found, nil
}

// listOffsets asks once for the partitions that are not found yet.
func (a topicAdmin) listOffsets(ctx context.Context, partitions []int32, millis int64, committed bool, found map[int32]int64) error {
	request, topic := kmsg.NewPtrListOffsetsRequest(), kmsg.ListOffsetsRequestTopic{Topic: a.topic}
	for _, id := range partitions {
		if _, ok := found[id]; !ok {
			p := kmsg.NewListOffsetsRequestTopicPartition()
			p.Partition, p.Timestamp = id, millis
			topic.Partitions = append(topic.Partitions, p)
		}
	}
	request.Topics, request.IsolationLevel = []kmsg.ListOffsetsRequestTopic{topic}, isolationLevel(committed)
	response, err := request.RequestWith(ctx, a.client)
	if err != nil {
		return err
	}
	for _, t := range response.Topics {
		for _, p := range t.Partitions {
			if p.ErrorCode == 0 {
				found[p.Partition] = p.Offset
			} else {
				err = fmt.Errorf("partition %d of topic %q: %w", p.Partition, a.topic, kerr.ErrorForCode(p.ErrorCode))
			}
		}
	}
	if err == nil && len(found) < len(partitions) {
		return kerr.LeaderNotAvailable
	}
	return err
}

func isolationLevel(committed bool) int8 {
	if committed {
		return 1
	}
	return 0
}

// locate returns a place's offset in the partitions that it names. A time after a partition's
// last record gives -1, and an explicit offset is returned as it is.
func (a topicAdmin) locate(ctx context.Context, topic kadm.TopicDetail, p place) (map[int32]int64, error) {
	partitions := partitionsOf(topic)
	switch p.kind {
	case earliestPlace:
		return a.offsets(ctx, partitions, logStart, false)
	case latestPlace:
		return a.offsets(ctx, partitions, logEnd, a.committed)
	case timePlace:
		return a.offsets(ctx, partitions, p.millis, a.committed)
	}
	for _, id := range slices.Sorted(maps.Keys(p.offsets)) {
		if int(id) >= len(partitions) {
			return nil, sql.Errorf(sql.InvalidParameterValue, "topic %q has no partition %d", a.topic, id).
				WithDetail("Its last is %d.", len(partitions)-1)
		}
	}
	found := map[int32]int64{}
	for _, id := range partitions {
		if offset, named := p.offsetIn(id); named {
			found[id] = offset
		}
	}
	return found, nil
}

// locatePresent is like locate, but a time after a partition's last record gives its end.
func (a topicAdmin) locatePresent(ctx context.Context, topic kadm.TopicDetail, p place) (map[int32]int64, error) {
	if p.kind != timePlace {
		return a.locate(ctx, topic, p)
	}
	// The ends come first, so that a record that arrives meanwhile is after them.
	ends, err := a.locate(ctx, topic, place{kind: latestPlace})
	if err != nil {
		return nil, err
	}
	found, err := a.locate(ctx, topic, p)
	for id, offset := range found {
		if offset < 0 {
			found[id] = ends[id]
		}
	}
	return found, err
}

// locateStart is like locatePresent, and refuses offsets at which no reading can start.
func (a topicAdmin) locateStart(ctx context.Context, topic kadm.TopicDetail, p place) (map[int32]int64, error) {
	found, err := a.locatePresent(ctx, topic, p)
	if err != nil || p.kind != offsetsPlace {
		return found, err
	}
	named := slices.Sorted(maps.Keys(found))
	starts, ends, err := a.extent(ctx, named)
	if err != nil {
		return nil, err
	}
	for _, id := range named {
		if found[id] < starts[id] || found[id] > ends[id] {
			return nil, sql.Errorf(sql.InvalidParameterValue, "offset %d is out of range for partition %d of topic %q", found[id], id, a.topic).
				WithDetail("A reading can start at offsets %d to %d.", starts[id], ends[id])
		}
	}
	return found, nil
}

// extent returns the offsets that partitions hold, committed or not.
func (a topicAdmin) extent(ctx context.Context, partitions []int32) (starts, ends map[int32]int64, err error) {
	if starts, err = a.offsets(ctx, partitions, logStart, false); err == nil {
		ends, err = a.offsets(ctx, partitions, logEnd, false)
	}
	return starts, ends, err
}

// cleanupPolicy returns "delete", "compact" or both, or "" if the brokers will not tell.
func (a topicAdmin) cleanupPolicy(ctx context.Context) (string, error) {
	limited, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	request := kmsg.NewPtrDescribeConfigsRequest()
	request.Resources = []kmsg.DescribeConfigsRequestResource{{
		ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: a.topic, ConfigNames: []string{"cleanup.policy"},
	}}
	response, err := request.RequestWith(limited, a.client)
	if err != nil {
		return "", a.explain(ctx, err)
	}
	for _, resource := range response.Resources {
		for _, config := range resource.Configs {
			if config.Name == "cleanup.policy" && config.Value != nil {
				return *config.Value, nil
			}
		}
	}
	return "", nil
}

// explain is for the error of a request that was made on behalf of ctx.
func (a topicAdmin) explain(ctx context.Context, err error) error {
	if err != nil && ctx.Err() != nil {
		return ctx.Err()
	}
	return a.brokers.explain(err)
}
