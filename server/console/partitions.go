package console

import (
	"cmp"
	"slices"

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
			d.Input.Lag = new(valueOf(d.Input.Lag) + *p.Lag)
		}
	}
	d.Input.Partitions = mapped(notable(in.Partitions), func(p monitor.Partition) partition {
		return partition{p.Name, p.Position, p.Lag, p.LagSeconds, p.BytesPerSecond, instant(p.Watermark), ms(p.Silent), p.Idle, p.Ended}
	})
	return d
}

// notable returns all of a few partitions. Of many it takes by turns the one that holds the watermark
// back most, the one with most lag, and the one that has been silent longest.
func notable(all []monitor.Partition) (chosen []monitor.Partition) {
	if len(all) <= shownPartitions {
		return all
	}
	rankings := mapped([]func(a, b *monitor.Partition) int{
		func(a, b *monitor.Partition) int {
			return cmp.Or(order(a.Idle, b.Idle), a.Watermark.Compare(b.Watermark))
		},
		func(a, b *monitor.Partition) int { return cmp.Compare(valueOf(b.Lag), valueOf(a.Lag)) },
		func(a, b *monitor.Partition) int { return cmp.Compare(b.Silent, a.Silent) },
	}, func(compare func(a, b *monitor.Partition) int) []int {
		places := make([]int, len(all))
		for i := range places {
			places[i] = i
		}
		slices.SortFunc(places, func(a, b int) int { return cmp.Or(order(all[a].Ended, all[b].Ended), compare(&all[a], &all[b]), a-b) })
		return places
	})
	for turn, taken := 0, map[int]bool{}; len(chosen) < shownPartitions; turn++ {
		if i := rankings[turn%len(rankings)][turn/len(rankings)]; !taken[i] {
			chosen, taken[i] = append(chosen, all[i]), true
		}
	}
	return chosen
}

func valueOf(n *int64) int64 { return *cmp.Or(n, new(int64)) }
