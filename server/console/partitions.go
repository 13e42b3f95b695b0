package console

import (
	"cmp"

	"github.com/streamsql/streamsql/internal/monitor"
)

// shownPartitions bounds those of an input that the page gets.
const shownPartitions = 60

type inputDetail struct {
	Bytes      int64 `json:"bytes"`
	Duplicates int64 `json:"duplicates"`
	Retries    int64 `json:"retries"`
	// Lag is that of all partitions, or nil if none knows its own.
	Lag        *int64      `json:"lag"`
	Partitions []partition `json:"partitions"`
}

type partition struct {
	Name           string   `json:"name"`
	Position       string   `json:"position"`
	Lag            *int64   `json:"lag"`
	LagSeconds     *float64 `json:"lagSeconds"`
	BytesPerSecond *float64 `json:"bytesPerSecond"`
	Watermark      *int64   `json:"watermark"`
	Silent         float64  `json:"silent"`
	Idle           bool     `json:"idle"`
	Ended          bool     `json:"ended"`
}

func detailOfInput(in *monitor.Input) *detail {
	d := detailOf(&in.Object)
	d.Input = &inputDetail{Bytes: in.Bytes, Duplicates: in.Duplicates, Retries: in.Retries}
	for _, p := range in.Partitions {
		if p.Lag != nil {
			d.Input.Lag = new(*cmp.Or(d.Input.Lag, new(int64)) + *p.Lag)
		}
	}
	d.Input.Partitions = mapped(monitor.Notable(in.Partitions, shownPartitions, nil), func(p monitor.Partition) partition {
		return partition{p.Name, p.Position, p.Lag, p.LagSeconds, p.BytesPerSecond, instant(p.Watermark), ms(p.Silent), p.Idle, p.Ended}
	})
	return d
}
