package streamsql

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/internal/engine"
)

// The reference spills after every step, so its rows meet in the stores. The subject has enough
// rows for its buffers to merge blocks, drop them, get crowded and be flushed in part.
func TestBufferedJoinsAgreeWithStoredOnes(t *testing.T) {
	forSeeds(t, *seeds/5, func(t *testing.T, r *rand.Rand) {
		var (
			clock     manualClock
			tuning    = exec.Tuning{Workers: 1 + r.IntN(4), VectorRows: oneOf(r, []int{4, 64, 1024})}
			d         = openDurable(t, engine.Config{Clock: clock.now, Tuning: tuning})
			reference = openTest(t, engine.Config{Clock: clock.now, SpillEvery: 1})
			keys      = oneOf(r, []int{3, 300})
			on        = oneOf(r, []string{`a.k = b.k`, `a.k IS NOT DISTINCT FROM b.k`, `a.k::text = b.k::text AND a.n % 7 <> b.n % 7`})
		)
		if keys == 3 || r.IntN(2) == 0 {
			on += ` AND b.ts BETWEEN a.ts - INTERVAL '2 seconds' AND a.ts + INTERVAL '3 seconds'`
		}
		query := fmt.Sprintf(`SELECT count(*), sum(a.n * 3 + b.n), sum(length(a.pad || b.pad)) AS length, max(b.pad || a.pad) FROM s0 a %s JOIN s1 b ON %s`,
			oneOf(r, []string{"INNER", "INNER", "LEFT", "RIGHT"}), on)
		t.Log(query)
		for _, db := range []*DB{d.DB, reference} {
			mustExec(t, db, `CREATE STREAM s0 (ts TIMESTAMP, k INT, n INT, pad TEXT, WATERMARK FOR ts AS ts - INTERVAL '10 seconds');
				CREATE STREAM s1 (ts TIMESTAMP, k INT, n INT, pad TEXT, WATERMARK FOR ts AS ts - INTERVAL '10 seconds');
				CREATE VIEW v AS `+query)
		}
		var written [2]int
		for range 12 {
			side := r.IntN(2)
			rows := make([][]any, oneOf(r, []int{1, 20, 700}))
			for i := range rows {
				n := written[side] + i
				rows[i] = []any{time.Unix(int64(n/2-r.IntN(12)), 0), r.IntN(keys), n, fmt.Sprint("p", r.Uint64()>>r.IntN(64))}
				if r.IntN(20) == 0 {
					rows[i][oneOf(r, []int{1, 3})] = nil
				}
			}
			written[side] += len(rows)
			for _, db := range []*DB{d.DB, reference} {
				appendNumbers(t, db, fmt.Sprint("s", side), len(rows), func(i int) []any { return rows[i] })
			}
			if clock.advance(300 * time.Millisecond); r.IntN(10) == 0 {
				d.crash(r)
			}
			expectRows(t, d.DB, `TABLE v`, mustQuery(t, reference, `TABLE v`)...)
		}
	})
}

// Going through all rows of the key for each of them would take many minutes.
func TestIntervalJoinSeeksWithinABusyKey(t *testing.T) {
	db := openTest(t, engine.Config{})
	mustExec(t, db, `CREATE STREAM s (at TIMESTAMP, k INT, WATERMARK FOR at AS at - INTERVAL '10 days');
		CREATE VIEW v AS SELECT count(*) FROM s a JOIN s b ON a.k = b.k AND b.at BETWEEN a.at AND a.at + INTERVAL '1 second';
		INSERT INTO s SELECT TIMESTAMP '2000-01-01' + n * INTERVAL '1 second', 1 FROM generate_series(1, 150000) n`)
	expectRows(t, db, `TABLE v`, "299999")
}

// Each write has enough rows for the table to be mirrored for the next, unless it changes.
func TestLookupsFollowATableThatSeldomChanges(t *testing.T) {
	forSeeds(t, *seeds/5, func(t *testing.T, r *rand.Rand) {
		var (
			db     = openTest(t, engine.Config{Tuning: randomTuning(r)})
			key    = oneOf(r, []string{"INT", "TEXT"})
			isLeft = r.IntN(2) == 0
			least  = r.IntN(2) * 30
			names  = map[int]string{}
			want   []string
		)
		query := `SELECT n, name FROM s ` + map[bool]string{true: "LEFT"}[isLeft] + ` JOIN t FOR SYSTEM_TIME AS OF proctime() ON s.k = t.k`
		if least > 0 {
			query += fmt.Sprintf(` AND n %% 60 + length(name) * 0 >= %d`, least)
		}
		t.Log(query)
		mustExec(t, db, `CREATE STREAM s (k `+key+`, n INT); CREATE TABLE t (k `+key+` PRIMARY KEY, name TEXT); CREATE VIEW v AS `+query)
		for round := range 10 {
			if k := r.IntN(4); round == 0 || r.IntN(2) == 0 {
				names[k] = fmt.Sprint("name", round)
				mustExec(t, db, fmt.Sprintf(`DELETE FROM t WHERE k = '%d'; INSERT INTO t VALUES ('%[1]d', '%s')`, k, names[k]))
			}
			mustExec(t, db, fmt.Sprintf(`INSERT INTO s SELECT nullif(n %% 5, 4)::%s, n FROM generate_series(%d, %d) n; FLUSH`, key, 60*round, 60*round+59))
			for n := 60 * round; n < 60*round+60; n++ {
				if name, ok := names[n%5]; ok && n%60 >= least {
					want = append(want, fmt.Sprint(n, " ", name))
				} else if isLeft {
					want = append(want, fmt.Sprint(n, " NULL"))
				}
			}
		}
		expectRows(t, db, `TABLE v`, want...)
		for _, not := range []string{"", "NOT"} {
			count := 2000 * len(names)
			if not != "" {
				count = 10000 - count
			}
			expectRows(t, db, fmt.Sprintf(`SELECT count(*) FROM generate_series(1, 10000) n WHERE %s EXISTS (SELECT FROM t WHERE k = (n %% 5)::%s)`, not, key), fmt.Sprint(count))
		}
	})
}

// The rows of t have no columns to keep, so the first join gives each of its rows with a count.
func TestJoinBuffersCountedRows(t *testing.T) {
	db := openTest(t, engine.Config{})
	mustExec(t, db, `CREATE STREAM s (k INT, n INT); CREATE STREAM t (k INT); CREATE STREAM u (n INT, m INT);
		CREATE VIEW v AS SELECT s.k, u.m, count(*) FROM s JOIN t USING (k) JOIN u USING (n) GROUP BY s.k, u.m;
		INSERT INTO t VALUES (1), (1), (1), (2); FLUSH; INSERT INTO s VALUES (1, 7), (2, 7); FLUSH; INSERT INTO u VALUES (7, 9)`)
	expectRows(t, db, `SELECT * FROM v ORDER BY k`, "1 9 3", "2 9 1")
}
