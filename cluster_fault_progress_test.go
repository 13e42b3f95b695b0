package streamsql

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/streamsql/streamsql/internal/clustertest"
	"github.com/streamsql/streamsql/internal/engine"
	"github.com/streamsql/streamsql/internal/kafkatest"
)

// reach waits until a query has some rows, without a FLUSH to help it along.
func (c *testCluster) reach(query string, want ...string) {
	c.t.Helper()
	kafkatest.Eventually(c.t, query, func(ctx context.Context) error {
		got, err := queryText(ctx, c.on(0), query)
		if slices.Sort(got); err == nil && !slices.Equal(got, want) {
			return fmt.Errorf("got %q, want %q", got, want)
		}
		return err
	})
}

func (c *testCluster) exchanges(ctx context.Context) (names []string, err error) {
	topics, err := c.Kafka.Admin(c.t).ListTopics(ctx)
	return slices.DeleteFunc(topics.Names(), func(name string) bool { return !strings.Contains(name, ".exchange.") }), err
}

// TestClusterDropsWhileTasksMove has tasks recover views whose topics are gone.
func TestClusterDropsWhileTasksMove(t *testing.T) {
	t.Parallel()
	eachCluster(t, func(t *testing.T, r *rand.Rand, c *testCluster) {
		const query = `SELECT count(*), sum(n) FROM (SELECT k, count(DISTINCT n) AS n FROM s GROUP BY k) a`
		mustExec(t, c.on(0), `CREATE STREAM s (k INT, n INT) WITH (`+c.topic("s", 3)+`); CREATE VIEW kept AS `+query)
		const rounds = 12
		for round := range rounds {
			c.produce("s", r.IntN(3), fmt.Sprintf(`{"k": %d, "n": %d}`, round%4, round))
			c.insist(choose(r, `DROP VIEW IF EXISTS passing`, `CREATE VIEW IF NOT EXISTS passing AS `+query,
				`ALTER VIEW kept SET (latency_target = '`+choose(r, "50ms", "80ms")+`')`, `ALTER VIEW kept PAUSE; ALTER VIEW kept RESUME`))
			c.produce("s", r.IntN(3), fmt.Sprintf(`{"k": %d, "n": %d}`, round%4, round))
			c.upset(r)
		}
		c.settle()
		c.expect(c.onAny(r), `SELECT * FROM kept`, []string{fmt.Sprint(4, " ", rounds)})
		mustExec(t, c.on(0), `DROP STREAM s CASCADE`)
		kafkatest.Eventually(t, "the deletion of topics", func(ctx context.Context) error {
			if left, err := c.exchanges(ctx); len(left) == 0 {
				return err
			}
			return fmt.Errorf("some are left")
		})
	})
}

func TestClusterIdleAndAddedPartitions(t *testing.T) {
	t.Parallel()
	c := openCluster(t, 4, 2, engine.Config{})
	mustExec(t, c.on(0), `CREATE STREAM s (ts TIMESTAMP, WATERMARK FOR ts AS ts) WITH (idle_timeout = '300ms', `+c.topic("s", 3)+`);
		CREATE VIEW v AS SELECT extract(epoch FROM window_start)::int, count(*) FROM TUMBLE(s, ts, INTERVAL '1 hour') GROUP BY window_start`)
	at := func(hours int) string { return fmt.Sprintf(`{"ts": "%s"}`, timeText(3600*hours)) }
	c.produce("s", 0, at(0), at(0), at(1))
	c.reach(`SELECT * FROM v`, "0 2")
	for task := range 4 {
		c.crash(task)
	}
	c.produce("s", 1, at(1), at(2))
	c.reach(`SELECT * FROM v`, "0 2", "3600 2")
	if _, err := c.Kafka.Admin(t).UpdatePartitions(t.Context(), 5, "s"); err != nil {
		t.Fatal(err)
	}
	c.produce("s", 4, at(2), at(3))
	c.reach(`SELECT * FROM v`, "0 2", "3600 2", "7200 2")
}

func TestClusterLooksUpInAllOfATable(t *testing.T) {
	t.Parallel()
	eachCluster(t, func(t *testing.T, r *rand.Rand, c *testCluster) {
		const keys = 600
		stream, table, rows := c.topic("s", 3), c.topic("t", 2), make([]string, keys)
		for k := range rows {
			rows[k] = fmt.Sprintf(`{"k": %d}`, k)
		}
		c.produce("t", 1, rows...)
		for partition := range 3 {
			c.produce("s", partition, rows...)
		}
		mustExec(t, c.onAny(r), `CREATE STREAM s (k INT) WITH (`+stream+`); CREATE TABLE t (k INT PRIMARY KEY) WITH (`+table+`)`)
		right := choose(r, "t", "summed", "summed")
		t.Log(right)
		mustExec(t, c.onAny(r), `CREATE VIEW summed AS SELECT k, sum(n) FROM (SELECT k, count(*) AS n FROM t GROUP BY k, k % 7) a GROUP BY k;
			CREATE VIEW v AS SELECT count(*) FROM s JOIN `+right+` FOR SYSTEM_TIME AS OF proctime() USING (k)`)
		c.upset(r)
		c.settle()
		c.expect(c.onAny(r), `SELECT * FROM v`, []string{fmt.Sprint(3 * keys)})
	})
}

// TestClusterStopsAtBadRows checks that on_error = 'fail' holds on both sides of an exchange.
func TestClusterStopsAtBadRows(t *testing.T) {
	t.Parallel()
	const failsBefore, failsAfter = `SELECT k, sum(6 / n) FROM s GROUP BY k`, `SELECT k, 6 / sum(n) FROM s GROUP BY k`
	for _, test := range []struct{ name, ofStream, create, object string }{
		{"view", "on_error = 'fail', ", `CREATE VIEW v AS ` + failsAfter, "VIEW v"},
		{"view of a view", "on_error = 'fail', ", `CREATE VIEW w AS SELECT k, sum(n) AS n FROM s GROUP BY k; CREATE VIEW v AS SELECT 6 / n FROM w`, "VIEW v"},
		{"sink", "", `CREATE SINK v WITH (connector = 'blackhole', on_error = 'fail') AS ` + failsBefore, "SINK v"},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			c := openCluster(t, 3, 1, engine.Config{})
			mustExec(t, c.on(0), `CREATE STREAM s (k INT, n INT) WITH (`+test.ofStream+c.topic("s", 3)+`); `+test.create)
			c.produce("s", 1, `{"k": 1, "n": 0}`)
			if _, err := c.on(0).Exec(t.Context(), "FLUSH"); err == nil || !strings.Contains(err.Error(), "division by zero") {
				t.Fatalf("FLUSH: %v", err)
			}
			mustExec(t, c.on(0), `ALTER `+test.object+` RESUME SKIP; FLUSH`)
		})
	}
}

// TestClusterRoundOutgrowsExchange has a stage read a view both as it is and across an exchange.
// It takes no records until the view's step is over, so that step must not wait for room.
func TestClusterRoundOutgrowsExchange(t *testing.T) {
	if testing.Short() {
		t.Skip("it moves 80 MB")
	}
	t.Parallel()
	c := &testCluster{Cluster: clustertest.New(t, 2, patient(engine.Config{})), t: t}
	c.Config.ExchangeBytes, c.Config.Engine.MemoryLimit = 1<<20, 64<<20
	c.Start()
	mustExec(t, c.on(0), `CREATE STREAM s (k INT) WITH (`+c.topic("s", 2)+`);
		CREATE VIEW v AS SELECT i, repeat('x', 1000) || i AS pad FROM s, generate_series(1, k) i;
		CREATE VIEW w AS SELECT i FROM v WHERE i = 1 UNION ALL SELECT min(i) FROM v GROUP BY pad HAVING min(i) = 1`)
	c.produce("s", 0, `{"k": 80000}`)
	var checkpoints sync.WaitGroup
	defer checkpoints.Wait()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	checkpoints.Go(func() {
		for db := c.on(0); ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
			_, _ = db.Exec(ctx, `CHECKPOINT`) // it only makes room sooner
		}
	})
	c.expect(c.on(0), `SELECT * FROM w`, []string{"1", "1"})
}

// TestClusterIdlenessOutlastsAPausedView has a task with two readings that have come equally far. The
// paused one never finds the partition idle.
func TestClusterIdlenessOutlastsAPausedView(t *testing.T) {
	t.Parallel()
	const query = `SELECT count(*) FROM TUMBLE(s, ts, INTERVAL '1 hour') GROUP BY window_start`
	c := openCluster(t, 2, 1, engine.Config{})
	mustExec(t, c.on(0), `CREATE STREAM s (ts TIMESTAMP, WATERMARK FOR ts AS ts) WITH (idle_timeout = '1 hour', `+c.topic("s", 2)+`);
		CREATE VIEW paused AS `+query+`; FLUSH; ALTER VIEW paused PAUSE; ALTER STREAM s SET (idle_timeout = '300ms')`)
	mustExec(t, c.on(0), `CREATE VIEW v AS `+query)
	c.produce("s", 0, `{"ts": "`+timeText(0)+`"}`, `{"ts": "`+timeText(3600)+`"}`)
	c.reach(`SELECT * FROM v`, "1")
}
