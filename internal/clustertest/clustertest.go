// Package clustertest runs the nodes of a cluster in a test's own process.
package clustertest

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/streamsql/streamsql/connector/kafka"
	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/internal/builtin"
	"github.com/streamsql/streamsql/internal/cluster"
	"github.com/streamsql/streamsql/internal/engine"
	"github.com/streamsql/streamsql/internal/kafkaclient"
	"github.com/streamsql/streamsql/internal/kafkatest"
	"github.com/streamsql/streamsql/server"
)

// Cluster is some nodes, and an imitation of their broker.
type Cluster struct {
	Kafka kafkatest.Cluster
	// Config is for the nodes that are yet to start.
	Config cluster.Config
	// Nodes has those that have not been stopped.
	Nodes []*Node
	t     testing.TB
}

// New returns a cluster that has no node yet.
func New(t testing.TB, tasks int, config engine.Config) *Cluster {
	_, brokers := kafkatest.Fake(t)
	if config.Tuning.Workers == 0 {
		config.Tuning = exec.DefaultTuning(2)
	}
	config.Connectors, config.MemoryLimit = append(builtin.Connectors(config.Connectors...), kafka.Connector()), 4<<30
	log := slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn}))
	return &Cluster{
		t: t, Kafka: kafkatest.Cluster{Brokers: brokers},
		Config: cluster.Config{Name: "test", Tasks: tasks, Timeout: cluster.DefaultTimeout, Engine: config, Log: log},
	}
}

// Node is one with its server.
type Node struct {
	*cluster.Node
	Address, Folder string
	cluster         *Cluster
	line            kafkatest.Valve
	stop            func()
}

// Start adds a node with an empty folder.
func (c *Cluster) Start() *Node { return c.StartIn(c.t.TempDir()) }

// StartIn adds a node with the folder of an earlier one.
func (c *Cluster) StartIn(folder string) *Node {
	c.t.Helper()
	n, err := c.Try(folder)
	c.must(err)
	return n
}

// Try is StartIn for a node that may be refused.
func (c *Cluster) Try(folder string) (*Node, error) {
	listener, err := new(net.ListenConfig).Listen(c.t.Context(), "tcp", "127.0.0.1:0")
	c.must(err)
	n, config := &Node{Address: listener.Addr().String(), Folder: folder, cluster: c}, c.Config
	config.Advertise, config.Engine.DataDir = n.Address, folder
	config.NewClient = func(options ...kgo.Opt) (*kgo.Client, error) {
		// The race detector empties pools, and LZ4 then allocates megabytes for each small batch.
		options = append(options, kgo.Dialer(n.line.Dial), kgo.ProducerBatchCompression(kgo.SnappyCompression()))
		return kafkaclient.Config{Brokers: []string{c.Kafka.Brokers}}.NewClient(options...)
	}
	if n.Node, err = cluster.Open(c.t.Context(), config); err != nil {
		listener.Close()
		return nil, err
	}
	s := server.New(n.Front, server.Config{StopTasks: n.StopTasks})
	go s.Serve(listener) //nolint:errcheck // it ends with Shutdown
	n.stop = sync.OnceFunc(func() {
		n.Reconnect()
		if err := s.Shutdown(context.Background()); err != nil {
			c.t.Error(err)
		}
		if err := n.Close(); err != nil {
			c.t.Error(err)
		}
	})
	c.t.Cleanup(n.stop)
	c.must(n.Join())
	n.Front.Admit()
	c.Nodes = append(c.Nodes, n)
	return n, nil
}

func (c *Cluster) must(err error) {
	if c.t.Helper(); err != nil {
		c.t.Fatal(err)
	}
}

// Stop shuts the node down cleanly.
func (n *Node) Stop() {
	n.cluster.Nodes = slices.DeleteFunc(n.cluster.Nodes, func(other *Node) bool { return other == n })
	n.stop()
}

// Isolate holds up all that the node sends to the broker, until Reconnect lets that through.
func (n *Node) Isolate() {
	n.cluster.awaitStableGroup()
	n.line.Shut(true)
}

// awaitStableGroup waits until no rebalance is under way or due. Unlike Kafka, the imitation lets the
// sessions of members run out while they wait for a silent one to join, and never answers them.
func (c *Cluster) awaitStableGroup() {
	admin, id := c.Kafka.Admin(c.t), "streamsql."+c.Config.Name
	kafkatest.Eventually(c.t, "a stable group", func(ctx context.Context) error {
		groups, err := admin.DescribeGroups(ctx, id)
		group, assigned := groups[id], 0
		group.AssignedPartitions().Each(func(string, int32) { assigned++ })
		if err == nil && (group.State != "Stable" || len(group.Members) != len(c.Nodes) || assigned != c.Nodes[0].Tasks()) {
			return fmt.Errorf("it is %s, with %d members and %d tasks", group.State, len(group.Members), assigned)
		}
		return err
	})
}

// Reconnect undoes Isolate.
func (n *Node) Reconnect() { n.line.Shut(false) }

// Balance waits until some nodes, by default all, run even shares of the tasks, and no other runs any.
func (c *Cluster) Balance(nodes ...*Node) {
	c.t.Helper()
	if len(nodes) == 0 {
		nodes = c.Nodes
	}
	tasks := nodes[0].Tasks()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
		held, least := 0, tasks
		for _, n := range nodes {
			held, least = held+len(n.Held()), min(least, len(n.Held()))
		}
		if held == tasks && least == tasks/len(nodes) {
			return
		}
		if time.Now().After(deadline) {
			c.t.Fatalf("%d nodes run %d of %d tasks, and one of them %d", len(nodes), held, tasks, least)
		}
	}
}
