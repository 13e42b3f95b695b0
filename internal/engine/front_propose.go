package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/streamsql/streamsql/planner"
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
	if st.letGo(); !st.front.open.Load() {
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

// distribute settles how a new object is to lie in the cluster, and returns the topics that it needs.
func (st *statement) distribute(ctx context.Context, o *object, made sql.Statement) (topics []Topic, err error) {
	if o.hasConnector() {
		if o.placed.shares, err = st.sharesOf(ctx, o, made); err != nil {
			return nil, err
		}
	}
	d, err := st.place(o, made, st.front.Tasks())
	if d == nil || len(d.Exchanges) == 0 {
		return nil, err
	}
	switch pos := made.Position(); {
	case o.followsRejects():
		return nil, refuseInCluster(pos, "a query over streamsql.rejects that brings rows together", "Each task has its own rejects, and those of the query would come back to it.").
			WithHint("Write them to a Kafka topic as they are, and read that.")
	case o.sink != nil && !o.sink.snapshot:
		return nil, refuseInCluster(pos, "snapshot = false on a sink whose rows cross an exchange", "There its first rows cannot be told from later ones.").
			WithHint("Create a view of the query, and a Kafka sink from that.")
	}
	for _, x := range d.Exchanges {
		topic := Topic{Name: st.front.NewTopic(o.Name, x.Number), Partitions: st.front.Tasks()}
		if x.To == planner.ToHome {
			topic.Partitions = 1
		}
		topics = append(topics, topic)
	}
	return topics, nil
}

func (st *statement) sharesOf(ctx context.Context, o *object, made sql.Statement) (shares int, err error) {
	_, written := partsOfCreate(made)
	opts := newOptions(written, made.Position())
	switch conn, _, _ := opts.connector(st.connectors); {
	case conn.Name == "file":
		return 0, refuseInCluster(opts.posOf("connector"), `connector "file"`, "A task may move to a node that has other files.").
			WithHint("Load the file with COPY, or go through Kafka.")
	case !st.front.Spreads(conn.Name):
		return 0, nil
	case o.Source == nil:
		return st.front.Tasks(), nil
	}
	err = st.consult(ctx, func(ctx context.Context) error {
		ends, err := o.Source.Ends(ctx)
		shares = min(max(1, len(ends)), st.front.Tasks())
		return opts.placeOutside(err)
	})
	return shares, err
}

// replaceInFront runs CREATE OR REPLACE VIEW as a DROP and a CREATE. The catalog must be locked.
func (st *statement) replaceInFront(ctx context.Context, create *sql.CreateView) error {
	old, err := st.lookup(create.Name, sql.ViewObject)
	if err != nil {
		return err
	}
	history, _ := newOptions(create.Options, 0).Lookup("history")
	if !strings.EqualFold(history, "discard") || len(st.catalog.dependants(old)) > 0 {
		return refuseInCluster(create.Name.Pos, "replacing a view while it runs", "Its tasks would have to stop at one and the same input.").
			WithHint("Drop what reads it, and add WITH (history = 'discard') to compute it anew.")
	}
	return st.add(ctx, create, old)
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

// ensureInFront is ensure while other nodes may run the same script. One of them may make an object
// after it was found missing.
func (st *statement) ensureInFront(ctx context.Context, s sql.Statement) (*Result, error) {
	if err := st.syncCatalog(ctx); err != nil {
		return nil, err
	}
	st.refresh()
	seen := st.committed
	r, err := st.ensure(ctx, s)
	// Of class 42 are the errors for a name that is taken, or missing.
	if e, ok := errors.AsType[*sql.Error](err); ok && e.Code[:2] == "42" && st.Engine.catalog.Load() != seen {
		return nil, errOvertaken
	}
	return r, err
}

// checkpoint runs CHECKPOINT.
func (st *statement) checkpoint(ctx context.Context) error {
	if st.front == nil {
		return st.pipeline.Checkpoint(ctx)
	}
	_, err := st.askAll(ctx, st.newRequest(toCheckpoint))
	return err
}

// flushAll runs FLUSH. Each round takes all rows across one more exchange.
func (st *statement) flushAll(ctx context.Context) error {
	hops := 0
	for _, o := range st.Engine.catalog.Load().objects {
		hops = max(hops, o.placed.hops)
	}
	for round := 0; ; round++ {
		replies, err := st.askAll(ctx, st.newRequest(toFlush))
		if err != nil || round == hops {
			st.addNotices(replies...)
			return err
		}
	}
}

// awaitLoads is awaitInputs for a front.
func (st *statement) awaitLoads(ctx context.Context, tables []*object) error {
	q := st.newRequest(toLoad)
	for _, o := range tables {
		if q.Objects = append(q.Objects, o.stored().ID); !st.isCommitted(o) {
			return sql.Errorf(sql.ActiveSQLTransaction, "%s has to be committed, and loaded, before a query can join it to a stream", o)
		}
	}
	if len(tables) == 0 {
		return nil
	}
	_, err := st.askOne(ctx, home, q)
	return err
}
