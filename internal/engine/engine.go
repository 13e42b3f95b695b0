// Package engine executes statements. It owns the catalog, and ties the planner,
// the pipeline and the connectors together for the Go API and the command line.
package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/exec/operator"
)

// Engine is a database.
type Engine struct {
	config     Config
	connectors map[string]connector.Connector
	pipeline   *exec.Pipeline
	// front is nil unless the engine is that of a cluster's node.
	front *front

	// reporting lets one report be counted at a time.
	reporting           sync.Mutex
	badCount, lateCount int64

	// catalog is replaced, never changed, by whoever holds defining.
	catalog  atomic.Pointer[catalog]
	defining chan struct{}
	// described is the catalog that pg_catalog was last asked about.
	described atomic.Pointer[description]
	users     register[userList]
	secrets   register[secretSet]
	// unstarted says that some source waits for Start.
	unstarted atomic.Bool

	timelines timelines
	connected roster
	opened    time.Time

	// life ends with Close.
	life    context.Context
	stop    context.CancelFunc
	closing sync.Once
}

// Open returns the database in the data folder, or an empty one. Its sources are not
// read until Start.
func Open(c Config) (*Engine, error) {
	if err := c.complete(); err != nil {
		return nil, err
	}
	e := &Engine{config: c, connectors: map[string]connector.Connector{}, defining: make(chan struct{}, 1)}
	for _, conn := range c.Connectors {
		e.connectors[conn.Name] = conn
	}
	config, err := c.openFolder()
	if err != nil {
		return nil, err
	}
	config.Clock, config.OnReport = e.now, e.count
	e.opened = c.Clock()
	e.catalog.Store(&catalog{})
	e.life, e.stop = context.WithCancel(context.Background())
	e.pipeline = exec.NewPipeline(config)
	rebuild := e.rebuild
	if t := c.task; t != nil {
		t.engine, rebuild = e, t.rebuild
	}
	if err := e.pipeline.Open(rebuild); err != nil {
		e.stop()
		for _, o := range e.catalog.Load().objects {
			if o.Source != nil {
				_ = o.Source.Close(err) // the first error is the one to tell
			}
		}
		return nil, err
	}
	for _, o := range e.catalog.Load().objects {
		if o.sink != nil {
			o.sink.Start(e.life, o.Flow)
		}
	}
	return e, nil
}

// count is told of all rows that are left out.
func (e *Engine) count(object string, report operator.Report) {
	e.reporting.Lock()
	defer e.reporting.Unlock()
	e.badCount, e.lateCount = e.badCount+report.Failed, e.lateCount+report.Late
	if e.config.OnReject == nil {
		return
	}
	for _, r := range report.Rejects {
		e.config.OnReject(object, r)
	}
}

// Rejected returns how many records and rows have been rejected as bad since Open, and
// how many rows as late.
func (e *Engine) Rejected() (bad, late int64) {
	e.reporting.Lock()
	defer e.reporting.Unlock()
	return e.badCount, e.lateCount
}

// Err returns why nothing more can be stored until a restart, or nil.
func (e *Engine) Err() error {
	if e.front != nil && e.front.failure.Load() != nil {
		return *e.front.failure.Load()
	}
	return e.pipeline.Err()
}

// now returns the clock's time as a TIMESTAMPTZ.
func (e *Engine) now() int64 { return e.config.Clock().UnixMicro() }

// closingTime is how long Close waits for sinks.
const closingTime = 10 * time.Second

// Close gives sinks some time to take the writes that were acknowledged, and then
// stops all work. What was read from a source can be read again, and is not waited
// for.
func (e *Engine) Close() (err error) {
	e.closing.Do(func() {
		if e.front == nil && e.config.task == nil { // a task's next owner goes on at once
			err = e.drainWrites()
		}
		e.stop()
		e.defining <- struct{}{}
		objects := e.catalog.Swap(&catalog{}).objects
		// The last checkpoint should know all that sinks have committed.
		for _, o := range objects {
			err = cmp.Or(err, o.stopWriters(exec.ErrClosed))
		}
		err = cmp.Or(e.pipeline.Close(), err)
		for _, o := range objects {
			if o.Source != nil {
				err = cmp.Or(err, o.Source.Close(exec.ErrClosed))
			}
		}
		if !e.isDurable() {
			err = cmp.Or(err, errors.Join(dropOutside(objects...)...))
		}
	})
	return err
}

// Unbounded reports whether some view or sink reads a source that does not end.
func (e *Engine) Unbounded() bool {
	for _, o := range e.catalog.Load().objects {
		if o.Flow != nil && o.restsOn((*object).isUnbounded) {
			return true
		}
	}
	return false
}

// Progress returns how many records the latest readings of all sources have taken,
// and how much of their size, which is 0 if it is not known.
func (e *Engine) Progress() (records, read, size int64) {
	known := true
	for _, o := range e.catalog.Load().objects {
		if o.Source == nil {
			continue
		}
		for _, p := range o.Source.Partitions() {
			records, read, size = records+p.Records, read+p.Read, size+p.Size
			known = known && (p.Size > 0 || p.Ended)
		}
	}
	if !known {
		size = 0
	}
	return records, read, size
}

// Unread returns a warning for each source that was read to its end before the restart,
// and has input that therefore goes nowhere. Piped says that standard input has some.
func (e *Engine) Unread(ctx context.Context, piped bool) (warnings []string) {
	for _, o := range e.catalog.Load().objects {
		wasRead := func(entry *exec.Object) bool { return e.pipeline.WasRead(ctx, entry) }
		if o.Source == nil || !slices.ContainsFunc(o.entries(), wasRead) {
			continue
		}
		if _, added := o.Source.Changes(ctx); added != "" {
			warnings = append(warnings, fmt.Sprintf("%s was read to its end in an earlier run, so what is new in %s is left out", o, o.hidden.Text(added)))
		} else if o.transient && piped {
			warnings = append(warnings, fmt.Sprintf("%s has ended in an earlier run, and reads no more", o))
		}
	}
	return warnings
}

// Start begins to read the sources of all that was created, or recovered, since it was
// last called. Until then, views that are made one after another share their readings.
func (e *Engine) Start(ctx context.Context) error {
	if !e.unstarted.Load() {
		return nil
	}
	unlock, err := e.lockCatalog(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	for _, o := range e.catalog.Load().objects {
		if o.loader != nil {
			o.loader.start(e.life)
		}
	}
	if err := e.pipeline.Start(ctx); err != nil {
		return err
	}
	e.unstarted.Store(false)
	return nil
}
