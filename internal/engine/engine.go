// Package engine executes statements. It owns the catalog, and ties the planner,
// the pipeline and the connectors together for the Go API and the command line.
package engine

import (
	"context"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/connector/blackhole"
	"github.com/streamsql/streamsql/connector/file"
	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/exec/operator"
)

// MaxWorkers bounds parallelism. Each pair of workers has a mailbox.
const MaxWorkers = 256

// Config is how an Engine runs. Its zero value works.
type Config struct {
	// Tuning is by default that for all cores.
	Tuning exec.Tuning
	Clock  func() time.Time
	// Connectors add to, or replace, file and blackhole.
	Connectors []connector.Connector
	// NoSalting makes salting = 'off' the default.
	NoSalting bool
	// OnReject, if set, is told of each entry of streamsql.rejects. It may be called
	// on any goroutine, but only on one at a time.
	OnReject func(object string, r operator.Reject)
}

// Engine is a database in memory.
type Engine struct {
	config     Config
	connectors map[string]connector.Connector
	pipeline   *exec.Pipeline
	rejects    rejectLog

	// catalog is replaced, never changed, by whoever holds defining.
	catalog  atomic.Pointer[catalog]
	defining chan struct{}
	// unstarted says that some source waits for Start.
	unstarted atomic.Bool

	// life ends with Close.
	life    context.Context
	stop    context.CancelFunc
	closing sync.Once
}

// Open returns an empty database.
func Open(c Config) (*Engine, error) {
	if c.Tuning == (exec.Tuning{}) {
		c.Tuning = exec.DefaultTuning(min(runtime.GOMAXPROCS(0), MaxWorkers))
	}
	if n := c.Tuning.Workers; n < 1 || n > MaxWorkers {
		return nil, fmt.Errorf("parallelism must be from 1 to %d, not %d", MaxWorkers, n)
	}
	if c.Clock == nil {
		c.Clock = time.Now
	}
	e := &Engine{config: c, connectors: map[string]connector.Connector{}, defining: make(chan struct{}, 1)}
	for _, conn := range append([]connector.Connector{file.Connector(), blackhole.Connector()}, c.Connectors...) {
		e.connectors[conn.Name] = conn
	}
	e.rejects.notify = c.OnReject
	e.catalog.Store(&catalog{})
	e.life, e.stop = context.WithCancel(context.Background())
	e.pipeline = exec.NewPipeline(c.Tuning.Workers, e.now)
	return e, nil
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
		err = e.drainWrites()
		e.stop()
		e.pipeline.Close()
		e.defining <- struct{}{}
		for _, o := range e.catalog.Swap(&catalog{}).objects {
			if closeErr := e.release(o); err == nil {
				err = closeErr
			}
		}
	})
	return err
}

func (e *Engine) drainWrites() error {
	ctx, cancel := context.WithTimeout(e.life, closingTime)
	defer cancel()
	var failure error
	for _, o := range e.catalog.Load().objects {
		if o.sink == nil || o.root().source != nil {
			continue
		}
		_, err := e.pipeline.Settle(ctx, o.flow)
		var sinkFailure error
		if err == nil {
			sinkFailure, err = e.pipeline.Drain(ctx, o.flow)
		}
		if err != nil {
			sinkFailure = fmt.Errorf("it did not take all rows within %s", closingTime)
		}
		if failure == nil {
			failure = o.failed(sinkFailure)
		}
	}
	return failure
}

// lockCatalog lets one change to the catalog happen at a time.
func (e *Engine) lockCatalog(ctx context.Context) (unlock func(), err error) {
	select {
	case e.defining <- struct{}{}:
		return func() { <-e.defining }, nil
	case <-e.life.Done():
		return nil, exec.ErrClosed
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// Start begins to read the sources of all that was created since it was last
// called. Until then, views that are made one after another share their readings.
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

// Flush waits until every view and sink has all acknowledged writes and all of its
// bounded sources. It returns the error of the first that has failed.
func (e *Engine) Flush(ctx context.Context) error {
	objects := e.catalog.Load().objects
	failure := e.settle(ctx, objects...)
	for _, o := range objects {
		if o.sink == nil {
			continue
		}
		sinkFailure, err := e.pipeline.Drain(ctx, o.flow)
		if err != nil {
			return err
		}
		if failure == nil {
			failure = o.failed(sinkFailure)
		}
	}
	return failure
}

// settle waits until objects are current, and returns the first one's failure.
func (e *Engine) settle(ctx context.Context, objects ...*object) error {
	if err := e.Start(ctx); err != nil {
		return err
	}
	var (
		flows   []*exec.Flow
		owners  []*object
		failure error
	)
	for _, o := range objects {
		if root := o.root(); root.loader != nil {
			loadFailure, err := root.loader.await(ctx)
			if err != nil {
				return err
			}
			if failure == nil {
				failure = root.failed(loadFailure)
			}
		}
		if o.flow != nil {
			flows, owners = append(flows, o.flow), append(owners, o)
		}
	}
	if len(flows) == 0 {
		return failure
	}
	failures, err := e.pipeline.Settle(ctx, flows...)
	if err != nil {
		return err
	}
	for i, flowFailure := range failures {
		if failure == nil {
			failure = owners[i].failed(flowFailure)
		}
	}
	return failure
}

// Unbounded reports whether some view or sink reads a source that does not end.
func (e *Engine) Unbounded() bool {
	for _, o := range e.catalog.Load().objects {
		if o.flow != nil && o.root().isUnbounded() {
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
		if o.source == nil {
			continue
		}
		for _, p := range o.source.Partitions() {
			records, read, size = records+p.Records, read+p.Read, size+p.Size
			known = known && (p.Size > 0 || p.Ended)
		}
	}
	if !known {
		size = 0
	}
	return records, read, size
}
