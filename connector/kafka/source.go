package kafka

import (
	"cmp"
	"context"
	"encoding/json"
	"sync"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/connector/format"
	"github.com/streamsql/streamsql/connector/format/message"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

// source is a topic that a stream or table reads.
type source struct {
	name  string
	table bool

	brokers *brokers
	topic   string
	// group is the consumer group that is told of positions, or "".
	group     string
	committed bool
	// Its partitions are those whose numbers leave the remainder.
	remainder, divisor int32
	start              place
	stop               *place

	schema   *arrow.Schema
	metadata map[int]metadataColumn
	decoder  *message.Decoder
	zone     *time.Location
	clock    func() time.Time
	notice   func(string) // may be nil

	mu   sync.Mutex
	memo *memo
	// client is for all but readings, which have their own. It is made when first needed.
	client *kgo.Client
	closed bool
}

func newSource(c connector.SourceConfig) (_ connector.Source, err error) {
	o := c.Options
	s := &source{
		brokers: readBrokers(o), topic: readTopic(o), group: o.String("group_id", "streamsql-"+c.Name),
		committed: o.OneOf("isolation_level", "read_committed", "read_committed", "read_uncommitted") == "read_committed",
		schema:    c.Schema, clock: c.Clock, name: c.Name, table: c.Table, notice: c.Notice, divisor: 1,
	}
	if s.clock == nil {
		s.clock = time.Now
	}
	if s.zone, err = value.LoadZone(cmp.Or(c.TimeZone, "UTC")); err != nil {
		return nil, err
	}
	s.readBounds(o)
	if err := o.Err(); err != nil {
		return nil, err
	}
	if s.metadata, err = readMetadataColumns(c); err != nil {
		return nil, err
	}
	if c.Memo != "" {
		if s.memo, err = decodeMemo(c.Memo); err != nil {
			return nil, err
		}
		c.Memo = s.memo.Format
	}
	if s.decoder, err = message.NewDecoder(c, s.topic); err != nil {
		return nil, err
	}
	return s, o.Err()
}

func (s *source) readBounds(o *connector.Options) {
	var ok bool
	if s.start, ok = parsePlace(o.String("start", "earliest"), s.zone); !ok {
		o.Refuse("start", placeForms)
	}
	if text, given := o.Lookup("stop"); given {
		stop, ok := parsePlace(text, s.zone)
		if s.stop = &stop; !ok {
			o.Refuse("stop", placeForms)
		} else if stop.precedes(s.start) {
			o.Refuse("stop", "It is before the start.")
		}
	}
}

func infer(ctx context.Context, c connector.SourceConfig) (*arrow.Schema, error) {
	b, topic := readBrokers(c.Options), readTopic(c.Options)
	if err := c.Options.Err(); err != nil {
		return nil, err
	}
	if err := checkOptionNames(c); err != nil {
		return nil, err
	}
	return message.Infer(ctx, c, topic, func(sample *format.Sample) error { return sampleTopic(ctx, b, topic, sample) })
}

// checkOptionNames refuses an option that would be unknown whatever the columns are, so that
// a misspelt one is not first seen as the registry's error.
func checkOptionNames(c connector.SourceConfig) error {
	options, text := *c.Options, sql.Text.Type()
	c.Options, c.Schema = &options, arrow.NewSchema([]arrow.Field{vector.ArrowField("key", text), vector.ArrowField("value", text)}, nil)
	if c.Table {
		c.Key = []int{0}
	}
	if s, _ := newSource(c); s == nil { // the real columns may fare better
		return nil
	}
	return options.Check()
}

func (s *source) Bounded() bool { return s.stop != nil }

// Queryable implements connector.Queryable.
func (*source) Queryable() bool { return true }

// Verify implements connector.Verifier.
func (s *source) Verify(ctx context.Context) (string, error) {
	if s.memo != nil && s.memo.Topic != s.topic {
		return "", sql.Errorf(sql.FeatureNotSupported, `option "topic" cannot be changed in place`).
			WithDetail("The stored offsets are those of topic %q.", s.memo.Topic).WithHint("Create another stream or table for the new topic.")
	}
	admin, err := s.admin()
	if err != nil {
		return "", err
	}
	topic, err := s.brokers.describe(ctx, admin.client, s.topic, kadm.OpRead)
	if err != nil {
		return "", err
	}
	if err := s.decoder.Verify(ctx); err != nil {
		return "", err
	}
	m, err := admin.resolve(ctx, topic, s.memo)
	if err != nil {
		return "", err
	}
	m.Format = s.decoder.Memo()
	if s.notice != nil {
		admin.advise(ctx, topic)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.memo = m
	stored, err := json.Marshal(m)
	return string(stored), err
}

// boundsIn returns the memo that holds for the topic as it is now.
func (a topicAdmin) boundsIn(ctx context.Context, topic kadm.TopicDetail) (m *memo, err error) {
	a.mu.Lock()
	m = a.memo
	a.mu.Unlock()
	if m == nil {
		if m, err = a.resolve(ctx, topic, nil); err != nil {
			return nil, err
		}
		a.mu.Lock()
		a.memo = cmp.Or(a.memo, m)
		m = a.memo
		a.mu.Unlock()
	}
	switch {
	case m.describes(topic):
		return m, nil
	case m.Stop != nil:
		return nil, sql.Errorf(sql.ObjectNotInPrerequisiteState, "topic %q was deleted and created again after the stop was set", a.topic).
			WithHint("Set the option stop again, to find it in the new topic.")
	}
	// All of a new topic is after the start.
	return &memo{Partitions: len(topic.Partitions)}, nil
}

// Ends implements connector.Log.
func (s *source) Ends(ctx context.Context) (map[string]int64, error) {
	admin, topic, err := s.lookUp(ctx)
	if err != nil {
		return nil, err
	}
	bounds, err := admin.boundsIn(ctx, topic)
	if err != nil {
		return nil, err
	}
	offsets, err := admin.locate(ctx, topic, place{kind: latestPlace})
	if err != nil {
		return nil, err
	}
	var stops map[int32]int64
	if bounds.Stop != nil && bounds.Stop.Millis != 0 {
		if stops, err = admin.offsets(ctx, partitionsOf(topic), bounds.Stop.Millis, s.committed); err != nil {
			return nil, err
		}
	}
	ends := make(map[string]int64, len(offsets))
	for id, end := range offsets {
		limit, millis := bounds.stop(id)
		if millis != 0 && stops[id] >= 0 {
			limit = stops[id]
		}
		if s.owns(id) {
			ends[partitionName(id)] = min(end, limit)
		}
	}
	return ends, nil
}

// PositionsAt implements connector.Seekable.
func (s *source) PositionsAt(ctx context.Context, text string) (map[string]connector.Position, error) {
	p, ok := parsePlace(text, s.zone)
	if !ok {
		return nil, sql.Errorf(sql.InvalidParameterValue, "invalid place in a topic: %q", text).WithHint(placeForms)
	}
	admin, topic, err := s.lookUp(ctx)
	if err != nil {
		return nil, err
	}
	offsets, err := admin.locateStart(ctx, topic, p)
	if err != nil {
		return nil, err
	}
	positions := make(map[string]connector.Position, len(offsets))
	for id, offset := range offsets {
		if s.owns(id) {
			positions[partitionName(id)] = positionAt(offset).encode(idOf(topic))
		}
	}
	return positions, nil
}

// admin returns the means to ask the brokers on behalf of no reading.
func (s *source) admin() (_ topicAdmin, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		err = kgo.ErrClientClosed
	} else if s.client == nil {
		s.client, err = s.brokers.NewClient()
	}
	return topicAdmin{s, s.client}, err
}

// lookUp returns the topic as it is now, and the means to ask more.
func (s *source) lookUp(ctx context.Context) (admin topicAdmin, topic kadm.TopicDetail, err error) {
	if admin, err = s.admin(); err == nil {
		topic, err = admin.layout(ctx)
	}
	return admin, topic, err
}

// Close implements io.Closer.
func (s *source) Close() error {
	s.mu.Lock()
	client := s.client
	s.client, s.closed = nil, true
	s.mu.Unlock()
	if client != nil {
		client.Close()
	}
	return nil
}
