package engine

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/exec/source"
	"github.com/streamsql/streamsql/sql"
)

// The first load of a source that ends is all of it. That of a log is what the log had at CREATE,
// and any other source has none.

// hasWritten reports whether the table has all of a log's records before an end.
func (l *loader) hasWritten(end source.End) bool {
	o := l.table.Load()
	return l.engine.pipeline.HasLoaded(o.Store, o.Source, end)
}

// isLoaded reports whether a source that does not end is past its first load.
func (l *loader) isLoaded() bool {
	if o := l.table.Load(); !l.loaded.Load() && o.isUnbounded() && l.hasWritten(o.firstLoad) && !l.apart.Load() {
		l.loaded.Store(true)
	}
	return l.loaded.Load()
}

// await waits for the first load. Its first result is why the table is incomplete, if that is
// for a failure or an outage.
func (l *loader) await(ctx context.Context, patience exec.Patience) (failure, err error) {
	return l.awaitUntil(ctx, patience, 0, l.isLoaded)
}

// awaitPresent is await for all that a log has by now. It waits for some time for an outage to pass.
func (l *loader) awaitPresent(ctx context.Context, patience exec.Patience) (failure, err error) {
	o, tolerated := l.table.Load(), l.engine.config.OutagePatience
	if !o.isUnbounded() || !l.running.Load() {
		return l.awaitUntil(ctx, patience, tolerated, l.isLoaded)
	}
	var end source.End
	err = l.engine.callConnector(ctx, func(ctx context.Context) error {
		end, failure = o.Source.Ends(ctx)
		return failure
	})
	if err != nil && errors.Is(err, failure) && ctx.Err() == nil {
		return exec.Passing(failure), nil
	} else if err != nil {
		return nil, err
	}
	return l.awaitUntil(ctx, patience, tolerated, func() bool { return l.isInStep() && l.hasWritten(end) })
}

func (l *loader) isInStep() bool {
	src := l.table.Load().Source
	_, transactional := src.Timeline()
	return !transactional || l.inStep.Load() == src
}

// awaitUntil also returns once the loader is paused or has stopped, or an outage has kept it waiting too long.
func (l *loader) awaitUntil(ctx context.Context, patience exec.Patience, tolerated time.Duration, done func() bool) (failure, err error) {
	var paused <-chan struct{}
	if patience == exec.SkipPaused {
		paused = l.engine.pipeline.Paused()
	}
	for healthy := time.Now(); ; {
		written := l.written.Watch()
		l.mu.Lock()
		run, closed := l.current, l.closed
		if l.mu.Unlock(); run == nil {
			return closed, nil
		}
		if l.running.Load() && done() {
			return nil, nil
		}
		if outage := l.table.Load().Source.Outage(); outage == nil {
			healthy = time.Now()
		} else if time.Since(healthy) >= tolerated {
			return exec.Passing(outage), nil
		}
		select {
		case <-written:
		case <-time.After(50 * time.Millisecond): // nothing tells of an outage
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

// incomplete names the table in what await has returned. It passes nil through.
func (o *object) incomplete(failure error) error {
	if !IsOutage(failure) {
		return o.failed(failure)
	}
	return sql.AsError(o.redact(failure), sql.IOError).Prefixed("%s cannot be loaded: ", o).At(0).WithCause(failure)
}

// awaitFirstLoad is for a query that is about to join a table to a stream. A log that goes on with
// its first load later would let the stream's rows meet a part of the table, and so is refused.
func (l *loader) awaitFirstLoad(ctx, life context.Context, patience exec.Patience) error {
	l.start(life)
	failure, err := l.await(ctx, patience)
	o := l.table.Load()
	if _, ended, lastErr := l.engine.pipeline.Loaded(o.Store); err != nil || ended && lastErr == nil || l.isLoaded() {
		return err
	}
	if !o.Source.IsLog() && len(o.firstLoad) == 0 && !IsOutage(failure) {
		return nil // its failure reaches the query
	}
	return cmp.Or(o.incomplete(failure), error(sql.Errorf(sql.ObjectNotInPrerequisiteState, "%s is paused, and has not finished its first load", o).
		WithDetail("A query that also reads a stream has to wait for that.").WithHint("Resume the table, or free some disk if that has run low.")))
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
		return l.isLoaded()
	}
}

// loadToPresent waits until the tables have all that their logs have by now. Its first result is
// the first outage. Other failures are there for whoever reads a table.
func (e *Engine) loadToPresent(ctx context.Context, patience exec.Patience) (outage, err error) {
	for _, o := range e.catalog.Load().objects {
		if o.loader == nil {
			continue
		}
		failure, err := o.loader.awaitPresent(ctx, patience)
		if err != nil {
			return nil, err
		}
		if IsOutage(failure) {
			outage = cmp.Or(outage, o.incomplete(failure))
		}
	}
	return outage, nil
}
