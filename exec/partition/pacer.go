package partition

import (
	"slices"

	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/exec/state"
	"github.com/streamsql/streamsql/planner"
)

// Pacer spreads what falls due over steps, and holds the output's progress back meanwhile.
type Pacer struct {
	set    *state.Set
	tables *state.Tables
	next   operator.Operator
	held   *operator.HeldProgress
}

// NewPacer returns the pacer of an operator. The output's columns that have a time must be
// in the same places in the input.
func NewPacer(set *state.Set, tables *state.Tables, output planner.Shape, next operator.Operator) *Pacer {
	return &Pacer{set: set, tables: tables, next: next, held: operator.NewHeldProgress(set, output)}
}

// Finish lets each worker see to what is due, unless the step's input is incomplete, and
// finishes the next operator. The progress counts once advance has returned true for all.
// It is told about how many rows that is.
func (p *Pacer) Finish(s *operator.Step, progress operator.Progress, rows int, advance func(*operator.Worker, *state.Effort) bool) {
	if !s.Incomplete {
		done := make([]bool, len(s.Workers))
		s.Parallel(rows, func(w *operator.Worker) {
			effort := p.set.Effort(len(s.Workers))
			done[w.ID] = advance(w, &effort)
		})
		if slices.Contains(done, false) {
			s.Pause()
		}
	}
	if s.Incomplete {
		p.next.Finish(s, p.held.Get())
		return
	}
	if progress.Ended {
		p.tables.Clear()
	}
	p.next.Finish(s, p.held.Set(progress))
}
