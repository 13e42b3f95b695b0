package metrics

import (
	"slices"
	"time"

	"github.com/streamsql/streamsql/internal/monitor"
)

var partitionMetrics = newGroup(slices.Concat(objectLabels, []string{"partition"}),
	gauge("partition_lag", "What is unread in a partition, in the connector's unit.",
		func(p *monitor.Partition) *int64 { return p.Lag }),
	gauge("partition_lag_seconds", "How far behind in time a partition is.",
		func(p *monitor.Partition) *float64 { return p.LagSeconds }),
	gauge("partition_watermark_timestamp_seconds", "How far a partition's event time has come.",
		func(p *monitor.Partition) time.Time { return p.Watermark }),
	gauge("partition_silence_seconds", "How long a partition has had no record, or 0 while it has unread ones.",
		func(p *monitor.Partition) time.Duration { return p.Silent }),
	gauge("partition_idle", "1 if a partition has been silent for idle_timeout, and no longer holds back the watermark.",
		func(p *monitor.Partition) bool { return p.Idle }),
)

// mostPartitions bounds those of one source that have series. A folder may have thousands of files.
const mostPartitions = 32

// blamedPartitions returns, for each input, those that some flow waits for.
func blamedPartitions(flows []monitor.Flow) map[string][]string {
	blamed := map[string][]string{}
	for i := range flows {
		for _, w := range flows[i].Waits {
			if w.Partition != "" && !slices.Contains(blamed[w.Object], w.Partition) {
				blamed[w.Object] = append(blamed[w.Object], w.Partition)
			}
		}
	}
	return blamed
}

// notable returns the partitions that get series, of which none has ended.
func notable(all []monitor.Partition, blamed []string) []monitor.Partition {
	return slices.DeleteFunc(monitor.Notable(all, mostPartitions, blamed), func(p monitor.Partition) bool { return p.Ended })
}
