// Package state holds the containers in which operators remember things between
// steps. Operators keep nothing anywhere else, but for a Buffer on its way here. So
// whatever is true of these containers is true of all state: its size is known, it is in
// checkpoints, and what does not fit in memory is read from storage when it is needed.
//
// The containers are flat slices of values without pointers, which the garbage
// collector need not scan. Each belongs to one worker and has no locks.
//
// It is a stage of the engine, not a supported API.
package state

import (
	"fmt"
	"math"
	"sync/atomic"

	"github.com/streamsql/streamsql/storage"
)

// Set is all that one running plan remembers between steps. Its methods are for
// between steps, on one goroutine.
//
// A checkpoint is a Cut, whose sections are written while steps go on, and then
// Committed. There is no undoing a Cut that fails to be stored.
type Set struct {
	// StepEntries is about how many entries may come due in one step once the set is
	// stored. It bounds what a step brings into memory by itself.
	StepEntries int
	// Paced makes that hold for a set that is not stored too, for the sake of short steps.
	Paced bool
	// BufferBytes is how much each Buffer may hold between steps.
	BufferBytes int
	// Operator is the number under which UsageOf finds the containers that are made next.
	Operator int

	object              uint64
	firstPart, nextPart uint32
	tables              []*Tables
	values              []value
	buffers             []ownedBuffer
	// expired counts what a time to live has ended.
	expired atomic.Int64

	// isStored says that the set has been cut or restored, and isCut that a Cut is
	// outstanding.
	isStored, isCut bool
	reader          storage.Reader
	err             atomic.Pointer[error]
}

// NewSet returns an empty set. Its spaces are the object's parts from firstPart on, in
// the order in which containers are made.
func NewSet(object uint64, firstPart uint32) *Set {
	return &Set{StepEntries: 1 << 16, BufferBytes: maxBufferBytes, object: object, firstPart: firstPart, nextPart: firstPart}
}

// IsEmpty reports whether the set has no containers.
func (s *Set) IsEmpty() bool { return len(s.tables)+len(s.values) == 0 }

func (s *Set) newPart() uint32 {
	s.nextPart++
	return s.nextPart - 1
}

func (s *Set) space(part uint32) storage.Space { return storage.Space{Object: s.object, Part: part} }

// Allowance returns one worker's part of StepEntries. There is no limit for a set that
// has never been stored and is not Paced. It may be called during a step.
func (s *Set) Allowance(workers int) int {
	if !s.isStored && !s.Paced {
		return math.MaxInt
	}
	return max(1, s.StepEntries/workers)
}

// Committed says that the last Cut is stored, and that r reads it. The reader before
// is not used again.
func (s *Set) Committed(r storage.Reader) {
	s.reader, s.isCut = r, false
	for _, t := range s.tables {
		for _, b := range t.shares {
			b.deleting = nil
		}
	}
}

// Evict releases the memory of the entries that have not changed since the last Cut,
// which must have been committed.
func (s *Set) Evict() {
	if s.isCut {
		panic("state: Evict while a Cut is outstanding")
	}
	for _, t := range s.tables {
		t.preloading = false
	}
	if s.isStored {
		s.eachShare(func(b *backing) int { return b.table.Len() }, func(_ int, b *backing) { b.evict() })
	}
}

// Shrink gives back the room of tables that have been mostly empty since it was last
// called. One that empties whenever a window closes is spared growing again each time.
func (s *Set) Shrink() {
	for _, t := range s.tables {
		for _, b := range t.shares {
			isSparse := !t.preloading && b.table.slots.capacity > minCapacity && b.table.Len() < int(b.table.slots.capacity)/8
			if isSparse && b.wasSparse {
				b.table.keep(b.table.All())
			}
			b.wasSparse = isSparse
		}
	}
}

// Discard returns sections that delete all of the set's spaces, and leaves it without
// containers. It looks at none of them, so they may be in any state.
func (s *Set) Discard() []storage.Section {
	var sections []storage.Section
	for part := s.firstPart; part < s.nextPart; part++ {
		sections = append(sections, storage.Section{Space: s.space(part), Write: func(w storage.Writer) error {
			w.DeleteRange(nil, nil)
			return nil
		}})
	}
	s.tables, s.values, s.buffers = nil, nil, nil
	return sections
}

// Usage is how large a Set is.
type Usage struct {
	// Rows counts the entries, in memory or not, and Bytes estimates their size.
	Rows, Bytes int64
	// Memory is the bytes held, with spare room and tombstones, but without the copies
	// that a Cut made.
	Memory int64
	// Changed counts the entries that the next Cut would write or delete. A summary
	// can change without any.
	Changed int64
}

// Usage takes a time that does not depend on the number of entries.
func (s *Set) Usage() Usage { return s.UsageOf(anyOperator) }

const anyOperator = -1

// UsageOf is Usage for the containers of one Operator.
func (s *Set) UsageOf(operator int) (total Usage) {
	for _, t := range s.tables {
		if operator != anyOperator && operator != t.operator {
			continue
		}
		u := t.usage()
		if t.config.Auxiliary {
			u.Rows = 0
		}
		total = total.plus(u)
	}
	for _, b := range s.buffers {
		if operator == anyOperator || operator == b.operator {
			total = total.plus(b.Usage())
		}
	}
	return total
}

func (u Usage) plus(o Usage) Usage {
	return Usage{u.Rows + o.Rows, u.Bytes + o.Bytes, u.Memory + o.Memory, u.Changed + o.Changed}
}

// NoteExpired counts entries or rows whose time to live has run out. It may be called during a step.
func (s *Set) NoteExpired(n int) {
	if n > 0 {
		s.expired.Add(int64(n))
	}
}

// TakeExpired returns the count since it was last called.
func (s *Set) TakeExpired() int64 {
	if s.expired.Load() == 0 {
		return 0
	}
	return s.expired.Swap(0)
}

// Err returns the first failure to read stored state. The containers go on as if what
// they could not read were missing, so the step that met it, and all later ones, are
// wrong.
func (s *Set) Err() error {
	if err := s.err.Load(); err != nil {
		return *err
	}
	return nil
}

func (s *Set) fail(cause error) {
	if cause != nil {
		err := fmt.Errorf("reading operator state: %w", cause)
		s.err.CompareAndSwap(nil, &err)
	}
}
