package engine

import (
	"context"
	"iter"
	"slices"

	"github.com/streamsql/streamsql/internal/monitor"
)

// In a cluster an engine has one of two parts. Each node has a front, which holds the catalog and
// the sessions, and stores nothing. Each Task is an engine without sessions that runs a share of
// every object. Both follow one log of revisions, and fronts ask tasks for whatever is stored.

// home is the task that has all that is not spread.
const home = 0

// Cluster is what a front needs of its node.
type Cluster interface {
	CatalogLog
	// Sync waits until Revisions has all that anybody has been told is accepted.
	Sync(ctx context.Context) error
	// Propose makes a revision's topics, and appends it. It is accepted if no other has its Base. After
	// an error that is not InDoubt, it is not.
	Propose(ctx context.Context, r Revision) (accepted bool, err error)
	// KeepsSecrets reports whether revisions are encrypted.
	KeepsSecrets() bool
	// Spreads reports whether several tasks can each read or write a part with a connector.
	Spreads(connector string) bool
	// NewTopic returns a name for a topic of an object that no other has.
	NewTopic(object string, exchange int) string

	// Ask gives a request to the Answer of a task, wherever that is, and waits for it to have an owner.
	// Until the first reply it may ask again, unless once is set.
	Ask(ctx context.Context, task int, request []byte, once bool) iter.Seq2[[]byte, error]
	// Answer is the other end of Ask on another node.
	Answer(ctx context.Context, task int, request []byte) iter.Seq2[[]byte, error]
	// PeerPassword is that with which nodes log in to each other as PeerUser.
	PeerPassword() string
	// Members describes the nodes, and which tasks each has been given.
	Members(ctx context.Context) ([]monitor.Node, error)
	// IsMember reports whether the brokers have lately counted this node among those.
	IsMember() bool
	// Held returns the tasks that run on this node.
	Held() []*Task
}

// CatalogLog is the changes to a cluster's catalog, in the one order that all nodes see.
type CatalogLog interface {
	// Tasks returns how many the cluster has, for good.
	Tasks() int
	// Revisions returns those that are known to be accepted, and a channel that the next one closes.
	Revisions() (accepted []Revision, changed <-chan struct{})
}

// Revision is an atomic change to the catalog. It is stored as JSON, so the names of its fields
// and of those within are a stored format.
type Revision struct {
	// Base is how many came before it.
	Base    int
	Dropped []uint64 `json:",omitempty"`
	Added   []Entry  `json:",omitempty"`
	// Changed has new definitions for entries that stay where they are.
	Changed []Entry `json:",omitempty"`
	// Restarts says that what is running has other options after it.
	Restarts bool `json:",omitempty"`
	// Repair is the recipe of a statement that each task is to run on its share of the entry Target.
	Repair []byte `json:",omitempty"`
	Target uint64 `json:",omitempty"`
}

// Entry is what a data folder would store of an object, or of a change to one.
type Entry struct {
	ID         uint64
	Definition []byte
	Leading    bool `json:",omitempty"`
	// Shares is into how many its source or sink can be divided, or 0 if it cannot.
	Shares int `json:",omitempty"`
	// Topics has one for each exchange of its plan.
	Topics []Topic `json:",omitempty"`
}

// Topic is one that carries an exchange.
type Topic struct {
	Name       string
	Partitions int
}

// entriesAfter returns those that some revisions leave, in the order in which to make them.
func entriesAfter(revisions []Revision) (entries []Entry) {
	for _, r := range revisions {
		entries = slices.DeleteFunc(entries, func(e Entry) bool { return slices.Contains(r.Dropped, e.ID) })
		for _, changed := range r.Changed {
			if i := slices.IndexFunc(entries, func(e Entry) bool { return e.ID == changed.ID }); i >= 0 {
				entries[i].Definition = changed.Definition
			}
		}
		for _, added := range r.Added {
			at := len(entries)
			if added.Leading {
				at = 0
			}
			entries = slices.Insert(entries, at, added)
		}
	}
	return entries
}

// withoutEntries returns the catalog without the objects of some entries, and those.
func (c *catalog) withoutEntries(ids []uint64) (_ *catalog, gone []*object) {
	for _, o := range c.objects {
		if slices.Contains(ids, o.placed.entry) {
			gone = append(gone, o)
		}
	}
	return c.without(gone...), gone
}
