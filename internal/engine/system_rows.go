package engine

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/exec/reject"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
	"github.com/streamsql/streamsql/window"
)

// eachStatus collects the rows that describe the objects of some kinds.
func (st *statement) eachStatus(
	ctx context.Context, describe func(*object, exec.Status) [][]any, kinds ...sql.ObjectKind,
) ([][]any, error) {
	objects := st.catalog.ofKind(kinds...)
	flows := make([]*exec.Flow, len(objects))
	for i, o := range objects {
		flows[i] = o.Flow
	}
	statuses, err := st.pipeline.Status(ctx, flows...)
	var rows [][]any
	for i, s := range statuses {
		rows = append(rows, describe(objects[i], s)...)
	}
	return rows, err
}

func (st *statement) viewRows(ctx context.Context) ([][]any, error) {
	return st.eachStatus(ctx, func(o *object, s exec.Status) [][]any {
		mode := "latency"
		if o.tuning.batchRows > 0 || st.config.Tuning.StepRows > 0 {
			mode = "fixed"
		} else if s.Behind {
			mode = "throughput"
		}
		var p50, p99 any
		if s.P99 > 0 {
			p50, p99 = milliseconds(s.P50), milliseconds(s.P99)
		}
		return [][]any{{
			o.Name, statusOf(s), timestamp(slowest(s).Watermark), st.waitingFor(o, s), s.RowsIn, s.LateRows, s.State.Rows, s.State.Bytes,
			milliseconds(o.tuning.budget.Target), p50, p99, s.StepRows, mode, s.QueuedRows, st.errorText(o, s.Err), o.tuning.pipeline,
		}}
	}, sql.ViewObject)
}

func statusOf(s exec.Status) string {
	switch {
	case s.Err != nil:
		return "failed"
	case s.Ended:
		return "finished"
	case s.PausedBy != "":
		return "paused"
	case s.CatchingUp:
		return "catching up"
	}
	return "running"
}

// slowest returns the stream whose time has come least far, of those that lead to a flow.
func slowest(s exec.Status) exec.Clock {
	if len(s.Clocks) == 0 {
		return exec.Clock{Watermark: window.Beginning}
	}
	return slices.MinFunc(s.Clocks, func(a, b exec.Clock) int { return cmp.Compare(a.Watermark, b.Watermark) })
}

// waitingFor names the input whose watermark keeps a view's windows open, unless the
// view gets no input at all.
func (st *statement) waitingFor(o *object, s exec.Status) any {
	if paused := st.pausedInput(o, s.Settled); paused != nil && !paused.is(o) && !s.Ended && s.Err == nil {
		return paused.Name
	}
	if !s.Ended && s.Err == nil && st.pipeline.IsPaused() {
		return "free disk space"
	}
	if s.Ended || s.Err != nil || !o.Flow.Plan.Traits().AwaitsWatermarks || len(s.Clocks) == 0 {
		return nil
	}
	clock, all := slowest(s), lineage(o)
	root := o // if it has been replaced meanwhile
	if i := slices.IndexFunc(all, func(r *object) bool { return r.Store == clock.Store && (r.Store != nil || r.Source.Is(clock.Source)) }); i >= 0 {
		root = all[i]
	}
	name, lowest := root.Name, window.End
	for _, p := range clock.Partitions {
		if !p.Ended && !p.Idle && p.Watermark < lowest {
			name, lowest = root.Name+": "+reject.AsText(root.hidden.text(p.Name)), p.Watermark
		}
	}
	return name
}

func (st *statement) sinkRows(ctx context.Context) ([][]any, error) {
	return st.eachStatus(ctx, func(o *object, s exec.Status) [][]any {
		written, done := o.Flow.Outbox.Counts()
		s.Ended = s.Ended && done == written && !o.Flow.Outbox.IsUnpublished()
		status, outage, meters := statusOf(s), o.Flow.Outbox.Outage().Err, o.sink.latestMeters()
		if outage != nil && (status == "running" || status == "catching up") {
			status = "retrying"
		}
		return [][]any{{
			o.Name, status, done, written - done, st.errorText(o, cmp.Or(s.Err, outage)), o.tuning.pipeline,
			nullIfZero(meters.BatchFill), nullIfZero(meters.CompressionRatio),
		}}
	}, sql.SinkObject)
}

func nullIfZero(x float64) any {
	if x == 0 {
		return nil
	}
	return x
}

func (st *statement) operatorRows(ctx context.Context) ([][]any, error) {
	return st.eachStatus(ctx, func(o *object, s exec.Status) (rows [][]any) {
		for id, op := range s.Operators {
			for worker, c := range op.Workers {
				rows = append(rows, []any{o.Name, id, op.Kind, worker, c.RowsIn, c.RowsOut, milliseconds(c.Busy)})
			}
		}
		return rows
	}, sql.ViewObject, sql.SinkObject)
}

func (st *statement) hotKeyRows(ctx context.Context) ([][]any, error) {
	return st.eachStatus(ctx, func(o *object, s exec.Status) (rows [][]any) {
		if o.followsRejects() && !st.isAdmin() {
			return nil // a key may be a record
		}
		for _, hot := range s.HotKeys {
			rows = append(rows, []any{o.Name, st.keyText(hot.Columns), hot.Share, hot.Salts})
		}
		return rows
	}, sql.ViewObject, sql.SinkObject)
}

// keyText writes a key of one column as that value, and any other as a row.
func (st *statement) keyText(columns []*vector.Vector) any {
	switch {
	case len(columns) != 1:
		return string(operator.FormatRow(columns, 0))
	case columns[0].IsNull(0):
		return nil
	}
	return string(columns[0].AppendText(nil, 0, value.NewZone(st.Context.Zone)))
}

func (st *statement) storageRows(ctx context.Context) (rows [][]any, _ error) {
	objects := st.catalog.ofKind(sql.StreamObject, sql.TableObject, sql.ViewObject, sql.SinkObject)
	stored := make([]*exec.Object, len(objects))
	for i, o := range objects {
		stored[i] = o.stored()
	}
	all, err := st.pipeline.Footprints(ctx, stored...)
	add := func(name string, f exec.Footprint) {
		var pins []string
		for _, flow := range f.PinnedBy {
			if pins = append(pins, flow.Name); flow.ID == 0 {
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
		rows = append(rows, []any{timestamp(e.At), nullIfEmpty(e.Object), e.Kind, nullIfEmpty(e.Place), reason, record, bytes})
	}
	return rows, nil
}

func milliseconds(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }

func timestamp(micros int64) any {
	if micros < value.MinTimestamp || micros > value.MaxTimestamp {
		return nil
	}
	return time.UnixMicro(micros)
}

// errorText returns what the session may see of the failure of an object.
func (st *statement) errorText(o *object, err error) any {
	if err == nil {
		return nil
	}
	return reject.AsText(st.Screen(o.redact(err)).Error())
}
