package streamsql

import (
	"math/rand/v2"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/streamsql/streamsql/internal/engine"
)

func TestGeneratorFollowsTheClock(t *testing.T) {
	var seconds atomic.Int64
	r, clock := rand.New(rand.NewPCG(1, 1)), func() time.Time { return time.Unix(1_700_000_000+seconds.Load(), 0) }
	db := openDurable(t, engine.Config{Clock: clock})
	mustExec(t, db.DB, `
		CREATE STREAM g (at TIMESTAMPTZ, k INT) WITH (connector = 'generator', rate = 3000, skew = 1);
		CREATE VIEW v AS SELECT count(*), sum(k), max(at) FROM g`)
	for range 4 {
		due := strconv.FormatInt(3000*seconds.Add(int64(r.IntN(3)))+1, 10)
		expectRows(t, db.DB, `SELECT count(*), max(at) = now() FROM g`, due+" t")
		want := mustQuery(t, db.DB, `SELECT count(*), sum(k), max(at) FROM g`)
		mustExec(t, db.DB, `FLUSH`)
		expectRows(t, db.DB, `TABLE v`, want...)
		expectRows(t, db.DB, `SELECT status FROM streamsql.sources`, "running")
		db.crash(r)
		mustExec(t, db.DB, `FLUSH`)
		expectRows(t, db.DB, `TABLE v`, want...)
	}

	// FLUSH waits neither for a paused view, nor for rows that SEEK has passed over.
	mustExec(t, db.DB, `PAUSE VIEW v`)
	want := mustQuery(t, db.DB, `TABLE v`)
	seconds.Add(100)
	mustExec(t, db.DB, `FLUSH; ALTER STREAM g SEEK 'latest'; RESUME VIEW v; FLUSH`)
	expectRows(t, db.DB, `TABLE v`, want...)
}
