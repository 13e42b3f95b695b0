package kafka

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/internal/kafkatest"
)

func TestReaderFollowsLeaders(t *testing.T) {
	t.Parallel()
	r := newFakeTopicRig(t, 4, []kfake.Opt{kfake.NumBrokers(3)})
	f := r.open(r.source(), connector.Reading{Aligned: true})
	for round := range int64(5) {
		for p := range int32(4) {
			r.write(p, round)
		}
		r.fake.ShufflePartitionLeaders()
		f.reach(slices.Repeat([]int64{round + 1}, 4)...)
	}
	f.has(slices.Repeat([][]int64{span(0, 5)}, 4)...)
}

func TestReaderNoticesTruncationThatHasGrownOver(t *testing.T) {
	t.Parallel()
	r := newFakeTopicRig(t, 1, []kfake.Opt{kfake.NumBrokers(2)})
	r.write(0, 0, 1, 2)
	s := r.source()
	at, id, err := decodePosition(r.open(s, connector.Reading{UntilNow: true}).finish().from["0"])
	r.must(err)
	r.must(r.fake.MoveTopicPartition(r.topic, 0, 1-r.fake.LeaderFor(r.topic, 0)))
	r.write(0, span(3, 10)...)
	r.open(s, connector.Reading{UntilNow: true, From: map[string]connector.Position{"0": at.encode(id)}}).finish().has(span(3, 10))
	// The old leader had two more records than the new one got.
	at.offset += 2
	r.open(s, connector.Reading{From: map[string]connector.Position{"0": at.encode(id)}}).failsWith("truncated to offset 3", "up to offset 5")
}

func TestReaderOutages(t *testing.T) {
	t.Parallel()
	for name, set := range map[string]func(g *gate, away bool){
		"down": (*gate).setShut,
		"silent": func(g *gate, away bool) {
			if away {
				g.answers.Shut(true)
			} else {
				g.answers.Shut(false)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			options, gates := gated(2)
			r := newFakeTopicRig(t, 2, options)
			for p := range int32(2) {
				r.must(r.fake.MoveTopicPartition(r.topic, p, p))
			}
			client := r.producer()
			r.must(client.ProduceSync(t.Context(), numbered(0, 0, span(0, 1))...).FirstErr())
			f := r.open(r.source(), connector.Reading{Aligned: true})
			f.reach(1, 0)

			set((*gates)[1], true)
			f.lagging = 1
			if chunk, err := f.step(); err == nil && (chunk.Partition != 1 || chunk.CaughtUp) {
				t.Errorf("the first news is %+v", chunk)
			}
			if err := f.failure(); !isOutageError(err) {
				t.Errorf("%v is no outage", err)
			}
			r.must(client.ProduceSync(t.Context(), numbered(0, 0, span(1, 2))...).FirstErr())
			if f.until(func() bool { return f.offsets[0] == 2 }); f.caughtUp[1] {
				t.Error("a partition is caught up without its leader")
			}

			set((*gates)[1], false)
			f.reach(2, 0)
			r.write(1, 7)
			f.reach(2, 1)
			f.has(span(0, 2), span(7, 8))
		})
	}
}

func TestAlignedReaderWaitsForTheLaggingPartition(t *testing.T) {
	t.Parallel()
	r := newFakeTopicRig(t, 3, []kfake.Opt{kfake.NumBrokers(2)})
	const records = 4000
	client := r.producer(kgo.ProducerBatchCompression(kgo.NoCompression()), kgo.ProducerBatchMaxBytes(100_000))
	for p := range int32(3) {
		r.must(client.ProduceSync(t.Context(), numbered(p, 1000, span(0, records))...).FirstErr())
	}
	s := r.source()
	f := r.open(s, connector.Reading{Aligned: true})
	for _, f.lagging = range []int{2, 0, 1} {
		if len(f.numbers[f.lagging]) > 0 {
			t.Fatalf("partition %d was read before its turn", f.lagging)
		}
		f.until(func() bool { return f.caughtUp[f.lagging] })
	}
	f.has(slices.Repeat([][]int64{span(0, records)}, 3)...)

	// Otherwise the lagging partition cannot keep the others from their turns.
	f = r.open(s, connector.Reading{})
	r.awaitBuffers(f, 3)
	for range 3 + 6 {
		_, err := f.step()
		r.must(err)
	}
	if len(f.numbers[1]) == 0 || len(f.numbers[2]) == 0 {
		t.Errorf("the partitions are at %v", f.offsets)
	}
}

func TestPartitionsThatWakeTogetherSaySoBeforeAnyRecords(t *testing.T) {
	t.Parallel()
	r := newFakeTopicRig(t, 3, nil)
	f := r.open(r.source(), connector.Reading{Aligned: true})
	f.reach(0, 0, 0)
	time.Sleep(quietAfter)
	for p := range int32(3) {
		r.write(p, 7)
	}
	r.awaitBuffers(f, 3)
	f.until(func() bool { return f.offsets[0] == 1 })
	if f.caughtUp[1] || f.caughtUp[2] {
		t.Errorf("these are still caught up: %v", f.caughtUp)
	}
	f.reach(1, 1, 1)
}

// awaitBuffers waits until some partitions have records waiting.
func (r *topicRig) awaitBuffers(f *follower, partitions int) {
	reader := f.Reader.(*reader)
	kafkatest.Eventually(r, "the buffers", func(context.Context) error {
		reader.mu.Lock()
		defer reader.mu.Unlock()
		if waiting := slices.DeleteFunc(slices.Clone(reader.cursors), func(c *cursor) bool { return c.bytes == 0 }); len(waiting) < partitions {
			return fmt.Errorf("%d have records", len(waiting))
		}
		return nil
	})
}

func TestReaderBoundsItsBuffers(t *testing.T) {
	t.Parallel()
	const partitions, filled, size = 500, 60, 900_000
	r := newFakeTopicRig(t, partitions, nil)
	client := r.producer(kgo.ProducerBatchCompression(kgo.NoCompression()))
	for p := range int32(filled) {
		r.must(client.ProduceSync(t.Context(), numbered(p, size, span(0, 1))...).FirstErr())
	}
	// A quiet partition's fetch must not wait at the broker while another's may be due any moment.
	var waits atomic.Bool
	r.fake.ControlKey(int16(kmsg.Fetch), func(request kmsg.Request) (kmsg.Response, error, bool) {
		r.fake.KeepControl()
		if fetch := request.(*kmsg.FetchRequest); fetch.MaxWaitMillis > 0 && len(fetch.Topics[0].Partitions) < partitions {
			waits.Store(true)
		}
		return nil, nil, false
	})
	for room, bound := range map[int]int{1 << 30: maxBuffered + maxFetchBytes + size, 1 << 20: 1<<20 + 2*size} {
		f := r.open(r.source(), connector.Reading{Aligned: true, ReadAhead: func() int { return room }})
		r.awaitBuffers(f, min(room, maxBuffered)/size)
		reader := f.Reader.(*reader)
		for f.lagging = filled - 1; f.lagging >= 0; f.lagging-- {
			f.until(func() bool {
				reader.mu.Lock()
				defer reader.mu.Unlock()
				if reader.bytes > bound {
					t.Fatalf("%d bytes are buffered, with room for %d", reader.bytes, room)
				}
				return f.caughtUp[f.lagging]
			})
		}
		f.reach(slices.Concat(slices.Repeat([]int64{1}, filled), make([]int64, partitions-filled))...)
	}
	if waits.Load() {
		t.Error("a fetch of only some partitions was to wait")
	}
}

func TestReaderSkipsAnEmptyEndOnlyIfItStaysEmpty(t *testing.T) {
	t.Parallel()
	r := newFakeTopicRig(t, 1, nil, "cleanup.policy=compact")
	r.write(0, span(0, 3)...)
	var empty atomic.Int32
	r.fake.ControlKey(int16(kmsg.Fetch), func(request kmsg.Request) (kmsg.Response, error, bool) {
		if r.fake.KeepControl(); empty.Add(-1) < 0 {
			return nil, nil, false
		}
		asked, response := request.(*kmsg.FetchRequest).Topics[0], request.ResponseKind().(*kmsg.FetchResponse)
		response.Topics = []kmsg.FetchResponseTopic{{
			Topic: asked.Topic, TopicID: asked.TopicID, Partitions: []kmsg.FetchResponseTopicPartition{{HighWatermark: 3, LastStableOffset: 3}},
		}}
		return response, nil, true
	})
	for times, want := range map[int32][]int64{1: span(0, 3), 2: nil} {
		empty.Store(times)
		r.open(r.source(), connector.Reading{UntilNow: true}).finish().has(want)
	}
}
