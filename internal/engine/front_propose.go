package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/streamsql/streamsql/sql"
)

// A front checks a change as any engine does, and then proposes it in place of enacting it. What it
// has built for that is thrown away: all nodes make the objects of an accepted revision alike.

// errOvertaken is errAltered for a proposal that another node's came before.
var errOvertaken = sql.Errorf(sql.SerializationFailure, "could not serialize access: the catalog was changed meanwhile on another node").
	WithHint("Run the transaction again.").WithCause(errAltered)

// InDoubt returns the error of a change that may or may not have been made.
func InDoubt(cause error) error {
	return sql.Errorf(sql.TransactionResolutionUnknown, "it is unknown whether the change was made: %v", cause).
		WithHint("Look before you make it again.")
}

// IsInDoubt reports whether an error is one of InDoubt.
func IsInDoubt(err error) bool {
	e, ok := errors.AsType[*sql.Error](err)
	return ok && e.Code == sql.TransactionResolutionUnknown
}

// proposeEdits takes over some edits. The catalog must be locked.
func (st *statement) proposeEdits(ctx context.Context, edits []edit) error {
	r, err := st.revisionOf(ctx, edits)
	if err != nil {
		st.abandon(edits)
		return err
	}
	// A sink that has been opened to try it must not be there when a task opens it.
	for _, e := range slices.Backward(edits) {
		if discard(e.source); e.isNew() {
			_ = st.release(e.added) // it has not run
		}
	}
	if _, err = st.propose(ctx, r); err != nil && !IsInDoubt(err) {
		for _, e := range edits {
			if e.isNew() {
				dropOutside(e.added)
			}
		}
	}
	return err
}

func (st *statement) revisionOf(ctx context.Context, edits []edit) (r Revision, _ error) {
	change := st.changeOf(edits)
	for _, dropped := range change.Dropped {
		r.Dropped = append(r.Dropped, dropped.ID)
	}
	isTaken, inherits := false, slices.ContainsFunc(edits, func(e edit) bool { return e.isNew() && e.added.number() != e.added.ID })
	for _, added := range change.Added {
		// Another node may have used an id since a transaction took it. Only a user keeps that of what it replaces.
		isUser := slices.ContainsFunc(edits, func(e edit) bool { return e.registered != nil && slices.Contains(e.registered.added, added) })
		if !isUser || !slices.Contains(r.Dropped, added.ID) {
			if isTaken = isTaken || st.front.latest[added.ID] != nil; isTaken && inherits {
				return r, errOvertaken // a comment or a replacement has an id in its definition
			} else if isTaken {
				added.ID = st.pipeline.NewID()
			}
		}
		entry := Entry{ID: added.ID, Definition: added.Definition, Leading: added.Leading}
		if i := slices.IndexFunc(edits, func(e edit) bool { return e.isNew() && e.added.Object == added }); i >= 0 {
			entry.Shares, entry.Topics = edits[i].added.placed.shares, edits[i].topics
		}
		r.Added, r.Restarts = append(r.Added, entry), r.Restarts || slices.ContainsFunc(edits, func(e edit) bool { return e.restarts })
	}
	return r, ctx.Err()
}

// propose returns once this node has the revision, and the tasks that can be reached have too. If all have, it
// returns the outcome in each, which may be nil. The catalog must be locked.
func (st *statement) propose(ctx context.Context, r Revision) (outcomes []*outcome, _ error) {
	if err := st.checkSealed(slices.Concat(r.Added, r.Changed)); err != nil {
		return nil, err
	}
	r.Base = int(st.front.applied.Load())
	accepted, err := st.front.Propose(ctx, r)
	if err = cmp.Or(err, st.applyRevisions()); err != nil {
		return nil, err
	} else if !accepted {
		return nil, errOvertaken
	}
	if st.releaseCatalog(); !st.front.open.Load() {
		return nil, nil // there may be no task yet
	}
	const patience = 10 * time.Second
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	q := st.newRequest(toAwait)
	q.Revision = r.Base + 1
	replies, err := st.askAll(ctx, q)
	if err != nil {
		st.notice("the change is made, but some tasks have yet to follow it; see streamsql.tasks")
		return nil, nil
	}
	for _, r := range replies {
		if outcomes = append(outcomes, r.Outcome); r.Outcome != nil {
			st.addNotices(reply{Notices: r.Outcome.Notices})
		}
	}
	return outcomes, nil
}

// checkSealed refuses definitions with secrets, unless the log is encrypted.
func (st *statement) checkSealed(entries []Entry) error {
	for _, entry := range entries {
		r, err := decodeRecipe(entry.Definition)
		if err != nil {
			return err
		}
		made, _ := r.statement() // it has been parsed before
		if _, isUser := made.(*sql.CreateUser); !isUser && !st.front.KeepsSecrets() && sql.MaskSecrets(r.text) != r.text {
			return sql.Errorf(sql.ObjectNotInPrerequisiteState, "the cluster has no key, so a secret would go to its catalog topic in clear").
				WithHint("Only a cluster that was founded with --cluster-key-file takes secrets.")
		}
	}
	return nil
}

// redefine gives an object the definition that ALTER has made. Tasks restart to take it.
func (st *statement) redefine(ctx context.Context, o *object, definition []byte) error {
	_, err := st.propose(ctx, Revision{Changed: []Entry{{ID: o.stored().ID, Definition: definition}}, Restarts: true})
	return err
}

// commitInFront commits a transaction that has edits. Its rows can only be for its own objects, so
// that nothing but a failure keeps them from following.
func (st *statement) commitInFront(ctx context.Context) error {
	tx := st.block.transaction
	if i := slices.IndexFunc(tx.drafts, func(d draft) bool { return !tx.isUncommitted(d.object) }); i >= 0 {
		return refuseInCluster(0, "a transaction that changes both the catalog and the rows of "+tx.drafts[i].String(), "The two are stored apart.")
	}
	if err := cmp.Or(st.openSinks(ctx, tx.edits), st.front.Sync(ctx)); err != nil {
		return err
	}
	unlock, err := st.lockCatalog(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	if err := cmp.Or(st.applyRevisions(), tx.recheck(ctx)); err != nil {
		return err
	}
	edits := tx.edits
	tx.edits, tx.earlyEdits = nil, 0
	if err := st.proposeEdits(ctx, edits); err != nil || len(tx.drafts) == 0 {
		return err
	}
	return st.commitDrafts(ctx)
}

// makeWayInFront comes before each statement.
func (st *statement) makeWayInFront(ctx context.Context, s sql.Statement) error {
	switch s := s.(type) {
	case *sql.Backup:
		return refuseInCluster(s.Pos, "BACKUP", "All that it stores is in its Kafka topics.")
	case *sql.CreateRelation, *sql.CreateView, *sql.CreateSink, *sql.CreateFunction, *sql.CreateSchema, *sql.Comment,
		*sql.Drop, *sql.DropFunction, *sql.DropSchema, *sql.AddColumns, *sql.AlterOptions, *sql.Pause, *sql.Resume, *sql.Seek,
		*sql.CreateUser, *sql.AlterUser, *sql.DropUser, *sql.CreateSecret, *sql.AlterSecret, *sql.DropSecret:
		if err := st.syncCatalog(ctx); err != nil {
			return err
		}
		if st.refresh(); st.isGrouped() {
			return st.stepOut(ctx, s)
		}
	}
	return nil
}
