package server

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
)

func (s *site) start(request runRequest, headers ...string) *http.Response {
	return s.send(http.MethodPost, consoleAPI+"sql", bytes.NewReader(marshal(request)), append(headers, "Content-Type", "application/json")...)
}

func (s *site) events(response *http.Response) listener {
	return listener{s.t, bufio.NewReader(response.Body)}
}

func (s *site) run(text string) listener { return s.events(s.start(runRequest{SQL: text})) }

func done(tag string) string { return `done {"tag":"` + tag + `"` }

// rowsUntil counts the rows that are inserted, and returns the event that follows them.
func (l listener) rowsUntil() (count int, next string) {
	for {
		next = l.next()
		data, ok := strings.CutPrefix(next, "insert ")
		if !ok {
			return count, next
		}
		var rows []textRow
		must(0, json.Unmarshal([]byte(data), &rows))
		count += len(rows)
	}
}

func (s *site) hasRuns(want string) {
	s.t.Helper()
	eventually(s.t, want+" runs", func() bool {
		return s.admin.answer(`SELECT count(*) FROM pg_stat_activity WHERE application_name = 'http'`) == want
	})
}

func TestConsoleSendsValuesAsText(t *testing.T) {
	plainSite(t).run(`SET timezone = 'Asia/Tokyo';
		SELECT 9007199254740993, 1.10::numeric(30, 20), NULL, 'NULL', '', E'<b>\n', true, '\x00'::bytea, ARRAY[1, NULL], '2026-01-01 00:00Z'::timestamptz`,
	).expect("start", `notice {"message":"settings, prepared statements and cursors last until the end of this run"`, done("SET"), "start", "columns",
		`insert [["9007199254740993","1.10000000000000000000",null,"NULL","","\u003cb\u003e\n","t","\\x00","{1,NULL}","2026-01-01 09:00:00+09"]]`,
		done("SELECT 1"), "end", "closed")
}

func TestConsoleRunsUpToTheFirstError(t *testing.T) {
	s := plainSite(t)
	l := s.run("CREATE TABLE t (n INT); INSERT INTO t VALUES (1); SELECT '😀é', m FROM t; DROP TABLE t")
	l.expect(`start {"text":"CREATE TABLE t (n INT)"}`, done("CREATE TABLE"), "start", done("INSERT 0 1"), "start")
	if got := l.next(); !strings.HasPrefix(got, errorEvent("42703")) || !strings.HasSuffix(got, `"offset":64}`) {
		t.Errorf("got %s", got)
	}
	l.expect("closed")
	s.admin.gets(`SELECT n FROM t`, "1")
}

func TestConsoleRefusesAWholeRun(t *testing.T) {
	s := plainSite(t)
	for rest, code := range map[string]string{
		"SELEC 1": "42601", "COPY t FROM STDIN": "0A000", "COPY (SELECT 1) TO STDOUT": "0A000", "SELECT * FROM t EMIT CHANGES; SELECT 1": "0A000",
		strings.Repeat("SELECT 1;", maxRunStatements): "54000",
	} {
		s.run("CREATE TABLE t (n INT);"+rest).expect(errorEvent(code), "closed")
	}
	for _, size := range []int{maxRunBytes, 7 * maxRunBytes} {
		s.answers(s.start(runRequest{SQL: "CREATE TABLE t (n INT)" + strings.Repeat(" ", size)}), "413 54000 the SQL of one run can have 1 MiB")
	}
	s.posts(consoleAPI+"sql", "SELECT 1", "400 08P01 cannot read the request", "Content-Type", "application/json")
	s.admin.gets(`SHOW TABLES`, "")
}

func TestConsoleTransactionsEndWithTheirRun(t *testing.T) {
	s := plainSite(t)
	s.admin.does(`CREATE TABLE t (n INT)`)
	const begin = "BEGIN; INSERT INTO t VALUES (1);"
	s.tells(s.start(runRequest{SQL: begin}), `"inTransaction":true`, "the run ended within a transaction")
	s.tells(s.start(runRequest{SQL: begin + "SELECT * FROM t", Live: true}), "a live query would keep the transaction from ending")
	s.hasRuns("0")
	s.admin.gets(`SELECT count(*) FROM t`, "0")
	s.tells(s.start(runRequest{SQL: begin + "COMMIT"}), "event: end")
	s.admin.gets(`SELECT count(*) FROM t`, "1")
}

func TestConsoleCutsResults(t *testing.T) {
	s := plainSite(t)
	for _, c := range []struct {
		query       string
		least, most int
		cut         bool
	}{
		{"SELECT generate_series(1, 10000)", maxResultRows, maxResultRows, false},
		{"SELECT * FROM generate_series(1, 1000000000000)", maxResultRows, maxResultRows, true},
		{"SELECT repeat('x', 60000) FROM generate_series(1, 300)", 270, 280, true},
	} {
		l := s.run(c.query)
		l.expect("start", "columns")
		if count, next := l.rowsUntil(); count < c.least || count > c.most || !strings.Contains(next, fmt.Sprintf(`"cut":%t`, c.cut)) {
			t.Errorf("%s: got %d rows and %s", c.query, count, next)
		}
	}
	s.run(`SELECT 'x' || repeat('é', 50000)`).expect("start", "columns", `insert [["x`+strings.Repeat("é", maxValueBytes/2-1)+`… (cut; 100001 bytes in all)"]]`)
}

func TestConsoleFollowsChanges(t *testing.T) {
	s := plainSite(t)
	s.admin.does(`CREATE TABLE t (k TEXT PRIMARY KEY, n INT)`, `INSERT INTO t VALUES ('a', 1), ('b', 0)`)
	const query = "SELECT k, n FROM t ORDER BY n DESC LIMIT 1"
	var listeners []listener
	for _, request := range []runRequest{{SQL: query, Live: true}, {SQL: query + " EMIT CHANGES"}} {
		l := s.events(s.start(request))
		l.expect("start")
		if got := l.next(); !strings.Contains(got, `[{"name":"k"`) || !strings.Contains(got, `"order":[{"column":1,"descending":true,"nullsFirst":true}],"live":true,"appendOnly":false`) {
			t.Errorf("got %s", got)
		}
		l.expect(`insert [["a","1"]]`, "step")
		listeners = append(listeners, l)
	}
	s.admin.does(`UPDATE t SET n = 2 WHERE k = 'b'`)
	for _, l := range listeners {
		l.expect(`delete [["a","1"]]`, `insert [["b","2"]]`, "step")
	}
	must(0, s.server.Shutdown(context.WithoutCancel(t.Context()))) // it does not wait for them
	for _, l := range listeners {
		l.expect(errorEvent("57P01"), "closed")
	}
}

func TestConsoleKnowsAPreparedLiveQuery(t *testing.T) {
	s := plainSite(t)
	s.admin.does(`CREATE TABLE t (n INT)`, `INSERT INTO t VALUES (1)`)
	const prepare = "PREPARE p AS SELECT n FROM t ORDER BY n DESC EMIT CHANGES;"
	s.run(prepare+"EXECUTE p; DROP TABLE t").expect(errorEvent("0A000"), "closed")
	s.tells(s.start(runRequest{SQL: prepare + "BEGIN; EXECUTE p"}), "a live query would keep the transaction from ending")

	l := s.run(prepare + "EXECUTE p")
	l.expect("start", "notice", done("PREPARE"), "start")
	if got := l.next(); !strings.Contains(got, `"order":[{"column":0,"descending":true,"nullsFirst":true}],"live":true`) {
		t.Errorf("got %s", got)
	}
	l.expect(`insert [["1"]]`, "step")
}

func TestConsoleRunsEndWithTheirConnection(t *testing.T) {
	s := plainSite(t)
	s.admin.does(`CREATE STREAM s (n INT)`)
	const long = "SELECT count(*) FROM generate_series(1, 1000000000000); INSERT INTO s VALUES (1)"
	for _, text := range []string{"SELECT * FROM s EMIT CHANGES", long} {
		response := s.start(runRequest{SQL: text})
		s.events(response).expect("start", "columns")
		s.hasRuns("1")
		must(0, response.Body.Close())
		s.hasRuns("0")
	}
	l := s.run(long)
	l.expect("start", "columns")
	s.admin.gets(`SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE application_name = 'http'`, "true")
	l.expect(errorEvent("57014"), "closed")
	s.admin.gets(`SELECT count(*) FROM s`, "0")
}

func TestConsoleDoesNotRepeatPasswords(t *testing.T) {
	s := plainSite(t)
	if got := s.tells(s.start(runRequest{SQL: `CREATE SECRET s AS 'sesame'`}), `"tag":"CREATE SECRET"`); strings.Contains(got, "sesame") {
		t.Errorf("got %s", got)
	}
}
