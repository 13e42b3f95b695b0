package engine

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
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
	// table is the latest version.
	table atomic.Pointer[object]

	running  atomic.Bool
	starting sync.Once
	cancel   context.CancelCauseFunc
	stopped  chan struct{}
	err      error
}

func newLoader(e *Engine, table *object) *loader {
	l := &loader{engine: e, cancel: func(error) {}, stopped: make(chan struct{})}
	l.table.Store(table)
	return l
}

func (l *loader) start(life context.Context) {
	l.starting.Do(func() {
		var ctx context.Context
		ctx, l.cancel = context.WithCancelCause(life)
		l.running.Store(true)
		go func() {
			defer close(l.stopped)
			defer l.running.Store(false)
			if l.err = l.run(ctx); ctx.Err() != nil {
				l.err = context.Cause(ctx)
			}
		}()
	})
}

func (l *loader) run(ctx context.Context) error {
	o := l.table.Load()
	bookmark, ended, err := l.engine.pipeline.Loaded(o.Store)
	if ended {
		return err
	}
	if o.transient {
		bookmark = nil
	}
	ended, err = l.load(ctx, o, bookmark)
	if errors.Is(err, errAltered) && !o.transient {
		return l.run(ctx)
	}
	if !ended && ctx.Err() == nil {
		// This fails only if the table or the engine is on its way out.
		_ = l.write(ctx, l.table.Load(), nil, exec.Write{Err: exec.Interruption(err)})
	}
	return err
}

// load returns whether it has made its last write, and the error that stopped it.
func (l *loader) load(ctx context.Context, o *object, from []byte) (ended bool, err error) {
	defer sql.RecoverAs(&err)
	columns := allColumns(o)
	rowsPerWrite, rate := 1<<16, o.options.MaxRate
	if rate > 0 {
		rowsPerWrite = min(rowsPerWrite, int(rate/20)+1)
	}
	puller := o.Source.Pull(source.Reading{
		Columns: columns, Workers: l.engine.config.Tuning.Workers, From: from, QueueBytes: l.engine.pipeline.FeedBytes(),
	})
	defer puller.Close()
	for records := 0; ; {
		d, err := puller.Next(ctx, rowsPerWrite)
		if err != nil {
			return false, err
		}
		// A run that is given no input must not end what a later run is to fill.
		if records += d.Rows; records == 0 && d.Progress.Ended && o.transient && l.engine.pipeline.IsDurable() {
			return true, nil
		}
		d.Err = exec.Interruption(d.Err)
		batches, readErr := d.Read(columns, o.options.FailOnError)
		w := exec.Write{Bookmark: puller.Bookmark(), Last: d.Progress.Ended && readErr == nil, Err: readErr}
		if err := l.write(ctx, o, batches, w); err != nil {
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
func (l *loader) write(ctx context.Context, o *object, records []*vector.Batch, w exec.Write) error {
	return l.engine.commit(ctx, o, adding, func(t table) (exec.Write, error) {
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
		if l.table.Load().isUnbounded() {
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
