package monitor

import (
	"math"
	"time"
)

// Rate measures one over the last few seconds.
type Rate struct {
	// sum is of the amounts up to the time at, each faded by its age.
	sum float64
	at  time.Time
}

// rateMemory is the age at which an amount has faded to 1/e of itself.
const rateMemory = 3 * time.Second

// Add notes an amount. Those that come close together fade as one.
func (r *Rate) Add(amount int64, now time.Time) {
	if now.Sub(r.at) > rateMemory/100 {
		r.sum, r.at = r.faded(now), now
	}
	r.sum += float64(amount)
}

func (r *Rate) faded(now time.Time) float64 {
	return r.sum * math.Exp(-now.Sub(r.at).Seconds()/rateMemory.Seconds())
}

// PerSecond returns the rate.
func (r *Rate) PerSecond(now time.Time) float64 {
	return math.Round(r.faded(now) / rateMemory.Seconds())
}
