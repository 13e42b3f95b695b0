package streamsql

import (
	"fmt"
	"maps"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"
)

// This file is the slow and obvious way to answer the property tests' queries. It
// shares no code with the engine.

// event is a row of the property tests' stream or table. Times are in seconds.
type event struct {
	ts int
	k  string // "NULL" for NULL
	v  *int
	f  float64
	// watermark is that of the event's partition just before it.
	watermark int
}

const noWatermark = math.MinInt32

func randomEvent(r *rand.Rand, ts int) event {
	e := event{ts: ts, k: []string{"hot", "hot", "hot", "hot", "a", "b", "c", "NULL"}[r.IntN(8)]}
	if v := r.IntN(12) - 3; r.IntN(6) > 0 {
		e.v = &v
	}
	// Sums of these lose digits unless they are exact.
	e.f = []float64{1e16, -1e16, 0.1, 1, 3.25, 1e-9}[r.IntN(6)]
	return e
}

func timeText(seconds int) string { return time.Unix(int64(seconds), 0).UTC().Format(time.DateTime) }

func intText(v *int) string {
	if v == nil {
		return "NULL"
	}
	return strconv.Itoa(*v)
}

// values returns k, v and f as SQL.
func (e event) values() string {
	return fmt.Sprintf("nullif('%s', 'NULL'), %s, '%g'", e.k, intText(e.v), e.f)
}

const aggregatesSQL = `count(*) AS n, count(v) AS nv, sum(v) AS total, min(v) AS least, max(v::text) AS last_text,
	count(DISTINCT v) AS kinds, sum(DISTINCT 60 / v) FILTER (WHERE v > 2) AS large, count(DISTINCT 60 / v) FILTER (WHERE v < 0) AS small,
	round(avg(v) * count(v)) AS again, sum(f) AS exact`

// aggregates computes aggregatesSQL.
func aggregates(events []event) string {
	var (
		values, large, small []int
		texts                []string
		exact                = new(big.Rat)
	)
	for _, e := range events {
		if exact.Add(exact, new(big.Rat).SetFloat64(e.f)); e.v == nil {
			continue
		}
		values, texts = append(values, *e.v), append(texts, strconv.Itoa(*e.v))
		if *e.v > 2 {
			large = append(large, 60 / *e.v)
		} else if *e.v < 0 {
			small = append(small, 60 / *e.v)
		}
	}
	least, lastText, sum := "NULL", "NULL", "NULL"
	if len(values) > 0 {
		least, lastText = strconv.Itoa(slices.Min(values)), slices.Max(texts)
	}
	if len(events) > 0 {
		x, _ := exact.Float64()
		sum = floatText(x)
	}
	return fmt.Sprintln(len(events), len(values), sumText(values), least, lastText, len(distinct(values)),
		sumText(distinct(large)), len(distinct(small)), sumText(values), sum)
}

func floatText(x float64) string {
	if abs := math.Abs(x); abs != 0 && (abs < 1e-4 || abs >= 1e15) {
		for digits := range 16 {
			if text := strconv.FormatFloat(x, 'e', digits, 64); isNearest(x, text) {
				return text
			}
		}
		return strconv.FormatFloat(x, 'e', 16, 64)
	}
	return strconv.FormatFloat(x, 'f', -1, 64)
}

// isNearest reports whether a decimal is nearer to x than to either neighbour. Unlike Go,
// PostgreSQL never prints one that lies halfway.
func isNearest(x float64, decimal string) bool {
	exact, _ := new(big.Rat).SetString(decimal)
	distance := func(y float64) *big.Rat {
		d := new(big.Rat).SetFloat64(y)
		return d.Abs(d.Sub(d, exact))
	}
	return distance(x).Cmp(distance(math.Nextafter(x, math.Inf(1)))) < 0 && distance(x).Cmp(distance(math.Nextafter(x, math.Inf(-1)))) < 0
}

func distinct(values []int) []int { return slices.Compact(slices.Sorted(slices.Values(values))) }

func sumText(values []int) string {
	if len(values) == 0 {
		return "NULL"
	}
	sum := 0
	for _, v := range values {
		sum += v
	}
	return strconv.Itoa(sum)
}

// grouped returns a sorted row for each group: its key and its aggregates.
func grouped(groups map[string][]event) []string {
	var rows []string
	for _, key := range slices.Sorted(maps.Keys(groups)) {
		rows = append(rows, strings.TrimSpace(key+" "+aggregates(groups[key])))
	}
	return rows
}

// windowing is a windowed view's definition.
type windowing struct {
	function                      string
	size, slide, offset, lateness int
	updates                       bool
}

func randomWindowing(r *rand.Rand) windowing {
	w := windowing{function: []string{"TUMBLE", "HOP", "CUMULATE", "SESSION"}[r.IntN(4)], slide: 1 + r.IntN(6), updates: r.IntN(4) == 0}
	switch w.size = w.slide; w.function {
	case "HOP":
		w.size = 1 + r.IntN(20)
	case "CUMULATE":
		w.size *= 1 + r.IntN(4)
	}
	if w.function != "SESSION" && r.IntN(3) == 0 {
		w.offset = r.IntN(15) - 7
	}
	if r.IntN(3) == 0 {
		w.lateness = 1 + r.IntN(10)
	}
	return w
}

func (w windowing) from() string {
	args := fmt.Sprintf("INTERVAL '%d seconds'", w.size)
	if w.function == "HOP" || w.function == "CUMULATE" {
		args = fmt.Sprintf("INTERVAL '%d seconds', %s", w.slide, args)
	}
	if w.offset != 0 {
		args += fmt.Sprintf(", offset => INTERVAL '%d seconds'", w.offset)
	}
	return fmt.Sprintf("%s(s, ts, %s)", w.function, args)
}

func (w windowing) options() string {
	if w.updates {
		return fmt.Sprintf("allowed_lateness = '%ds', emit = 'updates'", w.lateness)
	}
	return fmt.Sprintf("allowed_lateness = '%ds'", w.lateness)
}

// windowGroup is the events of one key in one window.
type windowGroup struct {
	start, end int
	k          string
	events     []event
}

// groups returns what the view shows at a watermark, and how many rows were late.
func (w windowing) groups(events []event, watermark int) (shown []windowGroup, late int) {
	var all []windowGroup
	if w.function == "SESSION" {
		all, late = w.sessions(events)
		watermark--
	} else {
		all, late = w.windows(events)
	}
	return slices.DeleteFunc(all, func(g windowGroup) bool { return !w.updates && g.end > watermark }), late
}

func (w windowing) windows(events []event) (groups []windowGroup, late int) {
	for _, e := range events {
		holding, open := 0, 0
		for start := e.ts - w.size + 1; start <= e.ts; start++ {
			period, firstEnd := w.slide, start+w.size
			if w.function == "CUMULATE" {
				period, firstEnd = w.size, start+w.slide
			}
			for end := firstEnd; end <= start+w.size && (start-w.offset)%period == 0; end += w.slide {
				if end <= e.ts {
					continue
				}
				if holding++; e.watermark >= end+w.lateness {
					continue
				}
				i := slices.IndexFunc(groups, func(g windowGroup) bool { return g.start == start && g.end == end && g.k == e.k })
				if open++; i < 0 {
					i, groups = len(groups), append(groups, windowGroup{start: start, end: end, k: e.k})
				}
				groups[i].events = append(groups[i].events, e)
			}
		}
		if holding > 0 && open == 0 {
			late++
		}
	}
	return groups, late
}

func (w windowing) sessions(events []event) (groups []windowGroup, late int) {
	kept := slices.DeleteFunc(slices.Clone(events), func(e event) bool { return e.ts+w.lateness < e.watermark })
	slices.SortFunc(kept, func(a, b event) int { return a.ts - b.ts })
	for _, e := range kept {
		i := slices.IndexFunc(groups, func(g windowGroup) bool { return g.k == e.k && e.ts <= g.end })
		if i < 0 {
			i, groups = len(groups), append(groups, windowGroup{start: e.ts, k: e.k})
		}
		groups[i].end, groups[i].events = e.ts+w.size, append(groups[i].events, e)
	}
	return groups, len(events) - len(kept)
}
