package streamsql

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"

	"github.com/streamsql/streamsql/internal/engine"
)

// mergeViews read several inputs, by paths of different lengths. Each also has a sink.
var mergeViews = [][2]string{
	{"pairs", `SELECT e.part, count(*) AS pairs, sum(w.n) AS n FROM east e JOIN west_side w ON e.n = w.n AND e.part <= w.part GROUP BY e.part`},
	{"mixed", `SELECT p.part, p.pairs, v.n, (SELECT count(*) FROM slow) AS probes FROM pairs p FULL JOIN version v ON v.n % 3 = p.part`},
	{"drift", `SELECT (SELECT n FROM version) - (SELECT coalesce(max(n), 0) FROM slow) AS drift`},
}

const mergeSchema = `
	CREATE STREAM east (part INT, n INT) WITH (connector = 'file', path = '%[1]s', format = 'csv', max_rate = 5000);
	CREATE STREAM west (part INT, n INT) WITH (connector = 'file', path = '%[1]s', format = 'csv', max_rate = 3000);
	CREATE TABLE version (id INT PRIMARY KEY, n INT); INSERT INTO version VALUES (1, 0);
	CREATE STREAM probes (n INT);
	CREATE VIEW west_side AS SELECT * FROM west;
	CREATE VIEW slow WITH (batch_rows = 1) AS SELECT n FROM probes;
	CREATE VIEW doubled AS SELECT id, 2 * n AS n FROM version;
	CREATE VIEW looked AS SELECT p.n, v.n AS found, d.n AS twice FROM slow p
		JOIN version FOR SYSTEM_TIME AS OF proctime() v ON v.id = 1 JOIN doubled FOR SYSTEM_TIME AS OF proctime() d ON d.id = 1;
	CREATE VIEW arrivals AS SELECT window_end::text AS until, count(*) AS n
		FROM TUMBLE((SELECT n FROM slow UNION ALL SELECT n FROM east WHERE n >= 0), proctime(), INTERVAL '5 milliseconds') GROUP BY window_end;
	CREATE SINK looked_out FROM looked WITH (connector = 'ledger');
	CREATE SINK arrivals_out WITH (connector = 'ledger') AS SELECT count(*), sum(n * n)::bigint AS squares FROM arrivals;`

// TestCrashesWithSeveralInputs stops a database while writes and files flow into joins.
func TestCrashesWithSeveralInputs(t *testing.T) {
	forSeeds(t, *crashSeeds/4, func(t *testing.T, r *rand.Rand) {
		c := &crashRun{t: t, r: r, fs: newCrashableFS(), ledger: newLedger()}
		script := fmt.Sprintf(mergeSchema, c.writeFiles())
		for _, view := range mergeViews {
			script += fmt.Sprintf(`CREATE VIEW %s AS %s; CREATE SINK %[1]s_out FROM %[1]s WITH (connector = 'ledger');`, view[0], view[1])
		}
		db := openTest(t, c.config(c.fs, 0))
		mustExec(t, db, script)
		for range 5 {
			for range r.IntN(30) {
				mustExec(t, db, `BEGIN; UPDATE version SET n = n + 1; INSERT INTO probes SELECT n FROM version, generate_series(1, $1); COMMIT`, 1+r.IntN(4))
			}
			if r.IntN(2) == 0 {
				expectRows(t, db, `SELECT * FROM drift`, "0")
			}
			c.lose(db)
			db = openTest(t, c.config(c.fs, 0))
		}
		mustExec(t, db, `FLUSH`)
		for _, view := range mergeViews {
			want := mustQuery(t, db, view[1])
			expectSet(t, db, `SELECT * FROM `+view[0], want)
			expectSet(t, db, `SELECT * FROM `+view[0], spelledNull(c.ledger.lines(view[0]+"_out")))
		}
		expectSet(t, db, `SELECT n, n, 2 * n FROM probes`, c.ledger.lines("looked_out"))
		eventually(t, func() bool {
			return mustQuery(t, db, `SELECT (SELECT sum(n) FROM arrivals) - count(*) FROM probes`)[0] == fmt.Sprint(crashFiles*linesPerFile)
		})
		mustExec(t, db, `FLUSH`)
		expectSet(t, db, `SELECT count(*), sum(n * n) FROM arrivals`, c.ledger.lines("arrivals_out"))
	})
}

// spelledNull writes Arrow's NULLs as a test file does.
func spelledNull(lines []string) []string {
	for i, line := range lines {
		lines[i] = strings.ReplaceAll(line, "(null)", "NULL")
	}
	return lines
}

// A query, a new view and a subscription each see all relations after the same commit, however
// far behind some of the views are.
func TestRelationsAreReadAtOneMoment(t *testing.T) {
	db := openTest(t, engine.Config{})
	mustExec(t, db, `
		CREATE STREAM debits (n INT); CREATE TABLE credits (n INT);
		CREATE VIEW slow WITH (batch_rows = 1) AS SELECT count(*) AS n FROM debits;
		CREATE VIEW above AS SELECT n FROM slow;
		CREATE VIEW fast AS SELECT count(*) AS n FROM credits`)
	const gaps = `SELECT a.n - f.n AS views, a.n - (SELECT count(*) FROM credits) AS own FROM above a, fast f`
	// The writer gets a few turns for each read, so that the slow view is behind but not by far.
	turns := make(chan struct{}, 5)
	var writers sync.WaitGroup
	stop := sync.OnceFunc(func() {
		close(turns)
		writers.Wait()
	})
	defer stop()
	read := func(query string) {
		for range cap(turns) {
			turns <- struct{}{}
		}
		expectRows(t, db, query, "0 0")
	}
	writers.Go(func() {
		for range turns {
			_, err := db.Exec(t.Context(), `BEGIN; INSERT INTO debits SELECT generate_series(1, 20); INSERT INTO credits SELECT generate_series(1, 20); COMMIT`)
			if err != nil {
				t.Error(err)
			}
		}
	})
	changes := follow(t, db, gaps)
	changes.reach(t, []string{"0 0"})
	for i := range 30 {
		read(gaps)
		if i%10 == 0 {
			mustExec(t, db, fmt.Sprintf(`CREATE VIEW v%d AS %s`, i, gaps))
		}
		read(fmt.Sprintf(`SELECT * FROM v%d`, i/10*10))
	}
	stop()
	mustExec(t, db, `INSERT INTO debits VALUES (0)`)
	changes.passThrough(t, [][]string{{"0 0"}, {"1 1"}})
}
