package exec

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/streamsql/streamsql/exec/reject"
	"github.com/streamsql/streamsql/exec/source"
	"github.com/streamsql/streamsql/internal/wire"
)

// replay takes a record of the journal. One for an object that is unknown came after
// that was dropped.
func (r *recovery) replay(seq uint64, record []byte) error {
	d := wire.NewDecoder(record)
	switch r.seq = seq; d.Int() {
	case commitKind:
		r.replayCommit(&d)
	case receiptKind:
		reading, now := r.readingsByID[uint64(d.Int())], d.Int()
		bytes := d.Rest()
		if r.latestTime = max(r.latestTime, now); reading != nil {
			reading.receipts = append(reading.receipts, receipt{seq, slices.Clone(bytes)})
		}
	case stopKind:
		r.stops[uint64(d.Int())] = true
	case committedKind:
		if o, step := r.byID[uint64(d.Int())], uint64(d.Int()); o != nil {
			o.Flow.Outbox.committed, o.Flow.Outbox.ceiling = max(o.Flow.Outbox.committed, step), 0
		}
	case rejectsKind:
		r.replayMarks(&d)
		r.replayRejects(&d)
	case flowRejectsKind:
		if o, through := r.byID[uint64(d.Int())], uint64(d.Int()); o != nil {
			o.Flow.reported, r.stops[through] = through, true
		}
		r.replayRejects(&d)
	case queriedKind:
		if o, bookmark := r.byID[uint64(d.Int())], d.Rest(); o != nil {
			o.queried = slices.Clone(bookmark)
		}
	case restartKind:
		now := d.Int()
		r.latestTime = max(r.latestTime, now)
		r.restart(now)
	default:
		d.Fail()
	}
	if err := d.End(); err != nil {
		return fmt.Errorf("record %d of the journal: %w", seq, err)
	}
	return nil
}

func (r *recovery) replayCommit(d *wire.Decoder) {
	now := d.Int()
	r.latestTime = max(r.latestTime, now)
	for range d.Count() {
		if o := r.byID[uint64(d.Int())]; o == nil {
			readWrite(d, nil)
		} else if w := readWrite(d, o.Store.version.Types); d.Err() == nil {
			r.apply(o.Store, w, nil, now)
		}
	}
}

func (r *recovery) replayMarks(d *wire.Decoder) {
	o := r.byID[uint64(d.Int())]
	marks := make([]source.Mark, d.Count())
	for i := range marks {
		marks[i] = source.Mark{Partition: string(d.Bytes()), Column: int(d.Int()), Records: d.Int()}
	}
	if o != nil {
		o.mark(marks)
	}
}

func (r *recovery) replayRejects(d *wire.Decoder) {
	entries := make([]reject.Entry, d.Count())
	for i := range entries {
		entries[i] = reject.ReadEntry(d)
	}
	r.rejects.Add(entries)
}

// oldestInput returns the least number of any input that some flow has yet to finish.
func (p *Pipeline) oldestInput() uint64 {
	oldest := uint64(math.MaxUint64)
	p.mu.Lock()
	for _, s := range p.written {
		oldest = min(oldest, s.queue.commits[0].seq)
	}
	p.mu.Unlock()
	for _, f := range p.flows {
		if f.held != nil {
			oldest = min(oldest, f.taken.seq)
		}
		if !f.inbox.isEmpty() {
			oldest = min(oldest, f.inbox.deliveries[0].seq)
		}
		if r := f.reading; r != nil && f.hasState() && len(r.receipts) > 0 {
			oldest = min(oldest, r.receipts[0].Seq)
		}
	}
	return oldest
}

// notesRestarts reports whether restart does anything to the object.
func (o *Object) notesRestarts() bool {
	return o.Store != nil && o.Store.idles || o.Flow != nil && o.Flow.Outbox != nil
}

// restart follows its record. It keeps the time in which nobody could write from counting
// as a stream's silence, and notes how far sinks can have come.
func (r *recovery) restart(now int64) {
	for _, o := range r.objects {
		if s := o.Store; s != nil && s.idles {
			s.tracker.Interrupt()
			s.tracker.CaughtUp(0, now)
		}
		if f := o.Flow; f != nil && f.Outbox != nil && f.Outbox.ceiling == 0 {
			f.Outbox.ceiling = r.seq
		}
	}
}

// AwaitReplay waits until the source at a flow's root has given again all that it gave
// before the restart, or has failed to. Until then the flow's answer is an older one,
// which no new reader should start from.
func (p *Pipeline) AwaitReplay(ctx context.Context, f *Flow) error {
	return p.do(ctx, func() bool {
		r := f.root().reading
		if r == nil || r.done || len(r.receipts) == 0 {
			return true
		}
		if r.feed == nil {
			r.start()
		}
		return false
	})
}
