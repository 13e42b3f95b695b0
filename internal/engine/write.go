package engine

import (
	"context"

	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/exec/result"
	"github.com/streamsql/streamsql/exec/source"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/sql"
)

// writable returns a stream or table that has no connector.
func (st *statement) writable(name sql.Name) (*object, error) {
	o, err := st.catalog.lookup(name, sql.AnyObject)
	switch {
	case err != nil:
		return nil, err
	case o.definition == nil:
		return nil, sql.Errorf(sql.WrongObjectType, "cannot write to %s", o).At(name.Pos).
			WithDetail("Its rows come from its query.")
	case o.Source != nil:
		return nil, sql.Errorf(sql.WrongObjectType, "cannot write to %s", o).At(name.Pos).
			WithDetail("Its rows come from its connector.")
	}
	return o, nil
}

// changeable returns a table whose rows can be updated and deleted.
func (st *statement) changeable(name sql.Name) (*object, error) {
	o, err := st.writable(name)
	if err == nil && o.Kind != sql.TableObject {
		return nil, sql.Errorf(sql.WrongObjectType, "cannot change the rows of %s", o).At(name.Pos).
			WithHint("A stream only grows. Use CREATE TABLE for rows that change.")
	}
	return o, err
}

// writeKind is what a write may do to the rows of its object.
type writeKind uint8

const (
	adding writeKind = iota
	updating
	deleting
)

// commit makes one atomic change to an object.
func (e *Engine) commit(ctx context.Context, o *object, kind writeKind, prepare func(table) (exec.Write, error)) error {
	c := exec.Commit{Stores: []*exec.Store{o.Store}, Frees: kind == deleting}
	c.Prepare = func(rows []result.Rows) ([]exec.Write, error) {
		if len(rows[0].Types) != len(o.Columns) {
			return nil, errAltered
		}
		w, err := prepare(table{o, rows[0]})
		return []exec.Write{w}, err
	}
	return e.pipeline.Commit(ctx, c)
}

// write is commit for a statement, of which prepare also returns the size.
func (st *statement) write(ctx context.Context, o *object, kind writeKind, prepare func(table) (exec.Write, int, error)) (*Result, error) {
	affected, write := 0, st.commit
	if st.block != nil {
		write = st.block.write
	}
	err := write(ctx, o, kind, func(t table) (w exec.Write, err error) {
		w, affected, err = prepare(t)
		return w, err
	})
	return &Result{Affected: int64(affected)}, err
}

func (st *statement) insert(ctx context.Context, s *sql.Insert) (*Result, error) {
	if s.Returning != nil {
		return nil, sql.Unsupported(s.Pos, "RETURNING")
	}
	o, err := st.writable(s.Table)
	if err != nil {
		return nil, err
	}
	bound, err := st.Insert(s, o.definition, st.plainOptions())
	if err != nil {
		return nil, err
	}
	query, err := st.open(ctx, bound.Rows)
	if err != nil {
		return nil, err
	}
	defer query.Close()
	rows, err := query.Collect(ctx)
	if err != nil || rows == nil {
		return nil, err
	}
	return st.insertRows(ctx, o, rows, bound.OnConflict)
}

func (st *statement) insertRows(ctx context.Context, o *object, rows *vector.Batch, conflict *planner.Conflict) (*Result, error) {
	rows, err := source.Complete(o.definition, o.options, rows, st.Now)
	if err != nil {
		return nil, err
	}
	return st.write(ctx, o, adding, func(t table) (exec.Write, int, error) { return t.insert(rows, conflict, st.Now) })
}

// rowsOf runs a plan over a table as a write finds it. It returns nil for no rows.
func (st *statement) rowsOf(ctx context.Context, plan *planner.Plan, t table) (*vector.Batch, error) {
	inputs := map[*planner.Relation]exec.QueryInput{t.Relation: {Rows: t.rows}}
	query := st.pipeline.NewQuery(exec.QueryConfig{Plan: plan, Tuning: st.config.Tuning, Now: st.Now, Inputs: inputs})
	defer query.Close()
	return query.Collect(ctx)
}

func (st *statement) update(ctx context.Context, s *sql.Update) (*Result, error) {
	if s.From != nil || s.Returning != nil {
		return nil, sql.Unsupported(s.Pos, "UPDATE with FROM or RETURNING")
	}
	o, err := st.changeable(s.Table)
	if err != nil {
		return nil, err
	}
	plan, err := st.Update(s, o.definition)
	if err != nil {
		return nil, err
	}
	return st.write(ctx, o, updating, func(t table) (exec.Write, int, error) {
		pairs, err := st.rowsOf(ctx, plan, t)
		if err != nil || pairs == nil {
			return exec.Write{}, 0, err
		}
		width := len(o.Columns)
		after, err := source.Complete(o.definition, o.options, vector.NewBatch(pairs.Columns[width:], pairs.Len), st.Now)
		if err != nil {
			return exec.Write{}, 0, err
		}
		w, err := t.replace(vector.NewBatch(pairs.Columns[:width], pairs.Len), after)
		return w, pairs.Len, err
	})
}

func (st *statement) delete(ctx context.Context, s *sql.Delete) (*Result, error) {
	if s.Using != nil || s.Returning != nil {
		return nil, sql.Unsupported(s.Pos, "DELETE with USING or RETURNING")
	}
	o, err := st.changeable(s.Table)
	if err != nil {
		return nil, err
	}
	plan, err := st.Delete(s, o.definition)
	if err != nil {
		return nil, err
	}
	return st.write(ctx, o, deleting, func(t table) (exec.Write, int, error) {
		rows, err := st.rowsOf(ctx, plan, t)
		if err != nil || rows == nil {
			return exec.Write{}, 0, err
		}
		return replacing(rows, nil), rows.Len, nil
	})
}

func (st *statement) advanceWatermark(ctx context.Context, s *sql.AdvanceWatermark) error {
	o, err := st.catalog.lookup(s.Stream, sql.StreamObject)
	if err != nil {
		return err
	}
	if o.definition.EventTime < 0 {
		return sql.Errorf(sql.ObjectNotInPrerequisiteState, "%s has no watermark", o).At(s.Stream.Pos)
	}
	if o.Source != nil {
		return sql.Unsupported(s.Stream.Pos, "ADVANCE WATERMARK on a stream with a connector").
			WithHint("Set idle_timeout to let time pass while the source is silent.")
	}
	to, err := st.Constant(s.To, o.Columns[o.definition.EventTime].Type, "ADVANCE WATERMARK")
	if err != nil {
		return err
	}
	if to.IsNull(0) {
		return sql.Errorf(sql.NullValueNotAllowed, "a watermark must not be null").At(s.To.Position())
	}
	_, err = st.write(ctx, o, adding, func(table) (exec.Write, int, error) { return exec.Write{Watermark: &to.Ints()[0]}, 0, nil })
	return err
}
