// Package state holds the containers in which operators remember things between
// steps. Operators keep nothing anywhere else, so whatever is true of these
// containers, such as that their size is known, is true of all state.
//
// The containers are flat slices of values without pointers, which the garbage
// collector need not scan. Each belongs to one worker and has no locks.
//
// It is a stage of the engine, not a supported API.
package state

import "unsafe"

// Slots hands out small integers that stand for entries. An entry's fields live in
// the containers that are made on its Slots, and are zero in a new entry.
type Slots struct {
	used     int32 // slots at or above it have never been handed out
	capacity int32
	free     []int32
	fields   []field
}

// field is a container that has a value for every slot.
type field interface {
	// resize keeps the values below capacity and makes the rest zero.
	resize(capacity int)
	zero(slots []int32)
	// zeroAll is told that only slots below used can hold anything.
	zeroAll(used int)
	size() int
}

const minCapacity = 16

func (s *Slots) register(f field) {
	f.resize(int(s.capacity))
	s.fields = append(s.fields, f)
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

// Len returns the number of slots in use.
func (s *Slots) Len() int { return int(s.used) - len(s.free) }

// Size returns about how many bytes the entries take.
func (s *Slots) Size() int {
	if s.Len() == 0 {
		return 0
	}
	size := 0
	for _, f := range s.fields {
		size += f.size()
	}
	return size
}

// Column holds one value for each slot.
type Column[T any] struct {
	Values []T
}

// NewColumn adds a column to the entries of s.
func NewColumn[T any](s *Slots) *Column[T] {
	c := &Column[T]{}
	s.register(c)
	return c
}

func (c *Column[T]) resize(capacity int) {
	values := allocate[T](capacity)
	copy(values, c.Values)
	c.Values = values
}

func (c *Column[T]) zero(slots []int32) {
	var zero T
	for _, slot := range slots {
		c.Values[slot] = zero
	}
}

func (c *Column[T]) zeroAll(used int) { clear(c.Values[:used]) }

func (c *Column[T]) size() int { return sizeOf(c.Values) }

func sizeOf[T any](values []T) int {
	var element T
	return len(values) * int(unsafe.Sizeof(element))
}
