package engine

import (
	"bytes"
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
	table   *atomic.Pointer[object]
	running atomic.Bool

	// These belong to the run. Inherited is the bookmark that an earlier process left.
	inherited []byte
	skipped   map[string]int64

	mu sync.Mutex
	// current is nil until it is started, and again once it is halted.
	current *loading
	begun   bool
	closed  error
}

// loading is one run of a loader.
type loading struct {
	cancel context.CancelCauseFunc
	// wrote is closed after its first write, and stopped once err is set.
	wrote, stopped chan struct{}
	err            error
}

// errHalted ends a run that another may follow.
var errHalted = errors.New("the loader was halted")

func newLoader(e *Engine, table *object) *loader { return &loader{engine: e, table: table.latest} }

// start does nothing if the loader has been started, or is paused.
func (l *loader) start(life context.Context) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.launch(life)
}

func (l *loader) launch(life context.Context) {
	o := l.table.Load()
	if l.current != nil || l.closed != nil || l.engine.pipeline.IsSourcePaused(o.stored()) {
		return
	}
	if !l.begun {
		l.inherited, _, _ = l.engine.pipeline.Loaded(o.Store)
	}
	ctx, cancel := context.WithCancelCause(life)
	run := &loading{cancel: cancel, wrote: make(chan struct{}), stopped: make(chan struct{})}
	l.current, l.begun = run, true
	l.running.Store(true)
	go func() {
		defer close(run.stopped)
		defer l.running.Store(false)
		if run.err = l.run(ctx, sync.OnceFunc(func() { close(run.wrote) })); ctx.Err() != nil {
			run.err = context.Cause(ctx)
		}
	}()
}

// halt needs the mutex, as launch does.
func (l *loader) halt(cause error) {
	if run := l.current; run != nil {
		run.cancel(cause)
		<-run.stopped
		l.current = nil
	}
}

// around makes a change while the loader is halted. With skip, it then passes the bad record at
// which it had stopped, and the first result says whether there was one. The loader may be nil.
func (l *loader) around(ctx, life context.Context, skip bool, change func() error) (skipped bool, err error) {
	if l == nil {
		return false, change()
	}
	l.mu.Lock()
	l.halt(errHalted)
	_, _, failure := l.engine.pipeline.Loaded(l.table.Load().Store)
	bad, isBad := errors.AsType[*source.BadRecord](failure)
	if err = change(); err == nil && isBad && skip {
		l.skipped, skipped = bad.Skip(l.skipped), true
	}
	if l.begun || !l.engine.unstarted.Load() {
		l.launch(life)
	}
	run := l.current
	if l.mu.Unlock(); skipped && run != nil {
		// Only its bookmark keeps the skip.
		select {
		case <-run.wrote:
		case <-run.stopped:
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	return skipped, err
}

func (l *loader) run(ctx context.Context, wrote func()) error {
	o := l.table.Load()
	bookmark, ended, err := l.engine.pipeline.Loaded(o.Store)
	if ended {
		return err
	}
	if o.transient && bytes.Equal(bookmark, l.inherited) {
		bookmark = nil
	}
	ended, err = l.load(ctx, o, bookmark, wrote)
	if errors.Is(err, errAltered) && !o.transient {
		return l.run(ctx, wrote)
	}
	if !ended && ctx.Err() == nil {
		// This fails only if the table or the engine is on its way out.
		_ = l.write(ctx, l.table.Load(), nil, exec.Write{Err: exec.Interruption(err)})
	}
	return err
}

// load returns whether it has made its last write, and the error that stopped it.
func (l *loader) load(ctx context.Context, o *object, from []byte, wrote func()) (ended bool, err error) {
	defer sql.RecoverAs(&err)
	columns := allColumns(o)
	rowsPerWrite, rate := 1<<16, o.Source.Options().MaxRate
	if rate > 0 {
		rowsPerWrite = min(rowsPerWrite, int(rate/20)+1)
	}
	puller := o.Source.Pull(source.Reading{
		Columns: columns, Workers: l.engine.config.Tuning.Workers, From: from, QueueBytes: l.engine.pipeline.FeedBytes(),
		Strict: o.Source.Options().FailOnError, Skipped: l.skipped,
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
		batches, readErr := d.Read(columns, false)
		w := exec.Write{Bookmark: puller.Bookmark(), Last: d.Progress.Ended && readErr == nil, Err: readErr}
		if err := l.write(ctx, o, batches, w); err != nil {
			return false, err
		}
		if wrote(); readErr != nil || w.Last {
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
	for {
		l.mu.Lock()
		run, closed := l.current, l.closed
		if l.mu.Unlock(); run == nil {
			return closed, nil
		}
		if l.table.Load().isUnbounded() && l.running.Load() {
			return nil, nil
		}
		select {
		case <-run.stopped:
			if !errors.Is(run.err, errHalted) {
				return run.err, nil
			}
		case <-paused:
			return nil, nil
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// isSteady reports whether await would return at once, and with no failure.
func (l *loader) isSteady() bool {
	l.mu.Lock()
	run := l.current
	if l.mu.Unlock(); run == nil {
		return false
	}
	select {
	case <-run.stopped:
		return run.err == nil
	default:
		return l.table.Load().isUnbounded()
	}
}

func (l *loader) stop(cause error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closed = cause
	l.halt(cause)
}
