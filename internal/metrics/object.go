package metrics

import (
	"time"

	"github.com/streamsql/streamsql/internal/monitor"
)

var objectLabels = []string{"object", "kind"}

// object is what inputs and flows have in common.
type object struct {
	*monitor.Object
	pipeline   string
	rejected   monitor.Rejects
	heldBack   time.Duration
	isHeldBack bool
	// These are nil for a view, which has no outside.
	retries, duplicates *int64
}

func objectOfInput(in *monitor.Input) *object {
	return &object{
		Object: &in.Object, rejected: in.Rejected, heldBack: in.HeldBack, isHeldBack: in.IsHeldBack,
		retries: &in.Retries, duplicates: &in.Duplicates,
	}
}

func objectOfFlow(f *monitor.Flow) *object {
	o := &object{Object: &f.Object, pipeline: f.Pipeline, rejected: f.Rejected, heldBack: f.HeldBack, isHeldBack: f.IsHeldBack}
	if f.Sink != nil {
		o.retries, o.duplicates = &f.Retries, &f.Duplicates
	}
	return o
}

var objectMetrics = newGroup(objectLabels,
	labeled(gaugeKind, "object_info", "Always 1. A view or sink has the name of its pipeline.", []string{"pipeline"},
		func(o *object, to series) { put(to, 1, o.pipeline) }),
	labeled(gaugeKind, "status", "1 for the object's status, and 0 for the others.", []string{"status"},
		func(o *object, to series) {
			for _, status := range monitor.Statuses {
				put(to, o.Status == status, word(string(status)))
			}
		}),
	labeled(gaugeKind, "failure_info", "1 while the object has failed or is retrying, with the SQLSTATE of the cause.", []string{"sqlstate"},
		func(o *object, to series) {
			if o.Failure.Code != "" {
				put(to, 1, o.Failure.Code)
			}
		}),
	gauge("watermark_timestamp_seconds", "How far the object's event time has come.",
		func(o *object) time.Time { return o.Watermark }),
	gauge("queued_rows", "Rows that wait to be worked on.",
		func(o *object) int64 { return o.QueuedRows }),
	gauge("held_back", "1 while the object has no room for its output.",
		func(o *object) bool { return o.isHeldBack }),
	counter("held_back_seconds_total", "Time for which the object has had no room for its output.",
		func(o *object) time.Duration { return o.heldBack }),
	gauge("object_memory_bytes", "Memory for the object's rows, state and queues.",
		func(o *object) int64 { return o.MemoryBytes }),
	gauge("object_disk_bytes", "Disk for the object's rows, state and queues.",
		func(o *object) int64 { return o.DiskBytes }),
	labeled(counterKind, "rejected_rows_total", "Records and rows that have gone to streamsql.rejects, other than late ones.", []string{"reason"},
		func(o *object, to series) {
			put(to, o.rejected.Decode, "decode")
			if put(to, o.rejected.Expression, "expression"); o.Kind == "sink" {
				put(to, o.rejected.Sink, "sink")
			}
		}),
	counter("duplicate_rows_total", "Rows that were not written again: those of a repeated request, or that a sink's target already had.",
		func(o *object) *int64 { return o.duplicates }),
	counter("retries_total", "Calls of the object's connector that have met an outage.",
		func(o *object) *int64 { return o.retries }),
	counter("expired_rows_total", "Rows that retention has removed.",
		func(o *object) int64 { return o.ExpiredRows }),
)
