package streamsql

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/internal/engine"
)

// appendKeys appends rows (k, v) in many writes. Of each ten, the first few have
// the hot key and the rest one of very many.
func appendKeys(t *testing.T, db *DB, writes int, hot string, hotOfTen int) {
	rows := make([][]any, 5000)
	for write := range writes {
		for i := range rows {
			if rows[i] = []any{hot, i % 100}; i%10 >= hotOfTen {
				rows[i][0] = fmt.Sprint("cold", (write*len(rows)+i)%20_011)
			}
		}
		if err := db.Append(t.Context(), "s", rows...); err != nil {
			t.Fatal(err)
		}
		mustExec(t, db, `FLUSH`)
	}
}

func queryNumber(t *testing.T, db *DB, query string, args ...any) float64 {
	t.Helper()
	x, err := strconv.ParseFloat(strings.Join(mustQuery(t, db, query, args...), "\n"), 64)
	if err != nil {
		t.Fatal(query, err)
	}
	return x
}

func TestSaltingEvensOutTheWorkers(t *testing.T) {
	db := openTest(t, engine.Config{Tuning: exec.Tuning{Workers: 4, VectorRows: 256, MinSample: 256, StepRows: 5000}})
	const query = `AS SELECT k, count(*), sum(v), count(DISTINCT v) AS kinds FROM s GROUP BY k;`
	mustExec(t, db, `CREATE STREAM s (k TEXT, v INT); CREATE VIEW salted `+query+`CREATE VIEW plain WITH (salting = 'off') `+query)
	appendKeys(t, db, 40, "star", 8)

	const busiest = `SELECT max(n) / avg(n) FROM (
		SELECT sum(rows_in) AS n FROM streamsql.operators WHERE view = $1 AND kind LIKE '%aggregate' GROUP BY worker) w`
	if salted, plain := queryNumber(t, db, busiest, "salted"), queryNumber(t, db, busiest, "plain"); salted > 1.2 || plain < 2 {
		t.Errorf("the busiest worker has %.2f times the mean of the rows with salting, and %.2f without", salted, plain)
	}
	expectRows(t, db, `SELECT view, key, round(share::numeric, 1), salts FROM streamsql.hot_keys`, "salted star 0.8 4")
	expectRows(t, db, `SELECT * FROM salted WHERE k = 'star'`, mustQuery(t, db, `SELECT * FROM plain WHERE k = 'star'`)...)
}

func TestHotKeysComeAndGo(t *testing.T) {
	db := openSkewTest(t, 8, 0)
	mustExec(t, db, `CREATE STREAM s (k TEXT, v INT); CREATE VIEW v AS SELECT k, count(*) AS n FROM s GROUP BY k`)
	appendKeys(t, db, 5, "", 0)
	expectRows(t, db, `SELECT key FROM streamsql.hot_keys`)
	appendKeys(t, db, 40, "first", 5)
	expectRows(t, db, `SELECT key FROM streamsql.hot_keys`, "first")
	appendKeys(t, db, 100, "second", 9)
	expectRows(t, db, `SELECT key FROM streamsql.hot_keys`, "second")
	expectRows(t, db, `SELECT * FROM v WHERE n > 1000 ORDER BY k`, "first 100000", "second 450000")
}

func TestFinishedViewKeepsItsHotKeys(t *testing.T) {
	db := openTest(t, engine.Config{Tuning: exec.DefaultTuning(8)})
	mustExec(t, db, `CREATE STREAM flights (carrier TEXT) WITH (connector = 'file', path = 'testdata/flights/flights.csv');
		CREATE VIEW v AS SELECT carrier, count(*) FROM flights GROUP BY carrier; FLUSH`)
	expectRows(t, db, `SELECT status, key FROM streamsql.views, streamsql.hot_keys WHERE key = 'UA'`, "finished UA")
}

func TestExplainShowsSaltingAndBudget(t *testing.T) {
	db := openTest(t, engine.Config{})
	mustExec(t, db, `CREATE STREAM s (k TEXT, v INT); CREATE VIEW v WITH (latency_target = '1 second') AS SELECT k, count(*) FROM s GROUP BY k`)
	expectRows(t, db, `EXPLAIN VIEW v`,
		"Aggregate: by (k) compute (count(*)), emit updates",
		"  Exchange: hash (k)",
		"    Salted pre-aggregation: hot keys, found by a heavy-hitter sketch",
		"      Scan stream s (k)",
		"Output: inserts and retractions", "Pipeline: default",
		"Latency budget: 1s = source wait 200ms + queue 300ms + step 300ms + commit 100ms + sink 100ms",
		"Step size: fitted to the budget")
}

// A row of HOP is folded once, into one pane, however many windows it is in.
func TestHopWorkDoesNotGrowWithOverlap(t *testing.T) {
	db := openTest(t, engine.Config{})
	mustExec(t, db, `
		CREATE STREAM s (ts TIMESTAMP, WATERMARK FOR ts AS ts - INTERVAL '1 day');
		CREATE VIEW v WITH (salting = 'off') AS
			SELECT window_end, count(*) AS n FROM HOP(s, ts, INTERVAL '1 second', INTERVAL '3 days') GROUP BY window_end;
		INSERT INTO s VALUES ('2025-01-01 00:00:00'), ('2025-01-01 00:00:00.5'), ('2025-01-01 00:00:01')`)
	expectRows(t, db, `SELECT sum(rows_in) FROM streamsql.operators WHERE kind = 'aggregate'`, "3")
	expectRows(t, db, `SELECT state_rows FROM streamsql.views`, "2")
	// More windows close at once than one step emits.
	mustExec(t, db, `ALTER STREAM s ADVANCE WATERMARK TO '2025-02-01'`)
	expectRows(t, db, `SELECT count(*), sum(n) FROM v`, "259201 777600")
}
