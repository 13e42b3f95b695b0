package exec

import (
	"context"
	"fmt"
	"slices"

	"github.com/streamsql/streamsql/exec/reject"
	"github.com/streamsql/streamsql/exec/source"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/internal/wire"
)

// replay takes a record of the journal. One for an object that is unknown came after
// that was dropped.
func (r *recovery) replay(seq uint64, record []byte) error {
	d := wire.NewDecoder(record)
	kind := d.Int()
	if r.followedAt = nil; kind == followedKind {
		r.followedAt, kind = new(d.Int()), d.Int()
	}
	switch r.seq = seq; kind {
	case commitKind:
		r.replayCommit(&d, nil)
	case tokenKind:
		r.replayCommit(&d, new(readToken(&d)))
	case receiptKind:
		reading, now := r.readingsByID[uint64(d.Int())], d.Int()
		bytes := d.Rest()
		if r.latestTime = max(r.latestTime, now); reading != nil {
			reading.receipts = append(reading.receipts, receipt{seq, slices.Clone(bytes)})
		}
	case stopKind:
		r.stops = append(r.stops, uint64(d.Int()))
	case committedKind:
		if f, step := r.readSink(&d), uint64(d.Int()); f != nil {
			f.Outbox.committed, f.Outbox.ceiling = max(f.Outbox.committed, step), 0
		}
	case intentKind:
		if f, step := r.readSink(&d), uint64(d.Int()); f != nil {
			f.Outbox.intent = step
		}
	case rejectsKind:
		r.replayMarks(&d)
		r.replayRejects(&d)
	case flowRejectsKind:
		if f, through := r.readFlow(&d), uint64(d.Int()); f != nil {
			f.reported, r.stops = through, append(r.stops, through)
		}
		r.replayRejects(&d)
	case refusalsKind:
		r.replayRefusals(&d)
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

// readFlow reads an id. It returns nil for that of a dropped object, and fails for one of another kind.
func (r *recovery) readFlow(d *wire.Decoder) *Flow {
	o := r.byID[uint64(d.Int())]
	if o == nil {
		return nil
	} else if o.Flow == nil {
		d.Fail()
	}
	return o.Flow
}

func (r *recovery) readSink(d *wire.Decoder) *Flow {
	f := r.readFlow(d)
	if f != nil && f.Outbox == nil {
		d.Fail()
		return nil
	}
	return f
}

// accepts reports whether a write can have been made to the store.
func (s *Store) accepts(w Write) bool {
	original := len(s.version.Types) - len(s.version.Added)
	return !slices.ContainsFunc(w.Changes, func(b *vector.Batch) bool { return len(b.Columns) < original })
}

func (r *recovery) replayCommit(d *wire.Decoder, token *keptToken) {
	now := d.Int()
	r.latestTime = max(r.latestTime, now)
	for range d.Count() {
		if o := r.byID[uint64(d.Int())]; o == nil {
			readWrite(d, nil)
		} else if o.Store == nil || o.Store.definition == nil {
			d.Fail()
		} else if w := readWrite(d, o.Store.version.Types); d.Err() != nil || !o.Store.accepts(w) {
			d.Fail()
		} else if r.apply(o.Store, w, nil, now); token != nil {
			o.Store.tokens.add(*token)
		}
		token = nil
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
	if r.rejects.Add(entries); r.followedAt != nil {
		r.latestTime = max(r.latestTime, *r.followedAt)
		r.feedRejects([]*vector.Batch{reject.Batch(entries)}, *r.followedAt)
	}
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

// AwaitReplay waits until the sources at a flow's roots have given again all that they
// gave before the restart, or have failed to. Until then the flow's answer is an older
// one, which no new reader should start from.
func (p *Pipeline) AwaitReplay(ctx context.Context, f *Flow) error {
	return p.do(ctx, func() bool {
		over := true
		for _, in := range f.roots() {
			if r := in.reading; r != nil && r.isReplaying() && r.outage() == nil {
				r.start()
				over = false
			}
		}
		return over
	})
}
