package join

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/streamsql/streamsql/exec/state"
	"github.com/streamsql/streamsql/internal/vector"
)

// Blocks come and go at both ends, and each search has to find what a pass over all rows does.
func TestIndexFindsWhatAScanDoes(t *testing.T) {
	for seed := range uint64(20) {
		r, isExact, ids := rand.New(rand.NewPCG(seed, 1)), seed%2 == 0, int64(0)
		// Each row has a key, a time and a number of its own.
		randomInput := func() *input {
			n := 1 + r.IntN(40)
			keys, times, numbers := make([]int64, n), make([]int64, n), make([]int64, n)
			for i := range n {
				keys[i], times[i], numbers[i], ids = r.Int64N(60)-30, r.Int64N(20), ids, ids+1
			}
			columns := []*vector.Vector{vector.Of(timeType, numbers, nil), vector.Of(timeType, keys, nil)}
			in := &input{Batch: vector.NewBatch(columns, n), words: slices.Clone(wordsOf(columns[1])), isExact: isExact, times: times}
			if !isExact {
				in.keys = state.HashKeys(vector.EncodeKeys(columns[1:], n))
				for i := range in.words {
					in.words[i] %= 7 // hashes that collide
				}
			}
			return in
		}
		var (
			x index
			s search
		)
		for range 300 {
			switch n := len(x.blocks); {
			case n > 0 && r.IntN(10) == 0:
				x.drop(1 + r.IntN(n))
			case n > 0 && r.IntN(5) == 0:
				x.pop()
			default:
				x.push(&block{input: randomInput()})
			}
			if x.rows == 0 || r.IntN(2) == 0 {
				continue
			}
			if x.linked == 0 && x.end < math.MaxUint32-100 && r.IntN(2) == 0 {
				x.end = math.MaxUint32 - 100 // the numbers are about to run out
			}
			x.prepare()
			in, within := randomInput(), []reach{unlimited, {3, 5}}[r.IntN(2)]
			var got, want []string
			for from := 0; from < in.Len; {
				if from = s.run(&x, in, vector.Sequence(in.Len), from, within, 1+r.IntN(30)); len(s.hits) == 0 {
					continue
				}
				for i, number := range s.locate(&x, s.hits).column(0).Ints() {
					got = append(got, fmt.Sprint(s.indexes[i], number))
				}
			}
			for row, key := range in.Columns[1].Ints() {
				for _, b := range x.blocks {
					for at, other := range b.Columns[1].Ints() {
						if later := b.times[at] - in.times[row]; other == key && -within.before <= later && later <= within.after {
							want = append(want, fmt.Sprint(row, b.Columns[0].Ints()[at]))
						}
					}
				}
			}
			slices.Sort(got)
			if slices.Sort(want); !slices.Equal(got, want) {
				t.Fatalf("seed %d: got %q, want %q", seed, got, want)
			}
		}
	}
}
