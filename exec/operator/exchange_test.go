package operator

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/streamsql/streamsql/internal/vector"
)

func randomHashes(r *rand.Rand, n int) []uint64 {
	hashes := make([]uint64, n)
	for i := range hashes {
		hashes[i] = r.Uint64()
	}
	return hashes
}

func TestExchangeDeliversEachRowToItsOwner(t *testing.T) {
	type row struct{ input, number int }
	r := rand.New(rand.NewPCG(1, 2))
	for _, workers := range []int{1, 2, 3, 64} {
		x, step := NewExchange[int](workers), NewStep(workers, 16)
		for range 20 {
			want, got, waiting := make([][]row, workers), make([][]row, workers), 0
			var later []func()
			keep := func(w *Worker) func(int, []int32) {
				return func(input int, rows []int32) {
					later = append(later, func() { // the lists must outlast the other workers' turns
						for _, number := range rows {
							got[w.ID] = append(got[w.ID], row{input, int(number)})
						}
					})
				}
			}
			for input := range r.IntN(100) {
				w, hashes := step.Workers[r.IntN(workers)], randomHashes(r, r.IntN(1<<r.IntN(12)))
				rows := slices.DeleteFunc(vector.Sequence(len(hashes)), func(int32) bool { return r.IntN(4) == 0 })
				for _, number := range rows {
					owner := Owner(hashes[number], workers)
					want[owner] = append(want[owner], row{input, int(number)})
				}
				own := x.Send(w, input, rows, hashes)
				keep(w)(input, own)
				waiting += len(rows) - len(own)
			}
			if x.Waiting() != waiting {
				t.Fatalf("%d workers: %d rows wait, want %d", workers, x.Waiting(), waiting)
			}
			for _, w := range step.Workers {
				x.Receive(w, keep(w))
			}
			for _, read := range later {
				read()
			}
			for id := range got {
				slices.SortStableFunc(got[id], func(a, b row) int { return a.input - b.input })
				if !slices.Equal(got[id], want[id]) {
					t.Fatalf("worker %d of %d got other rows than it owns", id, workers)
				}
			}
		}
	}
}

func TestDealKeepsOrderAndEvensOut(t *testing.T) {
	for _, workers := range []int{1, 2, 8, 64} {
		for _, sizes := range [][]int{{1}, {100}, {1000}, {1000, 3}, {10_000}, {100_000, 1}} {
			had, total := make([]Counters, workers), 0
			for step := 0; total < 1000*workers; step++ {
				rows, next := sizes[step%len(sizes)], 0
				d := newDeal(had, rows, 1024)
				for id := range had {
					if from, to := d.part(id); from < to {
						if from != next {
							t.Fatalf("%+v: worker %d starts at %d, want %d", d, id, from, next)
						}
						had[id].RowsIn, next = had[id].RowsIn+int64(to-from), to
					}
				}
				if total += rows; next != rows {
					t.Fatalf("%+v: the parts end at %d", d, next)
				}
			}
			for id := range had {
				if ratio := float64(had[id].RowsIn) * float64(workers) / float64(total); ratio > 1.2 {
					t.Errorf("steps of %v: worker %d of %d has %.2f times the mean", sizes, id, workers, ratio)
				}
			}
		}
	}
}
