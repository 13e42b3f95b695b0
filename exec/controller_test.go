package exec

import (
	"math/rand/v2"
	"testing"
	"time"
)

// settle runs a controller on a simulated machine, with a tenth of noise, and
// returns the size that it comes to.
func settle(c *controller, fixed, perRow, budget time.Duration, behind bool) int {
	r, size := rand.New(rand.NewPCG(1, 1)), 0
	for step := range 200 {
		rows := c.size(budget, behind)
		if size = rows; step%3 == 0 {
			rows = 1 + r.IntN(rows) // the input does not always fill a step
		}
		c.observe(rows, time.Duration(float64(fixed+perRow*time.Duration(rows))*(0.95+0.1*r.Float64())))
	}
	return size
}

func expectNear(t *testing.T, got, want int) {
	t.Helper()
	if got < want*8/10 || got > want*12/10 {
		t.Errorf("steps have %d rows, want about %d", got, want)
	}
}

func TestStepsFitTheBudget(t *testing.T) {
	expectNear(t, settle(&controller{}, time.Millisecond, time.Microsecond, 3*time.Millisecond, false), 2000)
	expectNear(t, settle(&controller{}, time.Millisecond, time.Microsecond, 300*time.Millisecond, false), 299_000)
}

func TestStepsFollowAChangeInCost(t *testing.T) {
	c := &controller{}
	expectNear(t, settle(c, 0, 100*time.Nanosecond, 30*time.Millisecond, false), 300_000)
	expectNear(t, settle(c, 0, 10*time.Microsecond, 30*time.Millisecond, false), 3000)
	expectNear(t, settle(c, 0, time.Microsecond, 30*time.Millisecond, false), 30_000)
}

func TestBacklogTradesLatencyForThroughput(t *testing.T) {
	const fixed, perRow, budget = 5 * time.Millisecond, time.Microsecond, 3 * time.Millisecond
	if size := settle(&controller{}, fixed, perRow, budget, false); size > firstStep {
		t.Errorf("steps have %d rows, although none fits the budget", size)
	}
	// The fixed cost is to be a twentieth of the step.
	if size := settle(&controller{}, fixed, perRow, budget, true); size < 50_000 || size > 200_000 {
		t.Errorf("steps have %d rows, want about 95000", size)
	}
}

func TestStepsGrowOnlyAsFarAsMeasured(t *testing.T) {
	c := &controller{}
	c.observe(1000, time.Nanosecond)
	if size := c.size(time.Second, false); size != growth*1000 {
		t.Errorf("the step after one of 1000 rows has %d", size)
	}
}
