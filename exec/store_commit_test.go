package exec

import (
	"math/rand/v2"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/streamsql/streamsql/exec/result"
	"github.com/streamsql/streamsql/exec/source"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/storage"
)

// openStores opens a durable pipeline with a stream and a table, each of one integer.
func openStores(t *testing.T, fs vfs.FS) (*Pipeline, []*Store) {
	folder, err := storage.Open("data", storage.Options{FS: fs})
	if err != nil {
		t.Fatal(err)
	}
	p := NewPipeline(Config{Workers: 1, Clock: func() int64 { return 0 }, Folder: folder, MemoryLimit: 1 << 30})
	t.Cleanup(func() { _ = p.Close() }) // it has met a fault
	var stores []*Store
	build := func(id uint64, text []byte) (o *Object, err error) {
		for parsed := range sql.Statements(string(text)) {
			d, err := (&planner.Context{Zone: time.UTC}).Define(parsed.Statement.(*sql.CreateRelation))
			if err != nil {
				return nil, err
			}
			o = &Object{ID: id, Definition: text, Store: NewStore(id, d, source.Options{}, 0)}
		}
		stores = append(stores, o.Store)
		return o, nil
	}
	err = p.Open(build)
	for _, text := range []string{`CREATE STREAM s (n BIGINT)`, `CREATE TABLE t (n BIGINT PRIMARY KEY)`}[len(stores):] {
		if o, _ := build(p.NewID(), []byte(text)); err == nil {
			err = p.Define(t.Context(), &Change{Added: []*Object{o}})
		}
	}
	if err != nil {
		t.Fatal(err)
	}
	return p, stores
}

func countRows(t *testing.T, p *Pipeline, s *Store) (n int64) {
	all, err := p.Read(t.Context(), s)
	if err != nil {
		t.Fatal(err)
	}
	defer all[0].Release()
	for c := all[0].Scan(nil, nil); ; {
		b, err := c.Next()
		if err != nil {
			t.Fatal(err)
		} else if b == nil {
			return n
		}
		n += int64(b.Len)
	}
}

func TestCommitIsAtomicAcrossStores(t *testing.T) {
	for seed := range uint64(40) {
		var left atomic.Int64
		left.Store(1 << 30)
		r, fs := rand.New(rand.NewPCG(seed, 1)), vfs.NewCrashableMem()
		p, stores := openStores(t, errorfs.Wrap(fs, errorfs.InjectorFunc(func(op errorfs.Op) error {
			if op.Kind.ReadOrWrite() == errorfs.OpIsWrite && left.Add(-1) < 0 {
				return errorfs.ErrInjected
			}
			return nil
		})))
		left.Store(r.Int64N(200))
		var acknowledged int64
		insert := func([]result.Rows) ([]Write, error) {
			row := []*vector.Vector{vector.Of(sql.BigInt.Type(), []int64{acknowledged}, nil)}
			return []Write{{Changes: []*vector.Batch{vector.NewBatch(row, 1)}}, {Changes: []*vector.Batch{vector.NewBatch(row, 1)}}}, nil
		}
		for p.Commit(t.Context(), Commit{Stores: stores, Prepare: insert}) == nil {
			if acknowledged++; r.IntN(10) == 0 {
				_ = p.Checkpoint(t.Context()) // if it fails, so does the next commit
			}
		}
		p, stores = openStores(t, fs.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: 50 * r.IntN(3), RNG: r}))
		if stream, table := countRows(t, p, stores[0]), countRows(t, p, stores[1]); stream != table || stream < acknowledged || stream > acknowledged+1 {
			t.Errorf("seed %d: %d commits left %d rows in the stream and %d in the table", seed, acknowledged, stream, table)
		}
	}
}
