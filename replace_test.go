package streamsql

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/internal/engine"
	"github.com/streamsql/streamsql/internal/function"
	"github.com/streamsql/streamsql/internal/vector"
)

func TestOldViewAnswersUntilItsReplacementIsThrough(t *testing.T) {
	db, s := openWithTurnstile(t, "")
	mustExec(t, db, `CREATE STREAM s (n INT); CREATE VIEW v AS SELECT count(*) AS n FROM s; INSERT INTO s VALUES (-1)`)
	ctx, cancel := context.WithCancel(t.Context())
	replaced := make(chan error)
	const replace = `CREATE OR REPLACE VIEW v WITH (pipeline = 'side') AS SELECT sum(turnstile(n))::bigint AS n FROM s`
	go func() {
		_, err := db.Exec(ctx, replace)
		replaced <- err
	}()
	<-s.reached
	mustExec(t, db, `INSERT INTO s VALUES (10); CREATE VIEW other AS TABLE s`)
	expectRows(t, db, `TABLE v`, "2")
	_, err := db.Exec(t.Context(), replace)
	expectMessage(t, err, "55006", "being replaced")
	cancel()
	if s.open(); !errors.Is(<-replaced, context.Canceled) {
		t.Error("the replacement was not cancelled")
	}
	mustExec(t, db, `INSERT INTO s VALUES (20)`)
	expectRows(t, db, `TABLE v`, "3")

	subscriber := follow(t, db, `TABLE v`)
	subscriber.reach(t, []string{"3"})
	mustExec(t, db, replace)
	expectRows(t, db, `TABLE v`, "29")
	_, err = subscriber.sub.Next(t.Context())
	expectMessage(t, err, "2BP01", "subscription cannot follow")
}

func TestLargeDifferenceIsSpreadOverStepsAndRestarts(t *testing.T) {
	const rows = 20_000
	l := newLedger()
	db := openDurable(t, engine.Config{Connectors: l.connectors(), SpillEvery: 2})
	mustExec(t, db.DB, `CREATE TABLE t (n INT PRIMARY KEY); INSERT INTO t SELECT generate_series(1, $1::int)`, rows)
	mustExec(t, db.DB, `CREATE VIEW v AS SELECT n, 0 AS odd FROM t; CREATE VIEW odd AS SELECT sum(odd) FROM v;
		CREATE SINK out FROM v WITH (connector = 'ledger'); FLUSH;
		CREATE OR REPLACE VIEW v AS SELECT n, n % 2 AS odd FROM t`)
	for range 3 {
		db.reopen(db.fs.CrashClone(vfs.CrashCloneCfg{}))
		mustExec(t, db.DB, `CHECKPOINT`)
	}
	mustExec(t, db.DB, `FLUSH`)
	expectRows(t, db.DB, `SELECT *, (SELECT rows_out FROM streamsql.sinks) FROM odd`, fmt.Sprint(rows/2, 2*rows))
	expectSet(t, db.DB, `TABLE v`, l.lines("out"))
}

func TestHistoryKeepOutlastsItsInput(t *testing.T) {
	clock := &manualClock{}
	db := openTest(t, engine.Config{Clock: clock.now})
	const query = ` AS SELECT window_end, sum(n * %d) AS total FROM TUMBLE(s, ts, INTERVAL '1 day') GROUP BY window_end`
	mustExec(t, db, `CREATE STREAM s (ts TIMESTAMP, n INT, WATERMARK FOR ts AS ts) WITH (retention = '1 minute');
		CREATE VIEW v`+fmt.Sprintf(query, 1)+`; INSERT INTO s VALUES ('2000-01-01', 1); FLUSH`)
	clock.advance(time.Hour)
	mustExec(t, db, `INSERT INTO s VALUES ('2000-01-02', 2)`)
	subscriber := follow(t, db, `SELECT total FROM v`)
	_, err := db.Exec(t.Context(), `CREATE OR REPLACE VIEW v`+fmt.Sprintf(query, 10))
	expectMessage(t, err, "55000", "no longer covers")
	mustExec(t, db, `CREATE OR REPLACE VIEW v WITH (history = 'keep')`+fmt.Sprintf(query, 10)+`; INSERT INTO s VALUES ('2000-01-03', 3)`)
	subscriber.reach(t, []string{"1", "20"})
	mustExec(t, db, `CREATE OR REPLACE VIEW v WITH (history = 'discard')`+fmt.Sprintf(query, 10))
	subscriber.reach(t, []string{"20"})
}

func TestViewWhoseStateIsSpoiltIsComputedAnew(t *testing.T) {
	var broken atomic.Bool
	f := ScalarFunc("fragile", func(n int) (int, error) { return n, nil })
	kernel := f.custom.Kernel
	f.custom.Kernel = func(c *function.Call) *vector.Vector {
		if broken.Load() {
			panic("a bug")
		}
		return kernel(c)
	}
	l := newLedger()
	db := openDurable(t, engine.Config{Connectors: l.connectors(), Library: function.Library{"fragile": {f.custom}}})
	mustExec(t, db.DB, `CREATE STREAM s (n INT); CREATE VIEW v AS SELECT sum(fragile(n))::bigint AS n FROM s;
		CREATE VIEW gap AS SELECT sum(n) FROM (TABLE v UNION ALL SELECT -n FROM s) AS x;
		CREATE SINK out FROM gap WITH (connector = 'ledger'); INSERT INTO s VALUES (1); FLUSH`)
	l.refuse = func() error {
		if rows := l.rows["out"]; rows["0"] != 1 {
			t.Errorf("the sink was given inputs that are out of step: %v", rows)
		}
		return nil
	}
	broken.Store(true)
	_, err := db.Exec(t.Context(), `INSERT INTO s VALUES (2); INSERT INTO s VALUES (3); TABLE gap`)
	expectMessage(t, err, "XX000", "a bug")
	broken.Store(false)
	mustExec(t, db.DB, `CHECKPOINT`)
	db.reopen(db.fs.CrashClone(vfs.CrashCloneCfg{}))
	expectNotice(t, db.DB, `INSERT INTO s VALUES (4); RESUME gap`, "still held up")
	expectNotice(t, db.DB, `RESUME v`, "computed anew")
	mustExec(t, db.DB, `FLUSH`)
	expectRows(t, db.DB, `SELECT * FROM v, gap`, "10 0")
}

// endless is a source that has one more second whenever it is asked.
type endless struct{ next int64 }

func (*endless) Bounded() bool                     { return false }
func (*endless) Partitions() []connector.Partition { return []connector.Partition{{Name: "a"}} }
func (*endless) Close() error                      { return nil }

func (*endless) Open(context.Context, connector.Reading) (connector.Reader, error) {
	return &endless{}, nil
}

func (e *endless) Next(context.Context, int) (connector.Chunk, error) {
	e.next++
	chunk := chunkOf(0, nil, e.next)
	chunk.CaughtUp = false
	return chunk, nil
}

func TestReplacementReadsAsFarAsTheOldView(t *testing.T) {
	source := connector.Connector{Name: "endless", NewSource: func(connector.SourceConfig) (connector.Source, error) { return &endless{}, nil }}
	db := openTest(t, engine.Config{Connectors: []connector.Connector{source}})
	mustExec(t, db, `CREATE STREAM s (ts TIMESTAMP) WITH (connector = 'endless', max_rate = 5000);
		CREATE VIEW v AS TABLE s; CREATE VIEW seen AS SELECT count(*) AS n, count(DISTINCT ts) AS kinds, max(ts) FROM v`)
	count := func() int { return atoi(mustQuery(t, db, `SELECT n FROM seen`)[0]) }
	eventually(t, func() bool { return count() > 200 })
	mustExec(t, db, `CREATE OR REPLACE VIEW v AS SELECT *, 1 FROM s`)
	after := count()
	eventually(t, func() bool { return count() > after+200 })
	expectRows(t, db, `SELECT n - kinds, n - extract(epoch FROM max)::bigint FROM seen`, "0 0")
}

func TestOverloadThatComesDuringAReplacement(t *testing.T) {
	path := filepath.ToSlash(filepath.Join(t.TempDir(), "n.csv"))
	if err := os.WriteFile(path, []byte("n\n1\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	db := openDurable(t, engine.Config{})
	mustExec(t, db.DB, `CREATE STREAM f (n INT) WITH (connector = 'file', path = '`+path+`', max_rate = 2); CREATE STREAM s (n INT);
		CREATE FUNCTION g(x BIGINT) RETURNS BIGINT RETURN x; CREATE VIEW v AS TABLE s`)
	replaced := make(chan error)
	go func() {
		_, err := db.Exec(t.Context(), `CREATE OR REPLACE VIEW v AS SELECT sum(g(n)) FROM (TABLE f UNION ALL TABLE s) AS x`)
		replaced <- err
	}()
	time.Sleep(100 * time.Millisecond) // the file takes longer
	mustExec(t, db.DB, `CREATE FUNCTION g(x INT) RETURNS DOUBLE PRECISION RETURN x / 2.0`)
	if err := <-replaced; err != nil {
		t.Fatal(err)
	}
	before := mustQuery(t, db.DB, `TABLE v`)
	db.restart()
	expectRows(t, db.DB, `TABLE v`, before...)
}
