package window

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"
	_ "time/tzdata"
)

const (
	minute = int64(time.Minute / time.Microsecond)
	hour   = 60 * minute
	day    = 24 * hour
	// step divides every size and offset in these tests, and every zone's offset.
	step = 15 * minute
)

// slowWindow is a window, found by watching a clock.
type slowWindow struct{ start, end int64 }

// slowWindows lists the windows near t in the order of their ends. A window starts
// when the clock first shows at least its start, and ends likewise.
func slowWindows(s Spec, t int64) []slowWindow {
	const reach = 12 * day
	from := t - t%step - reach
	var highest []int64
	for at, reading := from, Beginning; at < from+2*reach; at += step {
		_, offset := time.UnixMicro(at).In(s.Zone).Zone()
		reading = max(reading, at+int64(offset)*1e6)
		highest = append(highest, reading)
	}
	when := func(reading int64) int64 {
		i, _ := slices.BinarySearch(highest, reading)
		return from + int64(i)*step
	}
	var windows []slowWindow
	for start := highest[0] + step; start+s.Size < highest[len(highest)-1]; start += step {
		switch {
		case s.Kind != Cumulate && (start-s.Offset)%s.Slide == 0:
			windows = append(windows, slowWindow{when(start), when(start + s.Size)})
		case s.Kind == Cumulate && (start-s.Offset)%s.Size == 0:
			for size := s.Slide; size <= s.Size; size += s.Slide {
				windows = append(windows, slowWindow{when(start), when(start + size)})
			}
		}
	}
	return windows
}

func holding(windows []slowWindow, t int64) []slowWindow {
	return slices.DeleteFunc(slices.Clone(windows), func(w slowWindow) bool { return t < w.start || t >= w.end })
}

func randomSpec(r *rand.Rand) Spec {
	lengths := []int64{step, 2 * step, 3 * step, hour, 2 * hour, 7 * hour, day}
	s := Spec{Kind: Kind(r.IntN(3)), Slide: lengths[r.IntN(len(lengths))]}
	switch s.Kind {
	case Hop:
		s.Size = lengths[r.IntN(len(lengths))]
	case Cumulate:
		s.Size = s.Slide * (1 + r.Int64N(3))
	default:
		s.Size = s.Slide
	}
	if r.IntN(2) == 0 {
		s.Offset = (r.Int64N(200) - 100) * step
	}
	return s
}

func TestGridAgreesWithEnumeration(t *testing.T) {
	for _, c := range []struct{ name, zone, around string }{
		{"no zone, either side of 1970", "", "1970-01-01T00:00:00Z"},
		{"a fixed offset", "Asia/Kathmandu", "2025-06-01T00:00:00Z"},
		{"an hour skipped", "America/New_York", "2025-03-09T07:00:00Z"},
		{"an hour repeated", "America/New_York", "2025-11-02T06:00:00Z"},
		{"half an hour repeated", "Australia/Lord_Howe", "2025-04-05T15:00:00Z"},
		{"midnight skipped", "America/Sao_Paulo", "2018-11-04T03:00:00Z"},
		{"midnight repeated", "America/Havana", "2025-11-02T05:00:00Z"},
		{"a day skipped", "Pacific/Apia", "2011-12-30T10:00:00Z"},
		{"a change given by rule", "Europe/Berlin", "2100-10-31T01:00:00Z"},
		{"the end of a leap year given by rule", "Europe/Berlin", "2040-12-31T12:00:00Z"},
	} {
		t.Run(c.name, func(t *testing.T) {
			around, err := time.Parse(time.RFC3339, c.around)
			if err != nil {
				t.Fatal(err)
			}
			zone, err := time.LoadLocation(c.zone)
			if err != nil {
				t.Fatal(err)
			}
			r := rand.New(rand.NewPCG(1, 2))
			for range 60 {
				s := randomSpec(r)
				s.Zone = zone
				windows := slowWindows(s, around.UnixMicro())
				if c.zone == "" {
					s.Zone = nil
				}
				g := NewGrid(s)
				for range 40 {
					spread := []int64{8, 150}[r.IntN(2)]
					checkInstant(t, g, windows, around.UnixMicro()+(r.Int64N(2*spread)-spread)*step+r.Int64N(3)-1)
				}
			}
		})
	}
}

func checkInstant(t *testing.T, g *Grid, windows []slowWindow, at int64) {
	t.Helper()
	bounds := func(number int64) slowWindow {
		start, end := g.Bounds(number)
		return slowWindow{start, end}
	}
	var got []slowWindow
	for number, last := g.Covering(at); number <= last; number++ {
		got = append(got, bounds(number))
	}
	want := holding(windows, at)
	if !slices.Equal(got, want) {
		t.Fatalf("%+v: %d is in %v, want %v", g.spec, at, got, want)
	}

	open := slices.IndexFunc(windows, func(w slowWindow) bool { return w.end > at })
	if got := bounds(g.FirstOpen(at)); got != windows[open] {
		t.Fatalf("%+v: the first window open at %d is %v, want %v", g.spec, at, got, windows[open])
	}
	if got := g.StartWatermark(at); got >= windows[open].start {
		t.Fatalf("%+v: at %d starts are closed up to %d, but %v is open", g.spec, at, got, windows[open])
	}

	wantFrom, wantTo := Beginning, End
	for _, w := range windows {
		for _, edge := range []int64{w.start, w.end} {
			if edge <= at {
				wantFrom = max(wantFrom, edge)
			} else {
				wantTo = min(wantTo, edge)
			}
		}
	}
	if from, to := g.Pane(at); from != wantFrom || to != wantTo {
		t.Fatalf("%+v: the pane of %d is [%d, %d), want [%d, %d)", g.spec, at, from, to, wantFrom, wantTo)
	}
}

func TestBeginningAndEndStayPut(t *testing.T) {
	for _, zone := range []*time.Location{nil, time.FixedZone("", 3600)} {
		g := NewGrid(Spec{Kind: Hop, Size: hour, Slide: minute, Zone: zone})
		for _, at := range []int64{Beginning, End} {
			if g.FirstOpen(at) != at || g.StartWatermark(at) != at || Shift(at, hour) != at || Shift(at, -hour) != at {
				t.Errorf("%d moved", at)
			}
		}
	}
}
