package engine

import (
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/streamsql/streamsql/internal/monitor"
	"github.com/streamsql/streamsql/sql"
)

// analysis is the lines that ANALYZE adds to EXPLAIN.
type analysis []string

func (a *analysis) add(format string, args ...any) { *a = append(*a, fmt.Sprintf(format, args...)) }

// analyze describes a view or sink that is running.
func (st *statement) analyze(o *object, f *monitor.Flow) (a analysis) {
	a.addStatus(f)
	a.addWork(f.Work())
	a.addState(f)
	if o.Store != nil && o.AppendOnly && !o.Bounded && o.tuning.retention.For == 0 {
		a.add("  Its rows are only added, and it has no retention.")
	}
	a.addHotKeys(f.HotKeys)
	a.add("Step size: up to %d rows, in %s mode: %s", f.Sizing.Rows, f.Sizing.Mode, f.Sizing.Reason)
	a.addLatency(f)
	a.addSlowest(f, st.Context.Zone)
	return a
}

func (a *analysis) addStatus(f *monitor.Flow) {
	a.add("Status: %s, %.0f rows a second, %d queued", f.Status, f.Recent.RowsPerSecond, f.QueuedRows)
	hasBacklog := false
	for _, w := range f.Waits {
		a.add("Waiting for %s", w.Text)
		hasBacklog = hasBacklog || w.Cause == monitor.ForBacklog
	}
	if f.Backlog != nil && !hasBacklog {
		a.add("Backlog: %s", f.Backlog)
	}
	if s := f.Sink; s != nil && s.PendingRows > 0 {
		a.add("Outbox: %d rows, %s of %s, the oldest for %s", s.PendingRows, sizeText(s.PendingBytes), sizeText(s.Capacity), monitor.Roughly(s.PendingFor))
	}
	if f.LateEver+f.Rejected.Total() > 0 {
		a.add("Left out: %d late rows and %d rejected; see streamsql.rejects", f.LateEver, f.Rejected.Total())
	}
}

func (a *analysis) addWork(all []monitor.Work) {
	a.add("Work, from the first operator to the last:")
	for _, w := range all {
		line := fmt.Sprintf("  %s: %d rows in, %d out, %s (%.0f%%)",
			strings.TrimSpace(w.Kind+" "+w.Relation), w.RowsIn, w.RowsOut, monitor.Briefly(w.Busy), 100*w.Share)
		if w.StateRows > 0 {
			line += fmt.Sprintf(", state %d rows in %s", w.StateRows, sizeText(w.StateBytes))
		}
		if w.Bottleneck {
			line += "  <- bottleneck"
		}
		a.add("%s", line)
	}
}

func (a *analysis) addState(f *monitor.Flow) {
	line := fmt.Sprintf("State: %d rows in %s", f.StateRows, sizeText(f.StateBytes))
	if seconds := f.Recent.Seconds; len(seconds) > 1 && seconds[0].StateRows != f.StateRows {
		line += fmt.Sprintf(", %+d in the last %s", f.StateRows-seconds[0].StateRows, monitor.Roughly(time.Since(time.Unix(seconds[0].Unix+1, 0))))
	}
	if f.ExpiredState > 0 {
		line += fmt.Sprintf("; state_ttl has forgotten %d", f.ExpiredState)
	}
	a.add("%s", line)
	for _, cause := range f.Growth {
		a.add("  Unbounded: %s", cause)
	}
	a.add("Storage: %s in memory and %s on disk", sizeText(f.MemoryBytes), sizeText(f.DiskBytes))
}

func (a *analysis) addHotKeys(keys []monitor.HotKey) {
	if len(keys) > 0 {
		a.add("Hot keys:")
	}
	for _, hot := range keys {
		key := "NULL"
		if hot.Key != nil {
			key = sql.QuoteLiteral(*hot.Key)
		}
		a.add("  %s: %.1f%% of rows, %d salts", key, 100*hot.Share, hot.Salts)
	}
}

func (a *analysis) addLatency(f *monitor.Flow) {
	r := &f.Recent
	if r.Steps == 0 {
		a.add("Latency: not measured yet")
		return
	}
	against := func(p monitor.Percentiles, bound time.Duration, what string) string {
		text := fmt.Sprintf("p50 %s, p99 %s, %s %s", monitor.Briefly(p.P50), monitor.Briefly(p.P99), what, bound)
		if p.P99 > bound {
			text += "  <- over"
		}
		return text
	}
	a.add("Latency of the last %d steps: %s", r.Steps, against(r.Total, f.Target, "target"))
	for stage := range f.Stages() {
		a.add("  %s: %s", stage, against(r.ByStage[stage], f.Budget[stage], "budget"))
	}
	a.add("Target missed: by %d of %d steps", f.Latency.Misses, f.Latency.Total.Count)
}

func (a *analysis) addSlowest(f *monitor.Flow, zone *time.Location) {
	const shown = 3
	if len(f.Recent.Slowest) > 0 {
		a.add("Slowest recent steps:")
	}
	for _, t := range f.Recent.Slowest[:min(shown, len(f.Recent.Slowest))] {
		var parts []string
		for stage := range f.Stages() {
			parts = append(parts, stage.String()+" "+monitor.Briefly(t.Split[stage]))
		}
		a.add("  %s, %d rows: %s = %s", t.At.In(zone).Format("15:04:05.000"), t.Rows, monitor.Briefly(t.Total()), strings.Join(parts, " + "))
	}
}

func sizeText(bytes int64) string { return humanize.IBytes(uint64(max(0, bytes))) }
