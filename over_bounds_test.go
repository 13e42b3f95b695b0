package streamsql

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/streamsql/streamsql/internal/engine"
)

func stateOf(t *testing.T, db *DB, column, view string) int {
	t.Helper()
	mustExec(t, db, `FLUSH`)
	return atoi(mustQuery(t, db, `SELECT `+column+` FROM streamsql.views WHERE name = $1`, view)[0])
}

func TestRankingStateStaysFlat(t *testing.T) {
	views := map[string]string{
		"top":      `SELECT * FROM s QUALIFY row_number() OVER (PARTITION BY k ORDER BY n DESC) <= 3`,
		"long_top": `SELECT * FROM s QUALIFY dense_rank() OVER (PARTITION BY k ORDER BY n DESC) <= 30`,
		"windowed": `SELECT *, rank() OVER (PARTITION BY window_end, n / 3 ORDER BY k) FROM TUMBLE(s, ts, INTERVAL '1 minute')`,
		"running":  `SELECT max(n) OVER w, first_value(n) OVER w, dense_rank() OVER w FROM s WINDOW w AS (PARTITION BY k ORDER BY ts)`,
		"sliding":  `SELECT min(n) OVER (w ROWS 20 PRECEDING), lead(n) OVER w FROM s WINDOW w AS (PARTITION BY k ORDER BY ts)`,
		"recent":   `SELECT sum(n) OVER (PARTITION BY n / 3 ORDER BY ts RANGE '1 minute' PRECEDING) FROM s`,
	}
	db := openTest(t, engine.Config{})
	mustExec(t, db, `CREATE STREAM s (ts TIMESTAMP, k INT, n INT, WATERMARK FOR ts AS ts - INTERVAL '5 seconds')`)
	for name, query := range views {
		mustExec(t, db, `CREATE VIEW `+name+` AS `+query)
	}
	const rows, rowsAtOnce = 1200, 300
	early := map[string][2]int{}
	for from := 0; from < 10*rows; from += rowsAtOnce {
		mustExec(t, db, `INSERT INTO s SELECT to_timestamp(n)::timestamp, n % 5, n FROM generate_series($1::int, $2::int) n; FLUSH`, from, from+rowsAtOnce-1)
		if from+rowsAtOnce != rows {
			continue
		}
		for name := range views {
			early[name] = [2]int{stateOf(t, db, "state_rows", name), stateOf(t, db, "state_bytes", name)}
		}
	}
	for name, before := range early {
		if entries, bytes := stateOf(t, db, "state_rows", name), stateOf(t, db, "state_bytes", name); entries > before[0] || bytes > 2*before[1] {
			t.Errorf("%s grew from %d to %d entries and %d bytes", name, before, entries, bytes)
		}
	}
}

func TestRankingStateTTL(t *testing.T) {
	var clock manualClock
	db, r := openDurable(t, engine.Config{Clock: clock.now}), rand.New(rand.NewPCG(1, 1))
	mustExec(t, db.DB, `CREATE STREAM s (k TEXT, n INT);
		CREATE VIEW first WITH (state_ttl = '1 hour') AS SELECT DISTINCT ON (k) k, n FROM s ORDER BY k, proctime();
		CREATE VIEW next WITH (state_ttl = '1 hour') AS SELECT n, lead(n) OVER (PARTITION BY k ORDER BY proctime()) FROM s;
		CREATE VIEW best WITH (state_ttl = '1 hour') AS SELECT DISTINCT ON (k) k, n FROM s ORDER BY k, n DESC;
		CREATE VIEW total WITH (state_ttl = '1 hour') AS SELECT n, sum(n) OVER (PARTITION BY k) FROM s;
		INSERT INTO s VALUES ('back', 9), ('kept', 8), ('gone', 7)`)
	clock.advance(time.Hour - time.Millisecond)
	mustExec(t, db.DB, `INSERT INTO s VALUES ('kept', 2)`)
	db.crash(r)
	clock.advance(time.Millisecond)
	mustExec(t, db.DB, `INSERT INTO s VALUES ('back', 1), ('kept', 3)`)
	for range 2 {
		expectSet(t, db.DB, `TABLE first`, []string{"back 9", "kept 8", "gone 7", "back 1"})
		expectSet(t, db.DB, `TABLE next`, []string{"9 NULL", "7 NULL", "8 2", "2 3"})
		expectSet(t, db.DB, `TABLE best`, []string{"back 1", "kept 8"})
		expectSet(t, db.DB, `TABLE total`, []string{"1 1", "8 13", "2 13", "3 13"})
		expectRows(t, db.DB, `SELECT DISTINCT state_rows FROM streamsql.views`, "2")
		db.crash(r)
	}
}

func TestRankingEmitsOnlyWhatChanges(t *testing.T) {
	db := openTest(t, engine.Config{})
	mustExec(t, db, `CREATE TABLE t (id INT PRIMARY KEY, v INT); INSERT INTO t SELECT 2 * n, n FROM generate_series(1, 500) n`)
	cases := []struct {
		query string
		// changes counts those that a new row near the start causes.
		changes int
	}{
		{`SELECT id FROM t QUALIFY row_number() OVER (ORDER BY id) <= 100`, 2},
		{`SELECT id, row_number() OVER (ORDER BY id) AS n FROM t QUALIFY n <= 15`, 2 * 5},
		{`SELECT id, sum(v) OVER (ORDER BY id ROWS 3 PRECEDING) FROM t`, 1 + 2*3},
		{`SELECT id, max(v) OVER (ORDER BY id) FROM t`, 1},
		{`SELECT id, max(v) OVER () FROM t`, 1},
	}
	emitted := func(i int) int {
		return atoi(mustQuery(t, db, `SELECT sum(rows_out) FROM streamsql.operators WHERE view = $1 AND kind IN ('top', 'over')`, fmt.Sprint("v", i))[0])
	}
	before := make([]int, len(cases))
	for i, c := range cases {
		mustExec(t, db, fmt.Sprintf(`CREATE VIEW v%d AS %s; FLUSH`, i, c.query))
		before[i] = emitted(i)
	}
	mustExec(t, db, `INSERT INTO t VALUES (21, 1); FLUSH`)
	for i, c := range cases {
		if got := emitted(i) - before[i]; got != c.changes {
			t.Errorf("%s: got %d changes, want %d", c.query, got, c.changes)
		}
	}
}

// A large partition is stored a row to a key, and one-off queries store nothing.
func TestRankingOfLargePartitionsSurvivesCrashes(t *testing.T) {
	const calls = `n, sum(n) OVER (ORDER BY ts, n ROWS 200 PRECEDING), dense_rank() OVER (ORDER BY ts, n)`
	db, r := openDurable(t, engine.Config{}), rand.New(rand.NewPCG(1, 1))
	queries := map[string]string{"timed": `SELECT ` + calls + ` FROM s`, "changing": `SELECT ` + calls + ` FROM t`, "top": `SELECT n FROM s ORDER BY n DESC LIMIT 200`}
	mustExec(t, db.DB, `CREATE STREAM s (ts TIMESTAMP, n INT, WATERMARK FOR ts AS ts); CREATE TABLE t (ts TIMESTAMP, n INT PRIMARY KEY)`)
	for name, query := range queries {
		mustExec(t, db.DB, `CREATE VIEW `+name+` AS `+query)
	}
	for round := range 5 {
		rows := fmt.Sprintf(`SELECT to_timestamp(n)::timestamp, n FROM generate_series(%d, %d) n`, 150*round, 150*round+149)
		mustExec(t, db.DB, fmt.Sprintf(`INSERT INTO s %s; INSERT INTO t %[1]s; DELETE FROM t WHERE n %% 11 = %d;
			ALTER STREAM s ADVANCE WATERMARK TO '%s'; FLUSH; CHECKPOINT`, rows, round, timeText(150*round+150)))
		db.crash(r)
		for name, query := range queries {
			expectSet(t, db.DB, `TABLE `+name, mustQuery(t, db.DB, query))
		}
	}
}
