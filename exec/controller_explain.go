package exec

import (
	"fmt"
	"time"

	"github.com/streamsql/streamsql/internal/monitor"
	"github.com/streamsql/streamsql/planner"
)

// sizing explains limit. It takes the lane's budget.
func (f *Flow) sizing(budget planner.Budget) monitor.Sizing {
	l, s := f.lane, monitor.Sizing{Rows: f.stepRows, Mode: "latency"}
	if l.controller.behind && f.isLive() && !f.yields && !f.isHeld() {
		s.Mode = "throughput"
	}
	switch {
	case f.Tuning.StepRows > 0:
		s.Mode, s.Reason = "fixed", "batch_rows says so"
	case !f.isLive():
		s.Reason = "it takes no more steps"
	case f.readsOnlyViews():
		s.Reason = "it takes what the views that it reads put out in a step"
	case f.yields:
		s.Reason = "it is catching up, in the time that others leave of each step; " + l.spareCosts.explain(l.spareTime(budget))
	case s.Mode == "throughput":
		s.Reason = "input has waited longer than the target, so steps are sized for throughput; " + l.controller.costs.explain(l.controller.length(budget))
	case budget.Target < f.Budget.Target:
		s.Reason = fmt.Sprintf("the tightest target in its pipeline is %s; %s", budget.Target, l.controller.costs.explain(l.controller.length(budget)))
	default:
		s.Reason = l.controller.costs.explain(l.controller.length(budget))
	}
	return s
}

// explain says what decides rowsIn.
func (c *costs) explain(allowed time.Duration) string {
	fixed, perRow := c.model()
	switch rows := c.rowsIn(allowed); {
	case c.weight == 0:
		return "no step has been measured yet"
	case rows == largestStep:
		return fmt.Sprintf("no step is larger, though more would fit in %s", monitor.Briefly(allowed))
	case rows == c.trusted():
		return fmt.Sprintf("more would fit in %s, but steps grow only as input fills them", monitor.Briefly(allowed))
	}
	model := fmt.Sprintf("%s for each row", monitor.Briefly(max(1, time.Duration(perRow))))
	if fixed > 0 {
		model += fmt.Sprintf(" and %s for the step", monitor.Briefly(time.Duration(fixed)))
	}
	return fmt.Sprintf("that fits in %s, at %s", monitor.Briefly(allowed), model)
}
