package state

import (
	"encoding/binary"
	"slices"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/internal/wire"
)

// StringLists holds a list of byte strings for each slot. A string is written once, into a page
// that never changes afterwards. So nothing is moved when a list changes or the pages grow, and
// a Cut need copy few.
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
		items[i].Address = l.pages.add(from.at(item))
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
	lists := l.lists.gather(s.slots)
	shared := l.pages.share(lists.arena)
	s.size += lists.size() + lengthOf(lists.arena)
	s.warmers = append(s.warmers, lists.warm, func(rows []int32) {
		var w vector.Warmer
		for _, row := range rows {
			for _, item := range lists.Get(row) {
				w.Touch(shared.at(item))
			}
		}
		w.Done()
	})
	return func(record []byte, i int32) []byte {
		list := lists.Get(i)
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
		s := rest[start:end]
		items, rest = append(items, Item{l.head(s), l.pages.add(s), int64(len(s))}), rest[:start]
	}
	slices.Reverse(items)
	l.Set(slot, items)
}
