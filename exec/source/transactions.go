package source

import (
	"slices"

	"github.com/streamsql/streamsql/connector"
)

// Timeline returns that of a connector.Transactional source, and whether it is one.
func (s *Source) Timeline() (timeline string, ok bool) {
	ok, _ = optional(s.setup.Load().connector, func(t connector.Transactional) error { // one that panics has none
		timeline = t.Timeline()
		return nil
	})
	return timeline, ok
}

// IsTransactional reports whether a connector's source, or the one that it wraps, is.
func IsTransactional(c connector.Source) bool { return implements[connector.Transactional](c) }

// Transactions holds what has been taken from a transactional feed until it is written. It is
// not safe for concurrent use.
type Transactions struct {
	feed *Feed
	// portions are consecutive, and start with the first record that is not written.
	portions []portion
	bytes    int64
	// written is the end of the last transaction that is written, and reached that of the last
	// that is whole. Neither has a start during the first load.
	written, reached place
	// truncations has the numbers of the records that delete all rows.
	truncations []int64
}

// Transactions returns a holder for all of the feed's deliveries. It comes before the first Take.
func (f *Feed) Transactions() *Transactions {
	from := f.latestPlace()
	return &Transactions{feed: f, written: from, reached: from}
}

// latestPlace returns the last place that the only partition has named.
func (f *Feed) latestPlace() place {
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(f.ledger.accounts) == 0 {
		return place{}
	}
	return f.ledger.accounts[0].from
}

// Add takes the feed's latest delivery, and reports whether the first load starts over in it.
func (t *Transactions) Add(d Delivery) (startsOver bool) {
	for _, p := range d.portions {
		t.portions, t.bytes = append(t.portions, p), t.bytes+int64(p.rows.Size())
		for row, weight := range p.rows.Weights {
			if weight == connector.Truncate {
				t.truncations, startsOver = append(t.truncations, p.first+int64(row)), t.IsFirstLoad()
			}
		}
	}
	// The ledger has missed the ends of transactions that another one follows in the same portion.
	t.reached = later(t.reached, t.feed.latestPlace())
	t.reached = later(t.reached, lastEnd(d.portions, t.reached.records, func(place) bool { return true }))
	t.feed.noteWhole(t.reached)
	return startsOver
}

// noteWhole lets the only partition's status show the end of a transaction.
func (f *Feed) noteWhole(end place) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(f.ledger.accounts) > 0 {
		f.ledger.accounts[0].whole = end
	}
}

func later(a, b place) place {
	if b.start != "" && b.records >= a.records {
		return b
	}
	return a
}

// lastEnd returns the latest end of a transaction that lies past some records and passes a test.
func lastEnd(portions []portion, past int64, test func(place) bool) place {
	for _, p := range slices.Backward(portions) {
		for records := p.end(); records > max(p.first, past); records-- {
			if at, _ := p.placeAt(records); at.start != "" && test(at) {
				return at
			}
		}
	}
	return place{}
}

// Bytes returns about how much memory the records take.
func (t *Transactions) Bytes() int64 { return t.bytes }

// IsFirstLoad reports whether the table has no bookmark yet.
func (t *Transactions) IsFirstLoad() bool { return t.written.start == "" }

// Written returns the offset up to which all is written. It is 0 in the first load and after a SEEK.
func (t *Transactions) Written() int64 { return t.written.read }

// Reach returns the offset up to which all transactions are whole.
func (t *Transactions) Reach() int64 { return t.reached.read }

// Whole returns how many of the records are in whole transactions.
func (t *Transactions) Whole() int64 { return t.reached.records - t.written.records }

// IsEmpty reports whether all records are written.
func (t *Transactions) IsEmpty() bool { return len(t.portions) == 0 }

// IsWritten reports whether a bookmark would say nothing new.
func (t *Transactions) IsWritten() bool { return t.written == t.reached }

// Gap returns the offsets around the first transaction after an offset, if that is whole and starts
// with no rows. It may be a new snapshot, in which case the table's rows between them are unknown.
func (t *Transactions) Gap(offset int64) (from, to int64, found bool) {
	if len(t.truncations) == 0 || offset >= t.reached.read {
		return 0, 0, false
	}
	start, end := t.endBy(offset), t.reached
	for _, p := range t.portions {
		for records := max(p.first, start.records) + 1; records <= min(p.end(), end.records); records++ {
			if at, _ := p.placeAt(records); at.start != "" {
				end = at
			}
		}
	}
	within := func(record int64) bool { return record >= start.records && record < end.records }
	return start.read, end.read, slices.ContainsFunc(t.truncations, within)
}

// endBy returns the end of the last transaction up to an offset that is below the reach.
func (t *Transactions) endBy(offset int64) place {
	return later(t.written, lastEnd(t.portions, t.written.records, func(at place) bool { return at.read <= offset }))
}

// Cut is the first records of some Transactions.
type Cut struct {
	feed     *Feed
	portions []portion
	end      place
	// Truncates says that it deletes all rows that there were before.
	Truncates bool
}

// Cut returns the whole transactions up to an offset or, in the first load, all records.
func (t *Transactions) Cut(offset int64) Cut {
	c := Cut{feed: t.feed, end: t.reached}
	if n := len(t.portions); t.reached.start == "" && n > 0 {
		c.end.records = t.portions[n-1].end()
	} else if offset < t.reached.read {
		c.end = t.endBy(offset)
	}
	from := t.written.records
	for _, record := range t.truncations {
		if record < c.end.records {
			from, c.Truncates = record+1, true
		}
	}
	for _, p := range t.portions {
		if low, high := max(from, p.first), min(c.end.records, p.end()); low < high {
			c.portions = append(c.portions, p.slice(low, high))
		}
	}
	return c
}

// Advances reports whether writing a cut would change anything, if only the bookmark.
func (t *Transactions) Advances(c Cut) bool { return c.end != t.written }

// Forget drops a cut that has been written.
func (t *Transactions) Forget(c Cut) {
	t.written, t.bytes = c.end, 0
	t.reached.records = max(t.reached.records, c.end.records)
	t.truncations = slices.DeleteFunc(t.truncations, func(record int64) bool { return record < c.end.records })
	t.portions = slices.DeleteFunc(t.portions, func(p portion) bool { return p.end() <= c.end.records })
	for i, p := range t.portions {
		t.portions[i] = p.slice(max(p.first, c.end.records), p.end())
		t.bytes += int64(t.portions[i].rows.Size())
	}
}

// IsEmpty reports whether the cut changes no row.
func (c Cut) IsEmpty() bool { return len(c.portions) == 0 && !c.Truncates }

// Bookmark returns where to go on after the cut, or nil in the first load.
func (c Cut) Bookmark() []byte {
	if c.end.start == "" {
		return nil
	}
	c.feed.mu.Lock()
	defer c.feed.mu.Unlock()
	l := c.feed.ledger
	l.accounts = slices.Clone(l.accounts)
	a := &l.accounts[0]
	a.from, a.read, a.records = c.end, c.end.read, c.end.records
	return l.bookmark()
}
