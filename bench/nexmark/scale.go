//go:build linux

package main

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/streamsql/streamsql/bench/internal/report"
)

// The targets for ten times the events. Memory counts as flat within the play that the garbage
// collector's timing has.
const mostTime, mostMemory = 11, 1.25

// scale runs the windowed queries on the events and on ten times as many, which all have to fit
// into the page cache.
func (s *suite) scale(ctx context.Context) error {
	queries := s.queriesThat(query.isWindowed)
	if len(queries) == 0 {
		return nil
	}
	few, _, err := s.dataset(ctx, s.events)
	if err != nil {
		return err
	}
	many, isNew, err := s.dataset(ctx, 10*s.events)
	if err != nil {
		return err
	}
	if isNew && !s.keep {
		defer os.RemoveAll(many)
	}
	peaks := [2]map[string][]float64{{}, {}}
	watch := func(folder string, peaks map[string][]float64) runner {
		return runner{s.runs, func(ctx context.Context, q query) (float64, error) {
			used, err := s.drain(ctx, mode{}, folder, q)
			peaks[q.name] = append(peaks[q.name], used.peakMiB)
			return used.seconds, err
		}}
	}
	seconds, err := s.takeTurns(ctx, queries, watch(few, peaks[0]), watch(many, peaks[1]))
	if err != nil {
		return err
	}
	// Only now, since DuckDB's memory would push the files out of the page cache.
	for _, folder := range []string{few, many} {
		if err := s.check(ctx, mode{}, folder, queries); err != nil {
			return err
		}
	}
	memory := make([]series, len(peaks))
	for i := range peaks {
		for _, q := range queries {
			memory[i] = append(memory[i], report.Median(peaks[i][q.name]))
		}
	}
	s.print("## Ten times the events\n", s.size()+". Memory is the peak resident size. "+answersChecked, growth(queries, seconds, memory))
	return nil
}

// growth takes the figures for few events and for many.
func growth(queries []query, seconds, memory []series) string {
	slower, larger := seconds[1].over(seconds[0]), memory[1].over(memory[0])
	table := tableOf(queries, []string{"Query", "Seconds", "Tenfold", "Ratio", "MiB", "Tenfold", "Ratio"},
		seconds[0], seconds[1], slower, memory[0], memory[1], larger)
	targets := newTargets()
	judge := func(what string, ratios series, most float64) {
		worst := slices.Max(ratios)
		targets.Row(fmt.Sprintf("No query takes over %gx the %s", most, what), ratios.named(queries, worst), report.AtMost(worst, most))
	}
	judge("time", slower, mostTime)
	judge("memory", larger, mostMemory)
	text := table.String() + "\n" + targets.String()
	for _, q := range queries {
		if strings.Contains(q.sql, "proctime()") {
			text += fmt.Sprintf("\n%s has windows of processing time, so one of them holds all keys that are read while it lasts.\n", q.name)
		}
	}
	return text
}
