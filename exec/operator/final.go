package operator

import (
	"github.com/streamsql/streamsql/exec/result"
	"github.com/streamsql/streamsql/internal/vector"
)

// Final is the operator that turns changes into the rows that are left at their end.
type Final struct {
	Output
	input *Collector
	held  []*vector.Batch
	// netted is how many rows were held when they were last added up.
	netted, rows, bytes int
}

// NewFinal returns an operator that emits nothing until its input has ended.
func NewFinal(out Output) *Final {
	return &Final{Output: out, input: NewCollector(len(out.Stats.Workers))}
}

// Bytes returns about how much memory the rows that wait take.
func (o *Final) Bytes() int { return o.bytes }

// Push implements Operator.
func (o *Final) Push(w *Worker, b *vector.Batch) {
	o.Begin(w, b)
	o.input.Push(w, b)
}

// Finish implements Operator.
func (o *Final) Finish(s *Step, p Progress) {
	s.Serial(func(w *Worker) {
		w.Charge(o.Stats)
		for _, b := range o.input.Take() {
			o.hold(&vector.Batch{Columns: b.Columns, Len: b.Len, Weights: b.Weights})
		}
		if p.Ended || o.rows > 2*o.netted+w.VectorRows {
			o.net()
		}
		if !p.Ended {
			return
		}
		for _, b := range o.held {
			o.Emit(w, Unweighted(b))
		}
		o.held, o.rows, o.bytes = nil, 0, 0
	})
	o.Next.Finish(s, Progress{Ended: p.Ended})
}

func (o *Final) hold(b *vector.Batch) {
	o.held, o.rows, o.bytes = append(o.held, b), o.rows+b.Len, o.bytes+b.Size()
}

// net lets retractions cancel the rows that they take back.
func (o *Final) net() {
	changes := o.held
	o.held, o.rows, o.bytes = nil, 0, 0
	for _, b := range result.Consolidate(changes, nil) {
		o.hold(b)
	}
	o.netted = o.rows
}
