package source

import (
	"context"
	"fmt"
	"io"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

// decoding is the goroutines that fill a feed's queue. They take turns to fetch a
// chunk and queue its place, and then decode side by side.
type decoding struct {
	*Feed
	// needed marks the columns to decode or compute.
	needed []bool
	// decoded lists those to decode.
	decoded, supplied []int

	turn   sync.Mutex
	reader connector.Reader
	done   bool
}

func (f *Feed) run(ctx context.Context) {
	d := &decoding{Feed: f, needed: make([]bool, len(f.source.Columns)), supplied: f.source.Supplied()}
	for _, column := range f.Columns {
		if d.needed[column] = true; f.source.Rules[column].Computed != nil {
			f.source.Rules[column].Computed.MarkColumns(d.needed)
		}
	}
	var reading connector.Reading
	for i, column := range d.supplied {
		if d.needed[column] {
			reading.Columns, d.decoded = append(reading.Columns, i), append(d.decoded, column)
		}
	}
	if err := guard(func() (err error) {
		d.reader, err = f.source.connector.Open(ctx, reading)
		return err
	}); err != nil {
		f.finish(f.enqueue(connector.Chunk{}, nil), portion{}, err)
		return
	}
	var decoders sync.WaitGroup
	for range min(f.Workers, runtime.GOMAXPROCS(0)) {
		decoders.Go(func() { d.work(ctx) })
	}
	decoders.Wait()
	// Whatever was read is decoded by now, so a failure to close loses nothing.
	_ = guard(d.reader.Close)
}

// guard turns a panic in a connector into an error.
func guard(f func() error) (err error) {
	defer sql.RecoverAs(&err)
	return f()
}

// guardLocate makes a record that cannot be located one without a place.
func guardLocate(locate func(int) (string, []byte)) func(int) (string, []byte) {
	if locate == nil {
		return nil
	}
	return func(row int) (place string, record []byte) {
		_ = guard(func() error {
			place, record = locate(row)
			return nil
		})
		return place, record
	}
}

func (d *decoding) work(ctx context.Context) {
	completer := newCompleter(d.source.Definition, d.source.Options, d.needed)
	for {
		slot := d.fetch(ctx)
		if slot == nil {
			return
		}
		var part portion
		err := guard(func() (err error) {
			part, err = d.decode(slot.chunk, completer)
			return err
		})
		d.finish(slot, part, err)
		// Steps share the cores, and should not have to wait to be given one.
		runtime.Gosched()
	}
}

// fetch returns the queue's next slot, or nil when there are no more.
func (d *decoding) fetch(ctx context.Context) *slot {
	d.turn.Lock()
	defer d.turn.Unlock()
	if d.done || !d.awaitRoom(ctx) {
		return nil
	}
	var (
		chunk      connector.Chunk
		partitions []connector.Partition
		ended      bool
	)
	err := guard(func() (err error) {
		chunk, err = d.reader.Next(ctx, d.lagging())
		ended = err == io.EOF //nolint:errorlint // a failure may wrap it, as one of a lost connection does
		if partitions = d.reader.Partitions(); err == nil && (chunk.Partition < 0 || chunk.Partition >= len(partitions)) {
			err = fmt.Errorf("the connector gave a chunk of partition %d, which it does not list", chunk.Partition)
		}
		return err
	})
	if err != nil {
		chunk = connector.Chunk{}
	}
	slot := d.enqueue(chunk, partitions)
	if err != nil {
		d.done, slot.ended = true, ended
		d.finish(slot, portion{}, err)
		return nil
	}
	return slot
}

func (d *decoding) decode(chunk connector.Chunk, c *completer) (portion, error) {
	records, err := chunk.Decode()
	if err != nil {
		return portion{}, err
	}
	if got := int(records.Batch.NumCols()); got != len(d.decoded) {
		return portion{}, fmt.Errorf("the connector gave %d columns for %d", got, len(d.decoded))
	}
	b := vector.NewBatch(make([]*vector.Vector, len(c.Columns)), int(records.Batch.NumRows()))
	b.Origin.Records = guardLocate(records.Locate)
	for i, column := range d.decoded {
		if b.Columns[column], err = vector.FromArrow(records.Batch.Column(i), c.Columns[column].Type); err != nil {
			return portion{}, inColumn(c.Columns[column].Name, err)
		}
	}
	var faults []fault
	for _, f := range records.Faults {
		if f.Row < 0 || f.Row >= b.Len || f.Err == nil {
			return portion{}, fmt.Errorf("the connector gave a fault without a cause or a row: %+v", f)
		}
		if f.Column == connector.WholeRecord {
			faults = append(faults, fault{f.Row, f.Column, f.Err})
		} else if column := d.supplied[f.Column]; d.needed[column] {
			faults = append(faults, fault{f.Row, column, inColumn(c.Columns[column].Name, f.Err)})
		}
	}
	now := d.source.clock()
	faults = c.complete(b, c.fillDefaults(b, faults, now), now)
	return portion{rows: b.Pick(d.Columns), columns: d.Columns, faults: faults}, nil
}

// enqueue adds a slot for a chunk that is yet to be decoded.
func (f *Feed) enqueue(chunk connector.Chunk, partitions []connector.Partition) *slot {
	f.mu.Lock()
	defer f.mu.Unlock()
	for i, p := range partitions {
		if i == len(f.partitions) {
			f.partitions = append(f.partitions, PartitionStatus{})
		}
		f.partitions[i].Partition = p
	}
	f.tracker.Grow(len(f.partitions))
	f.fetched.Grow(len(f.partitions))
	if chunk.Last {
		f.fetched.EndPartition(chunk.Partition)
	}
	s := &slot{chunk: chunk}
	f.queue = append(f.queue, s)
	return s
}

// finish fills a slot. An error ends the feed there.
func (f *Feed) finish(s *slot, part portion, err error) {
	var latest []int64
	if err == nil && f.Align && f.source.EventTime >= 0 {
		if times, _ := part.eventTimes(f.source.EventTime); len(times) > 0 {
			latest = []int64{slices.Max(times)}
		}
	}
	f.mu.Lock()
	s.part, s.err, s.arrived = part, err, time.Now()
	if err == nil {
		s.bytes = part.rows.Size()
		f.queuedBytes += s.bytes
		f.fetched.Observe(s.chunk.Partition, latest)
	}
	f.mu.Unlock()
	f.Wake()
}

func (f *Feed) lagging() int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.fetched.Lagging()
}

func (f *Feed) awaitRoom(ctx context.Context) bool {
	for ctx.Err() == nil {
		f.mu.Lock()
		full := f.isFull()
		f.stalled = full
		f.mu.Unlock()
		if !full {
			return true
		}
		select {
		case <-f.room:
		case <-ctx.Done():
		}
	}
	return false
}
