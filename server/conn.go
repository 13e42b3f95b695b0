package server

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/streamsql/streamsql/internal/engine"
	"github.com/streamsql/streamsql/sql"
)

// conn is a client's connection. Other goroutines may only call end, read its atomics and
// inspect the link.
type conn struct {
	server *Server
	// socket is what was accepted. Under TLS the link has another.
	socket net.Conn
	// local says that it came from DialLocal.
	local bool

	link     link
	in       inbox
	out      []byte
	writeErr error

	// ctx ends with the connection, and its cause says why.
	ctx    context.Context
	cancel context.CancelCauseFunc
	// deadlines keeps those that end sets from being replaced.
	deadlines sync.Mutex
	// expendable says that a shutdown need not wait: it is idle, or its statement has no end.
	expendable atomic.Bool
	// isPeer says that another node has proved to be the client. Its own limit bounds its connections,
	// and a shutdown leaves them for last.
	isPeer atomic.Bool

	admitted bool
	key      cancelKey
	// session is nil until the client has logged in.
	session *engine.Session
	// idle runs from ReadyForQuery to the next message, if the session has such a timeout.
	idle *time.Timer
	// text is the latest statement.
	text string
	// grouped says that the session has been told to Group since its last Sync.
	grouped bool
	// skipping says that a message has failed, and those before the next Sync are ignored.
	skipping bool
	rows     rowWriter
}

func newConn(s *Server, socket net.Conn, local bool) *conn {
	c := &conn{server: s, socket: socket, local: local}
	c.link.Conn, c.link.arrived.L = socket, &c.link.mu
	c.in = newInbox(&c.link)
	c.ctx, c.cancel = context.WithCancelCause(context.Background())
	c.expendable.Store(true)
	return c
}

// end interrupts whatever the connection does, for good. The client is told the first cause,
// if that is an *sql.Error.
func (c *conn) end(cause error) {
	c.deadlines.Lock()
	defer c.deadlines.Unlock()
	if c.ctx.Err() == nil {
		c.cancel(cause)
		// These fail only on a socket that is closed.
		_ = c.socket.SetReadDeadline(time.Now())
		_ = c.socket.SetWriteDeadline(time.Now().Add(farewellTime))
	}
}

// readUntil sets the deadline of reads, or with the zero time removes it.
func (c *conn) readUntil(t time.Time) {
	c.deadlines.Lock()
	defer c.deadlines.Unlock()
	if c.ctx.Err() == nil {
		_ = c.socket.SetReadDeadline(t) // the read will tell
	}
}

func (c *conn) serve() {
	defer c.server.forget(c)
	c.contain(func() {
		if err := c.startUp(); err != nil {
			c.end(err)
		}
		for c.ctx.Err() == nil {
			c.answerMessage()
		}
	})
	if c.session != nil {
		c.contain(c.session.Close)
	}
	c.server.release(c)
	c.farewell()
}

// contain makes a panic the end of this connection alone.
func (c *conn) contain(f func()) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case *sql.Error:
			c.out = nil
			c.end(cause)
		default:
			// Its text might have a user's values, and its type does not.
			c.server.config.Log.Error("a connection panicked", "client", c.address(), "type", fmt.Sprintf("%T", cause), "stack", string(debug.Stack()))
			c.out = nil // it may end in half a message
			c.end(sql.Errorf(sql.InternalError, "internal error: %v", cause))
		}
	}()
	f()
}

func (c *conn) address() string {
	if c.local {
		return ""
	}
	return c.socket.RemoteAddr().String()
}

// farewell tells the client why the connection ends, and closes it.
func (c *conn) farewell() {
	defer func() {
		if c.writeErr != nil {
			_ = c.socket.Close() // or TLS would wait to say goodbye
		}
		_ = c.link.Close()
	}()
	cause := context.Cause(c.ctx)
	if errors.Is(cause, errNotReading) {
		c.server.config.Log.Warn("closed the connection of a client that stopped reading", "client", c.address())
	}
	e, tell := errors.AsType[*sql.Error](cause)
	if !tell {
		return
	}
	if e.Code != sql.AdminShutdown {
		c.server.config.Log.Warn("ended a connection", "client", c.address(), "sqlstate", string(e.Code))
	}
	_ = c.socket.SetWriteDeadline(time.Now().Add(farewellTime))
	c.send(errorResponse("FATAL", e, ""))
	if c.flush() == nil && e.Code == sql.ProgramLimitExceeded {
		// The client is still sending its message, and a reset would keep it from reading why.
		if tcp, ok := c.socket.(*net.TCPConn); ok {
			_ = tcp.CloseWrite()
		}
		_ = c.socket.SetReadDeadline(time.Now().Add(farewellTime))
		_, _ = io.Copy(io.Discard, c.socket)
	}
}

// answerMessage answers one message.
func (c *conn) answerMessage() {
	if c.expendable.Load() && c.server.draining.Load() && !c.isPeer.Load() {
		c.end(errShutdown)
	}
	kind, body, err := c.receiveRaw()
	if c.idle != nil {
		c.idle.Stop()
		c.idle = nil
	}
	if err != nil {
		return
	}
	m, err := c.decode(kind, body)
	if c.skipping && kind != 'S' && kind != 'X' {
		return
	}
	c.expendable.Store(false)
	var source string
	switch m := m.(type) {
	case nil:
	case *pgproto3.Query:
		source, err = m.String, c.query(m.String)
	case *pgproto3.Sync:
		err = c.sync()
	case *pgproto3.Flush:
		c.flushAndRest()
	case *pgproto3.FunctionCall:
		err = sql.Unsupported(0, "the protocol's function call")
	case *pgproto3.Terminate:
		c.end(io.EOF)
	case *pgproto3.CopyData, *pgproto3.CopyDone, *pgproto3.CopyFail:
		c.expendable.Store(true) // they are the rest of a COPY that has failed
	default:
		source, err = c.extended(m)
	}
	if err != nil {
		c.fail(err, source)
	}
	switch {
	case kind == 'Q' || kind == 'S' || kind == 'F':
		if c.skipping = false; err != nil {
			_ = c.sync() // it only undoes, and the client has its error
		}
		c.ready()
	case err != nil:
		c.skipping = true
		c.flushAndRest()
	default:
		_ = c.flushIfFull() // it has ended the connection
	}
}

func (c *conn) attend(text string) (context.Context, func(error) error) {
	c.text = text
	return c.session.Attend(c.ctx, text)
}

// sync ends the implicit transaction, if there is one. Only that can wait, and be canceled.
func (c *conn) sync() error {
	if !c.grouped {
		return c.session.Sync(c.ctx)
	}
	c.grouped = false
	ctx, done := c.attend(c.text)
	return done(c.session.Sync(ctx))
}

func (c *conn) group() {
	c.grouped = true
	c.session.Group()
}

// ready tells the client that it is its turn, and holds it to the session's idle timeout.
func (c *conn) ready() {
	if c.ctx.Err() != nil {
		return
	}
	c.reportSettings()
	c.out = append(c.out, 'Z', 0, 0, 0, 5, c.session.Status())
	c.flushAndRest()
	if timeout, cause := c.session.IdleTimeout(); timeout > 0 {
		c.idle = time.AfterFunc(timeout, func() { c.end(cause) })
	}
}

func (c *conn) reportSettings() {
	for _, s := range c.session.Reports() {
		c.send(&pgproto3.ParameterStatus{Name: s.Name, Value: s.Value})
	}
}

// flushAndRest sends all that the client is waiting for.
func (c *conn) flushAndRest() {
	_ = c.flush() // it has ended the connection
	c.expendable.Store(true)
}
