package exec

import (
	"time"

	"github.com/streamsql/streamsql/planner"
)

// controller decides how long a lane's steps may take, and so how many rows they get. It reads
// no clock: all that it knows of time is what it is told of each step.
type controller struct {
	costs costs
	// behind is throughput mode. It begins when input has waited for longer than the whole
	// target, and ends after some steps in a row were well within that. Between the two it
	// stays as it is, so that no steady load makes it go back and forth.
	behind bool
	timely int
	// These are of the latest step.
	waited, took time.Duration
}

const (
	// timelySteps is how many end throughput mode.
	timelySteps = 3
	// throughputStep is long enough to spread the cost of most steps, and short enough for those
	// who wait for the end of one.
	throughputStep = 250 * time.Millisecond
	// overhead is the share of a step that its fixed cost may have in throughput mode.
	overhead = 0.05
)

// observe notes a step, whose oldest row had waited for some time when it began.
func (c *controller) observe(b planner.Budget, rows int, waited, took time.Duration) {
	c.costs.observe(rows, took)
	if c.timely++; waited+took > b.Step+b.LongestStep() {
		c.timely = 0
	}
	c.behind = waited > b.Target || c.behind && c.timely < timelySteps
	c.waited, c.took = waited, took
}

// noteIdle notes that no input is left.
func (c *controller) noteIdle() { c.behind, c.waited, c.took = false, 0, 0 }

// allowance returns how long the next step may take.
//
// A step has to take what came during the one before, or the queue grows. So while they follow
// each other closely it may be a little longer than that one was, up to the longest at which a
// row that sits through two is on time. If rows wait longer than that, such steps do not keep up,
// and larger ones may.
func (c *controller) allowance(b planner.Budget) time.Duration {
	if c.behind {
		return max(b.Target, throughputStep)
	}
	return max(b.Step, min(c.took+c.took/4, b.LongestStep()), c.waited)
}

// size returns how many rows the next step may have.
func (c *controller) size(b planner.Budget) int { return c.costs.rowsIn(c.length(b)) }

// length is allowance, with the time that spreads a large fixed cost.
func (c *controller) length(b planner.Budget) time.Duration {
	allowed := c.allowance(b)
	if fixed, _ := c.costs.model(); c.behind {
		allowed = max(allowed, time.Duration(fixed/overhead))
	}
	return allowed
}

// patience returns how long rows may wait for more that are on their way. A long wait makes them
// late, which keeps up throughput mode, so it is only for a source that is known to have more.
func (c *controller) patience(b planner.Budget, partial bool) time.Duration {
	if c.behind && partial {
		return c.allowance(b)
	}
	return b.SourceWait
}
