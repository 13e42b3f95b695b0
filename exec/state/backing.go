package state

import (
	"bytes"
	"slices"

	"github.com/streamsql/streamsql/internal/wire"
)

// backing ties one worker's Table to storage.
//
// What is true of a key is said by the first of these that has it: the table, the
// tombstones, the Set's reader. An entry that only the reader has is cold. Entries turn
// cold only while the reader is as of the last Cut, so it is never behind for them.
//
// A stored entry is the table's key, and as its value the fields, one after another in
// the order in which they were made.
type backing struct {
	tables *Tables
	worker int
	table  *Table

	fields []storedField
	// timers and multisets are the fields that also have a space of their own.
	timers    []*Timers
	multisets []*Multisets

	// ledger is nil before the first Cut, when everything counts as changed.
	ledger *ledger
	// deleted has tombstones for the next Cut, and deleting those of the outstanding
	// one, which reads them too. Either may be nil. An entry that is added again leaves
	// its tombstone in place, and is written in its stead.
	deleted, deleting *Table

	// wasSparse says that the latest Shrink found the table mostly empty.
	wasSparse bool
	decoder   wire.Decoder
}

// storedField is a field that is part of a stored entry.
type storedField interface {
	field
	// prepare is called once, before the methods below. It names the field's format.
	prepare() string
	// snapshot copies the values of s.slots.
	snapshot(s *snapshot) encoder
	// decode reads the value of a slot that is zero.
	decode(slot int32, d *wire.Decoder)
}

// encoder adds a field of a snapshot's i-th entry to a record. It runs beside steps.
type encoder func(record []byte, i int32) []byte

func (b *backing) add(f storedField) {
	if format := f.prepare(); b.worker == 0 {
		b.tables.formats = append(b.tables.formats, format)
	}
	b.fields = append(b.fields, f)
}

// newSide returns the space of the field that is being made. The first share to make
// it numbers it.
func (b *backing) newSide() *side {
	t, n := b.tables, len(b.timers)+len(b.multisets)
	if n == len(t.sides) {
		t.sides = append(t.sides, &side{part: t.set.newPart()})
	}
	return t.sides[n]
}

// isTracking and touch accept the nil backing of a table that is in no Set.
func (b *backing) isTracking() bool { return b != nil && b.ledger != nil }

func (b *backing) touch(slots []int32) {
	if b.isTracking() {
		b.ledger.touch(slots)
	}
}

func (b *backing) startTracking() {
	b.ledger = &ledger{}
	b.table.slots.register(b.ledger)
}

// bury leaves tombstones for entries that are about to be deleted.
func (b *backing) bury(slots []int32) {
	for _, slot := range slots {
		if !b.ledger.is(slot, stored) {
			continue
		}
		if b.deleted == nil {
			b.deleted = NewTable()
		}
		key := b.table.Key(slot)
		b.deleted.open(key, uint32(Hash(key)))
		b.deleted.added = b.deleted.added[:0]
		for _, m := range b.multisets {
			m.unspread(slot)
		}
	}
}

func (b *backing) isBuried(key []byte) bool {
	return b.deleted != nil && b.deleted.has(key) || b.deleting != nil && b.deleting.has(key)
}

// fetch fills those of some new slots whose keys are cold, and leaves the others in
// the slice.
func (b *backing) fetch(slots []int32) (missing []int32) {
	if len(slots) == 0 || b.tables.cold.Load() == 0 {
		return slots
	}
	set, wanted := b.tables.set, slices.DeleteFunc(slices.Clone(slots), func(slot int32) bool { return b.isBuried(b.table.Key(slot)) })
	if len(wanted) == 0 {
		return slots
	}
	slices.SortFunc(wanted, func(x, y int32) int { return bytes.Compare(b.table.Key(x), b.table.Key(y)) })
	b.tables.lookups.Add(int64(len(wanted)))
	var found []int32
	set.fail(set.reader.Get(set.space(b.tables.part), len(wanted),
		func(i int) []byte { return b.table.Key(wanted[i]) },
		func(i int, value []byte) {
			if b.accept(wanted[i], b.decode(wanted[i], value)) {
				found = append(found, wanted[i])
			}
		}))
	b.arrive(found)
	return slices.DeleteFunc(slots, func(slot int32) bool { return b.ledger.is(slot, stored) })
}

// arrive completes cold entries that have just been decoded.
func (b *backing) arrive(found []int32) {
	for _, m := range b.multisets {
		found = slices.DeleteFunc(found, func(slot int32) bool { return !b.accept(slot, m.fetchElements(slot)) })
	}
	for _, slot := range found {
		b.ledger.marks.Values[slot] |= stored
	}
	if b.tables.cold.Add(-int64(len(found))) < 0 {
		b.tables.set.fail(wire.ErrMalformed) // the summary has counted fewer
	}
}

func (b *backing) decode(slot int32, value []byte) error {
	b.decoder = wire.NewDecoder(value)
	for _, f := range b.fields {
		f.decode(slot, &b.decoder)
	}
	return b.decoder.End()
}

// accept reports whether an entry was read well, and otherwise makes it new again.
func (b *backing) accept(slot int32, err error) bool {
	if err == nil {
		return true
	}
	b.tables.set.fail(err)
	for _, f := range b.fields {
		f.zero([]int32{slot})
	}
	return false
}

// load brings those of some keys that are cold into memory, unless they turn out not
// to be wanted.
func (b *backing) load(keys Keys, isWanted func(slot int32) bool) {
	t, lent := b.table, b.table.added
	t.added = nil
	for i, hash := range keys.Hashes {
		t.open(keys.At(i), uint32(hash))
	}
	fresh := t.added
	t.added = lent
	missing := len(b.fetch(slices.Clone(fresh)))
	fresh = slices.DeleteFunc(fresh, func(slot int32) bool { return b.ledger.is(slot, stored) && isWanted(slot) })
	b.tables.cold.Add(int64(len(fresh) - missing))
	t.remove(fresh)
}

// evict makes the unchanged entries cold.
func (b *backing) evict() {
	for _, t := range b.timers {
		t.rewind()
	}
	kept := b.ledger.take()
	b.tables.cold.Add(int64(b.table.Len() - len(kept)))
	b.table.keep(kept)
}

// clear forgets the entries, and all that was to be done about them.
func (b *backing) clear() {
	b.table.keep(nil)
	b.deleted = nil
	for _, t := range b.timers {
		t.cursor = nil
	}
	for _, m := range b.multisets {
		m.dropped = nil
	}
}

// changes returns how many entries the next Cut would write or delete.
func (b *backing) changes() int {
	switch {
	case b.ledger == nil:
		return b.table.Len()
	case b.deleted == nil:
		return b.ledger.changed
	}
	return b.ledger.changed + b.deleted.Len()
}

func (b *backing) memory() int {
	size := b.table.memory()
	for _, tombstones := range [...]*Table{b.deleted, b.deleting} {
		if tombstones != nil {
			size += tombstones.memory()
		}
	}
	return size
}
