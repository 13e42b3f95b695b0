package streamsql

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/internal/engine"
)

func expectNotice(t *testing.T, db *DB, statement, want string) {
	t.Helper()
	if notices := mustExec(t, db, statement).Notices; !strings.Contains(strings.Join(notices, "\n"), want) {
		t.Errorf("%s gave the notices %q, want %q", statement, notices, want)
	}
}

func TestPausedViewOutlastsRetentionAndMemory(t *testing.T) {
	const rows = 24
	clock := &manualClock{}
	db := openTest(t, engine.Config{Clock: clock.now, MemoryLimit: 16 << 20, FS: vfs.NewMem()})
	mustExec(t, db, `CREATE STREAM s (pad TEXT) WITH (retention = '1 minute');
		CREATE VIEW v AS SELECT sum(length(pad)) / 1000000 FROM s; CREATE VIEW above AS TABLE v;
		CREATE VIEW beside AS SELECT count(*) FROM s; PAUSE v`)
	mustExec(t, db, strings.Repeat(`INSERT INTO s VALUES (repeat('x', 1000000));`, rows))
	clock.advance(time.Hour)
	expectRows(t, db, `SELECT *, (SELECT count(*) FROM s) FROM beside`, fmt.Sprint(rows, 0))
	if held := bytesOf(t, db, "memory_bytes", "v"); held > 4<<20 {
		t.Errorf("the backlog has %d bytes in memory", held)
	}
	expectNotice(t, db, `TABLE v`, `view "v" is paused`)
	expectNotice(t, db, `TABLE above`, `view "above" may be behind its input: view "v" is paused`)
	expectNotice(t, db, `FLUSH`, `view "v" is paused`)
	subscriber := follow(t, db, `TABLE v`)
	subscriber.reach(t, []string{"NULL"})
	mustExec(t, db, `RESUME v`)
	expectRows(t, db, `TABLE above`, fmt.Sprint(rows))
	subscriber.reach(t, []string{fmt.Sprint(rows)})
}

func TestChangedOptionsTakeEffect(t *testing.T) {
	clock := &manualClock{}
	db := openDurable(t, engine.Config{Clock: clock.now})
	mustExec(t, db.DB, `CREATE STREAM s (k INT, ts TIMESTAMP, WATERMARK FOR ts AS ts);
		CREATE VIEW groups WITH (state_ttl = '1 day') AS SELECT k, count(*) FROM s GROUP BY k;
		CREATE VIEW windows AS SELECT count(*) FROM TUMBLE(s, ts, INTERVAL '1 minute') GROUP BY window_end;
		CREATE VIEW recent WITH (retention = '1 day') AS SELECT k, ts FROM s;
		ALTER STREAM s ADD COLUMN more INT;
		ALTER VIEW groups SET (state_ttl = '1 minute'); ALTER VIEW recent SET (retention = '1 second');
		ALTER STREAM s SET (retention = '1 minute', idle_timeout = '1 second')`)
	for round := range 2 {
		mustExec(t, db.DB, `INSERT INTO s VALUES (1, $1::timestamp), (2, $1::timestamp + INTERVAL '5 seconds'); FLUSH`, time.Date(2000+round, 1, 1, 0, 0, 0, 0, time.UTC))
		clock.advance(time.Hour)
		eventually(t, func() bool { return len(mustQuery(t, db.DB, `TABLE windows`)) == round+1 })
		expectRows(t, db.DB, `SELECT (SELECT count(*) FROM s), (SELECT count(*) FROM groups), k FROM recent`, "0 0 2")
		db.reopen(db.fs.CrashClone(vfs.CrashCloneCfg{}))
	}
}

func TestFailedSinkResumes(t *testing.T) {
	l := newLedger()
	db := openTest(t, engine.Config{Connectors: l.connectors(), SpillEvery: 3, FS: vfs.NewMem()})
	mustExec(t, db, `CREATE STREAM s (n INT); CREATE SINK out FROM s WITH (connector = 'ledger'); INSERT INTO s VALUES (0); FLUSH`)
	// The first failure comes before the commit has had its effect, and the second after.
	for failing := range 2 {
		asked := 0
		l.refuse = func() error {
			if asked++; asked == failing+1 {
				return errors.New("no answer")
			}
			return nil
		}
		_, err := db.Exec(t.Context(), `INSERT INTO s VALUES (1); FLUSH`)
		expectMessage(t, err, "58030", "no answer")
		mustExec(t, db, strings.Repeat(`INSERT INTO s VALUES (2);`, 10))
		expectRows(t, db, `SELECT status FROM streamsql.sinks`, "failed")
		mustExec(t, db, `RESUME SINK out; FLUSH`)
		expectSet(t, db, `TABLE s`, l.lines("out"))
	}
}

func TestSinkTakesOtherConnectorOptions(t *testing.T) {
	l := newLedger()
	conn := l.connectors()[0]
	newSink := conn.NewSink
	conn.NewSink = func(c connector.SinkConfig) (connector.Sink, error) {
		c.Name = c.Options.Required("target")
		return newSink(c)
	}
	db := openDurable(t, engine.Config{Connectors: []connector.Connector{conn}})
	mustExec(t, db.DB, `CREATE STREAM s (n INT); CREATE SINK out FROM s WITH (connector = 'ledger', target = 'a'); INSERT INTO s VALUES (1); FLUSH;
		ALTER SINK out SET (target = 'b'); INSERT INTO s VALUES (2); FLUSH`)
	db.restart()
	mustExec(t, db.DB, `INSERT INTO s VALUES (3); FLUSH`)
	expectSet(t, db.DB, `TABLE s EXCEPT VALUES (1)`, l.lines("b"))
	_, err := db.Exec(t.Context(), `ALTER SINK out RESET (target)`)
	expectMessage(t, err, "22023", "required")
}

func TestFailedReplayHoldsUpOnlyItsDependantsUntilTheFileIsFound(t *testing.T) {
	from, to := filepath.ToSlash(t.TempDir()), filepath.ToSlash(t.TempDir())+"/moved"
	for _, name := range []string{"/a.csv", "/b.csv"} {
		if err := os.WriteFile(from+name, []byte("n\n"+strings.Repeat("1\n", 500)), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	db := openDurable(t, engine.Config{})
	mustExec(t, db.DB, `CREATE STREAM f (n INT) WITH (connector = 'file', path = '`+from+`'); CREATE STREAM s (n INT);
		CREATE VIEW beside AS SELECT sum(n) AS n FROM s;
		CREATE VIEW merged AS SELECT sum(n) FROM (TABLE f UNION ALL TABLE s UNION ALL TABLE beside) AS x; TABLE merged`)
	crashed := db.fs.CrashClone(vfs.CrashCloneCfg{})
	if err := os.Rename(from, to); err != nil {
		t.Fatal(err)
	}
	db.reopen(crashed)
	for n := range 5 {
		mustExec(t, db.DB, `INSERT INTO s VALUES (1)`)
		expectRows(t, db.DB, `TABLE beside`, fmt.Sprint(n+1))
	}
	_, err := db.Exec(t.Context(), `TABLE merged`)
	expectMessage(t, err, "58P01", `view "merged" has failed`)
	_, err = db.Exec(t.Context(), `ALTER STREAM f SET (path = '`+from+`/nothing')`)
	expectMessage(t, err, "58P01", "nothing")

	mustExec(t, db.DB, `ALTER STREAM f SET (path = '`+to+`')`)
	crashed = db.fs.CrashClone(vfs.CrashCloneCfg{})
	mustExec(t, db.DB, `RESUME f`)
	expectRows(t, db.DB, `TABLE merged`, "1010")
	db.reopen(crashed)
	expectRows(t, db.DB, `TABLE merged`, "1010")
	expectRows(t, db.DB, `SELECT partition FROM streamsql.sources WHERE name = 'f'`, filepath.FromSlash(to+"/a.csv"), filepath.FromSlash(to+"/b.csv"))
}

// turnstile is a function that returns its argument, and waits at a negative one until it opens.
type turnstile struct {
	reached, opened chan struct{}
	open            func()
}

func openWithTurnstile(t *testing.T, dir string) (*DB, *turnstile) {
	s := &turnstile{reached: make(chan struct{}), opened: make(chan struct{})}
	reach := sync.OnceFunc(func() { close(s.reached) })
	db := openWithFunctions(t, dir, ScalarFunc("turnstile", func(n int) (int, error) {
		if n < 0 {
			reach()
			<-s.opened
		}
		return n, nil
	}))
	s.open = sync.OnceFunc(func() { close(s.opened) })
	t.Cleanup(s.open)
	return db, s
}

func TestStuckPipelineHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	db, s := openWithTurnstile(t, t.TempDir())
	mustExec(t, db, `CREATE STREAM s (n INT);
		CREATE VIEW stuck WITH (pipeline = 'slow', latency_target = '1ms') AS SELECT sum(turnstile(n)) FROM s;
		CREATE VIEW quick AS SELECT count(*) FROM s; INSERT INTO s VALUES (-1)`)
	<-s.reached
	checkpoint := make(chan error, 1)
	go func() {
		_, err := db.Exec(t.Context(), `CHECKPOINT`)
		checkpoint <- err
	}()
	for n := range 20 {
		mustExec(t, db, `INSERT INTO s VALUES (1)`)
		expectRows(t, db, `TABLE quick`, fmt.Sprint(n+2))
	}
	expectRows(t, db, `SELECT queued_rows FROM streamsql.views WHERE name = 'stuck'`, "20")
	_, err := db.Subscribe(t.Context(), `SELECT * FROM stuck, quick`)
	expectMessage(t, err, "0A000", `the pipelines "slow" and "default"`)
	s.open()
	if expectRows(t, db, `TABLE stuck`, "19"); <-checkpoint != nil {
		t.Error("the checkpoint has failed")
	}
}

func TestStuckSinkHoldsUpNoOtherPipeline(t *testing.T) {
	l := newLedger()
	l.gate = make(chan struct{})
	db := openTest(t, engine.Config{Connectors: l.connectors(), MemoryLimit: 16 << 20, FS: vfs.NewMem()})
	mustExec(t, db, `CREATE STREAM s (pad TEXT); CREATE SINK out FROM s WITH (connector = 'ledger', pipeline = 'export');
		CREATE VIEW v AS SELECT count(*) FROM s;`+strings.Repeat(`INSERT INTO s VALUES (repeat('x', 500000));`, 40))
	expectRows(t, db, `TABLE v`, "40")
	close(l.gate)
	if mustExec(t, db, `FLUSH`); len(l.lines("out")) != 40 {
		t.Errorf("the sink has %d rows", len(l.lines("out")))
	}
}

func TestPausingAStuckSinkFreesItsInput(t *testing.T) {
	t.Parallel()
	l := newLedger()
	l.gate = make(chan struct{})
	db := openTest(t, engine.Config{Connectors: l.connectors(), MemoryLimit: 16 << 20, FS: vfs.NewMem()})
	write := strings.Repeat(`INSERT INTO s VALUES (repeat('x', 500000));`, 4)
	mustExec(t, db, `CREATE STREAM s (pad TEXT); CREATE SINK out FROM s WITH (connector = 'ledger');
		CREATE VIEW v AS SELECT count(*) FROM s;`+write+`PAUSE out;`+write+write+write)
	expectRows(t, db, `TABLE v`, "16")
	expectNotice(t, db, `FLUSH`, `sink "out" is paused`)
	close(l.gate)
	if mustExec(t, db, `RESUME out; FLUSH`); len(l.lines("out")) != 16 {
		t.Errorf("the sink has %d rows", len(l.lines("out")))
	}
}

func TestReadingsPartAndSeekBackMidway(t *testing.T) {
	const good = 2000
	path := filepath.ToSlash(filepath.Join(t.TempDir(), "n.csv"))
	if err := os.WriteFile(path, []byte("a,b\n"+strings.Repeat("1,1\n", good)+"1,bad\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	db := openDurable(t, engine.Config{})
	mustExec(t, db.DB, `CREATE STREAM s (a INT, b INT) WITH (connector = 'file', path = '`+path+`', max_rate = 100);
		CREATE VIEW of_a AS SELECT sum(a) FROM s; CREATE VIEW of_b AS SELECT sum(b) FROM s`)
	if err := db.engine.Start(t.Context()); err != nil {
		t.Fatal(err)
	}
	time.Sleep(50 * time.Millisecond) // any place will do
	mustExec(t, db.DB, `PAUSE s; ALTER STREAM s SET (on_error = 'fail'); ALTER STREAM s RESET (max_rate); ALTER STREAM s SEEK 'earliest'`)
	read := atoi(mustQuery(t, db.DB, `TABLE of_a`)[0])
	db.reopen(db.fs.CrashClone(vfs.CrashCloneCfg{}))
	mustExec(t, db.DB, `RESUME s`)
	expectRows(t, db.DB, `TABLE of_a`, fmt.Sprint(read+good+1))
	_, err := db.Exec(t.Context(), `TABLE of_b`)
	expectMessage(t, err, "22P02", fmt.Sprint("n.csv:", good+2))
	mustExec(t, db.DB, `RESUME s SKIP`)
	db.reopen(db.fs.CrashClone(vfs.CrashCloneCfg{}))
	expectRows(t, db.DB, `TABLE of_b`, fmt.Sprint(read+good))
}

func TestSeekPastAShownFailureKeepsWhatCameBeforeACrash(t *testing.T) {
	path := filepath.ToSlash(filepath.Join(t.TempDir(), "n.csv"))
	if err := os.WriteFile(path, []byte("n\n1\nbad\n10\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	db := openDurable(t, engine.Config{})
	_, err := db.Exec(t.Context(), `CREATE STREAM s (n INT) WITH (connector = 'file', path = '`+path+`', on_error = 'fail');
		CREATE VIEW v AS SELECT sum(n) FROM s; TABLE v`)
	expectMessage(t, err, "22P02", "n.csv:3")
	db.reopen(db.fs.CrashClone(vfs.CrashCloneCfg{}))
	mustExec(t, db.DB, `ALTER STREAM s SEEK '4'`)
	expectRows(t, db.DB, `TABLE v`, "11")
}
