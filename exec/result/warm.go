package result

import (
	"slices"
	"sync"
	"sync/atomic"
)

// Finding a key on disk takes ten times as long as in memory, even with all blocks cached. So
// a relation that is often read by its key gets a copy of its stored rows, while memory is to
// spare. Its readers load that a piece each, and it follows later checkpoints without the disk.

const (
	// coldReads is how many it takes to start a copy. One that is given up takes four times as many.
	coldReads = 512
	pieceRows = 512
	// Readers keep a copy's later runs to maxLaterRuns. With four times as many, nobody reads it.
	maxLaterRuns = 8
)

// warmth is shared by all versions of a relation.
type warmth struct {
	// copy is nil unless one is complete.
	copy atomic.Pointer[warmCopy]
	// loaded is the size of partial.
	loaded atomic.Int64

	// mu guards the rest. Nobody waits for it.
	mu              sync.Mutex
	reads, setbacks int
	// partial has the first rows of a checkpoint, or is nil.
	partial    *run
	checkpoint uint64
}

// warmCopy has the stored rows of one checkpoint. It never changes.
type warmCopy struct {
	checkpoint uint64
	base       rowTable
	// later has the changes since base, the oldest first.
	later []*run
}

func (w *warmth) size() int64 {
	c := w.copy.Load()
	if c == nil {
		return w.loaded.Load()
	}
	return int64(c.base.size() + sizeOfRuns(c.later))
}

func sizeOfRuns(runs []*run) (size int) {
	for _, r := range runs {
		size += r.size()
	}
	return size
}

// warmCopy returns that of the version's stored rows, or nil.
func (v *Version) warmCopy() *warmCopy {
	if c := v.warmth.copy.Load(); c != nil && c.checkpoint == v.checkpoint {
		return c
	}
	return nil
}

// addMatches is run.addMatches for a whole key.
func (c *warmCopy) addMatches(matches []entry, key []byte) []entry {
	if row := c.base.find(key); row != nil {
		matches = addMatch(matches, row, 1)
	}
	for _, r := range c.later {
		matches = r.addMatches(matches, key)
	}
	return matches
}

// followCheckpoint moves the copy on to the checkpoint that has stored the version's cut runs.
func (v *Version) followCheckpoint() {
	c := v.warmCopy()
	if c != nil {
		c = &warmCopy{v.checkpoint + 1, c.base, slices.Concat(c.later, v.runs[:v.cut])}
		if len(c.later) > 4*maxLaterRuns || sizeOfRuns(c.later) > c.base.size() {
			c = nil
		}
	}
	v.warmth.copy.Store(c)
}

// Cool frees the copy of the stored rows, and reports whether there was one.
func (v *Version) Cool() bool {
	w := v.warmth
	if w.size() == 0 {
		return false
	}
	if w.copy.Store(nil); w.mu.TryLock() {
		defer w.mu.Unlock()
		w.giveUp()
	}
	return true
}

func (w *warmth) giveUp() {
	w.partial, w.reads, w.setbacks = nil, 0, min(w.setbacks+1, 8)
	w.loaded.Store(0)
}

// Warm notes a read by key, and does a little for the next ones. A copy may take spare bytes.
func (r Rows) Warm(spare int64) {
	w, c := r.warmth, r.warmth.copy.Load()
	if c != nil && c.checkpoint < r.checkpoint {
		w.copy.CompareAndSwap(c, nil) // it was completed too late to follow
	}
	if !r.hasStoredRows || !r.CanFind() || c != nil && len(c.later) <= maxLaterRuns || !w.mu.TryLock() {
		return
	}
	defer w.mu.Unlock()
	switch w.reads++; {
	case c != nil:
		w.copy.CompareAndSwap(c, c.merged())
	case w.partial == nil && w.reads > coldReads<<(2*w.setbacks):
		w.partial, w.checkpoint = newRun(0, 0), r.checkpoint
	case w.partial == nil || r.checkpoint < w.checkpoint:
	case r.checkpoint > w.checkpoint || 2*int64(w.partial.size()) > spare:
		w.giveUp()
	default:
		r.loadPiece()
	}
}

func (r Rows) loadPiece() {
	w, from := r.warmth, []byte(nil)
	if w.partial.len() > 0 {
		from = successor(w.partial.last())
	}
	full := w.partial.len() + pieceRows
	err := r.Disk.Scan(r.rowSpace(), from, nil, func(key, value []byte) bool {
		r.addStored(w.partial, key, value)
		return w.partial.len() < full
	})
	switch w.loaded.Store(int64(w.partial.size())); {
	case err != nil: // a read meets the error itself
		w.giveUp()
	case w.partial.len() < full:
		w.copy.Store(&warmCopy{checkpoint: r.checkpoint, base: r.newRowTable(w.partial)})
		w.giveUp()
		w.setbacks = 0
	}
}

// merged returns the same rows with the smallest neighbours among the later runs made one.
func (c *warmCopy) merged() *warmCopy {
	at := 0
	for i := range c.later[1:] {
		if sizeOfRuns(c.later[i:i+2]) < sizeOfRuns(c.later[at:at+2]) {
			at = i
		}
	}
	return &warmCopy{c.checkpoint, c.base, slices.Replace(slices.Clone(c.later), at, at+2, merge(c.later[at], c.later[at+1]))}
}
