package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/sql"
)

// Session is a user's settings and transaction. Outside one it may run many statements at once.
type Session struct {
	engine *Engine
	// Script says that nobody else uses the engine. EMIT CHANGES then sets the pace
	// of its sources and ends once they have drained, and system tables wait for them.
	Script bool
	// Copies says that its user sees to the Copy of a result. Others cannot run COPY.
	Copies bool
	shared *shared
	block  atomic.Pointer[block]
	// confined says that it runs nothing outside a transaction.
	confined bool
	// grouped says that it runs all up to Sync in a transaction.
	grouped bool

	// user is empty for the program that has opened the engine.
	user string
	// connection is nil unless the session is from Connect.
	connection *connection

	portals portalSet
}

// shared is what a session has in common with its forks.
type shared struct {
	id       uint32
	identity *Identity
	// startup has the values to which RESET returns.
	startup *settings
	// settings holds outside transactions. It is replaced under mu.
	settings atomic.Pointer[settings]
	memory   allowance

	// mu guards the rest, and the portals of the session and its forks.
	mu          sync.Mutex
	kept        map[string]keptStatement
	held        portalSet
	portalsMade uint64
}

// NewSession returns a session with the initial settings.
func (e *Engine) NewSession() *Session { return e.newSession(initialSettings) }

func (e *Engine) newSession(startup *settings) *Session {
	s := &shared{id: e.connected.newID(), startup: startup, kept: map[string]keptStatement{}, held: portalSet{}}
	s.memory.resize = e.pipeline.Reserve()
	s.settings.Store(startup)
	return &Session{engine: e, shared: s, portals: portalSet{}}
}

// Fork returns a session that shares the settings of s, but has its own transactions.
func (s *Session) Fork() *Session {
	return &Session{engine: s.engine, Script: s.Script, shared: s.shared, portals: portalSet{}, user: s.user}
}

// statement is one run of a statement, against one catalog.
type statement struct {
	*Session
	*Engine
	planner.Context
	// catalog is committed, with the edits of the transaction.
	catalog, committed *catalog
	// prepared is nil unless it is run as that.
	prepared *Prepared
	// path is nil unless it is that of a stored statement.
	path []string
	// block is nil outside a transaction.
	block *block
	// modes are those of its transaction when it began.
	modes sql.TransactionModes
	// ownSettings is nil unless it has changed some outside a transaction.
	ownSettings atomic.Pointer[settings]
	text        string
	// usesParams says that the text has a $n.
	usesParams bool
	// acts says that it calls a function with effects, which heeds work.
	acts bool
	work context.Context
	// depth counts the prepared statements within which it is running another.
	depth int
	// rebuilding says that it ran before a restart, and only its object is needed.
	rebuilding bool
	// unlockCatalog is nil unless it has the catalog locked.
	unlockCatalog func()
	// wasAside says that it has let go of that lock in between.
	wasAside bool
	// files has those that it names in FROM.
	files   []namedFile
	notices []Notice
}

func (s *Session) newStatement(text string, params []*vector.Vector) *statement {
	now := s.current(nil)
	st := &statement{Session: s, Engine: s.engine, text: text, modes: sql.TransactionModes{Isolation: now.isolation, ReadOnly: now.readOnly}}
	st.Context = planner.Context{Catalog: st, Zone: now.zone, Now: s.engine.now(), Params: params, Library: s.engine.config.Library}
	st.refresh()
	return st
}

// refresh takes the latest catalog, with the edits of the transaction if there is one.
func (st *statement) refresh() {
	st.committed = st.Engine.catalog.Load()
	if st.catalog = st.committed; st.block != nil {
		_ = st.block.follow(st.catalog) // COMMIT meets the error again
		st.catalog = st.block.catalog
	}
}

func (st *statement) notice(format string, args ...any) {
	if !st.settings().noNotices {
		st.notices = append(st.notices, Notice{Severity: "NOTICE", Code: sql.SuccessfulCompletion, Message: fmt.Sprintf(format, args...)})
	}
}

// relay is notice for the words of a connector, a record or an error.
func (st *statement) relay(format string, args ...any) {
	before := len(st.notices)
	if st.notice(format, args...); len(st.notices) > before {
		st.notices[before].MayQuote = true
	}
}

// caution is notice for what PostgreSQL sends as a WARNING.
func (st *statement) caution(code sql.Code, message string) {
	if !st.settings().noWarnings {
		st.notices = append(st.notices, Notice{Severity: "WARNING", Code: code, Message: message})
	}
}

// run calls f with a new statement. In a transaction it waits for its turn, and an error
// aborts that.
func (s *Session) run(ctx context.Context, text string, params []*vector.Vector, f func(*statement) error) (err error) {
	if s.engine.life.Err() != nil {
		return exec.ErrClosed
	}
	b, err := s.enter(ctx)
	if err != nil {
		return err
	}
	st := s.newStatement(text, params)
	if st.block = b; b != nil {
		st.refresh()
		st.Now, st.Context.Zone = b.now, s.current(b).zone
		st.modes = sql.TransactionModes{Isolation: b.isolation, ReadOnly: b.readOnly}
		defer func() {
			if err != nil {
				b.failed.Store(true)
			}
			b.leave()
		}()
	}
	defer sql.RecoverAs(&err)
	for err = f(st); st.block == nil && errors.Is(err, errAltered) || st.front != nil && st.hasLearnt(ctx, err); err = f(st) {
		st.refresh()
	}
	return err
}

// Execute runs a statement. The result's rows, if it has any, must be closed.
func (s *Session) Execute(ctx context.Context, parsed sql.Parsed, params []*vector.Vector) (*Result, error) {
	return s.timed(ctx, func(ctx context.Context) (*Result, error) {
		return s.perform(ctx, parsed, params, func(st *statement) (*Result, error) { return st.execute(ctx, parsed.Statement) })
	})
}

// perform runs a statement in a given way, and completes its result.
func (s *Session) perform(
	ctx context.Context, parsed sql.Parsed, params []*vector.Vector, execute func(*statement) (*Result, error),
) (r *Result, err error) {
	err = s.run(ctx, parsed.Text, params, func(st *statement) error {
		st.usesParams = parsed.Params > 0
		if st.isGrouped() {
			r, err = st.executeInGroup(ctx, parsed.Statement, execute)
		} else {
			r, err = execute(st)
		}
		if err != nil {
			return err
		}
		r = cmp.Or(r, &Result{})
		r.Command = cmp.Or(r.Command, sql.Command(parsed.Statement))
		if r.Notices, r.Zone = st.notices, st.Context.Zone; r.Rows != nil && !r.Endless && st.block != nil {
			r.Rows = blockRows{r.Rows, st.block}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return r, nil
}

// admit refuses a statement that cannot be part of the open transaction.
func (st *statement) admit(s sql.Statement) error {
	if st.block != nil {
		if err := st.block.admit(s); err != nil {
			return err
		}
	}
	return st.refuseIfReadOnly(s)
}

// acquaint lets functions ask about the session and the catalog, unless the statement is stored.
func (st *statement) acquaint(ctx context.Context, s sql.Statement) {
	switch s.(type) {
	case *sql.CreateRelation, *sql.CreateView, *sql.CreateSink, *sql.CreateFunction, *sql.AddColumns, *sql.AlterOptions:
	default:
		st.Client, st.Objects = caller{st}, st.describer(ctx)
	}
}

func (st *statement) execute(ctx context.Context, s sql.Statement) (*Result, error) {
	st.work = exec.WithLockTimeout(ctx, st.settings().lockTimeout)
	r, err := st.dispatch(st.work, s)
	if err == nil && st.acts && r != nil && r.Rows != nil {
		r.Rows = actingRows{r.Rows, st}
	}
	return r, err
}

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
	st.acquaint(ctx, s)
	if end, ok := s.(*sql.End); ok {
		return st.end(ctx, end)
	}
	if done, err := st.control(s); done {
		return nil, err
	}
	if sql.IsAboutSession(s) {
		return st.executeOnSession(ctx, s)
	}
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
	case *sql.AlterSecret:
		return nil, st.locked(ctx, func(ctx context.Context) error { return st.alterSecret(ctx, s) })
	case *sql.ShowCreate:
		return st.showCreate(s)
	case *sql.Describe:
		return st.describe(s)
	case *sql.CreateSink:
		if st.isTaken(s.Name) {
			break
		}
		if err := st.awaitInputs(ctx, s.Query, true); err != nil {
			return nil, err
		}
	case *sql.CreateView:
		if !s.OrReplace && st.isTaken(s.Name) {
			break
		}
		if err := st.awaitInputs(ctx, s.Query, false); err != nil {
			return nil, err
		}
		if st.replaces(s) {
			return nil, st.replaceView(ctx, s)
		}
	case *sql.AddColumns:
		return nil, st.addColumns(ctx, s)
	case *sql.AlterOptions:
		return nil, st.alterOptions(ctx, s)
	case *sql.Pause:
		return nil, st.pause(ctx, s)
	case *sql.Resume:
		return nil, st.resume(ctx, s)
	case *sql.Seek:
		return nil, st.seek(ctx, s)
	}
	return nil, st.define(ctx, s)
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
