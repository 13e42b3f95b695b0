package cluster

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/internal/engine"
	"github.com/streamsql/streamsql/internal/park"
)

// exchangeBytes is about how much a partition of an exchange may hold. Its senders have equal parts of that.
const exchangeBytes = 1 << 30

// taskTopics is the engine.Topics of one run of a task.
type taskTopics struct {
	brokers  *brokers
	consumer *consumer
	task     int
	// room is how many bytes it may have in a partition that are not deleted yet.
	room int64
}

func (t *taskTopics) Source(topic string) connector.Source {
	return &exchangeSource{t.brokers, t.consumer, partition{topic, int32(t.task)}}
}

func (t *taskTopics) Producer() engine.Producer {
	return &exchangeProducer{taskTopics: t, settled: make(chan struct{}, 1), sent: map[partition]*deposit{}}
}

type exchangeProducer struct {
	*taskTopics
	settled chan struct{}

	mu      sync.Mutex
	pending int
	err     error
	sent    map[partition]*deposit
}

// deposit is what a producer has written to a partition, and may still be there.
type deposit struct {
	bytes int64
	// layers divides it up, the oldest first.
	layers []layer
}

type layer struct{ last, bytes int64 }

func (d *deposit) add(offset, bytes int64) {
	const layerBytes = 256 << 10
	if n := len(d.layers); n == 0 || d.layers[n-1].bytes >= layerBytes {
		d.layers = append(d.layers, layer{})
	}
	top := &d.layers[len(d.layers)-1]
	top.last, top.bytes, d.bytes = offset, top.bytes+bytes, d.bytes+bytes
}

func (d *deposit) trim(start int64) {
	for len(d.layers) > 0 && d.layers[0].last < start {
		d.bytes, d.layers = d.bytes-d.layers[0].bytes, d.layers[1:]
	}
}

func (p *exchangeProducer) Produce(topic string, to int, record []byte) {
	p.mu.Lock()
	p.pending++
	p.mu.Unlock()
	p.brokers.prompt.Produce(context.Background(), &kgo.Record{Topic: topic, Partition: int32(to), Value: record}, p.settle)
}

func (p *exchangeProducer) settle(r *kgo.Record, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	at := partition{r.Topic, r.Partition}
	if p.sent[at] == nil {
		p.sent[at] = new(deposit)
	}
	if err != nil {
		p.err = cmp.Or(p.err, error(&connector.Outage{Err: fmt.Errorf("cannot write to %s: %w", at, err)}))
	} else {
		p.sent[at].add(r.Offset, int64(len(r.Value)))
	}
	if p.pending--; p.pending == 0 {
		park.Wake(p.settled)
	}
}

func (p *exchangeProducer) Flush(ctx context.Context) error {
	for {
		p.mu.Lock()
		pending, err := p.pending, p.err
		if p.mu.Unlock(); err != nil {
			return err
		} else if pending == 0 {
			return p.awaitRoom(ctx)
		}
		select {
		case <-p.settled:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// awaitRoom waits for the receivers' checkpoints, after which they delete what they have had. Nothing is pending.
func (p *exchangeProducer) awaitRoom(ctx context.Context) error {
	for at, d := range p.sent {
		for d.bytes > p.room {
			start, _ := bound(ctx, p.brokers.admin.ListStartOffsets, at) // it is asked again
			if d.trim(start); d.bytes > p.room && !park.For(ctx, 200*time.Millisecond) {
				return ctx.Err()
			}
		}
	}
	return nil
}
