package streamsql

import (
	"compress/gzip"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/streamsql/streamsql/internal/engine"
)

// storedTopics has the records of each partition of some topics, by their offsets. Deleted ones are nil.
type storedTopics map[string][][][]byte

// TestStoredCluster is TestStoredFormats for the topics of a cluster whose nodes are all lost.
func TestStoredCluster(t *testing.T) {
	t.Parallel()
	dir := filepath.Join("testdata", "formats", "cluster-1")
	path, config := filepath.Join(dir, "topics.json.gz"), engine.Config{
		SpreadLocal: true, Clock: func() time.Time { return time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC) },
	}
	run := func(db *DB, script string) {
		text, err := os.ReadFile(filepath.Join(dir, script))
		succeed(t, err)
		mustExec(t, db, string(text))
		mustExec(t, db, `FLUSH`)
	}
	fill := func(db *DB) {
		run(db, "checkpointed.sql")
		mustExec(t, db, `CHECKPOINT`)
		run(db, "journaled.sql")
	}
	if _, err := os.Stat(path); *writeFormat && err != nil {
		c := openCluster(t, 3, 1, config)
		fill(c.on(0))
		c.Nodes[0].Isolate()
		c.saveTopics(path)
	}
	c, want := newCluster(t, 3, config), openTest(t, config)
	c.loadTopics(path)
	if _, ok := c.Start().Front.CheckPassword("reader", "first"); !ok {
		t.Error("a stored password is not taken")
	}
	compare := func() {
		for _, name := range append(mustQuery(t, want, `SHOW VIEWS`), "events", "labels") {
			c.expect(c.on(0), `TABLE `+name, mustQuery(t, want, `TABLE `+name))
		}
		c.expect(c.on(0), `SHOW SECRETS`, []string{"kept"})
	}
	fill(want)
	compare()
	run(want, "later.sql")
	run(c.on(0), "later.sql")
	compare()
}

func succeed(t *testing.T, err error) {
	if t.Helper(); err != nil {
		t.Fatal(err)
	}
}

func (c *testCluster) saveTopics(path string) {
	topics := storedTopics{}
	for _, name := range c.topicsOf("") {
		ends := c.Kafka.Ends(c.t, name)
		for partition := range int32(len(ends)) {
			topics[name] = append(topics[name], make([][]byte, ends[partition]))
		}
		c.Kafka.Each(c.t, name, func(r *kgo.Record) { topics[name][r.Partition][r.Offset] = r.Value })
	}
	file, err := os.Create(path)
	succeed(c.t, err)
	packed := gzip.NewWriter(file)
	succeed(c.t, errors.Join(json.NewEncoder(packed).Encode(topics), packed.Close(), file.Close()))
}

func (c *testCluster) loadTopics(path string) {
	file, err := os.Open(path)
	succeed(c.t, err)
	defer file.Close()
	unpacked, err := gzip.NewReader(file)
	succeed(c.t, err)
	var topics storedTopics
	succeed(c.t, json.NewDecoder(unpacked).Decode(&topics))
	starts := kadm.Offsets{}
	for name, partitions := range topics {
		c.Kafka.CreateTopic(c.t, name, len(partitions), "cleanup.policy=delete", "retention.ms=-1", "retention.bytes=-1")
		var records []*kgo.Record
		for partition, values := range partitions {
			for offset, value := range values {
				if records = append(records, &kgo.Record{Partition: int32(partition), Value: value}); value == nil {
					starts.Add(kadm.Offset{Topic: name, Partition: int32(partition), At: int64(offset + 1), LeaderEpoch: -1})
				}
			}
		}
		c.Kafka.Produce(c.t, name, records...)
	}
	deleted, err := c.Kafka.Admin(c.t).DeleteRecords(c.t.Context(), starts)
	succeed(c.t, errors.Join(err, deleted.Error()))
}
