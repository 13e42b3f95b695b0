package engine

import (
	"context"
	"sync"
	"time"

	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/exec/source"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

// loader fills a store from its connector. A record replaces the row with its key, if
// there is a key. Each write has the source's bookmark, at which a restart goes on.
type loader struct {
	engine *Engine
	table  *object

	starting sync.Once
	cancel   context.CancelCauseFunc
	stopped  chan struct{}
	err      error
}

func newLoader(e *Engine, table *object) *loader {
	return &loader{engine: e, table: table, cancel: func(error) {}, stopped: make(chan struct{})}
}

func (l *loader) start(life context.Context) {
	l.starting.Do(func() {
		var ctx context.Context
		ctx, l.cancel = context.WithCancelCause(life)
		go func() {
			defer close(l.stopped)
			if l.err = l.run(ctx); ctx.Err() != nil {
				l.err = context.Cause(ctx)
			}
		}()
	})
}

func (l *loader) run(ctx context.Context) error {
	bookmark, ended, err := l.engine.pipeline.Loaded(l.table.Store)
	if ended {
		return err
	}
	if l.table.transient {
		bookmark = nil
	}
	if ended, err = l.load(ctx, bookmark); !ended && ctx.Err() == nil {
		// This fails only if the table or the engine is on its way out.
		_ = l.write(ctx, nil, exec.Write{Err: exec.Interruption(err)})
	}
	return err
}

// load returns whether it has made its last write, and the error that stopped it.
func (l *loader) load(ctx context.Context, from []byte) (ended bool, err error) {
	defer sql.RecoverAs(&err)
	columns := make([]int, len(l.table.Columns))
	for i := range columns {
		columns[i] = i
	}
	rowsPerWrite, rate := 1<<16, l.table.options.MaxRate
	if rate > 0 {
		rowsPerWrite = min(rowsPerWrite, int(rate/20)+1)
	}
	puller := l.table.Source.Pull(source.Reading{
		Columns: columns, Workers: l.engine.config.Tuning.Workers, From: from, QueueBytes: l.engine.pipeline.FeedBytes(),
	})
	defer puller.Close()
	for records := 0; ; {
		d, err := puller.Next(ctx, rowsPerWrite)
		if err != nil {
			return false, err
		}
		// A run that is given no input must not end what a later run is to fill.
		if records += d.Rows; records == 0 && d.Progress.Ended && l.table.transient && l.engine.pipeline.IsDurable() {
			return true, nil
		}
		d.Err = exec.Interruption(d.Err)
		batches, readErr := d.Read(columns, l.table.options.FailOnError)
		w := exec.Write{Bookmark: puller.Bookmark(), Last: d.Progress.Ended && readErr == nil, Err: readErr}
		if err := l.write(ctx, batches, w); err != nil {
			return false, err
		}
		if readErr != nil || w.Last {
			return true, readErr
		}
		if rate > 0 {
			select {
			case <-time.After(time.Duration(d.Rows) * time.Second / time.Duration(rate)):
			case <-ctx.Done():
			}
		}
	}
}

// write adds some records to a write, and commits it.
func (l *loader) write(ctx context.Context, records []*vector.Batch, w exec.Write) error {
	return l.engine.commit(ctx, l.table, adding, func(t table) (exec.Write, error) {
		if vector.CountRows(records) == 0 {
			return w, nil
		}
		upserts, err := t.upsert(vector.ConcatBatches(records))
		w.Changes = upserts.Changes
		return w, err
	})
}

// await waits until a bounded source is loaded. Its first result is why the table
// is incomplete, if it is.
func (l *loader) await(ctx context.Context, patience exec.Patience) (failure, err error) {
	var paused <-chan struct{}
	if patience == exec.SkipPaused {
		paused = l.engine.pipeline.Paused()
	}
	select {
	case <-l.stopped:
		return l.err, nil
	default:
		if l.table.isUnbounded() {
			return nil, nil
		}
	}
	select {
	case <-l.stopped:
		return l.err, nil
	case <-paused:
		return nil, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (l *loader) stop(cause error) {
	l.starting.Do(func() {
		l.err = cause
		close(l.stopped)
	})
	l.cancel(cause)
	<-l.stopped
}
