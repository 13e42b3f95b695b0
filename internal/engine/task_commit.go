package engine

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/exec/repartition"
	"github.com/streamsql/streamsql/exec/result"
	"github.com/streamsql/streamsql/internal/vector"
)

// turns let a write that keeps losing to others have an object to itself for a while. Else one of many
// rows would never be made among quick ones of a few. They are only for progress: all writes are checked.
type turns struct {
	mu       sync.Mutex
	byObject map[uint64]*turn
}

type turn struct {
	holder string
	// Its context ends with it.
	context.Context
	end context.CancelFunc
}

// await waits until no other holder has an object's turn. If some time is given, it then takes that for so long.
func (ts *turns) await(ctx context.Context, object uint64, holder string, take time.Duration) error {
	for {
		ts.mu.Lock()
		t := ts.byObject[object]
		if t == nil || t.holder == holder || t.Err() != nil {
			defer ts.mu.Unlock()
			if take > 0 {
				ts.replace(object, holder, take)
			}
			return nil
		}
		ts.mu.Unlock()
		select {
		case <-t.Done():
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// replace needs the mutex.
func (ts *turns) replace(object uint64, holder string, d time.Duration) {
	if old := ts.byObject[object]; old != nil {
		old.end()
	} else if ts.byObject == nil {
		ts.byObject = map[uint64]*turn{}
	}
	t := &turn{holder: holder}
	t.Context, t.end = context.WithTimeout(context.Background(), d)
	ts.byObject[object] = t
}

// end ends an object's turn, if a holder has it.
func (ts *turns) end(object uint64, holder string) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	if t := ts.byObject[object]; t != nil && t.holder == holder {
		t.end()
		delete(ts.byObject, object)
	}
}

// commitInTurn is commitWrites, once no other write has the turn.
func (a *answering) commitInTurn(ctx context.Context) (refusal, error) {
	waiting, cancel := context.WithTimeout(ctx, pushPatience)
	defer cancel()
	turns := &a.config.task.turns
	for _, w := range a.Writes {
		if turns.await(waiting, w.Object, a.Turn.Holder, 0) != nil {
			return crowded, nil //nolint:nilerr // nothing is written
		}
	}
	refused, err := a.commitWrites(ctx)
	if a.Turn.For > 0 && refused == conflicting {
		waiting, cancel := context.WithTimeout(ctx, pushPatience) // the check may have taken long
		defer cancel()
		_ = turns.await(waiting, a.Writes[0].Object, a.Turn.Holder, a.Turn.For) // or else after the next try
	} else if a.Turn.For > 0 {
		turns.end(a.Writes[0].Object, a.Turn.Holder)
	}
	return refused, err
}

// commitWrites makes one commit of the writes, if they fit the rows.
func (a *answering) commitWrites(ctx context.Context) (refusal, error) {
	c, writes := exec.Commit{Token: a.Token, Frees: true}, make([]exec.Write, len(a.Writes))
	for i, w := range a.Writes {
		o, err := a.objectOf(w.Object)
		if err != nil {
			return 0, err
		} else if w.Width != len(o.Columns) {
			return altered, nil
		}
		if writes[i].Changes, _, err = repartition.NewCodec(o.Types()).Read(w.Changes); err != nil {
			return 0, err
		}
		if c.Stores = append(c.Stores, o.Store); len(w.Watermark) > 0 {
			writes[i].Watermark = &w.Watermark[0]
		}
		c.Frees = c.Frees && !slices.ContainsFunc(writes[i].Changes, func(b *vector.Batch) bool { return b.Len > 0 && b.Weight(0) > 0 })
	}
	c.Prepare = func(latest []result.Rows) ([]exec.Write, error) {
		for i, rows := range latest {
			if len(rows.Types) != a.Writes[i].Width {
				return nil, errAltered
			} else if !rows.Changing && slices.ContainsFunc(writes[i].Changes, (*vector.Batch).Retracts) {
				return nil, errUnfitRequest
			}
			if err := rows.Admit(result.Draft{}.With(rows.Layout, writes[i].Changes)); err != nil {
				return nil, exec.StorageError(err)
			}
		}
		return writes, nil
	}
	// The front asks again if its client is still there. So it need not break off a commit to cancel it.
	waiting, cancel := context.WithTimeout(ctx, pushPatience)
	defer cancel()
	switch err := a.pipeline.Commit(waiting, c); {
	case errors.Is(err, errAltered):
		return altered, nil
	case isConflict(err):
		return conflicting, nil
	case errors.Is(err, exec.ErrRepeated):
		return repeated, nil
	case err != nil && a.pipeline.Err() != nil:
		return 0, InDoubt(err)
	case errors.Is(err, context.DeadlineExceeded) && a.pipeline.IsPaused():
		return shortOfDisk, nil
	case errors.Is(err, context.DeadlineExceeded):
		return crowded, nil
	default:
		return 0, err
	}
}
