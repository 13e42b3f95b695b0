package streamsql

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/internal/engine"
)

// selectable has a relation for each way in which rows are stored. All have the columns k and at.
const selectable = `
	CREATE STREAM s (id INT, k TEXT, at TIMESTAMP, WATERMARK FOR at AS at - INTERVAL '1 minute');
	CREATE TABLE t (k TEXT, id INT, at TIMESTAMP, PRIMARY KEY (k, id));
	CREATE VIEW closed AS SELECT k, window_start AS at, window_end AS until, count(*) AS id
		FROM TUMBLE(s, at, INTERVAL '10 seconds') GROUP BY k, window_start, window_end;
	CREATE VIEW live WITH (emit = 'updates') AS SELECT k, window_start AS at, window_end AS until, count(*) AS id
		FROM HOP(s, at, INTERVAL '10 seconds', INTERVAL '20 seconds') GROUP BY k, window_start, window_end;
	CREATE VIEW kept WITH (emit = 'updates', retention = '2 hours') AS SELECT k, window_start AS at, window_end AS until, count(*) AS id
		FROM CUMULATE(s, at, INTERVAL '10 seconds', INTERVAL '30 seconds') GROUP BY k, window_start, window_end;
	CREATE VIEW keyless WITH (emit = 'updates') AS SELECT max(id) AS id, min(k) AS k, window_start AS at
		FROM TUMBLE(s, at, INTERVAL '10 seconds') GROUP BY k, window_start, window_end;
	CREATE VIEW firsts AS SELECT DISTINCT id FROM s;
	CREATE VIEW latest AS SELECT id, max(k) AS k, max(at) AS at FROM s GROUP BY id`

func fillSelectable(t *testing.T, db *DB, from, to int) {
	rows := fmt.Sprintf(`SELECT i AS id, nullif('k' || i %% 7, 'k6') AS k, TIMESTAMP '2025-01-01' + (i - i %% 5) * INTERVAL '1 second' AS at
		FROM generate_series(%d, %d) AS i`, from, to-1)
	mustExec(t, db, `INSERT INTO s `+rows+`; INSERT INTO t (id, k, at) SELECT * FROM (`+rows+`) AS r WHERE k IS NOT NULL`)
}

func randomSelection(r *rand.Rand, relation string, rows int) string {
	near := r.IntN(rows)
	moment := func() string {
		text := fmt.Sprintf("(TIMESTAMP '2025-01-01' + INTERVAL '%d seconds')", near/10*10+10*r.IntN(4))
		return text + []string{"", "", "::timestamptz"}[r.IntN(3)]
	}
	symbol := func() string { return []string{"=", "=", "<", "<=", ">", ">="}[r.IntN(6)] }
	tests := []string{
		fmt.Sprintf("id %s %d", symbol(), near), fmt.Sprintf("%d::bigint %s id", near+3, symbol()),
		fmt.Sprintf("id IN (%d, %d, %[1]d, NULL)", near, r.IntN(rows)),
	}
	if relation != "firsts" {
		tests = append(tests, fmt.Sprintf("k = 'k%d'", near%7), "k IN ('k1', 'k')", "k IS NULL",
			"at "+symbol()+" "+moment(), moment()+" "+symbol()+" at", "at BETWEEN "+moment()+" AND "+moment())
	}
	if relation == "closed" || relation == "live" || relation == "kept" {
		tests = append(tests[3:], "until "+symbol()+" "+moment(), "until = "+moment())
	}
	r.Shuffle(len(tests), func(i, j int) { tests[i], tests[j] = tests[j], tests[i] })
	return strings.Join(tests[:1+r.IntN(3)], " AND ")
}

func TestSelectionAgreesWithFullScan(t *testing.T) {
	forSeeds(t, 4, func(t *testing.T, r *rand.Rand) {
		d := openDurable(t, engine.Config{Tuning: exec.DefaultTuning(1)})
		mustExec(t, d.DB, selectable)
		for rows := 0; rows < 12_000; {
			more := 2000 + r.IntN(4000)
			fillSelectable(t, d.DB, rows, rows+more)
			if rows += more; r.IntN(2) == 0 {
				mustExec(t, d.DB, `FLUSH; CHECKPOINT`)
			} else if r.IntN(2) == 0 {
				d.crash(r)
			}
			mustExec(t, d.DB, `SET TIME ZONE '`+[]string{"UTC", "Asia/Tokyo"}[r.IntN(2)]+`'`)
			for _, relation := range []string{"s", "t", "closed", "live", "kept", "keyless", "firsts", "latest"} {
				for range 6 {
					query := `SELECT count(*), sum(id) FROM ` + relation + ` WHERE `
					condition := randomSelection(r, relation, rows)
					expectSet(t, d.DB, query+condition, mustQuery(t, d.DB, query+`(`+condition+`) IS TRUE`))
				}
			}
		}
	})
}

func TestSelectionReadsOnlyItsRows(t *testing.T) {
	db := openDurable(t, engine.Config{})
	mustExec(t, db.DB, selectable)
	fillSelectable(t, db.DB, 0, 10_000)
	for range 2 {
		for query, rows := range map[string]int{
			`closed WHERE at >= '2025-01-01 02:00' AND at < '2025-01-01 02:01'`:     42,
			`closed WHERE until = '2025-01-01 02:00'`:                               7,
			`live WHERE at >= '2025-01-01 02:00' AND at < '2025-01-01 02:01'`:       42,
			`live WHERE until > '2025-01-01 02:00' AND until <= '2025-01-01 02:01'`: 42,
			`live WHERE at = '2025-01-01 02:00' AND k = 'k1'`:                       1,
			`keyless WHERE at = '2025-01-01 02:00'`:                                 7,
			`s WHERE at = '2025-01-01 02:00'`:                                       5,
			`t WHERE k = 'k1' AND id < 70`:                                          10,
			`firsts WHERE id = 5000`:                                                1,
			`latest WHERE id IN (1, 2, 2, 9999, -1)`:                                3,
		} {
			plan := strings.Join(mustQuery(t, db.DB, `EXPLAIN ANALYZE SELECT * FROM `+query), "\n")
			if want := fmt.Sprintf("filter: %d rows in", rows); !strings.Contains(plan, want) {
				t.Errorf("%s: want %q in\n%s", query, want, plan)
			}
		}
		db.restart()
	}
}
