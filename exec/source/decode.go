package source

import (
	"context"
	"errors"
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
	// decoded lists the columns to decode, out of those that the connector supplies.
	decoded, supplied []int

	turn   sync.Mutex
	reader connector.Reader
	done   bool
}

// neededFor marks some columns and those that they are computed from.
func (s *Source) neededFor(columns []int) []bool {
	needed := make([]bool, len(s.Columns))
	for _, column := range columns {
		if needed[column] = true; s.Rules[column].Computed != nil {
			s.Rules[column].Computed.MarkColumns(needed)
		}
	}
	return needed
}

// decodedFor returns, ascending, the columns to decode for the sake of the given ones.
func (s *Source) decodedFor(columns []int) []int {
	needed := s.neededFor(columns)
	return slices.DeleteFunc(slices.Clone(s.Supplied()), func(column int) bool { return !needed[column] })
}

func (f *Feed) newCompleter() *completer {
	return newCompleter(f.source.Definition, f.setup.Options, f.source.neededFor(f.Columns))
}

func (f *Feed) run(ctx context.Context, reading connector.Reading) {
	if f.Pool != nil {
		f.Pool.feeds.Add(1)
		defer f.Pool.feeds.Add(-1)
	}
	d := &decoding{Feed: f, decoded: f.source.decodedFor(f.Columns), supplied: f.source.Supplied()}
	for _, column := range d.decoded {
		reading.Columns = append(reading.Columns, slices.Index(d.supplied, column))
	}
	if err := f.throughOutages(ctx, func() (err error) {
		d.reader, err = f.setup.connector.Open(ctx, reading)
		return err
	}); err != nil {
		f.stop(err)
		return
	}
	// Whatever was read is decoded by then, so a failure to close loses nothing.
	defer func() { _ = sql.Guard(d.reader.Close) }()
	if err := sql.Guard(func() error {
		compacted, ok := d.reader.(connector.Compacted)
		f.copier.always.Store(ok && compacted.Compacted())
		d.list()
		return nil
	}); err != nil {
		f.stop(err)
		return
	}
	var decoders sync.WaitGroup
	for range min(f.Workers, runtime.GOMAXPROCS(0)) {
		decoders.Go(func() { d.work(ctx) })
	}
	decoders.Wait()
}

// guardLocate makes a record that cannot be located one without a place.
func guardLocate(locate func(int) (string, []byte)) func(int) (string, []byte) {
	if locate == nil {
		return nil
	}
	return func(row int) (place string, record []byte) {
		_ = sql.Guard(func() error {
			place, record = locate(row)
			return nil
		})
		return place, record
	}
}

func (d *decoding) work(ctx context.Context) {
	const fewRecords = 1024
	completer := d.newCompleter()
	for {
		s := d.fetch(ctx)
		if s == nil {
			return
		}
		var c contents
		err := d.throughOutages(ctx, func() error {
			began := time.Now()
			decoded, err := d.decode(s.chunk)
			if err == nil {
				c = d.prepare(decoded, completer)
				c.bytes += int(s.chunk.Bytes) // Locate may hold on to them
				c.decoding = time.Since(began)
			}
			return err
		})
		// Steps share the cores, and should not have to wait to be given one. A decoder that has
		// caught up is about to wait anyway, and must not be behind others when more comes.
		if d.finish(s, c, err); !s.chunk.CaughtUp || err == nil && c.part.Len() > fewRecords {
			runtime.Gosched()
		}
	}
}

// list learns of the reader's partitions.
func (d *decoding) list() {
	fixed, ok := d.reader.(connector.FixedPartitions)
	d.assignPartitions(d.reader.Partitions(), ok && fixed.FixedPartitions())
}

// fetch returns the queue's next slot, or nil when there are no more.
func (d *decoding) fetch(ctx context.Context) *slot {
	d.turn.Lock()
	defer d.turn.Unlock()
	for !d.done && d.awaitRoom(ctx) {
		var s *slot
		err := d.throughOutages(ctx, func() error {
			chunk, err := d.reader.Next(ctx, d.lagging())
			if d.list(); err == nil {
				s, err = d.enqueue(chunk)
			}
			return err
		})
		if err == io.EOF { //nolint:errorlint // a failure may wrap it, as one of a lost connection does
			err = errEnded
		}
		if d.done = err != nil; d.done {
			d.stop(err)
		} else if s != nil {
			return s
		}
	}
	return nil
}

// decode returns a chunk's records as the connector gives them.
func (d *decoding) decode(chunk connector.Chunk) (portion, error) {
	records, err := chunk.Decode()
	if err != nil {
		return portion{}, err
	}
	if got := int(records.Batch.NumCols()); got != len(d.decoded) {
		return portion{}, fmt.Errorf("the connector gave %d columns for %d", got, len(d.decoded))
	}
	columns := d.source.Columns
	b := vector.NewBatch(make([]*vector.Vector, len(d.decoded)), int(records.Batch.NumRows()))
	b.Origin.Records = guardLocate(records.Locate)
	for i, column := range d.decoded {
		if b.Columns[i], err = vector.FromArrow(records.Batch.Column(i), columns[column].Type); err != nil {
			return portion{}, inColumn(columns[column].Name, err)
		}
	}
	var faults []fault
	for _, f := range records.Faults {
		if f.Row < 0 || f.Row >= b.Len || f.Err == nil {
			return portion{}, fmt.Errorf("the connector gave a fault without a cause or a row: %+v", f)
		}
		if errors.Is(f.Err, connector.ErrUnchanged) && (!d.isTransactional || f.Column == connector.WholeRecord) {
			return portion{}, errors.New("the connector left out a value as unchanged, which only a transactional source may do")
		}
		if f.Column == connector.WholeRecord {
			faults = append(faults, fault{f.Row, f.Column, f.Err})
		} else if column := d.supplied[f.Column]; slices.Contains(d.decoded, column) {
			faults = append(faults, fault{f.Row, column, inColumn(columns[column].Name, f.Err)})
		}
	}
	if records.Stamps != nil && len(records.Stamps) != b.Len {
		return portion{}, fmt.Errorf("the connector gave %d stamps for %d records", len(records.Stamps), b.Len)
	}
	sortByRow(faults)
	if b.Weights, err = d.checkWeights(records.Weights, b.Len); err != nil {
		return portion{}, err
	}
	return portion{stamps: records.Stamps, rows: b, columns: d.decoded, faults: faults}, nil
}

// prepare does all that a Take can be spared, while the records are in the cache.
func (d *decoding) prepare(decoded portion, completer *completer) contents {
	c := contents{clock: d.source.clock(), byChance: len(completer.chances) > 0}
	c.part = completer.portion(decoded, d.Columns, c.clock)
	c.bytes = c.part.rows.Size()
	if d.Journaled {
		c.sum = checksum(decoded, d.vouched)
	}
	if d.Journaled || len(d.Receipts) > 0 || c.byChance {
		c.decoded = decoded
		for _, v := range decoded.rows.Columns {
			if !slices.Contains(c.part.rows.Columns, v) {
				c.bytes += v.Size()
			}
		}
	}
	if d.Align && d.source.EventTime >= 0 {
		if c.part.summary != nil {
			c.latest = []int64{c.part.summary.Latest}
		} else if times, _ := c.part.eventTimes(d.source.EventTime); len(times) > 0 {
			c.latest = []int64{slices.Max(times)}
		}
	}
	return c
}
