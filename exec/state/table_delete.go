package state

import "slices"

// Delete removes the keys in the given slots, which may repeat.
func (t *Table) Delete(slots []int32) {
	if b := t.slots.backing; b.isTracking() {
		b.bury(slots)
	}
	t.remove(slots)
}

// remove takes entries out of memory only.
func (t *Table) remove(slots []int32) {
	if len(slots) == 0 {
		return
	}
	// One pass over the index beats many jumps into it, as when a window closes.
	if len(slots) > (len(t.index)+int(t.slots.used))/32 {
		t.sweep(slots)
		return
	}
	once := make([]int32, 0, len(slots))
	for block := range slices.Chunk(slots, blockRows) {
		var (
			hashes [blockRows]uint64
			rows   [blockRows]int32
		)
		t.keys.prefetch(block)
		for i, slot := range block {
			hashes[i], rows[i] = Hash(t.Key(slot)), int32(i)
		}
		prefetchEntries(t.index, hashes[:], rows[:len(block)])
		for i, slot := range block {
			if t.unlink(slot, uint32(hashes[i])) {
				once = append(once, slot)
			}
		}
	}
	t.slots.Free(once)
	if size := t.shrunk(); size < len(t.index) {
		t.rehash(size)
	}
}

// shrunk returns the size that the index should have after deletions.
func (t *Table) shrunk() int {
	size := len(t.index)
	for size > minCapacity && 16*t.Len() < size {
		size /= 2
	}
	return size
}

// sweep frees slots, and makes the index anew from the other entries.
func (t *Table) sweep(slots []int32) {
	// An empty entry has slot -1, and goes as well.
	goes := make([]uint8, t.slots.used+1)
	goes[0] = 1
	for _, slot := range slots {
		goes[slot+1] = 1
	}
	// The last to be freed is used first, so new entries then fill memory in its order.
	once, n := make([]int32, len(slots)+1), 0
	for slot := t.slots.used - 1; slot >= 0; slot-- {
		once[n] = slot
		n += int(goes[slot+1])
	}
	t.slots.Free(once[:n])
	kept, n := make([]uint64, t.Len()+1), 0
	for _, entry := range t.index {
		kept[n] = entry
		n += int(goes[uint32(entry)] ^ 1)
	}
	if size := t.shrunk(); size < len(t.index) {
		t.index = Allocate[uint64](size)
	} else {
		clear(t.index)
	}
	enter(t.index, kept[:n])
}

// unlink takes a slot out of the index and closes the gap in its run of entries.
func (t *Table) unlink(slot int32, hash uint32) bool {
	mask := uint32(len(t.index) - 1)
	gap := hash & mask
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

// Clear removes every key of a table that is in no Set.
func (t *Table) Clear() {
	if t.slots.backing != nil {
		panic("state: the shares of a table must be cleared together")
	}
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

// keep drops all but the given entries from memory, and numbers those from zero.
func (t *Table) keep(slots []int32) {
	t.slots.keep(slots)
	size := minCapacity
	for size < 2*len(slots) {
		size *= 2
	}
	t.index, t.found, t.added = Allocate[uint64](size), nil, nil
	for slot := range int32(len(slots)) {
		enter(t.index, []uint64{Hash(t.Key(slot))<<32 | uint64(slot+1)})
	}
}
