package operator

import "github.com/streamsql/streamsql/internal/vector"

// Tee is the operator that gives its input to several others.
type Tee struct{ uses []teeOutput }

type teeOutput struct {
	Output
	columns []int
}

// Add gives some of the columns to one more operator.
func (t *Tee) Add(out Output, columns []int) { t.uses = append(t.uses, teeOutput{out, columns}) }

// Push implements Operator.
func (t *Tee) Push(w *Worker, b *vector.Batch) {
	for _, use := range t.uses {
		use.Begin(w, b)
		use.Emit(w, b.Pick(use.columns))
	}
}

// Finish implements Operator.
func (t *Tee) Finish(s *Step, p Progress) {
	for _, use := range t.uses {
		use.Next.Finish(s, p.Pick(use.columns))
	}
}
