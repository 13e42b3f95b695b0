package main

import (
	"context"

	"github.com/streamsql/streamsql/bench/internal/report"
)

// drainSizes has those among which the best is sought.
var drainSizes = []int{100, 10_000, 100_000, 1_000_000}

// drain returns how many events a second a size takes from a backlog that never ends.
func (s *suite) drain(ctx context.Context, batchRows int) (float64, error) {
	const flood = 200_000_000
	t := s.steady(usual, flood, 3)
	t.batchRows = batchRows
	r, err := t.run(ctx)
	if err != nil {
		return 0, err
	}
	return r.timeline.throughput(s.warmUp(), r.length()), nil
}

// drains returns the rate of each of drainSizes, and the best.
func (s *suite) drains(ctx context.Context) (rates []any, best float64, _ error) {
	for _, size := range drainSizes {
		rate, err := s.drain(ctx, size)
		if err != nil {
			return nil, 0, err
		}
		rates, best = append(rates, rate), max(best, rate)
	}
	return rates, max(best, 1), nil
}

// capacity compares the highest rate that keeps the usual target with what fixed sizes drain. What
// large steps gain depends on how many of their rows share a key, so it tries several numbers of keys.
func (s *suite) capacity(ctx context.Context) error {
	header := []string{"Keys"}
	for _, size := range drainSizes {
		header = append(header, "Drained, "+sizeName(size))
	}
	table := report.NewTable(append(header, "Held, adaptive", "Its p99, ms", "Checkpoints", "Of the best drained", "At least 90%")...)
	for _, keys := range []int64{max(1, s.keys/10), s.keys, min(mostKeys, 10*s.keys)} {
		s := *s
		s.keys = keys
		rates, best, err := s.drains(ctx)
		if err != nil {
			return err
		}
		row := append([]any{s.scaled(keys)}, rates...)
		held, err := s.highestHeld(ctx, best)
		if err != nil {
			return err
		} else if held == nil {
			table.Row(append(row, 0, "", "", "", report.Verdict(false))...)
			continue
		}
		rate := held.phases[0].rate
		table.Row(append(row, rate, latency(held.quantile(0.99)), held.checkpoints, report.Percent(rate/best), report.AtLeast(rate, 90.0/100*best))...)
	}
	s.print("Events a second, drained from a backlog and held within a target of %v:\n\n%s", usual, table)
	return nil
}

// highestHeld bisects the rates up to a fifth above a given one. It returns the run of the
// highest whose p99 was within the target, or nil.
func (s *suite) highestHeld(ctx context.Context, near float64) (held *run, _ error) {
	low, high := 0.0, 120.0 // percent
	for range 5 {
		percent := (low + high) / 2
		r, err := s.steady(usual, percent/100*near, 5).run(ctx)
		if err != nil {
			return nil, err
		}
		if r.quantile(0.99) <= usual {
			low, held = percent, r
		} else {
			high = percent
		}
	}
	return held, nil
}
