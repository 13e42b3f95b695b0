package engine

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/exec/source"
	"github.com/streamsql/streamsql/internal/park"
	"github.com/streamsql/streamsql/internal/wire"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/storage"
	"github.com/streamsql/streamsql/window"
)

// TaskConfig is what a Task needs of its node.
type TaskConfig struct {
	Number int
	// Epoch is above that of every earlier run of the task, on any node.
	Epoch  int64
	Log    CatalogLog
	Mirror storage.Mirror
	Topics Topics
	// Peers returns how far the other tasks have come in the stream of an entry: the least watermark
	// of those that are not idle, and else the greatest.
	Peers func(entry uint64) (watermark int64, idle bool)
	// OnRefusal is told of a repair that the task could not make.
	OnRefusal func(error)
}

// Topics carry exchanges.
type Topics interface {
	// Source returns the task's partition of a topic. Its records are as RecordBatch makes them.
	Source(topic string) connector.Source
	// Producer returns one that is of no use after an error.
	Producer() Producer
}

// Producer appends records to topics, in their order within a partition.
type Producer interface {
	Produce(topic string, partition int, record []byte)
	// Flush waits until all so far is stored, and its receivers have room for more.
	Flush(ctx context.Context) error
}

// Task is a share of a cluster's work: an engine whose folder has a mirror, and whose catalog
// follows the cluster's.
//
// Its checkpoints hold no definition, and so no secret, but only the number of revisions that it has had.
type Task struct {
	TaskConfig
	engine *Engine
	// mark is the entry that has that number, and applied is the same for any goroutine.
	mark    *exec.Object
	applied atomic.Int64
	changed park.Beacon
	// attempts counts those of all of its senders.
	attempts atomic.Int64
	// outcomes has those of the latest revisions, each at its number modulo the length.
	outcomes [32]atomic.Pointer[outcome]
	turns    turns
	// restored has the entries that Open has yet to ask for.
	restored map[uint64]*exec.Object
}

// The ids in a task's pipeline are the mark's, those of readings, and above those each entry's with
// room for its parts.
const (
	markID  = 1 << 40
	maxPart = 1 << 16
)

func partID(entry uint64, part int) uint64 { return markID + entry*maxPart + uint64(part) }

// ErrRestart says that a task has to be closed and opened again, to go on with the catalog.
var ErrRestart = errors.New("the task has new options")

// OpenTask recovers a task as its mirror has it.
func OpenTask(c Config, tc TaskConfig) (*Task, error) {
	t := &Task{TaskConfig: tc}
	c.task = t
	e, err := Open(c)
	if t.restored = nil; err != nil {
		return nil, err
	}
	return t, e.Start(context.Background())
}

// rebuild makes all objects when it is asked for the mark, which comes first.
func (t *Task) rebuild(id uint64, definition []byte) (*exec.Object, error) {
	if id != markID {
		if o := t.restored[id]; o != nil {
			return o, nil
		}
		return nil, sql.Errorf(sql.DataCorrupted, "task %d has an object that its catalog lacks", t.Number)
	}
	d := wire.NewDecoder(definition)
	applied := int(d.Int())
	revisions, _ := t.Log.Revisions()
	if d.End() != nil || applied < 0 || applied > len(revisions) {
		return nil, sql.Errorf(sql.DataCorrupted, "task %d has had %d changes to the catalog, but the catalog topic has %d", t.Number, applied, len(revisions))
	}
	edits, err := t.editsFor(entriesAfter(revisions[:applied]), &catalog{})
	if err != nil {
		return nil, err
	}
	t.restored = map[uint64]*exec.Object{}
	for _, added := range t.engine.changeOf(edits).Added {
		t.restored[added.ID] = added
	}
	for _, e := range edits {
		for _, c := range e.columns {
			t.engine.pipeline.AddColumn(c)
		}
	}
	t.engine.catalog.Store(new(catalog).after(edits...))
	t.engine.unstarted.Store(true)
	t.mark = newMark(applied)
	t.applied.Store(int64(applied))
	return t.mark, nil
}

func newMark(applied int) *exec.Object {
	return &exec.Object{ID: markID, Definition: wire.AppendInt(nil, applied), Leading: true}
}

// Follow applies revisions as they come, until the context ends or the task cannot go on.
func (t *Task) Follow(ctx context.Context) error {
	for {
		revisions, changed := t.Log.Revisions()
		for applied := int(t.applied.Load()); applied < len(revisions); applied++ {
			if err := t.apply(ctx, revisions[:applied+1]); err != nil {
				return err
			}
			t.applied.Add(1)
			t.changed.Flash()
		}
		// A backlog of revisions starts at once, so that its views share their readings.
		if err := t.engine.Start(ctx); err != nil {
			return err
		}
		select {
		case <-changed:
		case <-t.engine.pipeline.Halted():
			return t.engine.Err()
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// apply applies the last of some revisions.
func (t *Task) apply(ctx context.Context, revisions []Revision) error {
	e, r, mark := t.engine, revisions[len(revisions)-1], newMark(len(revisions))
	if r.Restarts {
		e.pipeline.RedefineAtClose(t.mark, mark.Definition)
		return ErrRestart
	}
	kept, gone := e.catalog.Load().withoutEntries(r.Dropped)
	edits, err := t.editsFor(r.Added, kept)
	if err != nil {
		return err
	}
	e.dropRegistered(entriesAfter(revisions))
	edits = slices.Insert(edits, 0, edit{gone: gone})
	if err := t.enact(ctx, edits, mark); err != nil {
		for _, edit := range edits {
			if edit.isNew() {
				_ = e.release(edit.added) // the first error is the one to tell
			}
		}
		return err
	}
	st := e.NewSession().newStatement("", nil)
	err = st.releaseAll(gone)
	for _, left := range st.notices {
		t.OnRefusal(errors.New(left.Message))
	}
	out := &outcome{Revision: len(revisions), Notices: st.notices}
	if err == nil && r.Repair != nil {
		// After the mark, since a second SKIP or SEEK could lose records.
		err = t.repair(ctx, r, out)
	}
	if ctx.Err() != nil {
		return nil
	} else if err != nil {
		t.OnRefusal(err)
		e := sql.AsError(st.Screen(err), sql.IOError)
		out.Code, out.Message, out.Detail, out.Hint = e.Code, e.Message, e.Detail, e.Hint
	}
	t.outcomes[out.Revision%len(t.outcomes)].Store(out)
	return nil
}

func (t *Task) enact(ctx context.Context, edits []edit, mark *exec.Object) error {
	e := t.engine
	change := e.changeOf(edits)
	for _, edit := range edits {
		if edit.added == nil || edit.added.Flow == nil {
			continue
		}
		// Whatever leaves the task must not start from a view that is still being replayed.
		for _, o := range lineage(edit.added) {
			if o.Flow != nil && e.isCommitted(o) {
				if err := e.pipeline.AwaitReplay(ctx, o.Flow); err != nil {
					return err
				}
			}
		}
	}
	var locked []*exec.Store
	for _, c := range change.Columns {
		if !slices.Contains(locked, c.Store) {
			unlock, err := c.Store.LockWrites(ctx)
			if locked = append(locked, c.Store); err != nil {
				return err
			}
			defer unlock()
		}
	}
	unlock, err := e.lockCatalog(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	if change.Added = append(change.Added, mark); t.mark != nil {
		change.Dropped = append(change.Dropped, t.mark)
	}
	t.mark = mark
	return e.pipeline.Define(ctx, change)
}

// await waits until the task has had some revisions.
func (t *Task) await(ctx context.Context, revisions int) error {
	for {
		changed := t.changed.Watch()
		if int(t.applied.Load()) >= revisions {
			return t.engine.Start(ctx)
		}
		select {
		case <-changed:
		case <-t.engine.life.Done():
			return exec.ErrClosed
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Standing is how far a task has come in a stream.
type Standing = source.Standing

// Standings returns that in each stream with an event time that other tasks read too, by its entry.
func (t *Task) Standings() map[uint64]Standing {
	all := map[uint64]Standing{}
	for _, o := range t.engine.catalog.Load().objects {
		if o.Source == nil || o.placed.partOf != nil || !o.placed.Spread || o.placed.shares == 1 || o.definition.EventTime < 0 {
			continue
		}
		if s, isRead := o.Source.Standing(); t.shareOf(o) < 0 || !isRead && o.Bounded {
			// After a restart, a reading that has ended is not opened again.
			all[o.placed.entry] = Standing{Watermark: window.Beginning, Idle: true, Ended: true}
		} else if isRead {
			all[o.placed.entry] = s
		}
	}
	return all
}

// Err returns why the task can store no more, or nil.
func (t *Task) Err() error { return t.engine.Err() }

// Wake has the task ask Peers again.
func (t *Task) Wake() { t.engine.pipeline.Wake() }

// SetMemoryLimit changes the one that it was opened with.
func (t *Task) SetMemoryLimit(bytes int64) {
	t.engine.pipeline.SetMemoryLimit(max(MinMemoryLimit, bytes))
}

// IsSinkFenced reports whether another run has taken over one of its sinks.
func (t *Task) IsSinkFenced() bool {
	return slices.ContainsFunc(t.engine.catalog.Load().ofKind(sql.SinkObject), func(o *object) bool {
		e, ok := errors.AsType[*sql.Error](o.sink.Outbox.Failure())
		return ok && e.Code == sql.ObjectInUse
	})
}

// Close ends with a checkpoint, unless the mirror takes no more. Follow must have returned.
func (t *Task) Close() error { return t.engine.Close() }
