package state

import (
	"bytes"

	"github.com/streamsql/streamsql/internal/vector"
)

// Find is Peek without adding anything: a key that the table lacks gets a negative slot.
// The slots are the caller's to keep for the step.
func (t *Table) Find(keys Keys, rows []int32) []int32 {
	slots, b := make([]int32, len(rows)), t.slots.backing
	if t.probe(&keys, rows, slots, false); !b.isTracking() || b.tables.cold.Load() == 0 {
		return slots
	}
	var missing []int32
	for i, row := range rows {
		if slots[i] < 0 {
			missing = append(missing, row)
		}
	}
	if len(missing) == 0 {
		return slots
	}
	b.load(Keys{keys.Take(missing), vector.Gather(keys.Hashes, missing)}, func(int32) bool { return true })
	for i, row := range rows {
		if slots[i] < 0 {
			slots[i] = t.find(keys.At(int(row)), uint32(keys.Hashes[row]))
		}
	}
	return slots
}

// find looks only in memory, and only reads the table.
func (t *Table) find(key []byte, hash uint32) int32 {
	mask := uint32(len(t.index) - 1)
	for at := hash & mask; t.index[at] != 0; at = (at + 1) & mask {
		if entry := t.index[at]; hashOf(entry) == hash && bytes.Equal(t.Key(slotOf(entry)), key) {
			return slotOf(entry)
		}
	}
	return -1
}
