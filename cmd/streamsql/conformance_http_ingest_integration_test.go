//go:build integration && linux

package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// Nothing outside keeps the records of a source that is pushed to. Its clients retry instead, so
// the suite's troubles are played from their side. An outage is a server that is down.
func TestIntegrationIngestConforms(t *testing.T) {
	t.Parallel()
	for name, run := range map[string]func(*pushTrial){
		"crash": (*pushTrial).resumesAfterCrashes, "back-pressure": (*pushTrial).refusesWhatItCannotQueue,
		"poison": (*pushTrial).getsPastPoison, "shutdown": (*pushTrial).stopsCleanly,
	} {
		t.Run(name, func(t *testing.T) {
			c := &pushTrial{trial: newTrial(t, "--http=127.0.0.1:0", "--memory-limit", "32MiB")}
			c.ask(`CREATE STREAM events (id BIGINT, note TEXT, qty SMALLINT);
				CREATE VIEW totals AS SELECT count(*) AS n, count(DISTINCT id) AS ids, max(id) AS last,
					count(*) FILTER (WHERE starts_with(note, %s || id || ':') AND qty = id %% 100) AS intact FROM events`, awkwardInSQL)
			c.locate()
			run(c)
		})
	}
}

type pushTrial struct {
	*trial
	url atomic.Pointer[string]
	// batches counts those that have been begun.
	batches atomic.Int64
}

const eventsPerPush = 20

// locate tells the clients of the server that has just started.
func (c *pushTrial) locate() {
	c.url.Store(new("http://" + listeningForHTTP.FindStringSubmatch(c.said())[1] + "/v1/streams/events/rows"))
}

// batchOf returns the events of a batch, whose numbers start at 1.
func batchOf(number int64, padding int) (events []event) {
	for id := (number-1)*eventsPerPush + 1; id <= number*eventsPerPush; id++ {
		events = append(events, event{id, fmt.Sprint(awkward, id, ":", strings.Repeat("x", padding)), int32(id % 100)})
	}
	return events
}

// push returns the status and the body of the answer.
func (c *pushTrial) push(events []event) (string, error) {
	url := c.url.Load()
	if url == nil {
		return "", io.ErrClosedPipe
	}
	r := must(http.NewRequest(http.MethodPost, *url, bytes.NewReader(must(json.Marshal(events)))))
	r.Header.Set("Idempotency-Key", fmt.Sprint(events[0].ID))
	response, err := (&http.Client{Timeout: 2 * time.Minute}).Do(r)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return fmt.Sprintf("%d %s", response.StatusCode, bytes.TrimSpace(body)), err
}

var pushed = fmt.Sprintf(`200 {"rows":%d}`, eventsPerPush)

// deliver retries as docs/http.md says, until the test ends.
func (c *pushTrial) deliver(events []event) {
	for ; c.t.Context().Err() == nil; time.Sleep(5 * time.Millisecond) {
		if got, err := c.push(events); err == nil && !strings.HasPrefix(got, "429") && !strings.HasPrefix(got, "503") {
			if got != pushed {
				c.t.Errorf("got %s", got)
			}
			return
		}
	}
}

// keepPushing has some clients push until the result is called.
func (c *pushTrial) keepPushing() (stop func()) {
	var clients sync.WaitGroup
	ctx, cancel := context.WithCancel(c.t.Context())
	for range 4 {
		clients.Go(func() {
			for ctx.Err() == nil {
				c.deliver(batchOf(c.batches.Add(1), 0))
			}
		})
	}
	stop = func() { cancel(); clients.Wait() }
	c.t.Cleanup(stop)
	return stop
}

// expectAll repeats some batches that were acknowledged, and checks that each event is there once.
func (c *pushTrial) expectAll(padding int) {
	c.t.Helper()
	for _, number := range []int64{1, c.batches.Load()} {
		c.deliver(batchOf(number, padding))
	}
	want := fmt.Sprintf("%[1]d %[1]d %[1]d %[1]d", c.batches.Load()*eventsPerPush)
	if got := c.ask(`TABLE totals`); got != want {
		c.t.Fatalf("rows, ids, the last id and intact rows are %q, want %q", got, want)
	}
}

// restart ends the server in some way. Meanwhile its port may become another's.
func (c *pushTrial) restart(end func()) {
	end()
	c.url.Store(nil)
	c.start()
	c.locate()
}

func (c *pushTrial) resumesAfterCrashes() {
	stop := c.keepPushing()
	for round := range 6 {
		c.expect(fmt.Sprintf(`SELECT n > %d FROM totals`, c.number(`SELECT n FROM totals`)+500), "t")
		if round == 2 {
			c.ask(`CHECKPOINT`)
		}
		c.restart(c.kill)
	}
	stop()
	c.expectAll(0)
}

func (c *pushTrial) refusesWhatItCannotQueue() {
	const padding = 16 << 10
	rc := &receiver{down: true, seen: map[string]bool{}, rows: map[string]event{}}
	target := httptest.NewServer(rc)
	defer target.Close()
	c.ask(`CREATE SINK out FROM events WITH (connector = 'webhook', url = '%s', outbox_size = '128KiB')`, target.URL)
	for got := pushed; !strings.HasPrefix(got, `429 {"error":{"sqlstate":"53400"`); {
		if got != pushed || c.batches.Load() > 200 {
			c.t.Fatalf("batch %d got %s", c.batches.Load(), got)
		}
		got = must(c.push(batchOf(c.batches.Add(1), padding)))
	}
	if got := must(c.push(batchOf(1, padding))); got != pushed {
		c.t.Errorf("a repeat, which needs no room, got %s", got)
	}
	rc.setDown(false)
	c.expect(`FLUSH`, "")
	if n := c.number(`SELECT n FROM totals`); n != (c.batches.Load()-1)*eventsPerPush {
		c.t.Errorf("%d rows are there after %d batches, of which the last was refused", n, c.batches.Load())
	}
	c.expectAll(padding)
}

func (c *pushTrial) getsPastPoison() {
	c.deliver(batchOf(c.batches.Add(1), 0))
	events := batchOf(c.batches.Add(1), 0)
	events[6].Qty = 70000
	if got := must(c.push(events)); !strings.HasPrefix(got, `400 {"error":{"sqlstate":"22003","message":"line 1, record 7: column \"qty\": `) {
		c.t.Errorf("got %s", got)
	}
	c.restart(c.kill)
	c.expect(`SELECT n FROM totals`, fmt.Sprint(eventsPerPush))
	c.expectAll(0)
}

func (c *pushTrial) stopsCleanly() {
	stop := c.keepPushing()
	c.expect(`SELECT n > 0 FROM totals`, "t")
	c.restart(c.stop)
	stop()
	c.expectAll(0)
}
