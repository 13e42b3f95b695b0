//go:build linux

package main

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/streamsql/streamsql/bench/internal/report"
)

// runner is something that is timed on each query, so many times. Its zero value never runs.
type runner struct {
	runs    int
	seconds func(context.Context, query) (float64, error)
}

// series has a figure for each query, which is NaN if it was not run.
type series []float64

// takeTurns returns each runner's median seconds. They alternate on one query before the next, so
// that a slow spell of the machine hits them alike.
func (s *suite) takeTurns(ctx context.Context, queries []query, runners ...runner) ([]series, error) {
	medians := make([]series, len(runners))
	for _, q := range queries {
		took := make([][]float64, len(runners))
		for round := 0; slices.ContainsFunc(runners, func(r runner) bool { return round < r.runs }); round++ {
			for i, r := range runners {
				if round >= r.runs {
					continue
				}
				seconds, err := r.seconds(ctx, q)
				if err != nil {
					return nil, fmt.Errorf("%s: %w", q.name, err)
				}
				took[i] = append(took[i], seconds)
			}
		}
		s.log.Printf("%s: %.3f s", q.name, took)
		for i := range runners {
			medians[i] = append(medians[i], report.Median(took[i]))
		}
	}
	return medians, nil
}

// over divides by another series, query by query.
func (a series) over(b series) series {
	ratios := make(series, len(a))
	for i := range a {
		ratios[i] = a[i] / b[i]
	}
	return ratios
}

func (a series) mean() float64 { return report.GeometricMean(a) }

// measured leaves out what was not run.
func (a series) measured() series { return slices.DeleteFunc(slices.Clone(a), math.IsNaN) }

// named shows one of the figures with the name of its query.
func (a series) named(queries []query, figure float64) string {
	return fmt.Sprintf("%s (%s)", report.Number(figure), queries[slices.Index(a, figure)].name)
}

// tableOf has a row for each query, with its name and its figure in each column.
func tableOf(queries []query, header []string, columns ...series) *report.Table {
	table := report.NewTable(header...)
	for i, q := range queries {
		cells := []any{q.name}
		for _, column := range columns {
			cells = append(cells, column[i])
		}
		table.Row(cells...)
	}
	return table
}

func bold(text string) string { return "**" + text + "**" }

func newTargets() *report.Table { return report.NewTable("Target", "Measured", "Verdict") }
