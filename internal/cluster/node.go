// Package cluster makes a process one of several nodes that share their work through Kafka.
//
// Nodes agree on nothing among themselves. A topic orders the changes to the catalog, a consumer group
// hands out the tasks, and further topics hold each task's journal and checkpoints and carry the
// exchanges. A node's disk has only copies.
package cluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"sync"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/streamsql/streamsql/internal/engine"
	"github.com/streamsql/streamsql/storage"
)

const (
	// DefaultTasks is a number that one to four nodes, and six, can share evenly.
	DefaultTasks = 12
	// MaxTasks bounds what exchanges cost, which grows with its square.
	MaxTasks = 1024
	// DefaultTimeout is the shortest session that brokers allow unless they are told otherwise.
	DefaultTimeout = 6 * time.Second
	// MinKeyLength keeps a key from being a word that can be guessed.
	MinKeyLength = 16
)

// NameForm is what a cluster's name has to match, since it is part of those of its topics.
var NameForm = regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)

// Config is how a node runs.
type Config struct {
	Name string
	// NewClient returns a client of the brokers that has yet to connect.
	NewClient func(...kgo.Opt) (*kgo.Client, error)
	// Advertise is the address at which other nodes reach this one's PostgreSQL protocol.
	Advertise string
	// Tasks is how many the cluster has. It is fixed by the first node, and 0 takes what there is.
	Tasks int
	// Timeout is how long a node may be silent before its tasks go to others.
	Timeout time.Duration
	// Key, which may be empty, encrypts the catalog. It is fixed by the first node.
	Key string
	// ExchangeBytes, if not 0, is about how much a partition of an exchange may hold.
	ExchangeBytes int64
	// Engine is for the node as a whole. Its DataDir gets the copies of the tasks' folders.
	Engine engine.Config
	Log    *slog.Logger
}

// Node is a process's part in a cluster.
type Node struct {
	config Config
	// Front is the engine for the node's clients.
	Front *engine.Engine

	*brokers
	*catalog
	consumer  *consumer
	group     *group
	runners   runners
	peers     *peers
	standings *standings
	// recovering has room for as many tasks as may do that at once, and leave cores to those that run.
	recovering chan struct{}

	folder string
	lock   io.Closer
	// life ends once the tasks have stopped.
	life    context.Context
	end     context.CancelFunc
	running sync.WaitGroup
}

// The front has a part of the memory limit for its queries, and the tasks share the rest.
const frontShare = 4

// Open reads a cluster's catalog, and founds the cluster if there is none. The node has no task until Join.
func Open(ctx context.Context, c Config) (_ *Node, err error) {
	n := &Node{config: c, recovering: make(chan struct{}, max(1, c.Engine.Tuning.Workers/2))}
	n.life, n.end = context.WithCancel(context.Background())
	defer func() {
		if err != nil {
			_ = n.Close() // the first error is the one to tell
		}
	}()
	if err := n.lockFolder(); err != nil {
		return nil, err
	}
	if n.brokers, err = connect(ctx, c); err != nil {
		return nil, err
	}
	if n.consumer, err = newConsumer(c.NewClient); err != nil {
		return nil, err
	}
	n.running.Go(func() { n.consumer.run(n.life) })
	if n.catalog, err = openCatalog(ctx, n.brokers, n.consumer, c); err != nil {
		return nil, err
	}
	n.running.Go(func() { n.follow(n.life) })
	if err := n.createOwnTopics(ctx, n.Tasks()); err != nil {
		return nil, err
	}
	n.folder = filepath.Join(Folder(c.Engine.DataDir), c.Name+"-"+n.charter.ID)
	n.peers, n.group, n.standings = newPeers(n.PeerPassword()), newGroup(n), newStandings(n)
	front := c.Engine
	front.DataDir, front.MemoryLimit = "", max(engine.MinMemoryLimit, c.Engine.MemoryLimit/frontShare)
	if n.Front, err = engine.OpenFront(ctx, front, n); err != nil {
		return nil, err
	}
	return n, nil
}

// Folder returns the part of a data folder that a node uses.
func Folder(dataDir string) string { return filepath.Join(dataDir, "cluster") }

func (n *Node) lockFolder() (err error) {
	dataDir := n.config.Engine.DataDir
	if storage.IsFolder(os.DirFS(dataDir)) {
		return fmt.Errorf("%s has a database of its own, which a cluster would not show; give the node another folder with --data", dataDir)
	}
	if err := os.MkdirAll(Folder(dataDir), 0o700); err != nil {
		return err
	}
	if n.lock, err = vfs.Default.Lock(filepath.Join(Folder(dataDir), "LOCK")); err != nil {
		n.lock = nil
		return fmt.Errorf("cannot lock %s, which each node needs to itself: %w; choose another folder with --data", dataDir, err)
	}
	return nil
}

// Join asks for a share of the tasks. Other nodes have to be able to reach this one by now.
func (n *Node) Join() error {
	if err := n.group.join(); err != nil {
		return err
	}
	n.running.Go(func() { n.group.watch(n.life) })
	n.running.Go(func() { n.standings.listen(n.life) })
	n.running.Go(func() { n.standings.tell(n.life) })
	n.running.Go(func() { n.tidy(n.life) })
	return nil
}

// StopTasks stops each after a checkpoint, and takes no more. While other nodes can still ask, they learn
// for sure whether their writes were made.
func (n *Node) StopTasks() { n.runners.close() }

// Close hands over the node's tasks, each after a checkpoint.
func (n *Node) Close() (err error) {
	if n.group != nil {
		n.runners.close()
		n.group.leave()
	}
	if n.Front != nil {
		err = n.Front.Close()
	}
	n.end()
	n.running.Wait()
	if n.peers != nil {
		n.peers.close()
	}
	if n.consumer != nil {
		n.consumer.client.Close()
	}
	if b := n.brokers; b != nil {
		b.close()
	}
	if n.lock != nil {
		err = errors.Join(err, n.lock.Close())
	}
	return err
}

// Spreads implements engine.Cluster.
func (*Node) Spreads(connector string) bool { return connector == "kafka" || connector == "blackhole" }
