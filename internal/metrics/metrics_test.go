package metrics

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/streamsql/streamsql/internal/monitor"
)

type sourceFunc func() (*monitor.Snapshot, error)

func (f sourceFunc) Snapshot(context.Context, monitor.Scope) (*monitor.Snapshot, error) { return f() }

// page has the samples of a scrape, without the prefix.
type page struct {
	t     *testing.T
	lines []string
}

func scrapeOf(t *testing.T, c prometheus.Collector) page {
	registry, w, p := prometheus.NewPedanticRegistry(), httptest.NewRecorder(), page{t: t}
	registry.MustRegister(c)
	if promhttp.HandlerFor(registry, promhttp.HandlerOpts{}).ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/", nil)); w.Code != http.StatusOK {
		t.Errorf("got %d %s", w.Code, w.Body)
	}
	for line := range strings.Lines(w.Body.String()) {
		if sample, ok := strings.CutPrefix(strings.TrimSpace(line), "streamsql_"); ok {
			p.lines = append(p.lines, sample)
		}
	}
	return p
}

func pageOf(t *testing.T, s monitor.Snapshot) page {
	return scrapeOf(t, New(sourceFunc(func() (*monitor.Snapshot, error) { return &s, nil })))
}

func (p page) with(text string) []string {
	return slices.DeleteFunc(slices.Clone(p.lines), func(line string) bool { return !strings.Contains(line, text) })
}

func (p page) has(lines ...string) {
	p.t.Helper()
	for _, line := range lines {
		if name, _, _ := strings.Cut(strings.Fields(line)[0], "{"); !slices.Contains(p.lines, line) {
			p.t.Errorf("%s is not among %q", line, p.with(name))
		}
	}
}

func (p page) lacks(texts ...string) {
	p.t.Helper()
	for _, text := range texts {
		if got := p.with(text); len(got) > 0 {
			p.t.Errorf("got %s", got[0])
		}
	}
}

func view(name string) monitor.Flow {
	return monitor.Flow{Object: monitor.Object{Name: name, Kind: "view", Status: monitor.Running}, Pipeline: "default"}
}

func stream(partitions ...monitor.Partition) []monitor.Input {
	return []monitor.Input{{Object: monitor.Object{Name: "s", Kind: "stream"}, Partitions: partitions}}
}

func TestAView(t *testing.T) {
	v := view("v")
	v.Status, v.Watermark, v.Backlog, v.Growth = monitor.CatchingUp, time.UnixMilli(1500), &monitor.Backlog{Losing: true}, []string{"keys"}
	v.HotKeys = []monitor.HotKey{{Key: new("payload"), Share: 0.2, Salts: 2}, {Share: 0.7, Salts: 6}}
	v.Operators = []monitor.Operator{
		{Kind: "filter", Workers: []monitor.Effort{{Busy: time.Second}, {Busy: 2 * time.Second}}},
		{Kind: "filter", Workers: []monitor.Effort{{Busy: 4 * time.Second}}},
	}
	v.Waits = []monitor.Wait{
		{Cause: monitor.ForSilence, Object: "s", Partition: "3", For: time.Minute, Text: "payload"},
		{Cause: monitor.ForWatermark, Object: "t", Partition: "4"},
	}
	for _, d := range []time.Duration{time.Millisecond, 2 * time.Millisecond, time.Hour} {
		v.Latency.Total.Observe(d)
	}
	p := pageOf(t, monitor.Snapshot{Flows: []monitor.Flow{v}})
	p.has(`up 1`,
		`status{kind="view",object="v",status="catching_up"} 1`,
		`status{kind="view",object="v",status="running"} 0`,
		`watermark_timestamp_seconds{kind="view",object="v"} 1.5`,
		`catch_up_seconds{kind="view",object="v"} +Inf`,
		`state_unbounded{kind="view",object="v"} 1`,
		`hot_keys{kind="view",object="v"} 2`,
		`hot_key_share_ratio{kind="view",object="v"} 0.7`,
		`hot_key_salts{kind="view",object="v"} 6`,
		`operator_busy_seconds_total{kind="view",object="v",operator="filter"} 7`,
		`worker_busy_seconds_total{kind="view",object="v",worker="0"} 5`,
		`waiting_seconds{cause="silence",culprit="s",kind="view",object="v",partition="3"} 60`,
		`waiting{cause="watermark",culprit="t",kind="view",object="v",partition=""} 1`,
		`latency_seconds_bucket{kind="view",object="v",le="0.0005"} 0`,
		`latency_seconds_bucket{kind="view",object="v",le="0.001"} 1`,
		`latency_seconds_bucket{kind="view",object="v",le="600"} 2`,
		`latency_seconds_bucket{kind="view",object="v",le="+Inf"} 3`,
		`latency_seconds_sum{kind="view",object="v"} 3600.003`,
		`stage_latency_seconds_count{kind="view",object="v",stage="source_wait"} 0`)
	p.lacks("payload", "sink", "failure_info", "retries", "disk_free", `waiting_seconds{cause="watermark"`)
}

func TestASink(t *testing.T) {
	s := view("out")
	s.Kind, s.Status, s.Failure = "sink", monitor.Retrying, monitor.Failure{Code: "08006", Message: "payload"}
	s.Sink, s.Backlog, s.Retries, s.Rejected.Sink = &monitor.Sink{Outage: time.Minute, BatchFill: 0.5}, new(monitor.Backlog), 3, 4
	p := pageOf(t, monitor.Snapshot{Flows: []monitor.Flow{s}})
	p.has(`failure_info{kind="sink",object="out",sqlstate="08006"} 1`,
		`sink_outage_seconds{kind="sink",object="out"} 60`,
		`sink_batch_fill_ratio{kind="sink",object="out"} 0.5`,
		`retries_total{kind="sink",object="out"} 3`,
		`rejected_rows_total{kind="sink",object="out",reason="sink"} 4`,
		`stage_latency_seconds_count{kind="sink",object="out",stage="sink"} 0`)
	p.lacks("payload", "compression", "catch_up", "watermark")
}

func TestPartitionsAreSummedUp(t *testing.T) {
	p := pageOf(t, monitor.Snapshot{Inputs: stream(
		monitor.Partition{Name: "0", Lag: new(int64(90)), LagSeconds: new(7.0), Watermark: time.Unix(100, 0), RetainedBytes: new(int64(5))},
		monitor.Partition{Name: "1", Lag: new(int64(30)), Watermark: time.Unix(130, 0)},
		monitor.Partition{Name: "2", Lag: new(int64), Watermark: time.Unix(1, 0), Idle: true, Silent: time.Minute},
		monitor.Partition{Name: "3", Lag: new(int64), Ended: true},
	)})
	p.has(`source_lag{kind="stream",object="s"} 120`,
		`source_max_lag{kind="stream",object="s"} 90`,
		`source_lag_skew_ratio{kind="stream",object="s"} 2.25`,
		`source_lag_seconds{kind="stream",object="s"} 7`,
		`source_watermark_skew_seconds{kind="stream",object="s"} 30`,
		`source_retained_bytes{kind="stream",object="s"} 5`,
		`source_partitions{kind="stream",object="s",state="active"} 2`,
		`source_partitions{kind="stream",object="s",state="ended"} 1`,
		`partition_idle{kind="stream",object="s",partition="2"} 1`,
		`partition_silence_seconds{kind="stream",object="s",partition="2"} 60`)
	p.lacks(`partition="3"`, `partition_lag_seconds{kind="stream",object="s",partition="1"}`)

	pageOf(t, monitor.Snapshot{Inputs: stream(monitor.Partition{Ended: true})}).has(`source_lag{kind="stream",object="s"} 0`)
	pageOf(t, monitor.Snapshot{Inputs: stream(monitor.Partition{}, monitor.Partition{Ended: true})}).lacks("source_lag")
}

func TestOnlyNotablePartitionsHaveSeries(t *testing.T) {
	partitions := make([]monitor.Partition, 10_000)
	for i := range partitions {
		partitions[i] = monitor.Partition{Name: fmt.Sprint(i), Lag: new(int64(1)), Watermark: time.Unix(100, 0)}
	}
	partitions[5000].Lag, partitions[6000].Watermark, partitions[7000].Silent = new(int64(2)), time.Unix(99, 0), time.Second
	v := view("v")
	v.Waits = []monitor.Wait{{Cause: monitor.ForWatermark, Object: "s", Partition: "8000"}}
	p := pageOf(t, monitor.Snapshot{Inputs: stream(partitions...), Flows: []monitor.Flow{v}})
	for _, name := range []string{"5000", "6000", "7000", "8000"} {
		p.has(`partition_idle{kind="stream",object="s",partition="` + name + `"} 0`)
	}
	if p.has(`source_lag{kind="stream",object="s"} 10001`); len(p.with("partition_idle")) != mostPartitions {
		t.Errorf("%d partitions have series", len(p.with("partition_idle")))
	}
}

func TestOddNames(t *testing.T) {
	p := pageOf(t, monitor.Snapshot{
		Inputs: stream(monitor.Partition{Name: "********"}, monitor.Partition{Name: "********"}),
		Flows:  []monitor.Flow{view("a\xff"), view("a\xfe"), view(`a\xfe`), view("\"\n{漢\ufffd")},
	})
	p.has(`partition_idle{kind="stream",object="s",partition="********"} 0`,
		`steps_total{kind="view",object="a\\xff"} 0`,
		`steps_total{kind="view",object="a\\xfe"} 0`,
		`steps_total{kind="view",object="\"\n{漢`+"\ufffd"+`"} 0`)
}

func TestAClosedEngine(t *testing.T) {
	p := scrapeOf(t, New(sourceFunc(func() (*monitor.Snapshot, error) { return nil, errors.New("closed") })))
	if p.has("up 0"); len(p.lines) != 2 || len(p.with("build_info")) != 1 {
		t.Errorf("got %q", p.lines)
	}
}

func TestScrapesNeitherHangNorPileUpInAStalledEngine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var calls atomic.Int64
		release := make(chan struct{})
		c := New(sourceFunc(func() (*monitor.Snapshot, error) {
			calls.Add(1)
			<-release
			return new(monitor.Snapshot), nil
		}))
		began := time.Now()
		var scrapes sync.WaitGroup
		for range 3 {
			scrapes.Go(func() { scrapeOf(t, c).has("up 0") })
		}
		if scrapes.Wait(); time.Since(began) != patience || calls.Load() != 1 {
			t.Errorf("%d calls have taken %v", calls.Load(), time.Since(began))
		}
		close(release)
		scrapeOf(t, c).has("up 1")
	})
}
