//go:build linux

package main

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/streamsql/streamsql/internal/cluster"
	"github.com/streamsql/streamsql/internal/kafkatest"
)

const (
	probeRate       = 1000
	probePartitions = cluster.DefaultTasks
)

// probe sends events on a fixed schedule, and notes when each one's result is read. An event has a
// key k, which tells its partition, and the time at which it was due.
type probe struct {
	t       *scope
	client  *kgo.Client
	in, out string
	keys    int
	stop    func()

	mu      sync.Mutex
	results []result
}

type result struct {
	due, read time.Time
	partition int
	// producer is that of the sink's share on one task.
	producer int64
}

func (r result) millis() float64 { return r.read.Sub(r.due).Seconds() * 1000 }

// newProbe fills its input with one event for each of some keys, whose time is 0.
func newProbe(t *scope, broker kafkatest.Cluster, keys int) *probe {
	p := &probe{t: t, in: broker.Topic(t, probePartitions), out: broker.Topic(t, 1), keys: keys}
	p.client = broker.Client(t, kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerLinger(0), kgo.ConsumeTopics(p.out))
	for key := range keys {
		p.send(key, 0)
	}
	t.must(p.client.Flush(t.ctx))
	return p
}

func (p *probe) send(key int, due int64) {
	p.client.Produce(p.t.ctx, &kgo.Record{Topic: p.in, Partition: int32(key % probePartitions), Value: fmt.Appendf(nil, `{"k":%d,"due":%d}`, key, due)}, nil)
}

func (p *probe) start() {
	ctx, cancel := context.WithCancel(p.t.ctx)
	var running sync.WaitGroup
	p.stop = func() {
		cancel()
		running.Wait()
	}
	p.t.Cleanup(p.stop)
	running.Go(func() {
		const together, stride = 5, 7919 // a prime, which takes the events through all keys
		for i, began := 0, time.Now(); ctx.Err() == nil; i++ {
			due := began.Add(time.Duration(i/together*together) * time.Second / probeRate)
			time.Sleep(time.Until(due))
			p.send(i*stride%p.keys, due.UnixMicro())
		}
	})
	running.Go(func() {
		for ctx.Err() == nil {
			p.client.PollFetches(ctx).EachRecord(p.note)
		}
	})
}

func (p *probe) note(r *kgo.Record) {
	var event struct{ K, Due int64 }
	if json.Unmarshal(r.Value, &event) == nil {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.results = append(p.results, result{time.UnixMicro(event.Due), time.Now(), int(event.K % probePartitions), r.ProducerID})
	}
}

// between returns the results so far of the events that were due in some time.
func (p *probe) between(from, to time.Time) []result {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(p.results), func(r result) bool { return r.due.Before(from) || !r.due.Before(to) })
}

// percentile returns that of the results' latencies in milliseconds, or NaN.
func percentile(results []result, share float64) float64 {
	if len(results) == 0 {
		return math.NaN()
	}
	millis := make([]float64, len(results))
	for i, r := range results {
		millis[i] = r.millis()
	}
	slices.Sort(millis)
	return millis[int(share*float64(len(millis)-1))]
}
