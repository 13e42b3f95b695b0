package streamsql

import (
	"testing"
	"time"

	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/internal/engine"
)

// Keys come and go here, so state that outlived its time would grow. Joins and rankings have
// tests of their own.
func TestTimeBoundedStateStaysFlat(t *testing.T) {
	const minutes = `TUMBLE(s, ts, INTERVAL '1 minute')`
	views := map[string]string{
		"tumbling":   `SELECT k, count(DISTINCT n), array_agg(n) FROM ` + minutes + ` GROUP BY window_end, ROLLUP (k)`,
		"hopping":    `SELECT k, max(n), stddev(n) FROM HOP(s, ts, INTERVAL '10 seconds', INTERVAL '1 minute') GROUP BY window_end, k`,
		"cumulating": `SELECT k, approx_count_distinct(n) FROM CUMULATE(s, ts, INTERVAL '10 seconds', INTERVAL '1 minute') GROUP BY window_end, k`,
		"sessions":   `SELECT k, count(*) FROM SESSION(s, ts, INTERVAL '10 seconds') GROUP BY k, window_start, window_end`,
		"arrivals":   `SELECT k, count(*) FROM TUMBLE(s, proctime(), INTERVAL '10 minutes') GROUP BY window_end, k`,
		"recent":     `SELECT k, count(*) FROM s WHERE ts > now() - INTERVAL '1 minute' GROUP BY k`,
		"unanswered": `SELECT n FROM s a WHERE NOT EXISTS (SELECT 1 FROM s WHERE k = a.k AND ts > a.ts AND ts < a.ts + INTERVAL '1 minute')`,
		"odd":        `SELECT window_end, n FROM ` + minutes + ` EXCEPT SELECT window_end, k FROM ` + minutes,
		"busiest": `WITH c AS (SELECT window_end, k, count(*) AS n FROM ` + minutes + ` GROUP BY window_end, k)
			SELECT k FROM c a WHERE n = (SELECT max(n) FROM c WHERE window_end = a.window_end)`,
		"unmatched": `SELECT * FROM s MATCH_RECOGNIZE (PARTITION BY k ORDER BY ts MEASURES count(a.n) AS length
			PATTERN (a+ b) WITHIN INTERVAL '1 minute' DEFINE a AS a.n >= 0, b AS b.n < 0)`,
	}
	var clock manualClock
	db := openTest(t, engine.Config{Clock: clock.now, Tuning: exec.Tuning{Workers: 2, VectorRows: 1024, StepRows: 1024, MinSample: 256}})
	mustExec(t, db, `CREATE STREAM s (ts TIMESTAMPTZ, k INT, n INT, WATERMARK FOR ts AS ts - INTERVAL '5 seconds')`)
	for name, query := range views {
		mustExec(t, db, `CREATE VIEW `+name+` AS `+query)
	}
	const rows, rowsAtOnce = 1200, 600
	start, early := clock.now(), map[string][2]int{}
	for from := 0; from < 10*rows; from += rowsAtOnce {
		clock.advance(rowsAtOnce * time.Second)
		mustExec(t, db, `FLUSH`) // or a window of the clock may close only after the next has taken room
		appendNumbers(t, db, "s", rowsAtOnce, func(n int) []any {
			return []any{start.Add(time.Duration(from+n) * time.Second), (from + n) / 3, from + n}
		})
		if mustExec(t, db, `FLUSH`); from+rowsAtOnce != rows {
			continue
		}
		for name := range views {
			early[name] = [2]int{stateOf(t, db, "state_rows", name), stateOf(t, db, "state_bytes", name)}
		}
	}
	for name, before := range early {
		entries, bytes := stateOf(t, db, "state_rows", name), stateOf(t, db, "state_bytes", name)
		if before[0] == 0 || entries > before[0] || bytes > 2*before[1] {
			t.Errorf("%s went from %d to %d entries and %d bytes", name, before, entries, bytes)
		}
	}
}
