package engine

import (
	"context"
	"slices"

	"github.com/streamsql/streamsql/sql"
)

// A repair acts on what is running, and so cannot wait for a COMMIT. Neither can the replacement
// of a view that others read. Inside BEGIN they run at once, unless that could lose data.

// repairOf returns the target of a statement that is a repair, and whether it may lose data.
func repairOf(s sql.Statement) (target *sql.Target, loses bool) {
	switch s := s.(type) {
	case *sql.Pause:
		return &s.Target, false
	case *sql.Resume:
		return &s.Target, s.Skip
	case *sql.Seek:
		return &s.Target, true
	case *sql.AlterOptions:
		shortens := func(name sql.Ident) bool { return name.Name == "retention" || name.Name == "state_ttl" }
		return &s.Target, slices.ContainsFunc(s.Reset, shortens) || slices.ContainsFunc(s.Set, func(o sql.Option) bool { return shortens(o.Name) })
	}
	return nil, false
}

// stepOut has the rest of the statement run as if there were no transaction.
func (st *statement) stepOut(ctx context.Context, s sql.Statement) error {
	if !st.isGrouped() {
		st.notice("%s takes effect at once, and ROLLBACK does not undo it", sql.Command(s))
	} else if err := st.commitEarly(ctx); err != nil {
		return err
	}
	st.ownSettings.Store(st.settings()) // what the transaction has set still holds
	st.block = nil
	st.refresh()
	return nil
}

func refuseInBlock(s sql.Statement, detail string, args ...any) error {
	return sql.Errorf(sql.ActiveSQLTransaction, "this %s cannot run inside a transaction block", sql.Command(s)).At(s.Position()).
		WithDetail(detail, args...).WithHint("Run it before BEGIN or after COMMIT.")
}

const (
	couldLoseData = "It could lose data, and ROLLBACK could not undo it."
	needsCommitOf = "It acts on what is committed, and the transaction has defined or changed %s."
)

// makeWayToRepair takes a repair out of the transaction.
func (st *statement) makeWayToRepair(ctx context.Context, s sql.Statement, target sql.Target, loses bool) error {
	switch o := st.find(target.Name); {
	case o == nil:
		return nil // the repair tells
	case st.isGrouped():
	case loses:
		return refuseInBlock(s, couldLoseData)
	case st.block.hasEdited(o):
		return refuseInBlock(s, needsCommitOf, o)
	}
	return st.stepOut(ctx, s)
}

// makeWayToAlterSecret is makeWayToRepair for all that use a secret.
func (st *statement) makeWayToAlterSecret(ctx context.Context, s *sql.AlterSecret) error {
	if !st.isGrouped() && slices.ContainsFunc(st.block.edits, func(e edit) bool { return e.registered != nil || e.added != nil && e.added.hasConnector() }) {
		return refuseInBlock(s, needsCommitOf, "a user, a secret or something with a connector")
	}
	return st.stepOut(ctx, s)
}

// hasEdited reports whether an object's name could mean something else outside the transaction.
func (tx *transaction) hasEdited(o *object) bool {
	return slices.ContainsFunc(tx.edits, func(e edit) bool {
		return e.added != nil && e.added.isNamedLike(o) || slices.ContainsFunc(e.gone, o.isNamedLike)
	})
}

// replaceInBlock runs CREATE OR REPLACE VIEW in a transaction, and reports whether that is done. A
// view that nothing reads is dropped and made anew, which a rollback can undo.
func (r *viewSwap) replaceInBlock(ctx context.Context) (done bool, err error) {
	if r.isGrouped() {
		return false, r.stepOut(ctx, r.create)
	}
	if err = r.plan(ctx); err == nil && len(r.catalog.dependants(r.old)) == 0 && !r.keeps() {
		r.notePlanWarnings(r.new)
		return true, r.apply(ctx, edit{added: r.new, gone: []*object{r.old}, recheck: func(ctx context.Context) error {
			return r.refusal(r.checkCovered(ctx))
		}})
	}
	if _ = r.release(r.new); err != nil { // it has not run
		return false, err
	}
	if r.new.tuning.history == "discard" {
		return false, refuseInBlock(r.create, couldLoseData)
	}
	for _, o := range slices.Concat(r.new.uses, r.catalog.dependants(r.old), []*object{r.old}) {
		if r.block.hasEdited(o) {
			return false, refuseInBlock(r.create, needsCommitOf, o)
		}
	}
	return false, r.stepOut(ctx, r.create)
}

// checkCommitted refuses a statement that needs some objects to be running.
func (st *statement) checkCommitted(s sql.Statement, objects ...*object) error {
	for _, o := range objects {
		if st.block != nil && slices.ContainsFunc(st.block.edits, func(e edit) bool { return e.changes(o) }) {
			return refuseInBlock(s, needsCommitOf, o)
		}
	}
	return nil
}
