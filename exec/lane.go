package exec

import (
	"slices"
	"time"
)

// lane is the flows that share their steps: what SQL calls a pipeline.
//
// Each lane has a goroutine, but they take turns at everything except the work on rows,
// which a flow does aside. So queues, frontiers and jobs need no locks of their own, and
// all that a lane can meet of another's step is one flow that is running.
type lane struct {
	*Pipeline
	name  string
	woken chan struct{}

	// members are its flows. They are replaced, never changed, since a step may be going
	// through them.
	members  []*Flow
	groups   []*group
	meetings meetings
	// controller sizes the steps, but for the part of the flows that yield, which has spareCosts.
	// Busy is how long the others took in the latest.
	controller controller
	spareCosts costs
	busy       time.Duration
	// epoch counts its steps, began is when the latest did, and took how long that was.
	epoch uint64
	began time.Time
	took  time.Duration
	// rested is when it began to wait for other lanes, so that a checkpoint can be cut.
	rested time.Time
	// freed is the end of the latest step that had rows.
	freed time.Time
}

func newLane(p *Pipeline, name string) *lane {
	return &lane{Pipeline: p, name: name, woken: make(chan struct{}, 1)}
}

// laneOf makes a lane if there is none of the name.
func (p *Pipeline) laneOf(name string) *lane {
	lanes := *p.lanes.Load()
	if i := slices.IndexFunc(lanes, func(l *lane) bool { return l.name == name }); i >= 0 {
		return lanes[i]
	}
	l := newLane(p, name)
	if p.lanes.Store(new(append(slices.Clip(lanes), l))); p.life != nil {
		p.stepping.Go(l.run)
	}
	return l
}

func (l *lane) run() {
	timer := time.NewTimer(time.Hour)
	defer timer.Stop()
	for l.life.Err() == nil {
		s, over := l.takeTurn()
		if over {
			return
		} else if s.more {
			continue
		}
		if timer.Stop(); s.retry > 0 {
			timer.Reset(s.retry)
		}
		select {
		case <-l.woken:
		case <-timer.C:
		case <-l.life.Done():
		}
	}
}

// takeTurn takes a step and does what follows one. A named lane is over once it is empty.
func (l *lane) takeTurn() (s *stepState, over bool) {
	l.turn.Lock()
	defer l.turn.Unlock()
	if l.name != "" && len(l.members) == 0 {
		l.lanes.Store(new(slices.DeleteFunc(slices.Clone(*l.lanes.Load()), func(o *lane) bool { return o == l })))
		l.wake() // another runs the jobs
		return nil, true
	}
	l.takeJobs()
	if s = (&stepState{retry: l.checkpointPause()}); s.retry == 0 {
		s = l.step()
		if l.took = time.Since(l.began); s.byOthers.rows+s.byYielding.rows > 0 {
			l.freed = l.began.Add(l.took)
		}
	}
	if l.upkeep(); l.runJobs() {
		l.wake()
	}
	return s, false
}

// checkpointPause returns how long to wait before the next step, for the sake of a checkpoint that
// needs all lanes between steps at once. The lane with the longer steps waits for the others,
// and no longer than one of its own, unless memory has run out.
func (l *lane) checkpointPause() time.Duration {
	if !l.checkpoints.due {
		l.rested = time.Time{}
		return 0
	}
	if l.checkpoints.urgent {
		return tidyingInterval
	}
	if slices.ContainsFunc(l.flows, func(f *Flow) bool { return f.running && f.lane.began.Before(l.began) }) {
		return 0
	}
	if l.rested.IsZero() {
		l.rested = time.Now()
	}
	return max(0, max(l.took, l.budget().Step)-time.Since(l.rested))
}

// aside lets other lanes have the turn while the flow works on what is only its own.
func (f *Flow) aside(work func()) {
	f.running = true
	f.pipeline.turn.Unlock()
	defer func() {
		f.pipeline.turn.Lock()
		if f.running = false; f.afterRun != nil {
			f.afterRun()
			f.afterRun = nil
		}
	}()
	work()
}

// whenIdle does something at once or, if the flow is running, after that.
func (f *Flow) whenIdle(do func()) {
	if before := f.afterRun; !f.running {
		do()
	} else if f.afterRun = do; before != nil {
		f.afterRun = func() { before(); do() }
	}
}

func isRunning(f *Flow) bool { return f != nil && f.running }
