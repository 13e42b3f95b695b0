package state

// Lists holds a list of any length for each slot, all in one arena.
type Lists[T any] struct {
	extents Column[extent]
	arena   []T
	// live is how much of the arena the extents reserve.
	live int
}

type extent struct {
	start            int
	length, reserved int32
}

// NewLists adds a list to the entries of s.
func NewLists[T any](s *Slots) *Lists[T] {
	l := &Lists[T]{}
	s.register(l)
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
	arena := allocate[T](2*(l.live+more) + len(l.extents.Values))[:0]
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

func (l *Lists[T]) size() int { return l.extents.size() + sizeOf(l.arena) }
