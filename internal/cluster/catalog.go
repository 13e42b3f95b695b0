package cluster

import (
	"cmp"
	"context"
	"crypto/cipher"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/streamsql/streamsql/internal/engine"
	"github.com/streamsql/streamsql/internal/park"
	"github.com/streamsql/streamsql/sql"
)

// catalog follows the topic that orders a cluster's revisions. Anybody appends a proposal, and each
// reader accepts those whose base is the number that it has accepted before. So all accept the same.
type catalog struct {
	brokers *brokers
	tail    *tail
	charter charter
	key     string
	seal    cipher.AEAD

	mu        sync.Mutex
	revisions []engine.Revision
	// tokens has that of each revision.
	tokens []string
	// read is the offset up to which they go. Changed tells of a revision, and moved of any record.
	read           int64
	changed, moved park.Beacon
	err            error
}

// proposal is stored as JSON, after a byte with formatVersion, and encrypted if the cluster has a key.
type proposal struct {
	// Token lets its node know it again.
	Token string
	engine.Revision
}

func openCatalog(ctx context.Context, b *brokers, consumer *consumer, config Config) (*catalog, error) {
	ctx, cancel := context.WithTimeout(ctx, askPatience)
	defer cancel()
	at := partition{b.topic(catalogTopic), 0}
	if err := b.create(ctx, forGood, engine.Topic{Name: at.topic, Partitions: 1}); err != nil {
		return nil, err
	}
	end, err := bound(ctx, b.admin.ListEndOffsets, at)
	if err == nil && end == 0 { // of nodes that do so at once, the first wins
		record, _ := json.Marshal(newCharter(cmp.Or(config.Tasks, DefaultTasks), config.Key)) // it has nothing that could fail
		_, _, err = produce(ctx, b.prompt, at, record)
	}
	if err != nil {
		return nil, err
	}
	c := &catalog{brokers: b, tail: consumer.follow(at, 0), key: config.Key}
	records, next, _, err := c.tail.take(ctx)
	if err == nil {
		c.charter, err = readCharter(records[0], config)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot join cluster %q: %w", config.Name, err)
	}
	c.seal = c.charter.sealOf(c.key)
	c.add(records[1:], next, nil)
	return c, nil
}

func (c *catalog) follow(ctx context.Context) {
	for ctx.Err() == nil {
		if records, next, _, err := c.tail.take(ctx); err == nil || isLoss(err) {
			c.add(records, next, err)
		}
	}
}

// add takes the records before an offset, or else why there will be no more.
func (c *catalog) add(records [][]byte, next int64, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.err = cmp.Or(c.err, err)
	for _, record := range records {
		if len(record) > 0 && record[0] > formatVersion && record[0] < ' ' {
			c.err = cmp.Or(c.err, fmt.Errorf("the catalog has been changed by a later release, in format %d", record[0]))
		}
		if p, ok := c.decode(record); ok && c.err == nil && p.Base == len(c.revisions) {
			c.revisions, c.tokens = append(c.revisions, p.Revision), append(c.tokens, p.Token)
			c.changed.Flash()
		}
	}
	c.read = next
	c.moved.Flash()
}

// decode reports whether a record is a proposal. A losing charter is none, nor is one without the key.
func (c *catalog) decode(record []byte) (p proposal, ok bool) {
	if len(record) == 0 || record[0] != formatVersion {
		return p, false
	}
	text, err := record[1:], error(nil)
	if c.seal != nil {
		text, err = c.seal.Open(nil, nil, text, nil)
	}
	return p, err == nil && json.Unmarshal(text, &p) == nil
}

func (c *catalog) encode(p proposal) []byte {
	text, _ := json.Marshal(p) // it has nothing that could fail
	if c.seal == nil {
		return append([]byte{formatVersion}, text...)
	}
	return c.seal.Seal([]byte{formatVersion}, nil, text, nil)
}

// Tasks implements engine.CatalogLog.
func (c *catalog) Tasks() int { return c.charter.Tasks }

// Revisions implements engine.CatalogLog.
func (c *catalog) Revisions() ([]engine.Revision, <-chan struct{}) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clip(c.revisions), c.changed.Watch()
}

// KeepsSecrets implements engine.Cluster.
func (c *catalog) KeepsSecrets() bool { return c.seal != nil }

// PeerPassword implements engine.Cluster.
func (c *catalog) PeerPassword() string { return c.charter.peerPassword(c.key) }

// Sync implements engine.Cluster.
func (c *catalog) Sync(ctx context.Context) error {
	limited, cancel := context.WithTimeout(ctx, askPatience)
	defer cancel()
	end, err := bound(limited, c.brokers.admin.ListEndOffsets, c.tail.partition)
	if err == nil {
		err = c.await(limited, end)
	}
	if err != nil && ctx.Err() == nil {
		return sql.Errorf(sql.IOError, "cannot read the cluster's catalog: %v", err)
	}
	return ctx.Err()
}

func (c *catalog) await(ctx context.Context, offset int64) error {
	for {
		c.mu.Lock()
		read, moved, err := c.read, c.moved.Watch(), c.err
		if c.mu.Unlock(); read >= offset || err != nil {
			return err
		}
		select {
		case <-moved:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Propose implements engine.Cluster.
func (c *catalog) Propose(ctx context.Context, r engine.Revision) (accepted bool, err error) {
	p := proposal{rand.Text(), r}
	record := c.encode(p)
	if len(record) > maxValueBytes {
		return false, sql.Errorf(sql.ProgramLimitExceeded, "the change to the catalog takes %d bytes, and a cluster allows %d", len(record), maxValueBytes)
	}
	var topics []engine.Topic
	for _, entry := range r.Added {
		topics = append(topics, entry.Topics...)
	}
	if err := cmp.Or(c.brokers.create(ctx, forGood, topics...), ctx.Err()); err != nil {
		c.brokers.deleteTopics(topics)
		return false, err
	}
	// From here on the client had better learn the outcome, even if it has given up.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), askPatience)
	defer cancel()
	_, offset, err := produce(ctx, c.brokers.prompt, c.tail.partition, record)
	if err == nil {
		err = c.await(ctx, offset+1)
	}
	if err != nil {
		return false, engine.InDoubt(err)
	}
	c.mu.Lock()
	accepted = r.Base < len(c.tokens) && c.tokens[r.Base] == p.Token
	if c.mu.Unlock(); !accepted {
		c.brokers.deleteTopics(topics)
	}
	return accepted, nil
}

// deleteTopics gives up after a while. A topic that is left is empty, or is found by tidy.
func (b *brokers) deleteTopics(topics []engine.Topic) {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	var names []string
	for _, t := range topics {
		names = append(names, t.Name)
	}
	if len(names) > 0 {
		_, _ = b.admin.DeleteTopics(ctx, names...)
	}
}
