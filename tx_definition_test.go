package streamsql

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/streamsql/streamsql/internal/engine"
)

func beginWith(t *testing.T, db *DB, statements string) *Tx {
	t.Helper()
	tx := must(db.Begin(t.Context()))
	t.Cleanup(tx.Rollback)
	if _, err := tx.Exec(t.Context(), statements); err != nil {
		t.Fatalf("%s: %v", statements, err)
	}
	return tx
}

func TestOthersDoNotSeeUncommittedDefinitions(t *testing.T) {
	db := openTest(t, engine.Config{})
	mustExec(t, db, `CREATE TABLE old (n INT)`)
	tx := beginWith(t, db, `DROP TABLE old; CREATE TABLE new (n INT); CREATE USER ann; CREATE SECRET s AS 'x'`)
	const tables = `SELECT relname FROM pg_class WHERE relname IN ('old', 'new')`
	mustExec(t, db, `INSERT INTO old VALUES (1); CREATE TABLE later (n INT)`)
	expectRows(t, db, tables, "old")
	expectRows(t, db, `SHOW USERS`)
	expectRows(t, db, `SHOW SECRETS`)
	must(tx.Exec(t.Context(), `INSERT INTO later VALUES (2)`))
	if err := tx.Commit(t.Context()); err != nil {
		t.Fatal(err)
	}
	expectRows(t, db, tables, "new")
	expectRows(t, db, `TABLE later`, "2")
}

// Whatever is committed has to be made again by a restart, and what fails has to leave nothing.
func TestDefinitionsThatOthersOvertake(t *testing.T) {
	for _, c := range []struct{ own, others, code string }{
		{`CREATE TABLE x (a INT)`, `CREATE STREAM x (b INT)`, "40001"},
		{`CREATE TABLE x (a INT)`, `CREATE TABLE a.x (b INT)`, ""},
		{`CREATE TABLE a.x (a INT)`, `DROP SCHEMA a`, "40001"},
		{`DROP SCHEMA a`, `CREATE TABLE a.x (a INT)`, "40001"},
		{`CREATE VIEW x AS TABLE t`, `DROP TABLE t`, "40001"},
		{`CREATE VIEW x AS TABLE t`, `ALTER TABLE t ADD COLUMN m INT`, "40001"},
		{`CREATE VIEW x AS TABLE t`, `INSERT INTO t VALUES (1); CREATE VIEW y AS TABLE t`, ""},
		{`CREATE VIEW x AS TABLE v`, `ALTER VIEW v SET (latency_target = '1s')`, ""},
		{`CREATE VIEW x AS TABLE v`, `CREATE OR REPLACE VIEW v AS SELECT n + 1 AS n FROM s`, "40001"},
		{`SET LOCAL search_path = a, public; CREATE VIEW x AS TABLE t`, `CREATE TABLE a.t (other TEXT)`, "40001"},
		{`CREATE VIEW x AS SELECT f(n) FROM t`, `CREATE FUNCTION f(n INT) RETURNS TEXT RETURN 'x'`, "40001"},
		{`DROP TABLE t CASCADE`, `CREATE VIEW y AS TABLE t`, "40001"},
		{`DROP TABLE t`, `DROP TABLE t; CREATE TABLE t (m INT)`, "40001"},
		{`DROP TABLE IF EXISTS x`, `CREATE TABLE x (m INT)`, ""},
		{`ALTER TABLE t ADD COLUMN m INT`, `ALTER TABLE t ADD COLUMN o TEXT`, "40001"},
		{`ALTER TABLE t ADD COLUMN m INT NOT NULL`, `INSERT INTO t VALUES (1)`, "23502"},
		{`ALTER TABLE t ADD COLUMN m AS n + 1; INSERT INTO t VALUES (2)`, `INSERT INTO t VALUES (1); CREATE VIEW y AS TABLE t`, ""},
		{`COMMENT ON TABLE t IS 'x'`, `DROP TABLE t`, "40001"},
		{`COMMENT ON TABLE t IS 'x'`, `COMMENT ON TABLE t IS 'y'`, "40001"},
		{`COMMENT ON TABLE t IS 'x'`, `COMMENT ON VIEW v IS 'y'`, ""},
		{`CREATE USER ann`, `CREATE USER ann`, "40001"},
		{`CREATE STREAM x (n INT) WITH (connector = 'file', format = 'csv', path = SECRET place)`, `DROP SECRET place`, "40001"},
		{`DROP SECRET place`, `CREATE STREAM x (n INT) WITH (connector = 'file', format = 'csv', path = SECRET place)`, "40001"},
	} {
		t.Run(c.own+" | "+c.others, func(t *testing.T) {
			db := openDurable(t, engine.Config{})
			mustExec(t, db.DB, fmt.Sprintf(`BEGIN; CREATE SCHEMA a; CREATE TABLE t (n INT); CREATE STREAM s (n INT); CREATE VIEW v AS TABLE s;
				CREATE FUNCTION f(n BIGINT) RETURNS BIGINT RETURN n; CREATE SECRET place AS '%s'; COMMIT`, writeCSV(t, "n\n1\n")))
			tx := beginWith(t, db.DB, `INSERT INTO s VALUES (7); `+c.own)
			mustExec(t, db.DB, c.others)
			want := "1"
			if err := tx.Commit(t.Context()); c.code != "" {
				expectCode(t, err, c.code)
				want = "0"
			} else if err != nil {
				t.Fatal(err)
			}
			const columns = `SELECT table_schema, table_name, column_name, data_type FROM information_schema.columns WHERE table_schema IN ('a', 'public') ORDER BY 1, 2, 3`
			before := mustQuery(t, db.DB, columns)
			db.restart()
			expectRows(t, db.DB, columns, before...)
			expectRows(t, db.DB, `SELECT count(*) FROM v`, want)
		})
	}
}

func writeCSV(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "rows.csv")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return filepath.ToSlash(path)
}

func TestConnectorsInATransaction(t *testing.T) {
	out := newLedger()
	db := openDurable(t, engine.Config{Connectors: out.connectors(), SpillEvery: 1})
	script := fmt.Sprintf(`
		CREATE TABLE pages (page TEXT PRIMARY KEY, owner TEXT) WITH (connector = 'file', path = '%s');
		CREATE STREAM clicks (at TIMESTAMP, page TEXT, WATERMARK FOR at AS at) WITH (connector = 'file', path = '%s');
		CREATE VIEW owned AS SELECT owner, count(*) FROM clicks JOIN pages USING (page) GROUP BY owner;
		CREATE VIEW hours AS SELECT count(*) FROM TUMBLE(clicks, at, INTERVAL '1 hour') GROUP BY window_end;
		CREATE SINK sent FROM hours WITH (connector = 'ledger');
		ALTER TABLE pages ADD COLUMN size AS length(owner)`,
		writeCSV(t, "page,owner\n/a,ann\n"), writeCSV(t, "at,page\n2020-01-01 00:00,/a\n2020-01-01 00:01,/a\n"))
	const all, want = `SELECT * FROM pages, owned, hours`, "/a ann 3 ann 2 2"
	for _, end := range []string{"rollback", "crash", "commit"} {
		tx := beginWith(t, db.DB, script)
		if got := must(rowsText(must(tx.Query(t.Context(), all)))); !slices.Equal(got, []string{want}) {
			t.Errorf("before its %s the transaction sees %q", end, got)
		}
		mustExec(t, db.DB, `FLUSH; CHECKPOINT`)
		if sent := out.lines("sent"); sent != nil {
			t.Errorf("the sink has sent %q", sent)
		}
		switch end {
		case "rollback":
			tx.Rollback()
		case "crash":
			db.crash(rand.New(rand.NewPCG(1, 1)))
		default:
			if err := tx.Commit(t.Context()); err != nil {
				t.Fatal(err)
			}
		}
	}
	eventually(t, func() bool { return slices.Equal(out.lines("sent"), []string{"2"}) })
	db.crash(rand.New(rand.NewPCG(1, 1)))
	expectRows(t, db.DB, all, want)
}

func TestNoticesOfWhatATransactionCannotDo(t *testing.T) {
	db := openTest(t, engine.Config{})
	mustExec(t, db, `CREATE STREAM s (at TIMESTAMP, n INT, WATERMARK FOR at AS at); CREATE TABLE t (n INT PRIMARY KEY);
		CREATE VIEW plain AS SELECT count(*) FROM s;
		CREATE VIEW windows AS SELECT count(*) FROM TUMBLE(s, at, INTERVAL '1 minute') GROUP BY window_end;
		CREATE VIEW above AS SELECT count(*) FROM windows;
		CREATE VIEW forgetful WITH (state_ttl = '1 hour') AS SELECT n, count(*) FROM s GROUP BY n;
		CREATE VIEW looked AS SELECT s.n FROM s JOIN t FOR SYSTEM_TIME AS OF proctime() ON s.n = t.n;
		CREATE VIEW drawn AS SELECT random() FROM s`)
	tx := beginWith(t, db, `INSERT INTO s VALUES ('2020-01-01', 1); CREATE VIEW fresh AS TABLE windows`)
	for statement, want := range map[string]string{
		`TABLE plain`:       "",
		`TABLE windows`:     `view "windows" shows this transaction's writes after COMMIT`,
		`TABLE above`:       `view "above" shows this transaction's writes after COMMIT`,
		`TABLE forgetful`:   `view "forgetful" shows this transaction's writes after COMMIT`,
		`TABLE looked`:      `view "looked" shows this transaction's writes after COMMIT`,
		`TABLE drawn`:       `view "drawn" shows this transaction's writes after COMMIT`,
		`TABLE fresh`:       `view "fresh" shows its rows after COMMIT`,
		`RESUME VIEW plain`: `RESUME takes effect at once, and ROLLBACK does not undo it`,
	} {
		if got := strings.Join(must(tx.Exec(t.Context(), statement)).Notices, "; "); got != want {
			t.Errorf("%s: %q", statement, got)
		}
	}
	_, err := tx.Query(t.Context(), `TABLE fresh EMIT CHANGES`)
	expectCode(t, err, "25001")
}
