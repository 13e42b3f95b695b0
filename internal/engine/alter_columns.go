package engine

import (
	"cmp"
	"context"
	"slices"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/exec/result"
	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/sql"
)

func (st *statement) addColumns(ctx context.Context, s *sql.AddColumns) error {
	if err := st.checkStorable(s); err != nil {
		return err
	}
	old, unlock, err := st.lockTarget(ctx, s.Target)
	if old == nil {
		return err
	}
	defer unlock()
	e, err := st.widened(old, s, &exec.Object{ID: st.pipeline.NewID()}, sourceNotes{})
	if e.added == nil {
		return err
	}
	stored := st.newRecipe()
	stored.recall(e.added.sourceNotes)
	e.added.entry.Definition = stored.encode()
	var earlier effects
	if st.block != nil {
		earlier = st.block.clone()
	}
	e.recheck = func(ctx context.Context) error {
		if old.transient && old.loader != nil && old.loader.running.Load() {
			return sql.Errorf(sql.ObjectInUse, "cannot add a column to %s while it reads input that cannot be read again", old)
		}
		return st.checkBackfill(ctx, e.added, earlier)
	}
	if err := e.recheck(ctx); err != nil {
		st.abandon([]edit{e})
		return sql.ErrorAt(err, s.Pos)
	}
	return st.apply(ctx, e)
}

// addColumnsAgain is addColumns after a restart.
func (st *statement) addColumnsAgain(s *sql.AddColumns, stored *object) error {
	e, err := st.widenedAgain(s, stored)
	if e.added == nil {
		return err
	}
	for _, c := range e.columns {
		st.pipeline.AddColumn(c)
	}
	st.publishVersion(e.added)
	return nil
}

func (st *statement) widenedAgain(s *sql.AddColumns, stored *object) (edit, error) {
	old, err := st.lookup(s.Target.Name, s.Target.Kind)
	if err != nil {
		return edit{}, err
	}
	return st.widened(old, s, stored.Object, stored.sourceNotes)
}

// widened returns the edit that gives an object more columns. It is empty if the object has them all.
func (st *statement) widened(old *object, s *sql.AddColumns, entry *exec.Object, notes sourceNotes) (e edit, err error) {
	o, declared := old.nextVersion(entry), *old.declared
	o.recall(notes)
	for _, added := range s.Columns {
		if name := added.Column.Name.Name; added.IfNotExists && slices.Contains(o.Names(), name) {
			st.notice("column %q of %s already exists, skipping", name, o)
			continue
		}
		if o.definition, err = st.AddColumn(o.definition, added.Column); err != nil {
			return edit{}, err
		}
		o.Relation, declared.Columns = &o.definition.Relation, append(slices.Clip(declared.Columns), added.Column)
	}
	if o.definition == old.definition {
		return edit{}, nil
	}
	o.declared, o.text, o.uses = &declared, declared.SQL(), append(o.uses, st.used()...)
	if !namesConnector(declared.Options) {
		err = checkNoMetadata(&declared)
	} else if o.Source != nil {
		e.source, err = st.sourceAnew(o)
	}
	if err != nil {
		return edit{}, err
	}
	if e.added = o; e.source != nil {
		o.Source = old.Source.Widen(o.definition, e.source)
		entry.Source = o.Source
	}
	for column := len(old.Columns); o.Store != nil && column < len(o.Columns); column++ {
		t := o.Columns[column].Type
		e.columns = append(e.columns, exec.Column{Store: o.Store, Type: t, Fill: fillWith(cmp.Or(o.definition.Backfill(column), expr.Null(t)), st.Now)})
	}
	return e, nil
}

// sourceAnew asks an object's connector for a source once more.
func (st *statement) sourceAnew(o *object) (connector.Source, error) {
	opts := newOptions(o.declared.Options, 0)
	opts.written = nil // their places are in another text
	conn, _, err := st.connectorOf(opts)
	if err != nil {
		return nil, err
	}
	if st.Rebuilding {
		return st.newSource(o, conn, opts)
	}
	return st.verifiedSource(st.work, o, conn, opts)
}

// fillWith computes an expression, with NULL where it fails. It does not for any row that was
// there when the column was added, but later rows are compared with it too.
func fillWith(e *expr.Expr, now int64) result.Fill {
	if e.Op == expr.OpConstant {
		return func(b *vector.Batch) *vector.Vector { return e.Value.Repeat(b.Len) }
	}
	return func(b *vector.Batch) *vector.Vector {
		out, failures := expr.Compile(e).Run(b, now)
		if len(failures) == 0 {
			return out[0]
		}
		rows := vector.Sequence(b.Len)
		for _, f := range failures {
			rows[f.Row] = int32(b.Len)
		}
		return vector.Concat([]*vector.Vector{out[0], vector.Nulls(e.Type, 1)}).Take(rows)
	}
}

// checkBackfill fails if some stored row would have no value, or no valid one, in a new column.
// It looks at them as the earlier effects of a transaction leave them.
func (st *statement) checkBackfill(ctx context.Context, o *object, earlier effects) error {
	if o.Store == nil {
		return nil
	}
	if st.front != nil && st.isCommitted(o) {
		return st.eachStored(ctx, o.earlier, st.pipeline.Layout(o.Store).Types, nil, func(b *vector.Batch) error { return st.checkBackfillOf(o, b) })
	}
	held, err := st.pipeline.Read(ctx, o.Store)
	if err != nil {
		return err
	}
	defer held[0].Release()
	if held[0].Rows, err = earlier.over(o.earlier, held[0].Rows); err != nil {
		return err
	}
	// What reads no column is the same for all rows.
	varies := slices.ContainsFunc(o.definition.Rules[len(o.earlier.Columns):], func(r planner.ColumnRules) bool { return r.Computed != nil })
	for cursor := held[0].Scan(allColumns(o.earlier), nil); ; {
		b, err := cursor.Next()
		if b == nil {
			return exec.StorageError(err)
		}
		if err := cmp.Or(ctx.Err(), st.checkBackfillOf(o, b)); err != nil || !varies {
			return err
		}
	}
}

func (st *statement) checkBackfillOf(o *object, rows *vector.Batch) error {
	b := vector.NewBatch(slices.Clip(rows.Columns), rows.Len)
	for column := len(b.Columns); column < len(o.Columns); column++ {
		e, name := o.definition.Backfill(column), o.declared.Columns[column].Name
		if e == nil {
			return sql.Unsupported(name.Pos, "adding a column of random values to rows that are stored")
		}
		out, failures := expr.Compile(e).Run(b, st.Now)
		if len(failures) > 0 {
			return sql.AsError(failures[0].Err, sql.DataException).Prefixed("column %q of a stored row: ", name.Name).At(name.Pos)
		}
		if o.definition.Rules[column].NotNull && out[0].HasNull() {
			return sql.Errorf(sql.NotNullViolation, "column %q of relation %q contains null values", name.Name, o.Name).At(name.Pos)
		}
		b.Columns = append(b.Columns, out[0])
	}
	return nil
}
