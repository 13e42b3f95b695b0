package engine

import (
	"context"
	"slices"
	"time"

	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/exec/result"
	"github.com/streamsql/streamsql/internal/monitor"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/sql"
)

// systemTable is a table in the schema streamsql, computed whenever it is read.
type systemTable struct {
	name    string
	columns []systemColumn
	rows    func(*statement, context.Context) ([][]any, error)
}

type systemColumn struct {
	name string
	kind sql.Kind
}

func systemTables() []systemTable {
	recent := monitor.Scope{Recent: true}
	return []systemTable{
		{"views", append([]systemColumn{
			{"name", sql.Text}, {"status", sql.Text}, {"watermark", sql.TimestampTZ}, {"waiting_for", sql.Text},
			{"rows_in", sql.BigInt}, {"late_rows", sql.BigInt}, {"state_rows", sql.BigInt}, {"state_bytes", sql.BigInt},
			{"latency_target_ms", sql.Double}, {"latency_p50_ms", sql.Double}, {"latency_p99_ms", sql.Double},
			{"batch_rows", sql.BigInt}, {"batch_mode", sql.Text}, {"queued_rows", sql.BigInt}, {"last_error", sql.Text},
			{"pipeline", sql.Text},
		}, healthColumns...), eachFlow(recent, viewRows)},
		{"sources", []systemColumn{
			{"name", sql.Text}, {"partition", sql.Text}, {"position", sql.Text}, {"lag", sql.BigInt}, {"lag_seconds", sql.Double},
			{"bytes_per_second", sql.Double}, {"watermark", sql.TimestampTZ}, {"idle", sql.Boolean}, {"status", sql.Text}, {"last_error", sql.Text},
			{"retained_bytes", sql.BigInt}, {"silent_seconds", sql.Double},
		}, (*statement).sourceRows},
		{"storage", []systemColumn{
			{"name", sql.Text}, {"bytes", sql.BigInt}, {"pinned_by", sql.Text}, {"memory_bytes", sql.BigInt}, {"disk_bytes", sql.BigInt},
		}, (*statement).storageRows},
		{"sinks", append([]systemColumn{
			{"name", sql.Text}, {"status", sql.Text}, {"rows_out", sql.BigInt}, {"pending_rows", sql.BigInt}, {"last_error", sql.Text},
			{"pipeline", sql.Text}, {"batch_fill", sql.Double}, {"compression_ratio", sql.Double},
			{"pending_seconds", sql.Double}, {"retries", sql.BigInt}, {"watermark", sql.TimestampTZ}, {"waiting_for", sql.Text},
			{"rows_in", sql.BigInt}, {"late_rows", sql.BigInt}, {"state_rows", sql.BigInt}, {"state_bytes", sql.BigInt},
			{"latency_target_ms", sql.Double}, {"latency_p50_ms", sql.Double}, {"latency_p99_ms", sql.Double},
		}, healthColumns...), eachFlow(recent, sinkRows)},
		{"operators", []systemColumn{
			{"view", sql.Text}, {"id", sql.Int}, {"kind", sql.Text}, {"worker", sql.Int},
			{"rows_in", sql.BigInt}, {"rows_out", sql.BigInt}, {"busy_ms", sql.Double},
		}, eachFlow(monitor.Scope{}, operatorRows)},
		{"hot_keys", []systemColumn{
			{"view", sql.Text}, {"key", sql.Text}, {"share", sql.Double}, {"salts", sql.Int},
		}, eachFlow(monitor.Scope{}, hotKeyRows)},
		{"slow_steps", []systemColumn{
			{"view", sql.Text}, {"at", sql.TimestampTZ}, {"rows_in", sql.BigInt}, {"latency_ms", sql.Double},
			{"source_wait_ms", sql.Double}, {"queue_ms", sql.Double}, {"compute_ms", sql.Double}, {"commit_ms", sql.Double}, {"sink_ms", sql.Double},
		}, eachFlow(recent, slowStepRows)},
		{"rejects", []systemColumn{
			{"at", sql.TimestampTZ}, {"object", sql.Text}, {"kind", sql.Text}, {"position", sql.Text}, {"reason", sql.Text},
			{"record", sql.Text}, {"record_bytes", sql.Bytea},
		}, (*statement).rejectRows},
		{"nodes", nodeColumns, (*statement).nodeRows},
		{"tasks", taskColumns, (*statement).taskRows},
	}
}

func systemTableNames() (names []string) {
	for _, t := range systemTables() {
		names = append(names, t.name)
	}
	return names
}

// systemRelation returns one that is not a user's, or nil.
func systemRelation(schema, name string) *planner.Relation {
	if schema == catalogSchema || schema == informationSchema {
		return catalogRelation(schema, name)
	} else if schema != systemSchema {
		return nil
	}
	i := slices.Index(systemTableNames(), name)
	if i < 0 {
		return nil
	}
	r := relationNamed(schema, name, sql.TableObject)
	for _, c := range systemTables()[i].columns {
		r.Columns = append(r.Columns, planner.Column{Name: c.name, Type: c.kind.Type()})
	}
	if isRejects(&r) {
		// A dead-letter sink would otherwise write each record twice, and be refused the large ones.
		r.AppendOnly, r.Unlisted = true, 1
	}
	return &r
}

func (st *statement) systemRows(ctx context.Context, r *planner.Relation) (result.Rows, error) {
	if r.Schema != systemSchema {
		return st.catalogRows(ctx, r)
	}
	if st.isGrouped() {
		if err := st.commitEarly(ctx); err != nil {
			return result.Rows{}, err
		}
	}
	// They describe what is running.
	defer func(own *catalog) { st.catalog = own }(st.catalog)
	st.catalog = st.Engine.catalog.Load()
	st.settleBriefly(ctx, st.catalog.objects...)
	own, err := st.systemBatch(ctx, r)
	var others []*vector.Batch
	if err == nil && st.front != nil && isRejects(r) {
		others, err = st.listFromTasks(ctx, r)
	}
	if err != nil {
		return result.Rows{}, err
	}
	return result.Rows{Version: result.Empty(result.Layout{Types: r.Types()}).With(append(others, own), 0)}, nil
}

func (st *statement) systemBatch(ctx context.Context, r *planner.Relation) (*vector.Batch, error) {
	rows, err := systemTables()[slices.Index(systemTableNames(), r.LocalName())].rows(st, ctx)
	if err != nil {
		return nil, err
	}
	// What has halted the database is shown, like any other failure.
	_ = st.pipeline.Sync()
	return batchOf(r.Columns, rows, time.UTC)
}

// settleBriefly gives objects the chance to settle before their state is shown. Outside a
// script it does not wait long: a backlog is what one would want to look at.
func (st *statement) settleBriefly(ctx context.Context, objects ...*object) {
	if st.front != nil {
		return
	}
	if !st.Script {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, st.config.StatusPatience)
		defer cancel()
	}
	_ = st.settle(ctx, exec.SkipPaused, objects...) // failures are part of what is shown
}
