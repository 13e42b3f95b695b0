package kafka

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/streamsql/streamsql/internal/park"
)

// brokerPatience is how long a broker may take over a request before it is asked whether it is there,
// and how long over that.
const brokerPatience = 1500 * time.Millisecond

// fetch gives each demand its outcome.
func (f *fetcher) fetch(ctx context.Context, demands []demand, wait time.Duration) {
	byID := make(map[int32]*demand, len(demands))
	for i := range demands {
		byID[demands[i].id] = &demands[i]
	}
	response, err := f.requestRecords(ctx, demands, byID, wait)
	if err == nil && !f.readResponse(response, byID) {
		err = kerr.UnknownTopicOrPartition
	}
	for _, unanswered := range byID {
		unanswered.failed, unanswered.skipped = err, err == nil
	}
	var outOfRange []*demand
	for i := range demands {
		if errors.Is(demands[i].failed, kerr.OffsetOutOfRange) {
			outOfRange = append(outOfRange, &demands[i])
		}
	}
	if len(outOfRange) > 0 {
		f.explainRange(ctx, outOfRange)
	}
}

// requestRecords leaves out the demands that have their outcome already, and deletes them from byID.
func (f *fetcher) requestRecords(ctx context.Context, demands []demand, byID map[int32]*demand, wait time.Duration) (*kmsg.FetchResponse, error) {
	if err := f.checkEpochs(ctx, byID); err != nil {
		return nil, err
	}
	request, topic := kmsg.NewPtrFetchRequest(), kmsg.FetchRequestTopic{Topic: f.topic, TopicID: f.rawID}
	for i := range demands {
		if d := &demands[i]; byID[d.id] != nil {
			p := kmsg.NewFetchRequestTopicPartition()
			p.Partition, p.CurrentLeaderEpoch, p.FetchOffset, p.PartitionMaxBytes = d.id, d.leaderEpoch, d.fetched.offset, int32(d.maxBytes)
			topic.Partitions = append(topic.Partitions, p)
		}
	}
	request.Topics, request.IsolationLevel = []kmsg.FetchRequestTopic{topic}, isolationLevel(f.committed)
	request.ReplicaID, request.SessionEpoch = -1, -1
	request.MinBytes, request.MaxBytes, request.MaxWaitMillis = 1, int32(f.maxBytes), int32(wait.Milliseconds())
	response, err := f.request(ctx, request, wait)
	if err != nil {
		return nil, err
	}
	fetched := response.(*kmsg.FetchResponse)
	return fetched, kerr.ErrorForCode(fetched.ErrorCode)
}

// request tells a slow answer, which it waits for, from a broker that has fallen silent.
func (f *fetcher) request(ctx context.Context, request kmsg.Request, wait time.Duration) (kmsg.Response, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	broker := f.client.Broker(int(f.broker))
	watchdog := time.AfterFunc(wait+brokerPatience, func() {
		for again := true; again; again = park.For(ctx, brokerPatience) {
			limited, done := context.WithTimeout(ctx, brokerPatience)
			if _, err := broker.Request(limited, kmsg.NewPtrApiVersionsRequest()); err != nil {
				cancel(err)
			}
			done()
		}
	})
	defer watchdog.Stop()
	response, err := broker.Request(ctx, request)
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return response, err
}

// readResponse deletes from byID the demands that it finds an answer to. It reports whether
// others may have been left out for the sake of the response's size, or of a quota.
func (f *fetcher) readResponse(response *kmsg.FetchResponse, byID map[int32]*demand) (crowded bool) {
	crowded = response.ThrottleMillis > 0
	for _, topic := range response.Topics {
		for i := range topic.Partitions {
			p := &topic.Partitions[i]
			d := byID[p.Partition]
			if d == nil {
				continue
			}
			delete(byID, p.Partition)
			if d.failed = kerr.ErrorForCode(p.ErrorCode); d.failed != nil {
				continue
			}
			if d.stableEnd, d.openEnd = p.HighWatermark, p.HighWatermark; f.committed && p.LastStableOffset >= 0 {
				d.stableEnd = p.LastStableOffset
			}
			d.scanned = scanBatches(p, d.fetched, d.limit, d.stopMillis)
			// A broker sends the first batch that it finds, whatever its size. If it finds none,
			// compaction has left nothing up to the end. As records would be lost if it were only
			// unable just then, it has to say so twice.
			crowded = crowded || len(p.RecordBatches) > 0
			if !crowded && isCompacted(f.policy) {
				if end := min(d.emptyUpTo, d.stableEnd, d.limit); end > d.next.offset {
					d.next = positionAt(end)
				}
				d.emptyUpTo = d.stableEnd
			} else if len(p.RecordBatches) > 0 {
				d.emptyUpTo = 0
			}
		}
	}
	return crowded
}

// checkEpochs asks a new leader whether its log still has what was read from an earlier one. It
// deletes from byID the demands that cannot go on.
func (f *fetcher) checkEpochs(ctx context.Context, byID map[int32]*demand) error {
	request, topic := kmsg.NewPtrOffsetForLeaderEpochRequest(), kmsg.OffsetForLeaderEpochRequestTopic{Topic: f.topic}
	for _, d := range byID {
		if d.fetched.epoch >= 0 && d.fetched.epoch < d.leaderEpoch && d.checkedEpoch != d.leaderEpoch {
			topic.Partitions = append(topic.Partitions, kmsg.OffsetForLeaderEpochRequestTopicPartition{
				Partition: d.id, CurrentLeaderEpoch: d.leaderEpoch, LeaderEpoch: d.fetched.epoch,
			})
		}
		d.checkedEpoch = d.leaderEpoch
	}
	if len(topic.Partitions) == 0 {
		return nil
	}
	request.ReplicaID, request.Topics = -1, []kmsg.OffsetForLeaderEpochRequestTopic{topic}
	response, err := f.request(ctx, request, 0)
	if err != nil {
		return err
	}
	for _, t := range response.(*kmsg.OffsetForLeaderEpochResponse).Topics {
		for _, p := range t.Partitions {
			switch d := byID[p.Partition]; {
			case d == nil:
			case p.ErrorCode != 0:
				d.failed = kerr.ErrorForCode(p.ErrorCode)
				delete(byID, d.id)
			case p.EndOffset >= 0 && p.EndOffset < d.fetched.offset && p.LeaderEpoch <= d.fetched.epoch:
				d.lost = f.errTruncated(d.id, p.EndOffset, d.fetched.offset)
				delete(byID, d.id)
			}
		}
	}
	return nil
}

// explainRange finds out on which side of their logs some demands were. If it cannot, they are tried again.
func (f *fetcher) explainRange(ctx context.Context, demands []*demand) {
	partitions := make([]int32, len(demands))
	for i, d := range demands {
		partitions[i] = d.id
	}
	starts, ends, err := f.extent(ctx, partitions)
	if err != nil {
		return
	}
	policy, err := f.cleanupPolicy(ctx)
	if err != nil {
		return
	}
	losses := sync.OnceValue(func() []loss { return f.losses(ctx) })
	for _, d := range demands {
		switch start, offset := min(starts[d.id], d.limit), d.fetched.offset; {
		case offset < start && policy == "compact":
			// Nothing but compaction removes from such a topic, so this is a gap like any other.
			d.failed, d.next, d.stableEnd, d.openEnd = nil, positionAt(start), max(d.end, start+1), noLimit
		case offset < start:
			others := slices.DeleteFunc(slices.Clone(losses()), func(l loss) bool { return l.partition == d.id })
			d.lost = f.errRemoved(slices.Insert(others, 0, loss{d.id, offset, start}))
		case offset > ends[d.id]:
			d.lost = f.errTruncated(d.id, ends[d.id], offset)
		}
	}
}
