package engine

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/exec/result"
	"github.com/streamsql/streamsql/sql"
)

// transaction is the writes and definitions since BEGIN, which nothing else knows of until COMMIT.
//
// It takes no lock. Each statement sees the drafts laid over the latest rows, or over a
// snapshot, and COMMIT checks that they still fit.
type transaction struct {
	engine   *Engine
	pipeline *exec.Pipeline
	now      int64

	isolation sql.Isolation
	// started says that a statement has run, after which the isolation is fixed.
	started bool
	// snapshot is what it reads from REPEATABLE READ up, and read lists those of its
	// objects that it has.
	snapshot *exec.Snapshot
	read     []*object

	effects
	// catalog is base, which is committed, after the edits.
	base, catalog *catalog
	// settings is nil until one is set. Functions use it without the turn.
	settings   atomic.Pointer[settingsDraft]
	savepoints []savepoint
	writes     groupWrites
	memory     *exec.Reservation
}

// effects is what a rollback undoes.
type effects struct {
	drafts []draft
	edits  []edit
	// earlyEdits is how many of the edits came before the latest write.
	earlyEdits int
	readOnly   bool
}

// draft is what is to be written to one object.
type draft struct {
	*object
	result.Draft
	watermark *int64
	// adds says that it may do more than take rows away.
	adds bool
}

type savepoint struct {
	name string
	effects
	settings *settingsDraft
	portals  uint64
}

func (e effects) clone() effects {
	e.drafts, e.edits = slices.Clone(e.drafts), slices.Clip(e.edits)
	return e
}

func (e effects) hasEffects() bool { return len(e.drafts) > 0 || len(e.edits) > 0 }

// draftOf returns an object's draft, or nil.
func (e effects) draftOf(o *object) *draft {
	if i := slices.IndexFunc(e.drafts, func(d draft) bool { return d.is(o) }); i >= 0 {
		return &e.drafts[i]
	}
	return nil
}

func (s *Session) newTransaction() *transaction {
	e, defaults := s.engine, s.current(nil)
	tx := &transaction{engine: e, pipeline: e.pipeline, now: e.now(), isolation: defaults.Isolation, memory: e.pipeline.Reserve()}
	tx.readOnly = defaults.ReadOnly
	return tx
}

func (tx *transaction) setModes(m sql.TransactionModes) error {
	if tx.started && (m.Isolation != "" && m.Isolation != tx.isolation || m.ReadWrite && tx.readOnly) {
		return sql.Errorf(sql.ActiveSQLTransaction, "the modes of a transaction must be set before any query")
	}
	if m.Isolation != "" {
		tx.isolation = m.Isolation
	}
	tx.readOnly = m.ReadOnly || tx.readOnly && !m.ReadWrite
	return nil
}

// start comes before each statement that reads or writes.
func (tx *transaction) start() (err error) {
	if tx.snapshot == nil && (tx.isolation == sql.RepeatableRead || tx.isolation == sql.Serializable) {
		if tx.engine.front != nil {
			return refuseInCluster(0, "an isolation level above READ COMMITTED", "Each statement asks the tasks for their latest rows.")
		}
		var stores []*exec.Store
		for _, o := range tx.base.objects {
			if o.isLocal() {
				stores = append(stores, o.Store)
			}
		}
		tx.snapshot, err = tx.pipeline.Snapshot(stores)
	}
	tx.started = err == nil
	return err
}

// see turns the latest rows of an object into those that the transaction sees.
func (tx *transaction) see(o *object, rows *exec.Rows) (err error) {
	if o.definition == nil {
		return nil
	}
	if tx.snapshot != nil && o.isLocal() {
		if tx.snapshot.Rewind(o.Store, rows); !slices.ContainsFunc(tx.read, o.is) {
			tx.read = append(tx.read, o)
		}
	}
	rows.Rows, err = tx.over(o, rows.Rows)
	return err
}

// over returns the rows of a stream or table as the effects leave them.
func (e effects) over(o *object, rows result.Rows) (_ result.Rows, err error) {
	if rows.Version, err = e.widened(o, rows.Version); err != nil {
		return rows, err
	}
	d := e.draftOf(o)
	if width := len(rows.Types); width < len(o.Columns) || d != nil && width != len(d.Columns) {
		return rows, errAltered
	}
	if d != nil {
		rows = rows.Under(d.Draft)
	}
	return rows, nil
}

// write is Engine.commit for a write that goes to the object's draft.
func (tx *transaction) write(ctx context.Context, o *object, kind writeKind, prepare func(table) (exec.Write, error)) error {
	t := table{object: o}
	if kind != adding || len(o.Key) > 0 {
		held, err := tx.pipeline.Read(ctx, o.Store)
		if err != nil {
			return err
		}
		defer held[0].Release()
		if err := tx.see(o, held[0]); err != nil {
			return err
		}
		t.rows = held[0].Rows
	}
	w, err := prepare(t)
	if err != nil || len(w.Changes) == 0 && w.Watermark == nil {
		return err
	}
	return tx.draft(o, kind, w)
}

// draft adds a write to the object's draft.
func (tx *transaction) draft(o *object, kind writeKind, w exec.Write) error {
	if tx.draftOf(o) == nil {
		tx.drafts = append(tx.drafts, draft{object: o})
	}
	d := tx.draftOf(o)
	layout, err := tx.layout(d.object)
	if err != nil {
		return err
	}
	tx.earlyEdits = len(tx.edits)
	d.Draft, d.adds = d.With(layout, w.Changes), d.adds || kind != deleting
	if w.Watermark != nil && (d.watermark == nil || *d.watermark < *w.Watermark) {
		d.watermark = w.Watermark
	}
	return tx.account()
}

// account reserves the memory of the drafts, and what it will take to commit them.
func (tx *transaction) account() error {
	const copies, savepointBytes = 3, 1 << 10
	bytes := savepointBytes * int64(len(tx.savepoints)*(1+len(tx.drafts)))
	for _, d := range tx.drafts {
		bytes += copies * d.Bytes()
	}
	if err := tx.memory.Resize(bytes); err != nil {
		return sql.Errorf(sql.OutOfMemory, "the transaction needs more memory than the limit leaves it").
			WithHint("Raise the limit, or commit fewer rows at once.")
	}
	return nil
}

// commitBlock gives the transaction all of its effects, or none.
func (st *statement) commitBlock(ctx context.Context) error {
	switch tx := st.block; {
	case len(tx.edits) > 0 && st.front != nil:
		return st.commitInFront(ctx)
	case len(tx.drafts) > 0 && st.front != nil:
		return tx.retryConflicts(ctx, func() error { return st.commitDrafts(ctx) })
	case len(tx.edits) > 0:
		return st.commitEdits(ctx, tx.commitOfDrafts())
	case len(tx.drafts) > 0:
		return tx.retryConflicts(ctx, func() error { return st.pipeline.Commit(ctx, tx.commitOfDrafts()) })
	}
	return nil
}

func (tx *transaction) commitOfDrafts() exec.Commit {
	c, writes := exec.Commit{Frees: true}, make([]exec.Write, len(tx.drafts))
	for i, d := range tx.drafts {
		writes[i] = exec.Write{Changes: d.Changes(), Watermark: d.watermark}
		c.Stores, c.Frees = append(c.Stores, d.Store), c.Frees && !d.adds
	}
	var unchanged []*object
	if tx.isolation == sql.Serializable {
		unchanged = tx.read
	}
	for _, o := range unchanged {
		if !slices.Contains(c.Stores, o.Store) {
			c.Stores = append(c.Stores, o.Store)
		}
	}
	c.Prepare = func(latest []result.Rows) ([]exec.Write, error) {
		for _, o := range unchanged {
			if !tx.snapshot.IsCurrent(o.Store) {
				return nil, sql.Errorf(sql.SerializationFailure, "could not serialize access: %s has changed since it was read", o).
					WithHint("Run the transaction again.")
			}
		}
		for i, d := range tx.drafts {
			rows, err := tx.widened(d.object, latest[i].Version)
			if err != nil || len(rows.Types) != len(d.Columns) {
				return nil, errAltered
			}
			if err := (result.Rows{Version: rows, Disk: latest[i].Disk}).Admit(d.Draft); err != nil {
				return nil, exec.StorageError(err)
			}
		}
		return writes, nil
	}
	return c
}

// startOver follows a commit after which the transaction goes on.
func (tx *transaction) startOver() {
	tx.release()
	tx.drafts, tx.writes, tx.snapshot, tx.read = nil, groupWrites{}, nil, nil
}

// release gives back all that the transaction holds.
func (tx *transaction) release() {
	tx.engine.abandon(tx.edits)
	if tx.snapshot != nil {
		tx.snapshot.Release()
	}
	tx.memory.Release()
}

// endSavepoint forgets those after the named one, and that too unless it is rolled back to.
func (tx *transaction) endSavepoint(s *sql.EndSavepoint) error {
	for i, p := range slices.Backward(tx.savepoints) {
		if p.name != s.Name.Name {
			continue
		}
		if s.Rollback {
			tx.undo(p.clone())
			i++
			tx.settings.Store(p.settings)
		}
		tx.savepoints = slices.Delete(tx.savepoints, i, len(tx.savepoints))
		return tx.account()
	}
	return sql.Errorf(sql.InvalidSavepointSpecification, "savepoint %q does not exist", s.Name.Name).At(s.Name.Pos)
}
