package server

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/streamsql/streamsql/internal/engine"
)

// nearSocket is that of a client on loopback, whose requests are handed to the handler.
type nearSocket struct{ net.Conn }

func (nearSocket) RemoteAddr() net.Addr             { return &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)} }
func (nearSocket) SetReadDeadline(time.Time) error  { return nil }
func (nearSocket) SetWriteDeadline(time.Time) error { return nil }

// impatient is a client that leaves after the first events.
type impatient struct {
	*httptest.ResponseRecorder
	leave context.CancelFunc
}

func (i impatient) Flush() { i.leave() }

func handlerAfter(f *testing.F, statements string) *HTTP {
	s, h := newFixtureWith(f, engine.Config{MemoryLimit: 256 << 20}, Config{}), NewHTTP(HTTPConfig{Origins: []string{"https://app"}})
	s.dialLocal().logIn().run(statements).send(&pgproto3.Terminate{})
	h.Attach(s.Server)
	return h
}

// FuzzRequest sends any head and body to a server that is open, or has a password. No answer blames
// the server, and nobody gets in without the password or a ticket. It leaves out the console's SQL.
func FuzzRequest(f *testing.F) {
	const schema = `CREATE STREAM s (n INT, v TEXT DEFAULT 'x', at TIMESTAMPTZ, j JSONB, a INT[]);
		CREATE TABLE "T" (n BOOLEAN PRIMARY KEY, v VARCHAR(9) NOT NULL); CREATE VIEW v AS SELECT count(*) FROM "T"`
	handlers := map[bool]*HTTP{false: handlerAfter(f, schema), true: handlerAfter(f, schema+`; ALTER USER streamsql PASSWORD 'secret'`)}
	ticket := handlers[true].passwords.ticket(handlers[true].server.Load().engine, "streamsql", time.Now())
	const basic = "Authorization: Basic c3RyZWFtc3FsOnNlY3JldA=="
	for _, seed := range [][3]string{
		{"POST /v1/streams/s/rows?unknown_fields=ignore&timestamp_format=epoch_millis", "Idempotency-Key: \"k\"", `[{"n":1,"at":1000,"j":{"a":[1]},"x":0},{"a":[1]}]`},
		{"POST /v1/streams/public.s/rows?time_zone=Asia/Tokyo", "Content-Type: application/x+json\nContent-Encoding: gzip", gzipped(`{"at":"2025-01-31 09:15"}`)},
		{"POST /v1/tables/%22T%22/rows", "Content-Type: text/csv; charset=windows-1252\n" + basic, "N;v\r\nt;\"\xe9\"\r\n"},
		{"POST /v1/streams/s/rows?format=csv&header=false&delimiter=|&null=NA", "Content-Type: " + formType, "1|NA|||{1}"},
		{"GET /v1/views/v/changes?heartbeat=1s&timestamp_format=YYYY", "Accept: text/event-stream\nOrigin: https://app\nLast-Event-ID: en", ""},
		{"OPTIONS /v1/tables/t/changes", "Origin: http://localhost\nSec-Fetch-Site: same-origin", ""},
		{"POST /console/api/login", basic, ""},
		{"GET /console/api/overview?focus=public.s", "Authorization: Bearer TICKET", ""},
		{"GET /console/api/rejects?object=s&search=%27", "Authorization: Bearer " + strings.Repeat("A", 60), ""},
		{"GET /console/app.js", "Accept-Encoding: gzip\nIf-None-Match: \"a\"", ""},
	} {
		for guarded := range handlers {
			f.Add(seed[0]+" HTTP/1.1\nHost: localhost:80\n"+seed[1], []byte(seed[2]), guarded)
		}
	}
	f.Fuzz(func(t *testing.T, head string, body []byte, guarded bool) {
		r, err := http.ReadRequest(bufio.NewReader(strings.NewReader(strings.Replace(head, "TICKET", ticket, 1) + "\n\n")))
		if err != nil || r.URL.Path == consoleAPI+"sql" {
			return
		}
		h := handlers[guarded]
		socket := &httpSocket{Conn: nearSocket{}, idlers: &h.idlers, closed: true} // so it never idles
		ctx, leave := context.WithCancel(context.WithValue(t.Context(), socketKey{}, socket))
		defer leave()
		w := impatient{httptest.NewRecorder(), leave}
		r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
		h.ServeHTTP(w, r.WithContext(ctx))

		answer := w.Body.Bytes()
		if w.Code >= http.StatusInternalServerError || bytes.Contains(answer, []byte(`"sqlstate":"XX000"`)) ||
			w.Header().Get("Content-Type") == "application/json" && !json.Valid(answer) {
			t.Fatalf("%d %s", w.Code, answer)
		}
		user, password, _ := r.BasicAuth()
		isKnown := user == "streamsql" && password == "secret" || ticketOf(r) == ticket
		isPrivate := strings.HasPrefix(r.URL.Path, "/v1/") || strings.HasPrefix(r.URL.Path, consoleAPI) || r.URL.Path == "/metrics"
		if guarded && isPrivate && !isKnown && w.Code == http.StatusOK {
			t.Fatalf("a client got in without the password: %s", answer)
		}
	})
}
