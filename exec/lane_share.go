package exec

import (
	"slices"
	"time"

	"github.com/streamsql/streamsql/planner"
)

// share is a flow's place in the steps of its lane.
//
// A flow lags while it works off a history or a backlog, or closes more windows than fit in a
// step. That takes as long as it takes, and says nothing of the lane's load. So as long as
// other flows keep up, it yields to them: it gets the time that they leave of each step, its
// input may pile up rather than hold up theirs, and its waits do not count against the target.
type share struct {
	lags, yields bool
	// detained lasts from an unfinished step in which others waited until the flow has worked
	// off what has piled up since. See isDetained.
	detained bool
	// hurried says that a flow which keeps up waits for this one's part of the step.
	hurried bool
	// entries, if not zero, is how many of its state may come due in a step while others wait.
	entries int
}

// spent is what some flows have done in a step.
type spent struct {
	rows         int
	waited, took time.Duration
}

// shareOut finds which flows yield in the step, and how many rows either kind may take.
func (l *lane) shareOut(s *stepState) {
	current := 0
	for _, f := range l.members {
		if f.lags = f.isLagging(); f.isCurrent() {
			current++
		}
	}
	yielding := false
	for _, f := range l.members {
		f.yields = f.lags && current > 0
		f.hurried = f.isLive() && (current > 1 || current == 1 && !f.isCurrent())
		yielding = yielding || f.yields && f.isLive()
	}
	if !yielding {
		l.spareCosts = costs{} // the next to yield will have others
	}
	s.spare = l.spareTime(s.budget)
	s.rows, s.spareRows = l.controller.size(s.budget), l.spareCosts.rowsIn(s.spare)
}

// spareTime returns how much of a step is for the flows that yield.
func (l *lane) spareTime(b planner.Budget) time.Duration {
	const leastShare = 8
	if l.controller.behind {
		return b.Step // it may be what the others are waiting for
	}
	return max(b.Step-l.busy, b.Step/leastShare)
}

// observeStep tells the controller of a step.
func (l *lane) observeStep(s *stepState) {
	if by := s.byYielding; by.rows > 0 {
		l.spareCosts.observe(by.rows, by.took)
	}
	if l.busy = s.byOthers.took; s.byOthers.rows > 0 {
		l.controller.observe(s.budget, s.byOthers.rows, s.byOthers.waited, s.byOthers.took)
	} else if !slices.ContainsFunc(l.members, (*Flow).hasWork) {
		l.controller.noteIdle()
	}
}

// hasWork reports whether input that counts against the target is waiting for the flow.
func (f *Flow) hasWork() bool {
	return f.isLive() && !f.yields && (f.isBusy() || !f.hasRoom || slices.ContainsFunc(f.inputs, func(in *input) bool {
		return in.reading != nil && in.reading.isPressing()
	}))
}

// isLagging must have been asked of the flows that it reads.
func (f *Flow) isLagging() bool {
	f.detained = f.isDetained()
	return f.catchingUp || f.behind || f.unfinished || f.detained || slices.ContainsFunc(f.inputs, func(in *input) bool {
		up := in.upstream()
		return up != nil && up.lags && up.isLive() || in.reading != nil && in.reading.isBackfilling()
	})
}

// isDetained reports whether the flow is still detained. One that takes a step for each millisecond
// or number of its input would never gain on others that take all of theirs at once, so they
// have to wait while it works off the pile.
func (f *Flow) isDetained() bool {
	return f.detained && (f.unfinished || !f.inbox.isEmpty() && !f.needs.ReadsClock && !f.stepwise)
}

// isCurrent reports whether the flow takes new input as it comes.
func (f *Flow) isCurrent() bool { return f.isLive() && !f.lags && !f.readsOnlyViews() }

// noteWait records how long some input of the step had waited for a flow.
func (s *stepState) noteWait(f *Flow, waited time.Duration) {
	account := s.account(f)
	account.waited = max(account.waited, waited)
}

// account returns what the flow's part of the step counts toward.
func (s *stepState) account(f *Flow) *spent {
	if f.yields {
		return &s.byYielding
	}
	return &s.byOthers
}

// readsOnlyViews reports whether all of the flow's input is what views put out in the same step.
func (f *Flow) readsOnlyViews() bool {
	return !f.catchingUp && !f.behind && !slices.ContainsFunc(f.inputs, func(in *input) bool { return in.upstream() == nil })
}

// fanOut is how many times as many rows as a view a flow that follows it may take. A row often
// makes two changes, and the view has to wait for a reader that needs more than one step.
const fanOut = 4

// limit returns the most rows that the flow takes in a step.
func (f *Flow) limit(s *stepState) int {
	rows := s.rows
	if f.yields {
		rows = s.spareRows
	}
	switch {
	case f.Tuning.StepRows > 0:
		return f.Tuning.StepRows
	case !f.readsOnlyViews():
		return rows
	}
	for _, in := range f.inputs {
		if up := in.upstream(); up.readsOnlyViews() {
			rows = max(rows, up.stepRows/fanOut)
		} else {
			rows = max(rows, up.stepRows)
		}
	}
	return fanOut * rows
}

// advanceInShare is advance within the flow's share of the step.
func (f *Flow) advanceInShare(s *stepState) {
	if f.isLive() {
		f.dataflow.pace(f.hurried, f.entries)
	}
	began := time.Now()
	rows := f.advance(s)
	took, account := time.Since(began), s.account(f)
	if f.readsOnlyViews() {
		rows = (rows + fanOut - 1) / fanOut
	}
	if f.hurried && f.unfinished {
		f.detained, f.entries = true, f.dataflow.entriesIn(s.spare, took)
		return // its time was not for rows
	}
	account.rows, account.took = max(account.rows, rows), account.took+took
}

// pace bounds how many entries come due in a step, if others wait for it.
func (d *dataflow) pace(hurried bool, entries int) {
	d.state.StepEntries, d.state.Paced = d.tuning.stepEntries(), hurried
	if hurried && entries > 0 {
		d.state.StepEntries = min(d.state.StepEntries, entries)
	}
}

// entriesIn returns how many entries fit in some time, going by the time of the latest step.
func (d *dataflow) entriesIn(allowed, took time.Duration) int {
	ratio := min(2, float64(allowed)/float64(max(took, 1)))
	return max(int(float64(d.state.StepEntries)*ratio), d.tuning.VectorRows)
}

// heldBound returns how many bytes of output the flow holds back before it passes on a fragment.
// They are sorted in one go, which must not take long while others wait.
func (f *Flow) heldBound() int {
	const sortedPerSecond, least = 32 << 20, 64 << 10
	bound := f.pipeline.memory.queueBytes(maxHeldBytes)
	if f.hurried && f.unfinished {
		return min(bound, max(least, int(f.lane.budget().Step.Seconds()*sortedPerSecond)))
	}
	return bound
}
