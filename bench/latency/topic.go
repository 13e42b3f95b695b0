package main

import (
	"context"
	"strconv"
	"sync"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/connector/format"
)

// topic is a log with one partition, which holds each event from the moment that it is due. It
// is a function of the clock, so nothing that the engine does can hold its producer up.
type topic struct {
	schedule
	keys int64

	schema  *arrow.Schema
	decoder *format.Decoder

	// start is set before started is closed.
	start   time.Time
	started chan struct{}

	mu sync.Mutex
	// end is the number of events that it will ever have, and fetched the most that a reader has had.
	end, fetched int64
}

const (
	partitionName = "0"
	// fetchEvents is about what a broker gives of a partition at once, and fetchPause how long
	// a reader that has caught up waits at least.
	fetchEvents = 1 << 20 / int64(len(template))
	fetchPause  = 500 * time.Microsecond
)

func newTopic(s schedule, keys int64) *topic {
	return &topic{schedule: s, keys: keys, end: min(s.events(), mostEvents), started: make(chan struct{})}
}

func (t *topic) connector() connector.Connector {
	return connector.Connector{Name: "topic", NewSource: func(c connector.SourceConfig) (connector.Source, error) {
		json, err := format.New(format.JSON, c)
		if err == nil && t.decoder == nil {
			t.schema = c.Schema
			t.decoder, _, err = json.Begin([]byte(template), true)
		}
		return t, err
	}}
}

func (t *topic) begin() {
	t.start = time.Now()
	close(t.started)
}

func (t *topic) hasStarted() bool {
	select {
	case <-t.started:
		return true
	default:
		return false
	}
}

// size returns how many events it holds now.
func (t *topic) size() int64 {
	n := t.history
	if t.hasStarted() {
		n = t.before(time.Since(t.start))
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	return min(n, t.end)
}

// truncate drops the events that no reader has fetched, and returns how many are left.
func (t *topic) truncate() int64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.end = t.fetched
	return t.end
}

// claim returns how far a reader that wants the events before some number gets.
func (t *topic) claim(to int64) (_ int64, isEnd bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	to = min(to, t.end)
	t.fetched = max(t.fetched, to)
	return to, to == t.end
}

var _ connector.Log = (*topic)(nil)

func (*topic) Bounded() bool { return false }

func (t *topic) Ends(context.Context) (map[string]int64, error) {
	return map[string]int64{partitionName: t.size()}, nil
}

func (t *topic) Open(_ context.Context, reading connector.Reading) (connector.Reader, error) {
	r := &reader{topic: t, columns: reading.Columns, timer: time.NewTimer(0)}
	if from := reading.From[partitionName]; from != "" {
		var err error
		if r.next, err = strconv.ParseInt(string(from), 10, 64); err != nil {
			return nil, err
		}
	}
	var fields []arrow.Field
	for _, column := range r.columns {
		fields = append(fields, t.schema.Field(column))
	}
	r.read = arrow.NewSchema(fields, nil)
	return r, nil
}

type reader struct {
	*topic
	columns []int
	read    *arrow.Schema
	next    int64
	// caughtUp is when it last had all events, or zero if its latest chunk did not.
	caughtUp time.Time
	timer    *time.Timer
}

func (r *reader) Partitions() []connector.Partition {
	return []connector.Partition{{Name: partitionName, Size: r.size()}}
}

func (*reader) Close() error { return nil }

func (r *reader) Next(ctx context.Context, _ int) (connector.Chunk, error) {
	if err := r.awaitEvents(ctx); err != nil {
		return connector.Chunk{}, err
	}
	from, size := r.next, r.size()
	to, isEnd := r.claim(min(size, from+fetchEvents))
	if r.next, r.caughtUp = to, (time.Time{}); to == size || isEnd {
		r.caughtUp = time.Now()
	}
	return connector.Chunk{
		Start: positionOf(from), Size: to - from, Bytes: (to - from) * int64(len(template)), CaughtUp: !r.caughtUp.IsZero(),
		After:  func(n int) (connector.Position, int64) { return positionOf(from + int64(n)), from + int64(n) },
		Decode: func() (connector.Records, error) { return r.decode(from, to), nil },
	}, nil
}

func positionOf(event int64) connector.Position {
	return connector.Position(strconv.FormatInt(event, 10))
}

func (r *reader) awaitEvents(ctx context.Context) error {
	if r.caughtUp.IsZero() {
		return nil
	}
	select {
	case <-r.started:
	case <-ctx.Done():
		return ctx.Err()
	}
	wait := max(time.Until(r.start.Add(r.due(r.next)+time.Microsecond)), time.Until(r.caughtUp.Add(fetchPause)))
	if _, isEnd := r.claim(r.next); isEnd {
		r.timer.Stop()
	} else if wait <= 0 {
		return nil
	} else {
		r.timer.Reset(wait)
	}
	select {
	case <-r.timer.C:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

var texts = sync.Pool{New: func() any { return new([]byte) }}

func (r *reader) decode(from, to int64) connector.Records {
	text := texts.Get().(*[]byte)
	defer texts.Put(text)
	*text = appendEvents((*text)[:0], from, to, r.keys)
	rows := r.decoder.Decode(*text, r.columns)
	return connector.Records{Batch: array.NewRecordBatch(r.read, rows.Columns, to-from), Faults: rows.Faults}
}
