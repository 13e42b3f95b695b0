package cluster

import (
	"context"
	"os"
	"slices"
	"time"

	"github.com/streamsql/streamsql/internal/engine"
	"github.com/streamsql/streamsql/internal/park"
)

const (
	tidyInterval = time.Minute
	// copyLife is how long a node keeps its copy of a task that has left it, in case that comes back.
	copyLife = time.Hour
)

// tidy removes what is no longer of use, after each revision and now and then.
func (n *Node) tidy(ctx context.Context) {
	for {
		revisions, changed := n.Revisions()
		n.deleteDropped(ctx, droppedTopics(revisions))
		n.removeCopies()
		n.peers.closeIdle(tidyInterval)
		n.shareMemory()
		select {
		case <-changed:
			park.For(ctx, time.Second) // so that few tasks meet a topic that is gone
		case <-time.After(tidyInterval):
		case <-ctx.Done():
			return
		}
	}
}

func droppedTopics(revisions []engine.Revision) (dropped []engine.Topic) {
	topics := map[uint64][]engine.Topic{}
	for _, r := range revisions {
		for _, id := range r.Dropped {
			dropped = append(dropped, topics[id]...)
		}
		for _, entry := range r.Added {
			topics[entry.ID] = entry.Topics
		}
	}
	return dropped
}

// deleteDropped has the node's clients forget some topics. The node of the first task deletes them.
func (n *Node) deleteDropped(ctx context.Context, topics []engine.Topic) {
	if len(topics) == 0 {
		return
	}
	var names []string
	for _, t := range topics {
		names = append(names, t.Name)
	}
	n.prompt.PurgeTopicsFromProducing(names...)
	n.consumer.forget(names)
	if n.runners.of(0) == nil {
		return
	}
	if existing, err := n.admin.ListTopics(ctx); err == nil {
		n.deleteTopics(slices.DeleteFunc(topics, func(t engine.Topic) bool { return !existing.Has(t.Name) }))
	}
}

func (n *Node) removeCopies() {
	n.runners.mu.Lock() // no task starts meanwhile
	defer n.runners.mu.Unlock()
	for task := range n.Tasks() {
		if r := n.runners.byTask[task]; r != nil && !r.isDone() || len(n.runners.byTask) == 0 {
			continue // without any yet, the node may be about to get its own back
		}
		if info, err := os.Stat(n.folderOf(task)); err == nil && time.Since(info.ModTime()) > copyLife {
			_ = os.RemoveAll(n.folderOf(task)) // it is tried again
		}
	}
}

func (r *runner) isDone() bool {
	select {
	case <-r.done:
		return true
	default:
		return false
	}
}
