package streamsql

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/internal/engine"
)

// Flows close their windows over many steps when another keeps up beside them, also those that
// no checkpoint has stored.
func TestYieldingChangesNoAnswer(t *testing.T) {
	const (
		windows = `SELECT k, window_end, count(*) AS n FROM HOP(s, ts, INTERVAL '1 second', INTERVAL '40 seconds') GROUP BY k, window_end`
		totals  = `SELECT k, sum(n) AS n FROM windows GROUP BY k`
		joined  = `SELECT k, totals.n, counts.n AS m FROM totals JOIN counts USING (k)`
	)
	run := func(tuning exec.Tuning, dir string) (answers [][]string) {
		r, db := rand.New(rand.NewPCG(1, 1)), openTest(t, engine.Config{Tuning: tuning, DataDir: dir})
		mustExec(t, db, `
			CREATE STREAM s (k INT, ts TIMESTAMP, WATERMARK FOR ts AS ts);
			CREATE VIEW beside WITH (latency_target = '10ms') AS SELECT count(*) FROM s;
			CREATE VIEW counts AS SELECT k, count(*) AS n FROM s GROUP BY k;
			CREATE VIEW windows AS `+windows+`; CREATE VIEW totals AS `+totals+`;
			CREATE VIEW copied AS SELECT * FROM totals; CREATE VIEW joined AS `+joined)
		followers := map[string]*follower{
			"windows": follow(t, db, windows), "totals": follow(t, db, `SELECT * FROM copied`), "joined": follow(t, db, joined),
		}
		for write := range 60 {
			mustExec(t, db, fmt.Sprintf(`INSERT INTO s SELECT g, TIMESTAMP '2025-01-01' + INTERVAL '%d seconds' FROM generate_series(1, %d) g`,
				write/6*50+write%6, 1+r.IntN(30)))
			if write == 30 {
				mustExec(t, db, `CREATE VIEW later AS `+totals)
			}
		}
		for _, view := range []string{"windows", "totals", "copied", "later", "joined"} {
			rows := mustQuery(t, db, `SELECT * FROM `+view+` ORDER BY 1, 2`)
			if answers = append(answers, rows); followers[view] != nil {
				followers[view].reach(t, rows)
			}
		}
		return answers
	}
	want := fmt.Sprint(run(exec.DefaultTuning(1), ""))
	for _, dir := range []string{"", t.TempDir()} {
		if got := fmt.Sprint(run(exec.Tuning{Workers: 3, VectorRows: 16, MinSample: 1}, dir)); got != want {
			t.Errorf("with the folder %q, small steps give\n%.500s\nwant\n%.500s", dir, got, want)
		}
	}
}
