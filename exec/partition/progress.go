package partition

import (
	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/exec/state"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/window"
)

// NewTables adds a table to a set, whose keys are partitions.
func NewTables(set *state.Set, workers int) *state.Tables {
	return set.NewTables(state.TableConfig{Name: "partitions", Workers: workers, Owner: func(key []byte) int {
		return operator.Owner(state.Hash(key), workers)
	}})
}

// Pacer spreads what falls due over steps, and holds the output's progress back meanwhile.
type Pacer struct {
	set    *state.Set
	tables *state.Tables
	next   operator.Operator
	// reported has the last watermark of each output column, or nil for one without.
	reported []*int64
}

// NewPacer returns the pacer of an operator. The output's columns that have a time must be
// in the same places in the input.
func NewPacer(set *state.Set, tables *state.Tables, output planner.Shape, next operator.Operator) *Pacer {
	p := &Pacer{set: set, tables: tables, next: next, reported: make([]*int64, len(output.Columns))}
	for i, c := range output.Columns {
		if c.Time.Kind != planner.NoTime {
			p.reported[i] = state.NewValue(set, "watermark", window.Beginning)
		}
	}
	return p
}

// Effort is how many more entries may come due for a worker in this step.
type Effort int

// Drain hands out what is due. It returns false if the effort is spent before all of it.
func (e *Effort) Drain(timers *state.Timers, now int64, handle func(due []int32)) bool {
	for timers.IsDue(now) {
		if *e <= 0 {
			return false
		}
		due := timers.Due(now)
		*e -= Effort(len(due))
		handle(due)
	}
	return true
}

// Expire is Drain for times to live.
func (e *Effort) Expire(expiry *state.Expiry, now int64, handle func(lapsed []int32)) bool {
	for expiry.IsDue(now) {
		if *e <= 0 {
			return false
		}
		lapsed, looked := expiry.Due(now)
		*e -= Effort(looked)
		handle(lapsed)
	}
	return true
}

// Finish lets each worker see to what is due, unless the step's input is incomplete, and
// finishes the next operator. The progress counts once advance has returned true for all.
// It is told about how many rows that is.
func (p *Pacer) Finish(s *operator.Step, progress operator.Progress, rows int, advance func(*operator.Worker, *Effort) bool) {
	if !s.Incomplete {
		done := make([]bool, len(s.Workers))
		s.Parallel(rows, func(w *operator.Worker) {
			effort := Effort(p.set.Allowance(len(s.Workers)))
			done[w.ID] = advance(w, &effort)
		})
		for _, isDone := range done {
			s.Unfinished, s.Incomplete = s.Unfinished || !isDone, s.Incomplete || !isDone
		}
	}
	out := operator.Progress{Ended: progress.Ended && !s.Incomplete, Watermarks: vector.Filled(len(p.reported), window.Beginning)}
	for i, reported := range p.reported {
		if reported == nil {
			continue
		}
		if !s.Incomplete {
			*reported = max(*reported, progress.At(i))
		}
		out.Watermarks[i] = *reported
	}
	if out.Ended {
		p.tables.Clear()
	}
	p.next.Finish(s, out)
}
