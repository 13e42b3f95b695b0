package state

// Buffer is what an operator keeps in a form of its own, which is quicker to work on than
// the containers. Checkpoints know nothing of it: it is emptied before each Cut.
type Buffer interface {
	// Usage counts each row that Flush would add as an entry that has changed.
	Usage() Usage
	// Flush moves to the containers all that they lack, and frees the buffer's memory.
	Flush()
}

const maxBufferBytes = 1 << 30

// AddBuffer adds a buffer to the set.
func (s *Set) AddBuffer(b Buffer) { s.buffers = append(s.buffers, ownedBuffer{b, s.Operator}) }

type ownedBuffer struct {
	Buffer
	operator int
}

// IsStored reports whether the set has been cut or restored, and so is likely to be cut again.
// It may be called during a step.
func (s *Set) IsStored() bool { return s.isStored }

// Settle flushes the buffers for which that is quick, so that Usage counts their entries
// exactly. In a large one, a row stands for an entry until it is flushed or dropped.
func (s *Set) Settle() {
	const few = 1 << 15
	for _, b := range s.buffers {
		if rows := b.Usage().Rows; rows > 0 && rows <= few {
			b.Flush()
		}
	}
}
