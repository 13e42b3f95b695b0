package metrics

import (
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/streamsql/streamsql/internal/monitor"
)

// definition is all that is fixed about a metric.
type definition struct {
	name, help string
	kind       kind
	labels     []string
	desc       *prometheus.Desc
}

type kind string

const (
	counterKind   kind = "counter"
	gaugeKind     kind = "gauge"
	histogramKind kind = "histogram"
)

func describe(out chan<- *prometheus.Desc, all []*definition) {
	for _, d := range all {
		out <- d.desc
	}
}

// family is a metric, with the way to read it from a T.
type family[T any] struct {
	definition
	read func(T, series)
}

// value is what a sample can be made of. A nil pointer or a zero time is unknown, and makes none.
type value interface {
	int | int64 | float64 | bool | time.Duration | time.Time | *int64 | *float64
}

func counter[T any, V value](name, help string, of func(T) V) family[T] {
	return labeled(counterKind, name, help, nil, func(t T, s series) { put(s, of(t)) })
}

func gauge[T any, V value](name, help string, of func(T) V) family[T] {
	return labeled(gaugeKind, name, help, nil, func(t T, s series) { put(s, of(t)) })
}

func histogram[T any](name, help string, of func(T) *monitor.Histogram) family[T] {
	return labeled(histogramKind, name, help, nil, func(t T, s series) { putHistogram(s, of(t)) })
}

// labeled returns a family that has any number of series for one T.
func labeled[T any](k kind, name, help string, labels []string, read func(T, series)) family[T] {
	return family[T]{definition{name: "streamsql_" + name, help: help, kind: k, labels: labels}, read}
}

// group has the metrics of one sort of thing.
type group[T any] []family[T]

// newGroup takes the labels that tell one T from another.
func newGroup[T any](labels []string, families ...family[T]) group[T] {
	for i := range families {
		f := &families[i]
		f.labels = slices.Concat(labels, f.labels)
		f.desc = prometheus.NewDesc(f.name, f.help, f.labels, nil)
	}
	return families
}

func (g group[T]) definitions() (all []*definition) {
	for i := range g {
		all = append(all, &g[i].definition)
	}
	return all
}

func (g group[T]) collect(to *scrape, t T, labels ...string) {
	for i := range g {
		g[i].read(t, series{to, &g[i].definition, labels})
	}
}

// scrape is one call of Collect.
type scrape struct {
	out  chan<- prometheus.Metric
	sent map[seriesID]bool
}

type seriesID struct {
	*definition
	labels string
}

func newScrape(out chan<- prometheus.Metric) *scrape { return &scrape{out, map[seriesID]bool{}} }

// series is a metric with the values of its first labels.
type series struct {
	*scrape
	*definition
	first []string
}

// claim completes the labels, and reports whether they are new. Two names can look the same once a
// secret in them is masked, and a registry fails the whole scrape over a repeated series.
func (s series) claim(rest []string) (labels []string, isNew bool) {
	labels = slices.Concat(s.first, rest)
	for i, text := range labels {
		labels[i] = asUTF8(text)
	}
	id := seriesID{s.definition, strings.Join(labels, "\xff")}
	isNew, s.sent[id] = !s.sent[id], true
	return labels, isNew
}

// asUTF8 spells out the bytes that are none.
func asUTF8(text string) string {
	if utf8.ValidString(text) {
		return text
	}
	var valid []byte
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		if r == utf8.RuneError && size == 1 {
			valid = fmt.Appendf(valid, `\x%02x`, text[0])
		} else {
			valid = append(valid, text[:size]...)
		}
		text = text[size:]
	}
	return string(valid)
}

func put[V value](s series, v V, rest ...string) {
	number, known := asFloat(v)
	if !known {
		return
	}
	valueType := prometheus.GaugeValue
	if s.kind == counterKind {
		valueType = prometheus.CounterValue
	}
	if labels, isNew := s.claim(rest); isNew {
		s.out <- prometheus.MustNewConstMetric(s.desc, valueType, number, labels...)
	}
}

func putHistogram(s series, h *monitor.Histogram, rest ...string) {
	buckets, sum := make(map[float64]uint64, len(monitor.Bounds)), uint64(0)
	for i, bound := range monitor.Bounds {
		sum += h.Buckets[i]
		buckets[bound.Seconds()] = sum
	}
	if labels, isNew := s.claim(rest); isNew {
		s.out <- prometheus.MustNewConstHistogram(s.desc, h.Count, h.Sum.Seconds(), buckets, labels...)
	}
}

// asFloat takes a value, and gives times in seconds.
func asFloat(v any) (number float64, known bool) {
	switch v := v.(type) {
	case int:
		return float64(v), true
	case int64:
		return float64(v), true
	case float64:
		return v, true
	case bool:
		if v {
			return 1, true
		}
		return 0, true
	case time.Duration:
		return v.Seconds(), true
	case time.Time:
		return float64(v.UnixMicro()) / 1e6, !v.IsZero()
	case *int64:
		if v != nil {
			return float64(*v), true
		}
	case *float64:
		if v != nil {
			return *v, true
		}
	}
	return 0, false
}

// word returns a status or a stage as a label has it.
func word(text string) string { return strings.ReplaceAll(text, " ", "_") }
