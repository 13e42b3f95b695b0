package shell

import (
	"slices"
)

// How much of a changing result is held. Beyond that the oldest rows, or the last of an
// ORDER BY, are only counted.
const (
	heldRows  = 20_000
	heldBytes = 16 << 20
)

// liveRow is a place in the table. Its cells are nil once it has been removed.
type liveRow struct {
	cells []string
	// key is equal for equal rows, even where NULL and some text look alike.
	key  string
	sort []sortValue
}

// liveRows is a result to which changes are applied.
//
// A server sends all deletes of a step and then its inserts, and does not say which belong
// together. So changes are gathered, and rows has them only after settle.
type liveRows struct {
	// rows ends with those that are shown: sort puts them in the reverse of order.
	rows     []*liveRow
	order    ordering
	unsorted bool
	// byKey has the rows that no change has deleted. It is nil until the first delete.
	byKey map[string][]*liveRow
	// removed counts the places in rows that are empty.
	removed, bytes int
	// forgotten counts the rows that are part of the result, but not held.
	forgotten int64

	deleted, inserted []*liveRow
	pairing
}

func (t *liveRows) insert(row *liveRow) {
	t.inserted, t.bytes = append(t.inserted, row), t.bytes+len(row.key)
	if len(t.inserted) >= heldRows || t.bytes >= 2*heldBytes {
		t.settle()
	}
}

func (t *liveRows) delete(key string) {
	if len(t.inserted) > 0 { // another step has begun
		t.settle()
	}
	if t.byKey == nil {
		t.byKey = map[string][]*liveRow{}
		for _, row := range t.rows {
			t.index(row)
		}
	}
	if equal := t.byKey[key]; len(equal) > 0 {
		t.deleted = append(t.deleted, equal[0])
		t.unindexFirst(key)
	} else if t.forgotten > 0 {
		t.forgotten--
	}
}

func (t *liveRows) index(row *liveRow) {
	if t.byKey != nil {
		t.byKey[row.key] = append(t.byKey[row.key], row)
	}
}

func (t *liveRows) unindexFirst(key string) {
	if equal := t.byKey[key]; len(equal) > 1 {
		equal[0], t.byKey[key] = nil, equal[1:]
	} else {
		delete(t.byKey, key)
	}
}

// answered reports whether no delete can still be waiting for its insert.
func (t *liveRows) answered() bool { return len(t.inserted) >= len(t.deleted) }

// settle applies the changes. An insert takes the place of the deleted row that is most like it.
func (t *liveRows) settle() {
	for _, row := range t.deleted {
		t.bytes -= len(row.key)
	}
	for i, place := range t.pair(t.deleted, t.inserted) {
		row := t.inserted[i]
		if place == nil {
			t.rows = append(t.rows, row)
		} else {
			*place, row = *row, place
		}
		t.index(row)
	}
	for _, row := range t.deleted {
		if row != nil {
			*row, t.removed = liveRow{}, t.removed+1
		}
	}
	t.unsorted = t.unsorted || len(t.inserted) > 0
	t.deleted, t.inserted = nil, nil
	if t.removed > len(t.rows)/2 {
		t.compact()
	}
	if t.holdsMore(heldRows, heldBytes) {
		// Some room spares the next steps a sort each.
		for t.sort(); t.holdsMore(heldRows-heldRows/10, heldBytes-heldBytes/10); {
			t.forgetFirst()
		}
	}
}

func (t *liveRows) holdsMore(rows, bytes int) bool {
	held := len(t.rows) - t.removed
	return held > rows || t.bytes > bytes && held > 1
}

func (t *liveRows) compact() {
	t.rows, t.removed = slices.DeleteFunc(t.rows, func(row *liveRow) bool { return row.cells == nil }), 0
}

func (t *liveRows) sort() {
	if t.unsorted && t.order != nil {
		t.compact()
		slices.SortStableFunc(t.rows, func(a, b *liveRow) int { return t.order.compare(b.sort, a.sort) })
	}
	t.unsorted = false
}

func (t *liveRows) forgetFirst() {
	row := t.rows[0]
	if t.rows[0], t.rows = nil, t.rows[1:]; row.cells == nil {
		t.removed--
		return
	}
	if equal := t.byKey[row.key]; equal != nil {
		equal[slices.Index(equal, row)] = equal[0]
		t.unindexFirst(row.key)
	}
	t.bytes, t.forgotten = t.bytes-len(row.key), t.forgotten+1
}

// count returns how many rows the settled result has.
func (t *liveRows) count() int64 { return int64(len(t.rows)-t.removed) + t.forgotten }

// shown returns the cells of at most n rows: the first of an ORDER BY, or else the newest.
func (t *liveRows) shown(n int) (cells [][]string) {
	t.sort()
	for i := len(t.rows) - 1; i >= 0 && len(cells) < n; i-- {
		if t.rows[i].cells != nil {
			cells = append(cells, t.rows[i].cells)
		}
	}
	if t.order == nil {
		slices.Reverse(cells)
	}
	return cells
}
