package metrics

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/streamsql/streamsql/internal/monitor"
)

var waitLabels = []string{"cause", "culprit", "partition"}

var flowMetrics = newGroup(objectLabels,
	counter("input_rows_total", "Rows that a view or sink has taken. An update is two.",
		func(f *monitor.Flow) int64 { return f.RowsIn }),
	counter("input_bytes_total", "Size in memory of the rows that a view or sink has taken.",
		func(f *monitor.Flow) int64 { return f.BytesIn }),
	counter("output_rows_total", "Rows that the query of a view or sink has put out. An update is two.",
		func(f *monitor.Flow) int64 { return f.RowsOut }),
	counter("output_bytes_total", "Size in memory of the rows that the query of a view or sink has put out.",
		func(f *monitor.Flow) int64 { return f.BytesOut }),
	counter("late_rows_total", "Rows that were left out because they came behind the watermark.",
		func(f *monitor.Flow) int64 { return f.Late }),

	histogram("latency_seconds", "Time from the arrival of a step's oldest record until its result is readable or committed to a sink.",
		func(f *monitor.Flow) *monitor.Histogram { return &f.Latency.Total }),
	gauge("latency_target_seconds", "The option latency_target.",
		func(f *monitor.Flow) time.Duration { return f.Target }),
	counter("latency_target_misses_total", "Observations of streamsql_latency_seconds that were above the target.",
		func(f *monitor.Flow) int64 { return f.Latency.Misses }),
	labeled(histogramKind, "stage_latency_seconds", "The parts of streamsql_latency_seconds.", []string{"stage"},
		func(f *monitor.Flow, to series) {
			for stage := range f.Stages() {
				putHistogram(to, &f.Latency.ByStage[stage], word(stage.String()))
			}
		}),
	labeled(gaugeKind, "stage_budget_seconds", "The part of the latency target that is planned for a stage.", []string{"stage"},
		func(f *monitor.Flow, to series) {
			for stage := range f.Stages() {
				put(to, f.Budget[stage], word(stage.String()))
			}
		}),

	counter("steps_total", "Steps that a view or sink has taken.",
		func(f *monitor.Flow) int64 { return f.Steps }),
	counter("step_seconds_total", "Time that the steps of a view or sink have taken.",
		func(f *monitor.Flow) time.Duration { return f.Computing + f.Committing }),
	gauge("step_limit_rows", "The most rows that the next step may have.",
		func(f *monitor.Flow) int { return f.Sizing.Rows }),
	gauge("throughput_mode", "1 while steps are sized to work off a backlog, and not for the latency target.",
		func(f *monitor.Flow) bool { return f.Sizing.Mode == "throughput" }),
	labeled(counterKind, "operator_busy_seconds_total", "Time of all workers in the operators of one kind.", []string{"operator"}, putOperators),
	labeled(counterKind, "worker_busy_seconds_total", "Time of one worker in all operators.", []string{"worker"}, putWorkers),

	labeled(gaugeKind, "waiting", "1 for each thing that holds a view or sink back, with the object and partition at fault.", waitLabels,
		func(f *monitor.Flow, to series) {
			for _, w := range f.Waits {
				put(to, 1, labelsOf(w)...)
			}
		}),
	labeled(gaugeKind, "waiting_seconds", "How long the cause of a streamsql_waiting has lasted, where that is known.", waitLabels,
		func(f *monitor.Flow, to series) {
			for _, w := range f.Waits {
				if w.For > 0 {
					put(to, w.For, labelsOf(w)...)
				}
			}
		}),
	gauge("catch_up_seconds", "Expected time to work off the backlog: 0 without one, +Inf if it is not getting shorter, "+
		"and absent if that is not known. The lag of a table that is behind counts for its readers.", catchUp),
	counter("paused_seconds_total", "Time for which PAUSE has held up a view or sink, or a view that it reads.",
		func(f *monitor.Flow) time.Duration { return f.Paused }),

	gauge("state_rows", "Groups and rows in the state of the operators, without the stored answer.",
		func(f *monitor.Flow) int64 { return f.StateRows }),
	gauge("state_bytes", "Size of the state of the operators, without the stored answer.",
		func(f *monitor.Flow) int64 { return f.StateBytes }),
	gauge("state_unbounded", "1 if no window, watermark or state_ttl bounds the state.",
		func(f *monitor.Flow) bool { return len(f.Growth) > 0 }),
	counter("state_expired_rows_total", "Groups and rows that state_ttl has removed from the state.",
		func(f *monitor.Flow) int64 { return f.ExpiredState }),

	gauge("hot_keys", "Keys that have a large share of the recent rows of a GROUP BY.",
		func(f *monitor.Flow) int { return len(f.HotKeys) }),
	gauge("hot_key_share_ratio", "The hottest key's share of the recent rows, or 0 if none is hot.",
		func(f *monitor.Flow) float64 { return hottest(f).Share }),
	gauge("hot_key_salts", "Workers over which the hottest key is spread, or 0 if none is hot.",
		func(f *monitor.Flow) int { return hottest(f).Salts }),
)

var sinkMetrics = newGroup(objectLabels,
	counter("sink_delivered_rows_total", "Rows that a sink has committed to its target.",
		func(f *monitor.Flow) int64 { return f.Delivered }),
	counter("sink_delivered_bytes_total", "Size in memory of the rows that a sink has committed.",
		func(f *monitor.Flow) int64 { return f.DeliveredBytes }),
	gauge("sink_pending_rows", "Rows in the outbox.",
		func(f *monitor.Flow) int64 { return f.Sink.PendingRows }),
	gauge("sink_pending_bytes", "Size of the rows in the outbox.",
		func(f *monitor.Flow) int64 { return f.Sink.PendingBytes }),
	gauge("sink_pending_limit_bytes", "The option outbox_size: what the outbox may hold in an outage.",
		func(f *monitor.Flow) int64 { return f.Sink.Capacity }),
	gauge("sink_pending_age_seconds", "How long the oldest row in the outbox has waited.",
		func(f *monitor.Flow) time.Duration { return f.Sink.PendingFor }),
	gauge("sink_outage_seconds", "How long the target has been unreachable, or 0.",
		func(f *monitor.Flow) time.Duration { return f.Sink.Outage }),
	gauge("sink_commit_age_seconds", "How long the commit that is under way has taken, or 0.",
		func(f *monitor.Flow) time.Duration { return f.Sink.Committing }),
	gauge("sink_batch_fill_ratio", "How full the connector's batches are, if it tells.",
		func(f *monitor.Flow) *float64 { return unlessZero(f.Sink.BatchFill) }),
	gauge("sink_compression_ratio", "Size of the connector's batches before compression over that after, if it tells.",
		func(f *monitor.Flow) *float64 { return unlessZero(f.Sink.CompressionRatio) }),
)

func labelsOf(w monitor.Wait) []string {
	// Of partitions that all move, another is last at each scrape, which would be a new series each time.
	if w.Cause == monitor.ForWatermark {
		w.Partition = ""
	}
	return []string{string(w.Cause), w.Object, w.Partition}
}

func putOperators(f *monitor.Flow, to series) {
	busy := map[string]time.Duration{}
	for _, w := range f.Work() {
		busy[w.Kind] += w.Busy
	}
	for operator, d := range busy {
		put(to, d, operator)
	}
}

func putWorkers(f *monitor.Flow, to series) {
	for worker, effort := range f.Workers() {
		put(to, effort.Busy, strconv.Itoa(worker))
	}
}

// catchUp returns nil for a backlog that is too new to tell.
func catchUp(f *monitor.Flow) *float64 {
	if f.Backlog == nil {
		return new(float64)
	}
	return unlessZero(f.Backlog.Seconds())
}

func hottest(f *monitor.Flow) monitor.HotKey {
	if len(f.HotKeys) == 0 {
		return monitor.HotKey{}
	}
	return slices.MaxFunc(f.HotKeys, func(a, b monitor.HotKey) int { return cmp.Compare(a.Share, b.Share) })
}

func unlessZero(x float64) *float64 {
	if x == 0 {
		return nil
	}
	return &x
}
