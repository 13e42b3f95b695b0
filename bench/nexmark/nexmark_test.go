//go:build linux

package main

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/streamsql/streamsql/internal/kafkatest"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func wantLines(t *testing.T, text string, lines ...string) {
	t.Helper()
	for _, line := range lines {
		if !strings.Contains(text, line) {
			t.Errorf("%q is not in:\n%s", line, text)
		}
	}
}

// Figures of different days compare only if the events stay the same.
func TestEventsNeverChange(t *testing.T) {
	folder, hash := t.TempDir(), sha256.New()
	must(0, generate(t.Context(), folder, 2000))
	for _, file := range must(filepath.Glob(filepath.Join(folder, "*", "*"))) {
		hash.Write(must(os.ReadFile(file)))
	}
	if got := fmt.Sprintf("%x", hash.Sum(nil)); got != "48efbcd5eb3cf943975f85e86b73f949e9060f94fe5c1930b48088820e313f47" {
		t.Errorf("the events' checksum is %s", got)
	}
}

func TestQueries(t *testing.T) {
	var windowed, notOnFlink []string
	for _, q := range allQueries() {
		if q.isWindowed() {
			windowed = append(windowed, q.name)
		}
		if !q.onFlink {
			notOnFlink = append(notOnFlink, q.name)
		}
	}
	if got := fmt.Sprint(len(allQueries()), windowed, notOnFlink); got != "25 [q5 q7 q8 q11 q12 hot even] [q6 q12 q13]" {
		t.Errorf("the queries, those with windows and those that Flink lacks: %s", got)
	}
	for name, want := range map[string]string{
		"q5":  "FROM TABLE(HOP(TABLE bid, DESCRIPTOR(date_time), INTERVAL '2' SECOND, INTERVAL '10' SECOND))",
		"q10": "DATE_FORMAT(date_time, 'yyyy-MM-dd') AS bid_day, DATE_FORMAT(date_time, 'HH:mm')",
		"q11": "FROM TABLE(SESSION(TABLE bid PARTITION BY bidder, DESCRIPTOR(date_time), INTERVAL '10' SECOND))",
		"q21": "REGEXP_EXTRACT(url, '[?&]channel_id=([^&]*)', 1) IS NOT NULL",
		"q22": "SPLIT_INDEX(url, '/', 3) AS dir1",
	} {
		wantLines(t, forFlink(must(chooseQueries(name))[0].sql), want)
	}
}

func TestBadArguments(t *testing.T) {
	for _, args := range []string{"-queries q23", "-runs 0", "-quick -flink-runs -1", "speed", "memory -quick"} {
		if _, err := newSuite(strings.Fields(args), io.Discard, io.Discard); err == nil {
			t.Errorf("%q is accepted", args)
		}
	}
}

func TestRace(t *testing.T) {
	s := must(newSuite([]string{"-queries", "q0,q1,q6"}, io.Discard, io.Discard))
	var turns string
	scripted := func(name string, runs int, seconds ...float64) runner {
		return runner{runs, func(context.Context, query) (next float64, _ error) {
			next, seconds, turns = seconds[0], seconds[1:], turns+name
			return next, nil
		}}
	}
	result := must(s.race(t.Context(), s.queries, scripted("s", 3, 9, 1, 0.5, 2, 2, 2, 4, 4, 4),
		rival{scripted("f", 1, 50, 4, math.NaN()), "Flink", 8, 3}, rival{name: "absent"}, rival{scripted("d", 2, 1, 3, 2, 2, 2, 2), "DuckDB", 2, 0}))
	if turns != strings.Repeat("sfdsds", 3) {
		t.Errorf("the turns were %s", turns)
	}
	wantLines(t, result.String(),
		"| q0 | 1.00 | 50.0 | 50.0 | 2.00 | 2.00 |",
		"| q6 | 4.00 | not run | not run | 2.00 | 0.500 |",
		"| **geometric mean** | 2.00 | | **10.0** | | **1.00** |",
		"| At least 8x Flink as the geometric mean | 10.0 | met |",
		"| No query under 3x Flink | 2.00 (q1) | **missed** |",
		"| At least 2x DuckDB as the geometric mean | 1.00 | **missed** |")

	plots := t.TempDir()
	must(0, result.draw("A race", plots, "race.svg"))
	wantLines(t, string(must(os.ReadFile(filepath.Join(plots, "race.svg")))), ">against Flink<", ">against DuckDB<", ">q6<")
}

func TestSpeedUpsAndGrowth(t *testing.T) {
	queries := must(chooseQueries("q5,q7"))
	wantLines(t, speedUps(queries, series{3, 2}, series{2, 2}, series{1.5, 2}),
		"| q5 | 3.00 | 2.00 | 1.50 | 1.50 | 1.00 |", "| q7 | 2.00 | 2.00 | 1.00 | 2.00 | 0.500 |", "| 0.707 | **missed** |")
	wantLines(t, growth(queries, []series{{1, 2}, {9, 22}}, []series{{100, 200}, {130, 200}}),
		"| q5 | 1.00 | 9.00 | 9.00 | 100 | 130 | 1.30 |", "the time | 11.0 (q7) | met |", "the memory | 1.30 (q5) | **missed** |")
}

func TestScopeCleansUpAfterFatal(t *testing.T) {
	var steps []string
	err := within(t.Context(), nil, func(s *scope) error {
		var inner kafkatest.T = s
		inner.Cleanup(func() { steps = append(steps, "first") })
		inner.Cleanup(func() { steps = append(steps, fmt.Sprint("failed: ", inner.Failed())) })
		inner.Fatalf("no %s", "broker")
		return errors.New("it went on")
	})
	if fmt.Sprint(err) != "no broker" || !slices.Equal(steps, []string{"failed: true", "first"}) {
		t.Errorf("got %v after %q", err, steps)
	}
}
