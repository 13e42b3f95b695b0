package main

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestSuiteInMiniature(t *testing.T) {
	var out strings.Builder
	s := suite{
		out: &out, plots: t.TempDir(), workers: []int{4}, rows: 2000, steps: []int{1000, 500}, period: time.Millisecond, moves: 1,
		paces: []pace{{500, time.Millisecond}}, rounds: 1, pairs: 1,
	}
	if err := s.run(t.Context(), nil); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"| Zipf 1.2 | 4 | DISTINCT in HOP |", "**Reaction.**", "**Speed.**", "**Overhead.**"} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("no %q in:\n%s", want, &out)
		}
	}
	if _, err := os.Stat(filepath.Join(s.plots, "skew.svg")); err != nil {
		t.Error(err)
	}
}

func TestWrongAnswerFails(t *testing.T) {
	in := newStored(oneHot, 100)
	in.groups[0][0].v++
	err := withFilled(t.Context(), 2, []*stored{in}, func(all []filled) error {
		return race(t.Context(), plain, 1, []contender{{filled: all[0], salting: "auto"}})
	})
	if !errors.Is(err, errWrongAnswer) {
		t.Errorf("got %v", err)
	}
}

func TestArithmetic(t *testing.T) {
	if got := (load{stages: [][]float64{{1, 1, 1, 1}, {5, 1, 1, 1}}}).worstStage(); got != 2.5 {
		t.Errorf("the worst stage has %v times the mean", got)
	}
	var figures []float64
	for i := range 31 {
		figures = append(figures, float64(31-i))
	}
	if low, high := medianInterval(figures); low != 10 || high != 22 {
		t.Errorf("the median of 1 to 31 lies between %v and %v", low, high)
	}
	if worst, met := slowest([]delay{{3, time.Second}, {50, time.Millisecond}}); !bool(met) || worst != (delay{50, time.Second}) {
		t.Errorf("got %v, %v", worst, met)
	}
	if _, met := slowest([]delay{{4, time.Second}}); met {
		t.Error("four steps and a second are in time")
	}
}
