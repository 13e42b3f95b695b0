package engine

import (
	"context"
	"fmt"
	"math"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

// Session is a user's settings. It may run many statements at once.
type Session struct {
	engine *Engine
	// Script says that nobody else uses the engine. EMIT CHANGES then sets the pace
	// of its sources and ends once they have drained, and system tables wait for them.
	Script bool
	zone   atomic.Pointer[time.Location]
}

// NewSession returns a session in UTC.
func (e *Engine) NewSession() *Session {
	s := &Session{engine: e}
	s.zone.Store(time.UTC)
	return s
}

// Zone returns the session's time zone.
func (s *Session) Zone() *time.Location { return s.zone.Load() }

// statement is one run of a statement, against one catalog.
type statement struct {
	*Session
	*Engine
	planner.Context
	catalog *catalog
	text    string
	// usesParams says that the text has a $n.
	usesParams bool
	// rebuilding says that it ran before a restart, and only its object is needed.
	rebuilding bool
	notices    []string
}

func (s *Session) newStatement(text string, params []*vector.Vector) *statement {
	st := &statement{Session: s, Engine: s.engine, text: text}
	st.Context = planner.Context{Zone: s.zone.Load(), Now: s.engine.now(), Params: params}
	st.refresh()
	return st
}

// refresh takes the latest catalog.
func (st *statement) refresh() {
	st.catalog = st.Engine.catalog.Load()
	st.Catalog = st.catalog
}

func (st *statement) notice(format string, args ...any) {
	st.notices = append(st.notices, fmt.Sprintf(format, args...))
}

// Execute runs a statement. The result's rows, if it has any, must be closed.
func (s *Session) Execute(ctx context.Context, parsed sql.Parsed, params []*vector.Vector) (r *Result, err error) {
	defer sql.RecoverAs(&err)
	if s.engine.life.Err() != nil {
		return nil, exec.ErrClosed
	}
	st := s.newStatement(parsed.Text, params)
	st.usesParams = parsed.Params > 0
	if r, err = st.execute(ctx, parsed.Statement); err != nil {
		return nil, err
	}
	if r == nil {
		r = &Result{}
	}
	r.Notices, r.Zone = st.notices, s.zone.Load()
	return r, nil
}

func (st *statement) execute(ctx context.Context, s sql.Statement) (*Result, error) {
	switch s := s.(type) {
	case *sql.Query:
		return st.query(ctx, s)
	case *sql.Insert:
		return st.insert(ctx, s)
	case *sql.Update:
		return st.update(ctx, s)
	case *sql.Delete:
		return st.delete(ctx, s)
	case *sql.AdvanceWatermark:
		return nil, st.advanceWatermark(ctx, s)
	case *sql.Flush:
		return nil, st.Flush(ctx, exec.AwaitPaused)
	case *sql.Checkpoint:
		return nil, st.pipeline.Checkpoint(ctx)
	case *sql.Backup:
		return nil, st.backUp(ctx, s)
	case *sql.Explain:
		return st.explain(ctx, s)
	case *sql.ShowObjects:
		return st.showObjects(s), nil
	case *sql.ShowCreate:
		return st.showCreate(s)
	case *sql.Describe:
		return st.describe(s)
	case *sql.CreateSink:
		if err := st.awaitInputs(ctx, s.Query, true); err != nil {
			return nil, err
		}
	case *sql.CreateView:
		if err := st.awaitInputs(ctx, s.Query, false); err != nil {
			return nil, err
		}
	case *sql.AlterOptions:
		return nil, sql.Unsupported(s.Pos, "ALTER ... SET or RESET")
	case *sql.Pause:
		return nil, sql.Unsupported(s.Pos, "PAUSE")
	case *sql.Resume:
		return nil, sql.Unsupported(s.Pos, "RESUME")
	case *sql.Seek:
		return nil, sql.Unsupported(s.Pos, "ALTER STREAM ... SEEK")
	case *sql.Set:
		return nil, st.set(s)
	case *sql.Show:
		if err := checkSetting(s.Name); err != nil {
			return nil, err
		}
		return textTable([]string{"TimeZone"}, [][]any{{st.Context.Zone.String()}}), nil
	}
	return nil, st.define(ctx, s)
}

// backUp runs BACKUP TO.
func (st *statement) backUp(ctx context.Context, s *sql.Backup) error {
	if !st.pipeline.IsDurable() {
		return sql.Errorf(sql.ObjectNotInPrerequisiteState, "there is no data folder to back up").At(s.Pos).
			WithHint("Start with --data.")
	}
	if s.Folder == "" || strings.HasPrefix(s.Folder, "~") || strings.Contains(s.Folder, "://") {
		return sql.Errorf(sql.InvalidParameterValue, "%q is not the path of a folder", s.Folder).At(s.Pos).
			WithHint("A backup goes to this machine, and ~ is not expanded.")
	}
	return st.pipeline.Backup(ctx, s.Folder)
}

func checkSetting(name sql.Ident) error {
	if name.Name == "timezone" {
		return nil
	}
	return sql.Errorf(sql.UndefinedObject, "unrecognized configuration parameter %q", name.Name).At(name.Pos).
		Suggest(name.Name, []string{"timezone"})
}

func (st *statement) set(s *sql.Set) error {
	if err := checkSetting(s.Name); err != nil && (!s.Reset || s.Name.Name != "all") {
		return err
	}
	zone := time.UTC
	// As in PostgreSQL, a bare number is hours east, unlike an offset in a zone's name.
	if hours, err := strconv.ParseFloat(s.Value, 64); err == nil && math.Abs(hours) < 24 {
		zone = value.FixedZone(int(hours * 3600))
	} else if !s.Reset {
		if zone, err = value.LoadZone(s.Value); err != nil {
			return sql.ErrorAt(err, s.Name.Pos)
		}
	}
	st.zone.Store(zone)
	return nil
}
