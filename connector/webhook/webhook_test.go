package webhook_test

import (
	"context"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/streamsql/streamsql"
	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/connector/webhook"
)

func must[T any](x T, err error) T {
	if err != nil {
		panic(err)
	}
	return x
}

type message struct {
	ID         string
	Key, Value json.RawMessage
}

// fixture is a database with the stream s and the table t, and a receiver.
type fixture struct {
	*streamsql.DB
	*httptest.Server
	t *testing.T

	mu sync.Mutex
	// judge returns the status for a body. Nil takes all.
	judge    func(w http.ResponseWriter, r *http.Request, body string) int
	accepted []string
}

func newFixture(t *testing.T, start func(*httptest.Server)) *fixture {
	f := &fixture{t: t, DB: must(streamsql.Open(t.Context(), streamsql.Options{
		Connectors: []connector.Connector{webhook.Connector()}, MemoryLimit: 32 << 20,
	}))}
	f.Server = httptest.NewUnstartedServer(f)
	f.Config.ErrorLog = log.New(io.Discard, "", 0)
	start(f.Server)
	t.Cleanup(func() {
		must(f.Exec(context.Background(), `DROP SINK IF EXISTS out`))
		must(0, f.DB.Close())
		f.Server.Close()
	})
	f.exec(`CREATE STREAM s (k INT, v TEXT); CREATE TABLE t (k INT PRIMARY KEY, v TEXT)`)
	return f
}

var plain = (*httptest.Server).Start

func (f *fixture) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body := string(must(io.ReadAll(r.Body)))
	f.mu.Lock()
	judge := f.judge
	f.mu.Unlock()
	if judge != nil {
		if status := judge(w, r, body); status != http.StatusOK {
			w.WriteHeader(status)
			fmt.Fprintln(w, "no:\n", r.URL, r.Header.Get("Authorization"), r.Header.Get("X-Team"))
			return
		}
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.accepted = append(f.accepted, body)
}

func (f *fixture) answer(judge func(w http.ResponseWriter, r *http.Request, body string) int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.judge = judge
}

func (f *fixture) bodies() []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.accepted)
}

// messages returns the keys and values that were accepted, and checks that none came twice.
func (f *fixture) messages() (all []string) {
	seen := map[string]bool{}
	for _, body := range f.bodies() {
		var batch []message
		must(0, json.Unmarshal([]byte(body), &batch))
		for _, m := range batch {
			if seen[m.ID] || len(m.ID) != 32 {
				f.t.Errorf("the id of %s is bad or repeated", m)
			}
			seen[m.ID], all = true, append(all, strings.TrimSpace(fmt.Sprintf("%s %s", m.Key, m.Value)))
		}
	}
	return all
}

func (f *fixture) exec(text string) {
	f.t.Helper()
	if _, err := f.Exec(f.t.Context(), text); err != nil {
		f.t.Fatalf("%s: %v", text, err)
	}
}

func (f *fixture) create(from, options string) {
	f.t.Helper()
	f.exec(fmt.Sprintf(`CREATE SINK out FROM %s WITH (connector = 'webhook', url = '%s/hook/unguessable' %s)`, from, f.URL, options))
}

// text returns the last column of a query's first row.
func (f *fixture) text(query string) (text string) {
	rows := must(f.Query(f.t.Context(), query))
	defer rows.Close()
	if rows.Next() {
		must(0, rows.Scan(slices.Repeat([]any{&text}, len(rows.Columns()))...))
	}
	return text
}

// await returns the sink's last error once it has a status.
func (f *fixture) await(status string) string {
	f.t.Helper()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		if said := f.text(`SELECT last_error FROM streamsql.sinks WHERE status = '` + status + `'`); said != "" {
			return said
		}
	}
	f.t.Fatalf("the sink is never %s", status)
	return ""
}

func (f *fixture) expect(want ...string) {
	f.t.Helper()
	if f.exec(`FLUSH`); !slices.Equal(f.messages(), want) {
		f.t.Errorf("\n got %q\nwant %q", f.messages(), want)
	}
}

func TestEnvelopes(t *testing.T) {
	const changes = `INSERT INTO t VALUES (1, 'a'); FLUSH; UPDATE t SET v = 'b'; FLUSH; DELETE FROM t; FLUSH; INSERT INTO s VALUES (1, 'a'), (1, 'a')`
	const a, b = `{"k":1,"v":"a"}`, `{"k":1,"v":"b"}`
	for _, c := range []struct {
		from, options string
		want          []string
	}{
		{"s", "", []string{a, a}},
		{"s", ", key = 'k'", []string{`{"k":1} ` + a, `{"k":1} ` + a}},
		{"t", "", []string{`{"k":1} ` + a, `{"k":1} ` + b, `{"k":1} null`}},
		{"t", ", envelope = 'debezium'", []string{
			`{"k":1} {"before":null,"after":` + a + `,"op":"c"}`, `{"k":1} {"before":` + a + `,"after":` + b + `,"op":"u"}`,
			`{"k":1} {"before":` + b + `,"after":null,"op":"d"}`,
		}},
	} {
		f := newFixture(t, plain)
		f.create(c.from, c.options)
		for statement := range strings.SplitSeq(changes, ";") {
			f.exec(statement)
		}
		f.expect(c.want...)
	}
	f := newFixture(t, plain)
	f.create("s", ", body = 'values'")
	f.exec(`INSERT INTO s VALUES (1, 'a'), (1, 'b')`)
	if f.exec(`FLUSH`); !slices.Equal(f.bodies(), []string{"[" + a + "," + b + "]"}) {
		t.Errorf("got %q", f.bodies())
	}
}

func TestKeysKeepTheirOrderWithinBounds(t *testing.T) {
	f := newFixture(t, plain)
	var calls, running atomic.Int32
	f.answer(func(_ http.ResponseWriter, _ *http.Request, body string) int {
		defer running.Add(-1)
		if n := running.Add(1); n > 3 || len(body) > 2048 || strings.Count(body, `"id"`) > 20 {
			t.Errorf("%d requests are under way, one with %d bytes", n, len(body))
		}
		if calls.Add(1)%23 == 0 {
			return http.StatusServiceUnavailable
		}
		return http.StatusOK
	})
	f.create("s", ", key = 'k', concurrency = 3, batch_messages = 20, batch_size = '2KiB'")
	f.exec(`INSERT INTO s SELECT n % 17, lpad(n::text, 4 + n % 17 * 9, '0') FROM generate_series(1, 2000) n ORDER BY n`)
	f.exec(`FLUSH`)
	latest, all := map[string]string{}, f.messages()
	for _, m := range all {
		key, value, _ := strings.Cut(m, " ")
		if value <= latest[key] {
			t.Fatalf("%s came after %s", value, latest[key])
		}
		latest[key] = value
	}
	if len(all) != 2000 {
		t.Errorf("got %d messages", len(all))
	}
}

func TestASnapshotTooLargeToHoldBack(t *testing.T) {
	for from, insert := range map[string]string{"s": `INSERT INTO s SELECT n % 10, `, "t": `INSERT INTO t SELECT n, `} {
		f := newFixture(t, plain)
		for first := 0; first < 20_000; first += 1000 {
			f.exec(fmt.Sprintf(`%s repeat('x', 1000) FROM generate_series(%d, %d) n`, insert, first, first+999))
		}
		f.create(from, "")
		if f.exec(`FLUSH`); len(f.messages()) != 20_000 {
			t.Errorf("%s: got %d messages", from, len(f.messages()))
		}
	}
}

func TestAnOutageKeepsProgress(t *testing.T) {
	f := newFixture(t, plain)
	var calls atomic.Int32
	f.answer(func(w http.ResponseWriter, _ *http.Request, _ string) int {
		if calls.Add(1) == 2 {
			w.Header().Set("Retry-After", "3")
			return http.StatusTooManyRequests
		}
		return http.StatusOK
	})
	f.create("s", ", batch_messages = 1")
	f.exec(`INSERT INTO s VALUES (1, 'a'), (1, 'a'), (2, 'b')`)
	if said := f.await("retrying"); !strings.Contains(said, "answered 429 Too Many Requests") {
		t.Errorf("got %s", said)
	}
	f.expect(`{"k":1,"v":"a"}`, `{"k":1,"v":"a"}`, `{"k":2,"v":"b"}`)
}

func TestASilentReceiverIsAnOutage(t *testing.T) {
	f := newFixture(t, plain)
	f.answer(func(_ http.ResponseWriter, r *http.Request, _ string) int {
		<-r.Context().Done()
		return http.StatusGatewayTimeout
	})
	f.create("s", ", timeout = '20ms'")
	f.exec(`INSERT INTO s VALUES (1, 'a')`)
	if said := f.await("retrying"); !strings.Contains(said, "cannot send to "+f.URL+":") {
		t.Errorf("got %s", said)
	}
}

func TestRefusedRowsAreIsolated(t *testing.T) {
	for _, status := range []int{400, 413, 422} {
		f := newFixture(t, plain)
		f.answer(func(_ http.ResponseWriter, _ *http.Request, body string) int {
			if strings.Contains(body, "poison") {
				return status
			}
			return http.StatusOK
		})
		f.create("t", ", concurrency = 1")
		f.exec(`INSERT INTO t VALUES (1, 'a'), (2, 'poison'), (3, 'c')`)
		f.expect(`{"k":1} {"k":1,"v":"a"}`, `{"k":2} null`, `{"k":3} {"k":3,"v":"c"}`)
		got := f.text(`SELECT string_agg(kind || ' ' || reason || ' ' || record, '; ') FROM streamsql.rejects`)
		if !strings.HasPrefix(got, fmt.Sprint("sink ", f.URL, " answered ", status)) || strings.Count(got, "poison") != 1 {
			t.Errorf("the rejects are %s", got)
		}

		f.exec(`ALTER SINK out SET (on_error = 'fail')`)
		f.exec(`INSERT INTO t VALUES (4, 'poison'), (5, 'e')`)
		f.await("failed")
		f.exec(`RESUME SINK out SKIP`)
		if f.exec(`FLUSH`); !slices.Equal(f.messages()[3:], []string{`{"k":4} null`, `{"k":5} {"k":5,"v":"e"}`}) {
			t.Errorf("got %q", f.messages())
		}
	}
}

func TestAWrongAddressOrLoginRejectsNothing(t *testing.T) {
	for _, status := range []int{301, 307, 400, 401, 403, 404, 405, 415} {
		f := newFixture(t, plain)
		f.answer(func(w http.ResponseWriter, r *http.Request, _ string) int {
			if name, password, _ := r.BasicAuth(); name != "ann" || password != "hunter22" || r.Header.Get("X-Team") != "blue-sky" || r.URL.Path == "/moved" {
				t.Errorf("%s got %v", r.URL, r.Header)
			}
			w.Header().Set("Location", "/moved")
			return status
		})
		f.create("s", ", username = 'ann', password = 'hunter22', http_header.x_team = 'blue-sky'")
		f.exec(`INSERT INTO s VALUES (1, 'a'), (2, 'b')`)
		if said := f.await("failed"); !strings.HasSuffix(said, "no: ******** Basic ******** ********") {
			t.Errorf("%d: got %s", status, said)
		}
		if shown := f.text(`SHOW CREATE SINK out`); strings.Contains(shown, "hunter22") || strings.Contains(shown, "blue-sky") {
			t.Errorf("got %s", shown)
		}
		f.answer(nil)
		f.exec(`RESUME SINK out`)
		f.expect(`{"k":1,"v":"a"}`, `{"k":2,"v":"b"}`)
	}
}

func TestTLS(t *testing.T) {
	f := newFixture(t, (*httptest.Server).StartTLS)
	f.create("s", "")
	f.exec(`INSERT INTO s VALUES (1, 'a')`)
	if said := f.await("failed"); !strings.Contains(said, "certificate") {
		t.Errorf("got %s", said)
	}
	f.exec(fmt.Sprintf(`ALTER SINK out SET (tls_ca = '%s')`, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: f.Certificate().Raw})))
	f.exec(`RESUME SINK out`)
	f.expect(`{"k":1,"v":"a"}`)
}

func TestBadOptions(t *testing.T) {
	f := newFixture(t, plain)
	f.exec(`CREATE VIEW keyless AS SELECT v FROM t`)
	url := "url = '" + f.URL + "', "
	for _, c := range []struct{ from, options, blamed string }{
		{"s", "timeout = '1s'", "url"},
		{"s", "url = 'hook/hunter22'", "url"},
		{"s", url + "tls_skip_verify = true", "url"},
		{"s", url + "format = 'csv'", "format"},
		{"s", url + "password = 'hunter22'", "password"},
		{"s", url + "token = 'hunter22', username = 'ann'", "token"},
		{"s", url + "token = 'hunter22', http_header.authorization = 'x'", "token"},
		{"s", url + `http_header.x = E'hunter22\r\nHost: y'`, "http_header.x"},
		{"s", url + "http_header.content_length = '1'", "http_header.content_length"},
		{"s", url + "concurrency = 64, batch_size = '2MiB'", "batch_size"},
		{"t", url + "body = 'values'", "body"},
		{"keyless", url + "timeout = '1s'", "envelope"},
		{"keyless", url + "envelope = 'debezium', concurrency = 2", "concurrency"},
	} {
		_, err := f.Exec(t.Context(), fmt.Sprintf(`CREATE SINK out FROM %s WITH (connector = 'webhook', %s)`, c.from, c.options))
		if said := fmt.Sprint(err); !strings.Contains(said, `"`+c.blamed+`"`) || strings.Contains(said, "hunter22") {
			t.Errorf("%s: got %v", c.options, err)
		}
	}
}
