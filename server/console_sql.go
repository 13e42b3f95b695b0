package server

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"mime"
	"net/http"
	"time"
	"unicode/utf16"

	"github.com/streamsql/streamsql/internal/engine"
	"github.com/streamsql/streamsql/sql"
)

// The limits of a run. docs/limits.md lists them for users.
const (
	maxRunBytes      = 1 << 20
	maxRunStatements = 1000
	// maxResultRows bounds each result that is not live, and maxResultBytes all those of a run.
	maxResultRows  = 10_000
	maxResultBytes = 16 << 20
	maxValueBytes  = 64 << 10
)

// runRequest is what the editor sends.
type runRequest struct {
	SQL string `json:"sql"`
	// Live adds EMIT CHANGES to the last statement, if that is a query.
	Live bool `json:"live"`
}

// consoleRun is the statements of one request. They share its session, and each commits on its own
// unless it is within BEGIN. The answer is server-sent events, which api.d.ts of the console lists.
type consoleRun struct {
	eventWriter
	// room is what is left of maxResultBytes.
	room int
	// toldOfSession says that the user knows how long that lasts.
	toldOfSession bool
}

func (v *visit) runSQL() error {
	request, err := v.readRun()
	if err != nil {
		return err
	}
	v.w.Header().Set("Content-Type", eventStream)
	v.w.Header().Set("X-Accel-Buffering", "no")
	v.w.Header().Set("Connection", "close") // ending a visit spoils its connection
	v.streaming = true
	r := &consoleRun{eventWriter: eventWriter{visit: v}, room: maxResultBytes}
	if err := r.runAll(request); err != nil {
		r.emit("error", placedErrorOf(v.session.Screen(err), request.SQL))
	} else {
		r.emit("end", struct{}{})
	}
	v.answering()
	_, _ = v.w.Write(r.out) // the client may have gone
	return nil
}

func (v *visit) readRun() (request runRequest, _ error) {
	// No form can send this type, and no script of another origin without asking first.
	if kind, _, _ := mime.ParseMediaType(v.r.Header.Get("Content-Type")); kind != "application/json" {
		return request, withStatus{http.StatusUnsupportedMediaType, sql.Errorf(sql.ProtocolViolation, "the body must be application/json")}
	}
	const escapedBytes = 6 // the most that JSON makes of one
	v.allow(v.socket.SetReadDeadline)
	body, err := io.ReadAll(http.MaxBytesReader(v.w, v.r.Body, (escapedBytes+1)*maxRunBytes))
	if err == nil {
		err = json.Unmarshal(body, &request)
	}
	if _, isLong := errors.AsType[*http.MaxBytesError](err); isLong || len(request.SQL) > maxRunBytes {
		return request, sql.Errorf(sql.ProgramLimitExceeded, "the SQL of one run can have %d MiB", maxRunBytes>>20).
			WithHint("Run a longer script in the shell, or with psql.")
	} else if err != nil {
		return request, sql.Errorf(sql.ProtocolViolation, "cannot read the request: %v", err)
	}
	return request, nil
}

// runStatement is one of a run.
type runStatement struct {
	sql.Parsed
	// prepared is what an EXECUTE runs. A run has its session to itself, so it has the PREPARE too.
	prepared sql.Statement
}

// meant returns the statement whose result this one has.
func (s runStatement) meant() sql.Statement { return cmp.Or(s.prepared, s.Statement) }

func (s runStatement) isEndless() bool {
	q, ok := s.meant().(*sql.Query)
	return ok && q.EmitChanges && q.Limit == nil
}

// statements refuses all of them if one cannot run here.
func (request runRequest) statements() (all []runStatement, _ error) {
	prepared := map[string]sql.Statement{}
	for parsed, err := range sql.Statements(request.SQL) {
		if err != nil {
			return nil, err
		}
		switch pos := parsed.Statement.Position(); {
		case len(all) == maxRunStatements:
			return nil, sql.Errorf(sql.ProgramLimitExceeded, "one run can have %d statements", maxRunStatements).At(pos).
				WithHint("Run a longer script in the shell, or with psql.")
		case sql.Command(parsed.Statement) == "COPY":
			return nil, sql.Unsupported(pos, "COPY in the console").WithHint(`Use \copy in the shell or psql, or post the rows to /v1/streams/NAME/rows.`)
		case len(all) > 0 && all[len(all)-1].isEndless():
			return nil, sql.Errorf(sql.FeatureNotSupported, "this statement would never run, since it follows EMIT CHANGES").At(pos).
				WithHint("Select the statement to run, or put the live query last.")
		}
		next := runStatement{Parsed: parsed}
		switch s := parsed.Statement.(type) {
		case *sql.Prepare:
			prepared[s.Name.Name] = s.Body.Statement
		case *sql.Execute:
			next.prepared = prepared[s.Name.Name]
		}
		all = append(all, next)
	}
	if len(all) > 0 && request.Live {
		last := &all[len(all)-1]
		if q, ok := last.Statement.(*sql.Query); ok && !q.EmitChanges {
			last.Statement = &sql.Query{Pos: q.Pos, Body: q, EmitChanges: true}
		}
	}
	return all, nil
}

func (r *consoleRun) runAll(request runRequest) error {
	statements, err := request.statements()
	if err != nil {
		return err
	}
	for _, s := range statements {
		// A statement that is not told of has not run, and none starts once the client has gone.
		const shownBytes = 200
		r.emit("start", map[string]string{"text": clip(sql.MaskSecrets(s.Text), shownBytes)})
		if err := cmp.Or(r.flush(), context.Cause(r.ctx)); err != nil {
			return err
		}
		ctx, done := r.session.Attend(r.ctx, s.Text)
		if err := done(r.runOne(ctx, s)); err != nil {
			return err
		}
	}
	if r.session.InTransaction() {
		return sql.Errorf(sql.ActiveSQLTransaction, "the run ended within a transaction").
			WithHint("Each run is a session of its own. Run BEGIN and COMMIT together.")
	}
	return nil
}

// outcomeEvent ends a statement that has succeeded.
type outcomeEvent struct {
	Tag          string  `json:"tag"`
	Milliseconds float64 `json:"ms"`
	// Cut says that it had more rows.
	Cut           bool `json:"cut"`
	InTransaction bool `json:"inTransaction"`
}

func (r *consoleRun) runOne(ctx context.Context, s runStatement) error {
	if s.isEndless() && r.session.InTransaction() {
		return sql.Errorf(sql.ActiveSQLTransaction, "a live query would keep the transaction from ending").At(s.Statement.Position()).
			WithHint("Put COMMIT before it.")
	}
	began := time.Now()
	result, err := r.session.Execute(ctx, s.Parsed, nil)
	if err != nil {
		return err
	}
	r.sendNotices(s.Statement, result.Notices)
	sent, isCut, err := r.sendResult(ctx, s.meant(), result)
	if err != nil {
		return err
	}
	if err := r.session.Sync(ctx); err != nil {
		return err
	}
	r.emit("done", outcomeEvent{result.Tag(sent), time.Since(began).Seconds() * 1000, isCut, r.session.InTransaction()})
	return nil
}

func (r *consoleRun) sendNotices(s sql.Statement, notices []engine.Notice) {
	switch s.(type) {
	case *sql.Set, *sql.SetDefaultModes, *sql.Prepare, *sql.Declare:
		if !r.toldOfSession {
			const text = "settings, prepared statements and cursors last until the end of this run"
			r.toldOfSession, notices = true, append(notices, engine.Notice{Severity: "NOTICE", Message: text})
		}
	}
	for _, n := range notices {
		r.emit("notice", map[string]string{"severity": n.Severity, "message": n.Message})
	}
}

func (r *consoleRun) emit(name string, data any) { r.out = appendEvent(r.out, name, marshal(data)) }

// placedError is an error with its offset in the SQL, in UTF-16 as a browser counts.
type placedError struct {
	errorBody
	Offset *int `json:"offset,omitempty"`
}

func placedErrorOf(err error, source string) placedError {
	placed := placedError{errorBody: bodyOf(err)}
	if before := int(sqlErrorOf(err).Pos) - 1; before >= 0 && before <= len(source) {
		placed.Offset = new(len(utf16.Encode([]rune(source[:before]))))
	}
	return placed
}
