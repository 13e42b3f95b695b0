package streamsql

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/streamsql/streamsql/internal/clustertest"
	"github.com/streamsql/streamsql/internal/engine"
	"github.com/streamsql/streamsql/internal/monitor"
	"github.com/streamsql/streamsql/sql"
)

// homeAndAway returns the node that has the first task, and another.
func (c *testCluster) homeAndAway() (home, away int) {
	home = slices.IndexFunc(c.Nodes, func(n *clustertest.Node) bool {
		return slices.ContainsFunc(n.Held(), func(t *engine.Task) bool { return t.Number == 0 })
	})
	return home, (home + 1) % len(c.Nodes)
}

func failsSaying(t *testing.T, db *DB, statements, code, text string) {
	t.Helper()
	_, err := db.Exec(t.Context(), statements)
	if e, ok := errors.AsType[*Error](err); !ok || e.Code != code || !strings.Contains(e.Message, text) {
		t.Errorf("%s: got %v, want %s with %q", statements, err, code, text)
	}
}

func givesNotices(t *testing.T, db *DB, statements string, want ...string) {
	t.Helper()
	if got := mustExec(t, db, statements).Notices; !slices.Equal(got, want) {
		t.Errorf("%s: got the notices %q, want %q", statements, got, want)
	}
}

func pushTo(ctx context.Context, db *DB, stream, body, key string) (engine.Pushed, error) {
	return db.session.Push(ctx, engine.Push{Name: sql.Name{Name: stream}, Kind: sql.StreamObject, Body: strings.NewReader(body), Key: key})
}

func TestClusterFailureBeforeAnExchange(t *testing.T) {
	t.Parallel()
	c := openCluster(t, 3, 2, engine.Config{})
	db := c.on(1)
	mustExec(t, db, `CREATE STREAM s (k TEXT, v INT) WITH (on_error = 'fail', `+c.topic("s", 3)+`);
		CREATE VIEW spread AS SELECT k, sum(10 / v) FROM s GROUP BY k;
		CREATE VIEW single AS SELECT sum(10 / v) FROM s;
		CREATE VIEW reader AS SELECT count(*) FROM spread`)
	var subscriptions []*Subscription
	for _, view := range []string{"spread", "single", "reader"} {
		sub, err := db.Subscribe(t.Context(), "SELECT * FROM "+view)
		if err != nil {
			t.Fatal(err)
		}
		defer sub.Close()
		subscriptions = append(subscriptions, sub)
	}
	// The first stream's partition 0 is not read by the first task.
	c.produce("s", 0, `{"k":"a","v":0}`, `{"k":"a","v":5}`)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	for _, sub := range subscriptions {
		var err error
		for err == nil {
			_, err = sub.Next(ctx)
		}
		if !strings.Contains(err.Error(), `" has failed: division by zero`) {
			t.Errorf("a subscription has ended with %v", err)
		}
	}
	failsSaying(t, db, `FLUSH`, "22012", `view "s`)
	expectRows(t, db, `SELECT name, status, waiting_for FROM streamsql.views ORDER BY 1`, "reader failed view spread: failed: division by zero",
		"single failed view single: failed: division by zero", "spread failed view spread: failed: division by zero")

	givesNotices(t, db, `RESUME spread SKIP`)
	givesNotices(t, db, `RESUME single SKIP`)
	c.expect(db, `SELECT * FROM spread, single, reader`, []string{"a 2 2 1"})
	givesNotices(t, db, `RESUME spread SKIP`, `view "spread" has not stopped at a bad record or row, so none is skipped`)
}

func TestClusterRepairsTellOfRefusals(t *testing.T) {
	t.Parallel()
	c := openCluster(t, 3, 2, engine.Config{})
	db := c.on(0)
	mustExec(t, db, `CREATE STREAM s (at TIMESTAMP, WATERMARK FOR at AS at) WITH (`+c.topic("s", 2)+`)`)
	failsSaying(t, db, `ALTER STREAM s SEEK 'latest'`, "55000", "no view or sink is reading it")
	failsSaying(t, db, `ALTER STREAM s ADVANCE WATERMARK TO '2020-01-01'`, "55000", "no view or sink is reading it")
	mustExec(t, db, `CREATE VIEW n AS SELECT count(*) FROM s`)
	c.produce("s", 1, `{"at":"2020-01-01"}`)
	givesNotices(t, db, `FLUSH; ALTER STREAM s SEEK '1:0'`)
	c.expect(db, `SELECT * FROM n`, []string{"2"})
}

func TestClusterWriteThatIsCanceledIsNotMade(t *testing.T) {
	t.Parallel()
	c := openCluster(t, 2, 2, engine.Config{})
	home, away := c.homeAndAway()
	db := c.on(away)
	mustExec(t, db, `CREATE STREAM s (n INT)`)
	c.Nodes[home].Isolate()
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	defer context.AfterFunc(ctx, c.Nodes[home].Reconnect)()
	_, err := db.Exec(ctx, `INSERT INTO s VALUES (1)`)
	if e, ok := errors.AsType[*Error](err); err == nil {
		c.expect(db, `SELECT * FROM s`, []string{"1"})
	} else if !ok || e.Code != "08007" {
		c.expect(db, `SELECT * FROM s`, nil)
	}
}

func TestClusterPushUnderPressure(t *testing.T) {
	t.Parallel()
	c := openCluster(t, 2, 2, engine.Config{MinFreeDisk: math.MaxInt64 / 2})
	_, away := c.homeAndAway()
	db := c.on(away)
	mustExec(t, db, `CREATE STREAM s (n INT)`)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	if _, err := pushTo(ctx, db, "s", `{"n":1}`, ""); !engine.IsBusy(err) || !strings.Contains(err.Error(), "disk") {
		t.Errorf("got %v", err)
	}
	// A statement waits instead.
	failsSaying(t, db, `SET statement_timeout = '1500ms'; INSERT INTO s VALUES (1)`, "57014", "timeout")
	expectRows(t, c.on(away), `SELECT count(*) FROM s`, "0")
}

func TestClusterPushIsRepeatedOnAnotherNode(t *testing.T) {
	t.Parallel()
	c := openCluster(t, 2, 2, engine.Config{})
	mustExec(t, c.on(0), `CREATE STREAM s (n INT)`)
	for node := range 2 {
		if got, err := pushTo(t.Context(), c.on(node), "s", `{"n":1}`, "key"); err != nil || got.Rows != 1 || got.Repeated != (node == 1) {
			t.Errorf("got %+v and %v", got, err)
		}
	}
	s, err := c.on(0).session.Snapshot(t.Context(), monitor.Scope{})
	if err != nil || s.Inputs[0].Rows != 1 || s.Inputs[0].Duplicates != 1 {
		t.Errorf("got %+v and %v", s, err)
	}
}

// Under the race detector so large a copy can stop the whole process, with every node in it, for
// seconds. So the test runs alone, and its nodes may be silent for long.
func TestClusterWriteLargerThanAClientsMessage(t *testing.T) {
	c := newCluster(t, 2, engine.Config{})
	c.Config.Timeout = time.Minute
	c.Balance(c.Start(), c.Start())
	_, away := c.homeAndAway()
	db := c.on(away)
	mustExec(t, db, `CREATE STREAM s (t TEXT); INSERT INTO s SELECT repeat('x', 1 << 20) FROM generate_series(1, 65)`)
	expectRows(t, db, `SELECT count(*) FROM s`, "65")
}

func TestClusterRefusesAHugeDefinition(t *testing.T) {
	t.Parallel()
	db := openCluster(t, 1, 1, engine.Config{}).on(0)
	_, err := db.Exec(t.Context(), `CREATE VIEW huge AS SELECT '`+strings.Repeat("x", 1<<20)+`' AS x`)
	expectMessage(t, err, "54000", "a cluster allows")
	mustExec(t, db, `CREATE VIEW huge AS SELECT 'x' AS x`)
}

func TestClusterTransactionOutlastsOtherDefinitions(t *testing.T) {
	t.Parallel()
	c := openCluster(t, 2, 2, engine.Config{})
	db := c.on(0)
	mustExec(t, db, `CREATE USER ann`)
	mustExec(t, db, `BEGIN`)
	mustExec(t, db, `CREATE TABLE t (n INT); ALTER TABLE t ADD COLUMN m INT DEFAULT 2; INSERT INTO t VALUES (1);
		CREATE VIEW v AS SELECT sum(n + m) FROM t; CREATE USER bob; ALTER USER ann ROLE write`)
	mustExec(t, c.on(1), `CREATE TABLE a (n INT); CREATE TABLE b (n INT); INSERT INTO a VALUES (7)`)
	mustExec(t, db, `COMMIT`)
	c.Nodes[0].Stop()
	c.expect(c.on(0), `SELECT * FROM a, v`, []string{"7 3"})
	expectRows(t, c.on(0), `SELECT rolname FROM pg_roles WHERE rolname IN ('ann', 'bob') ORDER BY 1`, "ann", "bob")
}

func TestClusterWritesGoOnWhileANodeShutsDown(t *testing.T) {
	t.Parallel()
	c := openCluster(t, 2, 2, engine.Config{})
	home, away := c.homeAndAway()
	db, stopped := c.on(away), make(chan struct{})
	mustExec(t, db, `CREATE STREAM s (n INT)`)
	var (
		writers sync.WaitGroup
		written atomic.Int64
	)
	for range 4 {
		db := c.on(away)
		writers.Go(func() {
			for isLast := false; !isLast; written.Add(1) {
				select {
				case <-stopped:
					isLast = true
				default:
				}
				if _, err := db.Exec(t.Context(), `INSERT INTO s VALUES (1)`); err != nil {
					t.Error(err)
					return
				}
			}
		})
	}
	eventually(t, func() bool { return written.Load() > 20 })
	c.Nodes[home].Stop()
	close(stopped)
	writers.Wait()
	c.expect(db, `SELECT count(*) FROM s`, []string{fmt.Sprint(written.Load())})
}

func TestClusterSendsZeros(t *testing.T) {
	t.Parallel()
	c := openCluster(t, 2, 2, engine.Config{})
	db := c.on(0)
	mustExec(t, db, `CREATE STREAM far (n INT) WITH (`+c.topic("far", 2)+`); CREATE VIEW v AS SELECT * FROM far;
		CREATE STREAM s (at TIMESTAMP, WATERMARK FOR at AS at); ALTER STREAM s ADVANCE WATERMARK TO '1970-01-01'`)
	c.expect(db, `SELECT name, lag, watermark = '1970-01-01 00:00Z' FROM streamsql.sources`, []string{"far 0 NULL", "far 0 NULL", "s 0 t"})
}

func TestClusterUpdateOfManyRowsIsNotStarved(t *testing.T) {
	t.Parallel()
	c := openCluster(t, 2, 2, engine.Config{})
	home, away := c.homeAndAway()
	db := c.on(away)
	mustExec(t, db, `CREATE TABLE t (id INT PRIMARY KEY, n INT); INSERT INTO t SELECT g, 0 FROM generate_series(1, 20000) g`)
	var (
		writers sync.WaitGroup
		written atomic.Int64
		done    atomic.Bool
	)
	for id := range 3 {
		db := c.on(home)
		writers.Go(func() {
			for ; !done.Load(); written.Add(1) {
				if _, err := db.Exec(t.Context(), `UPDATE t SET n = n + 1 WHERE id = $1`, 1+id%2); err != nil {
					t.Error(err)
					return
				}
			}
		})
	}
	eventually(t, func() bool { return written.Load() > 3 })
	_, err := db.Exec(t.Context(), `SET statement_timeout = '1min'; UPDATE t SET n = n + 1`)
	done.Store(true)
	if writers.Wait(); err != nil {
		t.Fatal(err)
	}
	expectRows(t, db, `SELECT sum(n) FROM t`, fmt.Sprint(20000+written.Load()))
}

func TestClusterRepairQuotesNoRecordToAWriter(t *testing.T) {
	t.Parallel()
	c := openCluster(t, 2, 1, engine.Config{})
	db := c.on(0)
	mustExec(t, db, `CREATE USER ann PASSWORD 'p' ROLE write; CREATE STREAM s (n INT) WITH (on_error = 'fail', `+c.topic("s", 1)+`);
		CREATE VIEW v AS SELECT * FROM s; CREATE VIEW reader AS SELECT * FROM v; CREATE VIEW total AS SELECT count(*) FROM s`)
	c.produce("s", 0, `{"n":"private"}`)
	failsSaying(t, db, `FLUSH`, "22P02", "private")
	identity, _ := db.engine.CheckPassword("ann", "p")
	session, err := db.engine.Connect(engine.Login{User: "ann", Identity: identity})
	if err != nil {
		t.Fatal(err)
	}
	defer session.Close()
	givesNotices(t, &DB{engine: db.engine, session: session}, `RESUME reader`, "something is still amiss; see streamsql.views")
	if got := mustExec(t, db, `RESUME reader`).Notices; len(got) != 1 || !strings.Contains(got[0], "private") {
		t.Errorf("an admin is told %q", got)
	}
	s, err := db.session.Snapshot(t.Context(), monitor.Scope{})
	if err != nil || len(s.Inputs) != 2 || s.Inputs[1].Kind != monitor.Exchange {
		t.Errorf("got %+v and %v", s, err)
	}
}

func TestClusterFoldsShortKeysAfterALongOne(t *testing.T) {
	t.Parallel()
	c := openCluster(t, 2, 1, engine.Config{SpreadLocal: true})
	db := c.on(0)
	mustExec(t, db, `CREATE STREAM s (k TEXT); CREATE VIEW v AS SELECT k, count(*) AS n FROM s GROUP BY k`)
	for _, length := range []int{200, 1} {
		mustExec(t, db, fmt.Sprintf(`INSERT INTO s SELECT repeat('k', %d) FROM generate_series(1, 500); FLUSH`, length))
	}
	c.expect(db, `SELECT length(k) + n FROM v`, []string{"700", "501"})
}
