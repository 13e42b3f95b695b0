package source

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/window"
)

// The bounds of a feed's queue. The second also caps what one step takes.
const (
	maxQueuedChunks = 256
	maxQueuedBytes  = 32 << 20
)

// Reading says how to read a source.
type Reading struct {
	// Columns are those that some query reads.
	Columns []int
	Workers int
	// Align reads the partitions level in event time, so that windows can close
	// early. Without it they are read one after another, as far as they allow.
	Align bool
	// Wake is called, on any goroutine, when there may be more to take.
	Wake func()
}

// Feed is one reading of a source, from its start. One goroutine takes from it.
type Feed struct {
	Reading
	source *Source
	opened time.Time
	cancel context.CancelFunc
	room   chan struct{}

	mu          sync.Mutex
	queue       []*slot
	queuedBytes int
	partitions  []PartitionStatus
	// stalled says that the decoders are waiting for room.
	stalled bool
	// tracker follows what has been taken, and fetched what has been decoded.
	tracker, fetched *window.Tracker
}

// slot is a chunk's place in the queue.
type slot struct {
	chunk connector.Chunk
	// arrived is zero until part or err is set.
	arrived time.Time
	part    portion
	bytes   int
	err     error
	// ended says that err is the source's proper end.
	ended bool
}

// Open starts a reading. A failure to do so is its first delivery.
func (s *Source) Open(r Reading) *Feed {
	if r.Columns = slices.Clone(r.Columns); s.EventTime >= 0 {
		r.Columns = append(r.Columns, s.EventTime)
	}
	slices.Sort(r.Columns)
	r.Columns = slices.Compact(r.Columns)
	ctx, cancel := context.WithCancel(s.life)
	f := &Feed{
		Reading: r, source: s, opened: time.Now(), cancel: cancel, room: make(chan struct{}, 1),
		tracker: NewTracker(s.Definition, s.Options), fetched: window.NewTracker(0, 0),
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.latest = f; ctx.Err() == nil {
		s.running.Go(func() { f.run(ctx) })
	}
	return f
}

// Close ends the reading. It does not wait for the connector, which may be slow.
func (f *Feed) Close() {
	f.cancel()
	f.mu.Lock()
	defer f.mu.Unlock()
	f.queue, f.queuedBytes = nil, 0
}

func (f *Feed) isFull() bool {
	return len(f.queue) >= maxQueuedChunks || f.queuedBytes >= maxQueuedBytes
}

// Backlog is what waits in a feed's queue.
type Backlog struct {
	Rows int
	// Since is when the first of it arrived, or zero if nothing waits.
	Since time.Time
	// Growing says that more is on its way and there is room for it.
	Growing bool
}

// Backlog returns what Take could deliver now.
func (f *Feed) Backlog() Backlog {
	f.mu.Lock()
	defer f.mu.Unlock()
	var b Backlog
	for i, s := range f.queue {
		if s.arrived.IsZero() {
			break
		}
		if i == 0 {
			b.Since = s.arrived
		}
		if b.Growing = s.err == nil && !s.chunk.CaughtUp && !f.isFull(); s.err != nil {
			break
		}
		b.Rows += s.part.Len()
	}
	return b
}

// Delivery is what one step takes from a feed.
type Delivery struct {
	portions []portion
	Rows     int
	// Progress is that of all of the source's columns, after the portions.
	Progress operator.Progress
	// Err ends the feed after the portions.
	Err error
}

// Read returns the given columns of the records that are fit for a query that reads
// them. If strict, it stops at the first that is not. The rows count even if there
// is an error, which comes after them.
func (d Delivery) Read(columns []int, strict bool) ([]*vector.Batch, error) {
	var batches []*vector.Batch
	for _, part := range d.portions {
		b, err := part.read(columns, strict)
		if batches = append(batches, b); err != nil {
			return batches, err
		}
	}
	return batches, d.Err
}

// Take returns at most the given number of records, without waiting for any.
func (f *Feed) Take(rows int, now int64) Delivery {
	type taken struct {
		partition string
		first     int64
	}
	var (
		d      Delivery
		places []taken
		ended  bool
	)
	f.mu.Lock()
	f.advance(now)
	for len(f.queue) > 0 && !f.queue[0].arrived.IsZero() {
		s := f.queue[0]
		if ended = s.ended; s.err != nil && !ended {
			d.Err = sql.AsError(s.err, sql.IOError)
		}
		if s.err != nil || d.Rows == rows && s.part.Len() > 0 {
			break
		}
		p := &f.partitions[s.chunk.Partition]
		places = append(places, taken{p.Name, p.Records})
		part := f.takeFrom(s, rows-d.Rows, now)
		d.portions, d.Rows = append(d.portions, part), d.Rows+part.Len()
	}
	d.Progress = ProgressOf(f.source.Definition, f.advance(now))
	d.Progress.Ended = ended
	f.mu.Unlock()

	select {
	case f.room <- struct{}{}:
	default:
	}
	for i, part := range d.portions {
		f.source.report(part, places[i].partition, places[i].first)
	}
	return d
}

// advance returns the source's watermark. A partition is not idle while it has rows
// in the queue, nor while the queue is too full to look for any.
func (f *Feed) advance(now int64) int64 {
	if f.source.IdleTimeout > 0 {
		for i := range f.partitions {
			f.tracker.SetUnread(i, f.stalled)
		}
		for _, s := range f.queue {
			if s.chunk.Decode != nil && s.err == nil && (s.arrived.IsZero() || s.part.Len() > 0) {
				f.tracker.SetUnread(s.chunk.Partition, true)
			}
		}
	}
	return f.tracker.Advance(now)
}

// takeFrom takes records from the queue's first slot.
func (f *Feed) takeFrom(s *slot, rows int, now int64) portion {
	index, part := s.chunk.Partition, s.part
	whole := part.Len() <= rows
	if !whole {
		part, s.part = part.cut(rows)
	}
	if f.source.EventTime >= 0 {
		part.observe(f.tracker, index, f.source.EventTime)
	}
	p := &f.partitions[index]
	if p.Records += int64(part.Len()); !whole {
		return part
	}
	p.Read, p.Busy, p.Ended = p.Read+s.chunk.Size, time.Since(f.opened), s.chunk.Last
	if s.chunk.Last {
		f.tracker.EndPartition(index)
	} else if s.chunk.CaughtUp {
		f.tracker.CaughtUp(index, now)
	}
	f.queue[0], f.queue, f.queuedBytes = nil, f.queue[1:], f.queuedBytes-s.bytes
	return part
}

// Partitions describes the reading.
func (f *Feed) Partitions() []PartitionStatus {
	f.mu.Lock()
	defer f.mu.Unlock()
	all := slices.Clone(f.partitions)
	for i := range all {
		all[i].Watermark, all[i].Idle = f.tracker.Partition(i)
	}
	return all
}

// Puller is a feed that its one reader waits on.
type Puller struct {
	*Feed
	woken chan struct{}
}

// Pull starts a reading for a reader that has nothing else to do.
func (s *Source) Pull(columns []int, workers int) *Puller {
	p := &Puller{woken: make(chan struct{}, 1)}
	p.Feed = s.Open(Reading{Columns: columns, Workers: workers, Wake: func() {
		select {
		case p.woken <- struct{}{}:
		default:
		}
	}})
	return p
}

// Next waits for some records, and a little longer for up to the given number.
func (p *Puller) Next(ctx context.Context, rows int) (Delivery, error) {
	const patience = 20 * time.Millisecond
	for p.source.life.Err() == nil {
		var enough <-chan time.Time
		if b := p.Backlog(); !b.Since.IsZero() {
			left := patience - time.Since(b.Since)
			if !b.Growing || b.Rows >= rows || left <= 0 {
				return p.Take(rows, p.source.clock()), nil
			}
			enough = time.After(left)
		}
		select {
		case <-p.woken:
		case <-enough:
		case <-p.source.life.Done():
		case <-ctx.Done():
			return Delivery{}, ctx.Err()
		}
	}
	return Delivery{}, context.Cause(p.source.life)
}
