package operator

import (
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/planner"
)

// Sort is the operator for ORDER BY.
type Sort struct {
	Output
	node        *planner.Sort
	input       *Collector
	held        []*vector.Batch
	rows, bytes int
}

// NewSort returns an operator that emits its input in order once that has ended.
// Rows that tie stay in the order in which they came.
func NewSort(out Output, n *planner.Sort) *Sort {
	return &Sort{Output: out, node: n, input: NewCollector(len(out.Stats.Workers))}
}

// Bytes returns about how much memory the rows that wait take.
func (o *Sort) Bytes() int { return o.bytes }

// Push implements Operator.
func (o *Sort) Push(w *Worker, b *vector.Batch) {
	o.Begin(w, b)
	o.input.Push(w, b)
}

// Finish implements Operator.
func (o *Sort) Finish(s *Step, p Progress) {
	s.Serial(func(w *Worker) {
		w.Charge(o.Stats)
		for _, b := range o.input.Take() {
			// An origin would keep its whole chunk alive.
			o.held, o.rows = append(o.held, &vector.Batch{Columns: b.Columns, Len: b.Len, Weights: b.Weights}), o.rows+b.Len
			o.bytes += b.Size()
		}
		keep := o.node.Keep
		if o.rows == 0 || !p.Ended && (keep == planner.Unlimited || int64(o.rows)/2 <= keep) {
			return
		}
		all := vector.ConcatBatches(o.held)
		order := vector.EncodeSortKeys(all.Pick(o.node.Columns).Columns, o.node.Orders, all.Len).SortedRowsHeeding(w.Heed)
		if keep != planner.Unlimited && keep < int64(len(order)) {
			order = order[:keep]
		}
		o.held, o.rows = []*vector.Batch{all.Take(order)}, len(order)
		if o.bytes = o.held[0].Size(); p.Ended {
			o.Emit(w, o.held[0])
			o.held, o.rows, o.bytes = nil, 0, 0
		}
	})
	o.Next.Finish(s, Progress{Ended: p.Ended})
}
