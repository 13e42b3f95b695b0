// Package operator defines how batches move through a running query, and holds
// the operators that keep nothing by key.
//
// A step pushes its input through a chain of operators on all workers at once, and
// then finishes the operators in order. Rows never wait in a queue between
// operators beyond the step that brought them.
//
// It is a stage of the engine, not a supported API.
package operator

import (
	"github.com/streamsql/streamsql/internal/vector"
)

// Operator is one stage of a running query. It passes its output to the next.
type Operator interface {
	// Push takes some of a step's input. Different workers call it at once.
	Push(w *Worker, b *vector.Batch)
	// Finish follows the step's last Push. The operator pushes on what it held
	// back, and then finishes the next one. An operator with several inputs has an
	// Operator for each, and does so once all of them are finished.
	Finish(s *Step, p Progress)
}

// Output is an operator's link to the next.
type Output struct {
	Stats *Stats
	Next  Operator
}

// Begin counts a batch as input, and the time from now on as the operator's.
func (o Output) Begin(w *Worker, b *vector.Batch) { w.Charge(o.Stats).RowsIn += int64(b.Rows()) }

// Emit pushes a batch to the next operator, a vector of rows at a time.
func (o Output) Emit(w *Worker, b *vector.Batch) {
	w.Heed()
	n := b.Rows()
	o.Stats.Workers[w.ID].RowsOut += int64(n)
	for from := 0; from < n; from += w.VectorRows {
		o.Next.Push(w, b.Slice(from, min(n, from+w.VectorRows)))
	}
	w.Charge(o.Stats)
}
