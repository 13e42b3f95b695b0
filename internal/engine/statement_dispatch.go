package engine

import (
	"context"
	"slices"
	"strings"

	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/sql"
)

// admit refuses a statement that cannot be part of the open transaction.
func (st *statement) admit(s sql.Statement) error {
	if st.block != nil {
		if err := st.block.admit(s); err != nil {
			return err
		}
	}
	return st.refuseIfReadOnly(s)
}

// exposeSession lets functions ask about the session and the catalog, unless the statement is stored.
func (st *statement) exposeSession(ctx context.Context, s sql.Statement) {
	switch s.(type) {
	case *sql.CreateRelation, *sql.CreateView, *sql.CreateSink, *sql.CreateFunction, *sql.AddColumns, *sql.AlterOptions:
	default:
		st.Client, st.Objects = caller{st}, st.pgCatalog(ctx)
	}
}

func (st *statement) execute(ctx context.Context, s sql.Statement) (*Result, error) {
	st.work = exec.WithLockTimeout(ctx, st.settings().LockTimeout)
	r, err := st.dispatch(st.work, s)
	if err == nil && st.acts && r != nil && r.Rows != nil {
		r.Rows = actingRows{r.Rows, st}
	}
	return r, err
}

// dispatch checks that a statement may run now, and runs it.
func (st *statement) dispatch(ctx context.Context, s sql.Statement) (*Result, error) {
	if st.isPeer() {
		return st.answerPeer()
	}
	if err := st.authorize(s); err != nil {
		return nil, err
	}
	if err := st.admit(s); err != nil {
		return nil, err
	}
	if err := st.makeWay(ctx, s); err != nil {
		return nil, err
	}
	st.exposeSession(ctx, s)
	if end, ok := s.(*sql.End); ok {
		return st.end(ctx, end)
	}
	if done, err := st.control(s); done {
		return nil, err
	}
	if sql.IsAboutSession(s) {
		return st.executeOnSession(ctx, s)
	}
	return st.executeOnDatabase(ctx, s)
}

// executeOnDatabase runs a statement that is about neither its transaction nor its session.
func (st *statement) executeOnDatabase(ctx context.Context, s sql.Statement) (*Result, error) {
	switch s := s.(type) {
	case *sql.Query:
		return st.query(ctx, s)
	case *sql.Insert:
		return st.insert(ctx, s)
	case *sql.Update:
		return st.update(ctx, s)
	case *sql.Delete:
		return st.delete(ctx, s)
	case *sql.CopyFrom:
		return st.copyFrom(s)
	case *sql.CopyTo:
		return st.copyTo(ctx, s)
	case *sql.AdvanceWatermark:
		return nil, st.advanceWatermark(ctx, s)
	case *sql.Flush:
		return nil, st.flushToPresent(ctx)
	case *sql.Checkpoint:
		return nil, st.checkpoint(ctx)
	case *sql.Backup:
		return nil, st.backUp(ctx, s)
	case *sql.Explain:
		return st.explain(ctx, s)
	case *sql.ShowObjects:
		return st.showObjects(s), nil
	case *sql.ShowUsers:
		return st.showUsers(), nil
	case *sql.ShowSecrets:
		return st.showSecrets(), nil
	case *sql.ShowCreate:
		return st.showCreate(s)
	case *sql.Describe:
		return st.describe(s)
	}
	return nil, st.changeObjects(ctx, s)
}

// changeObjects runs a statement that creates, alters, repairs or drops something.
func (st *statement) changeObjects(ctx context.Context, s sql.Statement) error {
	switch s := s.(type) {
	case *sql.AlterSecret:
		return st.locked(ctx, func(ctx context.Context) error { return st.alterSecret(ctx, s) })
	case *sql.CreateSink:
		if st.isTaken(s.Name) {
			break
		}
		if err := st.awaitInputs(ctx, s.Query, true); err != nil {
			return err
		}
	case *sql.CreateView:
		if !s.OrReplace && st.isTaken(s.Name) {
			break
		}
		if err := st.awaitInputs(ctx, s.Query, false); err != nil {
			return err
		}
		if st.replaces(s) {
			return st.replaceView(ctx, s)
		}
	case *sql.AddColumns:
		return st.addColumns(ctx, s)
	case *sql.AlterOptions:
		return st.alterOptions(ctx, s)
	case *sql.Pause:
		return st.pause(ctx, s)
	case *sql.Resume:
		return st.resume(ctx, s)
	case *sql.Seek:
		return st.seek(ctx, s)
	}
	return st.define(ctx, s)
}

// executeOnSession runs a statement of sql.IsAboutSession.
func (st *statement) executeOnSession(ctx context.Context, s sql.Statement) (*Result, error) {
	switch s := s.(type) {
	case *sql.Set:
		return nil, st.set(s)
	case *sql.SetDefaultModes:
		return nil, st.setDefaultModes(s)
	case *sql.Show:
		return st.show(s)
	case *sql.Discard:
		return nil, st.discard(s)
	case *sql.Declare:
		return nil, st.declare(ctx, s)
	case *sql.Fetch:
		return st.fetch(ctx, s)
	case *sql.Close:
		return nil, st.closeCursor(s)
	case *sql.Prepare:
		return nil, st.prepareNamed(ctx, s)
	case *sql.Execute:
		return st.executeNamed(ctx, s)
	case *sql.Deallocate:
		return nil, st.deallocate(s)
	}
	return nil, nil // UNLISTEN has nothing to undo
}

// refuseIfReadOnly refuses a statement that writes rows or definitions in a read-only
// transaction, which a statement by itself can be too.
func (st *statement) refuseIfReadOnly(s sql.Statement) error {
	if st.modes.ReadOnly && (writesRows(s) || isDefinition(s)) {
		return sql.Errorf(sql.ReadOnlySQLTransaction, "cannot execute %s in a read-only transaction", sql.Command(s))
	}
	return nil
}

func writesRows(s sql.Statement) bool {
	switch s.(type) {
	case *sql.Insert, *sql.CopyFrom, *sql.Update, *sql.Delete, *sql.AdvanceWatermark:
		return true
	}
	return false
}

// isDefinition reports whether a statement creates, changes or drops an object.
func isDefinition(s sql.Statement) bool {
	verb, _, _ := strings.Cut(sql.Command(s), " ")
	_, writes := s.(*sql.AdvanceWatermark)
	return !writes && slices.Contains([]string{"CREATE", "ALTER", "DROP", "GRANT", "REVOKE", "COMMENT", "PAUSE", "RESUME"}, verb)
}
