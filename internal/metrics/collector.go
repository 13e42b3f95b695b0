// Package metrics shows a monitor.Snapshot to Prometheus. All is computed when it is scraped.
//
// Names and labels are a promise to whoever has written an alert: add to them, but change none.
// A label's value is a name or one of a few words, and never comes from a row or an error's text.
package metrics

import (
	"context"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/singleflight"

	"github.com/streamsql/streamsql/internal/monitor"
)

// Source is a running engine.
type Source interface {
	Snapshot(context.Context, monitor.Scope) (*monitor.Snapshot, error)
}

// patience is half of what Prometheus gives a scrape by default.
const patience = 5 * time.Second

type collector struct {
	source Source
	// asking lets scrapes share a snapshot, so that they do not pile up in an engine that stalls.
	asking singleflight.Group
}

// New returns the collector of an engine. If that does not answer, it has only streamsql_up and
// streamsql_build_info: an error would spoil the scrape for all others in its registry.
func New(s Source) prometheus.Collector { return &collector{source: s} }

func engineDefinitions() []*definition {
	return slices.Concat(
		processMetrics.definitions(), engineMetrics.definitions(), folderMetrics.definitions(), objectMetrics.definitions(),
		inputMetrics.definitions(), partitionMetrics.definitions(), flowMetrics.definitions(), sinkMetrics.definitions(),
		clusterMetrics.definitions(),
	)
}

func (*collector) Describe(out chan<- *prometheus.Desc) { describe(out, engineDefinitions()) }

func (c *collector) Collect(out chan<- prometheus.Metric) {
	to, s := newScrape(out), c.snapshot()
	if processMetrics.collect(to, s); s == nil {
		return
	}
	if engineMetrics.collect(to, s); s.Durable {
		folderMetrics.collect(to, s)
	}
	if s.Tasks > 0 {
		clusterMetrics.collect(to, s)
	}
	blamed := blamedPartitions(s.Flows)
	for i := range s.Inputs {
		in := &s.Inputs[i]
		objectMetrics.collect(to, objectOfInput(in), in.Name, in.Kind)
		inputMetrics.collect(to, summarize(in), in.Name, in.Kind)
		for _, p := range notable(in.Partitions, blamed[in.Name]) {
			partitionMetrics.collect(to, &p, in.Name, in.Kind, p.Name)
		}
	}
	for i := range s.Flows {
		f := &s.Flows[i]
		objectMetrics.collect(to, objectOfFlow(f), f.Name, f.Kind)
		if flowMetrics.collect(to, f, f.Name, f.Kind); f.Sink != nil {
			sinkMetrics.collect(to, f, f.Name, f.Kind)
		}
	}
}

// snapshot returns nil if the engine is closed, or does not answer in time.
func (c *collector) snapshot() *monitor.Snapshot {
	answer := c.asking.DoChan("", func() (any, error) {
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		return c.source.Snapshot(ctx, monitor.Scope{Partitions: true, Local: true})
	})
	select {
	case a := <-answer:
		if a.Err == nil {
			return a.Val.(*monitor.Snapshot)
		}
	case <-time.After(patience): // a disk that hangs heeds no context
	}
	return nil
}
