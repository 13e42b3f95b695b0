package streamsql

import (
	"fmt"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/internal/engine"
)

// manyQueries returns different queries of five kinds, all on the stream s.
func manyQueries(n int) (queries []string) {
	kinds := []string{
		`SELECT k %% (%d + 2) AS part, count(*) AS n, sum(x) AS total FROM s GROUP BY 1`,
		`SELECT window_start, count(*) FROM TUMBLE(s, at, INTERVAL '%d seconds') GROUP BY window_start`,
		`SELECT k, x FROM s WHERE k = %d AND x < 50`,
		`SELECT k, count(DISTINCT x) FROM s WHERE k %% 500 = %d GROUP BY k`,
		`SELECT * FROM s ORDER BY x DESC, at LIMIT 1 + %d %% 20`,
	}
	for i := range n {
		queries = append(queries, fmt.Sprintf(kinds[i%len(kinds)], i))
	}
	return queries
}

func TestFiveHundredViewsOnOneStream(t *testing.T) {
	queries, tuning := manyQueries(500), exec.DefaultTuning(2)
	if tuning.StepRows = 500; testing.Short() { // so that the checkpoint finds the write under way
		queries = queries[:50]
	}
	db := openDurable(t, engine.Config{Tuning: tuning, MemoryLimit: 128 << 20})
	var script strings.Builder
	for i, query := range queries {
		fmt.Fprintf(&script, `CREATE VIEW v%d AS %s;`, i, query)
	}
	mustExec(t, db.DB, `BEGIN; CREATE STREAM s (at TIMESTAMP, k INT, x INT, WATERMARK FOR at AS at);`+script.String()+`COMMIT`)
	mustExec(t, db.DB, `INSERT INTO s SELECT TIMESTAMP '2024-01-01' + i * INTERVAL '0.1 seconds', i % 1000, i % 97 FROM generate_series(1, 10000) AS i`)
	mustExec(t, db.DB, `CHECKPOINT`)
	db.reopen(db.fs.CrashClone(vfs.CrashCloneCfg{}))
	mustExec(t, db.DB, `ALTER STREAM s ADVANCE WATERMARK TO '2025-01-01'`)
	for i, query := range queries {
		expectSet(t, db.DB, fmt.Sprintf(`TABLE v%d`, i), mustQuery(t, db.DB, query))
	}
}
