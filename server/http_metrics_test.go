package server

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/streamsql/streamsql/internal/engine"
)

func (s *site) get(path string, headers ...string) *http.Response {
	return s.send(http.MethodGet, path, nil, headers...)
}

// shows checks that a scrape has lines that start in certain ways.
func (s *site) shows(response *http.Response, lines ...string) {
	s.t.Helper()
	got := outcome(response)
	for _, line := range lines {
		if !strings.Contains(got, "\n"+line) {
			s.t.Errorf("%s is not in %.300s", line, got)
		}
	}
}

func TestWhoMayScrape(t *testing.T) {
	s := plainSite(t)
	s.admin.does(`CREATE STREAM s (n INT)`, `INSERT INTO s VALUES (1), (2)`)
	s.shows(s.get("/metrics"), "streamsql_up 1", `streamsql_ingested_rows_total{kind="stream",object="s"} 2`, "go_gc_duration_seconds")
	s.answers(s.get("/metrics", "Host", "example.com"), "403 28000")
	s.answers(s.get("/metrics", "Origin", "https://example.com"), "403 28000")
	s.posts("/metrics", "", "405")
	s.afar.Store(true)
	s.answers(s.get("/metrics"), "403 28000")

	s.admin.does(`CREATE USER ann PASSWORD 'a' ROLE admin`, `CREATE USER prometheus PASSWORD 'p'`)
	s.answers(s.get("/metrics"), "401")
	s.answers(s.get("/metrics", "user", "prometheus:a"), "401")
	s.shows(s.get("/metrics", "user", "prometheus:p", "Host", "example.com"), "streamsql_up 1")
	s.admin.does(`DROP USER prometheus`)
	s.answers(s.get("/metrics", "user", "prometheus:p"), "401")
}

func TestAFullServerIsScraped(t *testing.T) {
	s := newSite(t, engine.Config{}, Config{MaxConnections: 2}, HTTPConfig{})
	s.admin.does(`CREATE STREAM s (n INT)`)
	s.listen("/v1/streams/s/changes")
	s.posts(rowsOfS, oneRow, "429 53300")
	s.shows(s.get("/metrics"), `streamsql_server_connections{protocol="http"} 1`, `streamsql_server_connections{protocol="postgresql"} 1`,
		"streamsql_server_max_connections 2", "streamsql_server_refused_connections_total 1")
}

func TestScrapesAreBounded(t *testing.T) {
	s := plainSite(t)
	arrived, release := make(chan struct{}, mostScrapes+1), make(chan struct{})
	s.server.metrics = func() http.Handler {
		arrived <- struct{}{}
		<-release
		return s.server.newMetrics()
	}
	var scrapes sync.WaitGroup
	for range mostScrapes {
		scrapes.Go(func() { s.shows(s.get("/metrics"), "streamsql_up 1") })
		<-arrived
	}
	s.answers(s.get("/metrics"), "429 53300 too many scrapes")
	close(release)
	scrapes.Wait()
	s.shows(s.get("/metrics"), "streamsql_up 1")
}

func TestAScrapeBeforeTheDatabaseIsOpen(t *testing.T) {
	w := httptest.NewRecorder()
	NewHTTP(HTTPConfig{}).ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	if got := outcome(w.Result()); got != "503 57P03 the server is starting" {
		t.Errorf("got %s", got)
	}
}

func TestFailedStorageShows(t *testing.T) {
	var broken atomic.Bool
	disk := errorfs.Wrap(vfs.NewMem(), errorfs.InjectorFunc(func(op errorfs.Op) error {
		if broken.Load() && strings.Contains(op.Path, "journal") && op.Kind.ReadOrWrite() == errorfs.OpIsWrite {
			return errorfs.ErrInjected
		}
		return nil
	}))
	s := newSite(t, engine.Config{DataDir: "data", FS: disk}, Config{}, HTTPConfig{})
	s.admin.does(`CREATE STREAM s (n INT)`, `CREATE VIEW v AS SELECT count(*) FROM s`)
	s.shows(s.get("/metrics"), "streamsql_storage_failed 0")
	broken.Store(true)
	s.posts(rowsOfS, oneRow, "500 58030")
	s.shows(s.get("/metrics"), "streamsql_storage_failed 1")
	s.answers(s.get("/readyz"), "503 storage has failed")
	s.answers(s.get("/healthz"), "503 storage has failed")

	_ = s.engine.Close() // it tells of the failure again
	s.shows(s.get("/metrics"), "streamsql_up 0")
}

func TestProfiles(t *testing.T) {
	s := plainSite(t)
	s.answers(s.get("/debug/pprof/heap"), "404 42704 profiles are turned off Start the server with --pprof")

	s = newSite(t, engine.Config{}, Config{}, HTTPConfig{Profiles: true})
	s.answers(s.get("/debug/pprof/heap", "Origin", "https://example.com"), "403 28000")
	s.admin.does(`CREATE USER ann PASSWORD 'a' ROLE admin`, `CREATE USER loader PASSWORD 'l' ROLE write`)
	for _, name := range []string{"", "heap", "profile", "trace", "symbol", "cmdline"} {
		s.answers(s.get(profilesPath+name), "401")
		s.answers(s.get(profilesPath+name, "user", "loader:l"), "403 42501")
	}
	for path, want := range map[string]string{
		"/debug/pprof": "200 <html>", "/debug/pprof/goroutine?debug=1": "200 goroutine profile", "/debug/pprof/trace?seconds=0.01": "200 go 1.",
		"/debug/pprof/cmdline": "404 42704 the command line is not shown", "/debug/pprof/cmdline/": "404", "/debug/vars": "404",
	} {
		s.answers(s.get(path, "user", "ann:a"), want)
	}
}

func TestAShutdownEndsAProfile(t *testing.T) {
	s := newSite(t, engine.Config{}, Config{}, HTTPConfig{Profiles: true})
	var client sync.WaitGroup
	client.Go(func() { must(io.Copy(io.Discard, s.get("/debug/pprof/profile?seconds=3600").Body)) })
	eventually(t, "the profile has begun", func() bool { return len(s.server.visitors()) == 1 })
	must(0, s.server.Shutdown(t.Context()))
	client.Wait()
}
