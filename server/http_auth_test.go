package server

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/streamsql/streamsql/internal/engine"
)

const oneRow, oneWritten = `{"n":1}`, `200 {"rows":1}`

func TestHTTPUsers(t *testing.T) {
	s := plainSite(t)
	s.admin.does(`CREATE STREAM s (n INT)`, `CREATE USER ann PASSWORD 'a' ROLE admin`, `CREATE USER loader PASSWORD 'pass:word' ROLE write`,
		`CREATE USER reader PASSWORD 'r'`, `CREATE USER locked ROLE admin`)
	if !strings.HasPrefix(s.posts(rowsOfS, oneRow, "401 28P01").Get("WWW-Authenticate"), "Basic") {
		t.Error("there is no challenge")
	}
	for range 2 { // the second time it is remembered
		s.posts(rowsOfS, oneRow, oneWritten, "user", "loader:pass:word", "Host", "any.example.com")
		for _, login := range []string{"loader:r", "loader:", "nobody:pass:word", "locked:", ":"} {
			name, _, _ := strings.Cut(login, ":")
			s.posts("/v1/streams/missing/rows", oneRow, `401 28P01 password authentication failed for user "`+name+`"`, "user", login)
		}
		s.posts(rowsOfS, oneRow, "403 42501", "user", "reader:r")
	}
	s.admin.does(`ALTER USER loader PASSWORD 'new'`, `GRANT write TO reader`)
	s.posts(rowsOfS, oneRow, "401", "user", "loader:pass:word")
	s.posts(rowsOfS, oneRow, oneWritten, "user", "loader:new")
	s.posts(rowsOfS, oneRow, oneWritten, "user", "reader:r")

	s.admin.does(`REVOKE write FROM reader`, `CREATE TABLE t (k INT PRIMARY KEY)`)
	l := s.listen("/v1/tables/t/changes", "user", "reader:r")
	l.expect("snapshot_begin", "snapshot_end")
	s.admin.does(`DROP USER reader`)
	l.expect(errorEvent("57P01"), "closed")
	s.answers(s.send(http.MethodGet, "/v1/tables/t/changes", nil, "user", "reader:r"), "401")
	s.answers(s.send(http.MethodGet, "/readyz", nil), "200 ok")
}

func TestAPasswordIsDerivedOnce(t *testing.T) {
	s, p := plainSite(t), newPasswords()
	s.admin.does(`CREATE USER ann PASSWORD 'a' ROLE admin`)
	must(p.check(t.Context(), s.engine, "ann", "a"))
	p.deriving = nil // another derivation would wait for ever
	must(p.check(t.Context(), s.engine, "ann", "a"))
}

func TestPagesFromElsewhere(t *testing.T) {
	const trusted = "https://app.example.com"
	s := newSite(t, engine.Config{}, Config{}, HTTPConfig{Hosts: []string{"db"}, Origins: []string{trusted}})
	s.admin.does(`CREATE STREAM s (n INT)`)
	for _, headers := range [][]string{
		{"Origin", "https://example.com"}, {"Origin", "null"}, {"Origin", "http://127.0.0.1:1"}, {"Sec-Fetch-Site", "cross-site"},
		{"Sec-Fetch-Site", "same-site"}, {"Host", "localhost.example.com"},
		{"Host", "example.com:8433", "Origin", "http://example.com:8433", "Sec-Fetch-Site", "same-origin"},
	} {
		if s.posts(rowsOfS, oneRow, "403 28000", headers...).Get("Access-Control-Allow-Origin") != "" {
			t.Errorf("%q may read the answer", headers)
		}
		s.answers(s.send(http.MethodGet, "/v1/streams/s/changes", nil, headers...), "403 28000")
		s.answers(s.send(http.MethodGet, "/healthz", nil, headers...), "200 ok")
	}
	s.admin.gets(`SELECT count(*) FROM s`, "0")
	for _, headers := range [][]string{{"Origin", s.url}, {"Host", "localhost:8433"}, {"Host", "[::1]:8433"}, {"Host", "DB"}, {"Sec-Fetch-Site", "none"}} {
		s.posts(rowsOfS, oneRow, oneWritten, headers...)
	}
	foreign := []string{"Origin", trusted, "Sec-Fetch-Site", "cross-site"}
	for _, header := range []http.Header{s.answers(s.send(http.MethodOptions, rowsOfS, nil, foreign...), "204"), s.posts(rowsOfS, oneRow, oneWritten, foreign...)} {
		if header.Get("Access-Control-Allow-Origin") != trusted {
			t.Errorf("got %v", header)
		}
	}
}

func TestHTTPFromOtherMachines(t *testing.T) {
	for insecure, want := range map[bool]string{false: "403 28000", true: oneWritten} {
		s := newSite(t, engine.Config{}, Config{Insecure: insecure}, HTTPConfig{})
		s.admin.does(`CREATE STREAM s (n INT)`)
		s.afar.Store(true)
		s.posts(rowsOfS, oneRow, want)
		s.answers(s.send(http.MethodGet, "/readyz", nil), "200 ok")
	}

	serverTLS, clientTLS := selfSigned()
	s := newSite(t, engine.Config{}, Config{TLS: serverTLS}, HTTPConfig{})
	s.admin.does(`CREATE STREAM s (n INT)`, `CREATE USER ann PASSWORD 'a' ROLE admin`)
	s.posts(rowsOfS, oneRow, oneWritten, "user", "ann:a")
	s.afar.Store(true)
	s.posts(rowsOfS, oneRow, "403 28000 the server takes only TLS", "user", "ann:a")
	s.answers(s.send(http.MethodGet, "/readyz", nil), "200 ok")
	s.client.Transport, s.url = &http.Transport{TLSClientConfig: clientTLS}, "https://"+s.Addr().String()
	s.posts(rowsOfS, oneRow, oneWritten, "user", "ann:a")
	s.listen("/v1/streams/s/changes", "user", "ann:a").expect("snapshot_begin", "insert", "insert", "snapshot_end")
}

func TestSilentHTTPConnectionsMakeRoom(t *testing.T) {
	s := newSite(t, engine.Config{}, Config{MaxConnections: 3}, HTTPConfig{})
	s.admin.does(`CREATE STREAM s (n INT)`)
	l := s.listen("/v1/streams/s/changes")
	l.expect("snapshot_begin", "snapshot_end")
	var silent []net.Conn
	for range leastArriving + 1 {
		silent = append(silent, must(net.Dial("tcp", s.Addr().String())))
		defer silent[len(silent)-1].Close()
	}
	must(io.ReadAll(silent[0]))
	s.posts(rowsOfS, oneRow, oneWritten)
	l.expect("insert")
}

func TestHTTPBeforeTheDatabaseIsOpen(t *testing.T) {
	web := NewHTTP(HTTPConfig{})
	for path, want := range map[string]string{"/healthz": "200 ok", "/readyz": "503 not ready", "/nothing": "404", "/v1/views/v/changes": "503 57P03"} {
		w := httptest.NewRecorder()
		if web.ServeHTTP(w, httptest.NewRequest(http.MethodGet, path, nil)); !strings.HasPrefix(outcome(w.Result()), want) {
			t.Errorf("%s: got %d %s", path, w.Code, w.Body)
		}
	}
}
