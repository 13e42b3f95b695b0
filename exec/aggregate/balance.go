package aggregate

import (
	"math"

	"github.com/streamsql/streamsql/exec/operator"
)

// balance knows how many rows and partials each owner has had lately. Unlike the sketch it
// is exact, and includes the current step.
type balance struct {
	// owners are the counters of their stage, and faded the part of each that is forgotten.
	owners []operator.Counters
	faded  []float64
	// loads and crowded are scratch.
	loads   []float64
	crowded []int
}

const (
	// tolerance is how far above the mean an owner's load may be.
	tolerance = 0.12
	// Loads fade by a part in each step, down to a mean at which chance is well within the tolerance.
	fading, steadyLoad = 1.0 / 16, 4096
)

func newBalance(owners *operator.Stats) *balance {
	n := len(owners.Workers)
	return &balance{owners: owners.Workers, faded: make([]float64, n), loads: make([]float64, n)}
}

// past returns the load that each owner has already taken, in a slice that the next call reuses.
func (b *balance) past() []float64 {
	for id := range b.loads {
		b.loads[id] = float64(b.owners[id].RowsIn) - b.faded[id]
	}
	return b.loads
}

// overloaded returns the owners whose loads are too large, in a slice that the next call reuses.
func (b *balance) overloaded(loads []float64) []int {
	mean := meanOf(loads)
	limit := mean + max(tolerance*mean, 2*math.Sqrt(mean))
	b.crowded = b.crowded[:0]
	for id, load := range loads {
		if load > limit {
			b.crowded = append(b.crowded, id)
		}
	}
	return b.crowded
}

// fade follows a step that had rows.
func (b *balance) fade() {
	if loads := b.past(); meanOf(loads) > steadyLoad {
		for id, load := range loads {
			b.faded[id] += fading * load
		}
	}
}

func meanOf(loads []float64) (mean float64) {
	for _, load := range loads {
		mean += load
	}
	return mean / float64(len(loads))
}
