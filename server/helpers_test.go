package server

import (
	"context"
	"encoding/binary"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/streamsql/streamsql/internal/builtin"
	"github.com/streamsql/streamsql/internal/engine"
)

// patience bounds a wait that only a bug makes long.
const patience = 2 * time.Minute

// endlessQuery computes until it is interrupted, and sends nothing meanwhile.
const endlessQuery = `SELECT count(*) FROM generate_series(1, 1000000000000000)`

func must[T any](x T, err error) T {
	if err != nil {
		panic(err)
	}
	return x
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// fixture is a server of an empty database, on a port of its own.
type fixture struct {
	*Server
	t        testing.TB
	listener net.Listener
}

func newFixture(t testing.TB, c Config) *fixture { return newFixtureWith(t, engine.Config{}, c) }

func newFixtureWith(t testing.TB, config engine.Config, c Config) *fixture {
	config.Connectors = builtin.Connectors(config.Connectors...)
	e := must(engine.Open(config))
	f := &fixture{New(e, c), t, must(net.Listen("tcp", "127.0.0.1:0"))}
	served := make(chan error, 1)
	go func() { served <- f.Serve(f.listener) }()
	t.Cleanup(func() {
		_ = f.Shutdown(t.Context()) // that has ended, so it interrupts all
		must(0, <-served)
		must(0, e.Close())
	})
	return f
}

func (f *fixture) pgx(mode pgx.QueryExecMode) *pgx.Conn {
	config := must(pgx.ParseConfig("postgres://streamsql@" + f.listener.Addr().String() + "/any?sslmode=prefer"))
	config.DefaultQueryExecMode, config.RuntimeParams = mode, nil
	conn := must(pgx.ConnectConfig(f.t.Context(), config))
	f.t.Cleanup(func() { _ = conn.Close(context.Background()) })
	return conn
}

// peer is a client that sends what it is told to, and sums up what it gets.
type peer struct {
	net.Conn
	t   testing.TB
	in  *pgproto3.Frontend
	key pgproto3.BackendKeyData
}

func newPeer(t testing.TB, socket net.Conn) *peer {
	t.Cleanup(func() { _ = socket.Close() })
	must(0, socket.SetDeadline(time.Now().Add(patience)))
	return &peer{Conn: socket, t: t, in: pgproto3.NewFrontend(socket, socket)}
}

func (f *fixture) dial() *peer {
	return newPeer(f.t, must(net.Dial("tcp", f.listener.Addr().String())))
}

func (f *fixture) dialLocal() *peer { return newPeer(f.t, must(f.DialLocal(f.t.Context()))) }

// startupMessage takes names and values by turns.
func startupMessage(more ...string) *pgproto3.StartupMessage {
	m := &pgproto3.StartupMessage{ProtocolVersion: pgproto3.ProtocolVersion30, Parameters: map[string]string{"user": "streamsql"}}
	for i := 0; i < len(more); i += 2 {
		m.Parameters[more[i]] = more[i+1]
	}
	return m
}

func (p *peer) logIn(parameters ...string) *peer {
	p.t.Helper()
	if got := p.send(startupMessage(parameters...)).until("ready"); !strings.HasSuffix(got, "ready I") {
		p.t.Fatalf("cannot log in: %s", got)
	}
	return p
}

// send writes messages all at once.
func (p *peer) send(messages ...pgproto3.FrontendMessage) *peer {
	must(p.Write(encodeAll(messages...)))
	return p
}

func encodeAll(messages ...pgproto3.FrontendMessage) (data []byte) {
	for _, m := range messages {
		data = must(m.Encode(data))
	}
	return data
}

// until sums up the messages as far as one whose summary has a prefix, or the connection's end.
func (p *peer) until(prefix string) string {
	var all []string
	for {
		m, err := p.in.Receive()
		if err != nil {
			return strings.Join(append(all, "closed"), "; ")
		}
		if key, ok := m.(*pgproto3.BackendKeyData); ok {
			p.key = *key
		}
		if all = append(all, summary(m)); strings.HasPrefix(all[len(all)-1], prefix) {
			return strings.Join(all, "; ")
		}
	}
}

// expect reads as far as the last of some summaries.
func (p *peer) expect(want string) {
	p.t.Helper()
	var got []string
	for range strings.Split(want, "; ") {
		next := p.until("")
		if got = append(got, next); !strings.HasPrefix(want, strings.Join(got, "; ")) {
			break
		}
	}
	if got := strings.Join(got, "; "); got != want {
		p.t.Fatalf("\n got %s\nwant %s", got, want)
	}
}

// query sends a simple query.
func (p *peer) query(text string) *peer { return p.send(&pgproto3.Query{String: text}) }

// run is query for statements that must succeed.
func (p *peer) run(text string) *peer {
	p.t.Helper()
	if got := p.query(text).until("ready"); strings.Contains(got, "ERROR") || strings.HasSuffix(got, "closed") {
		p.t.Fatalf("%s: %s", text, got)
	}
	return p
}

func summary(m pgproto3.BackendMessage) string {
	switch m := m.(type) {
	case *pgproto3.ReadyForQuery:
		return "ready " + string(m.TxStatus)
	case *pgproto3.CommandComplete:
		return string(m.CommandTag)
	case *pgproto3.ErrorResponse:
		return strings.TrimSuffix(fmt.Sprintf("%s %s at %d", m.Severity, m.Code, m.Position), " at 0")
	case *pgproto3.NoticeResponse:
		if m.Severity == "WARNING" {
			return "WARNING " + m.Code
		}
	case *pgproto3.ParameterStatus:
		return m.Name + "=" + m.Value
	case *pgproto3.ParameterDescription:
		return fmt.Sprint("parameters ", m.ParameterOIDs)
	case *pgproto3.NegotiateProtocolVersion:
		return fmt.Sprintf("version %x without %v", m.NewestMinorProtocol, m.UnrecognizedOptions)
	case *pgproto3.RowDescription:
		text := "columns"
		for _, f := range m.Fields {
			text += fmt.Sprintf(" %s:%d%s", f.Name, f.DataTypeOID, strings.Repeat("b", int(f.Format)))
		}
		return text
	case *pgproto3.DataRow:
		text := "row"
		for _, v := range m.Values {
			if quoted := fmt.Sprintf("%q", v); v == nil {
				text += " NULL"
			} else {
				text += " " + quoted[1:len(quoted)-1]
			}
		}
		return text
	}
	return strings.TrimPrefix(fmt.Sprintf("%T", m), "*pgproto3.")
}

// forged is a message that no driver would send. Without a length it gets its true one.
type forged struct {
	pgproto3.FrontendMessage
	kind, body string
	length     int32
}

func (m forged) Encode(dst []byte) ([]byte, error) {
	if m.length == 0 {
		m.length = int32(4 + len(m.body))
	}
	return append(binary.BigEndian.AppendUint32(append(dst, m.kind...), uint32(m.length)), m.body...), nil
}
