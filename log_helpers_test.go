package streamsql

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sort"
	"strconv"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

// topic is a connector.Log in memory, of records with the columns at and n.
type topic struct {
	mu         sync.Mutex
	partitions []*topicPartition
	changed    chan struct{}
	down       bool
	compacted  bool
	// doubtful has readers say that they have not caught up, as Kafka's does before it reports an outage.
	doubtful bool
	// readers counts those that are open, and opened all that were.
	readers, opened int
	acknowledged    map[string]connector.Position
	// memos has the one that each source was given.
	memos []string
}

type topicPartition struct {
	records []topicRecord
	// first is the least offset that retention has left, and end the next one.
	first, end int64
	withheld   bool
}

// topicRecord has its times in seconds. One with a negative n cannot be decoded.
type topicRecord struct{ offset, at, n, stamp int64 }

const topicColumns = "(at TIMESTAMPTZ, n BIGINT, WATERMARK FOR at AS at)"

var errTopicDown = &connector.Outage{Err: errors.New("the topic is down")}

func newTopic(partitions int) *topic {
	t := &topic{changed: make(chan struct{})}
	for range partitions {
		t.partitions = append(t.partitions, &topicPartition{})
	}
	return t
}

func (t *topic) connector() connector.Connector {
	return connector.Connector{Name: "topic", NewSource: func(c connector.SourceConfig) (connector.Source, error) {
		c.Options.Lookup("password")
		t.change(func() { t.memos = append(t.memos, c.Memo) })
		return topicSource{t, c.Schema}, nil
	}}
}

func (t *topic) change(do func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	do()
	close(t.changed)
	t.changed = make(chan struct{})
}

// add appends some records, and then leaves a gap as a transaction's marker does.
func (t *topic) add(partition int, records ...topicRecord) {
	t.change(func() {
		p := t.partitions[partition]
		for _, r := range records {
			r.offset = p.end
			p.records, p.end = append(p.records, r), p.end+1
		}
		p.end++
	})
}

// expire removes all records, as retention does.
func (t *topic) expire() {
	t.change(func() {
		for _, p := range t.partitions {
			p.records, p.first = nil, p.end
		}
	})
}

func (t *topic) openReaders() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.readers
}

type topicSource struct {
	*topic
	schema *arrow.Schema
}

func (topicSource) Bounded() bool   { return false }
func (topicSource) Queryable() bool { return true }

const topicMemo = "verified"

func (topicSource) Verify(context.Context) (string, error) { return topicMemo, nil }

func (t *topic) Ends(context.Context) (map[string]int64, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.down {
		return nil, errTopicDown
	}
	ends := map[string]int64{}
	for i, p := range t.partitions {
		ends[strconv.Itoa(i)] = p.end
	}
	return ends, nil
}

func (t *topic) PositionsAt(context.Context, string) (map[string]connector.Position, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	positions := map[string]connector.Position{}
	for i, p := range t.partitions {
		positions[strconv.Itoa(i)] = topicPosition(p.first)
	}
	return positions, nil
}

func (t *topic) Acknowledge(_ context.Context, positions map[string]connector.Position) error {
	t.change(func() { t.acknowledged = positions })
	return nil
}

func topicPosition(offset int64) connector.Position {
	return connector.Position(strconv.FormatInt(offset, 10))
}

func (s topicSource) Open(ctx context.Context, reading connector.Reading) (connector.Reader, error) {
	ends, err := s.Ends(ctx)
	if err != nil {
		return nil, err
	}
	s.change(func() { s.readers, s.opened = s.readers+1, s.opened+1 })
	return &topicReader{topicSource: s, Reading: reading, ends: ends}, nil
}

type topicReader struct {
	topicSource
	connector.Reading
	ends    map[string]int64
	listed  []connector.Partition
	cursors []topicCursor
	turn    int
	wasDown bool
	doubted bool
}

type topicCursor struct {
	next        int64
	told, ended bool
}

func (r *topicReader) Partitions() []connector.Partition {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.list()
	return slices.Clone(r.listed)
}

func (r *topicReader) list() {
	for i, p := range r.partitions {
		if name := strconv.Itoa(i); i == len(r.listed) {
			next, err := strconv.ParseInt(string(r.From[name]), 10, 64)
			if err != nil {
				next = p.first
			}
			r.listed, r.cursors = append(r.listed, connector.Partition{Name: name}), append(r.cursors, topicCursor{next: next})
		}
		r.listed[i].Size = p.end
	}
}

func (r *topicReader) Compacted() bool { return r.compacted }

func (r *topicReader) Close() error {
	r.change(func() { r.readers-- })
	return nil
}

func (r *topicReader) Next(ctx context.Context, lagging int) (connector.Chunk, error) {
	for {
		r.mu.Lock()
		chunk, found, err := r.poll(lagging)
		changed := r.changed
		if r.mu.Unlock(); found || err != nil {
			return chunk, err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return connector.Chunk{}, ctx.Err()
		}
	}
}

func (r *topicReader) poll(lagging int) (_ connector.Chunk, found bool, _ error) {
	if r.down {
		r.wasDown = true
		return connector.Chunk{}, false, errTopicDown
	}
	if r.list(); r.wasDown {
		r.wasDown, r.cursors[0].told = false, false
	}
	if r.doubted != r.doubtful {
		r.doubted, r.cursors[0].told = r.doubtful, false
	}
	if r.turn++; !r.Aligned {
		lagging = r.turn
	}
	for i := range r.cursors {
		index := (lagging + i) % len(r.cursors)
		if c, p := &r.cursors[index], r.partitions[index]; c.next < p.first {
			return connector.Chunk{}, false, fmt.Errorf("offsets %d to %d are gone", c.next, p.first-1)
		} else if !c.ended && (!c.told || c.next < p.end) {
			return r.chunk(index), true, nil
		}
	}
	if r.UntilNow {
		return connector.Chunk{}, false, io.EOF
	}
	return connector.Chunk{}, false, nil
}

func (r *topicReader) chunk(index int) connector.Chunk {
	const most = 500
	c, p := &r.cursors[index], r.partitions[index]
	from := func(offset int64) int {
		return sort.Search(len(p.records), func(i int) bool { return p.records[i].offset >= offset })
	}
	start, end := c.next, p.end
	if r.UntilNow {
		end = r.ends[strconv.Itoa(index)]
	}
	records, caughtUp := p.records[from(start):from(end)], true
	if len(records) > most {
		records, end, caughtUp = records[:most], records[most].offset, false
	}
	c.next, c.told, c.ended = end, true, caughtUp && r.UntilNow
	return connector.Chunk{
		Partition: index, Start: topicPosition(start), Size: end - start, Bytes: 16 * int64(len(records)), CaughtUp: !r.doubtful && caughtUp, Last: c.ended,
		Withheld: p.withheld,
		After: func(n int) (connector.Position, int64) {
			if n == len(records) {
				return topicPosition(end), end
			}
			return topicPosition(records[n-1].offset + 1), records[n-1].offset + 1
		},
		Decode: func() (connector.Records, error) { return r.decode(index, records), nil },
	}
}

func (r *topicReader) decode(partition int, records []topicRecord) (out connector.Records) {
	values := [2][]int64{}
	for row, record := range records {
		values[0], values[1] = append(values[0], record.at*value.Second), append(values[1], record.n)
		if out.Stamps = append(out.Stamps, record.stamp*value.Second); record.n < 0 {
			out.Faults = append(out.Faults, connector.Fault{Row: row, Column: connector.WholeRecord, Err: errors.New("it is garbled")})
		}
	}
	var (
		fields  []arrow.Field
		columns []arrow.Array
	)
	for _, column := range r.Columns {
		b := vector.NewBuilder([]sql.Type{sql.TimestampTZ.Type(), sql.BigInt.Type()}[column], len(records))
		b.Ints = append(b.Ints, values[column]...)
		fields, columns = append(fields, r.schema.Field(column)), append(columns, b.Finish().Arrow())
	}
	out.Batch = array.NewRecordBatch(arrow.NewSchema(fields, nil), columns, int64(len(records)))
	out.Locate = func(row int) (string, []byte) { return fmt.Sprint(partition, "@", records[row].offset), nil }
	return out
}
