package monitor

import (
	"math"
	"slices"
	"testing"
	"time"
)

var start = time.Unix(1e9, 0)

func TestTrendForetellsTheEndOfABacklog(t *testing.T) {
	for name, c := range map[string]struct {
		length func(seconds float64) float64
		until  time.Duration
		want   Backlog
	}{
		"draining":           {func(s float64) float64 { return 1000 - 10*s }, 40 * time.Second, Backlog{CatchUp: time.Minute}},
		"draining after all": {func(s float64) float64 { return 1000 - 10*math.Abs(s-20) }, 40 * time.Second, Backlog{CatchUp: 80 * time.Second}},
		"growing":            {func(s float64) float64 { return 1 + s*10 }, 10 * time.Second, Backlog{Losing: true}},
		"standing":           {func(float64) float64 { return 5 }, 10 * time.Second, Backlog{Losing: true}},
		"new":                {func(s float64) float64 { return max(0, s-9) * 100 }, 10 * time.Second, Backlog{}},
		"over":               {func(s float64) float64 { return 100 - 10*s }, 10 * time.Second, Backlog{}},
	} {
		var trend Trend
		length := func(d time.Duration) int64 { return int64(c.length(d.Seconds()) * 1000) }
		for d := time.Duration(0); d < c.until; d += TrendInterval {
			trend.Note(start.Add(d), length(d))
		}
		if got := trend.Outlook(start.Add(c.until), length(c.until)); got != c.want {
			t.Errorf("%s: got %#v, want %#v", name, got, c.want)
		}
	}
}

func TestHistogramBoundsAreInclusive(t *testing.T) {
	var h Histogram
	for _, d := range []time.Duration{0, Bounds[0], Bounds[0] + 1, 24 * time.Hour} {
		h.Observe(d)
	}
	if h.Count != 4 || h.Buckets[0] != 2 || h.Buckets[1] != 1 || h.Buckets[len(Bounds)] != 1 || h.Sum != 24*time.Hour+2*Bounds[0]+1 {
		t.Errorf("got %+v", h)
	}
}

func TestMeterKeepsABoundedPast(t *testing.T) {
	const seconds, perSecond, target = 1000, 10, 500 * time.Millisecond
	var m Meter
	for i := range seconds * perSecond {
		now, took := start.Add(time.Duration(i)*time.Second/perSecond), time.Millisecond
		if i%100 == 3 {
			took = time.Duration(seconds*perSecond-i) * time.Millisecond // the slowest are the oldest
		}
		m.Step(now, &Counts{Steps: 1, RowsIn: 7}, int64(i))
		m.Observe(&Trace{At: now, Rows: 7, Split: Split{Queue: took, Compute: time.Millisecond}}, target)
	}
	counts, latency := m.Totals()
	if counts.RowsIn != 70_000 || latency.Total.Count != 10_000 || latency.Misses != 95 || latency.ByStage[Compute].Sum != 10*time.Second {
		t.Errorf("got %+v, %d misses of %d", counts, latency.Misses, latency.Total.Count)
	}
	r := m.Recent(start.Add(seconds * time.Second))
	if r.Steps != keptSplits || len(r.Seconds) != keptSeconds || r.RowsPerSecond != 70 || r.Total.P50 != 2*time.Millisecond {
		t.Errorf("got %d steps, %d seconds, %g rows a second, %v", r.Steps, len(r.Seconds), r.RowsPerSecond, r.Total)
	}
	if first := r.Seconds[0]; first.Unix != start.Unix()+seconds-keptSeconds || first.Traces != perSecond || first.StateRows != 7009 {
		t.Errorf("the first second is %+v", first)
	}
	if len(r.Slowest) != 10 || r.Slowest[0].Split[Queue] != 2997*time.Millisecond || r.Slowest[9].Split[Queue] != 2097*time.Millisecond {
		t.Errorf("the slowest are %v", r.Slowest)
	}
	if later := m.Recent(start.Add(time.Hour)); later.RowsPerSecond != 0 {
		t.Errorf("an hour later there are %g rows a second", later.RowsPerSecond)
	}
}

func TestWorkMarksOneBottleneck(t *testing.T) {
	f := Flow{Sink: &Sink{}, Counts: Counts{RowsOut: 5, Committing: 10, Delivering: 20}, Operators: []Operator{
		{Kind: "scan", Decoding: 30, Workers: []Effort{{RowsIn: 4}, {RowsIn: 5}}},
		{Kind: "aggregate", Workers: []Effort{{Busy: 25}, {Busy: 15}}},
	}}
	var kinds []string
	for _, w := range f.Work() {
		if kinds = append(kinds, w.Kind); w.Bottleneck != (w.Kind == "aggregate") || w.Share != float64(w.Busy)/100 {
			t.Errorf("got %+v", w)
		}
	}
	if !slices.Equal(kinds, []string{"decode", "scan", "aggregate", "commit", "sink"}) {
		t.Errorf("got %v", kinds)
	}
	f.Sink.Outage = time.Millisecond
	if all := f.Work(); all[2].Bottleneck || !all[4].Bottleneck {
		t.Errorf("in an outage: %+v", all)
	}
	if idle := WorkOf([]Operator{{Workers: []Effort{{Busy: 1}}}}); idle[0].Bottleneck {
		t.Error("a query that has had no row has a bottleneck")
	}
}

func TestDurationsInWords(t *testing.T) {
	for d, want := range map[time.Duration][2]string{
		0: {"0 ms", "0s"}, 12345 * time.Microsecond: {"12 ms", "12.3ms"}, 119 * time.Second: {"119 s", "1m59s"},
		4*time.Minute + 59*time.Second: {"4 m", "4m59s"}, 47 * time.Hour: {"47 h", "47h0m0s"},
	} {
		if got := [2]string{Roughly(d), Briefly(d)}; got != want {
			t.Errorf("%v: got %q, want %q", d, got, want)
		}
	}
}
