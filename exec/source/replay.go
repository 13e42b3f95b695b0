package source

import (
	"errors"
	"fmt"
	"slices"

	"github.com/streamsql/streamsql/internal/park"
	"github.com/streamsql/streamsql/sql"
)

// Retake returns the delivery of the next receipt, whole. It does not wait: ok is
// false until the records are decoded, and when no receipt is left.
//
// If the connector fails, or the input is not what the receipt says, the delivery
// has only an error. The bookmark has not moved then, so a later process can try again.
func (f *Feed) Retake() (d Delivery, ok bool) {
	f.mu.Lock()
	if len(f.receipts) == 0 {
		defer f.mu.Unlock()
		if f.unusable != nil {
			return f.failure(f.unusable, 0), true
		}
		return Delivery{}, false
	}
	r, encoded := &f.receipts[0], f.Receipts[len(f.Receipts)-len(f.receipts)]
	queued, err := f.isQueued(r)
	var (
		slots [][]*slot
		names []string
	)
	if queued {
		slots = f.slotsOf(r)
		for _, it := range r.items {
			names = append(names, f.partitions[it.partition].Name)
		}
	}
	f.mu.Unlock()

	var parts []portion
	if queued {
		err = sql.Guard(func() (err error) {
			parts, err = f.rebuild(r, slots, names)
			return err
		})
	} else if err == nil {
		return Delivery{}, false
	}

	f.mu.Lock()
	if err != nil {
		defer f.mu.Unlock()
		return f.failure(err, r.now), true
	}
	d = f.apply(r, parts, slots)
	f.mu.Unlock()
	if park.Wake(f.room); f.Journaled {
		d.Receipt = encoded
	}
	f.report(d)
	return d, true
}

// isQueued reports whether a receipt's records are ready, or why they never will be.
func (f *Feed) isQueued(r *receipt) (bool, error) {
	var stopped error
	if n := len(f.ready); n > 0 && f.ready[n-1].partition == noPartition {
		stopped = f.ready[n-1].err
	}
	queued := true
	for _, it := range r.items {
		switch p := &f.partitions[it.partition]; {
		case it.from == it.to:
		case f.sealed:
			return false, stopped
		case p.records >= it.to || !it.needsInput():
		case p.err != nil:
			return false, p.err
		case p.queuedLast || p.index < 0 && f.allListed || errors.Is(stopped, errEnded):
			return false, p.shortOf(it.to)
		case stopped != nil:
			return false, stopped
		default:
			queued = false
		}
	}
	return queued, nil
}

// isStarved reports whether Retake is waiting for records.
func (f *Feed) isStarved() bool {
	if len(f.receipts) == 0 {
		return false
	}
	queued, err := f.isQueued(&f.receipts[0])
	return !queued && err == nil
}

// slotsOf returns, for each item of a receipt, the slots that hold its records.
func (f *Feed) slotsOf(r *receipt) [][]*slot {
	slots := make([][]*slot, len(r.items))
	for i, it := range r.items {
		for _, s := range f.ready {
			if s.partition == it.partition && s.err == nil && max(it.from, s.part.first) < min(it.to, s.part.end()) {
				slots[i] = append(slots[i], s)
			}
		}
	}
	return slots
}

// rebuild returns the portion of each item that has records. It is cut as it was,
// whatever the chunks are now, and completed with the clock of that time.
func (f *Feed) rebuild(r *receipt, slots [][]*slot, partitions []string) (_ []portion, err error) {
	if f.completer == nil {
		f.completer = f.newCompleter()
	}
	parts := make([]portion, len(r.items))
	for i, it := range r.items {
		if it.copied != nil {
			if parts[i], err = f.decodeCopy(it, partitions[i]); err != nil {
				return nil, fmt.Errorf("the receipt of a source: %w", err)
			}
		}
		if !it.needsInput() {
			continue
		}
		var pieces []portion
		for _, s := range slots[i] {
			pieces = append(pieces, s.decoded.slice(max(it.from, s.decoded.first), min(it.to, s.decoded.end())))
		}
		decoded := joinPortions(pieces)
		if checksum(decoded, f.vouched) != it.sum {
			return nil, inputChanged("partition %q has changed: its records %d to %d are not those that were read before",
				decoded.partition, it.from+1, it.to)
		}
		parts[i] = f.completer.portion(decoded, f.Columns, it.clock)
		parts[i].reported = it.after.start != ""
	}
	return parts, nil
}

// apply does to the ledger what the next receipt's Take did.
func (f *Feed) apply(r *receipt, parts []portion, slots [][]*slot) Delivery {
	d := Delivery{Now: r.now}
	f.openAccounts(len(r.appeared), f.began)
	f.ledger.tracker.AdvanceTo(r.before, r.now)
	for i, it := range r.items {
		if it.to > it.from {
			f.deliver(parts[i], it.partition, &d)
		}
		if it.after.start != "" {
			f.credit(nil, it)
		} else if it.to > it.from {
			f.credit(slots[i][len(slots[i])-1], it)
		}
		if it.last {
			// The last chunk may not be here yet, and may never come.
			if a := &f.ledger.accounts[it.partition]; !f.isLog {
				a.read = max(a.read, a.Size)
			}
			f.ledger.endPartition(it.partition)
		}
	}
	f.ledger.tracker.AdvanceTo(r.after, r.now)
	f.receipts, f.ledger.ended = f.receipts[1:], r.ended
	f.ready = slices.DeleteFunc(f.ready, func(s *slot) bool {
		spent := f.isSpent(s)
		if spent {
			f.bytes -= s.bytes
		}
		return spent
	})
	if r.ended {
		f.seal(errEnded)
		f.cancel()
	}
	d.Progress = f.progress()
	return d
}
