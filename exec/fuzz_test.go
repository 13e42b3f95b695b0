package exec

import (
	"bytes"
	"errors"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/streamsql/streamsql/exec/reject"
	"github.com/streamsql/streamsql/exec/result"
	"github.com/streamsql/streamsql/exec/source"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/internal/wire"
	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/storage"
)

// The ids of the objects of a smallCatalog.
const (
	streamID = reservedIDs + 1 + iota
	tableID
	viewID
	sinkID
)

// smallCatalog makes a stream, a table, a view and a sink for a pipeline.
type smallCatalog struct {
	pipeline  *Pipeline
	relations map[string]*planner.Relation
	origins   map[*planner.Relation]Origin
}

var smallDefinitions = map[uint64]string{
	streamID: `CREATE STREAM s (n BIGINT, text TEXT, ts TIMESTAMP, WATERMARK FOR ts AS ts)`,
	tableID:  `CREATE TABLE t (n BIGINT PRIMARY KEY, text TEXT, ts TIMESTAMP)`,
	viewID:   `SELECT text, count(*) FROM s JOIN t USING (text) GROUP BY text`,
	sinkID:   `SELECT n FROM s`,
}

func newSmallCatalog(folder *storage.Folder) *smallCatalog {
	p := NewPipeline(Config{Workers: 1, Clock: func() int64 { return 0 }, Folder: folder, MemoryLimit: 1 << 30})
	return &smallCatalog{p, map[string]*planner.Relation{}, map[*planner.Relation]Origin{}}
}

func (c *smallCatalog) Relation(name sql.Name) (*planner.Relation, error) {
	if r := c.relations[name.Name]; r != nil {
		return r, nil
	}
	return nil, wire.ErrMalformed
}

func (c *smallCatalog) build(id uint64, _ []byte) (*Object, error) {
	context := &planner.Context{Catalog: c, Zone: time.UTC}
	for parsed := range sql.Statements(smallDefinitions[id]) {
		if create, ok := parsed.Statement.(*sql.CreateRelation); ok {
			d := must(context.Define(create))
			store := NewStore(id, d, source.Options{IdleTimeout: 1e9}, 0)
			c.relations[create.Name.Name], c.origins[&d.Relation] = &d.Relation, Origin{Store: store}
			return &Object{ID: id, Store: store}, nil
		}
		plan, err := context.Continuous(parsed.Statement.(*sql.Query), planner.Options{})
		if err != nil {
			return nil, wire.ErrMalformed
		}
		config := FlowConfig{ID: id, Plan: plan, Tuning: DefaultTuning(1), Origins: c.origins}
		if id == sinkID {
			config.Outbox = NewOutbox(true)
		}
		f := c.pipeline.NewFlow(config)
		return &Object{ID: id, Flow: f, Store: f.View}, nil
	}
	return nil, wire.ErrMalformed
}

func must[T any](x T, err error) T {
	if err != nil {
		panic(err)
	}
	return x
}

func smallBatch() *vector.Batch {
	texts := vector.Bytes{Offsets: []int64{0, 1, 3}, Data: []byte("abc")}
	return vector.NewBatch([]*vector.Vector{
		vector.Of(sql.BigInt.Type(), []int64{1, 2}, nil), vector.OfBytes(sql.Text.Type(), texts, vector.Bitmap{1}), vector.Of(sql.Timestamp.Type(), []int64{3, 4}, nil),
	}, 2)
}

// smallFolder returns one whose checkpoint has a smallCatalog with some rows.
func smallFolder(t testing.TB) *storage.Folder {
	options := storage.Options{FS: vfs.NewMem()}
	c := newSmallCatalog(must(storage.Open("data", options)))
	must(0, c.pipeline.Open(c.build))
	var objects []*Object
	for range smallDefinitions {
		objects = append(objects, must(c.build(c.pipeline.NewID(), nil)))
	}
	must(0, c.pipeline.Define(t.Context(), &Change{Added: objects}))
	must(0, c.pipeline.Commit(t.Context(), Commit{Stores: []*Store{objects[0].Store, objects[1].Store}, Prepare: func([]result.Rows) ([]Write, error) {
		return []Write{{Changes: []*vector.Batch{smallBatch()}}, {Changes: []*vector.Batch{smallBatch()}}}, nil
	}}))
	must(0, c.pipeline.Close())
	folder := must(storage.Open("data", options))
	t.Cleanup(func() { must(0, folder.Close()) })
	return folder
}

// recordDivider stands between the records of a journal.
var recordDivider = []byte("\xfe|")

// smallRecords has one of each kind.
func smallRecords() [][]byte {
	retraction := smallBatch()
	retraction.Weights = []int64{-1, 1}
	writes := encodeWrites([]*Store{{id: streamID}, {id: tableID}, {id: 99}}, []Write{
		{Changes: []*vector.Batch{smallBatch()}, Watermark: new(int64(7)), Bookmark: []byte("mark")},
		{Changes: []*vector.Batch{retraction}, Last: true, Err: sql.Errorf(sql.IOError, "no")},
		{Changes: []*vector.Batch{smallBatch()}},
	})
	rejects := reject.Entry{At: 1, Object: "s", Kind: "late", Reason: "why"}.AppendTo(wire.AppendInt(nil, 1))
	return [][]byte{
		append(commitRecord(1), writes...),
		append(append(beginRecord(tokenKind), append(make([]byte, 32), 4, 2, 0, 2)...), writes...),
		append(beginRecord(receiptKind, 20, 1), "receipt"...),
		beginRecord(stopKind, 1),
		beginRecord(committedKind, sinkID, 2),
		beginRecord(intentKind, sinkID, 3),
		append(beginRecord(rejectsKind, streamID, 1, 0, 1, 5), rejects...),
		append(beginRecord(followedKind, 2, flowRejectsKind, viewID, 1), rejects...),
		append(beginRecord(refusalsKind, sinkID, 1, 1, 77), rejects...),
		append(beginRecord(queriedKind, streamID), "mark"...),
		beginRecord(restartKind, 3),
	}
}

// queuedManifest returns a manifest with something in each of its queues.
func queuedManifest(stored []byte) []byte {
	m := must(decodeManifest(stored))
	queue := []savedDelivery{{Seq: 9, batches: []*vector.Batch{smallBatch()}}, {Seq: 9, Readers: 2, batches: []*vector.Batch{smallBatch()}}}
	m.Objects[0].Store.Queue, m.Rejects = queue, []savedDelivery{{batches: []*vector.Batch{reject.Batch([]reject.Entry{{Reason: "why"}})}}}
	m.Objects[2].Flow.Inputs[1].Waiting = []savedDelivery{{Input: 1, History: &savedHistory{Rows: m.Objects[1].Store.Rows}}}
	m.Objects[3].Flow.Inbox = []savedDelivery{{Seq: 9, batches: []*vector.Batch{vector.NewBatch(smallBatch().Columns[:1], 2)}}, {Input: -1}}
	m.Readings = []savedReading{{ID: 20, Flows: []uint64{sinkID}, Inputs: []int{0}}}
	return must(m.encode())
}

// recoverFrom takes a manifest and a journal in place of the folder's own.
func recoverFrom(folder *storage.Folder, stored, journal []byte) error {
	c := newSmallCatalog(folder)
	r := c.pipeline.newRecovery()
	defer r.snapshot.Release()
	if err := r.restoreCheckpoint(stored, c.build); err != nil {
		return err
	}
	for i, record := range bytes.Split(journal, recordDivider) {
		if err := r.replay(uint64(10+i), record); err != nil {
			return err
		}
	}
	return nil
}

// FuzzRecovery takes any bytes as a manifest and as the journal's records, as if their checksums
// were right. They may be refused, but must cause no panic.
func FuzzRecovery(f *testing.F) {
	folder := smallFolder(f)
	plain := folder.Manifest()
	for _, stored := range [][]byte{plain, queuedManifest(plain)} {
		must(0, recoverFrom(folder, stored, bytes.Join(smallRecords(), recordDivider)))
		f.Add(stored, beginRecord(stopKind, 1))
	}
	for _, record := range smallRecords() {
		f.Add([]byte{}, record)
	}
	f.Fuzz(func(t *testing.T, stored, journal []byte) {
		if len(stored) < 8 { // so that most changes reach the journal
			stored = plain
		}
		err := recoverFrom(folder, stored, journal)
		if err != nil && !errors.Is(err, wire.ErrMalformed) && sql.AsError(StorageError(err), "").Code == sql.InternalError {
			t.Fatal(err)
		}
	})
}

func TestRecoveryRefusesWhatDoesNotFit(t *testing.T) {
	folder := smallFolder(t)
	stored, stop := folder.Manifest(), beginRecord(stopKind, 1)
	commit := func(id uint64, b *vector.Batch) []byte {
		return append(commitRecord(1), encodeWrites([]*Store{{id: id}}, []Write{{Changes: []*vector.Batch{b}}})...)
	}
	for name, record := range map[string][]byte{
		"a commit of a stream as a sink": beginRecord(committedKind, streamID, 1),
		"an intent of a view":            beginRecord(intentKind, viewID, 1),
		"the flow's rejects of a table":  beginRecord(flowRejectsKind, tableID, 1, 0),
		"refusals of a table":            beginRecord(refusalsKind, tableID, 1, 1, 7, 0),
		"a write to a view":              commit(viewID, vector.NewBatch(nil, 0)),
		"a write to a sink":              commit(sinkID, vector.NewBatch(nil, 0)),
		"a write without columns":        commit(streamID, vector.NewBatch(nil, 1)),
		"a negative number of rows":      commit(99, vector.NewBatch(nil, -1)),
		"a trillion columns":             beginRecord(commitKind, 1, 1, 99, 1, 1e12),
	} {
		if err := recoverFrom(folder, stored, record); !errors.Is(err, wire.ErrMalformed) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	for name, spoil := range map[string]func(*manifest){
		"a stream with a flow":     func(m *manifest) { m.Objects[0].Flow = m.Objects[2].Flow },
		"a sink without an outbox": func(m *manifest) { m.Objects[3].Flow.Outbox = nil },
		"too few inputs":           func(m *manifest) { m.Objects[2].Flow.Inputs = m.Objects[2].Flow.Inputs[:1] },
		"rows for no input":        func(m *manifest) { m.Objects[3].Flow.Inbox = []savedDelivery{{Input: 1}} },
		"a history for no input": func(m *manifest) {
			m.Objects[3].Flow.Inbox = []savedDelivery{{Input: -1, History: &savedHistory{Copied: true}}}
		},
		"a reading for no flow": func(m *manifest) { m.Readings = []savedReading{{Flows: []uint64{99}}} },
		"too much to skip":      func(m *manifest) { m.Objects[3].Flow.Inputs, m.Objects[3].Flow.Skip = nil, 9 },
	} {
		m := must(decodeManifest(stored))
		spoil(m)
		if err := recoverFrom(folder, must(m.encode()), stop); !errors.Is(err, wire.ErrMalformed) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestManifestWithAMapOfFalseSize(t *testing.T) {
	stored := must((&manifest{Readings: []savedReading{{Skipped: map[string]int64{"partition": 1}}}}).encode())
	// One entry with a key of nine bytes becomes four billion, in as many bytes.
	stored = bytes.Replace(stored, []byte("\x01\x09partition"), []byte("\xfc\xff\xff\xff\xff\x05ition"), 1)
	if _, err := decodeManifest(stored); !errors.Is(err, wire.ErrMalformed) {
		t.Errorf("got %v", err)
	}
}
