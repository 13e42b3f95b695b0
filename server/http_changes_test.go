package server

import (
	"context"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/streamsql/streamsql/internal/engine"
)

func TestChangesAsEvents(t *testing.T) {
	s := plainSite(t)
	s.admin.does(`CREATE STREAM s (page TEXT)`, `CREATE VIEW hits AS SELECT page, count(*) AS n FROM s GROUP BY page`)
	const begin = `snapshot_begin {"columns":[{"name":"page","type":"text"},{"name":"n","type":"bigint"}]}`
	first := s.listen("/v1/views/hits/changes")
	first.expect(begin, "snapshot_end {}")
	s.admin.does(`INSERT INTO s VALUES ('a')`)
	first.expect(`insert {"page":"a","n":1}`, "step_end {}")
	second := s.listen("/v1/views/hits/changes", "Last-Event-ID", "7")
	second.expect(begin, `insert {"page":"a","n":1}`, "snapshot_end {}")
	s.admin.does(`INSERT INTO s VALUES ('a')`, `FLUSH`, `DROP VIEW hits`)
	for _, l := range []listener{first, second} {
		l.expect(`delete {"page":"a","n":1}`, `insert {"page":"a","n":2}`, "step_end {}", errorEvent("42P01"), "closed")
	}
	s.answers(s.send(http.MethodGet, "/v1/views/hits/changes", nil, "Accept", eventStream), "404 42P01")
	s.answers(s.send(http.MethodGet, "/v1/streams/s/changes?limit=1", nil), "400 22023")
	s.listen("/v1/streams/s/changes?heartbeat=10ms").expect("snapshot_begin", "insert", "insert", "snapshot_end", ":", ":")
	s.admin.gets(`SELECT query FROM pg_stat_activity WHERE application_name = 'http' AND query LIKE '%streams%' LIMIT 1`, "GET /v1/streams/s/changes")
}

func TestTextStaysText(t *testing.T) {
	s := plainSite(t)
	s.admin.does("CREATE TABLE t (\"a\n\nb\" TEXT PRIMARY KEY, j JSON, at TIMESTAMPTZ)",
		`INSERT INTO t VALUES (E'\n\nevent: end\r', E'{\r\n\r\n"k":\n1}', '1970-01-01 00:00:01Z')`)
	s.listen("/v1/tables/t/changes?timestamp_format=epoch_millis").expect(
		`snapshot_begin {"columns":[{"name":"a\n\nb"`, `insert {"a\n\nb":"\n\nevent: end\r","j":{    "k": 1},"at":1000}`, "snapshot_end")
}

func TestEventsThatEnd(t *testing.T) {
	s := plainSite(t)
	s.admin.does(`CREATE STREAM g (n BIGINT METADATA FROM 'offset') WITH (connector = 'generator', rows = 1)`)
	l := s.listen("/v1/streams/g/changes")
	for event := l.next(); event != "id: end end {}"; event = l.next() {
		if event == "closed" {
			t.Fatal("there was no end")
		}
	}
	l.expect("closed")
	s.answers(s.send(http.MethodGet, "/v1/streams/g/changes", nil, "Last-Event-ID", "end"), "204")
}

func TestASlowListenerIsEnded(t *testing.T) {
	const flood = `INSERT INTO s SELECT repeat('x', 1000) FROM generate_series(1, 500)`
	s := newSite(t, engine.Config{MemoryLimit: 16 << 20}, Config{}, HTTPConfig{})
	s.admin.does(`CREATE STREAM s (note TEXT)`, `CREATE VIEW v AS SELECT count(*) FROM s`)
	l := s.listen("/v1/streams/s/changes")
	for range 60 {
		s.admin.does(flood)
	}
	s.admin.gets(`TABLE v`, "30000")
	all := string(must(io.ReadAll(l)))
	if end := all[max(0, len(all)-300):]; !strings.Contains(end, "event: error\ndata: "+`{"error":{"sqlstate":"53400"`) {
		t.Errorf("it ends with %s", end)
	}

	s = newSite(t, engine.Config{}, Config{WriteTimeout: 100 * time.Millisecond}, HTTPConfig{})
	s.admin.does(`CREATE STREAM s (note TEXT)`)
	s.listen("/v1/streams/s/changes")
	eventually(t, "the listener is gone", func() bool { s.admin.does(flood); return len(s.server.visitors()) == 0 })
}

func TestAListenerThatLeaves(t *testing.T) {
	s := plainSite(t)
	s.admin.does(`CREATE STREAM s (n INT)`)
	must(0, s.send(http.MethodGet, "/v1/streams/s/changes", nil).Body.Close())
	eventually(t, "its session is closed", func() bool { return len(s.server.visitors()) == 0 })
}

func TestHTTPDrains(t *testing.T) {
	s := plainSite(t)
	s.admin.does(`CREATE STREAM s (n INT)`)
	l := s.listen("/v1/streams/s/changes")
	l.expect("snapshot_begin", "snapshot_end")
	const body = `{"n":1}`
	prompt, promptAnswer := s.upload(len(body))
	_, tardyAnswer := s.upload(len(body))
	s.answers(s.send(http.MethodGet, "/readyz", nil), "200 ok")

	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	go func() { _ = s.server.Shutdown(ctx) }()
	l.expect(errorEvent("57P01"), "closed")
	s.posts(rowsOfS, body, "503 57P03")
	s.listen("/v1/streams/s/changes", "Accept", eventStream).expect(errorEvent("57P03"), "closed")
	s.answers(s.send(http.MethodGet, "/readyz", nil), "503 not ready")
	s.answers(s.send(http.MethodGet, "/healthz", nil), "200 ok")

	must(io.WriteString(prompt, body))
	if got := promptAnswer(); got != `200 {"rows":1}` {
		t.Errorf("got %s", got)
	}
	if interrupt(); !strings.HasPrefix(tardyAnswer(), "503 57P01") {
		t.Error("the other upload is not told of the shutdown")
	}
}
