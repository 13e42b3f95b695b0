package exec

import "time"

// controller sizes steps. It fits time = fixed + rows*perRow to recent steps by
// least squares, in which each step counts less than the one after it.
type controller struct {
	// The weighted sums of 1, rows, time, rows² and rows*time, in seconds.
	weight, rows, time, rowsSquared, product float64
	// largest is the size of the largest step so far.
	largest int
}

const (
	forgetting   = 0.95
	smallestStep = 16
	firstStep    = 1024
	largestStep  = 1 << 20
	// growth bounds how far beyond what it has measured the model is trusted.
	growth = 4
	// overhead is the share of a step that its fixed cost may have in throughput mode.
	overhead = 0.05
)

func (c *controller) observe(rows int, took time.Duration) {
	x, y := float64(rows), took.Seconds()
	c.weight = forgetting*c.weight + 1
	c.rows = forgetting*c.rows + x
	c.time = forgetting*c.time + y
	c.rowsSquared = forgetting*c.rowsSquared + x*x
	c.product = forgetting*c.product + x*y
	c.largest = max(c.largest, rows)
}

// model returns the fitted costs, in seconds.
func (c *controller) model() (fixed, perRow float64) {
	meanRows, meanTime := c.rows/c.weight, c.time/c.weight
	// Steps of about one size cannot tell the two costs apart, and noise can make
	// either negative. Charging all to the rows then errs toward small steps.
	if variance := c.rowsSquared/c.weight - meanRows*meanRows; variance > 0.01*meanRows*meanRows {
		perRow = (c.product/c.weight - meanRows*meanTime) / variance
		if fixed = meanTime - perRow*meanRows; fixed >= 0 && perRow > 0 {
			return fixed, perRow
		}
	}
	return 0, meanTime / meanRows
}

// size returns how many rows the next step may have. When rows are waiting longer
// than the target allows anyway, a step is made large enough to be efficient even
// if that breaks its budget.
func (c *controller) size(budget time.Duration, behind bool) int {
	if c.rows == 0 {
		return firstStep
	}
	fixed, perRow := c.model()
	seconds := budget.Seconds() - fixed
	if behind {
		seconds = max(seconds, fixed/overhead-fixed)
	}
	trusted := min(largestStep, max(firstStep, growth*c.largest))
	if seconds >= perRow*float64(trusted) {
		return trusted
	}
	return max(smallestStep, int(seconds/perRow))
}
