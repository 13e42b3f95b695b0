package server

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/streamsql/streamsql/internal/builtin"
	"github.com/streamsql/streamsql/internal/engine"
)

// guarded is a server on loopback whose clients can be made to look as if they were elsewhere.
type guarded struct {
	t      *testing.T
	engine *engine.Engine
	net.Listener
	afar atomic.Bool
	// tls is the clients'.
	tls  *tls.Config
	stop func()
}

type distantConn struct{ net.Conn }

func (distantConn) RemoteAddr() net.Addr { return &net.TCPAddr{IP: net.IPv4(192, 0, 2, 1)} }

func (g *guarded) Accept() (net.Conn, error) {
	socket, err := g.Listener.Accept()
	if err == nil && g.afar.Load() {
		return distantConn{socket}, nil
	}
	return socket, err
}

func newGuarded(t *testing.T, e engine.Config, c Config) *guarded {
	e.Connectors = builtin.Connectors(e.Connectors...)
	g := &guarded{t: t, engine: must(engine.Open(e)), Listener: must(net.Listen("tcp", "127.0.0.1:0"))}
	must(0, g.engine.Start(t.Context()))
	s, served := New(g.engine, c), make(chan error, 1)
	go func() { served <- s.Serve(g) }()
	g.stop = func() {
		g.stop = func() {}
		now, cancel := context.WithCancel(t.Context())
		cancel()
		_ = s.Shutdown(now)
		must(0, <-served)
		_ = g.engine.Close() // a test may have made a sink fail
	}
	t.Cleanup(func() { g.stop() })
	return g
}

// visitor is a client that notes all that the server has told it.
type visitor struct {
	*pgx.Conn
	t    *testing.T
	told strings.Builder
}

func (g *guarded) try(user, password string) (*visitor, error) {
	v := &visitor{t: g.t}
	config := must(pgx.ParseConfig("postgres://" + g.Addr().String() + "/any?sslmode=disable"))
	config.User, config.Password, config.TLSConfig, config.RuntimeParams = user, password, g.tls, nil
	config.DefaultQueryExecMode = pgx.QueryExecModeDescribeExec
	config.OnNotice = func(_ *pgconn.PgConn, n *pgconn.Notice) { fmt.Fprintln(&v.told, n.Message) }
	var err error
	if v.Conn, err = pgx.ConnectConfig(g.t.Context(), config); err == nil {
		g.t.Cleanup(func() { _ = v.Close(context.Background()) })
	}
	return v, err
}

func (g *guarded) as(user, password string) *visitor {
	g.t.Helper()
	v, err := g.try(user, password)
	if err != nil {
		g.t.Fatal(err)
	}
	return v
}

func (g *guarded) refuses(user, password, code string) {
	g.t.Helper()
	if _, err := g.try(user, password); stateOf(err) != code {
		g.t.Errorf("%s with %q: got %v, want %s", user, password, err, code)
	}
}

// answer returns a statement's rows, or its SQLSTATE.
func (v *visitor) answer(text string) string {
	var lines []string
	rows, _ := v.Query(v.t.Context(), text)
	for rows.Next() {
		lines = append(lines, strings.TrimSpace(fmt.Sprintln(must(rows.Values())...)))
	}
	fmt.Fprintln(&v.told, lines)
	if e, ok := errors.AsType[*pgconn.PgError](rows.Err()); ok {
		fmt.Fprintln(&v.told, e.Message, e.Detail, e.Hint)
	}
	if rows.Err() != nil {
		return stateOf(rows.Err())
	}
	return strings.Join(lines, "; ")
}

func (v *visitor) gets(text, want string) {
	v.t.Helper()
	if got := v.answer(text); got != want {
		v.t.Errorf("%s\n got %s\nwant %s\nafter\n%s", text, got, want, &v.told)
	}
}

func (v *visitor) does(statements ...string) *visitor {
	v.t.Helper()
	for _, text := range statements {
		if _, err := v.Exec(v.t.Context(), text); err != nil {
			v.t.Fatalf("%s: %v", text, err)
		}
	}
	return v
}
