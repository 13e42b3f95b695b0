package streamsql

import (
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/connector/file"
	"github.com/streamsql/streamsql/internal/engine"
)

func TestFailedSinkGoesOnAfterARestart(t *testing.T) {
	l := newLedger()
	db := openDurable(t, engine.Config{Connectors: l.connectors()})
	mustExec(t, db.DB, `CREATE STREAM s (n INT); CREATE SINK out FROM s WITH (connector = 'ledger'); INSERT INTO s VALUES (1); FLUSH`)
	l.refuse = func() error { return errors.New("no answer") }
	_, err := db.Exec(t.Context(), `INSERT INTO s VALUES (2); FLUSH`)
	expectMessage(t, err, "58030", "no answer")
	mustExec(t, db.DB, `INSERT INTO s VALUES (3); CHECKPOINT; INSERT INTO s VALUES (4)`)

	db.config.Connectors = nil
	db.reopen(db.fs.CrashClone(vfs.CrashCloneCfg{}))
	_, err = db.Exec(t.Context(), `INSERT INTO s VALUES (5); FLUSH`)
	expectMessage(t, err, "42704", `connector "ledger" does not exist`)

	l.refuse, db.config.Connectors = nil, l.connectors()
	db.reopen(db.fs.CrashClone(vfs.CrashCloneCfg{}))
	mustExec(t, db.DB, `FLUSH`)
	expectSet(t, db.DB, `TABLE s`, l.lines("out"))
	expectRows(t, db.DB, `SELECT status, rows_out, pending_rows FROM streamsql.sinks`, "running 5 0")
}

func TestSinkAheadOfARestoredBackupFails(t *testing.T) {
	l := newLedger()
	db := openDurable(t, engine.Config{Connectors: l.connectors()})
	mustExec(t, db.DB, `CREATE STREAM s (n INT); CREATE SINK out FROM s WITH (connector = 'ledger');
		BACKUP TO 'backup'; INSERT INTO s VALUES (1); FLUSH`)
	db.config.DataDir = "backup"
	// The folder's numbers pass the sink's while its target is out of reach.
	db.config.Connectors = nil
	db.reopen(db.fs.CrashClone(vfs.CrashCloneCfg{}))
	mustExec(t, db.DB, strings.Repeat(`INSERT INTO s VALUES (2);`, 20))
	db.config.Connectors = l.connectors()
	for _, statement := range []string{`FLUSH`, `CHECKPOINT; FLUSH`, `FLUSH`} {
		db.reopen(db.fs.CrashClone(vfs.CrashCloneCfg{}))
		_, err := db.Exec(t.Context(), statement)
		expectMessage(t, err, "55000", "its target has step")
	}
	mustExec(t, db.DB, `DROP SINK out`)
}

func TestSourceThatIsMissingOrChangedAtARestart(t *testing.T) {
	path, text := filepath.Join(t.TempDir(), "n.csv"), "n\n"+strings.Repeat("1\n", 3000)
	write := func(text string) {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	write(text)
	db := openDurable(t, engine.Config{})
	mustExec(t, db.DB, `CREATE STREAM s (n INT) WITH (connector = 'file', path = '`+filepath.ToSlash(path)+`');
		CREATE VIEW v AS SELECT sum(n) FROM s; TABLE v`)
	crashed := db.fs.CrashClone(vfs.CrashCloneCfg{})

	if err := os.Remove(path); err != nil {
		t.Fatal(err)
	}
	db.reopen(crashed)
	_, err := db.Exec(t.Context(), `TABLE v`)
	expectMessage(t, err, "58P01", "n.csv")

	write(strings.Replace(text, "1", "2", 1))
	db.restart()
	_, err = db.Exec(t.Context(), `TABLE v`)
	expectMessage(t, err, "55000", "n.csv")

	write(text)
	db.restart()
	if snapshot, err := follow(t, db.DB, `TABLE v`).sub.Next(t.Context()); err != nil {
		t.Fatal(err)
	} else if rows, _ := rowsText(snapshot.Inserted); strings.Join(rows, "") != "3000" {
		t.Errorf("a subscription starts from %q", rows)
	}
	expectRows(t, db.DB, `TABLE v`, "3000")

	if err := os.Remove(path); err != nil {
		t.Fatal(err)
	}
	db.restart()
	expectRows(t, db.DB, `TABLE v`, "3000")
}

func TestStandardInputGoesThroughALog(t *testing.T) {
	stdin := func(r io.Reader) []connector.Connector {
		return []connector.Connector{file.Connector(file.WithStdin(r))}
	}
	pipe, writer := io.Pipe()
	defer writer.Close()
	db := openDurable(t, engine.Config{Connectors: stdin(pipe)})
	mustExec(t, db.DB, `CREATE STREAM s (n INT) WITH (connector = 'file', path = '-', format = 'json'); CREATE VIEW v AS SELECT sum(n) FROM s`)
	if _, err := io.WriteString(writer, "{\"n\": 1}\nbad\n{\"n\": 2}\n"); err != nil {
		t.Fatal(err)
	}
	follow(t, db.DB, `TABLE v`).reach(t, []string{"3"})

	db.config.Connectors = stdin(strings.NewReader("worse\n{\"n\": 4}\n"))
	db.crash(rand.New(rand.NewPCG(1, 1)))
	expectRows(t, db.DB, `TABLE v`, "7")
	db.config.Connectors = nil
	db.restart()
	expectRows(t, db.DB, `TABLE s`, "1", "2", "4")
	expectRows(t, db.DB, `SELECT record FROM streamsql.rejects`, "bad", "worse")
}

func TestDowntimeIsNotSilence(t *testing.T) {
	var clock manualClock
	db, r := openDurable(t, engine.Config{Clock: clock.now}), rand.New(rand.NewPCG(1, 1))
	mustExec(t, db.DB, `CREATE STREAM s (at TIMESTAMP, WATERMARK FOR at AS at) WITH (idle_timeout = '1 minute');
		CREATE VIEW v AS SELECT count(*) FROM TUMBLE(s, at, INTERVAL '1 minute') GROUP BY window_end;
		INSERT INTO s VALUES ('2000-01-01')`)
	db.config.Clock = func() time.Time { return clock.now().Add(time.Hour) }
	db.crash(r)
	mustExec(t, db.DB, `INSERT INTO s VALUES ('2000-01-01')`)
	db.crash(r)
	expectRows(t, db.DB, `TABLE v`)
	clock.advance(2 * time.Minute)
	expectRows(t, db.DB, `TABLE v`, "2")
}

func TestRejectsAgeOut(t *testing.T) {
	var clock manualClock
	db := openDurable(t, engine.Config{Clock: clock.now})
	mustExec(t, db.DB, `CREATE STREAM s (n INT); CREATE VIEW v AS SELECT 1 / n FROM s; INSERT INTO s VALUES (0); FLUSH; CHECKPOINT`)
	clock.advance(6 * 24 * time.Hour)
	mustExec(t, db.DB, `INSERT INTO s VALUES (0)`)
	for _, want := range []string{"2", "1"} {
		db.restart()
		expectRows(t, db.DB, `SELECT count(*) FROM streamsql.rejects`, want)
		clock.advance(2 * 24 * time.Hour)
	}
}

func TestRejectsThatAReplayWouldNotFindAreKept(t *testing.T) {
	db := openDurable(t, engine.Config{})
	mustExec(t, db.DB, `CREATE STREAM s (n NUMERIC(38, 0)); CREATE VIEW v AS SELECT sum(n), sum(1 / n) AS inverses FROM s;
		INSERT INTO s VALUES (9e37), (9e37), (0); FLUSH; INSERT INTO s VALUES (-9e37), (0)`)
	want := mustQuery(t, db.DB, `TABLE streamsql.rejects`)
	if len(want) != 3 {
		t.Fatalf("the rejects are %q", want)
	}
	for range 2 {
		db.reopen(db.fs.CrashClone(vfs.CrashCloneCfg{}))
		expectRows(t, db.DB, `TABLE streamsql.rejects`, want...)
	}
}
