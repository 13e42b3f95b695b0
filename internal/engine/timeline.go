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
)

const (
	// bookmarkInterval spaces the writes that change no row.
	bookmarkInterval = 100 * time.Millisecond
	// stragglerPatience is how long tables wait for one whose source is out of reach.
	stragglerPatience = 5 * time.Second
)

// timeline changes the tables together whose sources have one order of commits. Each is read
// on its own, and whichever follower has news commits, for all, the transactions up to the least
// offset that they have reached.
//
// A table is written alone until it has an offset. One that is paused or has failed holds up no
// other, but they wait while it catches up afterwards.
type timeline struct {
	engine *Engine
	name   string
	moved  beacon

	// mu is held during a commit.
	mu        sync.Mutex
	followers map[*loader]*follower
	// tables are those on the timeline, as of catalog.
	tables  []*object
	catalog *catalog
	// committed is the time of the latest commit, and stalled that since which a straggler holds up the next.
	committed, stalled time.Time
}

// timelines are made as they are needed.
type timelines struct{ byName sync.Map }

func (ts *timelines) named(e *Engine, name string) *timeline {
	t, _ := ts.byName.LoadOrStore(name, &timeline{engine: e, name: name, followers: map[*loader]*follower{}})
	return t.(*timeline)
}

func (t *timeline) join(f *follower) (leave func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.followers[f.loader] = f
	return func() {
		f.fail(nil) // ends a commit that waits for its table
		t.mu.Lock()
		defer t.mu.Unlock()
		delete(t.followers, f.loader)
		f.inStep.Store(nil)
		t.catalog, t.tables = nil, nil
	}
}

func (t *timeline) add(f *follower, d source.Delivery) {
	t.mu.Lock()
	defer t.mu.Unlock()
	f.pending.Add(d)
	f.heard = f.heard || d.Err == nil
}

// progress is what a follower has that is not written.
type progress struct {
	bytes int64
	// waiting counts the records that wait for other tables, unless those need it to read on.
	waiting int64
	// unwritten says that it has something which could be written without more input.
	unwritten bool
}

// advance makes the commit that is due, if any.
func (t *timeline) advance(f *follower) progress {
	t.mu.Lock()
	defer t.mu.Unlock()
	group, offset, needed := []*follower{f}, int64(math.MaxInt64), int64(0)
	if f.pending.Written() > 0 && slices.ContainsFunc(t.currentTables(), f.o.is) {
		group, offset, needed = t.group()
	}
	if offset >= needed {
		t.commit(f, group, offset)
	}
	p := progress{bytes: f.pending.Bytes(), unwritten: !f.pending.IsWritten()}
	if f.pending.Reach() >= needed {
		p.waiting = f.pending.Whole()
	}
	if f.heard && f.pending.IsEmpty() && f.inStep.Swap(f.o.Source) == nil {
		f.written.flash()
	}
	return p
}

func (t *timeline) currentTables() []*object {
	if latest := t.engine.catalog.Load(); latest != t.catalog {
		t.catalog, t.tables = latest, slices.DeleteFunc(slices.Clone(latest.objects), func(o *object) bool {
			if o.loader == nil {
				return true
			}
			name, ok := o.Source.Timeline()
			return !ok || name != t.name
		})
	}
	return t.tables
}

// group returns the followers that go together, how far all of them have come, and how far they
// have to before their rows are known.
func (t *timeline) group() (group []*follower, offset, needed int64) {
	// Those that are out of reach, or between two runs, have an offset of their own.
	const none = math.MaxInt64
	offset, stragglers := int64(none), int64(none)
	for _, o := range t.currentTables() {
		switch f := t.followers[o.loader]; {
		case f == nil || f.ctx.Err() != nil:
			if bookmark, ended, _ := t.engine.pipeline.Loaded(o.Store); bookmark != nil && !ended && !t.engine.pipeline.IsSourcePaused(o.stored()) {
				stragglers = 0
			}
		case f.pending.Written() > 0:
			if group, needed = append(group, f), max(needed, f.pending.Resync()); o.Source.Outage() != nil {
				stragglers = min(stragglers, f.pending.Reach())
			} else {
				offset = min(offset, f.pending.Reach())
			}
		}
	}
	if offset == none || stragglers == none {
		t.stalled = time.Time{}
	} else if t.stalled.IsZero() {
		t.stalled = time.Now()
	}
	if t.stalled.IsZero() || time.Since(t.stalled) < stragglerPatience {
		offset = min(offset, stragglers)
	}
	return group, offset, needed
}

// commit writes the transactions of some followers up to an offset. A failure ends the run of the
// follower that it is due to, and else that of the one who asks.
func (t *timeline) commit(asker *follower, group []*follower, offset int64) {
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
		return
	}
	ctx, cancel := context.WithCancel(asker.ctx)
	defer cancel()
	for _, f := range members {
		defer context.AfterFunc(f.ctx, cancel)()
	}
	blamed, writes, reports := asker, make([]exec.Write, len(members)), make([]func(), len(members))
	c.Prepare = func(rows []result.Rows) (_ []exec.Write, err error) {
		for i, f := range members {
			if err = errAltered; len(rows[i].Types) == len(f.o.Columns) {
				writes[i], reports[i], err = table{f.o, rows[i]}.apply(cuts[i])
			}
			if err != nil {
				blamed = f
				return nil, err
			}
		}
		return writes, nil
	}
	if err := t.engine.pipeline.Commit(ctx, c); err != nil {
		isGone := func(f *follower) bool { return f != blamed && !slices.ContainsFunc(t.currentTables(), f.o.is) }
		if ctx.Err() == nil && !slices.ContainsFunc(members, isGone) {
			blamed.fail(err)
		}
		return
	}
	t.committed = time.Now()
	for i, f := range members {
		f.pending.Forget(cuts[i])
		reports[i]()
		if f.wrote(); writes[i].Bookmark != nil {
			f.inStep.Store(f.o.Source)
			_ = f.o.Source.Acknowledge(ctx, writes[i].Bookmark) // a later one makes up for it
		}
		f.written.flash()
	}
	t.moved.flash()
}
