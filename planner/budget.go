package planner

import (
	"fmt"
	"time"
)

// Budget divides a latency target among the places where a row spends its time on
// the way from a source to a result.
type Budget struct {
	Target time.Duration
	// SourceWait is how long a row may wait for others to fill a step.
	SourceWait time.Duration
	// Queue is how long it may wait for the step before its own.
	Queue time.Duration
	// Step is how long the operators may take for all rows of a step.
	Step         time.Duration
	Commit, Sink time.Duration
}

// NewBudget divides a target. A row that just misses a step waits for all of it,
// so the queue gets as much as the step.
func NewBudget(target time.Duration) Budget {
	tenth := target / 10
	return Budget{Target: target, SourceWait: 2 * tenth, Queue: 3 * tenth, Step: 3 * tenth, Commit: tenth, Sink: tenth}
}

// LongestStep is the most that steps may take while one follows another at once. Rows then
// gather during the step before theirs, so the source wait is not needed for that.
func (b Budget) LongestStep() time.Duration { return (b.SourceWait + b.Queue + b.Step) / 2 }

// String returns the budget as EXPLAIN shows it.
func (b Budget) String() string {
	return fmt.Sprintf("Latency budget: %s = source wait %s + queue %s + step %s + commit %s + sink %s",
		b.Target, b.SourceWait, b.Queue, b.Step, b.Commit, b.Sink)
}
