package exec

import (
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
			o.Flow.Outbox.committed = max(o.Flow.Outbox.committed, step)
		}
	case rejectsKind:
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

func (r *recovery) replayRejects(d *wire.Decoder) {
	o := r.byID[uint64(d.Int())]
	marks, entries := make([]source.Mark, d.Count()), make([]reject.Entry, d.Count())
	for i := range marks {
		marks[i] = source.Mark{Partition: string(d.Bytes()), Column: int(d.Int()), Records: d.Int()}
	}
	for i := range entries {
		entries[i] = reject.ReadEntry(d)
	}
	if r.rejects.Add(entries); o != nil {
		o.mark(marks)
	}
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

// restart keeps the time in which nobody could write from counting as a stream's silence.
func (r *recovery) restart(now int64) {
	for _, o := range r.objects {
		if s := o.Store; s != nil && s.idles {
			s.tracker.Interrupt()
			s.tracker.CaughtUp(0, now)
		}
	}
}
