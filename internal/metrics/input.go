package metrics

import (
	"time"

	"github.com/streamsql/streamsql/internal/monitor"
)

var inputMetrics = newGroup(objectLabels,
	counter("ingested_rows_total", "Rows that were written to a stream or table, or read from its connector.",
		func(in *input) int64 { return in.Rows }),
	counter("ingested_bytes_total", "Bytes that were written to a stream or table, or read from its connector.",
		func(in *input) int64 { return in.Bytes }),
	labeled(gaugeKind, "source_partitions", "Partitions that are active, idle or ended.", []string{"state"},
		func(in *input, to series) {
			if len(in.Partitions) > 0 {
				put(to, len(in.Partitions)-in.idle-in.ended, "active")
				put(to, in.idle, "idle")
				put(to, in.ended, "ended")
			}
		}),
	gauge("source_lag", "What is unread in all partitions, in the connector's unit.",
		func(in *input) *float64 { return in.lag.ifAny(in.lag.sum) }),
	gauge("source_max_lag", "What is unread in the partition that has most, in the connector's unit.",
		func(in *input) *float64 { return in.lag.ifAny(in.lag.most) }),
	gauge("source_lag_skew_ratio", "The greatest lag of a partition over the mean: 1 if all are even.",
		func(in *input) *float64 { return in.lag.ifAny(in.lag.skew()) }),
	gauge("source_lag_seconds", "How far behind in time the slowest partition is.",
		func(in *input) *float64 { return in.lagSeconds.ifAny(in.lagSeconds.most) }),
	gauge("source_watermark_skew_seconds", "Time between the lowest and the highest watermark of the active partitions.",
		func(in *input) *float64 { return in.watermarks.ifAny(in.watermarks.most - in.watermarks.least) }),
	gauge("source_retained_bytes", "What the outside system keeps only for this source, such as PostgreSQL's WAL.",
		func(in *input) *float64 { return in.retained.ifAny(in.retained.sum) }),
)

// input sums up all partitions of a stream or table, also those that have no series of their own.
type input struct {
	*monitor.Input
	idle, ended                           int
	lag, lagSeconds, watermarks, retained spread
}

func summarize(of *monitor.Input) *input {
	in := &input{Input: of}
	for i := range of.Partitions {
		p := &of.Partitions[i]
		switch in.retained.add(p.RetainedBytes); {
		case p.Ended:
			in.ended++
			continue
		case p.Idle:
			in.idle++
		default:
			in.watermarks.add(p.Watermark)
		}
		in.lag.add(p.Lag)
		in.lagSeconds.add(p.LagSeconds)
	}
	if in.ended > 0 && in.ended == len(of.Partitions) { // nothing is unread, which is not the same as unknown
		in.lag.add(0)
		in.lagSeconds.add(time.Duration(0))
	}
	return in
}

// spread describes some numbers.
type spread struct {
	count            int
	sum, least, most float64
}

// add takes a value, which counts if it is known.
func (s *spread) add(v any) {
	switch x, known := asFloat(v); {
	case !known:
	case s.count == 0:
		*s = spread{1, x, x, x}
	default:
		*s = spread{s.count + 1, s.sum + x, min(s.least, x), max(s.most, x)}
	}
}

func (s *spread) skew() float64 {
	if s.sum == 0 {
		return 1
	}
	return s.most * float64(s.count) / s.sum
}

// ifAny returns nil if there were no numbers.
func (s *spread) ifAny(x float64) *float64 {
	if s.count == 0 {
		return nil
	}
	return &x
}
