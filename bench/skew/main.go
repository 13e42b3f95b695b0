// Skew measures how GROUP BY copes with hot keys, with salting = 'auto' and 'off'.
//
//	go run ./bench/skew [-quick] [-plots FOLDER] [balance] [reaction] [speed] [overhead]
//
// It uses only the root package, SQL and the system tables. Rows are made from a fixed seed and
// appended to a stream, so no decoding hides the aggregate's cost. Every view's rows are compared
// with a recomputation in plain Go, by their number and a sum of their hashes, and a wrong answer
// ends the run.
//
// Balance writes to running views, a step at a time, and reads each worker's rows from
// streamsql.operators. Reaction moves the hot key of a paced stream, and reads streamsql.hot_keys
// after each step. Speed and overhead time CREATE VIEW over rows that a stream already holds. What
// they compare takes turns, and a ratio is the median over those rounds.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/streamsql/streamsql/bench/internal/report"
)

// suite is the sizes of a run, and where its results go.
type suite struct {
	out   io.Writer
	plots string

	workers []int
	rows    int
	// steps has the sizes of steps for balance. The first is shown in full.
	steps []int
	// The moving key stays for period, and moves so many times.
	period time.Duration
	moves  int
	paces  []pace
	// awaitsQuiet says to time how long a key stays hot without input.
	awaitsQuiet   bool
	rounds, pairs int
}

func fullSuite() suite {
	return suite{
		workers: []int{8, 64}, rows: 1_000_000, steps: []int{10_000, 1000, 100_000}, period: time.Second, moves: 4,
		paces:       []pace{{1, time.Millisecond}, {100, 100 * time.Millisecond}, {1000, 10 * time.Millisecond}, {10_000, 10 * time.Millisecond}},
		awaitsQuiet: true, rounds: 3, pairs: 101,
	}
}

func quickSuite() suite {
	return suite{
		workers: []int{8}, rows: 50_000, steps: []int{10_000, 1000}, period: 100 * time.Millisecond, moves: 1,
		paces: []pace{{1000, time.Millisecond}}, rounds: 1, pairs: 1,
	}
}

func main() {
	quick := flag.Bool("quick", false, "make a smoke run of seconds")
	plots := flag.String("plots", "", "the `folder` to draw into")
	flag.Parse()
	s := fullSuite()
	if *quick {
		s = quickSuite()
	}
	s.out, s.plots = os.Stdout, *plots
	if err := s.run(context.Background(), flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "skew:", err)
		os.Exit(1)
	}
}

// run takes the named parts, or all.
func (s suite) run(ctx context.Context, names []string) error {
	all := []string{"balance", "reaction", "speed", "overhead"}
	parts := []func(context.Context) error{s.balance, s.reaction, s.speed, s.overhead}
	if len(names) == 0 {
		names = all
	}
	for _, name := range names {
		if !slices.Contains(all, name) {
			return fmt.Errorf("%q is none of the parts %v", name, all)
		}
	}
	s.say("%s", report.Hardware())
	for _, name := range names {
		if err := parts[slices.Index(all, name)](ctx); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

// say prints a paragraph.
func (s suite) say(format string, args ...any) { _, _ = fmt.Fprintf(s.out, format+"\n\n", args...) }

func (s suite) show(t *report.Table) { _, _ = fmt.Fprintln(s.out, t) }
