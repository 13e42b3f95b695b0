package main

import (
	"context"
	"fmt"
	"runtime/metrics"
	"time"

	"github.com/streamsql/streamsql/bench/internal/report"
)

const spikeMemoryLimit = 512 << 20

// spike offers twice what the best fixed size drains, between two stretches at a quarter of that.
func (s *suite) spike(ctx context.Context) error {
	_, capacity, err := s.drains(ctx)
	if err != nil {
		return err
	}
	t := s.steady(usual, capacity/4, 1)
	began := t.length()
	t.phases = append(t.phases, phase{2 * capacity, 2 * s.unit})
	ended := t.length()
	t.phases, t.memoryLimit = append(t.phases, phase{capacity / 4, 9 * s.unit}), spikeMemoryLimit
	var w watch
	t.beside = w.run
	r, err := t.run(ctx)
	if err != nil {
		return err
	}

	recovered := r.timeline.recovery(usual, ended)
	catchUp, after := r.timeline.throughput(began+s.warmUp(), recovered), never
	if recovered < t.length() {
		after = r.timeline.quantile(0.99, recovered, t.length())
	}
	table := report.NewTable("Figure", "Value", "Target", "")
	table.Row("Capacity: what the best fixed size drains, events a second", capacity)
	table.Row("Events without a result", t.events()-r.included.Load(), "none", report.Verdict(r.included.Load() == t.events()))
	table.Row("Largest backlog in the log, MB", float64(w.backlog*int64(len(template)))/1e6)
	table.Row("Largest heap, with garbage, MB", float64(w.heap)/1e6, fmt.Sprintf("the memory limit, %d MiB", spikeMemoryLimit>>20), report.Verdict(w.heap <= spikeMemoryLimit))
	table.Row("Catching up, events a second", catchUp, "90% of capacity", report.AtLeast(catchUp, 0.9*capacity))
	table.Row("From the spike's end until results are on time, ms", latency(sinceOrNever(recovered, ended)))
	table.Row("p99 from then on, ms", latency(after), usual, within(after, usual))
	table.Row("Changes of batch_mode", w.changes, "2: there and back", report.Verdict(w.changes == 2))
	table.Row("Checkpoints", r.checkpoints)
	s.print("A spike of %v at twice capacity, in a load of a quarter of it:\n\n%s", ended-began, table)
	return nil
}

func sinceOrNever(t, since time.Duration) time.Duration {
	if t == never {
		return never
	}
	return t - since
}

// watch samples a run.
type watch struct {
	backlog int64
	heap    uint64
	changes int
}

func (w *watch) run(ctx context.Context, r *run) error {
	heap, mode := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}, "latency"
	for r.now() < r.length() && r.sleepUntil(ctx, r.now()+r.unit/20) {
		metrics.Read(heap)
		w.heap, w.backlog = max(w.heap, heap[0].Value.Uint64()), max(w.backlog, r.topic.size()-r.included.Load())
		before := mode
		if err := r.scan(ctx, `SELECT batch_mode FROM streamsql.views`, &mode); err != nil {
			return err
		}
		if mode != before {
			w.changes++
		}
	}
	return nil
}
