// Package fork runs parts of one piece of work on other goroutines, so that a panic in a part is
// a panic of the whole and not the end of the process.
package fork

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
)

// Group is a sync.WaitGroup whose Wait panics if one of its functions did.
type Group struct {
	running sync.WaitGroup
	cause   atomic.Pointer[any]
}

// Go calls f on a new goroutine.
func (g *Group) Go(f func()) { g.running.Go(func() { g.Do(f) }) }

// Do calls f on this goroutine, and keeps its panic until the others have ended.
func (g *Group) Do(f func()) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case runtime.Error, string: // the stack of Wait would tell nothing of a bug
			g.cause.CompareAndSwap(nil, new(any(fmt.Sprintf("%v\n%s", cause, debug.Stack()))))
		default:
			g.cause.CompareAndSwap(nil, new(cause))
		}
	}()
	f()
}

// Wait returns, or panics, once all functions have ended.
func (g *Group) Wait() {
	g.running.Wait()
	if cause := g.cause.Load(); cause != nil {
		panic(*cause)
	}
}
