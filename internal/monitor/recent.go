package monitor

import (
	"cmp"
	"slices"
	"time"
)

// Recent describes a flow's latest steps.
type Recent struct {
	// Steps is how many the percentiles are of: the last 512 that took or gave rows.
	Steps   int
	Total   Percentiles
	ByStage [Stages]Percentiles
	// Seconds has the last 300 in which it did anything, the oldest first. The last may not be over.
	Seconds []Second
	// Slowest has the ten slowest of their traces, the slowest first.
	Slowest []Trace
	// RowsPerSecond is its input over the last five whole seconds.
	RowsPerSecond float64
}

// Percentiles sums up some durations.
type Percentiles struct{ P50, P99 time.Duration }

func summarize(splits []Split, seconds []Second, now time.Time) Recent {
	const keptTraces, rateSeconds = 10, 5
	r := Recent{Steps: len(splits), Seconds: seconds, Total: percentiles(splits, Split.Total)}
	for stage := range Stages {
		r.ByStage[stage] = percentiles(splits, func(s Split) time.Duration { return s[stage] })
	}
	for _, s := range seconds {
		if s.Traces > 0 {
			r.Slowest = append(r.Slowest, s.Slowest)
		}
		if age := now.Unix() - s.Unix; age >= 1 && age <= rateSeconds {
			r.RowsPerSecond += float64(s.RowsIn)
		}
	}
	slices.SortStableFunc(r.Slowest, func(a, b Trace) int { return cmp.Compare(b.Total(), a.Total()) })
	r.Slowest, r.RowsPerSecond = r.Slowest[:min(len(r.Slowest), keptTraces)], r.RowsPerSecond/rateSeconds
	return r
}

func percentiles(splits []Split, of func(Split) time.Duration) Percentiles {
	if len(splits) == 0 {
		return Percentiles{}
	}
	sorted := make([]time.Duration, len(splits))
	for i, s := range splits {
		sorted[i] = of(s)
	}
	slices.Sort(sorted)
	return Percentiles{sorted[len(sorted)/2], sorted[len(sorted)*99/100]}
}
