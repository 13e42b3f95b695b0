package result

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/storage"
	"github.com/streamsql/streamsql/storage/storagetest"
	"github.com/streamsql/streamsql/window"
)

var twoInts = []sql.Type{sql.BigInt.Type(), sql.BigInt.Type()}

func batch(values, keys, weights []int64) []*vector.Batch {
	columns := []*vector.Vector{vector.Of(twoInts[0], values, nil), vector.Of(twoInts[1], keys, nil)}
	return []*vector.Batch{{Columns: columns, Len: len(keys), Weights: weights}}
}

// relation is a version that goes through checkpoints and restarts.
type relation struct {
	Rows
	t     testing.TB
	store *storagetest.Store
	// sections and saved are of the checkpoint under way.
	sections []storage.Section
	saved    *Saved
}

func newRelation(t *testing.T, l Layout) *relation {
	l.Types, l.Space = twoInts, storage.Space{Object: 1}
	return &relation{Rows: Rows{Version: Empty(l)}, t: t, store: &storagetest.Store{}}
}

func (r *relation) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

// advance cuts a checkpoint, or commits the one that is cut.
func (r *relation) advance() {
	if r.saved == nil {
		r.Version, r.sections = r.Cut()
		r.saved = new(r.Saved())
		return
	}
	var err error
	r.store, err = r.store.Commit(r.sections)
	r.must(err)
	r.Rows, r.saved = Rows{r.Committed(), r.store}, nil
}

func (r *relation) restart() {
	if r.saved != nil {
		r.advance()
	}
	r.advance()
	saved := *r.saved
	r.advance()
	var err error
	r.Rows, err = Restore(r.Layout, saved, r.store)
	r.must(err)
}

func (r *relation) disturb(rng *rand.Rand) {
	if n := rng.IntN(20); n == 0 {
		r.restart()
	} else if n < 6 {
		r.advance()
	}
}

// all returns the rows as values and keys. It reads each batch with a new cursor.
func (r *relation) all() (values, keys []int64) {
	for position := []byte(nil); ; {
		c := r.Scan([]int{1, 0}, position)
		b, err := c.Next()
		if r.must(err); b == nil {
			return values, keys
		}
		for row := range b.Len {
			for range b.Weight(row) {
				values, keys = append(values, b.Columns[1].Ints()[row]), append(keys, b.Columns[0].Ints()[row])
			}
		}
		position = c.Position()
	}
}

func TestChangingRows(t *testing.T) {
	for _, key := range [][]int{nil, {1}} {
		t.Run(fmt.Sprint("key=", key), func(t *testing.T) {
			rng, want := rand.New(rand.NewPCG(1, 1)), map[int64]int64{}
			r := newRelation(t, Layout{Changing: true, Key: key})
			for step := range 200 {
				var values, keys, weights []int64
				for range rng.IntN(30) * (1 + 200*min(1, step%50/49)) {
					key := rng.Int64N(200 + int64(step)*100)
					old, held := want[key]
					if held && step < 20 {
						continue // rows without a key are a log until one is retracted
					} else if held {
						values, keys, weights = append(values, old), append(keys, key), append(weights, -1)
						delete(want, key)
					}
					if rng.IntN(3) > 0 {
						want[key] = rng.Int64N(3)
						values, keys, weights = append(values, want[key]), append(keys, key), append(weights, 1)
					}
				}
				r.Version = r.With(batch(values, keys, weights), 0)
				r.disturb(rng)
				got := map[int64]int64{}
				values, keys = r.all()
				for i, key := range keys {
					got[key] = values[i]
				}
				if !maps.Equal(got, want) || len(keys) != len(want) {
					t.Fatalf("step %d has %d rows, want %d, or other ones", step, len(keys), len(want))
				}
				if key != nil {
					r.expectLookup(want, 199, -1, 0, 7, 7, 100)
				}
			}
		})
	}
}

func (r *relation) expectLookup(rows map[int64]int64, probes ...int64) {
	found, places, err := r.Lookup(vector.EncodeKeys([]*vector.Vector{vector.Of(twoInts[1], probes, nil)}, len(probes)))
	r.must(err)
	for i, key := range probes {
		if want, ok := rows[key]; ok != (places[i] >= 0) || ok && found.Columns[0].Ints()[places[i]] != want {
			r.t.Fatalf("key %d was found at %d", key, places[i])
		}
	}
}

func TestEarlierVersionsKeepTheirRows(t *testing.T) {
	for _, l := range []Layout{{}, {Changing: true, Key: []int{1}}} {
		r := newRelation(t, l)
		var versions []*Version
		for i := range int64(100) {
			versions, r.Version = append(versions, r.Version), r.With(batch([]int64{i}, []int64{i}, nil), 0)
		}
		for n, v := range versions {
			r.Version = v
			if values, _ := r.all(); len(values) != n {
				t.Fatalf("version %d has %d rows", n, len(values))
			}
		}
	}
}

func TestLogKeepsOrderInFewBatches(t *testing.T) {
	r, want := newRelation(t, Layout{}), []int64{}
	for i := range int64(20_000) {
		if r.Version, want = r.With(batch([]int64{-i}, []int64{0}, nil), 0), append(want, -i); i%7000 == 0 {
			r.advance()
		}
	}
	if got, _ := r.all(); !slices.Equal(got, want) || len(r.log.segments())+r.store.Len() > 30 {
		t.Errorf("got %d rows in %d batches, or out of order", len(got), len(r.log.segments())+r.store.Len())
	}
}

func TestRetentionFreesMemoryAndDisk(t *testing.T) {
	const length = 1000
	for name, l := range map[string]Layout{
		"arrival":     {Retention: Retention{For: length, Column: Arrival}},
		"log":         {Retention: Retention{For: length}},
		"keyed":       {Retention: Retention{For: length}, Changing: true, Key: []int{1, 0}},
		"outside key": {Retention: Retention{For: length}, Changing: true, Key: []int{1}},
	} {
		t.Run(name, func(t *testing.T) {
			rng, r := rand.New(rand.NewPCG(2, 1)), newRelation(t, l)
			for now := int64(0); now < 10*length; now += 10 {
				r.Version = r.With(batch([]int64{now}, []int64{-now}, nil), now).Expire(now)
				r.disturb(rng)
				if times, _ := r.all(); times[0] != max(0, now-length) || int64(len(times)) != (now-times[0])/10+1 {
					t.Fatalf("at %d there are %d rows from %d on", now, len(times), times[0])
				}
				if spillable, resident := r.Memory(); r.store.Len() > 2*length/10 || spillable+resident > 64<<10 {
					t.Fatalf("at %d there are %d keys and %d bytes", now, r.store.Len(), spillable+resident)
				}
			}
			// The end of input is no reason to forget the latest rows.
			r.Version = r.With(nil, window.End)
			if times, _ := r.all(); len(times) != length/10+1 {
				t.Errorf("%d rows are left", len(times))
			}
		})
	}
}
