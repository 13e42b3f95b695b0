package kafka

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/connector/format/message"
)

// sink is a topic to write to. It outlives its writers, which are replaced after each outage.
type sink struct {
	brokers *brokers
	topic   string
	encoder *message.Encoder
	reject  func(context.Context, []connector.Reject) error

	linger     time.Duration
	batchSize  int
	compressor kgo.Compressor
	// salts is the most partitions that one key may go to.
	salts int

	// The rest is for exactly_once, without which markers is nil.
	markers            *markers
	transactionalID    string
	transactionTimeout timeLimit
}

var compressions = map[string]kgo.CompressionCodec{
	"none": kgo.NoCompression(), "snappy": kgo.SnappyCompression(), "lz4": kgo.Lz4Compression(),
	"zstd": kgo.ZstdCompression(), "gzip": kgo.GzipCompression(),
}

func newSink(config connector.SinkConfig) (connector.Sink, error) {
	o := config.Options
	s := &sink{brokers: readBrokers(o), topic: readTopic(o), reject: config.Reject}
	var err error
	if s.encoder, err = message.NewEncoder(config, s.topic); err != nil {
		return nil, cmp.Or(o.Err(), err)
	}
	s.readDelivery(o, config.ID)
	s.readBatching(o, cmp.Or(config.Budget, 10*time.Millisecond))
	s.readSalting(config)
	s.compressor, err = kgo.DefaultCompressor(compressions[o.OneOf("compression", "snappy", "none", "snappy", "lz4", "zstd", "gzip")])
	if err = cmp.Or(o.Err(), err); err != nil {
		return nil, err
	}
	return s, nil
}

// readDelivery takes the options of transactions also where there are none, since ALTER can
// change the delivery but not remove an option.
func (s *sink) readDelivery(o *connector.Options, id string) {
	s.transactionalID = o.String("transactional_id_prefix", "streamsql-") + id
	s.transactionTimeout.given = o.Duration("transaction_timeout", time.Minute, time.Second, longestTransaction)
	topic := o.String("marker_topic", "streamsql-markers")
	if o.OneOf("delivery", "exactly_once", "exactly_once", "at_least_once") != "exactly_once" {
		return
	}
	if !topicForm.MatchString(topic) || topic == s.topic {
		o.Refuse("marker_topic", "Name a topic other than the one that gets the rows.")
	}
	s.markers = newMarkers(topic, id)
}

// readBatching spends at most half of the budget on gathering rows, and makes a batch as large as
// a modest link carries in the other half.
func (s *sink) readBatching(o *connector.Options, budget time.Duration) {
	const bytesPerSecond = 64 << 20
	s.linger = o.Duration("linger", min(budget/2, 100*time.Millisecond), 0, time.Minute)
	s.batchSize = int(o.Size("batch_size", int64(min(max((budget/2).Seconds()*bytesPerSecond, 16<<10), 1e6)), mostBuffered))
}

func (s *sink) readSalting(config connector.SinkConfig) {
	switch s.salts = config.Options.Int("salt_partitions", 1, 1, math.MaxInt16); {
	case s.salts == 1:
	case !s.encoder.Appends():
		config.Options.Refuse("salt_partitions", "Messages that replace one another must stay in order. It needs envelope = 'append'.")
	case config.Notice != nil:
		config.Notice(fmt.Sprintf("salt_partitions spreads the rows of a hot key over up to %d partitions, which gives up their order", s.salts))
	}
}

// Verify implements connector.Verifier. It is Open, short of claiming the sink and fencing its writer.
func (s *sink) Verify(ctx context.Context) (string, error) {
	p, err := newProducer(s)
	if err != nil {
		return "", err
	}
	defer p.client.Close()
	w, err := s.newWriter(ctx, p)
	if err != nil || s.markers == nil {
		return "", err
	}
	if _, err := openMarkerTopic(ctx, p, s.markers.topic, w.output.replicas); err != nil {
		return "", err
	}
	trial := transaction{producer: p, id: s.transactionalID + "-trial", timeout: &timeLimit{given: s.transactionTimeout.given}}
	return "", trial.fence(ctx)
}

// Open implements connector.Sink.
func (s *sink) Open(ctx context.Context) (connector.Writer, error) {
	p, err := newProducer(s)
	if err != nil {
		return nil, err
	}
	w, err := s.openWriter(ctx, p)
	if err != nil {
		if p.client.Close(); s.markers != nil {
			s.markers.delayed = true
		}
		return nil, err
	}
	return w, nil
}

func (s *sink) openWriter(ctx context.Context, p *producer) (connector.Writer, error) {
	w, err := s.newWriter(ctx, p)
	switch {
	case err != nil:
		return nil, err
	case s.markers == nil:
		return w, p.identify(ctx)
	}
	return newExactWriter(ctx, w)
}

// newWriter returns one whose producer has no id yet.
func (s *sink) newWriter(ctx context.Context, p *producer) (*writer, error) {
	if _, err := s.brokers.describe(ctx, p.client, s.topic, kadm.OpWrite); err != nil {
		return nil, err
	}
	if err := s.encoder.Begin(ctx); err != nil {
		return nil, err
	}
	w := &writer{sink: s, producer: p, output: &outputTopic{name: s.topic}, partitioner: newPartitioner(s.salts)}
	return w, w.refresh(ctx)
}
