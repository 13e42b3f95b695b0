package exec

import (
	"cmp"
	"slices"
	"time"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/internal/wire"
	"github.com/streamsql/streamsql/storage"
)

// backlog keeps what comes for an input whose flow must not hold up the other readers:
// one that is behind, or in a slower lane. Checkpoints move it to disk.
//
// Deliveries are numbered from 0. Those from next up to end are yet to be taken. Ahead has
// the first of them that were read back, and recent the last, which no checkpoint holds yet.
type backlog struct {
	next, end     int64
	ahead, recent inbox
	// oldest is the least number of any input that led to them, and rows how many they have.
	oldest uint64
	rows   int
	// cut is what end was at the latest checkpoint's cut, and freed what next was.
	cut, freed int64
}

func (b *backlog) isEmpty() bool { return b.next == b.end }

// stored returns the number of the first recent delivery.
func (b *backlog) stored() int64 { return b.end - int64(len(b.recent.deliveries)) }

// What a backlog may have in memory. Half of it starts a checkpoint, and at all of it the
// input waits for that.
const (
	maxBacklogBytes      = 64 << 20
	maxBacklogDeliveries = 1 << 17
)

func (p *Pipeline) backlogLoad(bytes, deliveries int) float64 {
	return max(float64(bytes)/float64(p.memory.queueBytes(maxBacklogBytes)), float64(deliveries)/maxBacklogDeliveries)
}

func (in *input) backlogLoad() float64 {
	return in.flow.pipeline.backlogLoad(in.backlog.recent.bytes, len(in.backlog.recent.deliveries))
}

// isFull is false for a subscription, which ends rather than hold anything up.
func (in *input) isFull() bool { return !in.flow.IsSubscription() && in.backlogLoad() >= 1 }

// postpone adds a delivery to the backlog.
func (in *input) postpone(d delivery) {
	b := &in.backlog
	if b.isEmpty() {
		b.oldest = d.first
	}
	d.readers = 0 // the others will have let go of it
	b.recent.add(d)
	b.end, b.rows = b.end+1, b.rows+vector.CountRows(d.batches)
	if f := in.flow; f.IsSubscription() && in.backlogLoad() >= 1 {
		f.whenIdle(func() { f.fail(errBehind(f.pipeline.memory.queueBytes(maxBacklogBytes))) })
	}
}

// canRefill reports whether the flow is ready for some of what its backlogs hold.
func (f *Flow) canRefill() bool { return slices.ContainsFunc(f.inputs, (*input).canRefill) }

func (in *input) canRefill() bool {
	f := in.flow
	return !in.backlog.isEmpty() && in.backlog.oldest <= f.until && in.waiting.isEmpty() && !f.isBusy() && f.hasRoom && f.mayStep()
}

// refill gives each input a step's worth of its backlog. It returns how long the oldest of
// that has waited.
func (f *Flow) refill(s *stepState) (waited time.Duration) {
	for _, in := range f.inputs {
		if !in.canRefill() {
			continue
		}
		if err := in.refill(f.limit(s)); err != nil {
			f.fail(Interruption(f.pipeline.halt(err)))
			return 0
		}
		// What was read back has waited for long.
		waited = max(waited, time.Since(in.waiting.deliveries[0].arrived))
		if s.more = true; f.group == nil {
			f.gather()
		}
	}
	return waited
}

func (in *input) refill(rows int) error {
	b, f := &in.backlog, in.flow
	for bytes := f.pipeline.memory.queueBytes(maxHistoryBytes); !b.isEmpty(); b.next++ {
		if b.next < b.stored() && b.ahead.isEmpty() {
			if err := in.fetch(); err != nil {
				return err
			}
		}
		from := &b.ahead
		if from.isEmpty() {
			from = &b.recent
		}
		if b.oldest = from.deliveries[0].first; rows <= 0 || bytes <= 0 || b.oldest > f.until {
			break
		}
		d := from.pop()
		rows, bytes, b.rows = rows-max(d.rows, 1), bytes-d.bytes, b.rows-d.rows
		in.waiting.add(d)
	}
	return nil
}

// A stored delivery is under its number, in eight big-endian bytes. It is its seq, how far
// before that its first lies, its extent and clock, whether the input has ended, the number
// of watermarks and each of them, its failure and its batches.

func (in *input) backlogSpace() storage.Space { return in.flow.space(backlogsPart + uint32(in.index)) }

func (d *delivery) encode(record []byte) []byte {
	record = wire.AppendInt(wire.AppendInt(record, d.seq), d.seq-min(d.first, d.seq))
	record = wire.AppendBool(wire.AppendInt(wire.AppendInt(record, int(d.extent)), d.now), d.progress.Ended)
	record = wire.AppendInt(record, len(d.progress.Watermarks))
	for _, watermark := range d.progress.Watermarks {
		record = wire.AppendInt(record, watermark)
	}
	return appendBatches(wire.AppendBytes(record, encodeFailure(d.err)), d.batches)
}

// fetch reads some deliveries ahead.
func (in *input) fetch() error {
	const enoughBytes, enoughDeliveries = 1 << 20, 1024
	var malformed error
	b, types := &in.backlog, in.leaf.Shape().Types()
	err := in.flow.disk.Scan(in.backlogSpace(), wire.NumberKey(b.next), wire.NumberKey(b.stored()), func(_, record []byte) bool {
		r := wire.NewDecoder(record)
		d := delivery{input: in, seq: uint64(r.Int())}
		d.first, d.extent, d.now, d.progress.Ended = d.seq-uint64(r.Int()), extent(r.Int()), r.Int(), r.Bool()
		for range r.Count() {
			d.progress.Watermarks = append(d.progress.Watermarks, r.Int())
		}
		d.err, d.batches = decodeFailure(r.Bytes()), readBatches(&r, types)
		if malformed = r.End(); malformed == nil {
			b.ahead.add(d)
		}
		return malformed == nil && b.ahead.bytes < enoughBytes && len(b.ahead.deliveries) < enoughDeliveries
	})
	if b.ahead.isEmpty() {
		malformed = wire.ErrMalformed
	}
	return cmp.Or(err, malformed)
}

// cutBacklog adds to a checkpoint what has changed in an input's backlog.
func (c *cutter) cutBacklog(in *input) savedBacklog {
	b := &in.backlog
	added, first, next := slices.Clone(b.recent.deliveries), b.stored(), b.next
	if frees := min(next, b.cut) > b.freed; frees || len(added) > 0 {
		for i := range added {
			added[i].batches = slices.Clone(added[i].batches) // a flow takes them apart in place
		}
		c.add(storage.Section{Space: in.backlogSpace(), Write: func(w storage.Writer) error {
			if frees {
				w.DeleteRange(nil, wire.NumberKey(next))
			}
			var record []byte
			for i := range added {
				record = added[i].encode(record[:0])
				w.Set(wire.NumberKey(first+int64(i)), record)
			}
			return nil
		}})
	}
	b.cut, b.freed = b.end, b.next
	return savedBacklog{Next: b.next, End: b.end, Oldest: b.oldest, Rows: b.rows}
}

// committed frees the memory of what the latest cut has stored.
func (b *backlog) committed() {
	for b.stored() < b.cut {
		b.recent.pop()
	}
}

func (b *backlog) clear() { b.next, b.rows, b.ahead, b.recent = b.end, 0, inbox{}, inbox{} }

func (s savedBacklog) restore() backlog {
	return backlog{next: s.Next, end: s.End, oldest: s.Oldest, rows: s.Rows, cut: s.End, freed: s.Next}
}
