package streamsql

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/streamsql/streamsql/internal/engine"
)

func begin(t *testing.T, db *DB, statements string) *Tx {
	t.Helper()
	tx, err := db.Begin(t.Context())
	if err == nil {
		t.Cleanup(tx.Rollback)
		_, err = tx.Exec(t.Context(), statements)
	}
	if err != nil {
		t.Fatalf("%s: %v", statements, err)
	}
	return tx
}

func txText(t *testing.T, tx *Tx, query string) ([]string, error) {
	rows, err := tx.Query(t.Context(), query)
	if err != nil {
		return nil, err
	}
	lines, err := rowsText(rows)
	slices.Sort(lines)
	return lines, err
}

func isConflict(err error) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.Code == "40001"
}

func TestOnlyRealConflictsFail(t *testing.T) {
	const repeatable, serializable = `SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; `, `SET TRANSACTION ISOLATION LEVEL SERIALIZABLE; `
	for _, c := range []struct {
		before, other, after string
		conflicts            bool
	}{
		{`UPDATE k SET v = v + 1 WHERE id = 1`, `UPDATE k SET v = v + 1 WHERE id = 1`, ``, true},
		{`UPDATE k SET v = v + 1 WHERE id = 1`, `DELETE FROM k WHERE id = 1`, `SELECT * FROM k`, true},
		{`UPDATE k SET v = v + 1 WHERE id = 1`, `UPDATE k SET v = v + 1 WHERE id = 2`, `UPDATE k SET v = v + 1 WHERE id = 2`, false},
		{`INSERT INTO k VALUES (3, 0)`, `INSERT INTO k VALUES (3, 0)`, ``, true},
		{`INSERT INTO k VALUES (3, 0)`, `INSERT INTO k VALUES (3, 1)`, `DELETE FROM k`, true},
		{`INSERT INTO k VALUES (3, 0)`, `INSERT INTO k VALUES (4, 0)`, `SELECT * FROM k`, false},
		{`DELETE FROM bag WHERE v = 1`, `UPDATE bag SET v = 5 WHERE v = 1`, ``, true},
		{`DELETE FROM bag WHERE v = 1`, `INSERT INTO bag VALUES (1); DELETE FROM bag WHERE v = 2`, `SELECT * FROM bag`, false},
		{`INSERT INTO s VALUES (1)`, `INSERT INTO s VALUES (1)`, `SELECT * FROM s`, false},
		{repeatable + `SELECT * FROM s`, `UPDATE k SET v = 9 WHERE id = 1`, `UPDATE k SET v = 5 WHERE id = 1`, true},
		{repeatable + `SELECT * FROM k`, `UPDATE k SET v = 9 WHERE id = 1`, `UPDATE k SET v = 5 WHERE id = 2`, false},
		{serializable + `SELECT * FROM k`, `UPDATE k SET v = 9 WHERE id = 1`, `INSERT INTO s VALUES (1)`, true},
		{serializable + `SELECT * FROM k`, `UPDATE k SET v = 9 WHERE id = 1`, `SELECT * FROM k`, false},
		{serializable + `SELECT * FROM k`, `INSERT INTO s VALUES (1)`, `INSERT INTO s VALUES (1)`, false},
	} {
		db := openTest(t, engine.Config{})
		mustExec(t, db, `CREATE TABLE k (id INT PRIMARY KEY, v INT); INSERT INTO k VALUES (1, 0), (2, 0);
			CREATE TABLE bag (v INT); INSERT INTO bag VALUES (1), (1), (2); CREATE STREAM s (v INT)`)
		tx := begin(t, db, c.before)
		mustExec(t, db, c.other)
		_, err := tx.Exec(t.Context(), c.after)
		if err == nil {
			err = tx.Commit(t.Context())
		}
		if isConflict(err) != c.conflicts || err != nil && !c.conflicts {
			t.Errorf("%+v: %v", c, err)
		}
	}
}

// modelTx is a transaction of TestTransactionsOverRandomWrites. For each key that it has
// changed it has the value before and after, where 0 stands for no row.
type modelTx struct {
	*Tx
	// snapshot is nil for READ COMMITTED.
	snapshot      map[int]int
	before, after map[int]int
}

func (m *modelTx) sees(committed map[int]int) map[int]int {
	seen := maps.Clone(committed)
	if m.snapshot != nil {
		seen = maps.Clone(m.snapshot)
	}
	maps.Copy(seen, m.after)
	return seen
}

func (m *modelTx) conflicts(committed map[int]int) bool {
	for key, v := range m.before {
		if committed[key] != v && m.after[key] != v {
			return true
		}
	}
	return false
}

func modelLines(rows map[int]int) (lines []string) {
	for key, v := range rows {
		if v != 0 {
			lines = append(lines, fmt.Sprint(key, v))
		}
	}
	slices.Sort(lines)
	return lines
}

// write changes a key to a value that it has never had, or deletes it.
func (m *modelTx) write(t *testing.T, committed map[int]int, key, v int) error {
	statement := fmt.Sprintf(`INSERT INTO k VALUES (%d, %d) ON CONFLICT (id) DO UPDATE SET v = excluded.v`, key, v)
	if v == 0 {
		statement = fmt.Sprintf(`DELETE FROM k WHERE id = %d`, key)
	}
	if _, err := m.Exec(t.Context(), statement); err != nil {
		return err
	}
	if _, changed := m.before[key]; !changed {
		m.before[key] = m.sees(committed)[key]
	}
	if m.after[key] = v; v == m.before[key] {
		delete(m.before, key)
		delete(m.after, key)
	}
	return nil
}

func TestTransactionsOverRandomWrites(t *testing.T) {
	eachSeed(t, func(t *testing.T, r *rand.Rand, db *subject) {
		mustExec(t, db.DB, `CREATE TABLE k (id INT PRIMARY KEY, v INT); CREATE VIEW copy AS SELECT id, max(v) FROM k GROUP BY id`)
		committed, next := map[int]int{}, 0
		for range 8 {
			var open []*modelTx
			for range 3 {
				m := &modelTx{Tx: begin(t, db.DB, ``), before: map[int]int{}, after: map[int]int{}}
				if r.IntN(3) == 0 {
					m.Tx, m.snapshot = begin(t, db.DB, `SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SELECT 1`), maps.Clone(committed)
				}
				open = append(open, m)
			}
			for len(open) > 0 {
				var err error
				m, choice := open[r.IntN(len(open))], r.IntN(8)
				conflicts := m.conflicts(committed)
				switch next++; choice {
				case 0:
					if err = m.Commit(t.Context()); err == nil && conflicts {
						t.Fatalf("an update was lost: %+v over %v", m, committed)
					} else if err == nil {
						maps.Copy(committed, m.after)
					}
				case 1:
					var got []string
					if got, err = txText(t, m.Tx, `SELECT * FROM k`); err == nil && !slices.Equal(got, modelLines(m.sees(committed))) {
						t.Fatalf("%+v over %v sees %q", m, committed, got)
					}
				case 2:
					mustExec(t, db.DB, `CHECKPOINT`)
				default:
					err = m.write(t, committed, r.IntN(12), next*min(1, r.IntN(4)))
				}
				if err != nil && (!isConflict(err) || !conflicts) {
					t.Fatalf("%+v over %v: %v", m, committed, err)
				}
				if err != nil || choice == 0 {
					m.Rollback()
					open = slices.DeleteFunc(open, func(o *modelTx) bool { return o == m })
					expectSet(t, db.DB, `SELECT * FROM copy`, modelLines(committed))
				}
			}
			db.disturb(t, r)
		}
	})
}

func TestScriptsOfGoroutinesAreTransactionsOfTheirOwn(t *testing.T) {
	const writers, each = 4, 50
	db := openTest(t, engine.Config{})
	mustExec(t, db, `CREATE TABLE counter (n INT); INSERT INTO counter VALUES (0); CREATE STREAM log (n INT);
		CREATE VIEW logged AS SELECT count(*) AS n FROM log; CREATE VIEW gap AS SELECT counter.n - logged.n FROM counter, logged`)
	var all sync.WaitGroup
	for range writers {
		all.Go(func() {
			for done := 0; done < each; {
				_, err := db.Exec(t.Context(), `BEGIN; UPDATE counter SET n = n + 1; INSERT INTO log SELECT n FROM counter; COMMIT`)
				if err == nil {
					done++
					expectRows(t, db, `SELECT n - (SELECT count(*) FROM log), n - (TABLE logged), (TABLE gap) FROM counter`, "0 0 0")
				} else if !isConflict(err) {
					t.Error(err)
					return
				}
			}
		})
	}
	all.Wait()
	expectRows(t, db, `SELECT count(*), count(DISTINCT n), max(n) FROM log`, "200 200 200")
}

func TestUnfinishedTransactionsAreRolledBackAloud(t *testing.T) {
	db := openDurable(t, engine.Config{})
	mustExec(t, db.DB, `CREATE STREAM s (n INT)`)
	_, err := db.Exec(t.Context(), `BEGIN; INSERT INTO s VALUES (1)`)
	expectCode(t, err, "25001")
	_, err = db.Exec(t.Context(), `BEGIN; INSERT INTO s VALUES (2); SELECT 1 / 0; COMMIT`)
	expectCode(t, err, "22012")

	tx := begin(t, db.DB, `INSERT INTO s VALUES (3)`)
	expectCode(t, tx.Append(t.Context(), "s", []any{"x"}), "22P02")
	expectCode(t, tx.Commit(t.Context()), "25P02")
	expectCode(t, tx.Append(t.Context(), "s", []any{4}), "25P01")

	open := begin(t, db.DB, `SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; INSERT INTO s VALUES (5)`)
	mustExec(t, db.DB, `BEGIN`)
	if err := db.Append(t.Context(), "s", []any{6}); err != nil {
		t.Fatal(err)
	}
	expectRows(t, db.DB, `SELECT * FROM s`, "6")
	expectCode(t, db.Close(), "25001")
	expectCode(t, open.Commit(t.Context()), "57P01")
	db.restart()
	expectRows(t, db.DB, `SELECT * FROM s`)
}

func TestDroppedTableFailsTheWholeCommit(t *testing.T) {
	db := openTest(t, engine.Config{})
	mustExec(t, db, `CREATE TABLE a (n INT); CREATE TABLE b (n INT)`)
	tx := begin(t, db, `INSERT INTO a VALUES (1); INSERT INTO b VALUES (1)`)
	mustExec(t, db, `DROP TABLE b; CREATE TABLE b (n INT)`)
	expectCode(t, tx.Commit(t.Context()), "42P01")
	expectRows(t, db, `SELECT * FROM a`)
}

func TestTransactionIsBoundedByTheMemoryLimit(t *testing.T) {
	db := openTest(t, engine.Config{MemoryLimit: 16 << 20})
	mustExec(t, db, `CREATE STREAM s (text TEXT)`)
	tx, row := begin(t, db, ``), []any{strings.Repeat("x", 1<<16)}
	var err error
	for n := 0; n < 256 && err == nil; n++ {
		err = tx.Append(t.Context(), "s", row)
	}
	expectCode(t, err, "53200")
	tx.Rollback()
	expectRows(t, db, `SELECT count(*) FROM streamsql.storage WHERE name = 'streamsql.queries' AND bytes > 100000`, "0")
}
