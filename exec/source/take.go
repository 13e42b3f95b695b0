package source

import (
	"errors"
	"time"

	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/internal/monitor"
	"github.com/streamsql/streamsql/internal/park"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

// Delivery is what one step takes from a feed.
type Delivery struct {
	portions []portion
	Rows     int
	// Decoding and bytes are those of the chunks that it ends.
	Decoding time.Duration
	bytes    int64
	// Progress is that of all of the source's columns, after the portions.
	Progress operator.Progress
	// Now is the clock of the Take, also when it is retaken.
	Now int64
	// Receipt lets a later process retake all of the delivery but Err. It is nil if
	// the reading is not Journaled, or if it failed and nothing else happened.
	Receipt []byte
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
	d, r, slots := f.take(rows, now)
	park.Wake(f.room)
	if f.Journaled && r != nil {
		parts := d.portions
		for i, s := range slots {
			if it := &r.items[i]; it.to > it.from {
				f.vouch(it, s, parts[0])
				parts = parts[1:]
			}
		}
		d.Receipt = r.encode()
	}
	if f.Kept && (d.Rows > 0 || d.bytes > 0) {
		f.source.Meter.Add(monitor.InputCounts{Rows: int64(d.Rows), Bytes: d.bytes})
	}
	f.report(d)
	return d
}

// vouch adds to an item the records that were taken, or else their checksum.
func (f *Feed) vouch(it *item, s *slot, taken portion) {
	switch {
	case it.after.start != "" && f.copier.admits(taken.rows.Size(), f.setup.Rereads):
		it.copied = encodeCopy(taken)
	case taken.Len() == s.part.Len():
		it.sum = s.sum
	default:
		it.sum = checksum(s.decoded.slice(it.from, it.to), f.vouched)
	}
}

// take is the part of Take that needs the lock. It returns a receipt without
// checksums, and the slot of each of its items.
func (f *Feed) take(rows int, now int64) (d Delivery, r *receipt, slots []*slot) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(f.receipts) > 0 {
		return f.failure(sql.Errorf(sql.InternalError, "internal error: a Take came before the last Retake"), now), nil, nil
	}
	if _, err := f.front(); err != nil {
		return f.failure(err, now), nil, nil
	}
	r = &receipt{now: now}
	for _, l := range f.partitions[len(f.ledger.accounts):] {
		if !f.ledger.ended {
			r.appeared = append(r.appeared, l.Name)
		}
	}
	f.openAccounts(len(r.appeared), now)
	r.before = f.advance(now)
	for {
		s, err := f.front()
		if err != nil {
			d.Err = sql.AsError(err, sql.IOError)
		} else if s != nil && s.partition == noPartition {
			r.ended, f.ledger.ended = true, true
		}
		if s == nil || r.ended || d.Rows == rows && f.left(s) > 0 {
			break
		}
		good, bad := f.goodRecords(s)
		if good == 0 && bad != nil {
			d.Err = bad
			break
		}
		if it := f.takeFrom(s, min(rows-d.Rows, good), now, &d); it.to > it.from || it.last || it.after.start != "" {
			r.items, slots = append(r.items, it), append(slots, s)
		}
	}
	r.after = f.advance(now)
	d.Now, d.Progress = now, f.progress()
	return d, r, slots
}

// front returns the first ready slot, if there is one, or else the feed's failure.
func (f *Feed) front() (*slot, error) {
	for len(f.ready) > 0 && f.isSpent(f.ready[0]) {
		f.dequeue()
	}
	if len(f.ready) == 0 {
		return nil, nil
	}
	s := f.ready[0]
	err := s.err
	if errors.Is(err, errEnded) {
		err = f.checkEnd()
	}
	if err != nil {
		return nil, err
	}
	return s, nil
}

func (q *queue) dequeue() {
	q.bytes -= q.ready[0].bytes
	q.ready[0], q.ready = nil, q.ready[1:]
}

// checkEnd refuses an end of the source that would skip the rest of a partition.
func (f *Feed) checkEnd() error {
	if f.ledger.ended {
		return nil
	}
	for i, a := range f.ledger.accounts {
		if l := &f.partitions[i]; !a.ended && (l.index < 0 || l.records < a.records) {
			return l.shortOf(a.records)
		}
	}
	return nil
}

// takeFrom adds at most the given number of records to d, from the first ready slot.
func (f *Feed) takeFrom(s *slot, rows int, now int64, d *Delivery) item {
	it := item{partition: s.partition, from: f.ledger.taken(s.partition), clock: s.clock}
	if it.to = it.from + int64(min(rows, f.left(s))); it.to > it.from {
		f.deliver(f.completed(s, it), s.partition, d)
	}
	a := &f.ledger.accounts[s.partition]
	if it.to > it.from {
		if a.heard = now; s.part.stamps != nil {
			a.stamp = s.part.stamps[it.to-1-s.part.first]
		}
	}
	if after, known := s.part.placeAt(it.to); known {
		it.after = after
	}
	if f.credit(s, it); it.to < s.part.end() {
		return it
	}
	if a.drained = s.chunk.CaughtUp; s.chunk.Bytes > 0 {
		a.bytes.Add(s.chunk.Bytes, time.Now())
	}
	if d.Decoding, d.bytes = d.Decoding+s.decoding, d.bytes+s.chunk.Bytes; s.chunk.Bytes == 0 && !f.isLog {
		d.bytes += s.chunk.Size
	}
	if it.last = s.chunk.Last; it.last {
		f.ledger.endPartition(s.partition)
	} else if s.isQuiet() {
		f.ledger.tracker.CaughtUp(s.partition, now)
	} else if f.isLog {
		f.ledger.tracker.FellBehind(s.partition)
	}
	f.dequeue()
	return it
}

// completed returns an item's records. Their random values follow from their numbers,
// which were not known when they were decoded.
func (f *Feed) completed(s *slot, it item) portion {
	if !s.byChance {
		return s.part.slice(it.from, it.to)
	}
	if f.completer == nil {
		f.completer = f.newCompleter()
	}
	return f.completer.portion(s.decoded.slice(it.from, it.to), f.Columns, s.clock)
}

// openAccounts opens those of the next n partitions.
func (f *Feed) openAccounts(n int, now int64) {
	for _, l := range f.partitions[len(f.ledger.accounts):][:n] {
		f.ledger.accounts = append(f.ledger.accounts, account{Partition: l.Partition, heard: now})
	}
	f.ledger.tracker.Grow(len(f.ledger.accounts))
}

// deliver adds a partition's next records to d, and moves its watermark past them.
func (f *Feed) deliver(part portion, partition int, d *Delivery) {
	if f.source.EventTime >= 0 {
		part.observe(f.ledger.tracker, partition, f.source.EventTime)
	}
	d.portions, d.Rows = append(d.portions, part), d.Rows+part.Len()
}

// credit notes that a partition is taken up to an item's end, which lies in s or just past it.
// An item of a log needs no slot.
func (f *Feed) credit(s *slot, it item) {
	a := &f.ledger.accounts[it.partition]
	if a.Size, a.records = f.partitions[it.partition].Size, it.to; it.after.start != "" {
		a.from, a.read, a.isLocated = it.after, it.after.read, true
	} else if f.isTransactional {
		return // it is within a transaction
	} else if a.from = s.from; it.to == s.part.end() {
		a.read, a.busy = max(a.read, s.read), time.Since(f.opened)
	}
}

func (f *Feed) progress() operator.Progress {
	p := ProgressOf(f.source.Definition, f.ledger.tracker.Watermark())
	p.Ended = f.ledger.ended
	return p
}

// failure returns the delivery of an error before which nothing changed.
func (f *Feed) failure(err error, now int64) Delivery {
	d := Delivery{Progress: f.progress(), Now: now, Err: sql.AsError(err, sql.IOError)}
	d.Progress.Ended = false
	return d
}

func (f *Feed) report(d Delivery) {
	for _, part := range d.portions {
		f.source.reporter.report(part, f.isLog && !f.isTransactional)
	}
}
