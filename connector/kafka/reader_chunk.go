package kafka

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/internal/vector"
)

// projection is the columns of a reading.
type projection struct {
	*source
	id      topicID
	columns []int
	// stored are those of the columns that are not METADATA.
	stored []int
	result *arrow.Schema
	// none is the batch of a chunk without records.
	none arrow.RecordBatch
}

func (s *source) project(id topicID, columns []int) (*projection, error) {
	p := &projection{source: s, id: id, columns: columns}
	var fields []arrow.Field
	var empty []arrow.Array
	for _, column := range columns {
		t, err := vector.TypeOf(s.schema.Field(column))
		if err != nil {
			return nil, err
		}
		fields, empty = append(fields, s.schema.Field(column)), append(empty, vector.NewBuilder(t, 0).Finish().Arrow())
		if _, isMetadata := s.metadata[column]; !isMetadata {
			p.stored = append(p.stored, column)
		}
	}
	p.result = arrow.NewSchema(fields, nil)
	p.none = array.NewRecordBatch(p.result, empty, 0)
	return p, nil
}

// chunk is the records of a partition between two positions. Its first and last batch may have others.
type chunk struct {
	*projection
	partition  int32
	start, end position
	batches    []recordBatch

	// shown is for locate. Most chunks never need it, and the others often do many times.
	show  sync.Once
	shown batchRecords
}

func (c *chunk) read(into *batchRecords) error {
	into.reserve(int(min(c.end.offset-c.start.offset, 2*chunkRecords)))
	for _, b := range c.batches {
		if err := into.add(b, c.start.offset, c.end.offset); err != nil {
			return c.errUnreadable(c.partition, b.first(), err)
		}
	}
	return nil
}

func (c *chunk) decode(ctx context.Context) (connector.Records, error) {
	if len(c.batches) == 0 {
		return connector.Records{Batch: c.none}, nil
	}
	records := spareRecords.Get().(*batchRecords)
	defer spareRecords.Put(records)
	defer records.release()
	if err := c.read(records); err != nil {
		return connector.Records{}, err
	}
	rows, err := c.decoder.Decode(ctx, records.keys, records.values, c.stored)
	if err != nil {
		return connector.Records{}, err
	}
	n, columns := len(records.offsets), make([]arrow.Array, len(c.columns))
	for i, column := range c.columns {
		metadata, isMetadata := c.metadata[column]
		if !isMetadata {
			columns[i], rows.Columns = rows.Columns[0], rows.Columns[1:]
			continue
		}
		f := &metadataFiller{Builder: vector.NewBuilder(metadata.Type, n), chunk: c, records: records, column: column}
		metadata.fill(f)
		columns[i], rows.Faults = f.Finish().Arrow(), append(rows.Faults, f.faults...)
	}
	slices.SortStableFunc(rows.Faults, func(a, b connector.Fault) int { return cmp.Compare(a.Row, b.Row) })
	stamps := make([]int64, n)
	for i, millis := range records.millis {
		stamps[i] = min(max(millis, 0), lastMillis) * 1000
	}
	return connector.Records{
		Batch: array.NewRecordBatch(c.result, columns, int64(n)), Faults: rows.Faults, Weights: rows.Weights, Stamps: stamps, Locate: c.locate,
	}, nil
}

func (c *chunk) locate(row int) (place string, record []byte) {
	c.show.Do(func() { _ = c.read(&c.shown) }) // decode has read the same
	if record = c.shown.values[row]; record == nil {
		record = c.shown.keys[row]
	}
	return fmt.Sprintf("%s[%d]@%d", c.topic, c.partition, c.shown.offsets[row]), bytes.Clone(record)
}

// after implements connector.Chunk.After.
func (c *chunk) after(n int) (connector.Position, int64) {
	at := c.positionAfter(n)
	return at.encode(c.id), at.offset
}

func (c *chunk) positionAfter(n int) position {
	// previous is the last batch that has some of the n records, and taken how many.
	var previous recordBatch
	var taken int
	for _, b := range c.batches {
		count := c.countIn(b)
		if n > 0 && count > 0 {
			previous, taken = b, min(n, count)
		}
		switch n -= count; {
		case n >= 0:
		case previous == nil:
			return c.start
		case previous.isWhole():
			return position{max(previous.first(), c.start.offset) + int64(taken), previous.epoch()}
		default:
			return position{c.offsetsIn(previous)[taken-1] + 1, previous.epoch()}
		}
	}
	return c.end
}

// countIn returns how many of a batch's records are the chunk's, if it can from the header.
func (c *chunk) countIn(b recordBatch) int {
	first, end := b.first(), b.end().offset
	switch {
	case first >= c.start.offset && end <= c.end.offset:
		return b.count()
	case b.isWhole():
		return int(min(end, c.end.offset) - max(first, c.start.offset))
	}
	return len(c.offsetsIn(b))
}

func (c *chunk) offsetsIn(b recordBatch) []int64 {
	var r batchRecords
	defer r.release()
	_ = r.add(b, c.start.offset, c.end.offset) // decode reports it
	return r.offsets
}
