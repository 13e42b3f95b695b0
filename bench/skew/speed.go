package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"
	"time"

	"github.com/streamsql/streamsql/bench/internal/report"
)

// mostOverhead is the target for 'auto' over 'off' on even keys.
const mostOverhead = 1.03

// stored is rows for streams to hold, with the answers that have been worked out for them.
type stored struct {
	events  []event
	groups  [][]event
	answers map[string]digest
}

// newStored moves a moving key at each second of event time.
func newStored(d distribution, rows int) *stored {
	in := newInput(d)
	for phase := 0; len(in.events) < rows; phase++ {
		in.next(min(int(second/tick), rows-len(in.events)), phase)
	}
	return &stored{in.events, byKey(in.events), map[string]digest{}}
}

func (s *stored) answer(q query) digest {
	if _, ok := s.answers[q.name]; !ok {
		s.answers[q.name] = q.recompute(s.groups)
	}
	return s.answers[q.name]
}

// filled is a database whose stream holds some rows.
type filled struct {
	database
	*stored
}

// withFilled calls use with a database for each of the inputs.
func withFilled(ctx context.Context, workers int, inputs []*stored, use func([]filled) error) (err error) {
	var all []filled
	for _, in := range inputs {
		db, openErr := open(ctx, workers)
		if openErr != nil {
			return openErr
		}
		defer func() { err = errors.Join(err, db.Close()) }()
		if err := errors.Join(db.step(ctx, in.events), db.closeWindows(ctx)); err != nil {
			return err
		}
		all = append(all, filled{db, in})
	}
	return use(all)
}

// contender is a view to time.
type contender struct {
	filled
	salting string
	// times has the nanoseconds for a row in each round.
	times []float64
}

func (c *contender) run(ctx context.Context, q query) error {
	want := c.answer(q)
	runtime.GC()
	began := time.Now()
	if err := c.exec(ctx, q.create("v", `salting = '`+c.salting+`'`)+`; FLUSH`); err != nil {
		return err
	}
	c.times = append(c.times, float64(time.Since(began))/float64(len(c.events)))
	if err := c.check(ctx, "v", want); err != nil {
		return fmt.Errorf("%s: %w", q.name, err)
	}
	return c.exec(ctx, `DROP VIEW v`)
}

// race lets another contender go first in each round.
func race(ctx context.Context, q query, rounds int, contenders []contender) error {
	for round := range rounds {
		for i := range contenders {
			if err := contenders[(round+i)%len(contenders)].run(ctx, q); err != nil {
				return err
			}
		}
	}
	return nil
}

// over returns the ratio of two contenders' times in each round.
func (c *contender) over(other contender) (ratios []float64) {
	for round, took := range c.times {
		ratios = append(ratios, took/other.times[round])
	}
	return ratios
}

func (s suite) speed(ctx context.Context) error {
	s.say("**Speed.** Nanoseconds a row with `auto`, as the median of %d runs over %s rows. "+
		"The target is that no skewed input is slower than the even one.", s.rounds, report.Number(float64(s.rows)))
	header := []string{"Query", "Workers"}
	var inputs []*stored
	for _, d := range []distribution{even, oneHot, zipf, moving} {
		header, inputs = append(header, d.name), append(inputs, newStored(d, s.rows))
	}
	table := report.NewTable(append(header, "Slowest over even", "Target")...)
	for _, workers := range slices.Compact(append([]int{max(2, runtime.GOMAXPROCS(0))}, s.workers...)) {
		err := withFilled(ctx, workers, inputs, func(all []filled) error {
			for _, q := range queries {
				var contenders []contender
				for _, db := range all {
					contenders = append(contenders, contender{filled: db, salting: "auto"})
				}
				if err := race(ctx, q, s.rounds, contenders); err != nil {
					return err
				}
				row, slowest := []any{q.name, workers, report.Median(contenders[0].times)}, 0.0
				for _, c := range contenders[1:] {
					row, slowest = append(row, report.Median(c.times)), max(slowest, report.Median(c.over(contenders[0])))
				}
				table.Row(append(row, slowest, report.AtMost(slowest, 1))...)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	s.show(table)
	return nil
}

func (s suite) overhead(ctx context.Context) error {
	s.say("**Overhead.** Nanoseconds a row on even keys, and the median ratio of %d pairs of runs with its 95%% confidence interval. "+
		"The target is %v.", s.pairs, mostOverhead)
	table := report.NewTable("Query", "Workers", "`off`", "`auto`", "`auto` over `off`", "Interval", "Target")
	inputs := []*stored{newStored(even, s.rows)}
	for _, workers := range s.workers {
		err := withFilled(ctx, workers, inputs, func(all []filled) error {
			for _, q := range []query{plain, tumbled} {
				pair := []contender{{filled: all[0], salting: "off"}, {filled: all[0], salting: "auto"}}
				if err := race(ctx, q, s.pairs, pair); err != nil {
					return err
				}
				ratios := pair[1].over(pair[0])
				low, high := medianInterval(ratios)
				table.Row(q.name, workers, report.Median(pair[0].times), report.Median(pair[1].times), fmt.Sprintf("%.3f", report.Median(ratios)),
					fmt.Sprintf("%.3f to %.3f", low, high), report.AtMost(report.Median(ratios), mostOverhead))
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	s.show(table)
	return nil
}

// medianInterval needs no distribution: the figures below the true median are as many as the
// heads in as many tosses of a coin.
func medianInterval(figures []float64) (low, high float64) {
	sorted, n := slices.Sorted(slices.Values(figures)), float64(len(figures))
	outside := max(0, int(math.Round((n-1.96*math.Sqrt(n))/2))-1)
	return sorted[outside], sorted[len(sorted)-1-outside]
}
