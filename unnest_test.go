package streamsql

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/internal/engine"
)

func TestEndlessSeriesStopsAtLimit(t *testing.T) {
	db := openTest(t, engine.Config{MemoryLimit: engine.MinMemoryLimit})
	const endless = `generate_series(1, 1000000000000)`
	expectRows(t, db, `SELECT * FROM `+endless+` LIMIT 3`, "1", "2", "3")
	expectRows(t, db, `SELECT * FROM `+endless+` n WHERE n % 1000000 = 0 LIMIT 2`, "1000000", "2000000")
	expectRows(t, db, `SELECT count(*) FROM (SELECT generate_series(n, 1000000000000) FROM `+endless+` n LIMIT 300000) s`, "300000")
	expectRows(t, db, `SELECT a, b FROM (SELECT * FROM `+endless+` LIMIT 2) s (a), (SELECT * FROM `+endless+` LIMIT 1 OFFSET 6) v (b) ORDER BY a`, "1 7", "2 7")
}

// Each change gives more rows than a step does, so backlogs meet checkpoints and crashes.
func TestLongSeriesOverChangingTable(t *testing.T) {
	forSeeds(t, 4, func(t *testing.T, r *rand.Rand) {
		d := openDurable(t, engine.Config{Tuning: exec.DefaultTuning(1 + r.IntN(4)), SpillEvery: uint64(r.IntN(3))})
		mustExec(t, d.DB, `
			CREATE TABLE t (id INT PRIMARY KEY, n INT);
			CREATE VIEW totals AS SELECT count(*), coalesce(sum(j), 0) AS sum, max(i % 100)
				FROM t, generate_series(1, n) i, generate_series(i, i + 1) j`)
		table := map[int]int{}
		for range 4 {
			id, n := r.IntN(3), 100+r.IntN(90_000)
			mustExec(t, d.DB, `INSERT INTO t VALUES ($1, $2) ON CONFLICT (id) DO UPDATE SET n = excluded.n`, id, n)
			if table[id] = n; r.IntN(2) == 0 {
				mustExec(t, d.DB, `CHECKPOINT`)
				d.config.Tuning = exec.DefaultTuning(1 + r.IntN(4))
				d.crash(r)
			}
			var rows, sum int
			for _, n := range table {
				rows, sum = rows+2*n, sum+n*(n+2)
			}
			expectRows(t, d.DB, `SELECT * FROM totals`, fmt.Sprint(rows, sum, 99))
		}
		mustExec(t, d.DB, `DELETE FROM t; FLUSH`)
		expectRows(t, d.DB, `SELECT state_rows FROM streamsql.views`, "1")
	})
}
