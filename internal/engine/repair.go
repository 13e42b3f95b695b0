package engine

import (
	"context"
	"errors"

	"github.com/streamsql/streamsql/connector"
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
	return st.outlasting(ctx, fullOutboxes, []*object{o}, wait)
}

func (st *statement) pause(ctx context.Context, s *sql.Pause) error {
	return st.repair(ctx, s.Target, func(ctx context.Context, o *object) error {
		if o.Flow == nil && o.Source == nil {
			return sql.Errorf(sql.WrongObjectType, "%s has no connector to pause", o).At(s.Target.Name.Pos).
				WithHint("Pause the views and sinks that read it.")
		} else if st.front != nil {
			return st.proposeRepair(ctx, s, o)
		}
		_, err := o.loader.around(ctx, st.life, false, func() error { return st.pipeline.Pause(ctx, o.stored()) })
		return err
	})
}

const noneSkipped = "%s has not stopped at a bad record or row, so none is skipped"

func (st *statement) resume(ctx context.Context, s *sql.Resume) error {
	if st.front != nil {
		return st.repair(ctx, s.Target, func(ctx context.Context, o *object) error { return st.proposeRepair(ctx, s, o) })
	}
	if o := st.find(s.Target.Name); o != nil && s.Skip {
		// After a restart, a source has to come to its bad record again.
		st.catchUp(ctx, append(st.catalog.dependants(o), o)...)
		if o.loader != nil && o.isUnbounded() {
			_, _ = o.loader.awaitPresent(ctx, exec.SkipPaused) // its failure is what is to be skipped
		}
		st.awaitRefusal(ctx, o)
	}
	var lost *object
	err := st.repair(ctx, s.Target, func(ctx context.Context, o *object) error {
		var inFlow, inLoader, inSink bool
		goOn := func(ctx context.Context) (err error) {
			inLoader, err = o.loader.around(ctx, st.life, s.Skip, func() (err error) {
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
			inSink, err = o.sink.retry(st.life, o.Flow, s.Skip && !inFlow)
		}
		switch {
		case errors.Is(err, exec.ErrStateLost):
			lost = o
			return nil
		case err != nil:
			return err
		case s.Skip && !inFlow && !inLoader && !inSink:
			st.notice(noneSkipped, o)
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
		st.relay("%s is still held up: %s", o, st.failure(o, s.Err).Message)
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

func (st *statement) seek(ctx context.Context, s *sql.Seek) error {
	return st.repair(ctx, s.Target, func(ctx context.Context, o *object) error {
		if o.Source == nil {
			return sql.Errorf(sql.WrongObjectType, "%s has no connector to seek in", o).At(s.Target.Name.Pos)
		}
		var positions map[string]connector.Position
		err := st.aside(ctx, func(ctx context.Context) (err error) {
			if positions, err = o.Source.PositionsAt(ctx, s.To); err != nil {
				return sql.ErrorAt(sql.AsError(err, sql.IOError), s.ValuePos)
			}
			return nil
		})
		switch {
		case err != nil:
			return err
		case st.front != nil && o.Kind == sql.TableObject:
			return refuseInCluster(s.Pos, "SEEK in a table", "Its first load is part of its definition.").WithHint("Drop it and create it again.")
		case st.front != nil:
			return st.proposeRepair(ctx, s, o)
		case o.Kind == sql.TableObject:
			return st.seekTable(ctx, o, positions)
		}
		if err := st.confirm(edit{added: o}); err != nil {
			return err
		}
		if o.Store != nil {
			return sql.Unsupported(s.Pos, "SEEK in a stream that is copied to a log")
		}
		var moved int
		err = st.awaitInput(ctx, o, func(ctx context.Context) (err error) {
			moved, err = st.pipeline.Seek(ctx, o.Source, positions)
			return err
		})
		if err != nil {
			return sql.AsError(err, sql.IOError).Prefixed("cannot seek in %s: ", o)
		}
		if moved == 0 {
			return sql.Errorf(sql.ObjectNotInPrerequisiteState, "cannot seek in %s: no view or sink is reading it", o).At(s.Pos).
				WithDetail("Those that have read it to its end are finished, and new ones start at its beginning.")
		}
		return nil
	})
}

// seekTable moves a table's loader. The rows stay, and the records that come replace them as ever.
func (st *statement) seekTable(ctx context.Context, old *object, positions map[string]connector.Position) error {
	first, err := decodeRecipe(old.stored().Definition)
	if err != nil {
		return err
	}
	// The offsets of the first load mean nothing if the log has been made anew.
	if first.firstLoad = nil; !old.loader.isLoaded() {
		err = st.aside(ctx, func(ctx context.Context) (err error) {
			first.firstLoad, err = old.Source.Ends(ctx)
			return err
		})
	}
	if err == nil {
		err = st.confirm(edit{added: old})
	}
	if err != nil {
		return err
	}
	o := *old
	o.firstLoad = first.firstLoad
	_, err = o.loader.around(ctx, st.life, false, func() error {
		if err := st.pipeline.SeekStore(ctx, o.stored(), o.Source, positions, first.encode()); err != nil {
			return sql.AsError(err, sql.IOError).Prefixed("cannot seek in %s: ", old)
		}
		st.publishVersion(&o)
		return nil
	})
	return err
}

// advanceReadings is ADVANCE WATERMARK for a stream with a connector. What the source has by now
// is read first, or else which records became late would be left to chance.
func (st *statement) advanceReadings(ctx context.Context, s *sql.AdvanceWatermark, to int64) error {
	target := sql.Target{Kind: sql.StreamObject, Name: s.Stream}
	if st.block != nil {
		if err := st.makeWayToRepair(ctx, s, target, true); err != nil {
			return err
		}
	}
	if err := st.Start(ctx); err != nil {
		return err
	}
	return st.repair(ctx, target, func(ctx context.Context, o *object) error {
		if st.front != nil {
			return st.proposeRepair(ctx, s, o)
		}
		return st.awaitInput(ctx, o, func(ctx context.Context) error { return st.advanceOnceRead(ctx, o, s.Stream.Pos, to) })
	})
}

func (st *statement) advanceOnceRead(ctx context.Context, o *object, pos sql.Pos, to int64) error {
	err := st.aside(ctx, func(ctx context.Context) error { return st.pipeline.ReadToPresent(ctx, o.Source) })
	if err == nil {
		err = st.confirm(edit{added: o})
	}
	if err != nil {
		return err
	}
	moved, err := st.pipeline.Advance(ctx, o.Source, to)
	if err == nil && moved == 0 {
		err = sql.Errorf(sql.ObjectNotInPrerequisiteState, "no view or sink is reading it").At(pos)
	}
	if err != nil {
		return sql.AsError(err, sql.IOError).Prefixed("cannot advance the watermark of %s: ", o)
	}
	return nil
}
