package kafka

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/connector/format"
	"github.com/streamsql/streamsql/connector/format/message"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

// sampleTopic adds the oldest and the newest values of a topic to a sample.
func sampleTopic(ctx context.Context, c *brokers, topic string, sample *format.Sample) error {
	s := &source{brokers: c, topic: topic, committed: true, divisor: 1}
	defer s.Close()
	admin, err := s.admin()
	if err != nil {
		return err
	}
	detail, err := c.describe(ctx, admin.client, topic, kadm.OpRead)
	if err != nil {
		return err
	}
	return admin.sample(ctx, detail, sample, true)
}

// advise tells of the columns that the newest messages lack. It is worth neither a long wait nor an error.
func (a topicAdmin) advise(ctx context.Context, topic kadm.TopicDetail) {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	for _, notice := range a.decoder.Lacks(func(sample *format.Sample) error { return a.sample(ctx, topic, sample, false) }) {
		a.notice(notice)
	}
}

// sample adds the newest values of each partition to a sample, and maybe the oldest too.
func (a topicAdmin) sample(ctx context.Context, topic kadm.TopicDetail, sample *format.Sample, oldest bool) error {
	starts, ends, err := a.extent(ctx, partitionsOf(topic))
	if err != nil {
		return err
	}
	each := int64(max(format.SampleRecords/max(len(ends), 1), 10))
	newest, more := map[int32]int64{}, map[int32]int64{}
	for id, end := range ends {
		if end > starts[id] {
			newest[id] = max(starts[id], end-each)
		}
		if oldest && end-each > starts[id] {
			more[id] = starts[id]
		}
	}
	if err := a.sampleFrom(ctx, topic, more, each, sample); err != nil {
		return err
	}
	return a.sampleFrom(ctx, topic, newest, each, sample)
}

// sampleFrom adds up to so many values from each of some partitions, in the order of those.
func (a topicAdmin) sampleFrom(ctx context.Context, topic kadm.TopicDetail, offsets map[int32]int64, each int64, sample *format.Sample) (err error) {
	if len(offsets) == 0 {
		return nil
	}
	raw := &source{
		divisor: 1,
		brokers: a.brokers, topic: a.topic, committed: a.committed, clock: time.Now, zone: time.UTC, memo: &memo{Topic: a.topic, ID: idOf(topic), Partitions: len(topic.Partitions)},
		schema: arrow.NewSchema([]arrow.Field{vector.ArrowField("value", sql.Bytea.Type())}, nil),
	}
	config := connector.SourceConfig{Schema: raw.schema, Options: connector.NewOptions(map[string]string{"format": format.Raw})}
	if raw.decoder, err = message.NewDecoder(config, a.topic); err != nil {
		return err
	}
	reading := connector.Reading{Columns: []int{0}, From: map[string]connector.Position{}, UntilNow: true}
	for _, id := range partitionsOf(topic) {
		if offset, ok := offsets[id]; ok {
			reading.From[partitionName(id)] = positionAt(offset).encode(idOf(topic))
		} else {
			reading.Ended = append(reading.Ended, partitionName(id))
		}
	}
	r, err := raw.Open(ctx, reading)
	if err != nil {
		return err
	}
	defer r.Close()
	values, err := takeValues(ctx, r, len(offsets), int(each))
	for _, partition := range values {
		for _, value := range partition {
			sample.AddJSON(value)
		}
	}
	return err
}

// takeValues returns the first values of each partition, of which so many are being read.
func takeValues(ctx context.Context, r connector.Reader, partitions, each int) ([][][]byte, error) {
	const maxBytes = 16 * format.SampleSize
	values, done := make([][][]byte, len(r.Partitions())), map[int]bool{}
	for size, turn := int64(0), 0; len(done) < partitions && size < maxBytes; turn++ {
		chunk, err := r.Next(ctx, turn%len(values))
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		if size += chunk.Bytes; done[chunk.Partition] || chunk.Partition >= len(values) {
			continue
		}
		records, err := chunk.Decode()
		if err != nil {
			return nil, err
		}
		column, taken := records.Batch.Column(0).(*array.LargeBinary), &values[chunk.Partition]
		for row := range min(column.Len(), each-len(*taken)) {
			*taken = append(*taken, column.Value(row))
		}
		if len(*taken) == each || chunk.Last && len(*taken) > 0 {
			done[chunk.Partition] = true
		}
	}
	return values, nil
}
