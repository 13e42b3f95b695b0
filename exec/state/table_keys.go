package state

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
	// bytes is the size of all pages.
	bytes int
	// long is nil until a key does not fit.
	long *Lists[byte]
	// misfits counts the keys since the last widening that a wider cell would have held.
	misfits int
}

const (
	pageBits  = 12
	pageCells = 1 << pageBits

	// Widths are multiples of the least.
	minCellWidth = 4
	maxCellWidth = 80
	// isLong stands in place of a length.
	isLong = 0xFF
)

// from returns a page from a slot's cell on.
func (k *keyCells) from(slot int32) []byte {
	return k.pages[slot>>pageBits][int(slot&(pageCells-1))*k.width:]
}

func (k *keyCells) get(slot int32) []byte {
	if cell := k.from(slot); cell[0] != isLong {
		return cell[1 : 1+cell[0]]
	}
	return k.long.Get(slot)
}

func (k *keyCells) set(slot int32, key []byte) {
	if len(key) >= k.width && !k.widenFor(key) {
		if k.long == nil {
			k.long = &Lists[byte]{}
			k.slots.register(k.long)
		}
		k.from(slot)[0] = isLong
		k.long.Set(slot, key)
		return
	}
	cell := k.from(slot)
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
	old := *k
	k.width, k.misfits = (len(key)/minCellWidth+1)*minCellWidth, 0
	k.pages, k.bytes = nil, 0
	k.resize(int(k.slots.capacity))
	for slot := range k.slots.used {
		copy(k.from(slot), old.from(slot)[:old.width])
	}
	return true
}

func (k *keyCells) resize(capacity int) {
	pageSize := pageCells * k.width
	size := capacity * k.width
	if capacity > pageCells {
		size = (size + pageSize - 1) / pageSize * pageSize
	}
	if size == k.bytes {
		return
	}
	var moved []byte
	if size < k.bytes { // only empty Slots shrink
		k.pages, k.bytes = nil, 0
	} else if 0 < k.bytes && k.bytes < pageSize {
		moved, k.pages, k.bytes = k.pages[0], nil, 0
	}
	block := Allocate[byte](size - k.bytes)
	copy(block, moved)
	for k.bytes = size; len(block) > 0; {
		n := min(len(block), pageSize)
		k.pages, block = append(k.pages, block[:n:n]), block[n:]
	}
}

// A freed cell is not read before it is set again.
func (*keyCells) zero([]int32) {}
func (*keyCells) zeroAll(int)  {}

func (k *keyCells) keep(slots []int32) {
	old := *k
	k.pages, k.bytes = nil, 0
	k.resize(len(slots))
	for i, slot := range slots {
		copy(k.from(int32(i)), old.from(slot)[:k.width])
	}
}

func (k *keyCells) size() int { return k.bytes }
