package metrics

import (
	"runtime"
	"time"

	"github.com/streamsql/streamsql/internal/monitor"
	"github.com/streamsql/streamsql/internal/version"
)

// processMetrics also take a nil snapshot.
var processMetrics = newGroup(nil,
	gauge("up", "1 if the engine has answered this scrape, and 0 if it is closed or has stalled.",
		func(s *monitor.Snapshot) bool { return s != nil }),
	labeled(gaugeKind, "build_info", "Always 1. The labels say which streamsql this is.", []string{"version", "revision", "goversion"},
		func(_ *monitor.Snapshot, to series) {
			number, commit := version.Current()
			put(to, 1, number, commit, runtime.Version())
		}),
)

var engineMetrics = newGroup(nil,
	gauge("workers", "Workers for each query.",
		func(s *monitor.Snapshot) int { return s.Workers }),
	gauge("memory_used_bytes", "Memory that counts toward the limit: state, rows, queues and queries.",
		func(s *monitor.Snapshot) int64 { return s.MemoryUsed }),
	gauge("memory_limit_bytes", "The memory limit.",
		func(s *monitor.Snapshot) int64 { return s.MemoryLimit }),
	gauge("storage_failed", "1 if a write or a sync has failed, so that nothing more is stored until a restart.",
		func(s *monitor.Snapshot) bool { return s.Failure.Code != "" }),
	gauge("disk_low", "1 while a lack of disk pauses input.",
		func(s *monitor.Snapshot) bool { return s.DiskLow }),
	counter("disk_paused_seconds_total", "Time for which a lack of disk has paused input.",
		func(s *monitor.Snapshot) time.Duration { return s.DiskPaused }),
	histogram("checkpoint_duration_seconds", "Time from a checkpoint's cut to its commit.",
		func(s *monitor.Snapshot) *monitor.Histogram { return &s.Checkpoints.Time }),
	counter("checkpoint_stalled_seconds_total", "Time for which checkpoints have held up steps.",
		func(s *monitor.Snapshot) time.Duration { return s.Checkpoints.Stalled }),
	counter("checkpoint_written_bytes_total", "Keys and values that checkpoints have written, before compression.",
		func(s *monitor.Snapshot) int64 { return s.Checkpoints.Bytes }),
	gauge("checkpoint_last_size_bytes", "Keys and values that the latest checkpoint has written, before compression.",
		func(s *monitor.Snapshot) int64 { return s.Checkpoints.LastBytes }),
	counter("spills_total", "Checkpoints after which state and rows have left memory.",
		func(s *monitor.Snapshot) int64 { return s.Checkpoints.Spills }),
	counter("spilled_bytes_total", "Memory that spills have freed.",
		func(s *monitor.Snapshot) int64 { return s.Checkpoints.SpilledBytes }),
)

// folderMetrics need a data folder.
var folderMetrics = newGroup(nil,
	gauge("journal_bytes", "Size of the journal, which a restart would replay.",
		func(s *monitor.Snapshot) int64 { return s.JournalBytes }),
	gauge("disk_free_bytes", "Free space on the disk of the data folder.",
		func(s *monitor.Snapshot) int64 { return s.DiskFree }),
)

// clusterMetrics are for a node of one.
var clusterMetrics = newGroup(nil,
	gauge("cluster_tasks", "Tasks that the cluster has.",
		func(s *monitor.Snapshot) int { return s.Tasks }),
	gauge("node_tasks", "Tasks that run on this node, and answer.",
		func(s *monitor.Snapshot) int { return s.TasksSeen }),
)
