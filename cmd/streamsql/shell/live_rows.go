package shell

import (
	"slices"
)

// How much of a changing result is held. Beyond that the oldest rows are only counted.
const (
	heldRows  = 20_000
	heldBytes = 16 << 20
)

// liveRow is a place in the table. Its cells are nil once it has been removed.
type liveRow struct {
	cells []string
	// key is equal for equal rows, even where NULL and some text look alike.
	key string
}

// liveRows is a result to which changes are applied.
//
// A server sends all deletes of a step and then its inserts, and does not say which belong
// together. So changes are gathered, and rows has them only after settle.
type liveRows struct {
	rows []*liveRow
	// byKey has the rows that no change has deleted. It is nil until the first delete.
	byKey map[string][]*liveRow
	// removed counts the places in rows that are empty.
	removed, bytes int
	// forgotten counts the rows that are part of the result, but not held.
	forgotten int64

	deleted, inserted []*liveRow
	pairing
}

func (t *liveRows) insert(key string, cells []string) {
	t.inserted, t.bytes = append(t.inserted, &liveRow{cells, key}), t.bytes+len(key)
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
	t.deleted, t.inserted = nil, nil
	if t.removed > len(t.rows)/2 {
		t.rows, t.removed = slices.DeleteFunc(t.rows, func(row *liveRow) bool { return row.cells == nil }), 0
	}
	for len(t.rows)-t.removed > heldRows || t.bytes > heldBytes && len(t.rows)-t.removed > 1 {
		t.forgetFirst()
	}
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

// last returns the cells of at most n rows from the end.
func (t *liveRows) last(n int) (cells [][]string) {
	for i := len(t.rows) - 1; i >= 0 && len(cells) < n; i-- {
		if t.rows[i].cells != nil {
			cells = append(cells, t.rows[i].cells)
		}
	}
	slices.Reverse(cells)
	return cells
}
