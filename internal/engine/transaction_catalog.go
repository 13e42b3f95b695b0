package engine

import (
	"context"
	"slices"

	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/exec/result"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

// A transaction's catalog is the latest that is committed, with its edits on top. As with rows
// it takes no lock: it fails at COMMIT if others have meanwhile changed what its edits rest on.

// follow moves the transaction on to the latest catalog. If its edits do not fit that, it stays
// with the one that it has.
func (tx *transaction) follow(latest *catalog) error {
	if latest == tx.base {
		return nil
	}
	if len(tx.edits) > 0 {
		if o := tx.base.clash(latest, tx.edits); o != nil {
			return sql.Errorf(sql.SerializationFailure, "could not serialize access: %s was created, altered or dropped meanwhile", o).
				WithHint("Run the transaction again.")
		}
	}
	tx.base, tx.catalog = latest, latest.after(tx.edits...)
	return nil
}

// clash returns an object by which a later catalog differs so that some edits do not fit it, or
// nil. They fit if their statements would mean the same there, as they have to at a restart.
func (c *catalog) clash(later *catalog, edits []edit) *object {
	for _, o := range c.without(later.objects...).objects {
		// A change of options leaves what is bound to it as it is.
		isStill := slices.ContainsFunc(later.objects, func(now *object) bool { return now.Relation == o.Relation })
		if slices.ContainsFunc(edits, func(e edit) bool { return e.changes(o) || !isStill && e.needs(o) }) {
			return o
		}
	}
	gone, came := goneBy(edits), later.without(c.objects...)
	if comments := came.commentsOn(gone); len(comments) > 0 {
		return comments[0]
	}
	for _, o := range came.objects {
		isNew := !slices.ContainsFunc(c.objects, o.is)
		if o.inputAmong(gone) != nil || isNew && slices.ContainsFunc(edits, func(e edit) bool { return e.isRivaledBy(o) }) {
			return o
		}
	}
	return nil
}

func (e edit) changes(o *object) bool {
	return e.added != nil && e.added.is(o) || slices.ContainsFunc(e.gone, o.is)
}

func (e edit) needs(o *object) bool {
	return e.added != nil && (e.added.inputAmong([]*object{o}) != nil || e.added.isCommentOn(o))
}

// isRivaledBy reports whether an object takes the name of the edit's, or one that its statement has.
func (e edit) isRivaledBy(o *object) bool {
	if e.added == nil {
		return false
	}
	if o.isNamedLike(e.added) && o.Schema == e.added.Schema {
		return true
	}
	return slices.ContainsFunc(e.added.uses, func(used *object) bool {
		return o.isNamedLike(used) && (o.Schema == used.Schema || slices.Contains(e.added.path, o.schemaName()))
	})
}

// isNamedLike reports whether a name without a schema could stand for either object.
func (o *object) isNamedLike(other *object) bool {
	if o.comment != nil && other.comment != nil {
		return o.number() == other.number() && o.comment.Column.Name == other.comment.Column.Name
	}
	return o.LocalName() == other.LocalName() && (o.Kind == other.Kind || o.Kind.IsRelation() && other.Kind.IsRelation())
}

// keep makes an edit part of the transaction.
func (tx *transaction) keep(ctx context.Context, e edit) error {
	tx.edits, tx.catalog = append(tx.edits, e), tx.catalog.after(e)
	tx.drafts = slices.DeleteFunc(tx.drafts, func(d draft) bool { return slices.ContainsFunc(e.gone, d.is) })
	switch {
	case len(e.columns) > 0:
		return tx.widenDraft(e)
	case e.isNew() && e.added.loader != nil: // it may have to be loaded before COMMIT
		return tx.pipeline.Provide(ctx, e.added.Object)
	}
	return nil
}

// undo goes back to earlier effects.
func (tx *transaction) undo(to effects) {
	tx.engine.abandon(tx.edits[len(to.edits):])
	tx.effects, tx.catalog = to, tx.base.after(to.edits...)
}

// isUncommitted reports whether the transaction has made an object.
func (tx *transaction) isUncommitted(o *object) bool {
	return slices.ContainsFunc(tx.edits, func(e edit) bool { return e.isNew() && e.added.is(o) })
}

// widened returns an object's stored rows with the columns that the edits add.
func (e effects) widened(o *object, rows *result.Version) (*result.Version, error) {
	for _, edit := range e.edits {
		if len(edit.columns) == 0 || !edit.added.is(o) {
			continue
		}
		if len(rows.Types) != len(edit.added.earlier.Columns) {
			return nil, errAltered
		}
		for _, c := range edit.columns {
			rows = rows.Widen(c.Type, c.Fill)
		}
	}
	return rows, nil
}

// layout returns that of the rows that are written to a version of an object.
func (tx *transaction) layout(o *object) (result.Layout, error) {
	l := tx.pipeline.Layout(o.Store)
	if len(tx.edits) > 0 {
		rows, err := tx.widened(o, result.Empty(l))
		if err != nil {
			return l, err
		}
		l = rows.Layout
	}
	if len(l.Types) != len(o.Columns) {
		return l, errAltered
	}
	return l, nil
}

// widenDraft gives the columns of an edit to the rows that are yet to be written.
func (tx *transaction) widenDraft(e edit) error {
	d := tx.draftOf(e.added)
	if d == nil {
		return nil
	}
	layout, err := tx.layout(e.added)
	if err != nil || len(layout.Types) != len(d.Columns)+len(e.columns) {
		return errAltered
	}
	var changes []*vector.Batch
	for _, b := range d.Changes() {
		wide := *b
		for _, c := range e.columns {
			wide.Columns = append(slices.Clip(wide.Columns), c.Fill(&wide))
		}
		changes = append(changes, &wide)
	}
	d.object, d.Draft = e.added, result.Draft{}.With(layout, changes)
	return tx.account()
}

// commitEdits makes a commit of the drafts that also enacts the edits.
func (st *statement) commitEdits(ctx context.Context, c exec.Commit) error {
	tx := st.block.transaction
	if err := st.openSinks(ctx, tx.edits); err != nil {
		return err
	}
	c.Change = st.changeOf(tx.edits)
	c.Change.Late = len(survivingEdits(tx.edits[tx.earlyEdits:]))
	for _, column := range c.Change.Columns {
		if !slices.Contains(c.Stores, column.Store) {
			c.Stores = append(c.Stores, column.Store)
		}
	}
	// As in lockTarget, the catalog is locked after the writes.
	prepare, unlock := c.Prepare, func() {}
	defer func() { unlock() }()
	c.Prepare = func(latest []result.Rows) ([]exec.Write, error) {
		locked, err := st.lockCatalog(ctx)
		if err != nil {
			return nil, err
		}
		unlock = locked
		if err := tx.recheck(ctx); err != nil {
			return nil, err
		}
		return prepare(latest)
	}
	if err := st.pipeline.Commit(ctx, c); err != nil {
		return err
	}
	if err := st.releaseAll(goneBy(tx.edits)); err != nil {
		st.noticeQuoting("the transaction is committed, but what it dropped did not close well: %v", err)
	}
	tx.edits, tx.earlyEdits = nil, 0
	return nil
}

// recheck needs the catalog locked.
func (tx *transaction) recheck(ctx context.Context) error {
	if err := tx.follow(tx.engine.catalog.Load()); err != nil {
		return err
	}
	gone := goneBy(tx.edits)
	for _, e := range tx.edits {
		if e.recheck == nil || e.added != nil && slices.ContainsFunc(gone, e.added.is) {
			continue
		}
		if err := e.recheck(ctx); err != nil {
			return err
		}
	}
	return nil
}
