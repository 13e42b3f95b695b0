package streamsql

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/streamsql/streamsql/internal/clustertest"
	"github.com/streamsql/streamsql/internal/engine"
	"github.com/streamsql/streamsql/internal/kafkatest"
)

// testCluster is nodes in this process, on an imitation of Kafka.
type testCluster struct {
	*clustertest.Cluster
	t *testing.T
	// folders has those of the nodes that have stopped.
	folders []string
}

// newCluster returns one that has no node yet.
func newCluster(t *testing.T, tasks int, config engine.Config) *testCluster {
	c := &testCluster{Cluster: clustertest.New(t, tasks, patient(config)), t: t}
	c.Config.Key = "not a very good key"
	return c
}

func openCluster(t *testing.T, tasks, nodes int, config engine.Config) *testCluster {
	c := newCluster(t, tasks, config)
	for range nodes {
		c.Start()
	}
	c.Balance()
	return c
}

// on returns a new session on a node.
func (c *testCluster) on(node int) *DB {
	front := c.Nodes[node].Front
	return &DB{engine: front, session: front.NewSession()}
}

func (c *testCluster) onAny(r *rand.Rand) *DB { return c.on(r.IntN(len(c.Nodes))) }

// topic creates one, and returns the options for it.
func (c *testCluster) topic(name string, partitions int) string {
	c.Kafka.CreateTopic(c.t, name, partitions)
	return fmt.Sprintf("connector = 'kafka', brokers = '%s', topic = '%s'", c.Kafka.Brokers, name)
}

func (c *testCluster) produce(topic string, partition int, values ...string) {
	c.Kafka.Produce(c.t, topic, kafkatest.Values(int32(partition), values...)...)
}

// disturb sometimes moves tasks, and does not wait for them to run again. It leaves the first node alone.
func (c *testCluster) disturb(r *rand.Rand) {
	switch last, choice := len(c.Nodes)-1, r.IntN(12); {
	case choice == 0 && last > 0:
		c.t.Log("-- a node is cut off until it has lost its tasks")
		c.Nodes[last].Isolate()
		c.Balance(c.Nodes[:last]...)
		c.Nodes[last].Reconnect()
	case choice <= 2 && last > 0:
		c.t.Log("-- a node stops")
		c.folders = append(c.folders, c.Nodes[last].Folder)
		c.Nodes[last].Stop()
	case choice <= 4 && last < 2 && len(c.folders) > 0:
		c.t.Log("-- a node is back")
		c.StartIn(c.folders[0])
		c.folders = c.folders[1:]
	case choice <= 3 && last < 2:
		c.t.Log("-- a node is added")
		c.Start()
	}
}

// eachCluster runs a test on clusters that cut up their work at random.
func eachCluster(t *testing.T, test func(t *testing.T, r *rand.Rand, c *testCluster)) {
	forSeeds(t, *seeds/15, func(t *testing.T, r *rand.Rand) {
		config := engine.Config{Tuning: randomTuning(r), NoSalting: r.IntN(4) == 0, SpillEvery: []uint64{0, 0, 5}[r.IntN(3)], SpreadLocal: r.IntN(3) == 0}
		test(t, r, openCluster(t, 2+r.IntN(3), 1+r.IntN(2), config))
	})
}

// expect compares the rows of a query after a FLUSH. It asks again if a task moves during the answer.
func (c *testCluster) expect(db *DB, query string, want []string) {
	c.t.Helper()
	mustExec(c.t, db, "FLUSH")
	got, err := queryText(c.t.Context(), db, query)
	if e, ok := errors.AsType[*Error](err); ok && e.Code == "57P03" {
		got, err = queryText(c.t.Context(), db, query)
	}
	slices.Sort(got)
	if slices.Sort(want); err != nil || !slices.Equal(got, want) {
		c.t.Fatalf("%s: %v\ngot:\n%s\nwant:\n%s", query, err, strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}
