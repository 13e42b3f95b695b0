package main

import (
	"context"
	"fmt"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/streamsql/streamsql/bench/internal/report"
)

const (
	tight = 10 * time.Millisecond
	usual = 100 * time.Millisecond
	loose = time.Second
)

// sizes has the adaptive size, and then a small, a medium and a large batch_rows.
var sizes = []int{0, 100, 10_000, 1_000_000}

func sizeName(batchRows int) string {
	if batchRows == 0 {
		return "adaptive"
	}
	return "batch_rows = " + humanize.Comma(int64(batchRows))
}

// matrix measures each target at each rate.
func (s *suite) matrix(ctx context.Context) error {
	header := []string{"Target", "Events a second", "p50", "p99", "Longest", "Checkpoints", "p99 within target"}
	for _, size := range sizes[1:] {
		header = append(header, "p99, "+sizeName(size))
	}
	table := report.NewTable(header...)
	for _, target := range []time.Duration{tight, usual, loose} {
		for _, rate := range []int64{1000, 100_000, 1_000_000} {
			if target == tight && rate == 1_000_000 {
				continue
			}
			row := []any{target, s.scaled(rate)}
			for _, size := range sizes {
				t := s.steady(target, float64(s.scaled(rate)), 5)
				t.batchRows = size
				r, err := t.run(ctx)
				if err != nil {
					return fmt.Errorf("%v at %d a second, %s: %w", target, rate, sizeName(size), err)
				}
				if p99 := r.quantile(0.99); size == 0 {
					row = append(row, latency(r.quantile(0.5)), latency(p99), latency(r.quantile(1)), r.checkpoints, within(p99, target))
				} else {
					row = append(row, latency(p99))
				}
			}
			table.Row(row...)
		}
	}
	s.print("Latency in milliseconds, with %s keys:\n\n%s", humanize.Comma(s.scaled(s.keys)), table)
	return nil
}

// curve measures the usual target at rising rates, for as long as some size keeps up.
func (s *suite) curve(ctx context.Context) error {
	header, series := []string{"Events a second"}, make([]report.Series, len(sizes))
	for i, size := range sizes {
		header, series[i].Name = append(header, sizeName(size)), sizeName(size)
	}
	table, isBehind := report.NewTable(header...), make([]bool, len(sizes))
	for _, rate := range []int64{10_000, 100_000, 500_000, 1_000_000, 2_000_000, 4_000_000, 8_000_000, 16_000_000} {
		row, keptUp := []any{s.scaled(rate)}, false
		for i, size := range sizes {
			p99 := never
			if !isBehind[i] {
				t := s.steady(usual, float64(s.scaled(rate)), 2)
				t.batchRows = size
				r, err := t.run(ctx)
				if err != nil {
					return err
				}
				p99 = r.quantile(0.99)
			}
			row, isBehind[i], keptUp = append(row, latency(p99)), p99 == never, keptUp || p99 != never
			series[i].X, series[i].Y = append(series[i].X, float64(s.scaled(rate))), append(series[i].Y, millis(p99))
		}
		if table.Row(row...); !keptUp {
			break
		}
	}
	s.print("p99 in milliseconds against load, at a target of %v:\n\n%s", usual, table)
	return report.Figure{Title: "Latency against load", Panels: []report.Panel{{
		Title: "A line ends where it falls behind", Series: series, Targets: []report.Target{{Label: "latency_target", Y: millis(usual)}},
		X: report.Axis{Label: "events a second", Log: true}, Y: report.Axis{Label: "p99, ms", Log: true},
	}}}.Save(s.plots, "latency.svg")
}
