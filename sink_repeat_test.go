package streamsql

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/internal/engine"
)

// witness is the target of a connector.Repeater. It notes each try at a commit.
type witness struct {
	mu sync.Mutex
	// tries has their sorted changes, by the commit before.
	tries map[uint64][][]string
	down  bool
	// epoch grows with each crash, and mutes the writers from before it.
	epoch int
}

type witnessWriter struct {
	*witness
	epoch   int
	after   uint64
	changes []string
}

func (w *witness) locked(f func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	f()
}

func (w *witness) newSink(connector.SinkConfig) (sink connector.Sink, _ error) {
	w.locked(func() { sink = &witnessWriter{witness: w, epoch: w.epoch} })
	return sink, nil
}

func (w *witnessWriter) Open(context.Context) (connector.Writer, error) { return w, nil }
func (w *witnessWriter) Close() error                                   { return nil }
func (w *witnessWriter) Begin(after uint64)                             { w.after, w.changes = after, nil }

func (w *witnessWriter) Write(_ context.Context, c connector.Changes) error {
	for row := range int(c.Batch.NumRows()) {
		weight := int64(1)
		if c.Weights != nil {
			weight = c.Weights[row]
		}
		w.changes = append(w.changes, fmt.Sprint(c.Batch.Column(0).ValueStr(row), " ", weight))
	}
	return nil
}

func (w *witnessWriter) Commit(context.Context, uint64) (err error) {
	slices.Sort(w.changes)
	w.locked(func() {
		if w.epoch == w.witness.epoch {
			w.tries[w.after] = append(w.tries[w.after], w.changes)
		}
		if w.down || w.epoch != w.witness.epoch {
			err = &connector.Outage{Err: errDown}
		}
	})
	return err
}

func TestACommitInDoubtComesAgainAsItWas(t *testing.T) {
	for seed := range uint64(12) {
		r, query := rand.New(rand.NewPCG(seed, 0)), []string{`SELECT n % 5 FROM s WHERE n % 7 > 1`, `SELECT count(*) FROM s WHERE n % 7 > 1 GROUP BY n % 3`}[seed%2]
		w := &witness{tries: map[uint64][][]string{}}
		db := openDurable(t, engine.Config{Tuning: exec.DefaultTuning(2), Connectors: []connector.Connector{{Name: "witness", NewSink: w.newSink}}})
		mustExec(t, db.DB, `CREATE STREAM s (n INT); CREATE SINK out WITH (connector = 'witness') AS `+query)
		for range 6 {
			// What piles up in a pause is taken in one step, unless a replay has smaller ones.
			mustExec(t, db.DB, `PAUSE SINK out`)
			w.locked(func() { w.down = true })
			for n := range 10 {
				mustExec(t, db.DB, `INSERT INTO s VALUES ($1)`, 2+n%7)
			}
			mustExec(t, db.DB, `RESUME SINK out`)
			eventually(t, func() bool { return mustQuery(t, db.DB, `SELECT status FROM streamsql.sinks`)[0] == "retrying" })
			if mustExec(t, db.DB, `INSERT INTO s VALUES (3)`); r.IntN(3) == 0 {
				mustExec(t, db.DB, `CHECKPOINT`)
			}
			if r.IntN(4) > 0 {
				w.locked(func() { w.epoch++ })
				db.config.Tuning.StepRows = r.IntN(3)
				db.crash(r)
			}
			w.locked(func() { w.down = false })
			mustExec(t, db.DB, `FLUSH`)
		}
		w.locked(func() {
			for after, tries := range w.tries {
				if i := slices.IndexFunc(tries, func(try []string) bool { return !slices.Equal(try, tries[0]) }); i >= 0 {
					t.Errorf("seed %d: the commit after %d was %q, and then %q", seed, after, tries[0], tries[i])
				}
			}
		})
	}
}
