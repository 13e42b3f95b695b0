package streamsql

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/streamsql/streamsql/internal/engine"
)

// timeOperators are queries over the relations $A and $B. Like those, each is append-only
// and has the columns ts, which has a watermark, k and n.
var timeOperators = []string{
	`SELECT window_end AS ts, k, sum(n)::int % 50 AS n FROM TUMBLE($A, ts, $T) GROUP BY window_end, k`,
	`SELECT window_start AS ts, k, count(*)::int AS n FROM HOP($A, ts, INTERVAL '2 seconds', 2 * $T) GROUP BY window_start, window_end, k`,
	`SELECT window_end AS ts, k, max(n) AS n FROM CUMULATE($A, ts, $T, 3 * $T) GROUP BY window_end, ROLLUP (k)`,
	`SELECT window_end AS ts, k, count(DISTINCT n)::int AS n FROM SESSION($A, ts, $T) GROUP BY window_start, window_end, k`,
	`SELECT window_end AS ts, k, n FROM TUMBLE($A, ts, $T) QUALIFY row_number() OVER (PARTITION BY window_end ORDER BY n, k) <= 2`,
	`SELECT a.ts, a.k, (a.n + b.n) % 50 AS n FROM $A a JOIN $B b ON a.k = b.k AND b.ts BETWEEN a.ts - $T AND a.ts`,
	`SELECT a.ts, a.k, b.n FROM $A a LEFT JOIN $B b ON a.k = b.k AND a.n < b.n AND b.ts BETWEEN a.ts AND a.ts + $T`,
	`SELECT * FROM $A a WHERE NOT EXISTS (SELECT 1 FROM $B b WHERE b.k = a.k AND b.ts > a.ts AND b.ts < a.ts + $T)`,
	`SELECT a.window_end AS ts, a.k, b.n FROM TUMBLE($A, ts, $T) a LEFT JOIN TUMBLE($B, ts, $T) b USING (window_end, k)`,
	`SELECT a.ts, a.k, b.n FROM $A a ASOF LEFT JOIN $B b ON a.k = b.k AND b.ts <= a.ts`,
	`SELECT ts, k, (sum(n) OVER (PARTITION BY k ORDER BY ts RANGE BETWEEN $T PRECEDING AND $T FOLLOWING))::int % 50 AS n FROM $A`,
	`SELECT ts, k, lag(n) OVER (PARTITION BY k ORDER BY ts, n) AS n FROM $A`,
	`SELECT ts, k, n FROM $A QUALIFY row_number() OVER (PARTITION BY k, n ORDER BY ts) = 1`,
	`SELECT ts, k, n FROM $A MATCH_RECOGNIZE (PARTITION BY k ORDER BY ts, n MEASURES MATCH_ROWTIME() AS ts, count(up.n)::int AS n
		PATTERN (low up+) WITHIN 2 * $T DEFINE up AS up.n >= low.n)`,
	`SELECT ts, k, i AS n FROM $A, generate_series(1, n % 3) i`,
	`SELECT * FROM s UNION ALL SELECT * FROM u WHERE n > 2`,
	`WITH c AS (SELECT window_end, k, sum(n)::int AS n FROM TUMBLE($A, ts, $T) GROUP BY window_end, k)
		SELECT window_end AS ts, k, n % 50 AS n FROM c WHERE n = (SELECT max(n) FROM c o WHERE o.window_end = c.window_end)`,
}

// TestStackedTimeOperators checks that what operators in event time have shown does not
// depend on how the work was cut, and in the end is what their query gives at once.
func TestStackedTimeOperators(t *testing.T) {
	eachSeed(t, func(t *testing.T, r *rand.Rand, s *subject) {
		reference := openTest(t, engine.Config{})
		both := func(statements string) {
			t.Log(statements + ";")
			mustExec(t, s.DB, statements)
			mustExec(t, reference, statements)
		}
		relations, queries := []string{"s", "u"}, map[string]string{}
		for _, name := range relations {
			both(`CREATE STREAM ` + name + ` (ts TIMESTAMP, k INT, n INT, WATERMARK FOR ts AS ts - INTERVAL '3 seconds')`)
		}
		var with []string
		for i := range 3 {
			name, query := fmt.Sprint("v", i), strings.NewReplacer(
				"$A", relations[len(relations)-1], "$B", choose(r, relations...), "$T", fmt.Sprintf("INTERVAL '%d seconds'", 2+r.IntN(4)),
			).Replace(choose(r, timeOperators...))
			with, relations = append(with, name+" AS ("+query+")"), append(relations, name)
			queries[name] = "WITH " + strings.Join(with, ", ") + " SELECT * FROM " + name
			both(`CREATE VIEW ` + name + ` AS ` + query)
		}
		queries["whole"] = queries["v2"]
		both(`CREATE VIEW whole AS ` + queries["whole"])

		for now := 0; now < 60; now += r.IntN(12) {
			rows := make([]string, 1+r.IntN(8))
			for i := range rows {
				rows[i] = fmt.Sprintf("('%s', %d, %d)", timeText(now+r.IntN(8)), r.IntN(3), r.IntN(9))
			}
			both(`INSERT INTO ` + choose(r, "s", "u") + ` VALUES ` + strings.Join(rows, ", "))
			s.disturb(t, r)
			for _, view := range slices.Sorted(maps.Keys(queries)) {
				expectSet(t, s.DB, `SELECT * FROM `+view, mustQuery(t, reference, `SELECT * FROM `+view))
			}
		}
		both(fmt.Sprintf(`ALTER STREAM s ADVANCE WATERMARK TO '%s'; ALTER STREAM u ADVANCE WATERMARK TO '%[1]s'`, timeText(1000)))
		for view, query := range queries {
			expectSet(t, s.DB, `SELECT * FROM `+view, mustQuery(t, reference, query))
		}
	})
}
