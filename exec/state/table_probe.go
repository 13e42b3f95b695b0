package state

import (
	"bytes"
	"unsafe"

	"github.com/streamsql/streamsql/internal/vector"
)

// A lookup reads the index and then a key, and in a large table misses the cache for both.
// So rows go through three stages, a block at a time: while one block is looked up, the
// keys of the next and the entries of the one after that are on their way.
const (
	// cachedEntries is how large an index may be and still sit in a core's cache.
	cachedEntries = 1 << 12
	blockRows     = 32
	// nearEntries is how many entries are taken for a hash's neighbourhood.
	nearEntries = 4
)

// probe sets slots[i] to the slot of the key in rows[i]. A key that is missing from memory
// is added, or else gets a negative slot.
func (t *Table) probe(keys *Keys, rows, slots []int32, add bool) {
	block := func(from int) (int, int) { return min(max(0, from), len(rows)), min(from+blockRows, len(rows)) }
	var doubts [blockRows]uint8
	for at := -2 * blockRows; at < len(rows); at += blockRows {
		isLarge := len(t.index) > cachedEntries && t.Len() > 0
		if from, to := block(at + 2*blockRows); from < to {
			if prefetchRows(keys, int(rows[from]), int(rows[to-1])); isLarge {
				prefetchEntries(t.index, keys.Hashes, rows[from:to])
			}
		}
		if from, to := block(at + blockRows); from < to {
			if guess(t.index, keys.Hashes, rows[from:to], slots[from:to]); isLarge {
				t.keys.prefetch(slots[from:to])
			}
		}
		if at < 0 {
			continue
		}
		from, to := block(at)
		for _, i := range doubts[:t.keys.doubt(&keys.Bytes, rows[from:to], slots[from:to], &doubts)] {
			row, slot := rows[from+int(i)], &slots[from+int(i)]
			switch key := keys.At(int(row)); {
			case *slot >= 0 && bytes.Equal(t.keys.get(*slot), key):
			case add:
				*slot = t.open(key, uint32(keys.Hashes[row]))
			default:
				*slot = t.find(key, uint32(keys.Hashes[row]))
			}
		}
	}
}

// prefetchRows asks for the keys from one row to another if those are close, since they may
// well be in the cache of the core that made them.
func prefetchRows(keys *Keys, first, last int) {
	const line, ahead = 64, 4 * blockRows
	if last < first || last-first > ahead {
		return
	}
	var places [3 * blockRows]unsafe.Pointer
	n := 0
	for row := first + ahead; row <= last+ahead && row < len(keys.Hashes); row += line / 8 {
		places[n], places[n+1] = unsafe.Pointer(&keys.Hashes[row]), unsafe.Pointer(&keys.Offsets[row])
		n += 2
	}
	for at, end := keys.Offsets[first], keys.Offsets[last+1]; at < end && n < len(places); at += line {
		places[n] = unsafe.Pointer(&keys.Data[at])
		n++
	}
	prefetch(places[:n])
}

func prefetchEntries(index, hashes []uint64, rows []int32) {
	var places [2 * blockRows]unsafe.Pointer
	mask := uint64(len(index) - 1)
	for i, row := range rows {
		hash := hashes[row]
		places[2*i], places[2*i+1] = unsafe.Pointer(&index[hash&mask]), unsafe.Pointer(&index[(hash+nearEntries)&mask])
	}
	prefetch(places[:2*len(rows)])
}

// guess gives each row the slot of a near entry with its hash, or -1. It has no branch that
// the processor could mispredict.
func guess(index, hashes []uint64, rows, slots []int32) {
	mask := uint64(len(index) - 1)
	slots = slots[:len(rows)]
	for i, row := range rows {
		hash := hashes[row]
		at := min(hash&mask, mask-(nearEntries-1))
		near := (*[nearEntries]uint64)(unsafe.Pointer(&index[at]))
		// An entry with the hash leaves only its slot, and so is the least.
		hash <<= 32
		least := min(min(near[0]^hash, near[1]^hash), min(near[2]^hash, near[3]^hash))
		if least>>32 != 0 {
			least = 0
		}
		slots[i] = slotOf(least)
	}
}

// prefetch takes a block of slots, and passes over those that are negative.
func (k *keyCells) prefetch(slots []int32) {
	var places [2*blockRows + 2]unsafe.Pointer
	n := 0
	for _, slot := range slots {
		missing := slot >> 31
		cell := k.at(slot &^ missing)
		places[n], places[n+1] = cell, unsafe.Add(cell, k.width-1)
		n += 2 &^ int(missing)
	}
	prefetch(places[:n])
}

// doubt lists the places in a block at which the slot may not be that of the row's key, and
// returns their number. To call nothing, it compares only keys that are in their cells and
// fill a word.
func (k *keyCells) doubt(keys *vector.Bytes, rows, slots []int32, doubts *[blockRows]uint8) (n int) {
	slots = slots[:len(rows)]
	for i, row := range rows {
		if slot := slots[i]; slot >= 0 {
			cell, key := k.at(slot), keys.At(int(row))
			if length := *(*byte)(cell); int(length) == len(key) && length >= 8 && length != isLong &&
				sameWords(unsafe.Add(cell, 1), unsafe.Pointer(&key[0]), len(key)) {
				continue
			}
		}
		doubts[n%blockRows] = uint8(i)
		n++
	}
	return n
}

// sameWords compares n bytes, which must be at least eight.
func sameWords(a, b unsafe.Pointer, n int) bool {
	for n -= 8; n > 0; n -= 8 {
		if *(*[8]byte)(unsafe.Add(a, n)) != *(*[8]byte)(unsafe.Add(b, n)) {
			return false
		}
	}
	return *(*[8]byte)(a) == *(*[8]byte)(b)
}
