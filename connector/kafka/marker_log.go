package kafka

import (
	"context"
	"maps"
	"sync"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// markerLog reads the first partition of a marker topic.
//
// It sees all messages, and tells the committed ones by the control records that follow them.
// With read_committed, one sink that had crashed in a transaction would hide the markers of all
// others until that timed out.
type markerLog struct {
	producer *producer
	topic    *outputTopic
}

// search returns the last value of a key, not counting transactions that are open or aborted, and
// the end of the log. It goes backwards, and no further than an offset.
func (l markerLog) search(ctx context.Context, key string, from int64) (value []byte, end int64, err error) {
	const earliest, latest = -2, -1
	start, err := l.offset(ctx, earliest)
	if err != nil {
		return nil, 0, err
	}
	if end, err = l.offset(ctx, latest); err != nil {
		return nil, 0, err
	}
	if from <= end { // or else the topic has been made anew
		start = max(start, from)
	}
	outcomes := map[int64]bool{}
	for high, span := end, int64(256); high > start && value == nil && err == nil; high, span = high-span, span*2 {
		value, err = l.searchSpan(ctx, key, max(start, high-span), high, outcomes)
	}
	return value, end, err
}

// searchSpan is search from one offset up to another. The outcomes say of each producer whether
// the first transaction to end after the span is committed; it leaves them as of the span's start.
func (l markerLog) searchSpan(ctx context.Context, key string, from, to int64, outcomes map[int64]bool) (value []byte, err error) {
	var undecided *kgo.Record
	first := map[int64]bool{}
	err = l.each(ctx, from, to, func(r *kgo.Record) {
		switch {
		case r.Attrs.IsControl():
			var control kmsg.ControlRecordKey
			committed := control.ReadFrom(r.Key) == nil && control.Type == kmsg.ControlRecordKeyTypeCommit
			if _, seen := first[r.ProducerID]; !seen {
				first[r.ProducerID] = committed
			}
			if undecided != nil && undecided.ProducerID == r.ProducerID {
				if committed {
					value = undecided.Value
				}
				undecided = nil
			}
		case string(r.Key) != key:
		case r.Attrs.IsTransactional():
			undecided = r
		default:
			value = r.Value
		}
	})
	if undecided != nil && outcomes[undecided.ProducerID] {
		value = undecided.Value
	}
	maps.Copy(outcomes, first)
	return value, err
}

// ask persists with a call to the partition's leader.
func (l markerLog) ask(ctx context.Context, call func(context.Context, *kgo.Broker) error) error {
	again := false
	return persist(ctx, func(ctx context.Context) error {
		if again {
			if err := l.producer.locate(ctx, l.topic); err != nil {
				return err
			}
		}
		again = true
		leader := l.topic.partitions[0].leader
		if leader < 0 {
			return kerr.LeaderNotAvailable
		}
		return call(ctx, l.producer.client.Broker(int(leader)))
	})
}

func (l markerLog) offset(ctx context.Context, which int64) (offset int64, err error) {
	req, part := kmsg.NewPtrListOffsetsRequest(), kmsg.NewListOffsetsRequestTopicPartition()
	part.Timestamp = which
	req.Topics = []kmsg.ListOffsetsRequestTopic{{Topic: l.topic.name, Partitions: []kmsg.ListOffsetsRequestTopicPartition{part}}}
	err = l.ask(ctx, func(ctx context.Context, leader *kgo.Broker) error {
		resp, err := req.RequestWith(ctx, leader)
		if err != nil {
			return err
		}
		if len(resp.Topics) != 1 || len(resp.Topics[0].Partitions) != 1 {
			return kerr.UnknownServerError
		}
		offset = resp.Topics[0].Partitions[0].Offset
		return kerr.ErrorForCode(resp.Topics[0].Partitions[0].ErrorCode)
	})
	return offset, err
}

// each visits the records from one offset up to another.
func (l markerLog) each(ctx context.Context, from, to int64, visit func(*kgo.Record)) (err error) {
	for err == nil && from < to {
		err = l.ask(ctx, func(ctx context.Context, leader *kgo.Broker) error {
			records, next, err := l.fetch(ctx, leader, from)
			if err != nil {
				return err
			}
			for _, r := range records {
				if r.Offset < to {
					visit(r)
				}
			}
			from = next
			return nil
		})
	}
	return err
}

// markerDecompressor is shared, since it has no pool and gives each batch memory of its own.
var markerDecompressor = sync.OnceValue(func() kgo.Decompressor { return newDecompressor() })

func (l markerLog) fetch(ctx context.Context, leader *kgo.Broker, from int64) (records []*kgo.Record, next int64, err error) {
	req, part := kmsg.NewPtrFetchRequest(), kmsg.NewFetchRequestTopicPartition()
	part.FetchOffset, part.PartitionMaxBytes = from, 1<<20
	req.Topics = []kmsg.FetchRequestTopic{{Topic: l.topic.name, Partitions: []kmsg.FetchRequestTopicPartition{part}}}
	resp, err := req.RequestWith(ctx, leader)
	if err != nil {
		return nil, 0, err
	}
	if len(resp.Topics) != 1 || len(resp.Topics[0].Partitions) != 1 {
		return nil, 0, kerr.UnknownServerError
	}
	fetched, next := kgo.ProcessFetchPartition(kgo.ProcessFetchPartitionOpts{KeepControlRecords: true, Offset: from, Topic: l.topic.name},
		&resp.Topics[0].Partitions[0], markerDecompressor(), nil)
	if fetched.Err == nil && next <= from {
		return nil, 0, kerr.OffsetNotAvailable // a new leader has yet to catch up
	}
	return fetched.Records, next, fetched.Err
}
