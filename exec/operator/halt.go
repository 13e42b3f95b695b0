package operator

import (
	"context"
	"sync/atomic"
)

// Leash is what may cut a step short. Steps are sized by their input, but a few rows can
// stand for any amount of work, as under array_agg with OVER.
type Leash struct {
	// Context, if not nil, halts the step when it is done.
	Context context.Context
	// Room, if not zero, is how many bytes one operator may pile up. Beyond that the step
	// halts with NoRoom.
	Room   int64
	NoRoom func() error
}

// halt is what a worker panics with.
type halt struct{ err error }

// Halt gives up the step, whose operators are then of no more use.
func Halt(err error) { panic(halt{err}) }

// Recover is deferred by whoever runs a step, to learn why it was halted.
func Recover(err *error) {
	switch cause := recover().(type) {
	case nil:
	case halt:
		*err = cause.err
	default:
		panic(cause)
	}
}

// Heed halts a step that is no longer wanted. A long loop that emits nothing has to call it.
func (l *Leash) Heed() {
	if l.Context == nil {
		return
	}
	if err := l.Context.Err(); err != nil {
		Halt(err)
	}
}

// Need halts a step that has no room for a number of things of some size.
func (l *Leash) Need(count, size int64) {
	if l.Room > 0 && size > 0 && count > l.Room/size {
		Halt(l.NoRoom())
	}
}

// Pile counts the bytes that an operator keeps of a step's input. Workers add to it at once.
type Pile struct{ bytes atomic.Int64 }

// Add halts the step if the pile outgrows its room.
func (p *Pile) Add(w *Worker, bytes int) {
	if w.Room > 0 {
		w.Need(1, p.bytes.Add(int64(bytes)))
	}
}

// Reset follows the use of what was kept.
func (p *Pile) Reset() { p.bytes.Store(0) }
