//go:build integration && linux

package main

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"os"
	"sync"
	"testing"
	"time"
)

// sourceRig is an outside system that is read, and empty at first.
type sourceRig struct {
	// options go in WITH (...).
	options string
	// table says that it fills a table, whose key is id.
	table bool
	// add returns once the events can be read. It is called on any goroutine, but not while the
	// system is down.
	add func([]event) error
	// down takes the system out of reach, and up brings it back with all that it had.
	down, up func()
}

// conformSource runs the suite on a source. Each case gets a rig of its own.
func conformSource(t *testing.T, newRig func(*testing.T) sourceRig) {
	for _, c := range []struct {
		name string
		run  func(*sourceTrial)
	}{
		{"crash", (*sourceTrial).resumesAfterCrashes},
		{"outage", (*sourceTrial).outlastsAnOutage},
		{"back-pressure", (*sourceTrial).leavesABacklogOutside},
		{"poison", (*sourceTrial).getsPastPoison},
		{"shutdown", (*sourceTrial).stopsCleanly},
	} {
		t.Run(c.name, func(t *testing.T) {
			c.run(&sourceTrial{sourceRig: newRig(t), trial: newTrial(t, "--memory-limit", "32MiB")})
		})
	}
}

type sourceTrial struct {
	*trial
	sourceRig
	// added counts the good events, whose ids start at 1.
	added int64
}

func (c *sourceTrial) kind() string {
	if c.table {
		return "TABLE"
	}
	return "STREAM"
}

// create makes the view totals, and the stream or table events. Its qty is narrower than the rig's.
func (c *sourceTrial) create(moreOptions string) {
	key := ""
	if c.table {
		key = "PRIMARY KEY"
	}
	c.ask(`CREATE %s events (id BIGINT %s, note TEXT, qty SMALLINT) WITH (%s %s);
		CREATE VIEW totals AS SELECT count(*) AS n, count(DISTINCT id) AS ids, max(id) AS last,
			count(*) FILTER (WHERE starts_with(note, %s || id || ':') AND qty = id %% 100) AS intact FROM events`,
		c.kind(), key, c.options, moreOptions, awkwardInSQL)
}

// produce adds events whose notes end in some bytes that do not compress.
func (c *sourceTrial) produce(n, padding int) error {
	events, noise := make([]event, n), make([]byte, padding*3/4)
	for i := range events {
		c.added++
		_, _ = rand.NewChaCha8([32]byte{byte(c.added), byte(c.added >> 8)}).Read(noise) // it never fails
		events[i] = event{c.added, fmt.Sprint(awkward, c.added, ":", base64.StdEncoding.EncodeToString(noise)), int32(c.added % 100)}
	}
	return c.add(events)
}

// keepProducing adds events until the result is called.
func (c *sourceTrial) keepProducing() (stop func()) {
	var producer sync.WaitGroup
	done := make(chan struct{})
	producer.Go(func() {
		for {
			select {
			case <-done:
				return
			case <-time.After(10 * time.Millisecond):
			}
			if err := c.produce(20, 0); err != nil {
				c.t.Error(err)
				return
			}
		}
	})
	stop = sync.OnceFunc(func() { close(done); producer.Wait() })
	c.t.Cleanup(stop)
	return stop
}

// expectAll checks that FLUSH brings each event, once and intact.
func (c *sourceTrial) expectAll(rejects int64) {
	c.t.Helper()
	c.expect(`FLUSH`, "")
	want := fmt.Sprintf("%[1]d %[1]d %[1]d %[1]d\n%d", c.added, rejects)
	if got := c.ask(`TABLE totals; SELECT count(*) FROM streamsql.rejects`); got != want {
		c.t.Fatalf("rows, ids, the last id, intact rows and rejects are %q, want %q", got, want)
	}
}

func (c *sourceTrial) resumesAfterCrashes() {
	must(0, c.produce(500, 0))
	c.create("")
	stop := c.keepProducing()
	c.crashRepeatedly(`SELECT n FROM totals`)
	stop()
	c.expectAll(0)
}

func (c *sourceTrial) outlastsAnOutage() {
	const retrying = `SELECT count(*) > 0 FROM streamsql.sources WHERE status = 'retrying' AND last_error <> ''`
	c.create("")
	for _, restarts := range []bool{false, true} {
		must(0, c.produce(300, 0))
		c.expectAll(0)
		must(0, c.produce(300, 0))
		c.down()
		if c.expect(retrying, "t"); restarts {
			c.crash()
			c.expect(retrying, "t")
		}
		c.expect(`SELECT n >= 300 FROM totals`, "t")
		c.up()
	}
	must(0, c.produce(300, 0))
	c.expectAll(0)
	c.expect(retrying, "f")
}

// bytesRead returns what the server has read from files and sockets.
func (c *trial) bytesRead() (n int64) {
	must(fmt.Sscanf(string(must(os.ReadFile(fmt.Sprintf("/proc/%d/io", c.Pid)))), "rchar: %d", &n))
	return n
}

func (c *sourceTrial) leavesABacklogOutside() {
	const batches, perBatch, padding = 64, 128, 8 << 10
	c.create(", max_rate = 100")
	before := c.bytesRead()
	for range batches {
		must(0, c.produce(perBatch, padding))
	}
	c.expect(`SELECT n > 0 FROM totals`, "t")
	if read, all := c.settled(1<<20, c.bytesRead)-before, int64(batches*perBatch*padding); read > all/2 {
		c.t.Errorf("the server has read %d bytes of a backlog of %d that it may not take yet", read, all)
	}
	c.expect(`SELECT sum(lag) > 0 FROM streamsql.sources`, "t")
	c.ask(`ALTER %s events SET (max_rate = 100000000)`, c.kind())
	c.expectAll(0)
}

func (c *sourceTrial) getsPastPoison() {
	poison := func(id int64) {
		must(0, c.add([]event{{id, "poison", 70000}}))
		must(0, c.produce(100, 0))
	}
	c.create("")
	must(0, c.produce(100, 0))
	poison(-1)
	c.expectAll(1)
	c.expect(`SELECT object, kind, position <> '', reason LIKE '%qty%', record LIKE '%70000%' FROM streamsql.rejects`, "events decode t t t")
	c.crash()
	c.expectAll(1)

	c.ask(`ALTER %s events SET (on_error = 'fail')`, c.kind())
	poison(-2)
	c.expect(`SELECT count(*) > 0 FROM streamsql.sources WHERE status = 'failed' AND last_error LIKE '%qty%'`, "t")
	c.ask(`RESUME %s events SKIP`, c.kind())
	c.expectAll(2)
}

func (c *sourceTrial) stopsCleanly() {
	c.create("")
	stop := c.keepProducing()
	c.expect(`SELECT n > 0 FROM totals`, "t")
	c.stop()
	c.start()
	stop()
	c.expectAll(0)
	c.down()
	c.stop()
	c.up()
	must(0, c.produce(100, 0))
	c.start()
	c.expectAll(0)
	c.ask(`DROP %s events CASCADE`, c.kind())
	c.stop()
}
