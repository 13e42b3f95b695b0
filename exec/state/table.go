package state

import (
	"bytes"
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
type Table struct {
	slots Slots
	keys  *Lists[byte]
	// index is probed linearly. An entry is the low half of a key's hash above
	// its slot plus one, so that most mismatches never read the key.
	index []uint64

	found, added []int32
	warmed       uint64
}

// NewTable returns an empty table.
func NewTable() *Table {
	t := &Table{index: make([]uint64, minCapacity)}
	t.keys = NewLists[byte](&t.slots)
	return t
}

// Slots returns what to make the fields of the table's entries on.
func (t *Table) Slots() *Slots { return &t.slots }

// Len returns the number of keys.
func (t *Table) Len() int { return t.slots.Len() }

// Size returns about how many bytes the table takes, with its fields.
func (t *Table) Size() int {
	if t.Len() == 0 {
		return 0
	}
	return t.slots.Size() + sizeOf(t.index)
}

// cachedEntries is how large an index may be and still sit in a core's cache.
const cachedEntries = 1 << 14

// Open returns the slot of the key in each of the given rows, and which of those
// slots it added. Both are valid until the next Open.
func (t *Table) Open(keys Keys, rows []int32) (slots, added []int32) {
	t.found, t.added = slices.Grow(t.found[:0], len(rows))[:len(rows)], t.added[:0]
	if len(t.index) > cachedEntries {
		t.warm(keys.Hashes, rows)
	}
	for i, row := range rows {
		t.found[i] = t.open(keys.At(int(row)), uint32(keys.Hashes[row]))
	}
	return t.found, t.added
}

// warm brings the rows' entries of the index into the cache. Loads that do not
// depend on each other wait for memory together.
func (t *Table) warm(hashes []uint64, rows []int32) {
	var sum uint64
	for _, row := range rows {
		sum += t.index[hashes[row]&uint64(len(t.index)-1)]
	}
	t.warmed = sum // so that the loads are not optimized away
}

func (t *Table) open(key []byte, hash uint32) int32 {
	mask := uint32(len(t.index) - 1)
	at := hash & mask
	for ; t.index[at] != 0; at = (at + 1) & mask {
		if entry := t.index[at]; hashOf(entry) == hash && bytes.Equal(t.keys.Get(slotOf(entry)), key) {
			return slotOf(entry)
		}
	}
	slot := t.slots.New()
	t.keys.Set(slot, key)
	t.index[at] = uint64(hash)<<32 | uint64(slot+1)
	t.added = append(t.added, slot)
	if 2*t.Len() > len(t.index) {
		t.rehash(2 * len(t.index))
	}
	return slot
}

func hashOf(entry uint64) uint32 { return uint32(entry >> 32) }
func slotOf(entry uint64) int32  { return int32(uint32(entry)) - 1 }

func (t *Table) rehash(size int) {
	index, mask := allocate[uint64](size), uint32(size-1)
	for _, entry := range t.index {
		if entry == 0 {
			continue
		}
		at := hashOf(entry) & mask
		for index[at] != 0 {
			at = (at + 1) & mask
		}
		index[at] = entry
	}
	t.index = index
}

// Key returns a slot's key, which the caller must not change or keep.
func (t *Table) Key(slot int32) []byte { return t.keys.Get(slot) }

// Keys returns a copy of the slots' keys.
func (t *Table) Keys(slots []int32) vector.Bytes {
	size := 0
	for _, slot := range slots {
		size += len(t.Key(slot))
	}
	keys := vector.MakeBytes(len(slots), size)
	for _, slot := range slots {
		keys.Append(t.Key(slot))
	}
	return keys
}

// All returns the slots in use.
func (t *Table) All() []int32 {
	if len(t.slots.free) == 0 {
		return vector.Sequence(t.Len())
	}
	slots := make([]int32, 0, t.Len())
	for _, entry := range t.index {
		if entry != 0 {
			slots = append(slots, slotOf(entry))
		}
	}
	return slots
}

// Delete removes the keys in the given slots, which may repeat.
func (t *Table) Delete(slots []int32) {
	if len(slots) == 0 {
		return
	}
	// One pass over the index beats many jumps into it, as when a window closes.
	sweep := len(slots) > len(t.index)/16
	if sweep {
		t.slots.Free(t.punchOut(slots))
	} else {
		t.slots.Free(slices.DeleteFunc(slices.Clone(slots), func(slot int32) bool { return !t.unlink(slot) }))
	}
	size := len(t.index)
	for size > minCapacity && 16*t.Len() < size {
		size /= 2
	}
	if sweep || size < len(t.index) {
		t.rehash(size)
	}
}

// punchOut takes slots out of the index, which then has to be rehashed. It returns
// each of them once.
func (t *Table) punchOut(slots []int32) []int32 {
	doomed, once := make([]bool, t.slots.used+1), make([]int32, 0, len(slots))
	for _, slot := range slots {
		if !doomed[slot+1] {
			doomed[slot+1], once = true, append(once, slot)
		}
	}
	for at, entry := range t.index {
		if doomed[slotOf(entry)+1] {
			t.index[at] = 0
		}
	}
	return once
}

// unlink takes a slot out of the index and closes the gap in its run of entries.
func (t *Table) unlink(slot int32) bool {
	mask := uint32(len(t.index) - 1)
	gap := uint32(Hash(t.Key(slot))) & mask
	for ; slotOf(t.index[gap]) != slot; gap = (gap + 1) & mask {
		if t.index[gap] == 0 {
			return false
		}
	}
	for at := (gap + 1) & mask; t.index[at] != 0; at = (at + 1) & mask {
		if home := hashOf(t.index[at]); (at-home)&mask >= (at-gap)&mask {
			t.index[gap], gap = t.index[at], at
		}
	}
	t.index[gap] = 0
	return true
}

// Clear removes every key.
func (t *Table) Clear() {
	if t.Len() == 0 {
		return
	}
	if len(t.index) > minCapacity && 16*t.Len() < len(t.index) {
		t.index = make([]uint64, max(minCapacity, len(t.index)/4))
	} else {
		clear(t.index)
	}
	t.slots.FreeAll()
}
