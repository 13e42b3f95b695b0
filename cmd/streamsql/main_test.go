package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

type outcome struct {
	status   int
	out, err string
}

func runWith(t *testing.T, stdin string, args ...string) outcome {
	var out, err strings.Builder
	status := execute(t.Context(), args, console{strings.NewReader(stdin), &out, &err})
	return outcome{status, out.String(), err.String()}
}

func expect(t *testing.T, got, want outcome) {
	t.Helper()
	if got != want {
		t.Errorf("got status %d\nstdout:\n%s\nstderr:\n%s\nwant status %d\nstdout:\n%s\nstderr:\n%s",
			got.status, got.out, got.err, want.status, want.out, want.err)
	}
}

// inFolder makes the working directory a new one that has the given files.
func inFolder(t *testing.T, files map[string]string) {
	dir := t.TempDir()
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	t.Chdir(dir)
}

func TestFormats(t *testing.T) {
	const query = `SELECT * FROM (VALUES (1.50, E'a,"b"\n\x1b', TIMESTAMPTZ '2025-01-31 09:00', 'NaN'::float8), (NULL, '', NULL, 2), (10, '漢字', NULL, NULL)) v (n, s, at, n)`
	for format, want := range map[string]string{
		"csv": "n,s,at,n\n1.50,\"a,\"\"b\"\"\n\x1b\",2025-01-31 09:00:00+00,NaN\n,\"\",,2\n10.00,漢字,,\n",
		"json": `{"n":1.50,"s":"a,\"b\"\n\u001b","at":"2025-01-31T09:00:00+00:00","n_2":"NaN"}
{"n":null,"s":"","at":null,"n_2":2}
{"n":10.00,"s":"漢字","at":null,"n_2":null}
`,
		"table": `   n   |      s      |           at           |  n
-------+-------------+------------------------+-----
  1.50 | a,"b"\n\x1b | 2025-01-31 09:00:00+00 | NaN
       |             |                        |   2
 10.00 | 漢字        |                        |
(3 rows)

`,
	} {
		expect(t, runWith(t, "", "run", "--format", format, "-c", query), outcome{out: want})
	}
	expect(t, runWith(t, "", "run", "--format", "csv", "-c", `SELECT 1 AS n WHERE false`), outcome{out: "n\n"})
}

func TestErrorShowsItsLine(t *testing.T) {
	inFolder(t, map[string]string{"a.sql": "CREATE TABLE t (amount INT);\nSELECT 1 AS one;\nSELECT amuont FROM t;\nSELECT 2"})
	expect(t, runWith(t, "", "run", "--format=csv", "a.sql"), outcome{exitError, "one\n1\n", `a.sql:3: ERROR:  column "amuont" does not exist (SQLSTATE 42703)
LINE 3: SELECT amuont FROM t;
               ^
HINT:  Did you mean "amount"?
`})
}

func TestUsage(t *testing.T) {
	for _, args := range [][]string{
		{"walk"}, {"run"}, {"run", "--nope"}, {"run", "-c", "", "--format=xml"}, {"run", "-c", "", "--parallelism=0"},
		{"run", "-c", "", "--memory-limit=1024"}, {"run", "-c", "", "--memory-limit=0"}, {"run", "-c", "", "--min-free-disk=lots"},
		{"run", "-c", "", "--data="},
	} {
		if got := runWith(t, "", args...); got.status != exitUsage || got.out != "" || got.err == "" {
			t.Errorf("%q: %+v", args, got)
		}
	}
	if got := runWith(t, "", "run", filepath.Join(t.TempDir(), "missing.sql")); got.status != exitError || !strings.Contains(got.err, "missing.sql") {
		t.Errorf("%+v", got)
	}
}

func TestEnvironmentYieldsToFlags(t *testing.T) {
	t.Setenv("STREAMSQL_FORMAT", "json")
	expect(t, runWith(t, "SELECT 1 AS n", "run", "-"), outcome{out: "{\"n\":1}\n"})
	expect(t, runWith(t, "SELECT 1 AS n", "run", "-", "--format=csv"), outcome{out: "n\n1\n"})
	t.Setenv("STREAMSQL_PARALLELISM", "many")
	if got := runWith(t, "", "run", "-c", ""); got.status != exitUsage || !strings.Contains(got.err, "STREAMSQL_PARALLELISM") {
		t.Errorf("%+v", got)
	}
}

func TestMalformedRecordIsReportedAndTheRestFlowsOn(t *testing.T) {
	inFolder(t, map[string]string{"in.jsonl": "{\"n\": 1}\n{\"n\": \"two\"}\n{\"n\": 4}\n"})
	got := runWith(t, "", "run", "--format=csv", "-c", `
		CREATE STREAM s (n INT) WITH (connector = 'file', path = 'in.jsonl'); SELECT sum(n) FROM s; SELECT max(n) FROM s`)
	expect(t, got, outcome{exitRejected, "sum\n5\nmax\n4\n", `REJECTED:  in.jsonl:2: column "n": invalid input syntax for type integer: "two" (in s)
WARNING:  1 record was rejected; end the script with SELECT * FROM streamsql.rejects to list them
`})
}

func TestAllViewsSeeStdinAndLateRowsAreAWarning(t *testing.T) {
	got := runWith(t, "ts\n2025-01-01 10:00\n2025-01-01 12:00\n2025-01-01 10:30\n", "run", "--format=csv", "-c", `
		CREATE STREAM s (ts TIMESTAMP, WATERMARK FOR ts AS ts) WITH (connector = 'file', path = '-', format = 'csv');
		CREATE VIEW every_row AS SELECT count(*) FROM s;
		CREATE VIEW hourly AS SELECT count(*) FROM TUMBLE(s, ts, INTERVAL '1 hour') GROUP BY window_end;
		SELECT * FROM every_row; SELECT * FROM hourly`)
	expect(t, got, outcome{exitDone, "count\n3\ncount\n1\n1\n",
		"WARNING:  1 row came too late for any window; a longer watermark delay or allowed_lateness keeps more\n"})
}

func TestEmitChangesEndsWhenInputsHaveDrained(t *testing.T) {
	expect(t, runWith(t, "", "run", "--format=csv", "-c", `CREATE STREAM s (n INT); INSERT INTO s VALUES (1); SELECT n FROM s EMIT CHANGES`),
		outcome{out: "op,n\n+,1\n"})
	expect(t, runWith(t, "n\n1\n2\n", "run", "--format=csv", "-c", `
		CREATE STREAM s (n INT) WITH (connector = 'file', path = '-', format = 'csv'); SELECT n FROM s EMIT CHANGES`),
		outcome{out: "op,n\n+,1\n+,2\n"})
}

func TestFailedViewFailsTheRun(t *testing.T) {
	got := runWith(t, "n\n1\nx\n", "run", "-c", `
		CREATE STREAM s (n INT) WITH (connector = 'file', path = '-', format = 'csv', on_error = 'fail');
		CREATE SINK drain WITH (connector = 'blackhole') AS SELECT n FROM s`)
	if got.status != exitError || !strings.Contains(got.err, `sink "drain" has failed: stdin:3: column "n"`) {
		t.Errorf("%+v", got)
	}
}

func TestProgressLine(t *testing.T) {
	if got, want := progressLine(3000, 25e6, 100e6, 2*time.Second), " 25%  3000 records, 25 MB, 1500 records/s"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestDataOutlastsARunAndALackOfDisk(t *testing.T) {
	inFolder(t, map[string]string{"in.csv": "n\n1\n2\n"})
	t.Setenv("STREAMSQL_DATA", "my data")
	t.Setenv("STREAMSQL_FORMAT", "csv")
	expect(t, runWith(t, "", "run", "--min-free-disk=1EiB", "-c", `
		CREATE STREAM s (n INT) WITH (connector = 'file', path = 'in.csv'); CREATE VIEW v AS SELECT count(*) FROM s; TABLE v`),
		outcome{exitDone, "count\n0\n", `WARNING:  input is paused, because less disk space is free than --min-free-disk
NOTICE:  view "v" may be behind its source: too little disk is free to read more
`})
	expect(t, runWith(t, "", "run", "--min-free-disk=0", "-c", `TABLE v`), outcome{out: "count\n2\n"})
}

func TestLaterRunsWarnOfInputThatGoesNowhere(t *testing.T) {
	inFolder(t, map[string]string{"1.csv": "n\n1\n"})
	t.Setenv("STREAMSQL_DATA", "data")
	t.Setenv("STREAMSQL_FORMAT", "csv")
	expect(t, runWith(t, "", "run", "-c", `
		CREATE STREAM piped (n INT) WITH (connector = 'file', path = '-', format = 'csv'); CREATE VIEW a AS SELECT sum(n) FROM piped;
		CREATE STREAM files (n INT) WITH (connector = 'file', path = '*.csv'); CREATE VIEW b AS SELECT sum(n) FROM files`), outcome{})
	expect(t, runWith(t, "n\n5\n", "run", "-c", `TABLE a`), outcome{out: "sum\n5\n"})
	if err := os.WriteFile("2.csv", []byte("n\n2\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	expect(t, runWith(t, "n\n6\n", "run", "-c", `TABLE a; TABLE b`), outcome{exitDone, "sum\n5\nsum\n1\n",
		`WARNING:  stream "piped" has ended in an earlier run, and reads no more
WARNING:  stream "files" was read to its end in an earlier run, so what is new in 2.csv is left out
`})
}

func TestScriptThatEndsInsideATransaction(t *testing.T) {
	data := t.TempDir()
	expect(t, runWith(t, "", "run", "--data", data, "-c", `CREATE TABLE t (n INT); BEGIN`, "-c", `INSERT INTO t VALUES (1)`,
		"-c", `COMMIT; BEGIN; INSERT INTO t VALUES (2)`),
		outcome{err: "WARNING:  the script ended inside a transaction, which is rolled back\n"})
	expect(t, runWith(t, "", "run", "--data", data, "--format", "csv", "-c", `TABLE t`), outcome{out: "n\n1\n"})
}
