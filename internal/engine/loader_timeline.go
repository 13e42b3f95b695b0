package engine

import (
	"context"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/exec/result"
	"github.com/streamsql/streamsql/exec/source"
	"github.com/streamsql/streamsql/internal/park"
)

// bookmarkInterval spaces the writes that change no row.
const bookmarkInterval = 100 * time.Millisecond

// timeline changes the tables together whose sources have one order of commits. Each is read
// on its own, and whichever follower has news commits, for all, the transactions up to the least
// offset that they have reached.
//
// A table is written alone during its first load. One that is paused or has failed holds up no
// other, but they wait while it catches up afterwards.
type timeline struct {
	engine *Engine
	name   string
	moved  park.Beacon

	// turn guards the rest. It is held during a commit, which may wait long for room in a table.
	turn chan struct{}
	// committed is the time of the latest commit.
	committed  time.Time
	stragglers stragglers
}

// timelines are made as they are needed.
type timelines struct{ byName sync.Map }

func (ts *timelines) named(e *Engine, name string) *timeline {
	t, _ := ts.byName.LoadOrStore(name, &timeline{engine: e, name: name, turn: make(chan struct{}, 1), stragglers: stragglers{}})
	return t.(*timeline)
}

// inTurn does nothing if the follower's run ends first.
func (t *timeline) inTurn(f *follower, do func()) {
	select {
	case t.turn <- struct{}{}:
		defer func() { <-t.turn }()
		do()
	case <-f.ctx.Done():
	}
}

// add takes a delivery, and reports whether the first load starts over in it.
func (t *timeline) add(f *follower, d source.Delivery) (startsOver bool) {
	t.inTurn(f, func() { startsOver, f.heard = f.pending.Add(d), f.heard || d.Err == nil })
	return startsOver
}

// progress is what a follower has that is not written.
type progress struct {
	bytes int64
	// waiting counts the records that wait for other tables, unless those need it to read on.
	waiting int64
	// unwritten says that it may get further without more input.
	unwritten bool
}

// advance makes the commit that is due, if any.
func (t *timeline) advance(f *follower) (p progress) {
	t.inTurn(f, func() {
		var needed int64
		tables := t.tables()
		if f.pending.IsFirstLoad() {
			t.commit(f, []*follower{f}, math.MaxInt64)
		}
		if !f.pending.IsFirstLoad() {
			group, offset := []*follower{f}, int64(math.MaxInt64)
			if slices.ContainsFunc(tables, f.o.is) {
				group, offset = t.group(tables)
				offset, needed = avoidGaps(group, offset)
			}
			if t.commit(f, group, offset) && offset >= needed {
				noteLevel(group, offset)
			}
		}
		p = progress{bytes: f.pending.Bytes(), unwritten: !f.pending.IsWritten() || f.apart.Load()}
		if f.pending.Reach() >= needed {
			p.waiting = f.pending.Whole()
		}
		if f.heard && f.pending.IsEmpty() && f.inStep.Swap(f.o.Source) == nil {
			f.written.Flash()
		}
	})
	return p
}

// noteLevel takes a group that is written up to an offset. Unless one is further on, all show the same commit.
func noteLevel(group []*follower, offset int64) {
	if slices.ContainsFunc(group, func(f *follower) bool { return f.pending.Written() > offset }) {
		return
	}
	for _, f := range group {
		if f.apart.Swap(false) {
			f.written.Flash()
		}
	}
}

// tables leaves out those whose CREATE is not committed.
func (t *timeline) tables() (tables []*object) {
	for _, o := range t.engine.catalog.Load().objects {
		if o.loader != nil {
			if name, ok := o.Source.Timeline(); ok && name == t.name {
				tables = append(tables, o)
			}
		}
	}
	return tables
}

// avoidGaps lowers an offset until the rows of all followers are known there. Needed is how far
// they have to come to get past what is in the way.
func avoidGaps(group []*follower, offset int64) (known, needed int64) {
	for known = -1; known != offset; {
		known = offset
		for _, f := range group {
			if from, to, found := f.pending.Gap(offset); found {
				offset, needed = min(offset, from), max(needed, to)
			}
		}
	}
	return known, needed
}

// group returns the followers that go together, and how far all of them have come.
func (t *timeline) group(tables []*object) (group []*follower, offset int64) {
	// Those that are out of reach, or between two runs, have an offset of their own.
	const none = math.MaxInt64
	offset, outOfReach := int64(none), map[*loader]int64{}
	for _, o := range tables {
		switch f := o.loader.follower.Load(); {
		case f == nil || f.ctx.Err() != nil:
			if bookmark, ended, _ := t.engine.pipeline.Loaded(o.Store); bookmark != nil && !ended && !t.engine.pipeline.IsSourcePaused(o.stored()) {
				outOfReach[o.loader] = 0
			}
		case !f.pending.IsFirstLoad():
			if group = append(group, f); o.Source.Outage() != nil {
				outOfReach[o.loader] = f.pending.Reach()
			} else {
				offset = min(offset, f.pending.Reach())
			}
		}
	}
	if offset == none {
		clear(t.stragglers) // with none in reach, nobody is held up
	}
	return group, t.stragglers.limit(time.Now(), outOfReach, offset)
}

// commit writes the transactions of some followers up to an offset, and reports whether their rows
// are as of that. A failure ends the run of the follower that it is due to, and else that of the one who asks.
func (t *timeline) commit(asker *follower, group []*follower, offset int64) bool {
	var (
		members []*follower
		cuts    []source.Cut
		c       exec.Commit
		urgent  bool
	)
	for _, f := range group {
		if cut := f.pending.Cut(offset); f.pending.Advances(cut) {
			members, cuts, c.Stores = append(members, f), append(cuts, cut), append(c.Stores, f.o.Store)
			urgent = urgent || !cut.IsEmpty() || f.pending.Written() == 0
		}
	}
	if len(members) == 0 || !urgent && time.Since(t.committed) < bookmarkInterval {
		return true
	}
	// No follower can add anything meanwhile.
	defer func(began time.Time) { t.stragglers.excuse(time.Since(began)) }(time.Now())
	ctx, cancel := context.WithCancel(asker.ctx)
	defer cancel()
	for _, f := range members {
		f.writing.Lock()
		defer f.writing.Unlock()
		if f.ctx.Err() != nil {
			return false // its next run may have read the bookmark already
		}
		defer context.AfterFunc(f.ctx, cancel)()
	}
	memory := t.engine.pipeline.Reserve()
	defer memory.Release()
	blamed, writes, reports := asker, make([]exec.Write, len(members)), make([]func(), len(members))
	c.Prepare = func(rows []result.Rows) (_ []exec.Write, err error) {
		for i, f := range members {
			if err = errAltered; len(rows[i].Types) == len(f.o.Columns) {
				writes[i], reports[i], err = table{object: f.o, rows: rows[i]}.apply(cuts[i], memory.Grow)
			}
			if err != nil {
				blamed = f
				return nil, err
			}
		}
		return writes, nil
	}
	if err := t.engine.pipeline.Commit(ctx, c); err != nil {
		isGone := func(f *follower) bool { return f != blamed && !slices.ContainsFunc(t.tables(), f.o.is) }
		if ctx.Err() == nil && !slices.ContainsFunc(members, isGone) {
			blamed.fail(err)
		}
		return false
	}
	t.committed = time.Now()
	for i, f := range members {
		f.pending.Forget(cuts[i])
		reports[i]()
		if f.wrote(); writes[i].Bookmark != nil {
			f.inStep.Store(f.o.Source)
			_ = f.o.Source.Acknowledge(ctx, writes[i].Bookmark) // a later one makes up for it
		}
		f.written.Flash()
	}
	t.moved.Flash()
	return true
}
