package state

import (
	"bytes"
	"math/bits"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/streamsql/streamsql/internal/vector"
)

// Keys is a column of keys with their hashes.
type Keys struct {
	vector.Bytes
	Hashes []uint64
}

// Hash returns the hash of a key, which is the same in every process.
func Hash(key []byte) uint64 { return xxh3.Hash(key) }

// HashKeys hashes a column of keys.
func HashKeys(keys vector.Bytes) Keys {
	hashes := make([]uint64, keys.Len())
	for i := range hashes {
		hashes[i] = Hash(keys.At(i))
	}
	return Keys{Bytes: keys, Hashes: hashes}
}

// Table gives each distinct key a slot.
//
// A table of a Set behaves as if all of its entries were in memory, on two
// conditions: no slot is kept from one step to the next, and an entry is changed only
// in a step in which Open or Due has returned it or Touch has been told of it.
type Table struct {
	slots Slots
	keys  keyCells
	// index is probed linearly. An entry is the low half of a key's hash above
	// its slot plus one, so that most mismatches never read the key.
	index []uint64

	found, added []int32

	_ apart
}

// NewTable returns an empty table that is in no Set, for use within a step.
func NewTable() *Table {
	t := &Table{index: make([]uint64, minCapacity)}
	t.keys = keyCells{slots: &t.slots, width: minCellWidth}
	t.slots.register(&t.keys)
	return t
}

// Slots returns what to make the fields of the table's entries on.
func (t *Table) Slots() *Slots { return &t.slots }

// Len returns the number of keys in memory.
func (t *Table) Len() int { return t.slots.Len() }

// Size returns about how many bytes the table takes, with its fields.
func (t *Table) Size() int {
	if t.Len() == 0 {
		return 0
	}
	return t.memory()
}

func (t *Table) memory() int {
	return t.slots.memory() + sizeOf(t.index) + sizeOf(t.found) + sizeOf(t.added)
}

// Open returns the slot of the key in each of the given rows, and which of those
// slots it added. Both are valid until the next Open or Peek.
func (t *Table) Open(keys Keys, rows []int32) (slots, added []int32) {
	slots, added = t.Peek(keys, rows)
	t.Touch(slots)
	return slots, added
}

// Touch says that entries may change in this step.
func (t *Table) Touch(slots []int32) { t.slots.backing.touch(slots) }

// Peek is Open for a caller that will Touch the entries that it changes, other than
// the added ones, so that checkpoints need not write the rest.
func (t *Table) Peek(keys Keys, rows []int32) (slots, added []int32) {
	t.found, t.added = slices.Grow(t.found[:0], len(rows))[:len(rows)], t.added[:0]
	t.probe(&keys, rows, t.found, true)
	if b := t.slots.backing; b.isTracking() {
		t.added = b.fetch(t.added)
		b.touch(t.added)
	}
	return t.found, t.added
}

func (t *Table) open(key []byte, hash uint32) int32 {
	index := t.index
	mask := uint32(len(index) - 1)
	at := hash & mask
	for ; index[at] != 0; at = (at + 1) & mask {
		if entry := index[at]; hashOf(entry) == hash && bytes.Equal(t.keys.get(slotOf(entry)), key) {
			return slotOf(entry)
		}
	}
	slot := t.slots.New()
	t.keys.set(slot, key)
	index[at] = uint64(hash)<<32 | uint64(slot+1)
	t.added = append(t.added, slot)
	if 2*t.Len() > len(index) {
		t.rehash(2 * len(index))
	}
	return slot
}

// reserve makes room for n keys at once, which is quicker than growing to it.
func (t *Table) reserve(n int) {
	if n > int(t.slots.capacity) {
		t.slots.resize(int32(n))
	}
	if size := 1 << bits.Len(uint(2*n)); size > len(t.index) {
		t.rehash(size)
	}
}

// has only reads the table.
func (t *Table) has(key []byte) bool { return t.find(key, uint32(Hash(key))) >= 0 }

func hashOf(entry uint64) uint32 { return uint32(entry >> 32) }
func slotOf(entry uint64) int32  { return int32(uint32(entry)) - 1 }

func (t *Table) rehash(size int) {
	index := Allocate[uint64](size)
	var used [256]uint64
	for part := range slices.Chunk(t.index, len(used)) {
		// A branch on each entry would be mispredicted half of the time.
		n := 0
		for _, entry := range part {
			if used[uint8(n)] = entry; entry != 0 {
				n++
			}
		}
		enter(index, used[:n])
	}
	t.index = index
}

// enter puts entries into an index that has none of them.
func enter(index, entries []uint64) {
	mask := uint32(len(index) - 1)
	for _, entry := range entries {
		at := hashOf(entry) & mask
		for index[at] != 0 {
			at = (at + 1) & mask
		}
		index[at] = entry
	}
}

// Key returns a slot's key, which the caller must not change or keep.
func (t *Table) Key(slot int32) []byte { return t.keys.get(slot) }

// Keys returns a copy of the slots' keys.
func (t *Table) Keys(slots []int32) vector.Bytes { return t.Prefixes(slots, 0) }

// Prefixes is Keys without the last bytes of each.
func (t *Table) Prefixes(slots []int32, without int) vector.Bytes {
	offsets, size := make([]int64, len(slots)+1), 0
	for i, slot := range slots {
		if i%blockRows == 0 && len(t.index) > cachedEntries {
			t.keys.prefetch(slots[i:min(i+blockRows, len(slots))])
		}
		size += len(t.Key(slot)) - without
		offsets[i+1] = int64(size)
	}
	data := make([]byte, size)
	for i, slot := range slots {
		copy(data[offsets[i]:offsets[i+1]], t.Key(slot))
	}
	return vector.Bytes{Offsets: offsets, Data: data}
}

// All returns the slots in use, in order. It leaves out entries that are not in memory.
func (t *Table) All() []int32 {
	if len(t.slots.free) == 0 {
		return vector.Sequence(t.Len())
	}
	slots := vector.Sequence(int(t.slots.used))
	for _, slot := range t.slots.free {
		slots[slot] = -1
	}
	return slices.DeleteFunc(slots, func(slot int32) bool { return slot < 0 })
}
