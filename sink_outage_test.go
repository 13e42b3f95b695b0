package streamsql

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/internal/engine"
)

const numbersOut = `CREATE STREAM s (n INT, pad TEXT); CREATE SINK out FROM s WITH (connector = 'broker'); FLUSH;`

const sinkState = `SELECT status, pending_rows, last_error FROM streamsql.sinks`

func impatient(c *engine.Config) { c.OutagePatience = 10 * time.Millisecond }

func TestSinkIsToldItsSettingsAndShowsItsMeters(t *testing.T) {
	b := newBroker()
	db := openTest(t, b.config())
	mustExec(t, db, `SET TIME ZONE 'Asia/Tokyo';`+numbersOut+`ALTER SINK out SET (latency_target = '2s'); INSERT INTO s VALUES (1); FLUSH`)
	if c := b.configs["out"]; c.TimeZone != "Asia/Tokyo" || c.Budget != 200*time.Millisecond {
		t.Errorf("got %+v", c)
	}
	expectRows(t, db, `SELECT name, status, rows_out, pending_rows, last_error, pipeline, batch_fill, compression_ratio FROM streamsql.sinks`, "out running 1 0 NULL default 0.25 NULL")
	_, err := db.Exec(t.Context(), `ALTER SINK out SET (outbox_size = 'large')`)
	expectCode(t, err, "22023")
}

func TestFlushRidesOutAnOutageOfAnyCall(t *testing.T) {
	withAndWithoutFolder(t, nil, func(t *testing.T, b *broker, db *DB) {
		mustExec(t, db, numbersOut)
		calls := [][]string{{"write"}, {"commit"}, {"answer"}, {"commit", "open", "open"}, {"answer", "committed"}, {"commit", "write", "answer"}}
		for n, failing := range calls {
			b.setFault(func(call string) error {
				if len(failing) == 0 || call != failing[0] {
					return nil
				}
				failing = failing[1:]
				return errDown
			})
			mustExec(t, db, `INSERT INTO s VALUES ($1); FLUSH`, n)
			b.expect(t, "out", numbersBelow(n+1)...)
			expectRows(t, db, sinkState, "running 0 NULL")
		}
		if mustExec(t, db, `DROP SINK out`); b.writers != 0 {
			t.Errorf("%d writers are left open", b.writers)
		}
	})
}

func TestOutageShowsAndHoldsUpNoStatement(t *testing.T) {
	told := make(chan error, 8)
	tune := func(c *engine.Config) {
		impatient(c)
		c.OnOutage = func(sink string, cause error) {
			if sink == "out" {
				told <- cause
			}
		}
	}
	withAndWithoutFolder(t, tune, func(t *testing.T, b *broker, db *DB) {
		mustExec(t, db, numbersOut+`CREATE SECRET word AS 'open sesame'; ALTER SINK out SET (password = SECRET word);
			CREATE SINK other FROM s WITH (connector = 'broker'); FLUSH`)
		b.setFault(func(string) error { return &connector.Outage{Err: errors.New("no answer to open sesame")} })
		mustExec(t, db, `INSERT INTO s VALUES (0), (1); DROP SINK other`)
		awaitRows(t, db, sinkState, "retrying 2 no answer to ********")
		_, err := db.Exec(t.Context(), `FLUSH`)
		if e := expectCode(t, err, "58030"); e.Message != `sink "out" cannot write: no answer to ********` {
			t.Errorf("got %v", e)
		}
		mustExec(t, db, `PAUSE out; INSERT INTO s VALUES (2); FLUSH`)
		expectRows(t, db, sinkState, "paused 2 no answer to ********")
		mustExec(t, db, `RESUME out; ALTER SINK out SET (refuses = 'x', outbox_size = '2GB')`)
		b.setFault(nil)
		awaitRows(t, db, sinkState, "running 0 NULL")
		b.expect(t, "out", numbersBelow(3)...)
		if began, ended := <-told, <-told; began == nil || ended != nil {
			t.Errorf("the program was told %v and then %v", began, ended)
		}
	})
}

func TestFencedSinkFailsAlsoInAnOutage(t *testing.T) {
	b := newBroker()
	db := openTest(t, b.config())
	mustExec(t, db, numbersOut)
	b.goDown()
	mustExec(t, db, `INSERT INTO s VALUES (0)`)
	awaitRows(t, db, sinkState, "retrying 1 no answer")
	b.failAt("open", 1, errors.New("fenced"))
	awaitRows(t, db, sinkState, "failed 1 fenced")
	mustExec(t, db, `RESUME out; FLUSH`)
	b.expect(t, "out", "0")
}

func TestDatabaseClosesAndOpensInAnOutage(t *testing.T) {
	b := newBroker()
	db := openDurable(t, b.config())
	mustExec(t, db.DB, numbersOut)
	b.goDown()
	_, err := db.Exec(t.Context(), `CREATE SINK late FROM s WITH (connector = 'broker')`)
	expectCode(t, err, "58030")

	db.restart()
	mustExec(t, db.DB, `FLUSH`) // there is nothing to write
	mustExec(t, db.DB, `INSERT INTO s VALUES (0), (1)`)
	db.restart()
	awaitRows(t, db.DB, sinkState, "retrying 2 no answer")
	b.setFault(nil)
	mustExec(t, db.DB, `FLUSH`)
	b.expect(t, "out", "0", "1")
}

func TestCloseWithoutAFolderTellsOfUnwrittenRows(t *testing.T) {
	b := newBroker()
	config := b.config()
	impatient(&config)
	db, err := open(config)
	if err != nil {
		t.Fatal(err)
	}
	mustExec(t, db, numbersOut)
	b.goDown()
	mustExec(t, db, `INSERT INTO s VALUES (0)`)
	if err := db.Close(); err == nil || !strings.Contains(err.Error(), "could not write are lost: no answer") {
		t.Errorf("got %v", err)
	}
}

func TestOutboxGrowsOnDiskAndThenPushesBack(t *testing.T) {
	tune := func(c *engine.Config) {
		impatient(c)
		c.MemoryLimit = engine.MinMemoryLimit
	}
	withAndWithoutFolder(t, tune, func(t *testing.T, b *broker, db *DB) {
		mustExec(t, db, `CREATE STREAM s (n INT); CREATE VIEW v AS SELECT count(*) FROM s;
			CREATE SINK out WITH (connector = 'broker', outbox_size = '20MiB') AS SELECT n, repeat(n::text, 262144 / length(n::text)) AS pad FROM s; FLUSH`)
		b.goDown()
		// Four rows are a MiB, and as much as an outbox holds while its target is up.
		n := 0
		for ; ; n++ {
			mustExec(t, db, `INSERT INTO s VALUES ($1)`, n)
			count, err := queryText(t.Context(), db, `TABLE v`)
			if e := (*Error)(nil); errors.As(err, &e) && e.Detail == "Its outbox is full, and holds up its input." {
				if n >= 80 {
					break
				}
			} else if err != nil || count[0] != fmt.Sprint(n+1) || n > 90 {
				t.Fatalf("after row %d: %v, %v", n, count, err)
			}
		}
		expectRows(t, db, `SELECT disk_bytes > 0, memory_bytes < 3000000 FROM streamsql.storage WHERE name = 'out'`, "t t")
		_, err := db.Exec(t.Context(), `FLUSH`)
		expectCode(t, err, "58030")
		mustExec(t, db, `ALTER SINK out SET (verify_time = '100ms')`) // outlasts the patience, but waits for no outbox
		mustExec(t, db, `ALTER SINK out SET (outbox_size = '1GiB')`)
		expectRows(t, db, `TABLE v`, fmt.Sprint(n+1))

		b.setFault(nil)
		awaitRows(t, db, sinkState, "running 0 NULL")
		b.expect(t, "out", numbersBelow(n+1)...)
		for _, commit := range b.commitsOf("out") {
			if len(commit) > 8 {
				t.Errorf("one commit has %d rows of the backlog", len(commit))
			}
		}
	})
}

func TestViewsGoOnWhileASinkWaitsForAnAnswer(t *testing.T) {
	t.Parallel()
	r := &recorder{gate: make(chan struct{})}
	db := openTest(t, engine.Config{Connectors: []connector.Connector{r.connector()}, MemoryLimit: engine.MinMemoryLimit})
	mustExec(t, db, `CREATE STREAM s (n INT, pad TEXT); CREATE VIEW v AS SELECT count(*) FROM s; CREATE SINK out FROM s WITH (connector = 'recorder');`+
		strings.Repeat(`INSERT INTO s VALUES (1, repeat('x', 500000));`, 12))
	expectRows(t, db, `TABLE v`, "12")
	close(r.gate)
	if mustExec(t, db, `FLUSH`); len(r.rows()) != 12 {
		t.Errorf("the sink has %d rows", len(r.rows()))
	}
}

// A sink that is slower than its input must still commit, and only whole writes.
func TestCommitCoversWhatWasThereWhenItBegan(t *testing.T) {
	r := &recorder{gate: make(chan struct{})}
	db := r.open(t)
	mustExec(t, db, `CREATE STREAM s (n INT); CREATE SINK out FROM s WITH (connector = 'recorder'); FLUSH`)
	insert := func(n int) {
		mustExec(t, db, `INSERT INTO s VALUES ($1), ($1)`, n)
		mustQuery(t, db, sinkState)
	}
	insert(0)
	for n := 1; len(r.rows()) == 0; n++ {
		if insert(n); n > 100 {
			t.Fatal("the sink never commits while it has more to write")
		}
		r.gate <- struct{}{}
	}
	if len(r.rows())%2 != 0 {
		t.Errorf("half of a write is committed: %q", r.rows())
	}
	close(r.gate)
}

func TestIdleSinkMakesNoCommits(t *testing.T) {
	withAndWithoutFolder(t, nil, func(t *testing.T, b *broker, db *DB) {
		mustExec(t, db, `CREATE STREAM s (n INT, at TIMESTAMPTZ, WATERMARK FOR at AS at) WITH (idle_timeout = '1ms');
			CREATE SINK out WITH (connector = 'broker') AS SELECT n FROM s WHERE n > 0 AND at > now() - INTERVAL '1 day'; FLUSH`)
		for range 20 {
			mustExec(t, db, `INSERT INTO s VALUES (0, now()); FLUSH`)
		}
		if commits := b.commitsOf("out"); len(commits) > 1 { // which is of the snapshot
			t.Errorf("got the commits %q", commits)
		}
	})
}

func TestRandomOutagesAndCrashes(t *testing.T) {
	forSeeds(t, 8, func(t *testing.T, r *rand.Rand) {
		b, fault := newBroker(), flaky(r, 8)
		config := b.config()
		config.Tuning, config.SpillEvery = randomTuning(r), []uint64{0, 1, 5}[r.IntN(3)]
		db := openDurable(t, config)
		mustExec(t, db.DB, `CREATE STREAM s (word TEXT); CREATE SINK out FROM s WITH (connector = 'broker')`)
		b.setFault(fault)
		var good, bad []string
		for n := range 60 {
			word, into := fmt.Sprint(n), &good
			if r.IntN(3) == 0 {
				word, into = fmt.Sprint("bad", r.IntN(3)), &bad
			}
			mustExec(t, db.DB, `INSERT INTO s VALUES ($1)`, word)
			switch *into = append(*into, word); r.IntN(12) {
			case 0:
				b.crash(db, r)
				b.setFault(fault)
			case 1:
				mustExec(t, db.DB, `FLUSH`)
			}
		}
		mustExec(t, db.DB, `FLUSH`)
		b.expect(t, "out", good...)
		expectSet(t, db.DB, `SELECT record FROM streamsql.rejects`, bad)
	})
}
