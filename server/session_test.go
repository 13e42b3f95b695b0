package server

import (
	"fmt"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/streamsql/streamsql/internal/engine"
)

// says sends a simple query, and expects all of its answer.
func (p *peer) says(text, want string) {
	p.t.Helper()
	if got := p.query(text).until("ready"); got != want {
		p.t.Fatalf("%s\n got %s\nwant %s", text, got, want)
	}
}

// awaitActivity waits until another session is in a state with a statement.
func awaitActivity(t *testing.T, watcher *pgx.Conn, of *peer, state, query string) {
	t.Helper()
	eventually(t, query+" is "+state, func() (found bool) {
		must(0, watcher.QueryRow(t.Context(), `SELECT count(*) = 1 FROM pg_stat_activity WHERE pid = $1 AND state = $2 AND query = $3`,
			of.key.ProcessID, state, query).Scan(&found))
		return found
	})
}

func TestSettingsFollowTransactions(t *testing.T) {
	p := newFixture(t, Config{}).dial().logIn("application_name", "first", "client_encoding", "'utf-8'", "options", "-c app.id=7")
	p.says(`SET application_name = second`, "SET; application_name=second; ready I")
	p.says(`SET application_name = second`, "SET; ready I")
	p.says(`SET application_name = undone; FETCH nothing`, "SET; ERROR 34000 at 38; ready I")
	p.says(`BEGIN; SET LOCAL application_name = third`, "BEGIN; SET; application_name=third; ready T")
	p.says(`COMMIT`, "COMMIT; application_name=second; ready I")
	p.says(`SET app.id = 8; RESET ALL; SHOW app.id`, "SET; RESET; columns app.id:25; row 7; SHOW; application_name=first; ready I")
	p.says(`CREATE SCHEMA s; SET search_path = s; CREATE VIEW v AS SELECT 1; RESET search_path; DROP VIEW s.v`,
		"CREATE SCHEMA; SET; CREATE VIEW; RESET; DROP VIEW; ready I")
	p.says(`SET client_min_messages = warning; DROP TABLE IF EXISTS t`, "SET; DROP TABLE; ready I")
	p.says(`COMMIT; START TRANSACTION; BEGIN; END`, "WARNING 25P01; COMMIT; START TRANSACTION; WARNING 25001; BEGIN; COMMIT; ready I")
	p.says(`SET client_min_messages = error; COMMIT`, "SET; COMMIT; ready I")

	p.run(`CREATE STREAM log (n INT)`)
	p.says(`SET SESSION CHARACTERISTICS AS TRANSACTION ISOLATION LEVEL SERIALIZABLE, READ ONLY`, "SET; default_transaction_read_only=on; ready I")
	for _, write := range []string{`DROP STREAM log`, `INSERT INTO log VALUES (1)`, `COPY log FROM STDIN`, `COPY (INSERT INTO log VALUES (1) RETURNING n) TO STDOUT`} {
		p.says(write, "ERROR 25006; ready I")
	}
	p.says(`BEGIN READ WRITE; SELECT current_setting('transaction_isolation') i, current_setting('transaction_read_only') r; END`,
		"BEGIN; columns i:25 r:25; row serializable off; SELECT 1; COMMIT; ready I")
	p.says(`DISCARD ALL`, "DISCARD ALL; default_transaction_read_only=off; ready I")
}

func TestFetchGetsTheChangesOfItsGroup(t *testing.T) {
	p := newFixture(t, Config{}).dial().logIn()
	p.run(`CREATE TABLE t (n INT)`).run(`DECLARE c CURSOR WITH HOLD FOR SELECT n FROM t EMIT CHANGES`)
	p.says(`INSERT INTO t VALUES (1); FETCH 9 c`, "INSERT 0 1; columns op:25 n:23; row + 1; FETCH 1; ready I")
}

func TestPortalThatEndsItsTransactionIsFreed(t *testing.T) {
	p := newFixture(t, Config{}).dial().logIn().run(`BEGIN`)
	p.send(&pgproto3.Parse{Query: `COMMIT`}, &pgproto3.Bind{DestinationPortal: "p"}, &pgproto3.Execute{Portal: "p"}, &pgproto3.Sync{}).
		expect("ParseComplete; BindComplete; COMMIT; ready I")
	p.says(`SELECT bytes FROM streamsql.storage WHERE name = 'streamsql.queries'`, "columns bytes:20; SELECT 0; ready I")
}

func TestCursorsOverTheWire(t *testing.T) {
	p := newFixture(t, Config{}).dial().logIn()
	p.run(`BEGIN; DECLARE held BINARY CURSOR WITH HOLD FOR SELECT generate_series(1, 9)::int2 n; DECLARE plain CURSOR FOR SELECT 1; COMMIT`)
	p.run(`BEGIN; DECLARE undone CURSOR WITH HOLD FOR SELECT 1; MOVE held; ROLLBACK`)
	p.says(`SELECT name FROM pg_cursors`, "columns name:25; row held; SELECT 1; ready I")
	p.says(`FETCH held`, `columns n:21b; row \x00\x02; FETCH 1; ready I`)
	p.says(`MOVE 0 held; MOVE 2 held`, "MOVE 1; MOVE 2; ready I")
	// A cursor is a portal, and the formats of Bind override BINARY.
	p.send(&pgproto3.Execute{Portal: "held", MaxRows: 1}, &pgproto3.Parse{Query: `FETCH 2 held`}, &pgproto3.Bind{}, &pgproto3.Execute{MaxRows: 1}, &pgproto3.Sync{}).
		expect(`row \x00\x05; PortalSuspended; ParseComplete; BindComplete; row 6; PortalSuspended; ready I`)
	p.says(`MOVE ALL held; CLOSE held`, "MOVE 2; CLOSE CURSOR; ready I")

	// And a portal is a cursor.
	p.run(`BEGIN`).send(&pgproto3.Parse{Query: `SELECT generate_series(1, $1::int) n`},
		&pgproto3.Bind{DestinationPortal: "bound", Parameters: [][]byte{[]byte("2")}},
		&pgproto3.Parse{Query: `DECLARE declared CURSOR FOR SELECT $1::int + 1 n`}, &pgproto3.Bind{Parameters: [][]byte{[]byte("4")}}, &pgproto3.Execute{},
		&pgproto3.Parse{Query: `FETCH bound`}, &pgproto3.Bind{DestinationPortal: "later"}, &pgproto3.Sync{}).until("ready")
	p.says(`FETCH ALL bound; FETCH declared`, "columns n:23; row 1; row 2; FETCH 2; columns n:23; row 5; FETCH 1; ready T")
	p.says(`SELECT missing`, "ERROR 42703 at 8; ready E")
	p.send(&pgproto3.Execute{Portal: "bound"}, &pgproto3.Sync{}).expect("ERROR 25P02; ready E")
	p.run(`ROLLBACK`).send(&pgproto3.Execute{Portal: "later"}, &pgproto3.Sync{}).expect("ERROR 34000; ready I")

	p.send(&pgproto3.Parse{Name: "again", Query: `EXECUTE again`}, &pgproto3.Sync{}).until("ready")
	p.says(`EXECUTE again`, "ERROR 54001; ready I")
}

func TestFetchWaitsOnlyForItsFirstChange(t *testing.T) {
	f := newFixture(t, Config{})
	p, other := f.dial().logIn(), f.pgx(pgx.QueryExecModeExec)
	p.run(`CREATE STREAM s (n INT)`).run(`DECLARE c CURSOR WITH HOLD FOR SELECT n FROM s EMIT CHANGES`)
	p.run(`SET fetch_timeout = 1`).says(`FETCH 100 c`, "columns op:25 n:23; FETCH 0; ready I")
	p.run(`INSERT INTO s VALUES (7)`).says(`FETCH 100 c`, "columns op:25 n:23; row + 7; FETCH 1; ready I")
	p.run(`SET fetch_timeout = 0`)
	p.query(`FETCH 100 c`)
	awaitActivity(t, other, p, "active", `FETCH 100 c`)
	must(other.Exec(t.Context(), `INSERT INTO s VALUES (1), (1)`))
	p.expect("columns op:25 n:23; row + 1; row + 1; FETCH 2; ready I")

	// A wait that is given up loses nothing.
	p.query(`FETCH ALL c`)
	awaitActivity(t, other, p, "active", `FETCH ALL c`)
	must(other.Exec(t.Context(), `SELECT pg_cancel_backend($1)`, p.key.ProcessID))
	if got := p.until("ready"); !strings.HasSuffix(got, "ERROR 57014; ready I") {
		t.Fatal(got)
	}
	must(other.Exec(t.Context(), `INSERT INTO s VALUES (2)`))
	p.says(`FETCH ALL c`, "columns op:25 n:23; row + 2; FETCH 1; ready I")
}

func TestLongStatementsCanBeCanceled(t *testing.T) {
	f := newFixture(t, Config{})
	p, other := f.dial().logIn(), f.pgx(pgx.QueryExecModeExec)
	p.run(`CREATE TABLE t (n INT PRIMARY KEY); INSERT INTO t SELECT generate_series(1, 5000)`)
	p.run(`DECLARE c CURSOR WITH HOLD FOR SELECT n FROM t ORDER BY n`).run(`MOVE c`)
	for _, statement := range []string{
		endlessQuery,
		`SELECT pg_sleep(1e9)`,
		`SELECT 1 FROM pg_sleep('infinity')`,
		`SELECT sum(a.n::int8 * b.n % c.n) FROM t a, t b, t c`,
		`SELECT a.n FROM t a, t b, t c ORDER BY a.n::int8 * b.n % c.n LIMIT 1`,
		`UPDATE t SET n = n WHERE pg_sleep(1e9) IS NULL`,
		`INSERT INTO t SELECT 0 FROM pg_sleep(1e9)`,
	} {
		p.query(statement)
		awaitActivity(t, other, p, "active", statement)
		must(other.Exec(t.Context(), `SELECT pg_cancel_backend($1)`, p.key.ProcessID))
		if got := p.until("ready"); !strings.HasSuffix(got, "ERROR 57014; ready I") {
			t.Fatalf("%s: %s", statement, got)
		}
	}
	p.says(`MOVE ALL c`, "MOVE 4999; ready I")
}

func TestInterruptionsSayWhy(t *testing.T) {
	f := newFixture(t, Config{})
	p, conn := f.dial().logIn(), f.pgx(pgx.QueryExecModeSimpleProtocol)
	fails := func(statements, want string) {
		t.Helper()
		if _, err := conn.Exec(t.Context(), statements); !strings.Contains(fmt.Sprint(err), want) {
			t.Fatalf("%s: got %v, want %s", statements, err, want)
		}
	}
	fails(`SET statement_timeout = 1; SELECT pg_sleep(1e9)`, "due to statement timeout (SQLSTATE 57014)")
	fails(`SELECT pg_cancel_backend(pg_backend_pid())`, "due to user request (SQLSTATE 57014)")

	const holder = `UPDATE t SET n = n WHERE pg_sleep(1e9) IS NULL`
	p.run(`CREATE TABLE t (n INT PRIMARY KEY); INSERT INTO t VALUES (1)`).query(holder)
	must(conn.Exec(t.Context(), `SET lock_timeout = 1`))
	eventually(t, "a write finds the table locked", func() bool {
		_, err := conn.Exec(t.Context(), `DELETE FROM t WHERE n = 0`)
		return strings.Contains(fmt.Sprint(err), "due to lock timeout (SQLSTATE 55P03)")
	})
	must(conn.Exec(t.Context(), `SELECT pg_terminate_backend($1)`, p.key.ProcessID))
	if got := p.until("closed"); !strings.HasSuffix(got, "FATAL 57P01; closed") {
		t.Fatal(got)
	}
}

func TestActivityShowsNoSecret(t *testing.T) {
	f := newFixture(t, Config{})
	p, watcher := f.dial().logIn().run(`CREATE SECRET s AS 'hush'`), f.pgx(pgx.QueryExecModeExec)
	awaitActivity(t, watcher, p, "idle", `CREATE SECRET s AS '********'`)
	p.run(`BEGIN`).query(`FETCH nothing`).until("ready")
	awaitActivity(t, watcher, p, "idle in transaction (aborted)", `FETCH nothing`)
}

func TestOnlyAdminsOverseeOtherUsers(t *testing.T) {
	g := newGuarded(t, engine.Config{}, Config{})
	must(0, g.engine.EnsureAdmin(t.Context(), "boss", "b"))
	boss := g.as("boss", "b").does(`CREATE USER ann PASSWORD 'a'`)
	ann, again := g.as("ann", "a"), g.as("ann", "a").does(`SELECT 'mine'`)
	about := func(what string, v *visitor) string {
		return fmt.Sprintf(`SELECT %s FROM pg_stat_activity WHERE pid = %d`, what, v.PgConn().PID())
	}
	ann.gets(`SELECT current_user, current_setting('is_superuser')`, "ann off")
	ann.gets(about("usename, state, query", boss), "boss <nil> <insufficient privilege>")
	ann.gets(about("pg_cancel_backend(pid)", boss), "42501")
	ann.gets(about("pg_terminate_backend(pid)", boss), "42501")
	ann.gets(about("query, pg_cancel_backend(pid)", again), "SELECT 'mine' true")
	boss.gets(about("client_addr::text, pg_terminate_backend(pid)", again), "127.0.0.1 true")
	eventually(t, "the session is gone", func() bool { return boss.answer(about("pid", again)) == "" })
}
