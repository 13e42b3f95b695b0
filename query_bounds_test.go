package streamsql

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/streamsql/streamsql/internal/engine"
)

// Each of these would take gigabytes within one step.
func TestQueriesFailBeforeAStepExhaustsMemory(t *testing.T) {
	db := openTest(t, engine.Config{MemoryLimit: 64 << 20})
	const (
		numbers = `generate_series(1, 50000) x`
		cubed   = `(SELECT x FROM generate_series(1, 10) x, generate_series(1, 50000) a, generate_series(1, 50000) b) c`
	)
	for _, query := range []string{
		`SELECT array_agg(x) OVER (ORDER BY x) FROM ` + numbers,
		`SELECT array_agg(x) OVER () FROM ` + numbers,
		`SELECT string_agg(repeat('a', 100), '') OVER () FROM ` + numbers,
		`SELECT rank() OVER (ORDER BY a) FROM (SELECT array_agg(x) OVER (ORDER BY x) a FROM ` + numbers + `) r`,
		`SELECT y FROM (SELECT array_agg(x) OVER (ORDER BY x) a FROM ` + numbers + `) r JOIN generate_series(1, 2) y ON a[y] = y`,
		`SELECT sum(x) OVER () FROM ` + cubed,
		`SELECT rpad(x::text, 4000000, repeat('a', 1000)) FROM ` + numbers,
		`WITH RECURSIVE t(n) AS (SELECT 1 UNION ALL SELECT x FROM t, ` + numbers + `) SELECT count(*) FROM t`,
		`WITH RECURSIVE t(n, s) AS (SELECT 1, '' UNION SELECT n + 1, repeat('a', 100000) FROM t) SELECT count(*) FROM t`,
		`SELECT x FROM ` + cubed + ` LIMIT 10000000000`,
		`SELECT * FROM ` + cubed + ` MATCH_RECOGNIZE (ORDER BY x MEASURES a.x AS y PATTERN (a) DEFINE a AS x > 0)`,
	} {
		_, err := db.Exec(t.Context(), query)
		expectMessage(t, err, "53200", "64 MB")
	}
}

// Each of these would take minutes within one step.
func TestQueriesAreCancelledWithinAStep(t *testing.T) {
	db := openTest(t, engine.Config{})
	for _, query := range []string{
		`SELECT max(cardinality(a)) FROM (SELECT array_agg(x) OVER (ROWS 300 PRECEDING) a FROM generate_series(1, 500000) x) r`,
		`SELECT 1 FROM generate_series(1, 50000) a, generate_series(1, 50000) b, generate_series(1, 50000) c LIMIT 1 OFFSET 1e14`,
		`WITH RECURSIVE t(n) AS (SELECT 1 UNION ALL SELECT n FROM t) SELECT count(*) FROM t`,
		`SELECT sum(length(md5(repeat(g::text, 1000000)))) FROM generate_series(1, 100000) g`,
		`SELECT count(*) FROM generate_series(1, 100000) g WHERE md5(repeat('a', 8000000) || g) = ''`,
		`SELECT * FROM (SELECT x FROM generate_series(1, 90000) x) r
			MATCH_RECOGNIZE (ORDER BY x MEASURES b.x AS y PATTERN (a+ b) DEFINE a AS x > 0, b AS x < 0)`,
	} {
		ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
		start := time.Now()
		_, err := db.Exec(ctx, query)
		if cancel(); !errors.Is(err, context.DeadlineExceeded) || time.Since(start) > 10*time.Second {
			t.Errorf("%s: got %v after %v", query, err, time.Since(start))
		}
	}
}

// The values of a vector's rows are too large to be made at once.
func TestLargeValuesAreComputedInPieces(t *testing.T) {
	db := openTest(t, engine.Config{})
	const large = `octet_length(repeat(repeat('a', 1000), g) || repeat('b', 100000))`
	expectRows(t, db, `SELECT count(*) FROM generate_series(1, 300) g WHERE `+large+` = 1000 * g + 100000`, "300")
	mustExec(t, db, `CREATE STREAM s (g INT);
		CREATE VIEW v AS SELECT g, `+large+` + 0 / (g - 280) AS n FROM s WHERE g % 3 > 0;
		INSERT INTO s SELECT g FROM generate_series(1, 300) g`)
	expectRows(t, db, `SELECT 30000 - sum(g) FROM v WHERE n = 1000 * g + 100000`, "280")
}

// While a source computes a column, its batch has no values for that one.
func TestLargeValuesOfASourceAreComputedInPieces(t *testing.T) {
	w := openWatched(t, 1, nil)
	w.produce(0, make([]int64, 8)...)
	mustExec(t, w.DB, `CREATE STREAM s (at TIMESTAMPTZ, n BIGINT, size INT GENERATED ALWAYS AS (octet_length(repeat(n::text, 10000000))) STORED)
		WITH (connector = 'topic'); CREATE VIEW v AS SELECT count(*), min(size) FROM s; FLUSH`)
	expectRows(t, w.DB, `TABLE v`, "8 10000000")
}

func TestJoinsRefuseMoreCopiesThanCanBeCounted(t *testing.T) {
	db := openTest(t, engine.Config{})
	mustExec(t, db, `CREATE TABLE t (x INT); INSERT INTO t SELECT x FROM generate_series(1, 65536) x`)
	expectRows(t, db, `SELECT count(*) FROM t a, t b, t c`, "281474976710656")
	_, err := db.Exec(t.Context(), `SELECT count(*) FROM t a, t b, t c, t d`)
	expectMessage(t, err, "54000")
}

func TestSubscriptionToEndlessCopiesFailsAlone(t *testing.T) {
	db := openTest(t, engine.Config{})
	mustExec(t, db, `CREATE TABLE t (n INT); INSERT INTO t SELECT 1 FROM generate_series(1, 10000)`)
	_, err := follow(t, db, `SELECT a.n FROM t a, t b, t c`).sub.Next(t.Context())
	if e := (*Error)(nil); !errors.As(err, &e) || e.Code != "53200" {
		t.Errorf("got %v", err)
	}
}
