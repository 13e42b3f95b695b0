package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// TestMiniature asserts no time. Each trial checks its answers.
func TestMiniature(t *testing.T) {
	var out strings.Builder
	s := &suite{out: &out, folder: t.TempDir(), plots: t.TempDir(), keys: 100_000}
	s.shrink()
	if err := s.run(t.Context(), nil); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"batch_rows = 1,000,000", "a lone row", "At least 90%", "another view close", "has caught up", "Changes of batch_mode"} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("the report lacks %q:\n%s", want, &out)
		}
	}
	if plot, err := os.ReadFile(filepath.Join(s.plots, "latency.svg")); err != nil || !strings.Contains(string(plot), "Latency against load") {
		t.Errorf("the plot has no title: %v", err)
	}
}

const ms = time.Millisecond

// answered returns 100 events, a millisecond apart, whose right results arrive at the given counts and times.
func answered(keys int64, arrivals ...arrival) timeline {
	for i, a := range arrivals {
		for number := range a.events {
			e := eventAt(number, keys)
			arrivals[i].digest += digest(e.user, 1, e.amount)
		}
	}
	return timeline{schedule{phases: []phase{{1000, 100 * ms}}}, arrivals}
}

func TestLatencyCountsFromTheSchedule(t *testing.T) {
	// A stall makes all that were due in it late, and the last event never has a result.
	line := answered(7, arrival{at: 10 * ms, events: 10}, arrival{at: 200 * ms, events: 99})
	for share, want := range map[float64]time.Duration{0.1: 10 * ms, 0.11: 102 * ms, 0.99: 190 * ms, 1: never} {
		if got := line.quantile(share, 0, line.length()); got != want {
			t.Errorf("quantile %v is %v, want %v", share, got, want)
		}
	}
}

func TestWrongAnswersAreFound(t *testing.T) {
	line := answered(7, arrival{events: 10}, arrival{events: 50}, arrival{events: 100})
	if err := line.check(7); err != nil {
		t.Fatal(err)
	}
	if line.arrivals[1].digest += digest(firstUser, 0, 1); line.check(7) == nil {
		t.Error("a sum that is one too large has passed")
	}
	if answered(7, arrival{events: 50}, arrival{events: 10}).check(7) == nil {
		t.Error("an answer that goes back has passed")
	}
}
