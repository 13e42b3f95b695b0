package streamsql

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/streamsql/streamsql/internal/engine"
)

// benchmarkView times making a view over a stream that holds a million rows: ten
// thousand to the second, with keys that key picks.
func benchmarkView(b *testing.B, key func(*rand.Rand) int, views map[string]string) {
	const rows = 1 << 20
	db, r := openTest(b, engine.Config{}), rand.New(rand.NewPCG(1, 1))
	mustExec(b, db, `CREATE STREAM s (ts TIMESTAMP, k BIGINT, v DOUBLE PRECISION, WATERMARK FOR ts AS ts)`)
	values := make([][]any, rows)
	for i := range values {
		values[i] = []any{time.UnixMicro(100 * int64(i)), key(r), r.Float64()}
	}
	if err := db.Append(b.Context(), "s", values...); err != nil {
		b.Fatal(err)
	}
	for name, view := range views {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				mustExec(b, db, `CREATE VIEW v `+view+`; FLUSH; DROP VIEW v`)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/rows, "ns/row")
		})
	}
}

// The time for a row should not grow with the number of windows that hold it.
func BenchmarkHopOverlap(b *testing.B) {
	views := map[string]string{}
	for _, size := range []int{2, 60, 3600} {
		views[fmt.Sprint("windows=", size)] = fmt.Sprintf(`AS SELECT k, window_end, count(*), max(v)
			FROM HOP(s, ts, INTERVAL '1 second', INTERVAL '%d seconds') GROUP BY k, window_end`, size)
	}
	benchmarkView(b, func(r *rand.Rand) int { return r.IntN(100) }, views)
}

// Salting should gain on a hot key, and cost little without one.
func BenchmarkSalting(b *testing.B) {
	views := map[string]string{}
	for _, salting := range []string{"auto", "off"} {
		views["salting="+salting] = `WITH (salting = '` + salting + `') AS
			SELECT k, sum(v), sum(v * v) AS squares, max(v) FROM s GROUP BY k`
	}
	for _, hot := range []int{0, 90} {
		b.Run(fmt.Sprintf("hot=%d%%", hot), func(b *testing.B) {
			benchmarkView(b, func(r *rand.Rand) int {
				if r.IntN(100) < hot {
					return -1
				}
				return r.IntN(1000)
			}, views)
		})
	}
}

func BenchmarkAggregates(b *testing.B) {
	views := map[string]string{"rollup": `AS SELECT k, count(*) FROM s GROUP BY ROLLUP (k)`}
	for name, call := range map[string]string{
		"sum": "sum(v)", "stddev": "stddev(v)", "corr": "corr(v, k)", "arg_max": "arg_max(ts, v)", "array_agg": "array_agg(v ORDER BY ts)",
		"percentile_cont":       "percentile_cont(0.5) WITHIN GROUP (ORDER BY v)",
		"approx_percentile":     "approx_percentile(v, 0.5)",
		"approx_count_distinct": "approx_count_distinct(v)",
	} {
		views[name] = `AS SELECT k, ` + call + ` FROM TUMBLE(s, ts, INTERVAL '1 minute') GROUP BY k, window_end`
	}
	benchmarkView(b, func(r *rand.Rand) int { return r.IntN(100) }, views)
}
