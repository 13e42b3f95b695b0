//go:build linux

package main

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/streamsql/streamsql/bench/internal/report"
)

const (
	// leastShare is the target: how much of the loop's speed-up streamsql is to get.
	leastShare = 0.85
	// turnsPerEvent makes the loop take about as long as a quick query.
	turnsPerEvent = 40
)

// cores compares one core with two. What a second core is worth varies on a shared machine, so a
// loop that needs no memory is timed on as many threads right before each run.
func (s *suite) cores(ctx context.Context) error {
	if runtime.GOMAXPROCS(0) < 2 {
		return errors.New("this part needs two cores")
	}
	one, two := mode{cores: 1}, mode{cores: 2}
	if runtime.NumCPU() == 2 {
		two = mode{} // the same, and perhaps checked already
	}
	folder, err := s.checkedEvents(ctx, two)
	if err != nil {
		return err
	}
	if err := s.check(ctx, one, folder, s.queries); err != nil {
		return err
	}
	seconds, err := s.takeTurns(ctx, s.queries, s.loop(1), s.drainer(one, folder), s.loop(2), s.drainer(two, folder))
	if err != nil {
		return err
	}
	s.print("## From one core to two\n", s.size()+". "+answersChecked, speedUps(s.queries, seconds[1], seconds[3], seconds[0].over(seconds[2])))
	return nil
}

func speedUps(queries []query, one, two, ofLoop series) string {
	ours := one.over(two)
	shares := ours.over(ofLoop)
	table := tableOf(queries, []string{"Query", "One core, s", "Two, s", "Speed-up", "The loop's", "Share of it"}, one, two, ours, ofLoop, shares)
	table.Row(bold("geometric mean"), one.mean(), two.mean(), ours.mean(), ofLoop.mean(), bold(report.Number(shares.mean())))
	targets := newTargets()
	targets.Row("At least "+report.Number(leastShare)+" of the loop's speed-up, as the geometric mean", shares.mean(), report.AtLeast(shares.mean(), leastShare))
	return table.String() + "\n" + targets.String()
}

// spun keeps the compiler from dropping the loop.
var spun atomic.Uint64

// loop shares a fixed amount of arithmetic among some threads.
func (s *suite) loop(threads int) runner {
	return runner{s.runs, func(context.Context, query) (float64, error) {
		var all sync.WaitGroup
		began := time.Now()
		for range threads {
			all.Go(func() {
				x := uint64(1)
				for range turnsPerEvent * s.events / threads {
					x ^= x << 13
					x ^= x >> 7
					x ^= x << 17
				}
				spun.Add(x)
			})
		}
		all.Wait()
		return time.Since(began).Seconds(), nil
	}}
}
