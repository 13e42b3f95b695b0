package operator

import (
	"slices"

	"github.com/streamsql/streamsql/internal/expr"
	"github.com/streamsql/streamsql/internal/vector"
)

type repeat struct {
	Output
	times *Programs
}

// NewRepeat returns an operator that gives each row a number of times. That must never
// fail, nor be negative or NULL.
func NewRepeat(out Output, times *expr.Expr) Operator {
	return &repeat{Output: out, times: NewPrograms(len(out.Stats.Workers), times)}
}

func (r *repeat) Push(w *Worker, b *vector.Batch) {
	r.Begin(w, b)
	out := *b.Dense()
	weights, kept := slices.Clone(r.times.Run(w, b).Columns[0].Ints()), make([]int32, 0, out.Len)
	for row := range weights {
		if weights[row] *= out.Weight(row); weights[row] != 0 {
			kept = append(kept, int32(row))
		}
	}
	out.Weights = weights
	r.Emit(w, out.Select(kept))
}

func (r *repeat) Finish(s *Step, p Progress) { r.Next.Finish(s, p) }
