package streamsql

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/internal/engine"
	"github.com/streamsql/streamsql/sql"
)

// pushOnce pushes a number to the stream s with that as its key, and reports whether it was a repeat.
func pushOnce(t *testing.T, db *DB, n int) bool {
	t.Helper()
	pushed, err := db.session.Push(t.Context(), engine.Push{
		Name: sql.Name{Name: "s"}, Kind: sql.StreamObject, Key: fmt.Sprint(n), Body: strings.NewReader(fmt.Sprintf(`{"n":%d}`, n)),
	})
	if err != nil || pushed.Rows != 1 || len(pushed.Notices) != 1 {
		t.Fatalf("%d: got %+v, %v", n, pushed, err)
	}
	return pushed.Repeated
}

func TestIdempotencyKeysLastADay(t *testing.T) {
	for seed := range uint64(5) {
		r := rand.New(rand.NewPCG(seed, 0))
		var hours atomic.Int64
		db := openDurable(t, engine.Config{Clock: func() time.Time { return time.Unix(1e9+3600*hours.Load(), 0) }})
		mustExec(t, db.DB, `CREATE STREAM s (n INT, absent INT); CREATE VIEW v AS SELECT count(*) FROM s`)
		writtenAt, written := map[int]int64{}, 0
		for range 200 {
			switch r.IntN(20) {
			case 0:
				db.crash(r)
			case 1:
				db.restart()
			case 2, 3:
				mustExec(t, db.DB, `CHECKPOINT`)
			case 4, 5, 6:
				hours.Add(r.Int64N(10))
			}
			n := r.IntN(30)
			at, known := writtenAt[n]
			known = known && time.Duration(hours.Load()-at)*time.Hour < exec.TokenLife
			if pushOnce(t, db.DB, n) != known {
				t.Fatalf("seed %d: at hour %d, key %d of hour %d should be a repeat: %v", seed, hours.Load(), n, at, known)
			} else if !known {
				writtenAt[n], written = hours.Load(), written+1
			}
		}
		expectRows(t, db.DB, `TABLE v`, fmt.Sprint(written))
	}
}
