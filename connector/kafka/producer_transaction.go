package kafka

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/sql"
)

// transaction is a producer's dealings with its coordinator.
//
// It names its partitions to the coordinator itself, which every version of Kafka allows. Since
// KIP-890 a broker would do so, but it waits 20 ms whenever the transaction before is still being
// completed. The other gain of KIP-890, that a stray request cannot reach into a later
// transaction, is had by never going on after a doubt: the next writer has a new epoch.
type transaction struct {
	producer *producer
	id       string
	timeout  *timeLimit
	// coordinator is nil while it is unknown.
	coordinator *kgo.Broker
	// members are the partitions of the open transaction.
	members []*outputPartition
	began   time.Time
}

const longestTransaction = 24 * time.Hour

// timeLimit is how long a sink's transactions may be open. A step cannot be split, so one that
// takes longer would be aborted each time, unless the next writer asked for more.
type timeLimit struct {
	given time.Duration
	// granted is what the latest writer has, and wanted what the next is to ask for, if more than given.
	granted, wanted time.Duration
}

// fence gives the producer a new epoch. When it returns, any earlier transaction has been
// committed or aborted in all of its partitions.
func (t *transaction) fence(ctx context.Context) error {
	req := kmsg.NewPtrInitProducerIDRequest()
	req.TransactionalID = &t.id
	limit := t.timeout
	least := max(limit.given, min(limit.granted, limit.wanted))
	for asked := max(least, limit.wanted); ; asked = least + ((asked - least) / 2).Truncate(time.Second) {
		req.TransactionTimeoutMillis = int32(asked.Milliseconds())
		switch err := t.ask(ctx, func(ctx context.Context) error { return t.producer.requestID(ctx, t.coordinator, req) }); {
		case err == nil:
			limit.granted = asked
			return nil
		case !errors.Is(err, kerr.InvalidTransactionTimeout):
			return t.producer.explain(err, "cannot use transactional id %q", t.id)
		case asked == least:
			limit.granted = 0
			return sql.Errorf(sql.InvalidParameterValue, "transaction_timeout is %v, which is above the brokers' transaction.max.timeout.ms", asked)
		}
	}
}

// enlist adds to the transaction those of some partitions that are not yet in it.
func (t *transaction) enlist(ctx context.Context, partitions []*outputPartition) error {
	req := kmsg.NewPtrAddPartitionsToTxnRequest()
	req.TransactionalID, req.ProducerID, req.ProducerEpoch = t.id, t.producer.id, t.producer.epoch
	for _, to := range partitions {
		if to.enlisted {
			continue
		}
		if n := len(req.Topics); n == 0 || req.Topics[n-1].Topic != to.topic.name {
			req.Topics = append(req.Topics, kmsg.AddPartitionsToTxnRequestTopic{Topic: to.topic.name})
		}
		topic := &req.Topics[len(req.Topics)-1]
		topic.Partitions = append(topic.Partitions, to.number)
		if len(t.members) == 0 {
			t.began = time.Now()
		}
		to.enlisted, t.members = true, append(t.members, to)
	}
	if len(req.Topics) == 0 {
		return nil
	}
	err := t.ask(ctx, func(ctx context.Context) error {
		resp, err := req.RequestWith(ctx, t.coordinator)
		if err != nil {
			return err
		}
		for _, topic := range resp.Topics {
			for _, p := range topic.Partitions {
				if p.ErrorCode != 0 && (err == nil || errors.Is(err, kerr.OperationNotAttempted)) {
					err = fmt.Errorf("topic %q: %w", topic.Topic, kerr.ErrorForCode(p.ErrorCode))
				}
			}
		}
		return err
	})
	return t.producer.explain(err, "cannot begin a transaction")
}

func (t *transaction) commit(ctx context.Context) error {
	err := t.end(ctx, true)
	if err == nil {
		t.timeout.wanted = 0
	}
	return t.producer.explain(err, "cannot commit")
}

// abort spares consumers the wait for an open transaction to time out, if that is soon done.
func (t *transaction) abort() {
	if limit := t.timeout; len(t.members) > 0 && time.Since(t.began) >= limit.granted {
		limit.wanted = min(4*limit.granted, longestTransaction)
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = t.end(ctx, false)
	t.members = nil
}

func (t *transaction) end(ctx context.Context, commit bool) error {
	if len(t.members) == 0 {
		return nil
	}
	req := kmsg.NewPtrEndTxnRequest()
	req.TransactionalID, req.ProducerID, req.ProducerEpoch, req.Commit = t.id, t.producer.id, t.producer.epoch, commit
	err := t.ask(ctx, func(ctx context.Context) error {
		resp, err := req.RequestWith(ctx, t.coordinator)
		if err != nil {
			// Were it sent again, the first might yet arrive, and end the next transaction halfway.
			return &connector.Outage{Err: fmt.Errorf("the outcome is unknown: %w", err)}
		}
		return kerr.ErrorForCode(resp.ErrorCode)
	})
	if err != nil {
		return err
	}
	for _, to := range t.members {
		to.enlisted = false
	}
	t.members = t.members[:0]
	return nil
}

// ask persists with a call to the coordinator, which it follows from broker to broker.
func (t *transaction) ask(ctx context.Context, call func(context.Context) error) error {
	return persist(ctx, func(ctx context.Context) error {
		if t.coordinator == nil {
			if err := t.findCoordinator(ctx); err != nil {
				return err
			}
		}
		err := call(ctx)
		if err != nil && ctx.Err() == nil && !errors.Is(err, kerr.ConcurrentTransactions) {
			t.coordinator = nil
		}
		return err
	})
}

func (t *transaction) findCoordinator(ctx context.Context) error {
	const ofTransactions = 1
	req := kmsg.NewPtrFindCoordinatorRequest()
	req.CoordinatorType, req.CoordinatorKey = ofTransactions, t.id
	resp, err := req.RequestWith(ctx, t.producer.client)
	if err != nil {
		return err
	}
	if err := kerr.ErrorForCode(resp.ErrorCode); err != nil {
		return err
	}
	t.coordinator = t.producer.client.Broker(int(resp.NodeID))
	return nil
}
