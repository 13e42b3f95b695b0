package state

// Slots hands out small integers that stand for entries. An entry's fields live in
// the containers that are made on its Slots, and are zero in a new entry.
type Slots struct {
	used     int32 // slots at or above it have never been handed out
	capacity int32
	free     []int32
	fields   []field
	// backing is nil unless the entries are those of a Set.
	backing *backing
}

// field is a container that has a value for every slot.
type field interface {
	// resize keeps the values below capacity and makes the rest zero.
	resize(capacity int)
	zero(slots []int32)
	// zeroAll is told that only slots below used can hold anything.
	zeroAll(used int)
	// keep moves the value of slots[i] to slot i, and releases all other memory.
	keep(slots []int32)
	// size returns the bytes held, in use or not.
	size() int
}

const minCapacity = 16

func (s *Slots) register(f field) {
	f.resize(int(s.capacity))
	s.fields = append(s.fields, f)
}

// add registers a field that is stored with its entries, if those are stored.
func (s *Slots) add(f storedField) {
	if s.register(f); s.backing != nil {
		s.backing.add(f)
	}
}

// New returns an unused slot. It may move the values of every Column.
func (s *Slots) New() int32 {
	if n := len(s.free); n > 0 {
		slot := s.free[n-1]
		s.free = s.free[:n-1]
		return slot
	}
	if s.used == s.capacity {
		s.resize(max(minCapacity, 2*s.capacity))
	}
	s.used++
	return s.used - 1
}

func (s *Slots) resize(capacity int32) {
	s.capacity = capacity
	for _, f := range s.fields {
		f.resize(int(capacity))
	}
}

// Free gives back slots, each of which must be in use.
func (s *Slots) Free(slots []int32) {
	if len(slots) == 0 {
		return
	}
	if len(slots) == s.Len() {
		s.FreeAll()
		return
	}
	for _, f := range s.fields {
		f.zero(slots)
	}
	s.free = append(s.free, slots...)
}

// FreeAll gives back every slot. It keeps about as much memory as they took,
// since what is emptied after each step fills up again in the next.
func (s *Slots) FreeAll() {
	for _, f := range s.fields {
		f.zeroAll(int(s.used))
	}
	if s.capacity > minCapacity && s.used < s.capacity/8 {
		s.resize(max(minCapacity, s.capacity/4))
	}
	s.used, s.free = 0, s.free[:0]
}

// keep frees all but the given slots, and numbers those from zero.
func (s *Slots) keep(slots []int32) {
	for _, f := range s.fields {
		f.keep(slots)
	}
	s.used, s.capacity, s.free = int32(len(slots)), int32(len(slots)), nil
}

// Len returns the number of slots in use.
func (s *Slots) Len() int { return int(s.used) - len(s.free) }

// Size returns about how many bytes the entries take.
func (s *Slots) Size() int {
	if s.Len() == 0 {
		return 0
	}
	return s.memory()
}

func (s *Slots) memory() int {
	size := sizeOf(s.free)
	for _, f := range s.fields {
		size += f.size()
	}
	return size
}

// apart ends a container that is written for each row. Those of different workers are made one
// after another, and would otherwise share a cache line.
type apart [64]byte
