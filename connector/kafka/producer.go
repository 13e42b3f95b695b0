package kafka

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/connector/format/message"
	"github.com/streamsql/streamsql/internal/fork"
)

const (
	// mostBuffered bounds the batches of all partitions together, but for one larger message.
	mostBuffered = 16 << 20
	// largestBatch leaves room in the 100 MiB over which a broker hangs up without a word.
	largestBatch = 80 << 20
)

// producer gathers messages in a batch for each partition, and sends the batches in rounds.
//
// A partition has one batch under way at most. So a batch that the broker refuses has taken no
// sequence number, and its halves can follow in order and in the same transaction. The producer
// of kgo cannot do that, short of aborting and of our keeping all that a transaction holds. Its
// commits also take about twice as long in BenchmarkSinkIntegration.
type producer struct {
	brokers    *brokers
	client     *kgo.Client
	compressor kgo.Compressor
	batchSize  int
	// upserts says that a message replaces the one before it with its key.
	upserts bool

	// id is -1 until the brokers have given one.
	id    int64
	epoch int16
	// transaction is nil for messages outside of any.
	transaction *transaction

	// waiting has the partitions whose batch is not empty, and buffered is the size of those.
	waiting  []*outputPartition
	buffered int
	rejects  []connector.Reject
	tally    batchTally
	scratch  bytes.Buffer
}

func newProducer(s *sink) (*producer, error) {
	versions := kversion.Stable()
	// The last that leave a transaction's partitions and epoch to us, and know topics by name.
	for key, most := range map[kmsg.Key]int16{kmsg.Produce: 11, kmsg.AddPartitionsToTxn: 3, kmsg.EndTxn: 4, kmsg.Fetch: 12} {
		versions.SetMaxKeyVersion(key.Int16(), most)
	}
	// The client's own retries would use up all patience on a broker that is plainly gone.
	client, err := s.brokers.NewClient(kgo.MaxVersions(versions), kgo.RequiredAcks(kgo.AllISRAcks()), kgo.RequestRetries(1))
	return &producer{brokers: s.brokers, client: client, compressor: s.compressor, batchSize: s.batchSize, upserts: s.encoder.Upserts(), id: -1, epoch: -1}, err
}

// identify gets an id by which the brokers know a batch that is sent twice.
func (p *producer) identify(ctx context.Context) error {
	err := persist(ctx, func(ctx context.Context) error {
		return p.requestID(ctx, p.client, kmsg.NewPtrInitProducerIDRequest())
	})
	return p.explain(err, "cannot get a producer id")
}

func (p *producer) requestID(ctx context.Context, from kmsg.Requestor, req *kmsg.InitProducerIDRequest) error {
	resp, err := req.RequestWith(ctx, from)
	if err != nil {
		return err
	}
	p.id, p.epoch = resp.ProducerID, resp.ProducerEpoch
	return kerr.ErrorForCode(resp.ErrorCode)
}

// hasRoom reports whether a message can be added without a flush.
func (p *producer) hasRoom(to *outputPartition, m message.Message) bool {
	size := len(m.Key) + len(m.Value) + recordOverhead
	return (to.batch.count == 0 || batchOverhead+len(to.batch.records)+size <= p.batchSize) && p.buffered+size <= mostBuffered
}

func (p *producer) add(to *outputPartition, m message.Message) {
	if to.batch.count == 0 {
		p.waiting = append(p.waiting, to)
	}
	p.buffered += to.batch.add(m)
}

// refuse leaves a message out.
func (p *producer) refuse(to *outputPartition, m message.Message, reason error) {
	record := m.Value
	if record == nil {
		record = m.Key
	}
	p.rejects = append(p.rejects, connector.Reject{Place: to.String(), Record: bytes.Clone(record), Err: reason})
}

// flush returns once each message is either with the brokers or among the rejects.
func (p *producer) flush(ctx context.Context) error {
	if p.transaction != nil {
		if err := p.transaction.enlist(ctx, p.waiting); err != nil {
			return err
		}
	}
	for len(p.waiting) > 0 {
		for _, to := range p.waiting {
			p.seal(to)
		}
		if err := p.deliver(ctx); err != nil {
			return err
		}
		for _, to := range p.waiting {
			if err := p.advance(to); err != nil {
				return err
			}
		}
		p.waiting = slices.DeleteFunc(p.waiting, func(to *outputPartition) bool { return to.batch.count == 0 })
	}
	p.buffered = 0
	return nil
}

// deliver sends the sealed batches until each is either taken or refused.
func (p *producer) deliver(ctx context.Context) error {
	left := slices.DeleteFunc(slices.Clone(p.waiting), func(to *outputPartition) bool { return to.err != nil })
	again := false
	err := persist(ctx, func(ctx context.Context) error {
		if again {
			for _, topic := range topicsOf(left) {
				if err := p.locate(ctx, topic); err != nil {
					return err
				}
			}
		}
		p.send(ctx, left)
		for _, to := range left {
			if again && isRefusal(to.err) {
				// The batch may have been taken before, and so it must not be split.
				return &connector.Outage{Err: to.err}
			}
		}
		again = true
		if left = slices.DeleteFunc(left, func(to *outputPartition) bool { return to.err == nil || isRefusal(to.err) }); len(left) > 0 {
			return left[0].err
		}
		return nil
	})
	if err != nil {
		return p.explain(err, "cannot write to %v", left[0])
	}
	return nil
}

// send makes one request of each leader, all at once, and leaves the answers in the partitions.
func (p *producer) send(ctx context.Context, partitions []*outputPartition) {
	byLeader := map[int32][]*outputPartition{}
	for _, to := range partitions {
		if to.err = kerr.LeaderNotAvailable; to.leader >= 0 {
			byLeader[to.leader] = append(byLeader[to.leader], to)
		}
	}
	var requests fork.Group
	for leader, led := range byLeader {
		requests.Go(func() { p.sendTo(ctx, p.client.Broker(int(leader)), led) })
	}
	requests.Wait()
}

func (p *producer) sendTo(ctx context.Context, leader *kgo.Broker, partitions []*outputPartition) {
	req := kmsg.NewPtrProduceRequest()
	if req.TimeoutMillis = int32(patience.Milliseconds() / 2); p.transaction != nil {
		req.TransactionID = &p.transaction.id
	}
	topics := topicsOf(partitions)
	for _, topic := range topics {
		req.Topics = append(req.Topics, kmsg.ProduceRequestTopic{Topic: topic.name})
	}
	for _, to := range partitions {
		topic := &req.Topics[slices.Index(topics, to.topic)]
		topic.Partitions = append(topic.Partitions, kmsg.ProduceRequestTopicPartition{Partition: to.number, Records: to.sealed})
	}
	resp, err := req.RequestWith(ctx, leader)
	type place struct {
		topic     string
		partition int32
	}
	answers := make(map[place]error, len(partitions))
	for i := 0; err == nil && i < len(resp.Topics); i++ {
		for _, answer := range resp.Topics[i].Partitions {
			answers[place{resp.Topics[i].Topic, answer.Partition}] = brokerError(answer.ErrorCode, answer.ErrorMessage)
		}
	}
	for _, to := range partitions {
		var answered bool
		if to.err, answered = answers[place{to.topic.name, to.number}]; !answered {
			to.err = cmp.Or[error](err, kerr.UnknownServerError)
		}
	}
}

// advance replaces a partition's batch, which has been taken or refused, with its next one.
func (p *producer) advance(to *outputPartition) error {
	switch {
	case to.err == nil:
		if p.id >= 0 {
			to.sequence = (to.sequence + to.batch.count) & (1<<31 - 1)
		}
		if !to.topic.internal {
			p.tally.add(batchOverhead+len(to.batch.records), len(to.sealed), p.batchSize)
		}
	case to.topic.internal:
		return fmt.Errorf("cannot write to %v: %w", to, to.err)
	case to.batch.count == 1:
		p.replace(to, to.batch.messages()[0])
	default:
		if errors.Is(to.err, kerr.MessageTooLarge) {
			p.batchSize = min(p.batchSize, len(to.sealed)*3/4)
		}
		first, second := to.batch.halves()
		to.later = append(to.later, second, first)
	}
	to.next()
	return nil
}

// replace rejects the only message of a partition's batch. If that is an upsert, the value that its
// key has is no longer true, and so a tombstone takes its place.
func (p *producer) replace(to *outputPartition, m message.Message) {
	if to.batch.standsIn {
		return
	}
	if p.refuse(to, m, to.err); p.upserts && m.Value != nil {
		tombstone := outputBatch{standsIn: true}
		tombstone.add(message.Message{Key: m.Key})
		to.later = append(to.later, tombstone)
	}
}

// isRefusal reports whether an error lies with some of a batch's messages, and not with the
// producer or the topic.
func isRefusal(err error) bool {
	return errors.Is(err, kerr.MessageTooLarge) || errors.Is(err, kerr.RecordListTooLarge) || errors.Is(err, kerr.InvalidRecord)
}
