package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/streamsql/streamsql/internal/engine"
	"github.com/streamsql/streamsql/sql"
)

// visit is a request of a client that has been let in. It has a session for as long as it lasts,
// which counts among the server's. Other goroutines may only call end and read expendable.
type visit struct {
	server  *Server
	w       http.ResponseWriter
	r       *http.Request
	socket  *httpSocket
	session *engine.Session
	// options has the query's parameters, but for the zone.
	options map[string]string
	zone    string

	// ctx ends with the visit, and its cause says why.
	ctx    context.Context
	cancel context.CancelCauseFunc
	// deadlines keeps those that end sets from being replaced, and from reaching a later request.
	deadlines sync.Mutex
	// expendable says that a shutdown need not wait: its answer has no end.
	expendable atomic.Bool
	// streaming says that the answer has begun, so that an error has to be an event.
	streaming bool
	// sawLineBreak says that the body has had one.
	sawLineBreak bool
}

// letIn has refused a request if it returns false.
func (h *HTTP) letIn(w http.ResponseWriter, r *http.Request) (*Server, engine.Login, bool) {
	s := h.server.Load()
	if s == nil {
		refuse(w, r, sql.Errorf(sql.CannotConnectNow, "the server is starting"))
		return nil, engine.Login{}, false
	}
	login, err := h.authenticate(s, r)
	if err != nil {
		if r.Header.Get("Authorization") != "" || statusOf(err) != http.StatusUnauthorized { // not the challenge that clients wait for
			s.config.Log.Warn("refused a request", "client", r.RemoteAddr, "sqlstate", string(sqlErrorOf(err).Code))
		}
		refuse(w, r, err)
	}
	return s, login, err == nil
}

func (h *HTTP) serveVisit(w http.ResponseWriter, r *http.Request, answer func(*visit) error) {
	s, login, ok := h.letIn(w, r)
	if !ok {
		return
	}
	v := &visit{server: s, w: w, r: r, socket: socketOf(r)}
	v.ctx, v.cancel = context.WithCancelCause(r.Context())
	defer v.finish()
	if err := s.admitVisit(v); err != nil {
		refuse(w, r, err)
		return
	}
	h.idlers.remove(v.socket, false)
	defer h.idlers.add(v.socket)
	defer s.releaseVisit(v)
	if err := v.run(login, answer); err != nil {
		v.fail(err)
	}
}

func (s *Server) admitVisit(v *visit) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.draining.Load() {
		return errShuttingDown
	}
	if err := s.takeSession(); err != nil {
		return err
	}
	s.visits[v] = struct{}{}
	return nil
}

func (s *Server) releaseVisit(v *visit) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.visits, v)
	s.sessions--
}

func (s *Server) visitors() []*visit {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Keys(s.visits))
}

func (v *visit) run(login engine.Login, answer func(*visit) error) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case *sql.Error:
			err = cause
		default:
			// Its text might have a user's values, and its type does not.
			v.server.config.Log.Error("a request panicked", "client", v.r.RemoteAddr, "type", fmt.Sprintf("%T", cause), "stack", string(debug.Stack()))
			err = sql.Errorf(sql.InternalError, "internal error: %v", cause)
		}
	}()
	if v.options, err = parseQuery(v.r.URL.RawQuery); err != nil {
		return err
	}
	v.zone = cmp.Or(v.options["time_zone"], "UTC")
	delete(v.options, "time_zone")
	login.Settings, login.Terminate = map[string]string{"application_name": "http", "timezone": v.zone}, func() { v.end(errTerminated) }
	if v.session, err = v.server.engine.Connect(login); err != nil {
		return err
	}
	defer v.session.Close()
	return answer(v)
}

// attend runs the work of a request, which others can see and cancel as they can a statement.
func (v *visit) attend(work func(context.Context) error) error {
	ctx, done := v.session.Attend(v.ctx, v.r.Method+" "+v.r.URL.EscapedPath())
	return v.session.Screen(done(work(ctx)))
}

func parseQuery(query string) (map[string]string, error) {
	values, err := url.ParseQuery(query)
	if err != nil {
		return nil, sql.Errorf(sql.InvalidParameterValue, "invalid query in the URL: %v", err).WithHint("Write ; as %%3B, and %% as %%25.")
	}
	options := map[string]string{}
	for name, all := range values {
		if options[name] = all[0]; len(all) > 1 {
			return nil, sql.Errorf(sql.InvalidParameterValue, "option %q is given more than once", name)
		}
	}
	return options, nil
}

// name returns that in the path, which is read as SQL would.
func (v *visit) name() (sql.Name, error) {
	name, err := sql.ParseName(v.r.PathValue("name"))
	if err != nil {
		return name, sql.AsError(err, sql.InvalidName).WithHint("Write the name as in SQL, with %%22 for a double quote.")
	}
	return name, nil
}

// end interrupts whatever the visit does. The client is told the first cause.
func (v *visit) end(cause error) {
	v.deadlines.Lock()
	defer v.deadlines.Unlock()
	if v.ctx.Err() == nil {
		v.cancel(cause)
		// These fail only on a socket that is closed.
		_ = v.socket.SetReadDeadline(time.Now())
		_ = v.socket.SetWriteDeadline(time.Now().Add(farewellTime))
	}
}

// finish keeps end from doing anything more.
func (v *visit) finish() {
	v.deadlines.Lock()
	defer v.deadlines.Unlock()
	v.cancel(nil)
}

// allow gives the client the time of WriteTimeout for its next read or write.
func (v *visit) allow(set func(time.Time) error) {
	v.deadlines.Lock()
	defer v.deadlines.Unlock()
	if v.ctx.Err() == nil {
		_ = set(time.Now().Add(v.server.config.WriteTimeout)) // the read or write will tell
	}
}

// answering comes before the last write. It also holds once the visit has been ended.
func (v *visit) answering() {
	v.deadlines.Lock()
	defer v.deadlines.Unlock()
	patience := v.server.config.WriteTimeout
	if v.ctx.Err() != nil {
		patience = farewellTime
		v.w.Header().Set("Connection", "close") // it can be read no more
	}
	_ = v.socket.SetWriteDeadline(time.Now().Add(patience)) // the write will tell
}

func (v *visit) fail(err error) {
	if cause, ok := errors.AsType[*sql.Error](context.Cause(v.ctx)); ok && statusOf(err) == http.StatusServiceUnavailable {
		err = cause
	}
	if v.answering(); v.streaming {
		_, _ = v.w.Write(appendEvent(nil, "error", marshal(bodyOf(err)))) // the client may have gone
	} else {
		refuse(v.w, v.r, err)
	}
}
