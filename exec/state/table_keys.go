package state

import (
	"slices"
	"unsafe"
)

// keyCells holds a table's keys in cells of one width, so that a slot says where its key
// is, and a freed cell needs no collecting. The width follows the keys. Those that are
// longer than most, or than any cell, are kept in lists instead.
//
// A cell is the key's length and then its bytes. Cells are in pages, so that growing
// moves none but those of the first.
type keyCells struct {
	slots *Slots
	width int
	pages [][]byte
	// cells is how many the pages have.
	cells int
	// long is nil until a key does not fit.
	long *Lists[byte]
	// misfits counts the keys since the last widening that a wider cell would have held.
	misfits int
}

const (
	pageBits  = 12
	pageCells = 1 << pageBits
	// blockBytes is how much to allocate at once, so that most of it can be huge pages.
	blockBytes = 8 << 20

	// Widths are multiples of the least.
	minCellWidth = 4
	maxCellWidth = 80
	// isLong stands in place of a length.
	isLong = 0xFF
)

// at returns the start of a slot's cell.
func (k *keyCells) at(slot int32) unsafe.Pointer {
	return unsafe.Pointer(&k.pages[slot>>pageBits][int(slot&(pageCells-1))*k.width])
}

func (k *keyCells) cell(slot int32) []byte { return unsafe.Slice((*byte)(k.at(slot)), k.width) }

func (k *keyCells) get(slot int32) []byte {
	if cell := k.cell(slot); cell[0] != isLong {
		return cell[1 : 1+cell[0]]
	}
	return k.long.Get(slot)
}

func (k *keyCells) set(slot int32, key []byte) {
	if int(slot) >= k.cells {
		k.grow(int(k.slots.capacity))
	}
	if len(key) >= k.width && !k.widenFor(key) {
		if k.long == nil {
			k.long = &Lists[byte]{}
			k.slots.register(k.long)
		}
		k.cell(slot)[0] = isLong
		k.long.Set(slot, key)
		return
	}
	cell := k.cell(slot)
	cell[0] = byte(len(key))
	copy(cell[1:], key)
}

// widenFor makes the cells wide enough for a key, if it is not an exception.
func (k *keyCells) widenFor(key []byte) bool {
	if len(key) >= maxCellWidth {
		return false
	}
	if k.misfits++; 16*k.misfits < k.slots.Len() && k.slots.capacity > pageCells {
		return false
	}
	old := k.replace(int(k.slots.used), int(k.slots.capacity), (len(key)/minCellWidth+1)*minCellWidth)
	for slot := range k.slots.used {
		copy(k.cell(slot), old.cell(slot))
	}
	k.misfits = 0
	return true
}

// replace makes at least n empty cells in place of the present ones, which it returns.
func (k *keyCells) replace(n, capacity, width int) (old keyCells) {
	old, k.pages, k.cells, k.width = *k, nil, 0, width
	for k.cells < n {
		k.grow(capacity)
	}
	return old
}

// grow makes more cells. It stops short of a large capacity, since the heap counts what is
// not used as well.
func (k *keyCells) grow(capacity int) {
	var moved []byte
	if 0 < k.cells && k.cells < pageCells {
		moved, k.pages, k.cells = k.pages[0], nil, 0
	}
	more := min(capacity-k.cells, max(blockBytes/k.width, k.cells/8))
	if capacity > pageCells {
		more = (more + pageCells - 1) &^ (pageCells - 1)
	}
	block := Allocate[byte](more * k.width)
	copy(block, moved)
	k.pages, k.cells = slices.AppendSeq(k.pages, slices.Chunk(block, pageCells*k.width)), k.cells+more
}

func (k *keyCells) resize(capacity int) {
	if capacity+pageCells <= k.cells || capacity < k.cells && k.cells <= pageCells {
		k.pages, k.cells = nil, 0 // only empty Slots shrink
	}
}

// A freed cell is not read before it is set again.
func (*keyCells) zero([]int32) {}
func (*keyCells) zeroAll(int)  {}

func (k *keyCells) keep(slots []int32) {
	old := k.replace(len(slots), len(slots), k.width)
	for i, slot := range slots {
		copy(k.cell(int32(i)), old.cell(slot))
	}
}

func (k *keyCells) size() int { return k.cells * k.width }
