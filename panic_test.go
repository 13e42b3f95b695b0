package streamsql

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/internal/engine"
	"github.com/streamsql/streamsql/internal/function"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

// bugs has two functions that stand for faults of the engine itself. Crash panics where it is called.
// Spoil returns texts that lie outside their memory, and so the panic is with whoever reads them.
func bugs() function.Library {
	with := func(name string, kernel func(*function.Call) *vector.Vector) []function.Custom {
		f := ScalarFunc(name, func(int) (string, error) { return "", nil }).custom
		f.Kernel = kernel
		return []function.Custom{f}
	}
	return function.Library{
		"crash": with("crash", func(*function.Call) *vector.Vector { panic("a bug") }),
		"spoil": with("spoil", func(c *function.Call) *vector.Vector {
			texts := vector.Bytes{Offsets: make([]int64, c.Args[0].Len()+1)}
			for i := range texts.Offsets {
				texts.Offsets[i] = int64(8 * i)
			}
			return vector.OfBytes(sql.Text.Type(), texts, nil)
		}),
	}
}

const (
	panicSetup = `CREATE TABLE t (n INT PRIMARY KEY); CREATE VIEW healthy AS SELECT count(*) FROM t`
	panicRows  = `INSERT INTO t SELECT * FROM generate_series(1, 20000)` // enough for several workers
)

var panickingQueries = []string{
	`SELECT crash(n) AS x FROM t`,
	`SELECT count(DISTINCT crash(n)) AS x FROM t GROUP BY n % 100`,
	`SELECT spoil(n) AS x, count(*) FROM t GROUP BY 1`,
	`SELECT spoil(n) AS x, count(*) FROM t GROUP BY n`,
	`SELECT a.n AS x FROM t a JOIN t b ON spoil(a.n) = b.n::text`,
	`SELECT spoil(n) AS x FROM t ORDER BY 1 LIMIT 3`,
}

func TestPanicFailsOnlyItsViewSinkOrSubscription(t *testing.T) {
	for i, query := range panickingQueries {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			db := openDurable(t, engine.Config{Tuning: exec.DefaultTuning(4), Library: bugs(), Connectors: []connector.Connector{(&recorder{}).connector()}})
			mustExec(t, db.DB, panicSetup+`; CREATE VIEW v AS `+query+`; CREATE SINK out WITH (connector = 'recorder') AS `+query)
			subscriber, bystander := follow(t, db.DB, query), follow(t, db.DB, `TABLE healthy`)
			mustExec(t, db.DB, panicRows)

			_, err := queryText(t.Context(), db.DB, `TABLE v`)
			expectMessage(t, err, "XX000", "internal error")
			for err = nil; err == nil; {
				_, err = subscriber.sub.Next(t.Context())
			}
			expectMessage(t, err, "XX000", "internal error")
			eventually(t, func() bool { return mustQuery(t, db.DB, `SELECT status FROM streamsql.sinks`)[0] == "failed" })

			mustExec(t, db.DB, `CHECKPOINT; DELETE FROM t WHERE n > 5`)
			bystander.reach(t, []string{"5"})
			db.reopen(db.fs.CrashClone(vfs.CrashCloneCfg{}))
			expectRows(t, db.DB, `TABLE healthy`, "5")
			expectSet(t, db.DB, `SELECT name, status FROM streamsql.views`, []string{"healthy running", "v failed"})
			mustExec(t, db.DB, `DROP SINK out; DROP VIEW v; FLUSH`)
		})
	}
}

func TestPanicFailsOnlyItsStatement(t *testing.T) {
	db := openTest(t, engine.Config{Tuning: exec.DefaultTuning(4), Library: bugs()})
	mustExec(t, db, panicSetup+`; CREATE TABLE copies (x TEXT PRIMARY KEY);`+panicRows)
	for _, query := range panickingQueries {
		_, err := db.Exec(t.Context(), `INSERT INTO copies SELECT x::text FROM (`+query+`) AS q`)
		expectMessage(t, err, "XX000", "internal error")
	}
	_, err := queryText(t.Context(), db, panickingQueries[0])
	if e := expectCode(t, err, "XX000"); !strings.Contains(e.Detail, "panic_test.go") {
		t.Errorf("the error does not say where the panic was: %q", e.Detail)
	}
	mustExec(t, db, `INSERT INTO copies VALUES ('a'); DELETE FROM t WHERE n > 5`)
	expectRows(t, db, `SELECT * FROM healthy, copies`, "5 a")
}

// brittle is a source, and brittleSink a sink, whose reader and writer panic at every call.
type brittle struct{}

func (brittle) Bounded() bool { return false }
func (brittle) Open(context.Context, connector.Reading) (connector.Reader, error) {
	return struct{ connector.Reader }{}, nil
}

type brittleSink struct{}

func (brittleSink) Open(context.Context) (connector.Writer, error) {
	return struct{ connector.Writer }{}, nil
}

func TestPanicOfAConnectorFailsOnlyWhatUsesIt(t *testing.T) {
	db := openTest(t, engine.Config{Connectors: []connector.Connector{{
		Name:      "brittle",
		NewSource: func(connector.SourceConfig) (connector.Source, error) { return brittle{}, nil },
		NewSink:   func(connector.SinkConfig) (connector.Sink, error) { return brittleSink{}, nil },
	}}})
	mustExec(t, db, panicSetup+`;
		CREATE STREAM s (n INT) WITH (connector = 'brittle'); CREATE VIEW v AS SELECT count(*) FROM s;
		CREATE SINK out FROM t WITH (connector = 'brittle'); INSERT INTO t VALUES (1)`)
	eventually(t, func() bool {
		const failed = `SELECT count(*) FROM (SELECT last_error FROM streamsql.views UNION ALL SELECT last_error FROM streamsql.sinks) AS x
			WHERE last_error LIKE '%internal error%'`
		return mustQuery(t, db, failed)[0] == "2"
	})
	_, err := db.Exec(t.Context(), `DROP SINK out`)
	expectMessage(t, err, "XX000", "internal error") // closing panics too, but the sink is gone
	mustExec(t, db, `DROP STREAM s CASCADE; INSERT INTO t VALUES (2); FLUSH`)
	expectRows(t, db, `SHOW SINKS`)
	expectRows(t, db, `TABLE healthy`, "2")
}
