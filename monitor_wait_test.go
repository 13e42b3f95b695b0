package streamsql

import (
	"cmp"
	"context"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/internal/engine"
	"github.com/streamsql/streamsql/internal/monitor"
)

const perMinute = `CREATE VIEW v AS SELECT window_end, count(*) FROM TUMBLE(clicks, at, INTERVAL '1 minute') GROUP BY window_end;`

func TestWaitingForAPartition(t *testing.T) {
	w := openWatched(t, 3, nil)
	mustExec(t, w.DB, `CREATE STREAM clicks `+topicColumns+` WITH (connector = 'topic', idle_timeout = '1 hour');`+perMinute+`
		CREATE VIEW above AS SELECT count(*) FROM v; CREATE VIEW beside AS SELECT count(*) FROM clicks`)
	w.produce(0, 30)
	w.produce(2, 20)
	w.awaitWait("v", "partition 1 of clicks: no watermark yet")
	w.produce(1, 40)
	w.awaitWait("v", "partition 1 of clicks: watermark 01:46:00")

	w.clock.advance(4 * time.Minute)
	w.produce(0, -200)
	w.produce(2, -200)
	w.awaitWait("v", "partition 1 of clicks: silent for 4 m, watermark 01:46:00")
	w.awaitWait("above", "partition 1 of clicks: silent for 4 m, watermark 01:46:00")
	w.awaitWait("beside", "NULL")
	awaitRows(t, w.DB, `SELECT partition, silent_seconds FROM streamsql.sources ORDER BY 1`, "0 0", "1 240", "2 0")
	mustExec(t, w.DB, `SET TIME ZONE 'America/New_York'`)
	w.awaitWait("v", "partition 1 of clicks: silent for 4 m, watermark 21:46:00")

	w.topic.change(func() { w.topic.down = true })
	w.awaitWait("v", "stream clicks: the topic is down")
	w.awaitWait("beside", "stream clicks: the topic is down")
	if retries := snapshotOf(t, w.DB).Inputs[0].Retries; retries == 0 {
		t.Error("no retry is counted")
	}
}

func TestWaitingForAllPartitions(t *testing.T) {
	w := openWatched(t, 2, nil)
	mustExec(t, w.DB, `CREATE STREAM clicks `+topicColumns+` WITH (connector = 'topic');`+perMinute)
	w.produce(0, 30)
	w.produce(1, 20)
	mustExec(t, w.DB, `FLUSH`)
	w.clock.advance(72 * time.Hour)
	w.awaitWait("v", "stream clicks: all 2 partitions silent for 3 d, watermark 2001-09-09 01:46:20")
}

func TestWaitingIgnoresStreamsThatCloseNoWindow(t *testing.T) {
	w := openWatched(t, 1, nil)
	mustExec(t, w.DB, `CREATE STREAM clicks `+topicColumns+`; CREATE STREAM other `+topicColumns+`;`+perMinute+`
		CREATE VIEW both_ AS SELECT window_end FROM v UNION ALL SELECT at FROM other;
		CREATE VIEW by_clock AS SELECT window_end, count(*) FROM TUMBLE(clicks, proctime(), INTERVAL '1 minute') GROUP BY window_end;
		INSERT INTO clicks VALUES (now(), 1)`)
	w.awaitWait("both_", "stream clicks: watermark 01:46:40")
	w.awaitWait("by_clock", "NULL")
	w.clock.advance(90 * time.Second)
	w.awaitWait("v", "stream clicks: silent for 90 s, watermark 01:46:40")
}

func TestWaitingForASink(t *testing.T) {
	w := openWatched(t, 1, nil)
	mustExec(t, w.DB, `CREATE STREAM s (n INT); CREATE VIEW v AS SELECT n FROM s; CREATE VIEW beside AS SELECT count(*) FROM s;
		CREATE SINK out WITH (connector = 'broker', outbox_size = '1MiB') AS SELECT n, repeat('x', n) AS pad FROM v; FLUSH`)
	w.broker.goDown()
	mustExec(t, w.DB, `INSERT INTO s VALUES (1)`)
	w.awaitWait("out", "sink out: no answer")
	w.awaitWait("v", "sink out: no answer")
	w.awaitWait("beside", "NULL")

	mustExec(t, w.DB, `INSERT INTO s VALUES (2000000)`)
	for _, name := range []string{"out", "v", "beside"} {
		w.awaitWait(name, "sink out: no answer, and its outbox is full")
	}
	awaitRows(t, w.DB, `SELECT status, pending_rows, pending_seconds > 0, retries > 0 FROM streamsql.sinks`, "retrying 2 t t")
	waited := snapshotOf(t, w.DB).Flow("out").Sink.PendingFor

	w.broker.setFault(nil)
	w.awaitWait("beside", "NULL")
	mustExec(t, w.DB, `FLUSH`)
	if out := snapshotOf(t, w.DB).Flow("out"); out.Recent.Slowest[0].Split[monitor.InSink] < waited/2 || out.HeldBack == 0 || out.Delivered != 2 {
		t.Errorf("after a wait of %v the slowest is %v; it was held back for %v, and has delivered %d", waited, out.Recent.Slowest[0], out.HeldBack, out.Delivered)
	}
}

func TestWaitingForACommit(t *testing.T) {
	w := openWatched(t, 1, nil)
	mustExec(t, w.DB, `CREATE STREAM s (n INT); CREATE SINK out FROM s WITH (connector = 'broker'); FLUSH`)
	w.broker.mu.Lock()
	release := sync.OnceFunc(w.broker.mu.Unlock)
	defer release()
	mustExec(t, w.DB, `INSERT INTO s VALUES (1)`)
	w.awaitWait("out", `sink out: a commit has taken \d+ s so far`)
	release()
	w.awaitWait("out", "NULL")
}

// withGate gives a database the function gate, which returns its argument once it can take from a channel.
func withGate(t *testing.T, gate chan struct{}) func(*engine.Config) {
	return func(c *engine.Config) {
		var err error
		if c.Library, err = newLibrary([]Function{ScalarFunc("gate", func(n int64) (int64, error) { <-gate; return n, nil })}); err != nil {
			t.Fatal(err)
		}
	}
}

func TestAStepThatDoesNotEndCanBeSeen(t *testing.T) {
	gate := make(chan struct{})
	w := openWatched(t, 1, withGate(t, gate))
	defer close(gate)
	mustExec(t, w.DB, `CREATE STREAM s (n BIGINT); CREATE VIEW v AS SELECT gate(n) FROM s; CREATE VIEW beside AS SELECT n FROM s; FLUSH;
		INSERT INTO s VALUES (1)`)
	awaitMatch(t, w.DB, `SELECT waiting_for FROM streamsql.views`, `^(view v: a step has taken \d+ s so far\n?){2}$`)
	awaitMatch(t, w.DB, `EXPLAIN ANALYZE v`, `Waiting for view v: a step has taken`)
	expectRows(t, w.DB, `SELECT count(*) FROM streamsql.storage`, "3")
}

func TestASubscriptionIsBlamedForItsOwnStep(t *testing.T) {
	gate := make(chan struct{})
	w := openWatched(t, 1, withGate(t, gate))
	mustExec(t, w.DB, `CREATE STREAM s (n BIGINT); CREATE VIEW v AS SELECT n FROM s`)
	sub := must(w.Subscribe(t.Context(), `SELECT gate(n) FROM v`))
	defer sub.Close()
	defer close(gate)
	mustExec(t, w.DB, `INSERT INTO s VALUES (1)`)
	w.awaitWait("v", `a subscription to v: a step has taken \d+ s so far`)
}

func TestWaitingForAFollowedFile(t *testing.T) {
	db := inNewFolder(t)
	mustDo(t, os.Mkdir("d", 0o700))
	mustDo(t, os.WriteFile("d/a.csv", []byte("at,n\n2001-01-01,1\n"), 0o600))
	mustExec(t, db.DB, `CREATE STREAM clicks `+topicColumns+` WITH (connector = 'file', path = 'd', follow = true);`+perMinute+`FLUSH`)
	awaitMatch(t, db.DB, `SELECT waiting_for FROM streamsql.views`, `^partition .*d.a\.csv \([-\w]+\) of clicks: .*watermark 2001-01-01`)
}

func TestWaitingForARepair(t *testing.T) {
	w := openWatched(t, 1, nil)
	mustExec(t, w.DB, `CREATE STREAM clicks `+topicColumns+` WITH (connector = 'topic', on_error = 'fail');
		CREATE VIEW v AS SELECT 1 / (n - 1) AS n FROM clicks; CREATE VIEW above AS SELECT count(*) FROM v`)
	w.topic.add(0, topicRecord{at: 1, n: -1}, topicRecord{at: 1, n: 1})
	w.awaitWait("above", "stream clicks: failed: 0@0: it is garbled")
	mustExec(t, w.DB, `RESUME clicks SKIP`)
	w.awaitWait("above", "view v: failed: .*division by zero")
	mustExec(t, w.DB, `RESUME v SKIP; PAUSE clicks`)
	w.awaitWait("above", "stream clicks: paused")
}

func TestWaitingForMaxRate(t *testing.T) {
	w := openWatched(t, 1, nil)
	mustExec(t, w.DB, `CREATE STREAM s (n INT) WITH (connector = 'generator', rows = 1000000000, max_rate = 1000); CREATE VIEW v AS SELECT count(*) FROM s`)
	w.awaitWait("v", "stream s: max_rate allows 1,000 rows a second")
}

func TestWaitingForATablesMaxRate(t *testing.T) {
	w := openWatched(t, 1, nil)
	mustExec(t, w.DB, `CREATE TABLE t (at TIMESTAMPTZ, n BIGINT PRIMARY KEY) WITH (connector = 'topic', max_rate = 20);
		CREATE VIEW v AS SELECT count(*) FROM t; FLUSH`)
	w.produce(0, make([]int64, 10_000)...)
	w.awaitWait("v", "table t: max_rate allows 20 rows a second")
	mustExec(t, w.DB, `PAUSE t`)
	w.awaitWait("v", "table t: paused")
	mustExec(t, w.DB, `ALTER TABLE t SET (max_rate = 100000000); RESUME t; FLUSH`)
	w.awaitWait("v", "NULL")
}

func TestWaitingForATableThatIsBehind(t *testing.T) {
	b := &bank{grown: make(chan struct{}), gate: make(chan struct{}, 2), acknowledged: map[string]connector.Position{}}
	w := openWatched(t, 1, func(c *engine.Config) { c.Connectors = b.connectors() })
	mustExec(t, w.DB, `CREATE TABLE a (id BIGINT PRIMARY KEY, n BIGINT) WITH (connector = 'bank'); CREATE STREAM s (n INT);
		CREATE VIEW v AS SELECT sum(n) FROM a; CREATE VIEW above AS TABLE v; CREATE VIEW beside AS SELECT count(*) FROM s`)
	for id := range int64(100) {
		b.commit(map[string][]posting{"a": {{weight: 1, id: id, n: 1}}})
	}
	b.gate <- struct{}{}
	b.gate <- struct{}{}
	w.awaitWait("above", "table a: behind its connector, the time to catch up is not known yet")
	w.awaitWait("beside", "NULL")
	if f := snapshotOf(t, w.DB).Flow("v"); f.Backlog == nil || f.Waits[0].Cause != monitor.ForBacklog || f.Waits[0].Object != "a" {
		t.Errorf("got %v with %v", f.Waits, f.Backlog)
	}
	close(b.gate)
	w.awaitWait("above", "NULL")
	awaitRows(t, w.DB, `TABLE above`, "100")
}

func TestWaitingForAnotherTableOfTheDatabase(t *testing.T) {
	b := &bank{grown: make(chan struct{}), acknowledged: map[string]connector.Position{}}
	w := openWatched(t, 1, func(c *engine.Config) { c.Connectors = b.connectors() })
	b.commit(map[string][]posting{"a": {{weight: 1}}, "b": {{weight: 1}}})
	mustExec(t, w.DB, `CREATE TABLE a (id BIGINT PRIMARY KEY, n BIGINT) WITH (connector = 'bank', max_rate = 20);
		CREATE TABLE b (id BIGINT PRIMARY KEY, n BIGINT) WITH (connector = 'bank');
		CREATE VIEW of_a AS TABLE a; CREATE VIEW of_b AS SELECT count(*) FROM b; FLUSH`)
	b.commit(map[string][]posting{"a": slices.Repeat([]posting{{weight: 1}}, 10_000)})
	w.awaitWait("of_a", "table a: max_rate allows 20 rows a second")
	w.awaitWait("of_b", "NULL")
	b.commit(map[string][]posting{"b": {{weight: 1, id: 1}}})
	w.awaitWait("of_b", "table a: max_rate allows 20 rows a second")
	mustExec(t, w.DB, `PAUSE a`)
	w.awaitWait("of_b", "NULL")
	awaitRows(t, w.DB, `TABLE of_b`, "2")
}

func TestTableWithNothingUnreadIsNotBehind(t *testing.T) {
	w := openWatched(t, 1, nil)
	w.produce(0, make([]int64, 1000)...)
	mustExec(t, w.DB, `CREATE TABLE t (at TIMESTAMPTZ, n BIGINT PRIMARY KEY) WITH (connector = 'topic'); CREATE VIEW v AS TABLE t; FLUSH`)
	w.topic.change(func() { w.topic.doubtful = true })
	// By when a later table is named, the first would be too.
	mustExec(t, w.DB, `CREATE TABLE slow (at TIMESTAMPTZ, n BIGINT PRIMARY KEY) WITH (connector = 'topic', max_rate = 1); CREATE VIEW later AS TABLE slow`)
	w.awaitWait("later", "table slow: max_rate .*")
	expectRows(t, w.DB, `SELECT waiting_for FROM streamsql.views WHERE name = 'v'`, "NULL")
}

// gaugedBankTable is like PostgreSQL in that it tells its lag only when it is asked.
type gaugedBankTable struct {
	*bankTable
	isLosing, isMute *atomic.Bool
}

func (t gaugedBankTable) Gauges(ctx context.Context, at map[string]connector.Position) (map[string]connector.Gauge, error) {
	if t.isMute.Load() {
		<-ctx.Done()
		return nil, ctx.Err()
	}
	given := int64(atoi(cmp.Or(string(at["log"]), "0")))
	lag := 100_000 - given
	if t.isLosing.Load() {
		lag = 100_000 + given
	}
	// Each question lets a chunk through, so that the next finds it further on.
	select {
	case t.gate <- struct{}{}:
	default:
	}
	return map[string]connector.Gauge{"log": {Position: string(at["log"]), Lag: lag, RetainedBytes: -1}}, nil
}

func TestTimeToCatchUpByAGauge(t *testing.T) {
	b := &bank{grown: make(chan struct{}), gate: make(chan struct{}, 1), acknowledged: map[string]connector.Position{}}
	isLosing, isMute := new(atomic.Bool), new(atomic.Bool)
	for id := range int64(100_000) {
		b.commit(map[string][]posting{"a": {{weight: 1, id: id, n: 1}}})
	}
	b.gate <- struct{}{}
	w := openWatched(t, 1, func(c *engine.Config) {
		c.Connectors = []connector.Connector{{Name: "bank", NewSource: func(c connector.SourceConfig) (connector.Source, error) {
			return gaugedBankTable{&bankTable{bank: b, config: c}, isLosing, isMute}, nil
		}}}
	})
	mustExec(t, w.DB, `CREATE TABLE a (id BIGINT PRIMARY KEY, n BIGINT) WITH (connector = 'bank'); CREATE VIEW v AS SELECT sum(n) FROM a`)
	w.awaitWait("v", "table a: behind its connector, about .* to catch up")
	isLosing.Store(true)
	w.awaitWait("v", "table a: behind its connector, it is not getting shorter")
	awaitRows(t, w.DB, `SELECT catch_up_seconds FROM streamsql.views`, "Infinity")
	isMute.Store(true)
	w.awaitWait("v", "table a: behind its connector, the time to catch up is not known yet")
}

func TestTimeToCatchUp(t *testing.T) {
	for name, setup := range map[string]string{
		"source":         `CREATE STREAM s (n BIGINT) WITH (connector = 'generator', rows = 1000000000)`,
		"below max_rate": `CREATE STREAM s (n BIGINT) WITH (connector = 'generator', rows = 1000000000, max_rate = 100000000)`,
		"history":        `CREATE STREAM s (n BIGINT); INSERT INTO s SELECT generate_series(1, 1000000)`,
	} {
		t.Run(name, func(t *testing.T) {
			gate, over := make(chan struct{}), make(chan struct{})
			w := openWatched(t, 1, withGate(t, gate))
			go func() {
				defer close(gate)
				for tick := time.Tick(time.Millisecond); ; <-tick {
					select {
					case gate <- struct{}{}:
					case <-over:
						return
					}
				}
			}()
			defer close(over)
			mustExec(t, w.DB, setup+`; CREATE VIEW v WITH (batch_rows = 50) AS SELECT sum(gate(n)) FROM s`)
			w.awaitWait("v", `a backlog: about \d+ [mhd] to catch up`)
			awaitRows(t, w.DB, `SELECT catch_up_seconds BETWEEN 500 AND 1e9 FROM streamsql.views`, "t")
		})
	}
}

func TestNoticeOfOpenWindows(t *testing.T) {
	w := openWatched(t, 1, nil)
	mustExec(t, w.DB, `CREATE STREAM clicks `+topicColumns+`;`+perMinute+`
		CREATE VIEW above AS SELECT window_end, sum(count) FROM v GROUP BY window_end;
		CREATE VIEW filtered AS SELECT * FROM v WHERE count > 9;
		CREATE VIEW ranked AS SELECT n, lag(n) OVER (ORDER BY at) FROM clicks;
		CREATE VIEW early WITH (emit = 'updates') AS
			SELECT window_end FROM TUMBLE(clicks, at, INTERVAL '1 minute') GROUP BY window_end HAVING count(*) > 9;
		CREATE VIEW plain AS SELECT n FROM clicks GROUP BY n HAVING count(*) > 9`)
	expect := func(query string, want ...string) {
		t.Helper()
		rows, err := w.Query(t.Context(), query)
		if err != nil {
			t.Fatal(err)
		}
		defer rows.Close()
		if !slices.Equal(rows.Notices(), want) {
			t.Errorf("%s\ngot:  %q\nwant: %q", query, rows.Notices(), want)
		}
	}
	const waiting = "; it is waiting for stream clicks: watermark 01:46:40"
	expect(`TABLE v`) // no window is open
	mustExec(t, w.DB, `INSERT INTO clicks VALUES (now(), 1)`)
	expect(`TABLE v`, `view "v" is empty while its windows are open`+waiting)
	expect(`SELECT count(*) FROM v a JOIN v b USING (window_end)`, `view "v" is empty while its windows are open`+waiting)
	expect(`TABLE above`, `view "above" is empty while v's windows are open`+waiting)
	expect(`TABLE ranked`, `view "ranked" is empty while its rows wait for the watermark`+waiting)
	expect(`TABLE early`)
	expect(`TABLE plain`)
	mustExec(t, w.DB, `INSERT INTO clicks VALUES (now() + INTERVAL '1 minute', 1)`)
	expect(`TABLE v`)
	expect(`SELECT * FROM v WHERE count > 9`)
	expect(`TABLE filtered`)
}

func TestNoticeDuringAStepThatDoesNotEnd(t *testing.T) {
	gate := make(chan struct{})
	w := openWatched(t, 1, withGate(t, gate))
	defer close(gate)
	mustExec(t, w.DB, `CREATE STREAM clicks `+topicColumns+`;`+perMinute+`CREATE STREAM s (n BIGINT); CREATE VIEW stuck AS SELECT gate(n) FROM s;
		INSERT INTO clicks VALUES (now(), 1); TABLE v; INSERT INTO s VALUES (1), (2)`)
	gate <- struct{}{}
	rows := must(w.Query(t.Context(), `TABLE v`))
	defer rows.Close()
	if len(rows.Notices()) != 1 {
		t.Errorf("got %q", rows.Notices())
	}
}
