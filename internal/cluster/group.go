package cluster

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/streamsql/streamsql/internal/monitor"
	"github.com/streamsql/streamsql/internal/park"
	"github.com/streamsql/streamsql/sql"
)

// clientPrefix comes before a node's address in the client id of its membership.
const clientPrefix = "streamsql@"

// group is a node's membership of the consumer group that hands out tasks, and what it knows of the
// other members. The client sends its heartbeats by itself, so no step can keep it from that.
type group struct {
	node   *Node
	id     string
	client *kgo.Client
	// stale asks for a new look at the members.
	stale chan struct{}

	mu sync.Mutex
	// owners has the member that has each task, as far as is known, and changed tells when that is different.
	owners  []member
	changed park.Beacon
	// seen is when the latest look began, and confirmed the same for one that had this node among the members.
	seen, confirmed time.Time
}

type member struct{ id, address string }

func newGroup(n *Node) *group {
	return &group{
		node: n, id: strings.TrimSuffix(n.prefix, "."), stale: make(chan struct{}, 1),
		owners: make([]member, n.Tasks()),
	}
}

func (g *group) join() error {
	n, tokens := g.node, g.node.topic(tokenTopic)
	on := func(do func(tasks []int32)) func(context.Context, *kgo.Client, map[string][]int32) {
		return func(_ context.Context, _ *kgo.Client, partitions map[string][]int32) {
			do(partitions[tokens])
			park.Wake(g.stale)
		}
	}
	// The callbacks may need the client before it has been returned.
	g.mu.Lock()
	defer g.mu.Unlock()
	client, err := n.newClient(
		kgo.ClientID(clientPrefix+n.config.Advertise), kgo.ConsumerGroup(g.id), kgo.ConsumeTopics(tokens), kgo.DisableAutoCommit(),
		kgo.Balancers(kgo.CooperativeStickyBalancer()), kgo.RebalanceTimeout(3*handOverTime),
		kgo.SessionTimeout(n.config.Timeout), kgo.HeartbeatInterval(min(n.config.Timeout/6, 500*time.Millisecond)),
		kgo.OnPartitionsAssigned(on(n.startTasks)), kgo.OnPartitionsRevoked(on(n.runners.handOver)), kgo.OnPartitionsLost(on(n.runners.abort)),
		kgo.WithHooks(groupErrors{n}))
	if g.client = client; err == nil {
		client.PauseFetchTopics(tokens)
	}
	return err
}

// groupErrors logs why a node is not a member.
type groupErrors struct{ node *Node }

func (h groupErrors) OnGroupManageError(err error) {
	if !errors.Is(err, context.Canceled) {
		h.node.config.Log.Warn("the node is out of its cluster's consumer group, and tries to join again", "cause", err.Error())
	}
}

func (g *group) leave() {
	if g.client == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	_ = g.client.LeaveGroupContext(ctx) // the others then wait for the timeout
	g.client.Close()
}

func (g *group) ownID() (id string) {
	g.mu.Lock()
	client := g.client
	if g.mu.Unlock(); client != nil {
		id, _ = client.GroupMetadata()
	}
	return id
}

// watch keeps the owners current.
func (g *group) watch(ctx context.Context) {
	for park.For(ctx, 50*time.Millisecond) {
		_, _ = g.look(ctx) // what is not confirmed is not served
		select {
		case <-g.stale:
		case <-time.After(g.node.config.Timeout / 8):
		case <-ctx.Done():
		}
	}
}

// look asks the coordinator. It names no assignments during a rebalance, and those from before then
// stand for the members that are left.
func (g *group) look(ctx context.Context) (nodes []monitor.Node, _ error) {
	ctx, cancel := context.WithTimeout(ctx, g.node.config.Timeout)
	defer cancel()
	began, ownID := time.Now(), g.ownID()
	groups, err := g.node.admin.DescribeGroups(ctx, g.id)
	described := groups[g.id]
	if err = cmp.Or(err, described.Err); err != nil {
		return nil, sql.Errorf(sql.IOError, "cannot describe consumer group %q: %v", g.id, err)
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	owners := make([]member, len(g.owners))
	for _, m := range described.Members {
		node := monitor.Node{Address: strings.TrimPrefix(m.ClientID, clientPrefix), Host: strings.TrimPrefix(m.ClientHost, "/"), IsLocal: m.MemberID == ownID}
		for task, owner := range g.owners {
			if described.State == "Stable" && isAssigned(m, task) || described.State != "Stable" && owner.id == m.MemberID {
				owners[task], node.Tasks = member{m.MemberID, node.Address}, append(node.Tasks, task)
			}
		}
		if nodes = append(nodes, node); node.IsLocal && began.After(g.confirmed) {
			g.confirmed = began
		}
	}
	if began.After(g.seen) {
		if g.seen = began; !slices.Equal(owners, g.owners) {
			g.owners = owners
			g.changed.Flash()
		}
	}
	slices.SortFunc(nodes, func(a, b monitor.Node) int { return strings.Compare(a.Address, b.Address) })
	return nodes, nil
}

func isAssigned(m kadm.DescribedGroupMember, task int) bool {
	assigned, ok := m.Assigned.AsConsumer()
	return ok && len(assigned.Topics) > 0 && slices.Contains(assigned.Topics[0].Partitions, int32(task))
}

// ownerOf returns the zero member if none is known.
func (g *group) ownerOf(task int) (_ member, changed <-chan struct{}) {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.owners[task], g.changed.Watch()
}

// isConfirmed reports whether the node has been a member so lately that its tasks cannot have
// gone to others for its silence. One that wakes from a pause has not.
func (g *group) isConfirmed() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return time.Since(g.confirmed) < g.node.config.Timeout/2
}

// confirm asks whether the node is still a member. It spares a task's new owner the claim of one that is not.
func (g *group) confirm(ctx context.Context) error {
	nodes, err := g.look(ctx)
	if err == nil && !slices.ContainsFunc(nodes, func(n monitor.Node) bool { return n.IsLocal }) {
		return errors.New("the node is no longer in the consumer group")
	}
	return err
}

// Members implements engine.Cluster.
func (n *Node) Members(ctx context.Context) ([]monitor.Node, error) { return n.group.look(ctx) }

// IsMember implements engine.Cluster.
func (n *Node) IsMember() bool { return n.group.isConfirmed() }
