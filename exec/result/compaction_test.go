package result

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

// updates returns a step that gives some keys a new value.
func updates(rng *rand.Rand, held map[int64]int64, rows int) []*vector.Batch {
	var values, keys, weights []int64
	for range rows {
		key := rng.Int64N(20_000)
		if old, ok := held[key]; ok {
			values, keys, weights = append(values, old), append(keys, key), append(weights, -1)
		}
		held[key] = rng.Int64N(3)
		values, keys, weights = append(values, held[key]), append(keys, key), append(weights, 1)
	}
	return batch(values, keys, weights)
}

func TestCompactionsChangeNoRow(t *testing.T) {
	rng, held, layout := rand.New(rand.NewPCG(1, 1)), map[int64]int64{}, Layout{Changing: true, Key: []int{1}}
	plain, r, compactions := newRelation(t, layout), newRelation(t, layout), map[*compaction]bool{}
	for step := range 300 {
		changes := updates(rng, held, rng.IntN(1<<rng.IntN(14)))
		if step%4 > 0 {
			changes = Consolidate(changes, layout.Key)
		}
		plain.Version, r.Version = plain.With(changes, 0), r.WithSoon(changes, 0)
		switch compactions[r.compaction] = true; rng.IntN(30) {
		case 0:
			r.disturb(rng)
			r.advance()
		case 1:
			r.Version = r.Compacted()
		case 2: // this merges runs behind a compaction's back
			changes = updates(rng, held, 5000)
			plain.Version, r.Version = plain.With(changes, 0), r.With(changes, 0)
		}
		if r.expectLookup(held, -1, 0, 7, 19_999); len(r.runs)-r.cut > 3*mostUncompacted {
			t.Fatalf("step %d has %d runs", step, len(r.runs)-r.cut)
		}
		if step%10 == 0 {
			values, keys := r.all()
			if wantValues, wantKeys := plain.all(); !slices.Equal(values, wantValues) || !slices.Equal(keys, wantKeys) {
				t.Fatalf("step %d has %d rows, want %d, or other ones", step, len(keys), len(wantKeys))
			}
		}
	}
	if len(compactions) < 5 {
		t.Errorf("there were only %d compactions", len(compactions))
	}
}

func TestPartsAreAllThatAVersionKeeps(t *testing.T) {
	rng, held := rand.New(rand.NewPCG(1, 1)), map[int64]int64{}
	v := newRelation(t, Layout{Changing: true, Key: []int{1}}).Version
	for v.compaction == nil {
		v = v.WithSoon(updates(rng, held, fewRows), 0)
	}
	var sum int64
	for _, bytes := range v.Parts() {
		sum += int64(bytes)
	}
	if spillable, _ := v.Memory(); sum != spillable {
		t.Errorf("the parts have %d bytes, and the version %d", sum, spillable)
	}
}

func TestPanicOfACompactionIsThatOfTheNextStep(t *testing.T) {
	rng, held := rand.New(rand.NewPCG(1, 1)), map[int64]int64{}
	v := newRelation(t, Layout{Changing: true, Key: []int{1}}).Version
	broken := &run{rows: vector.Bytes{Offsets: make([]int64, 1)}, weights: make([]int64, fewRows)} // weights without rows
	v.compaction = compact([]*run{broken, broken, broken})
	<-v.compaction.done
	err := sql.Guard(func() error {
		v.WithSoon(updates(rng, held, fewRows), 0)
		return nil
	})
	if err == nil || !strings.Contains(err.Error(), "out of range") {
		t.Errorf("got %v", err)
	}
}

// A step may still be following the version from before the cut.
func TestCutAbandonsACompaction(t *testing.T) {
	rng, held := rand.New(rand.NewPCG(1, 1)), map[int64]int64{}
	r := newRelation(t, Layout{Changing: true, Key: []int{1}})
	for r.compaction == nil {
		r.Version = r.WithSoon(updates(rng, held, fewRows), 0)
	}
	c := &compaction{of: r.compaction.of, done: make(chan struct{})}
	r.compaction = c
	r.Cut()
	if c.merged = c.mergeAll(); c.merged != nil {
		t.Error("the compaction went on")
	}
	close(c.done)
	if r.Version = r.WithSoon(updates(rng, held, fewRows), 0); r.compaction == c {
		t.Error("the next version still has it")
	}
	r.expectLookup(held, -1, 0, 7, 19_999)
}

func TestCompareRows(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for range 10_000 {
		var rows [2][]byte
		for i := range rows {
			rows[i] = make([]byte, 1+rng.IntN(45))
			rows[i][rng.IntN(len(rows[i]))] = byte(rng.IntN(3) * 127)
		}
		if got, want := compareRows(rows[0], rows[1]), bytes.Compare(rows[0], rows[1]); got != want {
			t.Fatalf("%x compares to %x as %d, want %d", rows[0], rows[1], got, want)
		}
	}
}
