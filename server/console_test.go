package server

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/streamsql/streamsql/internal/engine"
)

var consoleCalls = []string{"GET overview", "GET catalog", "GET rejects", "POST login", "POST sql"}

// call makes one of consoleCalls. Its SQL creates the table t.
func (s *site) call(call string, headers ...string) *http.Response {
	method, path, _ := strings.Cut(call, " ")
	var body io.Reader
	if path == "sql" {
		body = strings.NewReader(`{"sql": "CREATE TABLE IF NOT EXISTS t (n INT)"}`)
	}
	return s.send(method, consoleAPI+path, body, append([]string{"Content-Type", "application/json"}, headers...)...)
}

func (s *site) page(path string, headers ...string) *http.Response {
	return s.send(http.MethodGet, path, nil, headers...)
}

// signIn returns the header with a user's ticket.
func (s *site) signIn(login string) []string {
	var answer struct{ Ticket string }
	must(0, json.NewDecoder(s.call("POST login", "user", login).Body).Decode(&answer))
	return []string{"Authorization", "Bearer " + answer.Ticket}
}

func (s *site) tells(response *http.Response, wanted ...string) string {
	s.t.Helper()
	got := outcome(response)
	for _, want := range wanted {
		if !strings.Contains(got, want) {
			s.t.Errorf("%s\n got %.2000s\nwant %s", response.Request.URL, got, want)
		}
	}
	return got
}

func TestConsolePage(t *testing.T) {
	s := plainSite(t)
	s.admin.does(`CREATE USER ann PASSWORD 'a' ROLE admin`)
	header := s.answers(s.page("/", "Sec-Fetch-Site", "cross-site"), "200 <!doctype html>")
	for _, rule := range []string{"default-src 'none'", "script-src 'self';", "frame-ancestors 'none'", "require-trusted-types-for 'script'"} {
		if !strings.Contains(header.Get("Content-Security-Policy"), rule) {
			t.Errorf("the policy lacks %s", rule)
		}
	}
	if header.Get("X-Content-Type-Options") != "nosniff" || header.Get("Referrer-Policy") != "no-referrer" {
		t.Errorf("got %v", header)
	}
	header = s.answers(s.page("/console/app.js"), "200")
	if !strings.HasPrefix(header.Get("Content-Type"), "text/javascript") {
		t.Errorf("got %v", header)
	}
	s.answers(s.page("/console/app.js", "If-None-Match", header.Get("ETag")), "304")
	for _, path := range []string{"/console/", "/console/index.html"} {
		if response := s.page(path); response.StatusCode != http.StatusOK || response.Request.URL.Path != "/" {
			t.Errorf("%s leads to %s", path, response.Request.URL)
		}
	}
	for _, path := range []string{"/console/lib", "/console/../page.go", "/console/api/nothing", "/app.js"} {
		s.answers(s.page(path), "404")
	}
	s.posts("/", "", "405")
}

func TestConsoleRefusesOtherOrigins(t *testing.T) {
	const trusted = "https://app.example.com"
	s := newSite(t, engine.Config{}, Config{}, HTTPConfig{Origins: []string{trusted}})
	for _, call := range append([]string{"OPTIONS sql"}, consoleCalls...) {
		for _, headers := range [][]string{{"Origin", trusted}, {"Origin", "null"}, {"Origin", "http://127.0.0.1:1"}, {"Sec-Fetch-Site", "same-site"}} {
			if s.answers(s.call(call, headers...), "403 28000 the console takes no requests").Get("Access-Control-Allow-Origin") != "" {
				t.Errorf("%q may read the answer to %s", headers, call)
			}
		}
	}
	s.answers(s.call("GET sql?sql="+url.QueryEscape("CREATE TABLE t (n INT)")), "405")
	s.answers(s.call("POST sql", "Content-Type", "text/plain"), "415")
	s.admin.gets(`SHOW TABLES`, "")
	for _, call := range consoleCalls {
		s.answers(s.call(call, "Origin", s.url, "Sec-Fetch-Site", "same-origin"), "200")
	}
	s.admin.gets(`SHOW TABLES`, "t")
}

func TestConsoleRefusesUnknownHosts(t *testing.T) {
	certified := &tls.Config{Certificates: []tls.Certificate{{Leaf: &x509.Certificate{DNSNames: []string{"*.db.example.com"}}}}}
	s := newSite(t, engine.Config{}, Config{TLS: certified}, HTTPConfig{Hosts: []string{"db"}})
	for range 2 { // without a password, and with one
		for _, host := range []string{"example.com", "localhost.example.com:8433", "db.example.com"} {
			s.tells(s.page("/", "Host", host), "403 ERROR: the console does not answer to the name", "--http-host")
			for _, call := range consoleCalls {
				s.tells(s.call(call, "Host", host, "user", "ann:a"), "403 28000", "--http-host")
			}
		}
		for _, host := range []string{"localhost:8433", "[::1]", "192.0.2.1:80", "DB", "one.db.example.com:8433"} {
			s.answers(s.page("/", "Host", host), "200")
			s.answers(s.call("GET overview", "Host", host, "user", "ann:a"), "200")
		}
		s.admin.does(`CREATE USER IF NOT EXISTS ann PASSWORD 'a' ROLE admin`)
	}
}

func TestConsoleIsNotForOtherMachinesWithoutAPassword(t *testing.T) {
	s := plainSite(t)
	s.afar.Store(true)
	for _, call := range consoleCalls {
		s.answers(s.call(call), "403 28000")
	}
}

func TestConsoleTickets(t *testing.T) {
	s := plainSite(t)
	early := s.signIn("ann:a")
	s.admin.does(`CREATE USER ann PASSWORD 'a' ROLE admin`, `CREATE USER bob PASSWORD 'b'`, `CREATE TABLE u (n INT)`)
	for _, call := range consoleCalls {
		if got := s.answers(s.call(call), "401 28P01").Get("WWW-Authenticate"); !strings.HasPrefix(got, "Bearer") {
			t.Errorf("a browser would answer the challenge %q itself", got)
		}
		for _, headers := range [][]string{early, {"user", "ann:b"}, {"Authorization", "Bearer ann"}} {
			s.answers(s.call(call, headers...), "401 28P01")
		}
	}
	bob := s.signIn("bob:b")
	s.tells(s.call("GET overview", bob...), `"user":"bob","role":"read_only"`)
	s.tells(s.call("POST sql", bob...), `"sqlstate":"42501"`)
	s.answers(s.call("POST login", bob...), `200 {"ticket":""}`) // it cannot be renewed
	s.answers(s.page("/v1/tables/u/changes", bob...), "401")

	s.admin.does(`GRANT write TO bob`)
	s.tells(s.call("POST sql", bob...), `"tag":"CREATE TABLE"`)
	s.admin.does(`ALTER USER bob PASSWORD 'new'`)
	s.answers(s.call("GET overview", bob...), "401 28P01 the sign-in has ended")
	bob = s.signIn("bob:new")
	live := s.events(s.start(runRequest{SQL: "SELECT * FROM u", Live: true}, bob...))
	live.expect("start", "columns", "step")
	s.admin.does(`DROP USER bob`)
	live.expect(errorEvent("57P01"), "closed")
	s.answers(s.call("GET overview", bob...), "401")
	s.admin.does(`CREATE USER bob PASSWORD 'new' ROLE admin`)
	s.answers(s.call("GET overview", bob...), "401")
}

func TestATicketIsForOneUserTimeAndProcess(t *testing.T) {
	s, p, now := plainSite(t), newPasswords(), time.Now()
	s.admin.does(`CREATE USER ann PASSWORD 'a' ROLE admin`)
	ticket := p.ticket(s.engine, "ann", now)
	holds := func(p *passwords, ticket string, at time.Time) bool {
		name, _, err := p.redeem(s.engine, ticket, at)
		return err == nil && name == "ann"
	}
	if !holds(p, ticket, now.Add(ticketLife-time.Minute)) || holds(p, ticket, now.Add(ticketLife)) || holds(newPasswords(), ticket, now) {
		t.Error("it does not end when it should")
	}
	for i := range ticket {
		other := map[bool]string{true: "z", false: "A"}[ticket[i] < 'Q' && ticket[i] >= 'A']
		for _, changed := range []string{ticket[:i], ticket[:i] + other + ticket[i+1:]} {
			if _, _, err := p.redeem(s.engine, changed, now); err == nil {
				t.Errorf("%s passes for %s", changed, ticket)
			}
		}
	}
}

func TestConsoleWhileTheServerStarts(t *testing.T) {
	h := NewHTTP(HTTPConfig{})
	for path, want := range map[string]string{"/": "200", consoleAPI + "overview": "503 57P03 the server is starting"} {
		w := httptest.NewRecorder()
		if h.ServeHTTP(w, httptest.NewRequest(http.MethodGet, "http://localhost"+path, nil)); !strings.HasPrefix(outcome(w.Result()), want) {
			t.Errorf("%s: got %d", path, w.Code)
		}
	}
}

func TestConsoleDescribesObjects(t *testing.T) {
	s := plainSite(t)
	s.admin.does(`CREATE SCHEMA "My"`, `CREATE TABLE "My"."a b" ("order" INT PRIMARY KEY, at DATE)`,
		`CREATE VIEW pairs AS SELECT count(*) FROM "My"."a b" x JOIN "My"."a b" y USING (at)`, `INSERT INTO "My"."a b" VALUES (1, '2026-01-01')`, `FLUSH`)
	s.tells(s.call("GET catalog"), `"name":"My.a b","sql":"\"My\".\"a b\"","kind":"table"`, `"sql":"\"order\"","type":"integer","class":"number","traits":"key`,
		`"definition":"CREATE VIEW pairs`, `"sql":"streamsql.views","kind":"system"`)
	s.tells(s.call("GET overview?focus=pairs"), `"reads":[{"name":"My.a b","rows":1}]`, `"problems":[]`, `"detail":{"name":"pairs"`, `"bottleneck":true`)
	s.tells(s.call("GET overview?focus=gone"), `"detail":null`)
}

func TestConsoleShowsRejectsByRole(t *testing.T) {
	s := plainSite(t)
	s.admin.does(`CREATE STREAM s (t TEXT)`, `CREATE VIEW v AS SELECT t::int FROM s`, `INSERT INTO s VALUES ('it''s private'), ('other')`, `FLUSH`,
		`CREATE USER ann PASSWORD 'a' ROLE admin`, `CREATE USER bob PASSWORD 'b'`)
	find := func(login, query string) *http.Response { return s.call("GET rejects?"+query, "user", login) }
	const none = `"groups":[["v","expression","2","0"]],"latest":[]`
	s.tells(find("ann:a", "object=v&kind=expression&search=IT%27S"), `[["v","expression","2","1"]]`, "invalid input syntax", "it's private", "70726976617465")
	for _, query := range []string{"object=s", "kind=late", "search=%27%29+OR+true+--", "search=%25", "search=%5C"} {
		s.tells(find("ann:a", query), none)
	}
	s.answers(find("ann:a", "search=%00"), `400 22023 option "search" is not text`)

	if got := s.tells(find("bob:b", ""), `"2","2"`, `"only an admin may see the reason",null,null,null,null]`); strings.Contains(got, "private") {
		t.Errorf("got %s", got)
	}
	s.tells(find("bob:b", "search=private"), none)
}
