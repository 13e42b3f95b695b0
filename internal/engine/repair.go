package engine

import (
	"context"
	"errors"
	"time"

	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/sql"
)

// repair runs a change to the object of an ALTER with the catalog locked. It lets writes go on,
// since they may be waiting for that very change.
func (st *statement) repair(ctx context.Context, target sql.Target, change func(context.Context, *object) error) error {
	return st.locked(ctx, func(ctx context.Context) error {
		if target.IfExists && st.isMissing(target.Name) {
			st.notice("%s %q does not exist, skipping", target.Kind, target.Name.String())
			return nil
		}
		o, err := st.lookup(target.Name, target.Kind)
		if err != nil {
			return err
		}
		if err := st.mayChange(o); err != nil {
			return sql.ErrorAt(err, target.Name.Pos)
		}
		return change(ctx, o)
	})
}

// awaitInput runs a part of a repair that may have to wait for an object's input to flow, such as
// for the end of a replay. Only such a part fails for a full outbox, however long the others take.
func (st *statement) awaitInput(ctx context.Context, o *object, wait func(context.Context) error) error {
	return st.unlessOutage(ctx, fullOutboxes, []*object{o}, wait)
}

func (st *statement) pause(ctx context.Context, s *sql.Pause) error {
	return st.repair(ctx, s.Target, func(ctx context.Context, o *object) error {
		if o.Flow == nil && o.Source == nil {
			return sql.Errorf(sql.WrongObjectType, "%s has no connector to pause", o).At(s.Target.Name.Pos).
				WithHint("Pause the views and sinks that read it.")
		} else if st.front != nil {
			return st.proposeRepair(ctx, s, o)
		}
		_, err := o.loader.whileHalted(ctx, st.life, false, func() error { return st.pipeline.Pause(ctx, o.stored()) })
		return err
	})
}

// noteNoneSkipped leaves the notice to the front if this is a task, since another part may have skipped one.
func (st *statement) noteNoneSkipped(o *object) {
	if st.noneSkipped = true; st.config.task == nil {
		st.notice("%s has not stopped at a bad record or row, so none is skipped", o)
	}
}

func (st *statement) resume(ctx context.Context, s *sql.Resume) error {
	if st.front != nil {
		return st.repair(ctx, s.Target, func(ctx context.Context, o *object) error { return st.proposeRepair(ctx, s, o) })
	}
	if o := st.find(s.Target.Name); o != nil && s.Skip {
		// After a restart, a source has to come to its bad record again.
		st.settleBriefly(ctx, append(st.catalog.dependants(o), o)...)
		if o.loader != nil && o.isUnbounded() {
			_, _ = o.loader.awaitPresent(ctx, exec.SkipPaused) // its failure is what is to be skipped
		}
		st.awaitRefusal(ctx, o)
	}
	var lost *object
	err := st.repair(ctx, s.Target, func(ctx context.Context, o *object) error {
		var inFlow, inLoader, inSink bool
		goOn := func(ctx context.Context) (err error) {
			inLoader, err = o.loader.whileHalted(ctx, st.life, s.Skip, func() (err error) {
				inFlow, err = st.pipeline.Resume(ctx, o.stored(), s.Skip)
				return err
			})
			return err
		}
		var err error
		if s.Skip && o.loader != nil { // which waits for its first write
			err = st.awaitInput(ctx, o, goOn)
		} else {
			err = goOn(ctx)
		}
		if err == nil && o.sink != nil {
			inSink, err = o.sink.Retry(st.life, o.Flow, s.Skip && !inFlow)
		}
		switch {
		case errors.Is(err, exec.ErrStateLost):
			lost = o
			return nil
		case err != nil:
			return err
		case s.Skip && !inFlow && !inLoader && !inSink:
			st.noteNoneSkipped(o)
		}
		return st.noteHoldup(ctx, o)
	})
	if lost != nil {
		return st.recompute(ctx, lost)
	}
	return err
}

// noteHoldup says if it is an input that keeps an object from going on.
func (st *statement) noteHoldup(ctx context.Context, o *object) error {
	if o.Flow == nil {
		return nil
	}
	seen, err := st.pipeline.Inspect(ctx, exec.Watch, o.stored())
	if err != nil {
		return err
	}
	if s := seen.Objects[0].Flow; s.Err != nil {
		st.noticeQuoting("%s is still held up: %s", o, st.failure(o, s.Err).Message)
	} else {
		st.notePause(st.notice, o, s.Settled)
	}
	return nil
}

// recompute replaces a view whose state is lost with one of the same statement.
func (st *statement) recompute(ctx context.Context, o *object) error {
	made, err := o.statement()
	if err != nil {
		return err
	}
	create, isView := made.(*sql.CreateView)
	if !isView || st.config.task != nil {
		return sql.Errorf(sql.ObjectNotInPrerequisiteState, "cannot resume %s: %v", o, exec.ErrStateLost).WithHint("Drop it and create it again.")
	}
	then, err := st.asOf(o.recipe)
	if err != nil {
		return err
	}
	if err := then.replaceView(ctx, create); err != nil {
		return sql.AsError(err, sql.IOError).At(0)
	}
	st.notice("%s is computed anew, since %v", o, exec.ErrStateLost)
	return nil
}

// awaitRefusal gives a sink the time to come to the record at which it is to stop, as it has to
// after a restart or a RESUME.
func (st *statement) awaitRefusal(ctx context.Context, o *object) {
	if o.sink == nil || !o.sink.Outbox.Policy().Strict || o.sink.Outbox.Outage().Err != nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	_, _ = st.pipeline.Drain(ctx, o.Flow) // its failure is what is waited for
}
