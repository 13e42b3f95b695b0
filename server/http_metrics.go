package server

import (
	"log/slog"
	"net/http"
	"regexp"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/streamsql/streamsql/internal/metrics"
	"github.com/streamsql/streamsql/sql"
)

// mostScrapes may be under way at once.
const mostScrapes = 8

// scrape takes no session, since the metrics matter most when there is none to be had.
func (h *HTTP) scrape(w http.ResponseWriter, r *http.Request) {
	s, _, ok := h.letIn(w, r)
	if !ok {
		return
	}
	select {
	case h.scrapes <- struct{}{}:
		defer func() { <-h.scrapes }()
	default:
		refuse(w, r, sql.Errorf(sql.TooManyConnections, "too many scrapes are under way: the server takes %d", mostScrapes))
		return
	}
	socket := socketOf(r)
	h.idlers.remove(socket, false)
	defer h.idlers.add(socket)
	s.metrics().ServeHTTP(w, r)
}

func (s *Server) newMetrics() http.Handler {
	garbage := collectors.GoRuntimeMetricsRule{Matcher: regexp.MustCompile(`^/(cpu/classes/gc/total|gc/heap/live):`)}
	registry := prometheus.NewRegistry()
	registry.MustRegister(
		metrics.New(s.engine.NewSession()), metrics.NewServer(s.clients),
		collectors.NewGoCollector(collectors.WithGoCollectorRuntimeMetrics(garbage)),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
	)
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{
		ErrorHandling: promhttp.ContinueOnError, ErrorLog: slog.NewLogLogger(s.config.Log.Handler(), slog.LevelDebug),
	})
}

func (s *Server) clients() metrics.Connections {
	s.mu.Lock()
	defer s.mu.Unlock()
	return metrics.Connections{PostgreSQL: s.sessions - len(s.visits), HTTP: len(s.visits), Most: s.config.MaxConnections, Refused: s.refused}
}
