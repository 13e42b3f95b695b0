package result

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

var twoInts = []sql.Type{sql.BigInt.Type(), sql.BigInt.Type()}

func batch(values, keys, weights []int64) *vector.Batch {
	columns := []*vector.Vector{vector.Of(twoInts[0], values, nil), vector.Of(twoInts[1], keys, nil)}
	return &vector.Batch{Columns: columns, Len: len(keys), Weights: weights}
}

func TestEveryVersionKeepsItsRows(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	versions, contents := []*Version{Empty(twoInts, []int{1})}, []map[int64]int64{{}}
	for step := range 300 {
		rows := maps.Clone(contents[step])
		var values, keys, weights []int64
		for range r.IntN(30) {
			key := r.Int64N(200)
			if old, ok := rows[key]; ok {
				values, keys, weights = append(values, old), append(keys, key), append(weights, -1)
				delete(rows, key)
			}
			if r.IntN(3) > 0 {
				rows[key] = r.Int64N(3)
				values, keys, weights = append(values, rows[key]), append(keys, key), append(weights, 1)
			}
		}
		versions = append(versions, versions[step].With([]*vector.Batch{batch(values, keys, weights)}))
		contents = append(contents, rows)
	}
	probes := []int64{-1, 0, 7, 100, 199}
	for step, v := range versions {
		got := map[int64]int64{}
		for b := range v.Rows([]int{1, 0}) {
			for row, key := range b.Columns[0].Ints() {
				if got[key] = b.Columns[1].Ints()[row]; b.Weight(row) != 1 {
					t.Fatalf("version %d has key %d with weight %d", step, key, b.Weight(row))
				}
			}
		}
		if !maps.Equal(got, contents[step]) {
			t.Fatalf("version %d has %v, want %v", step, got, contents[step])
		}
		found, places := v.Lookup(vector.EncodeKeys([]*vector.Vector{vector.Of(twoInts[1], probes, nil)}, len(probes)))
		for i, key := range probes {
			if want, ok := got[key]; ok != (places[i] >= 0) || ok && found.Columns[0].Ints()[places[i]] != want {
				t.Fatalf("version %d finds key %d at %d", step, key, places[i])
			}
		}
	}
}

func TestLogKeepsOrderInFewBatches(t *testing.T) {
	v, want := Empty(twoInts, nil), []int64{}
	for i := range int64(20_000) {
		v, want = v.With([]*vector.Batch{batch([]int64{-i}, []int64{0}, nil)}), append(want, -i)
	}
	batches := slices.Collect(v.Rows([]int{0}))
	if got := vector.ConcatBatches(batches).Columns[0].Ints(); !slices.Equal(got, want) || len(batches) > 30 {
		t.Errorf("got %d rows in %d batches, or out of order", len(got), len(batches))
	}
}
