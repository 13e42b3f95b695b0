package exec

import "time"

// costs fits time = fixed + rows*perRow to recent steps by least squares, in which each step
// counts less than the one after it.
type costs struct {
	// The weighted sums of 1, rows, time, rows² and rows*time, in nanoseconds.
	weight, rows, time, rowsSquared, product float64
	// largest is the size of the largest recent step.
	largest float64
	// surprised says that the latest step took far longer than the model had it.
	surprised bool
}

const (
	forgetting   = 0.9
	smallestStep = 16
	firstStep    = 1024
	largestStep  = 1 << 20
	// growth bounds how far beyond what it has measured the model is trusted.
	growth = 4
	// surprise is how many times its predicted time a step has to take to be doubted.
	surprise = 3
)

// observe takes one slow step for a pause of the process, after which the rows that have piled
// up need large steps more than ever. After two it takes the past to be out of date.
func (c *costs) observe(rows int, took time.Duration) {
	x, y, kept := float64(rows), float64(took), forgetting
	fixed, perRow := c.model()
	switch most := surprise * (fixed + x*perRow); {
	case c.weight == 0 || y <= most:
		c.surprised = false
	case c.surprised:
		c.surprised, kept = false, 0
	default:
		c.surprised, y = true, most
	}
	c.weight = kept*c.weight + 1
	c.rows = kept*c.rows + x
	c.time = kept*c.time + y
	c.rowsSquared = kept*c.rowsSquared + x*x
	c.product = kept*c.product + x*y
	c.largest = max(kept*c.largest, x)
}

// model returns the fitted costs.
func (c *costs) model() (fixed, perRow float64) {
	if c.weight == 0 {
		return 0, 0
	}
	meanRows, meanTime := c.rows/c.weight, c.time/c.weight
	// Steps of about one size cannot tell the two costs apart, and noise can make
	// either negative. Charging all to the rows then errs toward small steps.
	if variance := c.rowsSquared/c.weight - meanRows*meanRows; variance > 0.01*meanRows*meanRows {
		perRow = (c.product/c.weight - meanRows*meanTime) / variance
		if fixed = meanTime - perRow*meanRows; fixed >= 0 && perRow > 0 {
			return fixed, perRow
		}
	}
	return 0, c.product / c.rowsSquared
}

// rowsIn returns how many rows a step of some length can have. They get a quarter of it even if
// the fixed cost leaves less, since fewer would hardly shorten the step.
func (c *costs) rowsIn(allowed time.Duration) int {
	fixed, perRow := c.model()
	forRows := max(float64(allowed)-fixed, float64(allowed)/4)
	if trusted := c.trusted(); forRows >= perRow*float64(trusted) {
		return trusted
	}
	return max(smallestStep, int(forRows/perRow))
}

// trusted returns the most rows for which the model is.
func (c *costs) trusted() int { return int(min(largestStep, max(firstStep, growth*c.largest))) }
