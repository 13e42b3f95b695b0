package engine

import (
	"context"
	"strings"
	"time"

	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/exec/reject"
	"github.com/streamsql/streamsql/internal/monitor"
	"github.com/streamsql/streamsql/sql"
)

// eachFlow returns the rows of a table that describes each view and sink by some.
func eachFlow(scope monitor.Scope, describe func(*monitor.Flow) [][]any) func(*statement, context.Context) ([][]any, error) {
	return func(st *statement, ctx context.Context) (rows [][]any, _ error) {
		snapshot, err := st.snapshot(ctx, exec.Audit, scope)
		if err != nil {
			return nil, err
		}
		for i := range snapshot.Flows {
			rows = append(rows, describe(&snapshot.Flows[i])...)
		}
		return rows, nil
	}
}

func viewRows(f *monitor.Flow) [][]any {
	if f.Sink != nil {
		return nil
	}
	p50, p99 := percentilesOf(f)
	return [][]any{append([]any{
		f.Name, string(f.Status), timeOrNull(f.Watermark), nullIfEmpty(f.WaitingFor()), f.RowsEver, f.LateEver, f.StateRows, f.StateBytes,
		milliseconds(f.Target), p50, p99, f.Sizing.Rows, f.Sizing.Mode, f.QueuedRows, nullIfEmpty(f.Failure.Message), f.Pipeline,
	}, healthOf(f)...)}
}

func sinkRows(f *monitor.Flow) [][]any {
	s := f.Sink
	if s == nil {
		return nil
	}
	p50, p99 := percentilesOf(f)
	return [][]any{append([]any{
		f.Name, string(f.Status), s.DoneEver, s.PendingRows, nullIfEmpty(f.Failure.Message), f.Pipeline, nullIfZero(s.BatchFill), nullIfZero(s.CompressionRatio),
		s.PendingFor.Seconds(), f.Retries, timeOrNull(f.Watermark), nullIfEmpty(f.WaitingFor()), f.RowsEver, f.LateEver, f.StateRows, f.StateBytes,
		milliseconds(f.Target), p50, p99,
	}, healthOf(f)...)}
}

// healthColumns end both views and sinks.
var healthColumns = []systemColumn{
	{"rows_per_second", sql.Double}, {"target_misses", sql.BigInt}, {"catch_up_seconds", sql.Double}, {"rejected_rows", sql.BigInt},
	{"expired_rows", sql.BigInt}, {"state_growth", sql.Text},
}

func healthOf(f *monitor.Flow) []any {
	var catchUp any
	if b := f.Backlog; b != nil {
		catchUp = nullIfZero(b.Seconds())
	}
	return []any{f.Recent.RowsPerSecond, f.Latency.Misses, catchUp, f.Rejected.Total(), f.ExpiredState, nullIfEmpty(strings.Join(f.Growth, ". "))}
}

func percentilesOf(f *monitor.Flow) (p50, p99 any) {
	if f.Recent.Steps == 0 {
		return nil, nil
	}
	return milliseconds(f.Recent.Total.P50), milliseconds(f.Recent.Total.P99)
}

func operatorRows(f *monitor.Flow) (rows [][]any) {
	for id, op := range f.Operators {
		for worker, e := range op.Workers {
			rows = append(rows, []any{f.Name, id, op.Kind, worker, e.RowsIn, e.RowsOut, milliseconds(e.Busy)})
		}
	}
	return rows
}

func hotKeyRows(f *monitor.Flow) (rows [][]any) {
	for _, hot := range f.HotKeys {
		rows = append(rows, []any{f.Name, orNull(hot.Key), hot.Share, hot.Salts})
	}
	return rows
}

func slowStepRows(f *monitor.Flow) (rows [][]any) {
	for _, t := range f.Recent.Slowest {
		row := []any{f.Name, t.At, t.Rows, milliseconds(t.Total())}
		for _, d := range t.Split {
			row = append(row, milliseconds(d))
		}
		rows = append(rows, row)
	}
	return rows
}

func (st *statement) sourceRows(ctx context.Context) (rows [][]any, _ error) {
	snapshot, err := st.snapshotOf(ctx, exec.Watch, monitor.Scope{Partitions: true}, st.catalog.ofKind(sql.StreamObject, sql.TableObject))
	if err != nil {
		return nil, err
	}
	for _, in := range snapshot.Inputs {
		failure := nullIfEmpty(in.Failure.Message)
		if len(in.Partitions) == 0 && in.Status != monitor.Running {
			rows = append(rows, []any{in.Name, nil, nil, nil, nil, nil, nil, nil, string(in.Status), failure, nil, nil})
		}
		for _, p := range in.Partitions {
			name, status := any(p.Name), in.Status
			if !in.Connected {
				name = nil
			} else if p.Ended && status == monitor.Running {
				status = monitor.Finished
			}
			rows = append(rows, []any{
				in.Name, name, nullIfEmpty(p.Position), orNull(p.Lag), orNull(p.LagSeconds), orNull(p.BytesPerSecond), timeOrNull(p.Watermark), p.Idle,
				string(status), failure, orNull(p.RetainedBytes), p.Silent.Round(time.Millisecond).Seconds(),
			})
		}
	}
	return rows, nil
}

func (st *statement) storageRows(ctx context.Context) (rows [][]any, _ error) {
	if st.front != nil {
		return st.storageInCluster(ctx)
	}
	objects := st.catalog.relations()
	all, err := st.pipeline.Footprints(ctx, storedOf(objects)...)
	add := func(name string, f exec.Footprint) {
		var pins []string
		for _, flow := range f.PinnedBy {
			if pins = append(pins, flow.Name); flow.IsSubscription() {
				pins[len(pins)-1] = "a subscription"
			}
		}
		rows = append(rows, []any{name, f.Memory + f.Disk, nullIfEmpty(strings.Join(pins, ", ")), f.Memory, f.Disk})
	}
	for i, f := range all.Objects {
		add(objects[i].Name, f)
	}
	for i, f := range []exec.Footprint{{Disk: all.Journal}, {Memory: all.Queries}, all.Rejects} {
		if f.Memory+f.Disk > 0 {
			add(systemSchema+"."+[]string{"journal", "queries", "rejects"}[i], f)
		}
	}
	return rows, err
}

func (st *statement) rejectRows(context.Context) (rows [][]any, _ error) {
	for _, e := range st.pipeline.Rejects() {
		var reason, record, bytes any = withheld, nil, nil
		if st.isAdmin() {
			reason, record = e.Reason, reject.AsText(e.Record)
		}
		if exact, ok := e.Exact(); ok && st.isAdmin() {
			bytes = exact
		}
		rows = append(rows, []any{timeOrNull(timeOf(e.At)), nullIfEmpty(e.Object), e.Kind, nullIfEmpty(e.Place), reason, record, bytes})
	}
	return rows, nil
}

func milliseconds(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }

func nullIfZero(x float64) any {
	if x == 0 {
		return nil
	}
	return x
}

func orNull[T any](p *T) any {
	if p == nil {
		return nil
	}
	return *p
}

func timeOrNull(t time.Time) any {
	if t.IsZero() {
		return nil
	}
	return t
}
