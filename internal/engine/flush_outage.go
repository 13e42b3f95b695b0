package engine

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/internal/park"
	"github.com/streamsql/streamsql/sql"
)

// outageScope is which outages keep a wait from ending.
type outageScope bool

const (
	// anyOutput is for one that needs the commits of the sinks among its objects, and fullOutboxes for one that only
	// needs their input to flow.
	anyOutput    outageScope = false
	fullOutboxes outageScope = true
)

// unlessOutage runs a wait, and cuts it short once the outage of a sink has held it up for too long.
// Only sinks that share some input with the objects count.
func (e *Engine) unlessOutage(ctx context.Context, scope outageScope, objects []*object, wait func(context.Context) error) error {
	return e.unlessOutageOf(ctx, e.config.OutagePatience, scope, objects, wait)
}

func (e *Engine) unlessOutageOf(ctx context.Context, patience time.Duration, scope outageScope, objects []*object, wait func(context.Context) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer time.AfterFunc(patience, func() {
		for ctx.Err() == nil {
			if err := e.outage(ctx, scope, objects, patience); err != nil {
				cancel(err)
			}
			park.For(ctx, 100*time.Millisecond)
		}
	}).Stop()
	err := wait(ctx)
	if cause := context.Cause(ctx); errors.Is(err, context.Canceled) && IsOutage(cause) {
		return cause
	}
	return err
}

// outage returns an error for the first sink whose outage is in scope, and has lasted some time.
func (e *Engine) outage(ctx context.Context, scope outageScope, objects []*object, lasted time.Duration) error {
	inputs, followsRejects := lineage(objects...), slices.ContainsFunc(objects, (*object).followsRejects)
	isShared := func(o *object) bool { return slices.ContainsFunc(inputs, o.is) || o.readsRejects && followsRejects }
	for _, o := range e.catalog.Load().ofKind(sql.SinkObject) {
		outage := o.sink.Outbox.Outage()
		if outage.Err == nil || time.Since(outage.Since) < lasted || !o.restsOn(isShared) {
			continue
		}
		owing, full, _ := e.pipeline.IsOwing(ctx, o.Flow) // without an answer it is not
		if !full && (!owing || scope == fullOutboxes || !slices.ContainsFunc(objects, o.is)) {
			continue
		}
		err := sql.AsError(outage.Err, sql.IOError).Prefixed("%s cannot write: ", o).WithCause(outage.Err)
		if full {
			return err.WithDetail("Its outbox is full, and holds up its input.").WithHint("Raise its outbox_size, or PAUSE it.")
		}
		return err
	}
	return nil
}

// Unwritten returns an error if a failure or an outage keeps some sink from writing its output.
func (e *Engine) Unwritten(ctx context.Context) error {
	sinks := e.catalog.Load().ofKind(sql.SinkObject)
	for _, o := range sinks {
		if failure := o.sink.Outbox.Failure(); failure != nil {
			return o.failed(failure)
		}
	}
	return e.outage(ctx, anyOutput, sinks, 0)
}

// IsOutage reports whether an error is that of a sink or table which keeps trying.
func IsOutage(err error) bool { return exec.IsPassing(err) }
