package exec

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/streamsql/streamsql/planner"
)

const ms = time.Millisecond

// machine says how long a step of some rows takes.
type machine func(rows int) time.Duration

func linear(fixed, perRow time.Duration) machine {
	return func(rows int) time.Duration { return fixed + perRow*time.Duration(rows) }
}

// grouping pays for each key that a step touches, so its rows get cheaper as steps grow.
func grouping(keys float64, perKey, perRow time.Duration) machine {
	return func(rows int) time.Duration {
		touched := keys * (1 - math.Exp(-float64(rows)/keys))
		return linear(50*time.Microsecond, perRow)(rows) + time.Duration(touched*float64(perKey))
	}
}

// capacity returns the rows a second of the largest steps.
func (m machine) capacity() float64 { return largestStep / m(largestStep).Seconds() }

// simulation is a lane on a simulated clock, whose rows arrive whatever it does.
type simulation struct {
	controller
	machine
	budget planner.Budget
	// Steps take up to noise more or less than they should, and once in pauseEvery the process stands still.
	noise             float64
	pause, pauseEvery time.Duration
	random            *rand.Rand

	now   time.Duration
	queue []burst
	// arrived is up to when rows are in the queue, and owed the fraction of one that is not.
	arrived time.Duration
	owed    float64
}

// burst is rows that arrive together.
type burst struct {
	at   time.Duration
	rows int
}

// stretch is what happened in some time.
type stretch struct {
	rows, late, changes int
	longestStep         time.Duration
}

func newSimulation(target time.Duration, m machine) *simulation {
	return &simulation{machine: m, budget: planner.NewBudget(target), noise: 0.1, random: rand.New(rand.NewPCG(1, 1))}
}

// offer runs steps for some time at a rate.
func (s *simulation) offer(rate float64, length time.Duration) (total stretch) {
	for end := s.now + length; s.now < end; {
		s.arrive(rate)
		wasBehind := s.behind
		if s.step(&total); s.behind != wasBehind {
			total.changes++
		}
	}
	return total
}

const simulatedTick = 250 * time.Microsecond

func (s *simulation) arrive(rate float64) {
	for ; s.arrived <= s.now; s.arrived += simulatedTick {
		if s.owed += rate * simulatedTick.Seconds(); s.owed >= 1 {
			s.queue, s.owed = append(s.queue, burst{s.arrived, int(s.owed)}), s.owed-math.Floor(s.owed)
		}
	}
}

func (s *simulation) step(total *stretch) {
	if len(s.queue) == 0 {
		s.noteIdle()
		s.now = s.arrived
		return
	}
	var taken []burst
	rows, most := 0, s.size(s.budget)
	for rows < most && len(s.queue) > 0 {
		b := burst{s.queue[0].at, min(s.queue[0].rows, most-rows)}
		if s.queue[0].rows -= b.rows; s.queue[0].rows == 0 {
			s.queue = s.queue[1:]
		}
		taken, rows = append(taken, b), rows+b.rows
	}
	took := time.Duration(float64(s.machine(rows)) * (1 + s.noise*(2*s.random.Float64()-1)))
	if s.pauseEvery > 0 && s.now/s.pauseEvery < (s.now+took)/s.pauseEvery {
		took += s.pause
	}
	s.observe(s.budget, rows, s.now-taken[0].at, took)
	s.now, total.rows, total.longestStep = s.now+took, total.rows+rows, max(total.longestStep, took)
	for _, b := range taken {
		if s.now-b.at > s.budget.Target-s.budget.Commit {
			total.late += b.rows
		}
	}
}

func (s stretch) expectOnTime(t *testing.T) {
	t.Helper()
	if s.rows == 0 || s.late > s.rows/100 || s.changes > 0 {
		t.Errorf("%d of %d rows were late, and the mode changed %d times", s.late, s.rows, s.changes)
	}
}

var machines = map[string]machine{
	"cheap rows": linear(20*time.Microsecond, 100),
	"dear rows":  linear(20*time.Microsecond, 100*time.Microsecond),
	"dear steps": linear(2*ms, 300),
	"many keys":  grouping(20_000, 150, 200),
}

// sustainable returns the highest rate at which steps that take all that waits stay within some time.
func (m machine) sustainable(step time.Duration) (rate float64) {
	for rows := 1; rows <= largestStep && m(rows) <= step; rows += 1 + rows/100 {
		rate = float64(rows) / m(rows).Seconds()
	}
	return rate
}

func eachCase(t *testing.T, test func(t *testing.T, s *simulation)) {
	for name, m := range machines {
		for _, target := range []time.Duration{10 * ms, 100 * ms, time.Second} {
			t.Run(fmt.Sprint(name, ",", target), func(t *testing.T) { test(t, newSimulation(target, m)) })
		}
	}
}

// easyRate is one that leaves a good part of the budget unused.
func (s *simulation) easyRate() float64 { return s.sustainable(s.budget.Step) / 2 }

func TestSteadyLoadsAreOnTime(t *testing.T) {
	eachCase(t, func(t *testing.T, s *simulation) {
		most := s.sustainable(s.budget.LongestStep())
		for _, load := range []float64{0.01, 0.1, 0.5, 0.8, 0.93} {
			s.offer(load*most, 10*s.budget.Target).expectOnTime(t)
			s.offer(load*most, 20*s.budget.Target).expectOnTime(t)
		}
	})
}

func TestUsualTargetHoldsNearCapacity(t *testing.T) {
	for name, m := range machines {
		t.Run(name, func(t *testing.T) {
			s := newSimulation(100*ms, m)
			s.offer(0.9*m.capacity(), time.Second)
			s.offer(0.9*m.capacity(), 20*time.Second).expectOnTime(t)
		})
	}
}

func TestNoiseAndPausesChangeNoMode(t *testing.T) {
	eachCase(t, func(t *testing.T, s *simulation) {
		s.noise, s.pause, s.pauseEvery = 0.3, s.budget.Step, 7*s.budget.Target
		s.offer(s.easyRate(), 10*s.budget.Target)
		s.offer(s.easyRate(), 50*s.budget.Target).expectOnTime(t)
	})
}

func TestOnePauseDoesNotShrinkSteps(t *testing.T) {
	s := newSimulation(10*ms, machines["cheap rows"])
	s.offer(100_000, time.Second)
	before := s.size(s.budget)
	s.observe(s.budget, 25, 0, 9*ms)
	if after := s.size(s.budget); after < before*9/10 {
		t.Errorf("steps went from %d rows to %d", before, after)
	}
}

func TestStepsFollowAChangeInCost(t *testing.T) {
	s := newSimulation(100*ms, nil)
	for _, perRow := range []time.Duration{100, 10_000, 1000, 30_000, 300} {
		s.machine = linear(100*time.Microsecond, perRow)
		s.offer(s.easyRate(), 2*time.Second)
		// A burst of twice what fits in a step has to be cut, and still be on time.
		s.queue = append(s.queue, burst{s.now, int(2 * s.budget.Step / perRow)})
		after := s.offer(0, time.Second)
		if after.expectOnTime(t); after.longestStep > s.budget.LongestStep()*11/10 || after.longestStep < s.budget.Step/2 {
			t.Errorf("at %v a row, the longest step took %v", perRow, after.longestStep)
		}
	}
}

func TestSpikeIsWorkedOffAtFullThroughput(t *testing.T) {
	eachCase(t, func(t *testing.T, s *simulation) {
		const spike = 5 * time.Second
		capacity, usual := s.capacity(), s.easyRate()
		s.offer(usual, time.Second).expectOnTime(t)
		if during := s.offer(2*capacity, spike); during.changes != 1 {
			t.Errorf("the mode changed %d times during the spike", during.changes)
		}
		began := s.now
		if after := s.offer(usual, spike); float64(after.rows) < 0.95*capacity*(s.now-began).Seconds() || after.changes > 0 {
			t.Errorf("it caught up at %d rows in %v, of %.0f a second, with %d changes of mode", after.rows, s.now-began, capacity, after.changes)
		}
		if rest := s.offer(usual, 2*spike); rest.changes != 1 || s.behind {
			t.Errorf("the mode changed %d times on the way back", rest.changes)
		}
		s.offer(usual, spike).expectOnTime(t)
	})
}

// Between what the target allows and capacity, rows are late, and the mode has to stay put.
func TestNoSteadyLoadOscillates(t *testing.T) {
	m := grouping(100_000, 300, 100)
	for load := 0.3; load < 1; load += 0.02 {
		s := newSimulation(100*ms, m)
		s.offer(load*m.capacity(), 3*time.Second)
		if all := s.offer(load*m.capacity(), 30*time.Second); all.changes > 1 || s.now-s.oldest() > time.Second {
			t.Errorf("at %.2f of capacity the mode changed %d times, and rows wait for %v", load, all.changes, s.now-s.oldest())
		}
	}
}

func (s *simulation) oldest() time.Duration {
	if len(s.queue) == 0 {
		return s.now
	}
	return s.queue[0].at
}

// Each step for a source that never says that it has caught up waits for as long as it may.
func TestWaitingForRowsDoesNotKeepUpThroughputMode(t *testing.T) {
	for _, target := range []time.Duration{10 * ms, 100 * ms, time.Second} {
		c, b := controller{}, planner.NewBudget(target)
		if c.observe(b, 100, 2*target, ms); c.patience(b, true) < target {
			t.Errorf("at %v, a source with a backlog gets %v to fill a step", target, c.patience(b, true))
		}
		for range timelySteps {
			c.observe(b, 100, c.patience(b, false)+ms, ms)
		}
		if c.behind {
			t.Errorf("at %v, a trickle is still in throughput mode", target)
		}
	}
}

func TestFixedCostBeyondTheBudget(t *testing.T) {
	s := newSimulation(10*ms, linear(50*ms, time.Microsecond))
	s.offer(900_000, 10*time.Second)
	if all := s.offer(900_000, 30*time.Second); all.changes > 0 || s.now-s.oldest() > time.Second {
		t.Errorf("the mode changed %d times, and rows wait for %v", all.changes, s.now-s.oldest())
	}
}

func TestStepsGrowOnlyAsFarAsMeasured(t *testing.T) {
	var c costs
	if c.observe(1000, time.Nanosecond); c.rowsIn(time.Second) != growth*1000 {
		t.Errorf("the step after one of 1000 rows has %d", c.rowsIn(time.Second))
	}
}
