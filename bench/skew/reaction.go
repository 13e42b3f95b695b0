package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/streamsql/streamsql/bench/internal/report"
)

// A key is to be salted within this time or these steps, whichever is longer.
const (
	reactionTime  = 100 * time.Millisecond
	reactionSteps = 3
)

// pace is a write of some rows at every interval.
type pace struct {
	rows     int
	interval time.Duration
}

// delay runs from when the first write with a new hot key was due.
type delay struct {
	steps int
	time  time.Duration
}

func (d delay) isInTime() bool { return d.steps <= reactionSteps || d.time <= reactionTime }

// slowest returns the longest of some delays, and whether all are in time.
func slowest(delays []delay) (worst delay, met report.Verdict) {
	for _, d := range delays {
		worst = delay{max(worst.steps, d.steps), max(worst.time, d.time)}
	}
	return worst, report.Verdict(!slices.ContainsFunc(delays, func(d delay) bool { return !d.isInTime() }))
}

func (s suite) reaction(ctx context.Context) error {
	s.say("**Reaction.** The longest of %d moves, until `streamsql.hot_keys` has the new key and until it no longer has the old one. "+
		"The target for the first is %v or %d steps, whichever is longer.", s.moves, reactionTime, reactionSteps)
	table := report.NewTable("Rows a second", "In a step", "Share", "Workers", "Salted, steps", "ms", "Target", "Unsalted, steps", "ms")
	for _, p := range s.paces {
		for _, share := range []float64{0.9, 0.25} {
			for _, workers := range s.workers {
				salted, unsalted, err := s.followMoves(ctx, workers, share, p)
				if err != nil {
					return err
				}
				on, met := slowest(salted)
				off, _ := slowest(unsalted)
				table.Row(p.rows*int(time.Second/p.interval), p.rows, report.Percent(share), workers,
					on.steps, 1000*on.time.Seconds(), met, off.steps, 1000*off.time.Seconds())
			}
		}
	}
	if s.show(table); !s.awaitsQuiet {
		return nil
	}
	took, err := timeQuiet(ctx, s.workers[0])
	if err == nil {
		s.say("When the input stops, its hot key is unsalted after %.1f s.", took.Seconds())
	}
	return err
}

func (db database) saltedKeys(ctx context.Context) (keys []int64, err error) {
	err = db.each(ctx, `SELECT key::BIGINT FROM streamsql.hot_keys WHERE salts > 1`, func(row []int64) { keys = append(keys, row[0]) })
	return keys, err
}

// followMoves lets each key be hot until it is salted alone, and for a fifth of a period at least.
func (s suite) followMoves(ctx context.Context, workers int, share float64, p pace) (salted, unsalted []delay, err error) {
	const patience = 2000 // steps
	db, err := open(ctx, workers)
	if err != nil {
		return nil, nil, err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	if err := db.exec(ctx, plain.create("v", `salting = 'auto'`)); err != nil {
		return nil, nil, err
	}
	in := newInput(hotKey("", share, true))
	for phase := range s.moves + 1 {
		began := time.Now()
		for step := 0; len(salted) <= phase || len(unsalted) <= phase || time.Since(began) < s.period/5; step++ {
			if step == patience && min(len(salted), len(unsalted)) <= phase {
				return nil, nil, fmt.Errorf("the salted key has not changed after %d steps", step)
			}
			time.Sleep(time.Duration(step)*p.interval - time.Since(began))
			if err := db.step(ctx, in.next(p.rows, phase)); err != nil {
				return nil, nil, err
			}
			keys, err := db.saltedKeys(ctx)
			if err != nil {
				return nil, nil, err
			}
			now := delay{step + 1, time.Since(began)}
			if len(salted) == phase && slices.Contains(keys, int64(phase)) {
				salted = append(salted, now)
			}
			if len(unsalted) == phase && !slices.Contains(keys, int64(phase-1)) {
				unsalted = append(unsalted, now)
			}
		}
		time.Sleep(p.interval)
	}
	// The first key was no move.
	return salted[1:], unsalted[1:], db.check(ctx, "v", plain.recompute(byKey(in.events)))
}

// timeQuiet returns how long a key stays salted after its view's last row.
func timeQuiet(ctx context.Context, workers int) (took time.Duration, err error) {
	db, err := open(ctx, workers)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	if err := db.exec(ctx, plain.create("v", `salting = 'auto'`)); err != nil {
		return 0, err
	}
	if err := db.step(ctx, newInput(oneHot).next(10_000, 0)); err != nil {
		return 0, err
	}
	for began := time.Now(); time.Since(began) < time.Minute; time.Sleep(50 * time.Millisecond) {
		if keys, err := db.saltedKeys(ctx); err != nil || len(keys) == 0 {
			return time.Since(began), err
		}
	}
	return 0, errors.New("a key is still salted a minute after the last row")
}
