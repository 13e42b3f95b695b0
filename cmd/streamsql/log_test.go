//go:build linux

package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/streamsql/streamsql/internal/kafkatest"
)

var listeningForHTTP = regexp.MustCompile(`listening for HTTP.*?(127\.0\.0\.1:\d+)`)

// httpAddress waits until the server takes clients.
func (s *serverProcess) httpAddress(t *testing.T) string {
	t.Helper()
	kafkatest.Eventually(t, "the start", func(context.Context) error {
		if !listening.MatchString(s.said()) {
			return fmt.Errorf("the log is:\n%s", s.said())
		}
		return nil
	})
	return listeningForHTTP.FindStringSubmatch(s.said())[1]
}

// fetch posts a body, or with none gets. It returns the status and the answer.
func fetch(t *testing.T, url, body string) (int, string) {
	method := http.MethodPost
	if body == "" {
		method = http.MethodGet
	}
	response := must(http.DefaultClient.Do(must(http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body)))))
	defer response.Body.Close()
	return response.StatusCode, string(must(io.ReadAll(response.Body)))
}

// echoingHook answers with the status in its path, and repeats all that it was sent.
func echoingHook(t *testing.T) string {
	hook := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if body := must(io.ReadAll(r.Body)); string(body) != "[]" {
			http.Error(w, r.Header.Get("Authorization")+string(body), must(strconv.Atoi(r.URL.Path[1:])))
		}
	}))
	t.Cleanup(hook.Close)
	return hook.URL
}

func TestNoPayloadReachesTheLogOrTheMetrics(t *testing.T) {
	const mark = "payload"
	root, hook := t.TempDir(), echoingHook(t)
	for name, text := range map[string]string{
		"bad.jsonl": `{"n":1}` + "\n" + `{"n":"payload"}` + "\n" + `{payload` + "\n",
		"odd.jsonl": `{"payload":1,"n":2}` + "\n",
		"init.sql": strings.ReplaceAll(`CREATE SECRET token AS 'payload';
			CREATE STREAM odd (payload TEXT AS ('payload')) WITH (connector = 'file', path = 'odd.jsonl');
			CREATE SINK folder FROM odd WITH (connector = 'file', path = 'payload.csv', format = 'csv');
			CREATE STREAM lenient (n INT) WITH (connector = 'file', path = 'bad.jsonl');
			CREATE STREAM strict (n INT) WITH (connector = 'file', path = 'bad.jsonl', on_error = 'fail');
			CREATE VIEW of_lenient AS SELECT sum(n) FROM lenient;
			CREATE VIEW of_strict AS SELECT sum(n) FROM strict;
			CREATE STREAM s (word TEXT, at TIMESTAMPTZ, WATERMARK FOR at AS at);
			CREATE VIEW casts AS SELECT word::int FROM s;
			CREATE VIEW words AS SELECT word, count(*) FROM s GROUP BY word;
			CREATE VIEW hours AS SELECT window_start, count(*) FROM TUMBLE(s, at, INTERVAL '1 hour') GROUP BY 1;
			CREATE SINK down FROM s WITH (connector = 'webhook', url = 'HOOK/503', token = SECRET token);
			CREATE SINK picky WITH (connector = 'webhook', url = 'HOOK/422') AS SELECT word FROM s WHERE at < '2020-01-02';
			CREATE SINK locked FROM s WITH (connector = 'webhook', url = 'HOOK/403', token = 'payload')`, "HOOK", hook),
	} {
		must(0, os.WriteFile(filepath.Join(root, name), []byte(text), 0o600))
	}
	s := startServer(t, must(os.Executable()),
		"--http=127.0.0.1:0", "--log-format=json", "--log-level=debug", "--parallelism=2", "--file-root", root, "--init", filepath.Join(root, "init.sql"))
	s.mayFail = true
	address := s.httpAddress(t)

	must(s.try(t.Context(), `INSERT INTO s SELECT 'payload', '2021-01-01' FROM generate_series(1, 5000)`))
	must(s.try(t.Context(), `INSERT INTO s VALUES ('payload', '2020-01-01')`))
	s.await(t, `SELECT name, status FROM streamsql.sinks WHERE name IN ('down', 'locked') ORDER BY 1`, "down retrying\nlocked failed")
	s.await(t, `SELECT status FROM streamsql.views WHERE name = 'of_strict'`, "failed")
	s.await(t, `SELECT count(*) > 0 FROM streamsql.rejects WHERE object = 'picky'`, "t")
	s.await(t, `SELECT late_rows FROM streamsql.views WHERE name = 'hours'`, "1")
	for _, statement := range []string{`SELECT 'payload'::int`, `payload`, `SELECT * FROM of_strict`} {
		if _, err := s.try(t.Context(), statement); err == nil || !strings.Contains(err.Error(), mark) {
			t.Errorf("%s: got %v, which does not have the mark", statement, err)
		}
	}
	for _, path := range []string{"/v1/streams/s/rows", "/v1/streams/payload/rows?payload=payload", "/payload"} {
		if status, answer := fetch(t, "http://"+address+path, `{"at":"payload"}`); status/100 != 4 {
			t.Errorf("%s: got %d %s", path, status, answer)
		}
	}
	for _, to := range []string{address, listening.FindStringSubmatch(s.said())[1]} {
		socket := must(net.Dial("tcp", to))
		must(socket.Write(bytes.Repeat([]byte("payload\r\n"), 3)))
		_, _ = io.ReadAll(socket) // the server may reset it
		must(0, socket.Close())
	}
	_, scraped := fetch(t, "http://"+address+"/metrics", "")
	must(s.try(t.Context(), `CREATE USER ann PASSWORD 'payload' ROLE admin`))
	fetch(t, "http://payload:payload@"+address+"/metrics", "")
	must(0, s.Signal(syscall.SIGTERM))
	if <-s.exited; s.state.ExitCode() != exitError {
		t.Errorf("with a failed sink the server has ended with %v", s.state)
	}

	if !strings.Contains(scraped, `streamsql_failure_info{kind="sink",object="locked"`) {
		t.Errorf("the metrics are:\n%s", scraped)
	}
	for line := range strings.Lines(s.said() + scraped) {
		if strings.Contains(line, mark) {
			t.Errorf("a payload has got out: %s", line)
		}
	}
	logged := map[string]bool{}
	for line := range strings.Lines(s.said()) {
		var entry struct{ Msg, Object, Notice string }
		if err := json.Unmarshal([]byte(line), &entry); err != nil {
			t.Errorf("%s: %v", line, err)
		}
		logged[entry.Msg+": "+entry.Object+entry.Notice] = true
	}
	for _, want := range []string{
		"a statement has given a notice: left out, since it may quote a record", "state has no bound: words",
		"rows were rejected: lenient", "rows were rejected: casts", "rows were rejected: picky", "rows came too late: hours",
		"an object has failed: of_strict", "an object has failed: locked", "a sink cannot write, and keeps trying: down",
		"ended a connection: ", "refused a request: ", "stopped with an error: ",
	} {
		if !logged[want] {
			t.Errorf("%q is not in the log:\n%s", want, s.said())
		}
	}
}

func TestLogFlags(t *testing.T) {
	inFolder(t, nil)
	for _, command := range []string{"serve", "demo"} {
		for flag, want := range map[string]string{
			"--log-format=xml": "--log-format must be text or json", "--log-level=loud": "--log-level must be", "--pprof": "--pprof needs an address",
		} {
			if got := runWith(t, "", command, "--listen=127.0.0.1:0", "--http=", flag); got.status != exitUsage || !strings.Contains(got.err, want) {
				t.Errorf("%s %s: got %+v", command, flag, got)
			}
		}
	}
	var lines strings.Builder
	log := must((&logFlags{format: "text", level: "WARN"}).open(&lines))
	log.Info("minor")
	if log.Warn("grave"); !strings.HasSuffix(lines.String(), " level=WARN msg=grave\n") || strings.Contains(lines.String(), "minor") {
		t.Errorf("got %s", &lines)
	}
}
