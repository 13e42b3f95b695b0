//go:build integration && linux

package main

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/streamsql/streamsql/internal/kafkatest"
	"github.com/streamsql/streamsql/internal/park"
)

var (
	soakTime = flag.Duration("soak", 45*time.Second, "how long the soak lasts")
	soakSelf = flag.Bool("soak-self", false, "have the test binary be the soak's server, so that -race covers that")
)

// No partition becomes idle, so that lateness does not depend on the machine.
const soakSchema = `
	CREATE STREAM events (serial BIGINT, id BIGINT, shop INT, amount INT, at TIMESTAMPTZ, WATERMARK FOR at AS at - INTERVAL '200 milliseconds')
	  WITH (%[1]s, topic = '%[2]s', timestamp_format = 'epoch_millis', idle_timeout = '1 day');
	CREATE VIEW by_shop AS SELECT shop, count(*) AS n, sum(amount) AS total FROM events GROUP BY shop;
	CREATE VIEW seconds WITH (retention = '1 minute') AS
	  SELECT window_end, shop, count(*) AS n, count(DISTINCT id) AS ids, sum(amount) AS total
	  FROM TUMBLE(events, at, INTERVAL '1 second') GROUP BY window_start, window_end, shop;
	CREATE VIEW on_time AS SELECT sum(n) AS n, sum(ids) AS ids, sum(total) AS total FROM seconds;
	CREATE VIEW poison AS SELECT count(*) FROM streamsql.rejects WHERE kind <> 'late';
	CREATE TABLE shops (shop INT PRIMARY KEY, region INT);
	INSERT INTO shops SELECT shop, shop %% 7 FROM generate_series(0, 4999) AS shop;
	CREATE VIEW by_region AS SELECT region, sum(n) AS n, sum(total) AS total FROM by_shop JOIN shops USING (shop) GROUP BY region;
	CREATE SINK totals WITH (%[1]s, topic = '%[3]s') AS
	  SELECT extract(epoch FROM window_start)::BIGINT AS id, count(*) AS n, sum(amount) AS total
	  FROM TUMBLE(events, at, INTERVAL '1 second') GROUP BY window_start, window_end;
	CREATE SINK large WITH (connector = 'webhook', url = '%[4]s') AS SELECT serial FROM events WHERE amount >= 90;
	CREATE STREAM beats (writer INT) WITH (retention = '1 minute');
	CREATE VIEW by_writer AS SELECT writer, count(*) AS n FROM beats GROUP BY writer`

// soak is a server that keeps its addresses and its folder from one life to the next.
type soak struct {
	*serverProcess
	t                           *testing.T
	binary, data, address, http string
	began                       time.Time
	// lives is odd while the server is up.
	lives atomic.Int64
}

func (s *soak) start() {
	s.serverProcess = startServer(s.t, s.binary, "--data", s.data, "--listen", s.address, "--http", s.http, "--max-connections=300", "--memory-limit=256MiB")
	s.await(s.t, `SELECT 1`, "1")
	s.lives.Add(1)
}

func (s *soak) crash() {
	s.lives.Add(1)
	s.kill()
	s.start()
}

// TestIntegrationSoak has everything happen to a server at once. For a third of the time it is killed again
// and again. Then it is left alive, so that a leak can show, and killed once more at the end.
func TestIntegrationSoak(t *testing.T) {
	cluster, hook := kafkatest.Real(t), &throttledHook{began: time.Now(), seen: map[string]bool{}}
	in, out, receiver := cluster.Topic(t, soakPartitions), cluster.Topic(t, 1), httptest.NewServer(hook)
	defer receiver.Close()
	s := &soak{t: t, binary: must(os.Executable()), data: t.TempDir(), address: kafkatest.FreeAddress(t), http: kafkatest.FreeAddress(t)}
	if !*soakSelf {
		s.binary = buildBinary(t)
	}
	s.start()
	must(s.try(t.Context(), fmt.Sprintf(soakSchema, "connector = 'kafka', brokers = '"+cluster.Brokers+"'", in, out, receiver.URL)))

	s.began = time.Now()
	ctx, cancel := context.WithTimeout(t.Context(), *soakTime)
	var load sync.WaitGroup
	defer load.Wait()
	defer cancel()
	events, clients := newSoakEvents(t, cluster, in), &soakClients{soak: s}
	load.Go(func() { events.run(ctx) })
	load.Go(func() { clients.run(ctx) })

	stormy := *soakTime / 3
	for time.Since(s.began) < stormy {
		park.For(ctx, rand.N(min(stormy/2, 30*time.Second)))
		s.crash()
	}
	park.For(ctx, min(stormy/2, time.Minute)) // for clients to come back, and caches to fill
	after := time.Since(s.began)
	samples := s.sampleLevels(ctx)
	s.crash()
	load.Wait()
	checkLevels(t, samples, after)

	hook.relented.Store(true)
	s.await(t, `FLUSH; SELECT count(*) FROM streamsql.views WHERE status = 'failed'`, "0")
	for query, want := range events.answers() {
		if got := must(s.try(t.Context(), query)); got != want {
			t.Errorf("%s: %s", query, firstDifference(got, want))
		}
	}
	if events.checkSeconds(cluster.Consume(t, out)); hook.tally() != events.large {
		t.Errorf("the webhook has %+v, want %+v", hook.tally(), events.large)
	}
	t.Logf("%d records (%d late, %d poison), %d kills, %d reads, %d writes, %d subscriptions with %d changes, %d views made and dropped",
		events.serial, events.late, events.poison, s.lives.Load()/2,
		clients.reads.Load(), clients.writes.Load(), clients.subscriptions.Load(), clients.changes.Load(), clients.views.Load())
	if min(clients.reads.Load(), clients.writes.Load(), clients.changes.Load(), clients.views.Load(), events.late) == 0 {
		t.Error("a part of the load is missing")
	}
}

func firstDifference(got, want string) string {
	gotRows, wantRows := strings.Split(got, "\n"), strings.Split(want, "\n")
	for i := range min(len(gotRows), len(wantRows)) {
		if gotRows[i] != wantRows[i] {
			return fmt.Sprintf("got the row %q, want %q", gotRows[i], wantRows[i])
		}
	}
	return fmt.Sprintf("got %d rows, want %d", len(gotRows), len(wantRows))
}
