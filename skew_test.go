package streamsql

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/internal/engine"
)

// openSkewTest has the default tuning. With a quiet of 0, no clock has a say in hot keys.
func openSkewTest(t *testing.T, workers int, quiet time.Duration) *DB {
	tuning := exec.DefaultTuning(workers)
	tuning.Quiet = quiet
	return openTest(t, engine.Config{Tuning: tuning})
}

// skewed writes to a stream e, a step at a time.
type skewed struct {
	*rand.Rand
	t    *testing.T
	db   *DB
	rows int64
	// lateness, if set, is the most microseconds by which one row in twenty is behind.
	lateness int64
}

const skewKeys = 100_000

func newSkewed(t *testing.T, db *DB) *skewed {
	mustExec(t, db, `CREATE STREAM e (ts TIMESTAMP, k INT, v INT, WATERMARK FOR ts AS ts)`)
	return &skewed{Rand: rand.New(rand.NewPCG(1, 2)), t: t, db: db}
}

func (s *skewed) step(n int, key func() int) {
	rows := make([][]any, n)
	for i := range rows {
		s.rows++
		at := 20 * s.rows
		if s.lateness > 0 && s.IntN(20) == 0 {
			at -= s.Int64N(s.lateness)
		}
		rows[i] = []any{time.UnixMicro(at), key(), s.IntN(1000)}
	}
	if err := s.db.Append(s.t.Context(), "e", rows...); err != nil {
		s.t.Fatal(err)
	}
	mustExec(s.t, s.db, `FLUSH`)
}

// hot gives a key a share of the rows, and the others equal parts of the rest.
func (s *skewed) hot(key int, share float64) func() int {
	return func() int {
		if s.Float64() < share {
			return key
		}
		return s.IntN(skewKeys)
	}
}

func (s *skewed) zipf() func() int {
	z := rand.NewZipf(s.Rand, 1.2, 1, skewKeys)
	return func() int { return int(z.Uint64()) }
}

func TestSkewLeavesNoWorkerOverloaded(t *testing.T) {
	queries := []string{
		`SELECT k, count(*) FROM e GROUP BY k`,
		`SELECT k, window_end, count(DISTINCT v) FROM HOP(e, ts, INTERVAL '1 second', INTERVAL '1 minute') GROUP BY k, window_end`,
		`SELECT k, window_end, count(*) FROM SESSION(e, ts, INTERVAL '1 minute') GROUP BY k, window_end`,
		`SELECT k, count(DISTINCT v / 900) FROM e GROUP BY k`, // hot keys have a hot value
	}
	inputs := map[string]func(s *skewed, phase int) func() int{
		"hot":    func(s *skewed, _ int) func() int { return s.hot(0, 0.9) },
		"moving": func(s *skewed, phase int) func() int { return s.hot(phase, 0.9) },
		"zipf":   func(s *skewed, _ int) func() int { return s.zipf() },
	}
	// Both sizes of step are far less than a vector for each worker.
	for workers, step := range map[int]int{8: 2000, 64: 10_000} {
		for name, keys := range inputs {
			t.Run(fmt.Sprint(name, ",workers=", workers), func(t *testing.T) {
				db := openSkewTest(t, workers, 0)
				s := newSkewed(t, db)
				for i, query := range queries {
					mustExec(t, db, fmt.Sprintf(`CREATE VIEW v%d WITH (batch_rows = %d) AS %s`, i, step, query))
				}
				for i := range 20 {
					s.step(step, keys(s, i/5))
				}
				expectRows(t, db, `SELECT view, kind, max(rows_in) / avg(rows_in) FROM streamsql.operators
					WHERE kind <> 'project' GROUP BY view, id, kind HAVING max(rows_in) > 1.25 * avg(rows_in)`)
				expectRows(t, db, `SELECT view, max(folded) / avg(folded) FROM (
						SELECT view, sum(CASE kind WHEN 'salted_aggregate' THEN rows_in - rows_out ELSE rows_in END) AS folded
						FROM streamsql.operators WHERE kind IN ('deduplicate', 'salted_aggregate', 'aggregate') GROUP BY view, worker) w
					GROUP BY view HAVING max(folded) > 1.25 * avg(folded)`)
				expectRows(t, db, `SELECT count(DISTINCT view), min(rows_in) > 0 FROM streamsql.operators WHERE kind = 'aggregate'`, "4 t")
			})
		}
	}
}

// Steps of one row cannot tell in three that a key is hot. A hundred of them are 100 ms at
// 1,000 rows a second.
func TestHotKeyIsSaltedInTime(t *testing.T) {
	for _, workers := range []int{2, 8, 64} {
		for size, steps := range map[int]int{1: 100, 50: 3, 1000: 3, 20_000: 3} {
			t.Run(fmt.Sprint("workers=", workers, ",step=", size), func(t *testing.T) {
				db := openSkewTest(t, workers, 0)
				s := newSkewed(t, db)
				mustExec(t, db, `CREATE VIEW v WITH (batch_rows = 20000) AS SELECT k, count(*) FROM e GROUP BY k`)
				s.step(20_000, s.hot(0, 0.9))
				for key, share := range []float64{0.9, 0.5, 0.9, 0} {
					for range steps {
						s.step(size, s.hot(key, share))
					}
					var want []string
					if share > 0 {
						want = append(want, fmt.Sprint(key, " ", workers))
					}
					expectRows(t, db, `SELECT key, salts FROM streamsql.hot_keys`, want...)
				}
			})
		}
	}
}

func TestEvenKeysAreNotFoldedTwice(t *testing.T) {
	for _, workers := range []int{2, 8, 64} {
		db := openSkewTest(t, workers, 0)
		s := newSkewed(t, db)
		mustExec(t, db, `CREATE VIEW v WITH (batch_rows = 20000) AS SELECT k, count(*) FROM e GROUP BY k`)
		for range 5 {
			s.step(20_000, s.hot(0, 0))
		}
		expectRows(t, db, `SELECT key FROM streamsql.hot_keys`)
		if passed := queryNumber(t, db, `SELECT sum(rows_out) / sum(rows_in) FROM streamsql.operators WHERE kind = 'salted_aggregate'`); passed < 0.99 {
			t.Errorf("with %d workers, %.3f of the rows went straight to their owners", workers, passed)
		}
	}
}

func TestHotKeyCoolsWithoutInput(t *testing.T) {
	db := openSkewTest(t, 8, time.Millisecond)
	s := newSkewed(t, db)
	mustExec(t, db, `CREATE VIEW v AS SELECT k, count(*) FROM e GROUP BY k`)
	s.step(1000, s.hot(0, 0.9))
	for len(mustQuery(t, db, `SELECT key FROM streamsql.hot_keys`)) > 0 {
		time.Sleep(time.Millisecond)
	}
	s.step(1000, s.hot(0, 0))
	expectRows(t, db, `SELECT key FROM streamsql.hot_keys`)
}

// One worker without salting has no exchange, and so none of the ways to relieve an owner.
func TestReliefChangesNoAnswer(t *testing.T) {
	// The first hot key is NULL, a row in a thousand fails, and some equal values differ in form.
	const key, calls = `SELECT nullif(k, 0) AS k, `, `count(*) AS n, min(v), sum(0.1::FLOAT8 + 1000 / (v - 7)),
		percentile_disc(0.5) WITHIN GROUP (ORDER BY v), md5(string_agg(v::TEXT, ',' ORDER BY v % 5)),
		count(DISTINCT v % 3) AS a, sum(DISTINCT v % 3) FILTER (WHERE v > 990) AS b, max(DISTINCT nullif(v % 50, 1)::TEXT) AS c,
		count(DISTINCT v) AS d, array_agg(DISTINCT (v % 3 - 1) * 0::FLOAT8)::TEXT AS e`
	views := []string{
		key + calls + ` FROM e GROUP BY 1`,
		key + `window_end, ` + calls + ` FROM TUMBLE(e, ts, INTERVAL '0.1 seconds') GROUP BY 1, 2`,
		key + `window_end, ` + calls + ` FROM HOP(e, ts, INTERVAL '0.1 seconds', INTERVAL '0.2 seconds') GROUP BY 1, 2`,
		key + calls + ` FROM latest GROUP BY 1`,
	}
	// answers restarts the database in between if it is given several numbers of workers.
	answers := func(config engine.Config, workers ...int) (all [][]string) {
		config.Tuning = exec.DefaultTuning(workers[0])
		db := openDurable(t, config)
		s := newSkewed(t, db.DB)
		s.lateness = 150_000
		// Each row is soon retracted.
		mustExec(t, db.DB, `CREATE VIEW latest AS SELECT DISTINCT ON (slot) k, v, slot
			FROM (SELECT *, extract(microseconds FROM ts)::INT / 20 % 3001 AS slot FROM e) s ORDER BY slot, ts DESC`)
		for i, view := range views {
			mustExec(t, db.DB, fmt.Sprintf(`CREATE VIEW v%d WITH (batch_rows = 10000) AS %s`, i, view))
		}
		for i, size := range []int{3000, 3000, 100, 3000, 1, 3000, 700, 3000} {
			if len(workers) > 1 && i > 0 && i%3 == 0 {
				db.config.Tuning = exec.DefaultTuning(workers[i/3])
				db.restart()
			}
			s.step(size, []func() int{s.hot(i, 0.9), s.zipf(), s.hot(i, 0.1)}[i%3])
		}
		for i := range views {
			all = append(all, mustQuery(t, db.DB, fmt.Sprintf(`SELECT * FROM v%d ORDER BY 1, 2`, i)))
		}
		return all
	}
	want := answers(engine.Config{NoSalting: true}, 1)
	for name, all := range map[string][][]string{
		"2 workers":  answers(engine.Config{}, 2),
		"64 workers": answers(engine.Config{}, 64),
		"restarts":   answers(engine.Config{}, 7, 64, 3),
		"spilling":   answers(engine.Config{SpillEvery: 2}, 16),
	} {
		for i, got := range all {
			if len(got) == 0 || !slices.Equal(got, want[i]) {
				t.Errorf("with %s, the %d rows are not the %d of one worker: %s", name, len(got), len(want[i]), views[i])
			}
		}
	}
}
