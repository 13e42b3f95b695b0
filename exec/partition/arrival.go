package partition

import (
	"slices"

	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/exec/state"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/sql"
)

type arrival struct {
	operator.Output
	input *operator.Collector
	// sources has the input column that each output column copies, or -1.
	sources []int
	count   *int64
}

// NewArrival returns an operator that numbers rows. The workers have consecutive parts of a
// step's input, so a row's number is known once all of them have been pushed.
func NewArrival(n *planner.Arrival, out operator.Output, set *state.Set) operator.Operator {
	o := &arrival{Output: out, input: operator.NewCollector(len(out.Stats.Workers)), count: state.NewValue[int64](set, "arrivals", 0)}
	for column := range n.Input.Shape().Columns {
		o.sources = append(o.sources, column)
	}
	o.sources = append(o.sources, -1)
	return o
}

func (o *arrival) Push(w *operator.Worker, b *vector.Batch) { o.input.Push(w, b) }

func (o *arrival) Finish(s *operator.Step, p operator.Progress) {
	batches := o.input.Take()
	for i, b := range batches {
		b = operator.Unweighted(b)
		numbers := make([]int64, b.Len)
		for row := range numbers {
			numbers[row] = *o.count + int64(row)
		}
		*o.count += int64(b.Len)
		batches[i] = b.Replace(append(slices.Clip(b.Columns), vector.Of(sql.BigInt.Type(), numbers, nil)))
	}
	s.Feed(o.Output, batches)
	o.Next.Finish(s, p.Pick(o.sources))
}
