package main

import (
	"bufio"
	"context"
	"io"
	"net"
	"os"
	"strings"
	"testing"

	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/internal/builtin"
	"github.com/streamsql/streamsql/internal/engine"
	"github.com/streamsql/streamsql/server"
)

func TestShellRunsPipedInputAsAScript(t *testing.T) {
	got := runWith(t, "\uFEFFCREATE TABLE t (k TEXT PRIMARY KEY,\r\n n INT);\r\n"+
		"COPY t FROM STDIN;\r\na;\t1\r\nb\\nc\t\\N\r\n\\.\r\n"+
		"\\pset null -\nSELECT * FROM t ORDER BY k;\n\\x\nSELECT count(*) FROM t \\g\n"+
		"COPY (SELECT n FROM t WHERE n > 0) TO STDOUT")
	expect(t, got, outcome{out: ` k  | n
----+---
 a; | 1
 b +| -
 c  |
(2 rows)

-[ RECORD 1 ]
count | 2

1
`})
	expect(t, runWith(t, "SELECT 1 AS n;\nexit\nSELECT 2;", "shell", "--format=csv"), outcome{out: "n\n1\n"})
	expect(t, runWith(t, `\copy (SELECT 1) TO pstdout`), outcome{out: "1\n"})
	expect(t, runWith(t, "BEGIN;"), outcome{err: "WARNING:  the input ended inside a transaction, which is rolled back\n"})
}

func TestEmbeddedShellIgnoresTheSettingsForServers(t *testing.T) {
	for name, value := range map[string]string{
		"PGHOST": "/nowhere", "PGSSLMODE": "verify-full", "PGCHANNELBINDING": "require", "PGREQUIREAUTH": "scram-sha-256", "PGOPTIONS": "wrong",
	} {
		t.Setenv(name, value)
	}
	expect(t, runWith(t, "SELECT 1 AS n", "--format=csv"), outcome{out: "n\n1\n"})
}

func TestShellStopsAtTheFirstError(t *testing.T) {
	got := runWith(t, "CREATE TABLE t (amount INT);\nCOPY t FROM STDIN;\n1\n\\.\nSELECT 1 AS one;\nSELECT\n'漢é', amuont FROM t;\nSELECT 2", "--format=csv")
	expect(t, got, outcome{exitError, "one\n1\n", `stdin:7: ERROR:  column "amuont" does not exist (SQLSTATE 42703)
LINE 7: '漢é', amuont FROM t;
               ^
HINT:  Did you mean "amount"?
`})
	for script, want := range map[string]string{
		`\nope`:               `there is no command \nope`,
		`\x maybe`:            "on, off or auto",
		`\d a b`:              "one name",
		`\d missing`:          `"missing" does not exist`,
		`\copy t`:             "FROM or TO",
		`\copy t from pstdin`: "pstdin is not supported",
		"\xff\xfeS\x00":       "looks like UTF-16 text",
		"/* SELECT 1;":        "unterminated /* comment",
		"SELECT '\x00';":      "zero byte",
		"CREATE TABLE t (n INT); COPY t FROM STDIN;\nx\n" + strings.Repeat("1\n", 1<<20): "invalid input syntax",
	} {
		if got := runWith(t, script); got.status != exitError || got.out != "" || !strings.Contains(got.err, want) {
			t.Errorf("%.50q: %+v", script, got)
		}
	}
}

func TestRunNamesAScriptThatIsNotText(t *testing.T) {
	expect(t, runWith(t, "\x1f\x8b\x08", "run", "-"), outcome{exitError, "", "ERROR:  -: the script looks like gzip compression; it must be plain text in UTF-8\n"})
}

func TestShellPrintsAsRunDoes(t *testing.T) {
	const script = `SET TIME ZONE 'Asia/Tokyo';
		SELECT 1.50 AS n, E'a,"b"\x1b' AS s, '' AS e, NULL::int AS n, true, 'NaN'::float8, TIMESTAMPTZ '2025-01-31 09:00', DATE '2025-01-31',
			'{"a": [1]}'::jsonb, ARRAY['a b', NULL], ARRAY[ARRAY[1], ARRAY[2]], ARRAY[]::int[], ARRAY[TIMESTAMP '2025-01-31 09:00'];
		CREATE STREAM s (n INT) WITH (connector = 'file', path = '-', format = 'csv');
		CREATE VIEW a AS SELECT sum(n) FROM s; CREATE VIEW b AS SELECT max(n) FROM s; TABLE a; SELECT * FROM b EMIT CHANGES`
	for _, format := range []string{"table", "csv", "json"} {
		want := runWith(t, "n\n1\nx\n2\n", "run", "--format", format, "-c", script)
		if want.status != exitRejected {
			t.Fatalf("%+v", want)
		}
		expect(t, runWith(t, "n\n1\nx\n2\n", "--format", format, "-c", script), want)
	}
}

func TestShellDescribes(t *testing.T) {
	got := runWith(t, `CREATE STREAM clicks (n INT); CREATE TABLE "Pages" (page TEXT PRIMARY KEY); CREATE SCHEMA web;
		CREATE VIEW web.counts AS SELECT count(*) FROM clicks; CREATE SINK drain WITH (connector = 'blackhole') AS TABLE clicks;
		CREATE FUNCTION twice(n INT) RETURNS INT RETURN 2 * n;
		\d
		\d C*
		\d "Pages"
		\ds public.*
		\dt
		\dv web.*
		\dk
		\df
		\dn w*
		\l`, "--format=csv")
	expect(t, got, outcome{out: `name,kind
Pages,table
clicks,stream
drain,sink
web.counts,view
name,kind
clicks,stream
web.counts,view
name,type,details
page,text,"key, not null"
name,kind
clicks,stream
name,kind
Pages,table
name,kind
web.counts,view
name,kind
drain,sink
name,parameters,result
twice,integer,integer
name
web
name
streamsql
`})
}

func TestShellIncludesFiles(t *testing.T) {
	inFolder(t, map[string]string{"loop.sql": `\i loop.sql`, "b.sql": "SELECT 'outer' AS b"})
	for name, text := range map[string]string{"a": "\\i b.sql\n\\ir b.sql\n\\i c.sql\n", "b": "SELECT 'inner' AS b", "c": "\n\nSELECT 1 / 0;"} {
		if err := os.MkdirAll("my sql", 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile("my sql/"+name+".sql", []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if got := runWith(t, `\i 'my sql/a.sql'`, "--format=csv"); got.status != exitError || got.out != "b\nouter\nb\ninner\n" ||
		!strings.HasPrefix(got.err, "my sql/c.sql:3: ERROR:  division by zero") {
		t.Errorf("%+v", got)
	}
	expect(t, runWith(t, `\i loop.sql`), outcome{exitError, "", "loop.sql:1: ERROR:  files include each other more than 16 deep\n"})
}

func TestShellCopiesFiles(t *testing.T) {
	inFolder(t, map[string]string{"in to.csv": "n\n1\n2\n", "kept": "old"})
	got := runWith(t, "4\n", "--format=csv", "-c", `CREATE TABLE t (n INT);
		\copy t (n) from 'in to.csv' with (format csv, header)
		\copy (SELECT 10 * n FROM t) TO out.bin (FORMAT binary);
		\copy t from out.bin (format binary)
		COPY t FROM STDIN; SELECT sum(n) FROM t;`, "-c", `\copy missing to kept`)
	if kept, _ := os.ReadFile("kept"); got.status != exitError || got.out != "sum\n37\n" || string(kept) != "old" {
		t.Errorf("%+v, and the file has %q", got, kept)
	}
}

func TestShellLetsSinksDrain(t *testing.T) {
	inFolder(t, map[string]string{"in.csv": "n\n1\n2\n"})
	expect(t, runWith(t, `CREATE STREAM s (n INT) WITH (connector = 'file', path = 'in.csv');
		CREATE SINK drain WITH (connector = 'blackhole') AS TABLE s; CREATE VIEW v AS SELECT sum(n) FROM s;`, "--data", "data"), outcome{})
	if err := os.Remove("in.csv"); err != nil {
		t.Fatal(err)
	}
	if got := runWith(t, "TABLE v", "--data", "data", "--format=csv"); got.out != "sum\n3\n" {
		t.Errorf("%+v", got)
	}
}

func TestShellUsage(t *testing.T) {
	for want, args := range map[string][]string{
		`did you mean "serve"?`:   {"serv"},
		`"streamsql run a.sql"`:   {"a.sql"},
		"host:port":               {"shell", "localhost"},
		"argument is not an addr": {"ana:hidden@db"},
		"one URL":                 {"127.0.0.1:0", "SELECT 1"},
		"cannot go with a URL":    {"--data", "d", "127.0.0.1:0"},
		"table, csv or json":      {"--format=xml"},
	} {
		if got := runWith(t, "", args...); got.status != exitUsage || !strings.Contains(got.err, want) || strings.Contains(got.err, "hidden") {
			t.Errorf("%q: %+v", args, got)
		}
	}
}

// cuttable is a listener that remembers its connections.
type cuttable struct {
	net.Listener
	accepted chan net.Conn
}

func (l cuttable) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err == nil {
		l.accepted <- conn
	}
	return conn, err
}

// serveEmpty returns the address of a new server, and a function that cuts its connections.
func serveEmpty(t *testing.T) (address string, cut func()) {
	e, err := engine.Open(engine.Config{Tuning: exec.DefaultTuning(1), Connectors: builtin.Connectors()})
	if err != nil {
		t.Fatal(err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	s, l := server.New(e, server.Config{}), cuttable{listener, make(chan net.Conn, 1000)}
	go func() { _ = s.Serve(l) }()
	t.Cleanup(func() {
		_ = s.Shutdown(context.Background())
		_ = e.Close()
	})
	return l.Addr().String(), func() {
		for range len(l.accepted) {
			_ = (<-l.accepted).Close()
		}
	}
}

func TestShellFollowsARemoteQuery(t *testing.T) {
	address, cut := serveEmpty(t)
	expect(t, runWith(t, "CREATE STREAM s (n INT); INSERT INTO s VALUES (1)", address), outcome{})
	follow := func(ctx context.Context, want ...string) (next func(string), end func() outcome) {
		in, script := io.Pipe()
		out, printed := io.Pipe()
		var stderr strings.Builder
		status, lines := make(chan int), bufio.NewReader(out)
		go func() { status <- execute(ctx, []string{address, "--format=csv"}, console{in, printed, &stderr}) }()
		t.Cleanup(func() { _ = script.Close() })
		// The input stays open, so the statement runs as it arrives or never.
		_, _ = io.WriteString(script, "SELECT n FROM s EMIT CHANGES;\n")
		next = func(want string) {
			if got, err := lines.ReadString('\n'); got != want+"\n" {
				t.Fatalf("got %q, %v, want %q", got, err, want)
			}
		}
		for _, line := range want {
			next(line)
		}
		return next, func() outcome { return outcome{status: <-status, err: stderr.String()} }
	}

	ctx, interrupt := context.WithCancel(t.Context())
	next, end := follow(ctx, "op,n", "+,1")
	expect(t, runWith(t, "", address, "-c", "INSERT INTO s VALUES (2)"), outcome{})
	next("+,2")
	interrupt()
	expect(t, end(), outcome{status: exitError, err: "ERROR:  interrupted\n"})

	_, end = follow(t.Context(), "op,n", "+,1", "+,2")
	cut()
	if got := end(); got.status != exitError || !strings.Contains(got.err, "the connection to the server was lost") {
		t.Errorf("%+v", got)
	}
}
