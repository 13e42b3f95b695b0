// Package server speaks PostgreSQL's wire protocol and HTTP for an engine. It is a stage of the
// engine, not part of the supported API.
//
// Each connection has one goroutine, which reads a message, does the work and writes the
// answer. One more, for the whole server, notices connections that have stood still.
package server

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"maps"
	"net"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/streamsql/streamsql/internal/engine"
	"github.com/streamsql/streamsql/sql"
)

// DefaultMaxConnections is the default of Config.MaxConnections.
const DefaultMaxConnections = 500

// Config is how a Server runs. Its zero value works.
type Config struct {
	// TLS, if set, is offered to clients that ask for it.
	TLS *tls.Config
	// Insecure lets in other machines while no password is set, and not only this one.
	Insecure bool
	// Log is told of failures, but never of statements or values. By default nothing is logged.
	Log *slog.Logger
	// MaxConnections bounds the sessions. Connections that have yet to log in are counted apart.
	MaxConnections int
	// LoginTimeout is the time from connecting to being authenticated, by default 10 seconds.
	LoginTimeout time.Duration
	// WriteTimeout is how long a client may leave its answer unread or a body unsent, by default a minute.
	WriteTimeout time.Duration
	// Script says that the only client is a script, with the effects of engine.Session.Script.
	Script bool
	// StopTasks is for a node of a cluster. Shutdown calls it once only other nodes are connected.
	StopTasks func()
}

// Server serves one engine on any number of listeners.
type Server struct {
	engine *engine.Engine
	config Config
	// metrics makes its handler at the first scrape.
	metrics func() http.Handler

	// draining is set under mu, after which nothing is added to what that guards.
	draining  atomic.Bool
	mu        sync.Mutex
	listeners []net.Listener
	conns     map[*conn]struct{}
	// arriving has the connections that have yet to log in, oldest first.
	arriving []*conn
	visits   map[*visit]struct{}
	// sessions counts the connections that have logged in, and the visits.
	sessions int
	// refused counts those for which there was no room.
	refused int64
	// cancels finds a session for a CancelRequest.
	cancels    map[cancelKey]*engine.Session
	patrolling bool
}

var (
	errShutdown     = sql.Errorf(sql.AdminShutdown, "terminating connection because the server is shutting down")
	errShuttingDown = sql.Errorf(sql.CannotConnectNow, "the server is shutting down")
	errTerminated   = sql.Errorf(sql.AdminShutdown, "terminating connection due to administrator command")
)

// New returns a server of an engine, which stays the caller's to start and to close.
func New(e *engine.Engine, c Config) *Server {
	c.Log = cmp.Or(c.Log, slog.New(slog.DiscardHandler))
	c.MaxConnections = cmp.Or(c.MaxConnections, DefaultMaxConnections)
	c.LoginTimeout = cmp.Or(c.LoginTimeout, 10*time.Second)
	c.WriteTimeout = cmp.Or(c.WriteTimeout, time.Minute)
	s := &Server{engine: e, config: c, conns: map[*conn]struct{}{}, visits: map[*visit]struct{}{}, cancels: map[cancelKey]*engine.Session{}}
	s.metrics = sync.OnceValue(s.newMetrics)
	return s
}

// Serve accepts connections until Shutdown, which closes the listener and makes it return nil.
func (s *Server) Serve(l net.Listener) error {
	s.mu.Lock()
	if s.listeners = append(s.listeners, l); s.draining.Load() {
		_ = l.Close() // Accept tells
	}
	s.mu.Unlock()
	for pause := time.Duration(0); ; {
		socket, err := l.Accept()
		switch {
		case err == nil:
			pause = 0
			s.start(socket, false)
		case s.draining.Load():
			return nil
		case errors.Is(err, net.ErrClosed):
			return err
		default:
			// Such as a lack of file descriptors, which passes.
			s.config.Log.Warn("cannot accept a connection", "error", err)
			pause = min(2*pause+5*time.Millisecond, time.Second)
			time.Sleep(pause)
		}
	}
}

// DialLocal returns a connection in memory, whose client is an admin and needs no password.
func (s *Server) DialLocal(ctx context.Context) (net.Conn, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	client, socket := net.Pipe()
	if !s.start(socket, true) {
		return nil, errShuttingDown
	}
	return client, nil
}

// start serves a connection, unless the server is draining.
func (s *Server) start(socket net.Conn, local bool) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.draining.Load() {
		_ = socket.Close() // nothing was said on it
		return false
	}
	// The oldest makes room, so that silent connections can keep out neither a client that
	// logs in promptly nor a CancelRequest.
	if len(s.arriving) >= max(s.config.MaxConnections, leastArriving) {
		s.arriving[0].end(sql.Errorf(sql.TooManyConnections, "too many connections are waiting to log in"))
		s.arriving = slices.Delete(s.arriving, 0, 1)
	}
	c := newConn(s, socket, local)
	s.conns[c], s.arriving = struct{}{}, append(s.arriving, c)
	if !s.patrolling {
		s.patrolling = true
		go s.patrol()
	}
	go c.serve()
	return true
}

// admit counts a connection that has been authenticated as a session, if there is room.
func (s *Server) admit(c *conn) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !c.isPeer.Load() {
		if err := s.takeSession(); err != nil {
			return err
		}
		c.admitted = true
	}
	s.arriving = slices.DeleteFunc(s.arriving, func(other *conn) bool { return other == c })
	return nil
}

// takeSession needs the mutex.
func (s *Server) takeSession() error {
	if s.sessions >= s.config.MaxConnections {
		s.refused++
		return sql.Errorf(sql.TooManyConnections, "too many connections: the server takes %d", s.config.MaxConnections).
			WithHint("Close some, or start the server with a higher --max-connections.")
	}
	s.sessions++
	return nil
}

// release gives up a connection's place, so that a client that sees it close can take that.
func (s *Server) release(c *conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if delete(s.cancels, c.key); c.admitted {
		s.sessions--
	}
	s.arriving = slices.DeleteFunc(s.arriving, func(other *conn) bool { return other == c })
}

func (s *Server) forget(c *conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.conns, c)
}

func (s *Server) connections() []*conn {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Keys(s.conns))
}

// Shutdown stops accepting, ends idle sessions and subscriptions, and ends each other session
// once its statement or request has been answered. When ctx ends it interrupts those that are left, and
// returns ctx's error. Either way all sessions are closed when it returns.
func (s *Server) Shutdown(ctx context.Context) (err error) {
	s.mu.Lock()
	s.draining.Store(true)
	for _, l := range s.listeners {
		_ = l.Close() // it may be closed already
	}
	s.mu.Unlock()
	defer s.dismissPeers()
	for {
		conns, visits := slices.DeleteFunc(s.connections(), func(c *conn) bool { return c.isPeer.Load() }), s.visitors()
		if len(conns)+len(visits) == 0 {
			return err
		}
		err = ctx.Err()
		for _, c := range conns {
			if err != nil || c.expendable.Load() {
				c.end(errShutdown)
			}
		}
		for _, v := range visits {
			if err != nil || v.expendable.Load() {
				v.end(errShutdown)
			}
		}
		time.Sleep(2 * time.Millisecond)
	}
}
