//go:build linux

package bench

import (
	"bufio"
	"flag"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/streamsql/streamsql/bench/internal/report"
	"github.com/streamsql/streamsql/internal/kafkatest"
)

var baseline = flag.String("baseline", "", "another `binary` that BenchmarkMonitoring compares with, such as one without meters")

const monitoredScript = `
	CREATE STREAM clicks (at TIMESTAMPTZ, page TEXT, ms INT, WATERMARK FOR at AS at)
	WITH (connector = 'file', path = 'clicks.jsonl', timestamp_format = 'epoch_millis');
	CREATE VIEW hits WITH (%[1]s) AS SELECT page, count(*), sum(ms) FROM clicks GROUP BY page;
	CREATE VIEW traffic WITH (%[1]s) AS SELECT window_end, page, max(ms) FROM TUMBLE(clicks, at, INTERVAL '10 seconds') GROUP BY window_end, page;
	CREATE SINK slow WITH (connector = 'blackhole', %[1]s) AS SELECT * FROM clicks WHERE ms > 900;
	FLUSH`

// BenchmarkMonitoring reports how much longer two views and a sink take while Prometheus and the console
// each ask once a second. Nothing turns the meters off, so their cost shows only against a baseline.
func BenchmarkMonitoring(b *testing.B) {
	address, root := kafkatest.FreeAddress(b), b.TempDir()
	own, _ := serve(b, buildBinary(b), "--file-root="+root, "--http="+address)
	servers := []*pgconn.PgConn{connect(b, own)}
	if *baseline != "" {
		other, _ := serve(b, *baseline, "--file-root="+root)
		servers = append(servers, connect(b, other))
	}
	var watched atomic.Bool
	for _, path := range []string{"/metrics", "/console/api/overview?focus=hits"} {
		go poll(b, "http://"+address+path, &watched)
	}
	for _, c := range []struct {
		options string
		rows    int
	}{{"latency_target = '100ms'", 2_000_000}, {"batch_rows = 1000", 500_000}} {
		b.Run(c.options, func(b *testing.B) {
			writeClicks(filepath.Join(root, "clicks.jsonl"), c.rows)
			run := func(server *pgconn.PgConn, isWatched bool) float64 {
				watched.Store(isWatched)
				began := time.Now()
				must(server.Exec(b.Context(), fmt.Sprintf(monitoredScript, c.options)).ReadAll())
				took := time.Since(began)
				watched.Store(false)
				must(server.Exec(b.Context(), `DROP STREAM clicks CASCADE`).ReadAll())
				return took.Seconds()
			}
			// These are watched, not watched, and the baseline's. They take turns in a random order.
			seconds := make([][]float64, 1+len(servers))
			for b.Loop() {
				for _, i := range rand.Perm(len(seconds)) {
					seconds[i] = append(seconds[i], run(servers[max(0, i-1)], i == 0))
				}
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(c.rows)/report.Median(seconds[1]), "rows/s")
			reportExcess(b, "watching", seconds[0], seconds[1])
			if len(servers) > 1 {
				reportExcess(b, "meters", seconds[1], seconds[2])
				reportExcess(b, "both", seconds[0], seconds[2])
			}
		})
	}
}

// poll fetches a page once a second while it is wanted.
func poll(b *testing.B, url string, wanted *atomic.Bool) {
	for range time.Tick(time.Second) {
		if b.Context().Err() != nil {
			return
		} else if !wanted.Load() {
			continue
		}
		response := must(http.Get(url))
		if body := must(io.ReadAll(response.Body)); response.StatusCode != http.StatusOK {
			b.Errorf("%s: %s", url, body)
		}
		must(0, response.Body.Close())
	}
}

// writeClicks writes JSON with a thousand pages, and a hundred rows for each millisecond.
func writeClicks(path string, rows int) {
	file, r := must(os.Create(path)), rand.New(rand.NewPCG(1, 1))
	w := bufio.NewWriter(file)
	for i := range rows {
		fmt.Fprintf(w, `{"at":%d,"page":"/item/%d","ms":%d}`+"\n", 1_700_000_000_000+i/100, r.IntN(1000), r.IntN(1000))
	}
	must(0, w.Flush())
	must(0, file.Close())
}

// reportExcess reports by how many percent some times exceed others, as the median of the rounds,
// and half the width of its 95% confidence interval.
func reportExcess(b *testing.B, name string, times, others []float64) {
	excess := make([]float64, len(times))
	for i := range times {
		excess[i] = 100 * (times[i]/others[i] - 1)
	}
	slices.Sort(excess)
	n := float64(len(excess))
	low := int(max(0, n/2-math.Sqrt(n)))
	b.ReportMetric(report.Median(excess), name+"-%")
	b.ReportMetric((excess[len(excess)-1-low]-excess[low])/2, name+"-±")
}
