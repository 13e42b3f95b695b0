package result

import (
	"runtime"
	"slices"
	"sync/atomic"

	"github.com/streamsql/streamsql/internal/vector"
)

// compaction merges some neighbouring runs in a goroutine of its own. Versions keep the runs,
// so readers know nothing of it, and a later one takes its result in their place.
type compaction struct {
	of []*run
	// merged is set before done is closed, unless the compaction was abandoned first.
	merged *run
	// panicked is why it has none otherwise. The next step of the view gets that as its own panic.
	panicked  any
	done      chan struct{}
	abandoned atomic.Bool
}

const (
	// fewRows are merged at once, which is quicker than to have it done.
	fewRows = 2048
	// A compaction has at least leastCompacted runs, and is waited for once mostUncompacted have come after it.
	leastCompacted, mostUncompacted = 3, 16
)

// addUnmerged is addSorted without the large merges.
func (v *Version) addUnmerged(changes []*vector.Batch) {
	if c := v.compaction; c != nil && c.isDone() && c.panicked != nil {
		panic(c.panicked)
	}
	added := v.encode(slices.Concat(v.log.segments(), changes))
	v.log, v.sorted = v.log.from(v.log.end), true
	v.adopt()
	runs, free := v.runs, v.cut
	if c := v.compaction; c != nil {
		free = c.placeIn(runs) + len(c.of)
	}
	for _, newest := range added {
		runs = withRun(runs, newest, free, fewRows)
	}
	if v.runs = runs; v.compaction != nil && len(runs)-free >= mostUncompacted {
		<-v.compaction.done
		v.adopt()
	}
	if v.compaction == nil {
		v.compaction = compact(v.runs[v.cut:])
	}
}

// Compacted returns the same rows, in less memory if runs have been merged in the background.
func (v *Version) Compacted() *Version {
	if v.compaction == nil || !v.compaction.isDone() {
		return v
	}
	next := *v
	next.adopt()
	return &next
}

// adopt ends a compaction that is done, or whose runs something else has replaced.
func (v *Version) adopt() {
	c := v.compaction
	if c == nil {
		return
	}
	if at := c.placeIn(v.runs); at < v.cut || c.abandoned.Load() {
		v.abandon()
	} else if c.isDone() && c.merged != nil {
		v.runs, v.compaction = slices.Concat(v.runs[:at], []*run{c.merged}, v.runs[at+len(c.of):]), nil
	}
}

// abandon stops the compaction, if there is one, since nothing counts its memory from now on.
func (v *Version) abandon() {
	if v.compaction != nil {
		v.compaction.abandoned.Store(true)
		v.compaction = nil
	}
}

// compact starts on the runs from the first that is not far larger than those after it together.
// It returns nil if they are too few.
func compact(runs []*run) *compaction {
	rows := countRows(runs)
	for len(runs) > 0 && runs[0].len() > 2*(rows-runs[0].len()) {
		rows, runs = rows-runs[0].len(), runs[1:]
	}
	if len(runs) < leastCompacted || rows < 2*fewRows {
		return nil
	}
	c := &compaction{of: slices.Clone(runs), done: make(chan struct{})}
	go func() {
		defer close(c.done)
		defer func() { c.panicked = recover() }()
		c.merged = c.mergeAll()
	}()
	return c
}

func countRows(runs []*run) (rows int) {
	for _, r := range runs {
		rows += r.len()
	}
	return rows
}

func (c *compaction) isDone() bool {
	select {
	case <-c.done:
		return true
	default:
		return false
	}
}

// placeIn returns where its runs are among others, or -1.
func (c *compaction) placeIn(runs []*run) int {
	if at := slices.Index(runs, c.of[0]); at >= 0 && slices.Equal(runs[at:min(len(runs), at+len(c.of))], c.of) {
		return at
	}
	return -1
}

// size returns the most that its result takes. It may be nil.
func (c *compaction) size() int {
	if c == nil {
		return 0
	}
	return sizeOfRuns(c.of)
}

// mergeAll goes a piece at a time, so that only the result leaves the cache, and steps get the
// processor in between. It returns nil if the compaction is abandoned.
func (c *compaction) mergeAll() *run {
	size := 0
	for _, r := range c.of {
		size += r.rows.Total()
	}
	out, sum, spare := newRun(countRows(c.of), size), newRun(0, 0), newRun(0, 0)
	for m := newMerger(c.of, nil); countRows(m.runs) > 0; runtime.Gosched() {
		if c.abandoned.Load() {
			return nil
		}
		bound := m.bound()
		sum.clear()
		for i, r := range slices.Backward(m.runs) {
			n := r.search(bound)
			if m.runs[i] = r.slice(n, r.len()); i == 0 {
				out.addMerged(r.slice(0, n), sum)
			} else if n > 0 {
				spare.clear()
				spare.addMerged(r.slice(0, n), sum)
				sum, spare = spare, sum
			}
		}
	}
	return out
}
