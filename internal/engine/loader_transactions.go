package engine

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"sync"
	"sync/atomic"
	"time"

	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/exec/source"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

// follower is a run of a loader whose source is connector.Transactional.
type follower struct {
	*loader
	o        *object
	timeline *timeline
	// ctx ends with the run, which whoever writes for it can end with fail.
	ctx   context.Context
	fail  context.CancelCauseFunc
	wrote func()
	// writing is held during a commit that it is part of.
	writing sync.Mutex
	// awaitsOthers says that it has whole transactions which other tables have not reached.
	awaitsOthers atomic.Bool
	// The timeline's turn guards these.
	pending *source.Transactions
	// heard says that the source has delivered something, and so has checked the bookmark.
	heard bool
}

// follow is load for a transactional source. It always ends with an error.
func (l *loader) follow(ctx context.Context, o *object, t *timeline, puller *source.Puller, wrote func()) error {
	f := &follower{loader: l, o: o, timeline: t, wrote: wrote, pending: puller.Transactions()}
	f.ctx, f.fail = context.WithCancelCause(ctx)
	if f.pending.IsFirstLoad() {
		l.apart.Store(true)
	}
	l.follower.Store(f)
	defer f.leave()
	if o.Source.IsGauged() {
		defer l.lag.Gauge(f.ctx, o.Source, puller.Feed)()
	}
	memory := l.engine.pipeline.Reserve()
	defer memory.Release()
	for rowsPerWrite := o.rowsPerWrite(); ; {
		moved := t.moved.Watch()
		p := t.advance(f)
		if f.ctx.Err() != nil {
			return context.Cause(f.ctx)
		}
		if l.table.Load().Source != o.Source {
			return errAltered
		}
		if err := memory.Resize(p.bytes); err != nil {
			return tooLarge(err, "a transaction of the source")
		}
		f.awaitsOthers.Store(p.waiting > 0)
		if l.lag.Look(puller.Feed, rowsPerWrite); p.waiting >= int64(rowsPerWrite) {
			select {
			case <-moved:
			case <-time.After(bookmarkInterval):
			case <-f.ctx.Done():
			}
			continue
		}
		d, err := f.next(puller, rowsPerWrite, p.unwritten)
		if errors.Is(err, context.DeadlineExceeded) {
			continue
		} else if err != nil {
			return cmp.Or(context.Cause(f.ctx), err)
		}
		taken := time.Now()
		if t.add(f, d) {
			if err := l.clear(f.ctx, o); err != nil {
				return cmp.Or(context.Cause(f.ctx), err)
			}
		}
		if d.Err != nil || d.Progress.Ended {
			t.advance(f)
			return exec.Interruption(cmp.Or(context.Cause(f.ctx), d.Err, errLogEnded))
		}
		if o.Source.Options().MaxRate > 0 {
			t.advance(f)
			l.keepToRate(f.ctx, o, taken, d.Rows)
		}
	}
}

// leave ends the run, and waits for no commit but one that it is part of.
func (f *follower) leave() {
	f.fail(nil)
	f.writing.Lock()
	defer f.writing.Unlock()
	f.follower.Store(nil)
	f.inStep.Store(nil)
}

func tooLarge(err error, what string) error {
	return sql.AsError(err, sql.OutOfMemory).Prefixed("%s has to fit in memory: ", what).
		WithHint("Raise the limit and RESUME the table, or create it again, since a first load need not fit.")
}

var errLogEnded = errors.New("the connector has ended a log of transactions")

// next waits for a delivery, but not for long if something is left to write.
func (f *follower) next(puller *source.Puller, rows int, unwritten bool) (source.Delivery, error) {
	ctx := f.ctx
	if unwritten {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, bookmarkInterval)
		defer cancel()
	}
	puller.Patience = f.engine.catalog.Load().sourceWait(f.o)
	return puller.Next(ctx, rows)
}

// apply returns the write for a cut, and what to call once that is made. It asks for room for the
// rows that a truncation deletes.
func (t table) apply(cut source.Cut, makeRoom func(bytes int64) error) (w exec.Write, report func(), err error) {
	records, report, err := cut.Records(func(keys vector.Bytes) (*vector.Batch, []int32, error) {
		if cut.Truncates {
			return vector.NewBatch(nil, 0), vector.Filled(keys.Len(), int32(-1)), nil
		}
		rows, places, err := t.rows.Lookup(keys)
		return rows, places, exec.StorageError(err)
	})
	if err != nil {
		return w, nil, err
	}
	var all []*vector.Batch
	if cut.Truncates {
		for b, err := range t.deletions() {
			if err != nil {
				return w, nil, err
			} else if err := makeRoom(int64(b.Size())); err != nil {
				return w, nil, tooLarge(err, "a table that its source truncates or loads again")
			}
			all = append(all, b)
		}
	}
	if records != nil {
		all = append(all, records)
	}
	if len(all) > 0 {
		w, err = t.upsert(vector.ConcatBatches(all))
	}
	w.Bookmark = cut.Bookmark()
	return w, report, err
}

// deletions yields records that delete all rows.
func (t table) deletions() iter.Seq2[*vector.Batch, error] {
	return func(yield func(*vector.Batch, error) bool) {
		for cursor := t.rows.Scan(allColumns(t.object), nil); ; {
			b, err := cursor.Next()
			if err != nil {
				yield(nil, exec.StorageError(err))
				return
			}
			if b == nil {
				return
			}
			if b = b.Dense(); b.Len > 0 && !yield(replacing(b, nil).Changes[0], nil) {
				return
			}
		}
	}
}

// clear deletes what an interrupted first load has left, in parts that fit in memory.
func (l *loader) clear(ctx context.Context, o *object) (err error) {
	const partBytes = 4 << 20
	for more := true; more && err == nil; {
		err = l.engine.commit(ctx, o, deleting, func(t table) (w exec.Write, _ error) {
			bytes := 0
			for b, err := range t.deletions() {
				if err != nil {
					return w, err
				}
				if w.Changes, bytes = append(w.Changes, b), bytes+b.Size(); bytes >= partBytes {
					break
				}
			}
			more = len(w.Changes) > 0
			return w, nil
		})
	}
	return err
}
