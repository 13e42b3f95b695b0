package engine

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/streamsql/streamsql/exec/source"
	"github.com/streamsql/streamsql/internal/engine/lag"
	"github.com/streamsql/streamsql/internal/park"
)

// loader fills a store from its connector. A record replaces the row with its key, if
// there is a key. Each write has the source's bookmark, at which a restart goes on.
type loader struct {
	engine *Engine
	// table is the latest version.
	table   *atomic.Pointer[object]
	running atomic.Bool
	// loaded says that the first load is known to be over, and written tells of each write.
	loaded  atomic.Bool
	written park.Beacon
	// inStep is, of a transactional source, the version that the run has found the table's rows to
	// be from. Until then its bookmark proves nothing, since all rows may have to be loaded again.
	inStep atomic.Pointer[source.Source]
	// follower is the run of a transactional source. Its table is apart from the start of its first
	// load until it shows the same commit as the others on its timeline.
	follower atomic.Pointer[follower]
	apart    atomic.Bool
	lag      lag.Meter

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

// whileHalted makes a change while the loader is halted. With skip, it then passes the bad record at
// which it had stopped, and the first result says whether there was one. The loader may be nil.
func (l *loader) whileHalted(ctx, life context.Context, skip bool, change func() error) (skipped bool, err error) {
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

func (l *loader) stop(cause error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closed = cause
	l.halt(cause)
}
