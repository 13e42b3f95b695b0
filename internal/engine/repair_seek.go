package engine

import (
	"context"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/sql"
)

func (st *statement) seek(ctx context.Context, s *sql.Seek) error {
	return st.repair(ctx, s.Target, func(ctx context.Context, o *object) error {
		if o.Source == nil {
			return sql.Errorf(sql.WrongObjectType, "%s has no connector to seek in", o).At(s.Target.Name.Pos)
		}
		var positions map[string]connector.Position
		err := st.whileUnlocked(ctx, func(ctx context.Context) (err error) {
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
		err = st.whileUnlocked(ctx, func(ctx context.Context) (err error) {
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
	_, err = o.loader.whileHalted(ctx, st.life, false, func() error {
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
	err := st.whileUnlocked(ctx, func(ctx context.Context) error { return st.pipeline.ReadToPresent(ctx, o.Source) })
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
