package engine

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/exec/repartition"
	"github.com/streamsql/streamsql/planner"
)

// follow sends a relation's rows and then its changes, as records of package repartition.
func (a *answering) follow(ctx context.Context) error {
	relation, inputs := systemRelation(systemSchema, "rejects"), []*object(nil)
	if id := a.Scans[0].Object; id != 0 {
		o, err := a.objectOf(id)
		if err != nil {
			return err
		}
		if relation, inputs = o.Relation, []*object{o}; o.Flow != nil {
			if err := a.pipeline.AwaitReplay(ctx, o.Flow); err != nil {
				return err
			}
		}
	}
	if err := a.failureOfStages(ctx, inputs); err != nil {
		return err
	}
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	go func() { fail(a.watchStages(ctx, inputs)) }()
	if a.Sender < 0 {
		_ = a.send(reply{Ends: true}) // the context tells too
		<-ctx.Done()
		return context.Cause(ctx)
	}
	if err := a.sendChanges(ctx, relation, inputs); !errors.Is(err, context.Canceled) {
		return err
	}
	return context.Cause(ctx)
}

// watchStages returns a failure on the way to some objects, which does not cross an exchange by itself.
func (a *answering) watchStages(ctx context.Context, objects []*object) error {
	for {
		select {
		case <-time.After(time.Second):
		case <-a.life.Done():
			return exec.ErrClosed
		case <-ctx.Done():
			return ctx.Err()
		}
		if err := a.failureOfStages(ctx, objects); err != nil {
			return err
		}
	}
}

func (a *answering) sendChanges(ctx context.Context, relation *planner.Relation, inputs []*object) error {
	opts, _ := subscriptionOptions(0).query(false) // there are none to be wrong
	opts.pipeline, _ = a.pipelineOf(inputs, opts.pipeline, true)
	plan := planner.ScanPlan(relation, a.Scans[0].Columns)
	config := a.flowConfig(relation.Name, plan, opts)
	config.Outbox = exec.NewOutbox(false)
	config.Outbox.TellProgress()
	flow := a.pipeline.NewFlow(config)
	defer a.pipeline.Unsubscribe(flow, io.EOF)
	if err := a.pipeline.Subscribe(ctx, flow); err != nil {
		return err
	}
	// Unwanted replies show at the next commit.
	outlet := repartition.NewOutlet(repartition.NewCodec(plan.Types()), a.Sender, func(record []byte) { _ = a.send(reply{Rows: record}) })
	for commit := uint64(1); !a.unwanted; commit++ {
		out, err := flow.Outbox.Next(ctx)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err == nil {
			err = flow.Outbox.Sync(out)
		}
		if err != nil {
			return err
		}
		for _, b := range out.Changes {
			outlet.Write(b.Dense())
		}
		if outlet.Commit(commit, *out.Progress); out.Snapshot {
			_ = a.send(reply{Ends: true})
		}
	}
	return errUnwanted
}
