package server

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/streamsql/streamsql/internal/engine"
	"github.com/streamsql/streamsql/internal/ingest"
)

const rowsOfS = "/v1/streams/s/rows"

func gzipped(text string) string {
	var out bytes.Buffer
	w := must(gzip.NewWriterLevel(&out, gzip.BestSpeed))
	must(io.WriteString(w, text))
	must(0, w.Close())
	return out.String()
}

func TestIngestFormats(t *testing.T) {
	s := plainSite(t)
	const lines = `{"n":1,"full_name":"a,\"b\\"}` + "\n" + `{"N":2, "full\u005fname":"é"}`
	for _, c := range []struct{ query, contentType, body string }{
		{"", "application/x-ndjson", lines},
		{"", "application/x-www-form-urlencoded", lines + "\r\n\r\n"},
		{"", "", gzipped(lines)},
		{"", "application/cloudevents+json", "\ufeff[\n {\n  \"n\": 1,\n  \"full_name\": \"a,\\\"b\\\\\"\n },\n {\"n\": 2, \"full_name\": \"é\"}\n]"},
		{"?unknown_fields=ignore", "", `[{"x":{"n":[7,{"y":"}"}],"z":0},"n":1,"full_name":"a,\"b\\"},{"n":2,"full_name":"é"}]`},
		{"", "text/csv", "n,full_name\n1,\"a,\"\"b\\\"\n2,é"},
		{"", "", "Full Name;N\r\n\"a,\"\"b\\\";1\r\né;2\r\n"},
		{"?unknown_fields=ignore", "text/csv; charset=windows-1252", "n,x,full_name\n1,,\"a,\"\"b\\\"\n2,,\xe9\n"},
		{"?format=csv&header=false&delimiter=|", "application/vnd.ms-excel", "1|\"a,\"\"b\\\"|7\n2|é|7\n"},
	} {
		s.admin.does(`DROP STREAM IF EXISTS s`, `CREATE STREAM s (n INT, full_name TEXT, d INT DEFAULT 7, twice INT AS (2 * n))`)
		s.posts(rowsOfS+c.query, c.body, `200 {"rows":2}`, "Content-Type", c.contentType)
		s.admin.gets(`SELECT * FROM s ORDER BY n`, `1 a,"b\ 7 2; 2 é 7 4`)
	}
}

func TestIngestFillsInAsInsertDoes(t *testing.T) {
	s := plainSite(t)
	s.admin.does(`CREATE SCHEMA app`, `CREATE STREAM app."My S" (n INT, d INT DEFAULT 7, at TIMESTAMPTZ)`)
	const path = "/v1/streams/app.%22My%20S%22/rows"
	s.posts(path, `[{"n":1},{"n":2,"d":null},{"n":3,"d":4}]`, `200 {"rows":3,"notices":["columns that no record has are NULL: \"at\""]}`)
	s.posts(path, "n,d\n4,\n", `200 {"rows":1,"notices":["columns that no record has are NULL: \"at\""]}`)
	s.posts(path+"?timestamp_format=epoch_millis", `{"n":5,"at":1000}`, `200 {"rows":1}`)
	s.posts(path+"?time_zone=Asia/Tokyo", `{"n":6,"at":"1970-01-01 09:00:02"}`, `200 {"rows":1}`)
	for _, empty := range []string{"", "[]", "n,d\n"} {
		s.posts(path, empty, `200 {"rows":0}`)
	}
	s.admin.gets(`SELECT n, d, extract(epoch FROM at)::int FROM app."My S" ORDER BY n`, "1 7 <nil>; 2 <nil> <nil>; 3 4 <nil>; 4 <nil> <nil>; 5 7 1; 6 7 2")
}

func TestIngestFindsTheHeaderByTheColumns(t *testing.T) {
	s := plainSite(t)
	long := strings.Repeat("x", 100_000)
	for _, c := range []struct{ body, answer, rows string }{
		{"page\na;b\nc;d\n", `200 {"rows":2`, "a;b <nil>; c;d <nil>"},
		{"page\n" + long, `200 {"rows":1`, "xxx <nil>"},
		{"2025\n1\n", `200 {"rows":1`, "<nil> 1"},
		{"Sales\n\n2025|page|\n1|a|\n", `200 {"rows":1,"notices":["the line above`, "a 1"},
		{"Page,7\n2025,page\n1,a\n", `200 {"rows":1,"notices":["the line above`, "a 1"},
		{"page,2025,x\n" + long + ",1,2\n", `400 42703 the header: field "x"`, ""},
		{",page\n0,a\n", `400 42703 the header: field "column1"`, ""},
		{"page,2025\na,1,2\nb,1,2\n", `400 22P04 line 2: expected 2 fields, found 3`, ""},
		{strings.Repeat(long, 11), `400 22P04 the header does not end`, ""},
	} {
		s.admin.does(`DROP STREAM IF EXISTS s`, `CREATE STREAM s (page TEXT, "2025" INT)`)
		s.posts(rowsOfS, c.body, c.answer)
		s.admin.gets(`SELECT left(page, 3), "2025" FROM s ORDER BY 1`, c.rows)
	}
}

func TestIngestFailsWhole(t *testing.T) {
	s := plainSite(t)
	s.admin.does(`CREATE STREAM s (n INT NOT NULL, note TEXT, part INT AS (10 / n))`, `CREATE VIEW v AS SELECT count(*) FROM s`,
		`CREATE STREAM g (n INT) WITH (connector = 'generator', rows = 1)`)
	const good = `{"n":1}` + "\n"
	for _, c := range []struct{ path, body, want string }{
		{rowsOfS, good + "\n" + `{"n":"x"}`, `400 22P02 line 3: column "n": `},
		{rowsOfS, strings.Repeat(good, 50_000) + `{"n":0}`, `400 22012 line 50001: column "part": division by zero`},
		{rowsOfS, good + `{"n":`, `400 22P02 line 2: invalid JSON`},
		{rowsOfS, `[{"n":1},{"note":"x"}]`, `400 23502 line 1, record 2: null value in column "n"`},
		{rowsOfS, `[{"n":1},7]`, `400 22P02 line 1, record 2: `},
		{rowsOfS, `[{"n":1},`, `400 22P04 the JSON array is never closed`},
		{rowsOfS, good + `{"n":1,"notes":"x"}`, `400 42703 line 2: field "notes" matches no column that can be written Did you mean "note"?`},
		{rowsOfS, `{"n":1,"part":1}`, `400 42703 line 1: field "part"`},
		{rowsOfS, "n,notes\n1,x", `400 42703 the header: field "notes"`},
		{rowsOfS, "n,note\n1,\"a\nb\"\n2,x,y\n", `400 22P04 line 4: `},
		{rowsOfS, "1,a\n2,b\n", `400 22P04 the header names none of the columns`},
		{rowsOfS + "?unknown_fields=ignore", "x,y\na,b\n", `400 22P04 the header names none of the columns`},
		{rowsOfS, gzipped(good)[:25], `400 22P04 the gzip data is cut short`},
		{rowsOfS, gzipped(strings.Repeat(" ", ingest.MaxBytes) + good), `413 54000`},
		{rowsOfS + "?timestamp_fromat=x", good, `400 22023 unknown option "timestamp_fromat" Did you mean "timestamp_format"?`},
		{rowsOfS + "?delimiter=;", good, `400 22023 invalid query`},
		{rowsOfS + "?time_zone=Nowhere", good, `400 22023`},
		{"/v1/streams/ss/rows", good, `404 42P01 stream "ss" does not exist`},
		{"/v1/streams/s;/rows", good, `400 42602`},
		{"/v1/tables/s/rows", good, `404 42809 "s" is a stream, not a table`},
		{"/v1/streams/g/rows", good, `404 42809 cannot write to stream "g"`},
		{"/v1/views/v/rows", good, `404 42704`},
		{"/v1/views/v/changes", good, `405 08P01`},
	} {
		s.posts(c.path, c.body, c.want)
	}
	s.posts(rowsOfS, good, `415 0A000`, "Content-Type", "multipart/form-data; boundary=x")
	if got := outcome(s.send(http.MethodPost, rowsOfS, strings.NewReader(`{"n":1}{"n":2}`), "Content-Type", formType)); !strings.HasSuffix(got, "--data-binary.") {
		t.Errorf("got %s", got)
	}
	s.posts(rowsOfS, good, `415 0A000`, "Content-Encoding", "br")
	s.posts(rowsOfS, good, `400 22023 invalid Idempotency-Key`, "Idempotency-Key", "")

	socket, answer := s.upload(2 * len(good))
	must(io.WriteString(socket, good))
	must(0, socket.(*net.TCPConn).CloseWrite())
	if got := answer(); !strings.HasPrefix(got, "400 08P01 the body is incomplete") {
		t.Errorf("got %s", got)
	}
	s.admin.gets(`TABLE v`, "0")
}

func TestIngestIntoATable(t *testing.T) {
	s := plainSite(t)
	s.admin.does(`CREATE TABLE t (k INT PRIMARY KEY, v TEXT)`)
	s.posts("/v1/tables/t/rows", "k,v\n1,a\n2,b\n", `200 {"rows":2}`)
	s.posts("/v1/tables/t/rows", "k,v\n3,c\n2,d\n", `409 23505 line 3: duplicate key`)
	s.posts("/v1/tables/t/rows?on_conflict=replace", "k,v\n2,d\n4,e\n4,f\n", `200 {"rows":3}`)
	s.admin.gets(`SELECT * FROM t ORDER BY k`, "1 a; 2 d; 4 f")
}

func TestIdempotencyKeys(t *testing.T) {
	s := newSite(t, engine.Config{DataDir: t.TempDir()}, Config{}, HTTPConfig{})
	s.admin.does(`CREATE STREAM s (n INT, note TEXT)`, `CREATE STREAM other (n INT)`)
	const body, answer = `{"n":1}`, `200 {"rows":1,"notices":["columns that no record has are NULL: \"note\""]}`
	var originals atomic.Int32
	var clients sync.WaitGroup
	for range 8 {
		clients.Go(func() {
			for key := range 10 {
				if s.posts(rowsOfS, body, answer, "Idempotency-Key", fmt.Sprint(key)).Get("Idempotent-Replayed") == "" {
					originals.Add(1)
				}
			}
		})
	}
	if clients.Wait(); originals.Load() != 10 {
		t.Errorf("%d answers were no replays", originals.Load())
	}
	s.admin.does(`ALTER STREAM s ADD COLUMN more INT`)
	s.posts(rowsOfS, gzipped(body), answer, "Idempotency-Key", `"1"`, "Content-Encoding", "gzip")
	s.posts(rowsOfS, `{"n":2}`, `422 42710`, "Idempotency-Key", "1")
	s.posts(rowsOfS+"?unknown_fields=ignore", body, `422 42710`, "Idempotency-Key", "1")
	s.posts("/v1/streams/other/rows", body, `200 {"rows":1}`, "Idempotency-Key", "1")
	// A request that fails does not use its key up.
	s.posts(rowsOfS, `{"n":"x"}`, `400`, "Idempotency-Key", "new")
	s.posts(rowsOfS, body, `200`, "Idempotency-Key", "new")
	s.admin.gets(`SELECT (SELECT count(*) FROM s), (SELECT count(*) FROM other)`, "11 1")
}

func TestIngestUnderPressure(t *testing.T) {
	busy := func(s *site, body, code string) {
		t.Helper()
		if s.posts(rowsOfS, body, "429 "+code).Get("Retry-After") == "" {
			t.Error("there is no Retry-After")
		}
		s.admin.gets(`SELECT count(*) FROM s`, "0")
	}
	s := newSite(t, engine.Config{DataDir: t.TempDir(), MinFreeDisk: math.MaxInt64 / 2}, Config{}, HTTPConfig{})
	s.admin.does(`CREATE STREAM s (note TEXT)`)
	busy(s, `{"note":""}`, "53100")

	s = newSite(t, engine.Config{}, Config{MaxConnections: 2}, HTTPConfig{})
	s.admin.does(`CREATE STREAM s (note TEXT)`)
	s.upload(10)
	busy(s, `{"note":""}`, "53300")

	s = newSite(t, engine.Config{MemoryLimit: 16 << 20}, Config{}, HTTPConfig{})
	s.admin.does(`CREATE STREAM s (note TEXT)`)
	record := `{"note":"` + strings.Repeat("x", 1000) + "\"}\n"
	s.posts(rowsOfS, gzipped(strings.Repeat(record, 4000)), "413 53200")
	socket, _ := s.upload(8 << 20)
	must(io.WriteString(socket, strings.Repeat(record, 5000)))
	// A request that came sooner could be the one to get it.
	eventually(t, "the upload has its memory", func() bool {
		return s.admin.answer(`SELECT count(*) FROM streamsql.storage WHERE name = 'streamsql.queries' AND bytes >= 8 << 20`) == "1"
	})
	s.posts(rowsOfS, gzipped(strings.Repeat(record, 1000)+"{"), "429 53200")
}

func TestABodyThatStalls(t *testing.T) {
	s := newSite(t, engine.Config{}, Config{WriteTimeout: 200 * time.Millisecond}, HTTPConfig{})
	s.admin.does(`CREATE STREAM s (n INT)`)
	if _, answer := s.upload(10); !strings.HasPrefix(answer(), "408 57014") {
		t.Error("it is not timed out")
	}
}

func TestWriteInDoubtIsNoFaultOfTheRequest(t *testing.T) {
	if status := statusOf(engine.InDoubt(io.ErrUnexpectedEOF)); status != 500 {
		t.Errorf("got %d", status)
	}
}
