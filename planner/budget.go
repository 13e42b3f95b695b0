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

// Warnings returns what the maker of a continuous query should know of its costs.
func (p *Plan) Warnings(b Budget) []string {
	var warnings []string
	hasTTL := false
	walk(p.Root, func(n Node) {
		if _, ok := n.(*Temporal); !ok {
			hasTTL = hasTTL || traitsOf(n).Expires
		}
		if n, ok := n.(interface{ warnings(Budget) []string }); ok {
			warnings = append(warnings, n.warnings(b)...)
		}
	})
	if p.options.StateTTL > 0 && !hasTTL {
		warnings = append(warnings,
			"state_ttl has no effect: it applies only to append-only input of a GROUP BY with keys or of a join, where no watermark frees it")
	}
	return warnings
}
