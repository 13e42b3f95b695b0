package engine

import (
	"cmp"
	"context"

	"github.com/streamsql/streamsql/exec"
)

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

// Flush waits until every view and sink has all acknowledged writes and all of its
// bounded sources. It returns the error of the first that has failed.
func (e *Engine) Flush(ctx context.Context, patience exec.Patience) error {
	objects := e.catalog.Load().objects
	failure := e.settle(ctx, patience, objects...)
	for _, o := range objects {
		if o.sink == nil {
			continue
		}
		sinkFailure, err := e.pipeline.Drain(ctx, o.Flow)
		if err != nil {
			return err
		}
		failure = cmp.Or(failure, o.failed(sinkFailure))
	}
	return cmp.Or(e.pipeline.Sync(), e.pipeline.Err(), failure)
}

// settle waits until objects are current, and returns the first one's failure.
func (e *Engine) settle(ctx context.Context, patience exec.Patience, objects ...*object) error {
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
			loadFailure, err := root.loader.await(ctx, patience)
			if err != nil {
				return err
			}
			failure = cmp.Or(failure, root.failed(loadFailure))
		}
		if o.Flow != nil {
			flows, owners = append(flows, o.Flow), append(owners, o)
		}
	}
	if len(flows) == 0 {
		return failure
	}
	failures, err := e.pipeline.Settle(ctx, patience, flows...)
	if err != nil {
		return err
	}
	for i, flowFailure := range failures {
		failure = cmp.Or(failure, owners[i].failed(flowFailure))
	}
	return failure
}
