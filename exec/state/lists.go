package state

import (
	"unsafe"

	"github.com/streamsql/streamsql/internal/wire"
)

// Lists holds a list of any length for each slot, all in one arena.
type Lists[T any] struct {
	extents Column[extent]
	arena   []T
	// live is how much of the arena the extents reserve.
	live  int
	codec codec[T]

	_ apart
}

type extent struct {
	start            int
	length, reserved int32
}

// NewLists adds a list to the entries of s. T is limited as for NewColumn.
func NewLists[T any](s *Slots) *Lists[T] {
	l := &Lists[T]{}
	s.add(l)
	return l
}

// Get returns a slot's list. Writes to it count only until some list grows, but
// it stays readable.
func (l *Lists[T]) Get(slot int32) []T {
	e := l.extents.Values[slot]
	return l.arena[e.start : e.start+int(e.length)]
}

// Set replaces a slot's list with a copy of values.
func (l *Lists[T]) Set(slot int32, values []T) { copy(l.Resize(slot, len(values)), values) }

// Resize gives a slot's list a new length and returns it. Elements that it adds
// are arbitrary.
func (l *Lists[T]) Resize(slot int32, length int) []T {
	e := &l.extents.Values[slot]
	if length > int(e.reserved) {
		reserved := max(length, int(e.reserved)*3/2)
		if len(l.arena)+reserved > cap(l.arena) {
			l.compact(reserved)
		}
		start := len(l.arena)
		l.arena = l.arena[:start+reserved]
		if e.length > 0 {
			copy(l.arena[start:], l.Get(slot))
		}
		l.live += reserved - int(e.reserved)
		e.start, e.reserved = start, int32(reserved)
	}
	e.length = int32(length)
	return l.arena[e.start : e.start+length]
}

// compact moves the lists to a new arena that has room for more, leaving behind
// what was freed.
func (l *Lists[T]) compact(more int) {
	// The room for each slot pays for the walk over the extents.
	arena := Allocate[T](2*(l.live+more) + len(l.extents.Values))[:0]
	if l.live == len(l.arena) {
		l.arena = append(arena, l.arena...)
		return
	}
	for i := range l.extents.Values {
		e := &l.extents.Values[i]
		start := len(arena)
		arena = append(arena, l.arena[e.start:e.start+int(e.reserved)]...)
		e.start = start
		if e.reserved == 0 {
			e.start = 0
		}
	}
	l.arena = arena
}

func (l *Lists[T]) resize(capacity int) {
	if capacity < len(l.extents.Values) {
		l.arena = nil // only empty Slots shrink
	}
	l.extents.resize(capacity)
}

func (l *Lists[T]) zero(slots []int32) {
	for _, slot := range slots {
		l.live -= int(l.extents.Values[slot].reserved)
	}
	l.extents.zero(slots)
}

func (l *Lists[T]) zeroAll(used int) {
	l.extents.zeroAll(used)
	l.arena, l.live = l.arena[:0], 0
}

func (l *Lists[T]) keep(slots []int32) { *l = l.gather(slots) }

// gather returns a copy of some lists, with no room to spare.
func (l *Lists[T]) gather(slots []int32) Lists[T] {
	out := Lists[T]{extents: Column[extent]{Values: gather(l.extents.Values, slots)}, codec: l.codec}
	for _, e := range out.extents.Values {
		out.live += int(e.length)
	}
	out.arena = Allocate[T](out.live)[:0]
	for i, e := range out.extents.Values {
		out.extents.Values[i] = extent{start: len(out.arena), length: e.length, reserved: e.length}
		out.arena = append(out.arena, l.arena[e.start:e.start+int(e.length)]...)
	}
	return out
}

func (l *Lists[T]) size() int { return l.extents.size() + sizeOf(l.arena) }

// A stored list is its length, as a signed varint, and then its elements.
func (l *Lists[T]) prepare() string {
	l.codec = newCodec[T]()
	return "list(" + l.codec.String() + ")"
}

func (l *Lists[T]) snapshot(s *snapshot) encoder {
	lists := l.gather(s.slots)
	s.size += lists.size()
	s.warmers = append(s.warmers, lists.warm)
	return func(record []byte, i int32) []byte {
		list := lists.Get(i)
		return lists.codec.appendAll(wire.AppendInt(record, len(list)), list)
	}
}

// warm brings the starts of some lists into the cache.
func (l *Lists[T]) warm(slots []int32) {
	warmValues(l.extents.Values, slots)
	var room [aheadRows]unsafe.Pointer
	places := room[:0]
	for _, slot := range slots {
		if list := l.Get(slot); len(list) > 0 {
			places = append(places, unsafe.Pointer(&list[0]))
		}
	}
	prefetch(places)
}

func (l *Lists[T]) decode(slot int32, d *wire.Decoder) { l.codec.readAll(d, l.Resize(slot, d.Count())) }
