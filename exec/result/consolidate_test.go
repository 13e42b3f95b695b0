package result

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/streamsql/streamsql/internal/vector"
)

// flat returns each row's columns and weight.
func flat(batches []*vector.Batch) (rows [][3]int64) {
	for _, b := range batches {
		for row := range b.Len {
			rows = append(rows, [3]int64{b.Columns[0].Ints()[row], b.Columns[1].Ints()[row], b.Weight(row)})
		}
	}
	return rows
}

func backward(tasks int, do func(int)) {
	for task := tasks - 1; task >= 0; task-- {
		do(task)
	}
}

func TestConsolidateAgreesWithStoredRuns(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for _, n := range []int{1, 2, 50, 2 * segmentRows} {
		for _, order := range [][]int{nil, {1}} {
			var changes []*vector.Batch
			for range 3 {
				values, keys, weights := make([]int64, n), make([]int64, n), make([]int64, n)
				for row := range n {
					values[row], keys[row], weights[row] = r.Int64N(int64(n)), r.Int64N(3), []int64{-1, 1, 1, 2}[r.IntN(4)]
				}
				changes = append(changes, batch(values, keys, weights)...)
			}
			c, got := newCodec(twoInts, order), ConsolidateOn(backward, changes, order)
			if !slices.Equal(flat(got), flat(c.decodeBySign(c.sort(changes)))) {
				t.Errorf("%d rows by %v differ", n, order)
			}
			for _, b := range got {
				if b.Len == 0 || b.Weight(0) > 0 != (b.Weight(b.Len-1) > 0) {
					t.Errorf("a batch of %d rows has the weights %v", b.Len, b.Weights)
				}
			}
		}
	}
}

func TestConsolidateKeepsWatermarks(t *testing.T) {
	marked := batch([]int64{3, 0, 1}, []int64{0, 0, 0}, nil)[0]
	marked.Watermarks, marked.Selected = []int64{30, 0, 10}, []int32{0, 2}
	got := Consolidate(append(batch([]int64{2}, []int64{0}, nil), marked), nil)
	if len(got) != 1 || !slices.Equal(got[0].Columns[0].Ints(), []int64{1, 2, 3}) || !slices.Equal(got[0].Watermarks, []int64{10, math.MinInt64, 30}) {
		t.Errorf("got %v with the watermarks %v", flat(got), got[0].Watermarks)
	}
}
