//go:build integration && linux

package main

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/streamsql/streamsql/internal/kafkatest"
)

const (
	soakPartitions, soakShops, soakRegions = 4, 5000, 7
	soakEventsPerSecond                    = 5000
	// soakDelay is that of the watermark, in milliseconds.
	soakDelay = 200
	// An event with at least soakLargeAmount goes to the webhook.
	soakLargeAmount = 90
)

// soakEvent is a record of the input. A duplicate has the ID of an earlier one, and a Serial of its own.
type soakEvent struct {
	Serial int64 `json:"serial"`
	ID     int64 `json:"id"`
	Shop   int64 `json:"shop"`
	Amount int64 `json:"amount"`
	At     int64 `json:"at"`
}

type tally struct{ n, total int64 }

func (t tally) plus(e soakEvent) tally { return tally{t.n + 1, t.total + e.Amount} }

// soakEvents writes skewed, late, duplicate and poison records, and knows what has to come of them.
type soakEvents struct {
	t      *testing.T
	client *kgo.Client
	random *rand.Rand
	skew   *rand.Zipf
	serial int64
	// latest is the greatest time in each partition, and last its latest record that was sound and on time.
	latest [soakPartitions]int64
	last   [soakPartitions]soakEvent

	byShop map[int64]tally
	// seconds leaves out what is late, and distinct counts the IDs in all of them.
	seconds                map[int64]tally
	distinct, late, poison int64
	large                  tally
}

func newSoakEvents(t *testing.T, cluster kafkatest.Cluster, topic string) *soakEvents {
	random := rand.New(rand.NewPCG(1, 1))
	return &soakEvents{
		t: t, random: random, skew: rand.NewZipf(random, 1.5, 1, soakShops-1), byShop: map[int64]tally{}, seconds: map[int64]tally{},
		client: cluster.Client(t, kgo.DefaultProduceTopic(topic), kgo.RecordPartitioner(kgo.ManualPartitioner())),
	}
}

// run ends with a much later event in each partition, which closes all windows but its own.
func (s *soakEvents) run(ctx context.Context) {
	const ticks = 50
	for tick := time.Tick(time.Second / ticks); ctx.Err() == nil; <-tick {
		for range soakEventsPerSecond / ticks {
			s.next()
		}
	}
	end := s.now() + 10_000
	for p := range soakPartitions {
		e := soakEvent{Serial: -1, At: end}
		s.byShop[e.Shop] = s.byShop[e.Shop].plus(e)
		s.send(p, must(json.Marshal(e)))
	}
	must(0, s.client.Flush(s.t.Context()))
}

func (s *soakEvents) now() int64 { return firstSale + s.serial*1000/soakEventsPerSecond }

func (s *soakEvents) next() {
	s.serial++
	p := s.random.IntN(soakPartitions)
	hot := s.serial / (20 * soakEventsPerSecond) // it moves on every 20 seconds
	e := soakEvent{s.serial, s.serial, (hot + int64(s.skew.Uint64())) % soakShops, s.random.Int64N(100), s.now() - s.random.Int64N(soakDelay)}
	switch luck := s.random.IntN(1000); {
	case luck < 5:
		s.poison++
		s.send(p, []byte([]string{`{"id": 1, "shop`, "\xff\x00", `[]`, `{"amount": 1, "at": "never"}`, `{"amount": "lots", "at": 1}`}[luck]))
		return
	case luck < 15:
		e.At -= s.random.Int64N(5000)
	case luck < 35 && s.last[p].ID != 0:
		e, e.Serial = s.last[p], s.serial
	}
	s.count(p, e)
	s.send(p, must(json.Marshal(e)))
}

func (s *soakEvents) count(p int, e soakEvent) {
	if s.byShop[e.Shop] = s.byShop[e.Shop].plus(e); e.Amount >= soakLargeAmount {
		s.large = tally{s.large.n + 1, s.large.total + e.Serial}
	}
	second := e.At / 1000
	if s.latest[p]-soakDelay >= (second+1)*1000 {
		s.late++
		return
	}
	if s.seconds[second] = s.seconds[second].plus(e); e.ID == e.Serial {
		s.distinct++
	}
	s.latest[p], s.last[p] = max(s.latest[p], e.At), e
}

func (s *soakEvents) send(p int, value []byte) {
	s.client.Produce(s.t.Context(), &kgo.Record{Partition: int32(p), Value: value}, func(_ *kgo.Record, err error) {
		if err != nil {
			s.t.Errorf("an event was not written: %v", err)
		}
	})
}

// throttledHook takes messages slowly, and for a third of the time not at all.
type throttledHook struct {
	began time.Time
	// relented ends that, for the sink to drain.
	relented atomic.Bool

	mu   sync.Mutex
	seen map[string]bool
	// taken counts the messages with different ids, and adds up their serials.
	taken tally
}

func (h *throttledHook) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if !h.relented.Load() {
		if time.Sleep(200 * time.Millisecond); time.Since(h.began)%(30*time.Second) > 20*time.Second {
			w.WriteHeader(http.StatusTooManyRequests)
			return
		}
	}
	var messages []struct {
		ID    string
		Value soakEvent
	}
	if json.NewDecoder(r.Body).Decode(&messages) != nil {
		return // the server was killed
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, m := range messages {
		if !h.seen[m.ID] {
			h.seen[m.ID], h.taken = true, tally{h.taken.n + 1, h.taken.total + m.Value.Serial}
		}
	}
}

func (h *throttledHook) tally() tally {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.taken
}

// checkSeconds compares the messages of the sink with each second's totals.
func (s *soakEvents) checkSeconds(messages []*kgo.Record) {
	var got, want []saleResult
	for _, m := range messages {
		got = append(got, saleResult{})
		must(0, json.Unmarshal(m.Value, &got[len(got)-1]))
	}
	for second, sum := range s.seconds {
		want = append(want, saleResult{ID: second, N: sum.n, Total: sum.total})
	}
	if differences := differ(got, want); len(differences) > 0 {
		s.t.Errorf("the topic differs in %d seconds, such as %q", len(differences), differences[:min(10, len(differences))])
	}
}

// answers returns some queries with the rows that they have to end up with.
func (s *soakEvents) answers() map[string]string {
	var shops, regions []byte
	var byRegion [soakRegions]tally
	var onTime tally
	for shop := range int64(soakShops) {
		if sum, r := s.byShop[shop], &byRegion[shop%soakRegions]; sum.n > 0 {
			shops, *r = fmt.Appendf(shops, "\n%d %d %d", shop, sum.n, sum.total), tally{r.n + sum.n, r.total + sum.total}
		}
	}
	for region, sum := range byRegion {
		regions = fmt.Appendf(regions, "\n%d %d %d", region, sum.n, sum.total)
	}
	for _, sum := range s.seconds {
		onTime = tally{onTime.n + sum.n, onTime.total + sum.total}
	}
	return map[string]string{
		`TABLE by_shop ORDER BY 1`:   string(shops[1:]),
		`TABLE by_region ORDER BY 1`: string(regions[1:]),
		`TABLE on_time`:              fmt.Sprint(onTime.n, s.distinct, onTime.total),
		`TABLE poison`:               fmt.Sprint(s.poison),
		`SELECT late_rows FROM streamsql.views WHERE name = 'seconds'`: fmt.Sprint(s.late),
	}
}
