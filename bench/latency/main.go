// Latency measures how long events take to their results, and whether that is within
// latency_target.
//
//	go run ./bench/latency [-quick] [-plots FOLDER] [matrix] [lone] [capacity] [closing] [backfill] [spike] [curve]
//
// The engine is embedded, with a data folder and the Go runtime's defaults. Events are JSON records
// of 104 bytes with random keys. They come from a log in the same process, which holds each from the
// moment that it is due, whatever the engine does. A view counts and sums them by key, and a
// subscriber follows it. An event's latency lasts from when it was due until the subscriber has a
// result that includes it, and so covers fetching, decoding, the step and the sync of the journal.
// Every event counts, but for those of the first half second. Beside the engine's own checkpoints,
// CHECKPOINT is run once a second, and the tables count those.
//
// Every result that the subscriber gets is compared with a digest of the events that it claims to
// include, and the view's last answer with a recomputation. A difference fails the run.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"math"
	"os"
	"os/signal"
	"slices"
	"time"

	"github.com/streamsql/streamsql/bench/internal/report"
)

// suite is what all parts share.
type suite struct {
	out           io.Writer
	folder, plots string
	// unit is a second, and scale 1, unless the run is a miniature with less time and fewer events.
	unit  time.Duration
	scale float64
	// keys is how many the view has, at full scale.
	keys int64
}

type part struct {
	name string
	run  func(*suite, context.Context) error
}

var parts = []part{
	{"matrix", (*suite).matrix}, {"lone", (*suite).lone}, {"capacity", (*suite).capacity}, {"closing", (*suite).closing},
	{"backfill", (*suite).backfill}, {"spike", (*suite).spike}, {"curve", (*suite).curve},
}

func main() {
	s := &suite{out: os.Stdout, unit: time.Second, scale: 1}
	quick := flag.Bool("quick", false, "make a smoke run, whose figures mean nothing")
	flag.StringVar(&s.plots, "plots", "", "the `folder` to draw latency.svg into")
	flag.StringVar(&s.folder, "folder", "", "where to make the data folders, which should be on a disk (default: the temporary `folder`)")
	flag.Int64Var(&s.keys, "keys", 100_000, "how many keys the view has")
	if flag.Parse(); *quick {
		s.shrink()
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := s.run(ctx, flag.Args())
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "latency:", err)
		os.Exit(1)
	}
}

// shrink makes the run a miniature.
func (s *suite) shrink() { s.unit, s.scale = 10*time.Millisecond, 0.01 }

// run runs the named parts, or else all.
func (s *suite) run(ctx context.Context, names []string) error {
	if s.keys < 1 || s.keys > mostKeys {
		return fmt.Errorf("-keys must be from 1 to %d", mostKeys)
	}
	for _, name := range names {
		if !slices.ContainsFunc(parts, func(p part) bool { return p.name == name }) {
			return fmt.Errorf("there is no part %q", name)
		}
	}
	s.print("%s\n", report.Hardware())
	for _, p := range parts {
		if len(names) > 0 && !slices.Contains(names, p.name) {
			continue
		}
		if err := p.run(s, ctx); err != nil {
			return fmt.Errorf("%s: %w", p.name, err)
		}
	}
	return nil
}

func (s *suite) print(format string, args ...any) { _, _ = fmt.Fprintf(s.out, format+"\n", args...) }

func (s *suite) scaled(n int64) int64 { return max(1, int64(float64(n)*s.scale)) }

func (s *suite) warmUp() time.Duration { return s.unit / 2 }

// steady returns a trial at one rate, which is measured for some units of time.
func (s *suite) steady(target time.Duration, rate float64, units time.Duration) trial {
	keys := s.scaled(s.keys)
	return trial{suite: s, keys: keys, target: target, schedule: schedule{history: keys, phases: []phase{{rate, s.warmUp() + units*s.unit}}}}
}

// millis is infinite for never.
func millis(d time.Duration) float64 {
	if d == never {
		return math.Inf(1)
	}
	return float64(d) / float64(time.Millisecond)
}

// latency returns a table's cell.
func latency(d time.Duration) any {
	if d == never {
		return "falls behind"
	}
	return millis(d)
}

func within(d, target time.Duration) report.Verdict { return report.AtMost(millis(d), millis(target)) }
