package streamsql

import (
	"cmp"
	"errors"
	"slices"
	"testing"

	"github.com/streamsql/streamsql/internal/engine"
	"github.com/streamsql/streamsql/sql"
)

// sendGroup runs statements as a server runs one message. It returns their tags, with the code
// of an error in the place of one, and the rows of the last that had any.
func sendGroup(t *testing.T, s *engine.Session, text string) (tags, rows []string) {
	t.Helper()
	s.Group()
	var failure error
	for parsed, err := range sql.Statements(text) {
		var r *engine.Result
		if err == nil {
			r, err = s.Execute(t.Context(), parsed, nil)
		}
		if err == nil && r.Rows != nil {
			rows, err = rowsText(newRows(t.Context(), r.Columns, r.Rows, r.Zone))
		}
		if failure = err; err != nil {
			s.Fail()
			break
		}
		tags = append(tags, r.Command)
	}
	if e, ok := errors.AsType[*Error](publicError(cmp.Or(failure, s.Sync(t.Context())))); ok {
		tags = append(tags, e.Code)
	}
	return tags, rows
}

func TestGroupsOfStatements(t *testing.T) {
	for _, c := range []struct {
		name, text string
		// last is the last tag, and left what others see in t afterwards.
		last       string
		status     byte
		rows, left []string
	}{
		{"all succeed", `INSERT INTO t VALUES (1); INSERT INTO t VALUES (2); TABLE t ORDER BY k`, "SELECT", 'I', []string{"1", "2"}, []string{"1", "2"}},
		{"one fails", `INSERT INTO t VALUES (1); INSERT INTO t VALUES (1)`, "23505", 'I', nil, nil},
		{"rows fail", `INSERT INTO t VALUES (1); SELECT 1 / (k - 1) FROM t`, "22012", 'I', nil, nil},
		{"COMMIT divides", `INSERT INTO t VALUES (1); COMMIT; INSERT INTO t VALUES (2); SELECT 1 / 0`, "22012", 'I', nil, []string{"1"}},
		{"ROLLBACK divides", `INSERT INTO t VALUES (1); ROLLBACK; INSERT INTO t VALUES (2)`, "INSERT", 'I', nil, []string{"2"}},
		{"BEGIN takes over", `INSERT INTO t VALUES (1); BEGIN; INSERT INTO t VALUES (2)`, "INSERT", 'T', nil, nil},
		{"BEGIN stays failed", `BEGIN; INSERT INTO t VALUES (1); SELECT 1 / 0; ROLLBACK`, "22012", 'E', nil, nil},
		{"BEGIN too late", `INSERT INTO t VALUES (1); BEGIN ISOLATION LEVEL SERIALIZABLE`, "25001", 'I', nil, nil},
		{"no savepoint", `INSERT INTO t VALUES (1); SAVEPOINT a`, "25P01", 'I', nil, nil},
		{"no chain", `INSERT INTO t VALUES (1); COMMIT AND CHAIN`, "25P01", 'I', nil, nil},
		{"read only", `SET TRANSACTION READ ONLY; INSERT INTO t VALUES (1)`, "25006", 'I', nil, nil},
		{"FLUSH commits", `INSERT INTO t VALUES (1); FLUSH; INSERT INTO t VALUES (2); SELECT 1 / 0`, "22012", 'I', nil, []string{"1"}},
		{"its view commits", `INSERT INTO t VALUES (1); TABLE total; SELECT 1 / 0`, "22012", 'I', []string{"1"}, []string{"1"}},
		{"another view does not", `INSERT INTO t VALUES (1); TABLE minutes; SELECT 1 / 0`, "22012", 'I', nil, nil},
		{"a subscription commits", `INSERT INTO t VALUES (1); SELECT k FROM t EMIT CHANGES LIMIT 1`, "SELECT", 'I', []string{"+ 1"}, []string{"1"}},
		{"a script", `CREATE STREAM u (n INT); CREATE VIEW v AS SELECT sum(n) FROM u; INSERT INTO u VALUES (3), (4); TABLE v`, "SELECT", 'I', []string{"7"}, nil},
		{"a script fails whole", `INSERT INTO t VALUES (1); DROP TABLE t CASCADE; CREATE TABLE t (a TEXT); SELECT 1 / 0`, "22012", 'I', nil, nil},
		{"a repair commits", `INSERT INTO t VALUES (1); PAUSE VIEW minutes; SELECT 1 / 0`, "22012", 'I', nil, []string{"1"}},
		{"late rows", `INSERT INTO s VALUES ('2026-01-01 00:00:01'); ALTER STREAM s ADVANCE WATERMARK TO '2026-01-01 00:01';
			INSERT INTO s VALUES ('2026-01-01 00:00:02'); TABLE minutes`, "SELECT", 'I', []string{"1"}, nil},
	} {
		t.Run(c.name, func(t *testing.T) {
			db := openTest(t, engine.Config{})
			mustExec(t, db, `CREATE TABLE t (k INT PRIMARY KEY); CREATE VIEW total AS SELECT sum(k) FROM t;
				CREATE STREAM s (at TIMESTAMP, WATERMARK FOR at AS at);
				CREATE VIEW minutes AS SELECT count(*) FROM TUMBLE(s, at, INTERVAL '1 minute') GROUP BY window_end`)
			s := db.engine.NewSession()
			defer s.Close()
			tags, rows := sendGroup(t, s, c.text)
			if tags[len(tags)-1] != c.last || s.Status() != c.status || !slices.Equal(rows, c.rows) {
				t.Errorf("tags %q, status %c, rows %q", tags, s.Status(), rows)
			}
			expectRows(t, db, `TABLE t ORDER BY k`, c.left...)
		})
	}
}

func TestCommitOfAFailedTransactionSaysRollback(t *testing.T) {
	s := openTest(t, engine.Config{}).engine.NewSession()
	sendGroup(t, s, `BEGIN; SELECT 1 / 0`)
	if tags, _ := sendGroup(t, s, `COMMIT`); !slices.Equal(tags, []string{"ROLLBACK"}) || s.Status() != 'I' {
		t.Errorf("tags %q, status %c", tags, s.Status())
	}
}

func TestSyncWithNothingToDoAllocatesNothing(t *testing.T) {
	s, ctx := openTest(t, engine.Config{}).engine.NewSession(), t.Context()
	if n := testing.AllocsPerRun(1000, func() { s.Group(); _ = s.Sync(ctx) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func TestGroupThatIsOvertakenWritesAgain(t *testing.T) {
	for _, c := range []struct {
		name, first, others, then string
		// code is that of the group's error, if any.
		code, left string
	}{
		{"at its end", `UPDATE t SET n = n + 1; INSERT INTO s SELECT n FROM t`, `UPDATE t SET n = 10`, ``, "", "11 11"},
		{"midway", `UPDATE t SET n = n + 1`, `UPDATE t SET n = 10`, `UPDATE t SET n = n * 2; INSERT INTO s VALUES (1)`, "", "22 1"},
		{"on a new key", `INSERT INTO t VALUES (2, 1) ON CONFLICT (k) DO UPDATE SET n = t.n + 1`, `INSERT INTO t VALUES (2, 5)`, ``, "", "6 NULL"},
		{"to a duplicate", `INSERT INTO t VALUES (2, 1)`, `INSERT INTO t VALUES (2, 5)`, ``, "23505", "5 NULL"},
		{"not to other counts", `UPDATE t SET n = 1 WHERE n = 0; INSERT INTO s VALUES (1)`, `UPDATE t SET n = 10`, ``, "40001", "10 NULL"},
		{"not after RETURNING", `UPDATE t SET n = n + 1 RETURNING n; INSERT INTO s VALUES (1)`, `UPDATE t SET n = 10`, ``, "40001", "10 NULL"},
		{"not after a read", `UPDATE t SET n = n + 1; TABLE t`, `UPDATE t SET n = 10`, ``, "40001", "10 NULL"},
		{"not after BEGIN", `UPDATE t SET n = n + 1; BEGIN`, `UPDATE t SET n = 10`, `COMMIT`, "40001", "10 NULL"},
	} {
		t.Run(c.name, func(t *testing.T) {
			db := openTest(t, engine.Config{})
			mustExec(t, db, `CREATE TABLE t (k INT PRIMARY KEY, n INT); CREATE STREAM s (n INT); INSERT INTO t VALUES (1, 0)`)
			s := db.engine.NewSession()
			defer s.Close()
			s.Group()
			if _, _, err := execScript(t.Context(), s, c.first, nil); err != nil {
				t.Fatal(err)
			}
			mustExec(t, db, c.others)
			_, _, err := execScript(t.Context(), s, c.then, nil)
			if err = publicError(cmp.Or(err, s.Sync(t.Context()))); c.code != "" {
				expectCode(t, err, c.code)
			} else if err != nil {
				t.Fatal(err)
			}
			expectRows(t, db, `SELECT sum(n), (SELECT sum(n) FROM s) FROM t`, c.left)
		})
	}
}
