package kafka

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/streamsql/streamsql"
	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/internal/kafkatest"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

// topicRig is a topic of messages such as {"n":7}, and the means to read it as the engine does.
type topicRig struct {
	testing.TB
	kafkatest.Cluster
	// fake is nil for real brokers.
	fake  *kfake.Cluster
	topic string
	// memo and clock are for the next source.
	memo  string
	clock func() time.Time
}

func newTopicRig(t testing.TB, cluster kafkatest.Cluster, partitions int, settings ...string) *topicRig {
	return &topicRig{TB: t, Cluster: cluster, topic: cluster.Topic(t, partitions, settings...)}
}

func newFakeTopicRig(t testing.TB, partitions int, options []kfake.Opt, settings ...string) *topicRig {
	fake, brokers := kafkatest.Fake(t, options...)
	r := newTopicRig(t, kafkatest.Cluster{Brokers: brokers}, partitions, settings...)
	r.fake = fake
	return r
}

func (r *topicRig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func span(from, to int64) (numbers []int64) {
	for n := from; n < to; n++ {
		numbers = append(numbers, n)
	}
	return numbers
}

func numbered(partition int32, padding int, numbers []int64) (records []*kgo.Record) {
	for _, n := range numbers {
		records = append(records, &kgo.Record{
			Partition: partition, Key: fmt.Append(nil, n), Value: fmt.Appendf(nil, `{"n":%d,"pad":"%s"}`, n, strings.Repeat("x", padding)),
		})
	}
	return records
}

func (r *topicRig) write(partition int32, numbers ...int64) {
	r.Helper()
	r.Produce(r, r.topic, numbered(partition, 0, numbers)...)
}

func (r *topicRig) producer(options ...kgo.Opt) *kgo.Client {
	return r.Client(r, append(options, kgo.DefaultProduceTopic(r.topic), kgo.RecordPartitioner(kgo.ManualPartitioner()))...)
}

// transact writes in a transaction, and returns what ends that.
func (r *topicRig) transact(client *kgo.Client, partition int32, numbers ...int64) (end func(commit bool)) {
	r.Helper()
	r.must(client.BeginTransaction())
	r.must(client.ProduceSync(r.Context(), numbered(partition, 0, numbers)...).FirstErr())
	return func(commit bool) { r.must(client.EndTransaction(r.Context(), kgo.TransactionEndTry(commit))) }
}

// trySource does what CREATE does. The options are names and values in turn.
func (r *topicRig) trySource(options ...string) (*source, error) {
	values := map[string]string{"brokers": r.Brokers, "topic": r.topic, "format": "json"}
	for pair := range slices.Chunk(options, 2) {
		values[pair[0]] = pair[1]
	}
	made, err := newSource(connector.SourceConfig{
		Name: "s", TimeZone: "UTC", Memo: r.memo, Clock: r.clock, Options: connector.NewOptions(values), Metadata: map[int]string{1: "offset"},
		Schema: arrow.NewSchema([]arrow.Field{vector.ArrowField("n", sql.BigInt.Type()), vector.ArrowField("at", sql.BigInt.Type())}, nil),
	})
	if err != nil {
		return nil, err
	}
	s := made.(*source)
	r.Cleanup(func() { _ = s.Close() })
	memo, err := s.Verify(r.Context())
	if err == nil {
		r.memo = memo
	}
	return s, err
}

func (r *topicRig) source(options ...string) *source {
	r.Helper()
	s, err := r.trySource(options...)
	r.must(err)
	return s
}

// follower takes a reader's chunks, and checks what holds for all of them.
type follower struct {
	*topicRig
	connector.Reader
	lagging int
	// These are by partition.
	numbers  map[int][]int64
	offsets  map[int]int64
	from     map[string]connector.Position
	caughtUp map[int]bool
	withheld map[int]bool
}

func (r *topicRig) open(s *source, reading connector.Reading) *follower {
	r.Helper()
	reading.Columns = []int{0, 1}
	opened, err := s.Open(r.Context(), reading)
	r.must(err)
	r.Cleanup(func() { _ = opened.Close() })
	return &follower{
		topicRig: r, Reader: opened,
		numbers: map[int][]int64{}, offsets: map[int]int64{}, from: map[string]connector.Position{}, caughtUp: map[int]bool{},
		withheld: map[int]bool{},
	}
}

func (f *follower) step() (connector.Chunk, error) {
	f.Helper()
	ctx, cancel := context.WithTimeout(f.Context(), time.Minute)
	defer cancel()
	chunk, err := f.Next(ctx, f.lagging)
	if err != nil {
		clear(f.caughtUp)
		return chunk, err
	}
	records, err := chunk.Decode()
	if err != nil {
		return chunk, err
	}
	var columns [2][]int64
	for i := range columns {
		v, err := vector.FromArrow(records.Batch.Column(i), sql.BigInt.Type())
		f.must(err)
		columns[i] = v.Ints()
	}
	p, name, n := chunk.Partition, f.Partitions()[chunk.Partition].Name, len(columns[0])
	if before, met := f.from[name]; met && before != chunk.Start {
		f.Fatalf("partition %d goes on at %s, not at %s", p, chunk.Start, before)
	}
	for _, row := range []int{1, n / 2, n - 1} {
		if row > 0 && row < n {
			if _, after := chunk.After(row); after != columns[1][row-1]+1 {
				f.Fatalf("after %d records, the last at offset %d, comes offset %d", row, columns[1][row-1], after)
			}
		}
	}
	f.from[name], f.offsets[p] = chunk.After(n)
	if start, _, _ := decodePosition(chunk.Start); start.offset+chunk.Size != f.offsets[p] {
		f.Fatalf("a chunk from %d to %d has size %d", start.offset, f.offsets[p], chunk.Size)
	}
	f.numbers[p], f.caughtUp[p], f.withheld[p] = append(f.numbers[p], columns[0]...), chunk.CaughtUp, chunk.Withheld
	return chunk, nil
}

func isOutageError(err error) bool { return errors.As(err, new(*connector.Outage)) }

// until reads on, also through outages, until a condition holds.
func (f *follower) until(done func() bool) {
	f.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); {
		if _, err := f.step(); err != nil && !isOutageError(err) || time.Now().After(deadline) {
			f.Fatalf("at offsets %v: %v", f.offsets, err)
		}
	}
}

// reach reads until the first partitions are caught up at the given offsets.
func (f *follower) reach(offsets ...int64) {
	f.Helper()
	f.until(func() bool {
		for p, offset := range offsets {
			if !f.caughtUp[p] || f.offsets[p] != offset {
				return false
			}
		}
		return true
	})
}

// failure reads until there is an error.
func (f *follower) failure() error {
	f.Helper()
	for {
		if _, err := f.step(); err != nil {
			return err
		}
	}
}

func (f *follower) finish() *follower {
	f.Helper()
	if err := f.end(); !errors.Is(err, io.EOF) {
		f.Fatal(err)
	}
	return f
}

// end is failure, past some outages.
func (f *follower) end() error {
	f.Helper()
	err := f.failure()
	for tries := 0; isOutageError(err) && tries < 30; tries++ {
		err = f.failure()
	}
	return err
}

func (f *follower) failsWith(texts ...string) {
	f.Helper()
	f.says(f.end(), texts...)
}

// says checks that an error has some texts in its message, detail or hint.
func (r *topicRig) says(err error, texts ...string) {
	r.Helper()
	if err == nil {
		r.Fatalf("no error says %q", texts)
	}
	all := err.Error()
	if e, ok := errors.AsType[*streamsql.Error](err); ok {
		all += " " + e.Detail + " " + e.Hint
	} else if e, ok := errors.AsType[*sql.Error](err); ok {
		all += " " + e.Detail + " " + e.Hint
	}
	for _, text := range texts {
		if !strings.Contains(all, text) {
			r.Fatalf("%q lacks %q", all, text)
		}
	}
}

// has checks the numbers of the first partitions.
func (f *follower) has(want ...[]int64) {
	f.Helper()
	for p := range want {
		if got := f.numbers[p]; !slices.Equal(got, want[p]) {
			f.Fatalf("partition %d gave %d records, %v, for %d, %v", p, len(got), got[:min(len(got), 30)], len(want[p]), want[p][:min(len(want[p]), 30)])
		}
	}
}

// gate is a fake broker's listener, which can be made to hang up on everybody, or to fall silent.
type gate struct {
	net.Listener
	answers kafkatest.Valve

	mu    sync.Mutex
	shut  bool
	conns []net.Conn
}

// gated returns the options for some brokers, and their gates once they have started.
func gated(brokers int) ([]kfake.Opt, *[]*gate) {
	gates := new([]*gate)
	return []kfake.Opt{kfake.NumBrokers(brokers), kfake.ListenFn(func(network, address string) (net.Listener, error) {
		l, err := net.Listen(network, address)
		*gates = append(*gates, &gate{Listener: l})
		return (*gates)[len(*gates)-1], err
	})}, gates
}

func (g *gate) Accept() (net.Conn, error) {
	conn, err := g.Listener.Accept()
	if err != nil {
		return nil, err
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.conns = append(g.conns, conn); g.shut {
		conn.Close()
	}
	return g.answers.Fit(conn), nil
}

func (g *gate) setShut(shut bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, conn := range g.conns {
		conn.Close()
	}
	g.shut, g.conns = shut, nil
}
