package state

import (
	"encoding/binary"
	"slices"

	"github.com/streamsql/streamsql/internal/wire"
)

// StringLists holds a list of byte strings for each slot. A string is written once, into a page
// that never changes afterwards. So nothing is moved when a list changes or the pages grow, and
// a Cut need not copy any.
type StringLists struct {
	slots *Slots
	lists Lists[Item]
	pages pages
	// live is the length of all strings that are in lists.
	live int
	head func(s []byte) uint64
}

// Item stands for a string of a list.
type Item struct {
	// Head is the owner's summary of the string, which is at hand when that is not.
	Head    uint64
	Address int64
	Length  int64
}

// NewStringLists adds a list to the entries of s. Head gives that of a string that was stored.
func NewStringLists(s *Slots, head func([]byte) uint64) *StringLists {
	l := &StringLists{slots: s, head: head}
	s.add(l)
	return l
}

// Room returns zeros to write strings to, and the address of the first. Those that are in no
// list by the next Tidy are gone.
func (l *StringLists) Room(size int) (room []byte, address int64) { return l.pages.room(size) }

// Get returns a slot's list, which is good until some list changes.
func (l *StringLists) Get(slot int32) []Item { return l.lists.Get(slot) }

// String returns an item's string, which stays as it is.
func (l *StringLists) String(item Item) []byte { return l.pages.at(item) }

// Set replaces a slot's list with a copy of items.
func (l *StringLists) Set(slot int32, items []Item) {
	l.live += lengthOf(items) - lengthOf(l.lists.Get(slot))
	l.lists.Set(slot, items)
}

func lengthOf(items []Item) (n int) {
	for _, item := range items {
		n += int(item.Length)
	}
	return n
}

// Tidy moves all strings to new pages once most of the old ones are waste, which changes their
// addresses.
func (l *StringLists) Tidy() {
	// The waste for each slot pays for the walk over them.
	if l.pages.used <= 2*l.live+int(l.slots.used) {
		return
	}
	old := l.pages
	l.pages = pages{expected: l.live}
	for slot := range l.slots.used {
		l.move(slot, &old)
	}
}

func (l *StringLists) move(slot int32, from *pages) {
	items := l.lists.Get(slot)
	for i, item := range items {
		room, address := l.pages.room(int(item.Length))
		copy(room, from.at(item))
		items[i].Address = address
	}
}

func (l *StringLists) resize(capacity int) { l.lists.resize(capacity) }

func (l *StringLists) zero(slots []int32) {
	for _, slot := range slots {
		l.live -= lengthOf(l.lists.Get(slot))
	}
	l.lists.zero(slots)
}

func (l *StringLists) zeroAll(used int) {
	l.lists.zeroAll(used)
	l.pages, l.live = pages{}, 0
}

func (l *StringLists) keep(slots []int32) {
	l.lists.keep(slots)
	l.live = 0
	for slot := range int32(len(slots)) {
		l.live += lengthOf(l.lists.Get(slot))
	}
	old := l.pages
	l.pages = pages{expected: l.live}
	for slot := range int32(len(slots)) {
		l.move(slot, &old)
	}
}

func (l *StringLists) size() int { return l.lists.size() + l.pages.held }

// A list is stored as one of bytes, in which each string is followed by its length.
const lengthWidth = 4

func (*StringLists) prepare() string { return "list(b)" }

func (l *StringLists) snapshot(s *snapshot) encoder {
	// The copy holds on to no page that it does not need.
	shared := pages{all: make([][]byte, len(l.pages.all))}
	items, ends := make([]Item, 0, len(s.slots)), make([]int, len(s.slots)+1)
	for i, slot := range s.slots {
		items = append(items, l.lists.Get(slot)...)
		ends[i+1] = len(items)
	}
	for _, item := range items {
		if page := item.Address >> offsetBits; shared.all[page] == nil {
			shared.all[page] = l.pages.all[page]
		}
	}
	s.size += sizeOf(items) + sizeOf(ends) + lengthOf(items)
	return func(record []byte, i int32) []byte {
		list := items[ends[i]:ends[i+1]]
		record = wire.AppendInt(record, lengthOf(list)+lengthWidth*len(list))
		for _, item := range list {
			record = binary.LittleEndian.AppendUint32(append(record, shared.at(item)...), uint32(item.Length))
		}
		return record
	}
}

func (l *StringLists) decode(slot int32, d *wire.Decoder) {
	var (
		few   [16]Item
		items = few[:0]
	)
	for rest := d.Bytes(); len(rest) > 0; {
		end := len(rest) - lengthWidth
		if end < 0 || int64(binary.LittleEndian.Uint32(rest[end:])) > int64(end) {
			d.Fail()
			return
		}
		start := end - int(binary.LittleEndian.Uint32(rest[end:]))
		room, address := l.pages.room(end - start)
		copy(room, rest[start:])
		items, rest = append(items, Item{l.head(room), address, int64(len(room))}), rest[:start]
	}
	slices.Reverse(items)
	l.Set(slot, items)
}

// pages is memory that grows without moving. An address is a page's number above an offset.
type pages struct {
	all [][]byte
	// free is what is left of the last page.
	free []byte
	// held is the size of all pages, and used that of all but free.
	held, used int
	// expected is how much is known to be coming.
	expected int
}

const (
	offsetBits  = 40
	largestPage = 2 * hugeFrom
)

func (p *pages) room(size int) (room []byte, address int64) {
	if size > len(p.free) || p.all == nil {
		p.used = p.held
		p.free = Allocate[byte](max(size, min(largestPage, max(p.expected-p.held, p.held/4))))
		p.all, p.held = append(p.all, p.free), p.held+len(p.free)
	}
	last := len(p.all) - 1
	room, address = p.free[:size:size], int64(last)<<offsetBits|int64(len(p.all[last])-len(p.free))
	p.free, p.used = p.free[size:], p.used+size
	return room, address
}

func (p *pages) at(item Item) []byte {
	return p.all[item.Address>>offsetBits][item.Address&(1<<offsetBits-1):][:item.Length]
}
