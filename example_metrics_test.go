package streamsql_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/streamsql/streamsql"
)

func Example_metrics() {
	ctx := context.Background()
	registry := prometheus.NewRegistry()
	db, err := streamsql.Open(ctx, streamsql.Options{Metrics: registry})
	check(err)
	defer db.Close()
	_, err = db.Exec(ctx, `
		CREATE STREAM clicks (page TEXT);
		CREATE VIEW hits AS SELECT page, count(*) FROM clicks GROUP BY page;
		INSERT INTO clicks VALUES ('/home'), ('/home'), ('/docs');
		FLUSH`)
	check(err)

	// A program would serve this at /metrics.
	handler := promhttp.HandlerFor(registry, promhttp.HandlerOpts{})

	answer := httptest.NewRecorder()
	handler.ServeHTTP(answer, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	for line := range strings.Lines(answer.Body.String()) {
		if strings.HasPrefix(line, "streamsql_input_rows_total") || strings.HasPrefix(line, "streamsql_state_unbounded") {
			fmt.Print(line)
		}
	}
	// Output:
	// streamsql_input_rows_total{kind="view",object="hits"} 3
	// streamsql_state_unbounded{kind="view",object="hits"} 1
}
