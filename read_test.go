package streamsql

import (
	"math/rand/v2"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/streamsql/streamsql/internal/engine"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

func TestReadsDoNotWaitForTheSyncOfLaterWrites(t *testing.T) {
	var (
		gate    sync.RWMutex
		syncing atomic.Int32
	)
	fs := errorfs.Wrap(vfs.NewMem(), errorfs.InjectorFunc(func(op errorfs.Op) error {
		if (op.Kind == errorfs.OpFileSync || op.Kind == errorfs.OpFileSyncData) && strings.Contains(op.Path, "journal") {
			syncing.Add(1)
			gate.RLock()
			defer gate.RUnlock()
			syncing.Add(-1)
		}
		return nil
	}))
	db := openTest(t, engine.Config{DataDir: "data", FS: fs})
	mustExec(t, db, `CREATE TABLE t (k INT PRIMARY KEY, n INT); CREATE VIEW v AS SELECT sum(n) FROM t; INSERT INTO t VALUES (1, 1)`)
	expectRows(t, db, `SELECT * FROM v`, "1")

	gate.Lock()
	open, written := sync.OnceFunc(gate.Unlock), make(chan error, 1)
	defer open()
	go func() {
		_, err := db.Exec(t.Context(), `UPDATE t SET n = 2`)
		written <- err
	}()
	eventually(t, func() bool { return syncing.Load() > 0 })
	for range 100 { // before the view has taken its step, and after
		expectRows(t, db, `SELECT * FROM v`, "1")
		expectRows(t, db, `SELECT n FROM t`, "1")
	}
	if open(); <-written != nil {
		t.Fatal("the write has failed")
	}
	expectRows(t, db, `SELECT * FROM v`, "2")
}

// Whoever reads after a write has returned, or after another has read, sees at least as much.
func TestReadsNeverGoBack(t *testing.T) {
	db := openDurable(t, engine.Config{SpillEvery: 50})
	mustExec(t, db.DB, `
		CREATE STREAM s (k INT); CREATE VIEW counts AS SELECT k, count(*) AS n FROM s GROUP BY k;
		CREATE VIEW above AS SELECT k, max(n) AS n FROM counts GROUP BY k; INSERT INTO s VALUES (1)`)
	var (
		known atomic.Int64
		all   sync.WaitGroup
	)
	raise := func(to int64) {
		for was := known.Load(); was < to && !known.CompareAndSwap(was, to); {
			was = known.Load()
		}
	}
	const writes = 300
	all.Go(func() {
		defer raise(writes)
		for n := range int64(writes) {
			if err := db.Append(t.Context(), "s", []any{1}); err != nil {
				t.Error(err)
				return
			}
			raise(n + 2)
		}
	})
	for _, query := range []string{`SELECT n FROM counts WHERE k = 1`, `SELECT n FROM above WHERE k = 1`, `SELECT count(*) FROM s`} {
		all.Go(func() {
			s := db.engine.NewSession()
			p, err := prepareText(t.Context(), s, query)
			for least := known.Load(); err == nil && least < writes; least = known.Load() {
				var text string
				text, err = runText(t.Context(), s, p)
				n, _ := value.ParseInt([]byte(text), sql.BigInt)
				if err == nil && n < least {
					t.Errorf("%s: got %d after %d", query, n, least)
					return
				}
				raise(n)
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
}

// A relation that is read this often gets a copy in memory, which has to follow its checkpoints.
func TestOftenReadRows(t *testing.T) {
	const keys = 1500
	r, db, model := rand.New(rand.NewPCG(1, 1)), openDurable(t, engine.Config{}), map[int]int{}
	mustExec(t, db.DB, `CREATE TABLE t (k INT PRIMARY KEY, n INT); CREATE VIEW v AS SELECT 'k' || k AS name, sum(n) AS n FROM t GROUP BY 1`)
	p, err := prepareText(t.Context(), db.session, `SELECT n, name FROM v WHERE name = $1`)
	if err != nil {
		t.Fatal(err)
	}
	for round := range 30 {
		from, count := r.IntN(keys), 1+r.IntN(20)
		if round == 0 {
			from, count = 0, keys
		}
		for k := from; k < from+count; k++ {
			if model[k] = round + 1; round%3 == 2 {
				delete(model, k)
			}
		}
		mustExec(t, db.DB, `DELETE FROM t WHERE k >= $1 AND k < $2`, from, from+count)
		mustExec(t, db.DB, `INSERT INTO t SELECT k, $3 FROM generate_series($1, $2) k WHERE $4`, from, from+count-1, round+1, round%3 != 2)
		if mustExec(t, db.DB, `FLUSH`); round%4 != 3 {
			mustExec(t, db.DB, `CHECKPOINT`)
		}
		for k := range keys + 20 {
			name, want := "k"+strconv.Itoa(k), ""
			if n, ok := model[k]; ok {
				want = strconv.Itoa(n) + " " + name
			}
			if got, err := runText(t.Context(), db.session, p, name); got != want || err != nil {
				t.Fatalf("round %d, %s: got %q, %v, want %q", round, name, got, err, want)
			}
		}
	}
}

func TestCopyOfRowsYieldsItsMemory(t *testing.T) {
	db := openDurable(t, engine.Config{MemoryLimit: 64 << 20})
	mustExec(t, db.DB, `CREATE TABLE t (k INT PRIMARY KEY); INSERT INTO t SELECT generate_series(1, 5000); CHECKPOINT`)
	p, err := prepareText(t.Context(), db.session, `SELECT k FROM t WHERE k = $1`)
	for i := 0; i < 1000 && err == nil; i++ {
		_, err = runText(t.Context(), db.session, p, "1")
	}
	if err != nil {
		t.Fatal(err)
	}
	const isCopied = `SELECT memory_bytes > 5000 * 9 FROM streamsql.storage WHERE name = 't'`
	expectRows(t, db.DB, isCopied, "t")
	mustExec(t, db.DB, `CREATE STREAM s (filler TEXT); CREATE VIEW v AS SELECT filler, count(*) FROM s GROUP BY 1`)
	for from := 0; mustQuery(t, db.DB, isCopied)[0] == "t"; from += 1000 {
		if from > 100_000 {
			t.Fatal("the copy has outlasted more state than the limit has room for")
		}
		mustExec(t, db.DB, `INSERT INTO s SELECT repeat('x', 1000) || i FROM generate_series($1, $1 + 999) i; FLUSH`, from)
	}
	expectRows(t, db.DB, `SELECT k FROM t WHERE k = 5000`, "5000")
}
