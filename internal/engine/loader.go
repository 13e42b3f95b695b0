package engine

import (
	"context"
	"sync"

	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/exec/result"
	"github.com/streamsql/streamsql/exec/source"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

// loader fills a table from its connector. A record replaces the row with its key.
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
			if l.err = l.load(ctx); ctx.Err() != nil {
				l.err = context.Cause(ctx)
				return
			}
			last := exec.Write{Last: l.err == nil, Err: l.err}
			// This fails only if the table or the engine is on its way out.
			_ = l.engine.pipeline.Write(ctx, l.table.store, func(*result.Version) (exec.Write, error) { return last, nil })
		}()
	})
}

func (l *loader) load(ctx context.Context) (err error) {
	defer sql.RecoverAs(&err)
	const rowsPerWrite = 1 << 16
	columns := make([]int, len(l.table.Columns))
	for i := range columns {
		columns[i] = i
	}
	puller := l.table.source.Pull(source.Reading{Columns: columns, Workers: l.engine.config.Tuning.Workers})
	defer puller.Close()
	for {
		d, err := puller.Next(ctx, rowsPerWrite)
		if err != nil {
			return err
		}
		batches, readErr := d.Read(columns, l.table.options.FailOnError)
		if vector.CountRows(batches) > 0 {
			err = l.engine.pipeline.Write(ctx, l.table.store, func(v *result.Version) (exec.Write, error) {
				return table{l.table, v}.upsert(vector.ConcatBatches(batches)), nil
			})
		}
		if err != nil {
			return err
		}
		if readErr != nil || d.Progress.Ended {
			return readErr
		}
	}
}

// await waits until a bounded source is loaded. Its first result is why the table
// is incomplete, if it is.
func (l *loader) await(ctx context.Context) (failure, err error) {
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
