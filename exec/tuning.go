package exec

import "time"

// Tuning is how work is cut up. None of it changes an answer.
type Tuning struct {
	Workers int
	// VectorRows is the most rows that a kernel sees at once.
	VectorRows int
	// StepRows, if not zero, is the most rows in a step, whatever time they take.
	StepRows int
	// MinSample is how many rows an aggregate sees before it calls a key hot.
	MinSample int
	// Quiet, if not zero, is the time without rows after which an aggregate has no hot keys.
	Quiet time.Duration
}

// DefaultTuning returns the tuning for a number of workers. A vector's columns fit
// a core's first-level cache together.
func DefaultTuning(workers int) Tuning {
	return Tuning{Workers: workers, VectorRows: 1024, MinSample: 256, Quiet: 10 * time.Second}
}

// stepEntries follows the size of a vector, so that tests with small ones also spread little
// work over many steps.
func (t Tuning) stepEntries() int { return max(1, t.VectorRows*t.VectorRows/16) }
