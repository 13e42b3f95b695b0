package metrics

import "github.com/prometheus/client_golang/prometheus"

// Connections describes the clients of a server.
type Connections struct {
	// These are sessions and requests, which together may be Most.
	PostgreSQL, HTTP, Most int
	// Refused counts those for which there was no room.
	Refused int64
}

var serverMetrics = newGroup(nil,
	labeled(gaugeKind, "server_connections", "Sessions and HTTP requests that are open.", []string{"protocol"},
		func(c Connections, to series) {
			put(to, c.PostgreSQL, "postgresql")
			put(to, c.HTTP, "http")
		}),
	gauge("server_max_connections", "The flag --max-connections.",
		func(c Connections) int { return c.Most }),
	counter("server_refused_connections_total", "Sessions and HTTP requests that were refused because --max-connections was reached.",
		func(c Connections) int64 { return c.Refused }),
)

type serverCollector func() Connections

// NewServer returns the collector of a server's clients.
func NewServer(look func() Connections) prometheus.Collector { return serverCollector(look) }

func (serverCollector) Describe(out chan<- *prometheus.Desc) {
	describe(out, serverMetrics.definitions())
}

func (look serverCollector) Collect(out chan<- prometheus.Metric) {
	serverMetrics.collect(newScrape(out), look())
}
