//go:build linux

package bench

import (
	"bytes"
	"context"
	"flag"
	"slices"
	"testing"
	"time"
)

var (
	eventRate    = flag.Int("rate", 100_000, "the events a second of the benchmarks of latency")
	warmUp       = flag.Duration("warm-up", 15*time.Second, "how long those run before they measure")
	measuredTime = flag.Duration("measure", 30*time.Second, "how long they measure")
)

// circuit is the way of bids from a producer to a consumer.
type circuit struct {
	// sendEvery is how long the producer gathers events. Their wait for that counts.
	sendEvery time.Duration
	send      func(ctx context.Context, from, to int)
	// receive waits for some messages, in JSON. With totals those count an auction's bids, and else they are the bids.
	receive func(ctx context.Context, visit func(message []byte)) error
	totals  bool
}

// withServer measures a server that has run a script.
func withServer(b *testing.B, binary, script string, measure func()) {
	connection, pid := serve(b, binary)
	must(connect(b, connection).Exec(b.Context(), script).ReadAll())
	measureEngine(b, pid, measure)
}

func measureEngine(b *testing.B, pid int, measure func()) {
	before := timeOf(pid)
	measure()
	b.ReportMetric((timeOf(pid)-before).Seconds()/(*warmUp+*measuredTime).Seconds(), "engine-cores")
}

func eventsIn(d time.Duration) int { return int(d.Seconds() * float64(*eventRate)) }

func dueAfter(event int32) time.Duration {
	return time.Duration(event) * time.Second / time.Duration(*eventRate)
}

func measureLatency(b *testing.B, input *bids, c circuit) {
	byAuction := make([][]int32, auctions)
	for i, auction := range input.auction {
		byAuction[auction] = append(byAuction[auction], int32(i))
	}
	ctx, cancel := context.WithTimeout(b.Context(), *warmUp+*measuredTime+time.Minute)
	defer cancel()
	start, before := time.Now(), processTime()
	go func() {
		for sent, tick := 0, time.Tick(c.sendEvery); sent < len(input.auction) && ctx.Err() == nil; <-tick {
			due := min(eventsIn(time.Since(start)), len(input.auction))
			c.send(ctx, sent, due)
			sent = due
		}
	}()

	latencies, counted := make([]time.Duration, len(input.auction)), make([]int, auctions)
	for left := len(latencies); left > 0; {
		var now time.Duration
		err := c.receive(ctx, func(message []byte) {
			if now == 0 {
				now = time.Since(start)
			}
			auction := numberAfter(message, `"auction":`)
			n := counted[auction] + 1
			if c.totals {
				n = numberAfter(message, `"n":`)
			}
			for ; counted[auction] < n; counted[auction]++ {
				event := byAuction[auction][counted[auction]]
				latencies[event], left = now-dueAfter(event), left-1
			}
		})
		if err != nil {
			b.Fatalf("%d events have not come through: %v", left, err)
		}
	}
	b.ReportMetric((processTime()-before).Seconds()/time.Since(start).Seconds(), "client-cores")

	latencies = latencies[eventsIn(*warmUp):]
	slices.Sort(latencies)
	b.ReportMetric(0, "ns/op")
	for unit, share := range map[string]float64{"p50-ms": 0.5, "p99-ms": 0.99, "p99.9-ms": 0.999} {
		b.ReportMetric(latencies[int(share*float64(len(latencies)))].Seconds()*1000, unit)
	}
}

// numberAfter spares the consumer a JSON parser, for it shares the cores with what it measures.
func numberAfter(text []byte, key string) (n int) {
	_, text, _ = bytes.Cut(text, []byte(key))
	for _, c := range text {
		if c < '0' || c > '9' {
			break
		}
		n = 10*n + int(c-'0')
	}
	return n
}
