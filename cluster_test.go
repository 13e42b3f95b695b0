package streamsql

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/connector/webhook"
	"github.com/streamsql/streamsql/internal/clustertest"
	"github.com/streamsql/streamsql/internal/engine"
)

// topicsOf returns the cluster's own whose names have some start.
func (c *testCluster) topicsOf(start string) []string {
	all, err := c.Kafka.Admin(c.t).ListTopics(c.t.Context())
	if err != nil {
		c.t.Fatal(err)
	}
	return slices.DeleteFunc(all.Names(), func(name string) bool { return !strings.HasPrefix(name, "streamsql.test."+start) })
}

func TestClusterOrdersDefinitionsFromAllNodes(t *testing.T) {
	t.Parallel()
	c := openCluster(t, 3, 3, engine.Config{})
	var made [3][]string
	var nodes sync.WaitGroup
	for node := range made {
		nodes.Go(func() {
			for i := range 4 {
				statement := fmt.Sprintf(`CREATE TABLE t%d (of_%d INT)`, i, node)
				if _, err := c.on(node).Exec(t.Context(), statement); err == nil {
					made[node] = append(made[node], fmt.Sprintf("t%d of_%d", i, node))
				} else if !strings.Contains(err.Error(), "already exists") {
					t.Errorf("%s: %v", statement, err)
				}
			}
		})
	}
	nodes.Wait()
	for node := range made {
		c.expect(c.on(node), `SELECT table_name, column_name FROM information_schema.columns WHERE table_schema = 'public'`, slices.Concat(made[:]...))
	}
}

func TestClusterMovesOnlyWhatItMust(t *testing.T) {
	t.Parallel()
	c := openCluster(t, 6, 2, engine.Config{})
	before := slices.Concat(c.Nodes[0].Held(), c.Nodes[1].Held())
	c.Start()
	c.Balance()
	for _, task := range slices.Concat(c.Nodes[0].Held(), c.Nodes[1].Held()) {
		if !slices.Contains(before, task) {
			t.Errorf("task %d has been restarted or moved", task.Number)
		}
	}
	eventually(t, func() bool {
		return slices.Equal(mustQuery(t, c.on(2), `SELECT count(*), count(*) FILTER (WHERE is_local), min(n.tasks)
			FROM streamsql.nodes n JOIN streamsql.tasks t ON t.node = n.address WHERE status = 'running'`), []string{"6 2 2"})
	})
}

func TestClusterKeepsANodeThroughALongStep(t *testing.T) {
	t.Parallel()
	entered, release := make(chan struct{}, 1), make(chan struct{})
	library, err := newLibrary([]Function{ScalarFunc("slow", func(n int64) (int64, error) {
		entered <- struct{}{}
		<-release
		return n, nil
	})})
	if err != nil {
		t.Fatal(err)
	}
	c := openCluster(t, 2, 1, engine.Config{Library: library})
	mustExec(t, c.on(0), `CREATE STREAM s (n BIGINT) WITH (`+c.topic("s", 1)+`); CREATE VIEW v AS SELECT slow(n) FROM s`)
	before := c.Nodes[0].Held()
	c.produce("s", 0, `{"n": 1}`)
	<-entered
	time.Sleep(c.Config.Timeout * 3 / 2)
	close(release)
	c.expect(c.on(0), `TABLE v`, []string{"1"})
	if held := c.Nodes[0].Held(); !slices.Contains(held, before[0]) || !slices.Contains(held, before[1]) {
		t.Error("the node has lost its tasks")
	}
}

func TestClusterFencesANodeThatWasCutOff(t *testing.T) {
	t.Parallel()
	c := openCluster(t, 1, 1, engine.Config{})
	mustExec(t, c.on(0), `CREATE TABLE t (who TEXT); CREATE VIEW v AS SELECT count(*) FROM t`)
	c.Start()
	c.Nodes[0].Isolate()
	stale := make(chan error)
	go func() {
		_, err := c.on(0).Exec(t.Context(), `INSERT INTO t VALUES ('first')`)
		stale <- err
	}()
	c.Balance(c.Nodes[1])
	eventually(t, func() bool { return c.Nodes[0].Front.IsCutOff() && !c.Nodes[1].Front.IsCutOff() })
	mustExec(t, c.on(1), `INSERT INTO t VALUES ('second')`)
	c.Nodes[0].Reconnect()
	want := []string{"second"}
	if err := <-stale; err == nil {
		want = append(want, "first") // it has found the new owner
	}
	for node := range 2 {
		c.expect(c.on(node), `TABLE t`, want)
		c.expect(c.on(node), `TABLE v`, []string{fmt.Sprint(len(want))})
	}
}

func TestClusterDeletesWhatItHasConsumed(t *testing.T) {
	t.Parallel()
	c, r := openCluster(t, 2, 1, engine.Config{}), rand.New(rand.NewPCG(1, 1))
	mustExec(t, c.on(0), `CREATE STREAM s (k INT) WITH (`+c.topic("s", 2)+`); CREATE VIEW v AS SELECT k, count(*) FROM s GROUP BY k`)
	for i := range 20 {
		c.produce("s", i%2, fmt.Sprintf(`{"k": %d}`, r.Int32()))
	}
	exchanges := c.topicsOf("exchange.v.")
	if mustExec(t, c.on(0), `FLUSH; CHECKPOINT`); len(exchanges) != 1 {
		t.Fatalf("the exchanges are %q", exchanges)
	}
	admin := c.Kafka.Admin(t)
	for partition, end := range c.Kafka.Ends(t, exchanges[0]) {
		eventually(t, func() bool {
			starts, _ := admin.ListStartOffsets(t.Context(), exchanges[0])
			return end > 0 && starts[exchanges[0]][partition].Offset == end
		})
	}
	mustExec(t, c.on(0), `DROP VIEW v`)
	eventually(t, func() bool { return len(c.topicsOf("exchange.")) == 0 })
}

func TestClusterHasNoSecretInClear(t *testing.T) {
	t.Parallel()
	c := openCluster(t, 2, 1, engine.Config{})
	mustExec(t, c.on(0), `CREATE SECRET topic WITH (value = 'hunter2'); CREATE USER reader PASSWORD 'hunter3';
		CREATE STREAM s (n INT) WITH (`+c.topic("s", 2)+`, client_id = SECRET topic); CREATE VIEW v AS SELECT sum(n) FROM s; CHECKPOINT`)
	records := 0
	for _, topic := range c.topicsOf("") {
		c.Kafka.Each(t, topic, func(r *kgo.Record) {
			if records++; bytes.Contains(r.Value, []byte("hunter")) || bytes.Contains(r.Value, []byte(`"Base":`)) {
				t.Errorf("%s has %q", topic, r.Value)
			}
		})
	}
	if _, ok := c.Start().Front.CheckPassword("reader", "hunter3"); !ok || records == 0 {
		t.Errorf("another node does not know the password, after %d records", records)
	}
	c.Config.Key = "another key, no better"
	if _, err := c.Try(t.TempDir()); err == nil || !strings.Contains(err.Error(), "it has another key") {
		t.Errorf("with another key: %v", err)
	}
}

func TestClusterWithoutAKeyTakesNoSecret(t *testing.T) {
	t.Parallel()
	c := &testCluster{Cluster: clustertest.New(t, 1, engine.Config{Connectors: []connector.Connector{webhook.Connector()}}), t: t}
	c.Start()
	for _, statement := range []string{
		`CREATE SECRET s WITH (value = 'hunter2')`,
		`CREATE SINK s WITH (connector = 'webhook', url = 'http://ann:hunter2@` + c.Kafka.Brokers + `') AS SELECT 1 AS n`,
	} {
		if _, err := c.on(0).Exec(t.Context(), statement); err == nil || !strings.Contains(err.Error(), "the cluster has no key") {
			t.Errorf("%s: %v", statement, err)
		}
	}
}

func TestClusterAnswersOnlyItsOwnNodes(t *testing.T) {
	t.Parallel()
	c := openCluster(t, 1, 1, engine.Config{})
	ask := func(user, password string) error {
		conn, err := pgconn.Connect(t.Context(), fmt.Sprintf("postgres://%s:%s@%s/streamsql?sslmode=disable", user, password, c.Nodes[0].Address))
		if err != nil {
			return err
		}
		defer conn.Close(context.Background())
		return conn.ExecParams(t.Context(), engine.PeerQuery, [][]byte{[]byte("0"), []byte("")}, nil, nil, nil).Read().Err
	}
	for _, login := range [][3]string{
		{engine.PeerUser, "guess", "28P01"}, {"streamsql", "", "42883"}, {engine.PeerUser, c.Nodes[0].PeerPassword(), "cannot read what another node has sent"},
	} {
		if err := ask(login[0], login[1]); err == nil || !strings.Contains(err.Error(), login[2]) {
			t.Errorf("%s: got %v, want %s", login[0], err, login[2])
		}
	}
}
