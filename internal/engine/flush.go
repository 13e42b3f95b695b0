package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/sql"
)

// Flush waits until every view and sink has all acknowledged writes and all of its
// bounded sources, and every table has what its log has by now. It returns the error of the first that has failed.
func (e *Engine) Flush(ctx context.Context, patience exec.Patience) error {
	return e.unlessOutage(ctx, anyOutput, e.catalog.Load().objects, func(ctx context.Context) error {
		return e.flush(ctx, patience, func(string, ...any) {})
	})
}

// flushToPresent runs FLUSH, which also waits for what sources without an end have by now.
func (st *statement) flushToPresent(ctx context.Context) error {
	if st.front != nil {
		return st.flushInFront(ctx)
	}
	if err := st.Start(ctx); err != nil {
		return err
	}
	return st.unlessOutage(ctx, anyOutput, st.Engine.catalog.Load().objects, func(ctx context.Context) error {
		if err := st.pipeline.ReadToPresent(ctx, nil); err != nil {
			return err
		}
		return st.flush(ctx, exec.AwaitPaused, st.notice)
	})
}

func (e *Engine) flush(ctx context.Context, patience exec.Patience, notice func(string, ...any)) error {
	if err := e.Start(ctx); err != nil {
		return err
	}
	outage, err := e.loadToPresent(ctx, patience)
	if err != nil {
		return err
	}
	rejecting, following := splitFollowers(e.catalog.Load().objects)
	if err = e.flushSome(ctx, patience, notice, rejecting); len(following) > 0 {
		err = cmp.Or(err, e.flushSome(ctx, patience, notice, following))
	}
	return cmp.Or(err, outage)
}

func (e *Engine) flushSome(ctx context.Context, patience exec.Patience, notice func(string, ...any), objects []*object) error {
	failure := e.settleNoting(ctx, patience, notice, objects...)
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

// drainWrites waits for the sinks that have no source, whose input would not come again.
func (e *Engine) drainWrites() (failure error) {
	ctx, cancel := context.WithTimeout(e.life, closingTime)
	defer cancel()
	patience := e.config.OutagePatience
	if e.pipeline.IsDurable() {
		patience = 0 // the folder keeps what an outage holds up
	}
	rejecting, following := splitFollowers(e.catalog.Load().objects)
	for _, o := range slices.Concat(rejecting, following) {
		// A view matters for what it may yet reject.
		if o.Flow == nil || o.sink == nil && len(following) == 0 || o.restsOn((*object).hasSource) {
			continue
		}
		var sinkFailure error
		err := e.unlessOutageOf(ctx, patience, anyOutput, []*object{o}, func(ctx context.Context) error {
			_, err := e.pipeline.Settle(ctx, exec.AwaitPaused, o.Flow)
			if err == nil && o.sink != nil {
				sinkFailure, err = e.pipeline.Drain(ctx, o.Flow)
			}
			return err
		})
		if o.sink == nil {
			continue
		}
		switch outage := o.sink.Outbox.Outage().Err; {
		case err == nil:
		case e.pipeline.IsDurable() && IsOutage(err):
		case outage != nil:
			sinkFailure = sql.AsError(outage, sql.IOError).Prefixed("the rows that it could not write are lost: ")
		default:
			sinkFailure = fmt.Errorf("it did not take all rows within %s", closingTime)
		}
		failure = cmp.Or(failure, o.failed(sinkFailure))
	}
	return failure
}
