package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/internal/engine/setting"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/sql"
)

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
	ownSettings atomic.Pointer[setting.Values]
	text        string
	// usesParams says that the text has a $n.
	usesParams bool
	// acts says that it calls a function with effects, which heeds work.
	acts bool
	work context.Context
	// depth counts the prepared statements within which it is running another.
	depth int
	// unlockCatalog is nil unless it has the catalog locked.
	unlockCatalog func()
	// wasUnlocked says that it has let go of that lock in between.
	wasUnlocked bool
	// noneSkipped says that RESUME SKIP has found nothing to skip.
	noneSkipped bool
	// files has those that it names in FROM.
	files   []namedFile
	notices []Notice
}

func (s *Session) newStatement(text string, params []*vector.Vector) *statement {
	now := s.current(nil)
	st := &statement{Session: s, Engine: s.engine, text: text, modes: sql.TransactionModes{Isolation: now.Isolation, ReadOnly: now.ReadOnly}}
	st.Context = planner.Context{Catalog: st, Zone: now.Zone, Now: s.engine.now(), Params: params, Library: s.engine.config.Library}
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
	if !st.settings().NoNotices {
		st.notices = append(st.notices, Notice{Severity: "NOTICE", Code: sql.SuccessfulCompletion, Message: fmt.Sprintf(format, args...)})
	}
}

// noticeQuoting is notice for the words of a connector, a record or an error.
func (st *statement) noticeQuoting(format string, args ...any) {
	before := len(st.notices)
	if st.notice(format, args...); len(st.notices) > before {
		st.notices[before].MayQuote = true
	}
}

// warning is notice for what PostgreSQL sends as a WARNING.
func (st *statement) warning(code sql.Code, message string) {
	if !st.settings().NoWarnings {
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
		st.Now, st.Context.Zone = b.now, s.current(b).Zone
		st.modes = sql.TransactionModes{Isolation: b.isolation, ReadOnly: b.readOnly}
		defer func() {
			if err != nil {
				b.failed.Store(true)
			}
			b.leave()
		}()
	}
	defer sql.RecoverAs(&err)
	for err = f(st); st.block == nil && errors.Is(err, errAltered) || st.front != nil && st.hasNewerCatalog(ctx, err); err = f(st) {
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
