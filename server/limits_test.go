package server

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"
)

func (f *fixture) awaitConnections(n int) {
	f.t.Helper()
	eventually(f.t, fmt.Sprint(n, " connections are left"), func() bool { return len(f.connections()) == n })
}

// awaitWork waits until the server has started on a statement.
func (f *fixture) awaitWork() {
	f.t.Helper()
	eventually(f.t, "a statement runs", func() bool {
		for _, c := range f.connections() {
			if !c.expendable.Load() {
				return true
			}
		}
		return false
	})
}

func TestSizeLimits(t *testing.T) {
	p := newFixture(t, Config{}).dial().logIn()
	p.query(`SELECT 1` + strings.Repeat(" ", maxQueryBytes)).expect("ERROR 54000; ready I")
	p.query(strings.Repeat(";", maxQueryTokens+1)).expect("ERROR 54001; ready I")
	p.query(`SELECT ` + strings.Repeat("(", 2000)).expect("ERROR 54001 at 1008; ready I")
	p.query(`CREATE STREAM s (n INT, v TEXT); INSERT INTO s VALUES (0, '')` + strings.Repeat(`, (1, 'one')`, 20_000)).
		expect("CREATE STREAM; INSERT 0 20001; ready I")
	p.send(parseAs("", `SELECT length($1) AS n`, 25), bindTo("", "", strings.Repeat("x", maxQueryBytes+1)), executeAll, syncMessage).
		expect(fmt.Sprintf("ParseComplete; BindComplete; row %d; SELECT 1; ready I", maxQueryBytes+1))
	p.send(forged{kind: "Q", length: maxMessageBytes + 5}).expect("FATAL 54000; closed")
}

func TestConnectionLimit(t *testing.T) {
	f := newFixture(t, Config{MaxConnections: 1, LoginTimeout: patience})
	first := f.dial().logIn()
	f.dial().send(startupMessage()).expect("FATAL 53300; closed")
	first.send(&pgproto3.Terminate{}).expect("closed")

	oldest := f.dial()
	for range leastArriving - 1 {
		f.dial()
	}
	f.dial().logIn()
	oldest.expect("FATAL 53300; closed")
}

func TestTimeouts(t *testing.T) {
	newFixture(t, Config{LoginTimeout: time.Millisecond}).dial().expect("FATAL 57014; closed")

	f := newFixture(t, Config{})
	f.dial().logIn().run(`SET idle_session_timeout = 1`).expect("FATAL 57P05; closed")
	f.dial().logIn().run(`SET idle_in_transaction_session_timeout = 1`).run(`BEGIN`).expect("FATAL 25P03; closed")
	if got := f.dial().logIn("statement_timeout", "1").query(endlessQuery).until("ready"); !strings.HasSuffix(got, "ERROR 57014; ready I") {
		t.Error(got)
	}
}

func TestVanishedClients(t *testing.T) {
	f := newFixture(t, Config{})
	other := f.dial().logIn().run(`CREATE TABLE t (k INT PRIMARY KEY)`)
	for _, dial := range []func() *peer{f.dial, f.dialLocal} {
		for _, last := range []messages{
			nil,
			{simple(endlessQuery)},
			{simple(`SELECT * FROM t EMIT CHANGES`), simple(`SELECT 1`), &pgproto3.Terminate{}},
			{simple(`SELECT * FROM generate_series(1, 1000000000000)`)},
			{forged{kind: "Q", body: "half", length: 100}},
		} {
			must(0, dial().logIn().run(`BEGIN; INSERT INTO t VALUES (1)`).send(last...).Close())
			f.awaitConnections(1)
		}
	}
	other.query(countRows).expect("columns n:20; row 0")
}

func TestClientStopsReading(t *testing.T) {
	f := newFixture(t, Config{WriteTimeout: time.Millisecond})
	f.dialLocal().send(startupMessage(), simple(`SELECT * FROM generate_series(1, 1000000000000)`)).until("row")
	f.awaitConnections(0)
}

// watchedSocket counts its reads and writes, and panics in a write if told to.
type watchedSocket struct {
	net.Conn
	reads, writes atomic.Int64
	panics        atomic.Bool
}

func (s *watchedSocket) Read(p []byte) (int, error) {
	n, err := s.Conn.Read(p)
	s.reads.Add(1)
	return n, err
}

func (s *watchedSocket) Write(p []byte) (int, error) {
	if s.writes.Add(1); s.panics.Swap(false) {
		panic("a bug")
	}
	return s.Conn.Write(p)
}

func (f *fixture) dialWatched() (*peer, *watchedSocket) {
	client, socket := net.Pipe()
	watched := &watchedSocket{Conn: socket}
	f.start(watched, true)
	return newPeer(f.t, client).logIn(), watched
}

func TestPanicEndsOneConnection(t *testing.T) {
	f := newFixture(t, Config{})
	other := f.dial().logIn()
	p, socket := f.dialWatched()
	socket.panics.Store(true)
	p.query(`SELECT 1`).expect("FATAL XX000; closed")
	other.run(`SELECT 1`)
	f.awaitConnections(1)
}

func TestOneReadAndOneWrite(t *testing.T) {
	p, socket := newFixture(t, Config{}).dialWatched()
	p.send(parseAs("s", `SELECT 1 AS n`), syncMessage).until("ready")
	reads, writes := socket.reads.Load(), socket.writes.Load()
	p.send(bindTo("", "s"), describeAs('P', ""), executeAll, syncMessage).expect("BindComplete; columns n:23; row 1; SELECT 1; ready I")
	if reads, writes = socket.reads.Load()-reads, socket.writes.Load()-writes; reads != 1 || writes != 1 {
		t.Errorf("it took %d reads and %d writes", reads, writes)
	}
}

func TestShutdown(t *testing.T) {
	f := newFixture(t, Config{LoginTimeout: patience})
	silent := f.dial()
	idle := f.dial().logIn().run(`CREATE STREAM s (n INT)`).run(`BEGIN`)
	subscriber := f.dial().logIn().query(`SELECT n FROM s EMIT CHANGES`)
	subscriber.expect("columns op:25 n:23")
	// It cannot finish before its rows are read.
	busy := f.dialLocal().logIn().query(`SELECT n FROM generate_series(1, 20000) n`)
	busy.until("row")

	done := make(chan error, 1)
	go func() { done <- f.Shutdown(t.Context()) }()
	for _, p := range []*peer{silent, idle, subscriber} {
		p.expect("FATAL 57P01; closed")
	}
	if _, err := f.DialLocal(t.Context()); err == nil {
		t.Error("a connection was accepted")
	}
	if got := busy.until("closed"); !strings.HasSuffix(got, "row 20000; SELECT 20000; ready I; FATAL 57P01; closed") {
		t.Error(got[max(0, len(got)-100):])
	}
	must(0, <-done)
}

func TestShutdownInterrupts(t *testing.T) {
	f := newFixture(t, Config{})
	p := f.dial().logIn().query(endlessQuery)
	f.awaitWork()
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	if err := f.Shutdown(ctx); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
	if got := p.until("closed"); !strings.HasSuffix(got, "FATAL 57P01; closed") {
		t.Error(got)
	}
}
