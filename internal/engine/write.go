package engine

import (
	"context"

	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/exec/result"
	"github.com/streamsql/streamsql/exec/source"
	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/sql"
)

// writable returns a stream or table that has no connector.
func (st *statement) writable(name sql.Name) (*object, error) {
	o, err := st.lookup(name, sql.AnyObject)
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
		w, err := prepare(table{object: o, rows: rows[0]})
		return []exec.Write{w}, err
	}
	return e.pipeline.Commit(ctx, c)
}

// write is commit for a statement. Prepare also returns the rows that it affects, or nil.
func (st *statement) write(
	ctx context.Context, o *object, kind writeKind, returning *planner.Returning, prepare func(table) (exec.Write, *vector.Batch, error),
) (*Result, error) {
	if err := st.makeWayToWrite(ctx, o); err != nil {
		return nil, err
	}
	r, write := resultOf(returning), st.commit
	if st.front != nil {
		write = func(ctx context.Context, o *object, kind writeKind, prepare func(table) (exec.Write, error)) error {
			return untilRoom(func() error { return st.writeInFront(ctx, o, kind, nil, prepare) })
		}
	} else if st.block != nil {
		write = st.block.write
	}
	return r, write(ctx, o, kind, func(t table) (exec.Write, error) {
		w, affected, err := prepare(t)
		if *r = *resultOf(returning); err != nil || affected == nil { // it may be a second try
			return w, err
		}
		if r.Affected = int64(affected.Len); returning == nil {
			return w, nil
		}
		columns, failures := expr.Compile(returning.Exprs...).Run(affected, st.Now)
		if len(failures) > 0 {
			return w, failures[0].Err
		}
		r.Rows = &Batches{vector.NewBatch(columns, affected.Len)}
		return w, nil
	})
}

// resultOf returns that of a write that affects no row.
func resultOf(returning *planner.Returning) *Result {
	if returning == nil {
		return &Result{}
	}
	return &Result{Columns: returning.Columns, Rows: &Batches{}}
}

func (st *statement) insert(ctx context.Context, s *sql.Insert) (*Result, error) {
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
		return resultOf(bound.Returning), err
	}
	return st.insertRows(ctx, o, rows, bound)
}

func (st *statement) insertRows(ctx context.Context, o *object, rows *vector.Batch, how *planner.Insert) (*Result, error) {
	rows, err := source.Complete(o.definition, o.options, rows, st.Now)
	if err != nil {
		return nil, err
	}
	return st.write(ctx, o, adding, how.Returning, func(t table) (exec.Write, *vector.Batch, error) {
		if o.isUnplugged() && how.OnConflict == nil {
			w, err := t.upsert(rows)
			return w, rows, err
		}
		return t.insert(rows, how.OnConflict, st.Now)
	})
}

// watermarkOf returns the stream of a statement, and the time to which it is to come.
func (st *statement) watermarkOf(s *sql.AdvanceWatermark) (*object, *vector.Vector, error) {
	o, err := st.lookup(s.Stream, sql.StreamObject)
	if err != nil {
		return nil, nil, err
	}
	if o.definition.EventTime < 0 {
		return nil, nil, sql.Errorf(sql.ObjectNotInPrerequisiteState, "%s has no watermark", o).At(s.Stream.Pos)
	}
	if o.Source != nil && (o.Bounded || o.Store != nil) {
		return nil, nil, sql.Unsupported(s.Stream.Pos, "ADVANCE WATERMARK on a stream whose source ends or is copied to a log").
			WithHint("Set idle_timeout to let time pass while the source is silent.")
	}
	to, err := st.Constant(s.To, o.Columns[o.definition.EventTime].Type, "ADVANCE WATERMARK")
	return o, to, err
}

func (st *statement) advanceWatermark(ctx context.Context, s *sql.AdvanceWatermark) error {
	o, to, err := st.watermarkOf(s)
	if err != nil {
		return err
	}
	if to.IsNull(0) {
		return sql.Errorf(sql.NullValueNotAllowed, "a watermark must not be null").At(s.To.Position())
	}
	if o.Source != nil {
		return st.advanceReadings(ctx, s, to.Ints()[0])
	}
	_, err = st.write(ctx, o, adding, nil, func(table) (exec.Write, *vector.Batch, error) {
		return exec.Write{Watermark: &to.Ints()[0]}, nil, nil
	})
	return err
}
