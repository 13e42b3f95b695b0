package cluster

import (
	"context"
	"fmt"
	"strconv"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/internal/engine"
	"github.com/streamsql/streamsql/sql"
)

// exchangeSource is a task's partition of an exchange's topic. It is a connector.Log whose positions are offsets.
type exchangeSource struct {
	brokers  *brokers
	consumer *consumer
	partition
}

func (*exchangeSource) Bounded() bool { return false }

// Queryable has FLUSH wait for it.
func (*exchangeSource) Queryable() bool { return true }

func (s *exchangeSource) name() string { return strconv.Itoa(int(s.number)) }

// Ends implements connector.Log.
func (s *exchangeSource) Ends(ctx context.Context) (map[string]int64, error) {
	end, err := bound(ctx, s.brokers.admin.ListEndOffsets, s.partition)
	if err != nil {
		return nil, &connector.Outage{Err: fmt.Errorf("cannot find the end of %s: %w", s.partition, err)}
	}
	return map[string]int64{s.name(): end}, nil
}

// Acknowledge implements connector.Acknowledger. Nobody else reads the partition.
func (s *exchangeSource) Acknowledge(ctx context.Context, positions map[string]connector.Position) error {
	if offset := offsetOf(positions[s.name()]); offset > 0 {
		return s.brokers.deleteBefore(ctx, s.partition, offset)
	}
	return nil
}

func offsetOf(p connector.Position) int64 {
	offset, _ := strconv.ParseInt(string(p), 10, 64) // the empty one is the start
	return offset
}

func positionOf(offset int64) connector.Position {
	return connector.Position(strconv.FormatInt(offset, 10))
}

func (s *exchangeSource) Open(ctx context.Context, r connector.Reading) (connector.Reader, error) {
	ends, err := s.Ends(ctx)
	if err != nil {
		return nil, err
	}
	from := offsetOf(r.From[s.name()])
	return &exchangeReader{name: s.name(), tail: s.consumer.follow(s.partition, from), next: from, end: ends[s.name()]}, nil
}

type exchangeReader struct {
	name      string
	tail      *tail
	next, end int64
	// begun says that it has given a chunk. The first may have only to say that there is no backlog.
	begun bool
}

func (r *exchangeReader) Partitions() []connector.Partition {
	return []connector.Partition{{Name: r.name, Size: r.end}}
}

// FixedPartitions implements connector.FixedPartitions.
func (*exchangeReader) FixedPartitions() bool { return true }

func (r *exchangeReader) Next(ctx context.Context, _ int) (connector.Chunk, error) {
	var records [][]byte
	start := r.next
	if r.begun || r.next < r.end {
		taken, next, end, err := r.tail.take(ctx)
		if isLoss(err) {
			return connector.Chunk{}, sql.Errorf(sql.DataCorrupted, "%v", err).WithHint("The brokers have lost records. Drop the view or sink, and create it again.")
		} else if err != nil {
			return connector.Chunk{}, &connector.Outage{Err: err}
		}
		records, r.next, r.end = taken, next, max(r.end, end)
	}
	r.begun = true
	chunk := connector.Chunk{
		Start: positionOf(start), Size: int64(len(records)), CaughtUp: r.next >= r.end,
		After: func(n int) (connector.Position, int64) { return positionOf(start + int64(n)), start + int64(n) },
		Decode: func() (connector.Records, error) {
			return connector.Records{Batch: engine.RecordBatch(records...)}, nil
		},
	}
	for _, record := range records {
		chunk.Bytes += int64(len(record))
	}
	return chunk, nil
}

func (r *exchangeReader) Close() error {
	r.tail.close()
	return nil
}
