package streamsql

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/internal/engine"
)

func TestJoinStateStaysFlat(t *testing.T) {
	db := openTest(t, engine.Config{})
	mustExec(t, db, `
		CREATE STREAM s (ts TIMESTAMP, id INT, k INT, WATERMARK FOR ts AS ts - INTERVAL '5 seconds');
		CREATE VIEW by_interval AS SELECT count(a.id + b.id) FROM s a FULL JOIN s b ON a.id = b.id + 1 AND a.ts BETWEEN b.ts AND b.ts + INTERVAL '1 minute';
		CREATE VIEW hot AS SELECT count(a.id + b.id) FROM s a JOIN s b ON a.k = b.k AND a.ts BETWEEN b.ts AND b.ts + INTERVAL '10 seconds';
		CREATE VIEW by_window AS SELECT count(a.ts) FROM (SELECT * FROM TUMBLE(s, ts, INTERVAL '50 seconds')) a
			LEFT JOIN (SELECT * FROM TUMBLE(s, ts, INTERVAL '50 seconds')) b USING (window_start, id);
		CREATE VIEW backward AS SELECT count(a.id + b.id) FROM s a ASOF JOIN s b ON a.k = b.k AND b.ts < a.ts;
		CREATE VIEW forward AS SELECT count(a.id + b.id) FROM s a ASOF JOIN s b ON a.k = b.k AND b.ts > a.ts`)
	var first []string
	for round := range 20 {
		appendNumbers(t, db, "s", 500, func(n int) []any {
			n += 500 * round
			return []any{time.Unix(int64(n), 0), n, n % 3}
		})
		mustExec(t, db, `FLUSH`)
		sizes := mustQuery(t, db, `SELECT name, state_rows, state_bytes FROM streamsql.views ORDER BY name`)
		if round < 2 {
			first = sizes
		}
		for i, size := range sizes {
			if now, then := strings.Fields(size), strings.Fields(first[i]); now[1] != then[1] || atoi(now[2]) > 3*atoi(then[2]) {
				t.Fatalf("rows and bytes of state grew from %q to %q", first[i], size)
			}
		}
	}
}

// Small vectors make for small budgets, so these joins take many steps, between which
// their backlogs are spilled or lost in a crash.
func TestJoinsSpreadTheirFanOut(t *testing.T) {
	forSeeds(t, *seeds/10, func(t *testing.T, r *rand.Rand) {
		d := openDurable(t, engine.Config{Tuning: exec.Tuning{Workers: 1 + r.IntN(3), VectorRows: 2 + r.IntN(3)}, SpillEvery: uint64(r.IntN(2) * 7)})
		const (
			twice    = `SELECT count(*), sum(a.n + b.n + c.n) FROM s a JOIN t b USING (k) JOIN t c ON c.k = b.k AND c.n < 3`
			lookedUp = `SELECT s.n, t.n AS m FROM s JOIN t FOR SYSTEM_TIME AS OF proctime() USING (k)`
		)
		mustExec(t, d.DB, `CREATE STREAM s (k INT, n INT); CREATE TABLE t (k INT, n INT PRIMARY KEY);
			CREATE VIEW twice AS `+twice+`; CREATE VIEW looked_up AS `+lookedUp+`;
			INSERT INTO t SELECT n % 2, n FROM generate_series(1, 80) n;
			INSERT INTO s SELECT n % 2, n FROM generate_series(1, 100) n`)
		d.crash(r)
		var pairs []string
		sum := 0
		for n := 1; n <= 100; n++ {
			for m := 2 - n%2; m <= 80; m += 2 {
				pairs, sum = append(pairs, fmt.Sprint(n, m)), sum+n+m+2-n%2
			}
		}
		expectRows(t, d.DB, `TABLE twice`, fmt.Sprint(len(pairs), sum))
		expectRows(t, d.DB, twice, fmt.Sprint(len(pairs), sum))
		expectRows(t, d.DB, `TABLE looked_up`, pairs...)
		expectRows(t, d.DB, lookedUp, pairs...)
		mustExec(t, d.DB, `DELETE FROM t`)
		d.crash(r)
		expectRows(t, d.DB, `TABLE twice`, "0 NULL")
		expectNoState(t, d.DB, "looked_up")
	})
}

func TestJoinKeepsPagesOfHotKeys(t *testing.T) {
	d, r := openDurable(t, engine.Config{SpillEvery: 2}), rand.New(rand.NewPCG(1, 1))
	mustExec(t, d.DB, `CREATE STREAM s (k INT, n INT, pad TEXT); CREATE TABLE t (k INT PRIMARY KEY);
		CREATE VIEW v AS SELECT t.k, count(*), sum(n), max(length(pad)) FROM s LEFT JOIN t USING (k) GROUP BY t.k`)
	for range 2 {
		appendNumbers(t, d.DB, "s", 3000, func(n int) []any { return []any{n % 2, n, strings.Repeat("x", n%100)} })
		mustExec(t, d.DB, `FLUSH; CHECKPOINT`)
		d.config.Tuning = exec.DefaultTuning(1 + r.IntN(4))
		d.crash(r)
	}
	mustExec(t, d.DB, `INSERT INTO t VALUES (1)`)
	expectRows(t, d.DB, `SELECT * FROM v ORDER BY k`, "1 3000 4500000 99", "NULL 3000 4497000 98")
}

func TestJoinsOverExpiringStreams(t *testing.T) {
	forSeeds(t, *seeds/2, func(t *testing.T, r *rand.Rand) {
		const ttl = 5
		var (
			clock   manualClock
			now     int
			streams [2][]event
		)
		d := openDurable(t, engine.Config{Clock: clock.now, Tuning: randomTuning(r), SpillEvery: uint64(r.IntN(2) * 2)})
		s, on := &subject{DB: d.DB, durable: d}, oneOf(r, joinConditions)
		// An event's time is when it came, and rows match only if both were kept at once.
		oracle := nestedLoops{kind: oneOf(r, joinKinds), text: eventTime, matches: func(l, r event) bool {
			return on.holds(l, r) && max(l.ts-r.ts, r.ts-l.ts) < ttl
		}}
		query := oracle.kind.query("s0", "s1", "ts", on.sql)
		t.Log(query)
		mustExec(t, d.DB, `CREATE STREAM s0 (ts TIMESTAMP, k TEXT, v INT, f DOUBLE PRECISION); CREATE STREAM s1 (LIKE s0);
			CREATE VIEW joined WITH (state_ttl = '5 seconds') AS `+query)
		for range 12 {
			side, passed := r.IntN(2), r.IntN(4)
			clock.advance(time.Duration(passed) * time.Second)
			now += passed
			var rows []string
			for range 1 + r.IntN(6) {
				e := randomEvent(r, now)
				streams[side], rows = append(streams[side], e), append(rows, fmt.Sprintf("('%s', %s)", eventTime(e), e.values()))
			}
			mustExec(t, d.DB, fmt.Sprintf(`INSERT INTO s%d VALUES %s`, side, strings.Join(rows, ", ")))
			s.disturb(t, r)
			expectSet(t, d.DB, `TABLE joined`, oracle.rows(streams[0], streams[1]))
		}
		clock.advance(ttl * time.Second)
		expectSet(t, d.DB, `TABLE joined`, oracle.rows(streams[0], streams[1]))
		expectNoState(t, d.DB, "joined")
	})
}

func TestStateTTLLeavesTablesAlone(t *testing.T) {
	var clock manualClock
	db := openTest(t, engine.Config{Clock: clock.now})
	mustExec(t, db, `CREATE STREAM s (k INT, n INT); CREATE TABLE t (k INT PRIMARY KEY, name TEXT);
		CREATE VIEW v WITH (state_ttl = '1 hour') AS SELECT n, name FROM s LEFT JOIN t USING (k);
		INSERT INTO t VALUES (1, 'old'); INSERT INTO s VALUES (1, 1), (2, 2)`)
	clock.advance(time.Hour)
	mustExec(t, db, `INSERT INTO s VALUES (1, 3), (2, 4)`)
	expectRows(t, db, `SELECT * FROM v ORDER BY n`, "1 old", "2 NULL", "3 old", "4 NULL")
	mustExec(t, db, `UPDATE t SET name = 'new'; INSERT INTO t VALUES (2, 'added')`)
	expectRows(t, db, `SELECT * FROM v ORDER BY n`, "1 old", "2 NULL", "3 new", "4 added")
}

func TestJoinGivesRepeatedRowsAFewAtATime(t *testing.T) {
	db := openTest(t, engine.Config{})
	const pairs = `SELECT a FROM generate_series(1, %d) a, generate_series(1, 50000) b `
	expectRows(t, db, fmt.Sprintf(pairs, 50000)+`LIMIT 2 OFFSET 149999`, "3", "4")
	if rows := mustQuery(t, db, fmt.Sprintf(pairs, 2)); len(rows) != 100_000 || rows[49_999] != "1" || rows[50_000] != "2" {
		t.Errorf("got %d rows, want 50,000 of each of two", len(rows))
	}
}

// Comparing all pairs of the one key would take many minutes.
func TestExistsStopsAtAMatch(t *testing.T) {
	db := openTest(t, engine.Config{})
	const (
		lonely = `SELECT n FROM s a WHERE NOT EXISTS (SELECT FROM s b WHERE b.k = a.k AND %s)`
		last   = `b.at > a.at AND b.at < a.at + INTERVAL '2 days'`
	)
	mustExec(t, db, `CREATE STREAM s (at TIMESTAMP, k INT, n INT, WATERMARK FOR at AS at);
		CREATE VIEW v AS `+fmt.Sprintf(lonely, last)+`;
		INSERT INTO s SELECT TIMESTAMP '2000-01-01' + n * INTERVAL '1 second', 1, n FROM generate_series(1, 100000) n;
		ALTER STREAM s ADVANCE WATERMARK TO '2001-01-01'`)
	expectRows(t, db, `TABLE v`, "100000")
	expectRows(t, db, fmt.Sprintf(lonely, last), "100000")
	expectRows(t, db, fmt.Sprintf(lonely, `b.n > a.n`), "100000")
	expectRows(t, db, fmt.Sprintf(lonely, `b.n <> a.n`))
}
