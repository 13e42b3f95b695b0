package storage

import (
	"runtime"
	"time"
)

// courtesy lets those with a deadline go before the writer of a table, which has none. Both Go's
// scheduler and the kernel's would otherwise leave them waiting behind it for milliseconds.
type courtesy struct{ next time.Time }

// leastTurn is how long the writer runs between two yields.
const leastTurn = 300 * time.Microsecond

// yield is cheap unless a turn is over. The next is as long as the others' was, so that on a busy
// machine the writer still has half of a core.
func (c *courtesy) yield() {
	began := time.Now()
	if began.Before(c.next) {
		return
	}
	if !c.next.IsZero() {
		yieldCore()
		runtime.Gosched()
	}
	now := time.Now()
	c.next = now.Add(max(leastTurn, now.Sub(began)))
}
