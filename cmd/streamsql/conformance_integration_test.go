//go:build integration && linux

package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/streamsql/streamsql/internal/kafkatest"
	"github.com/streamsql/streamsql/sql"
)

// The conformance suite puts each connector through the same troubles, in a server process of its
// own. A connector joins it with a rig, which plays the outside system: see conformSource and
// conformSink.

// event is the row that all rigs carry. Its columns are id, note and qty.
type event struct {
	ID   int64  `json:"id"`
	Note string `json:"note"`
	Qty  int32  `json:"qty"`
}

// awkward starts every note. It has what formats and protocols have to escape.
const awkward = "a \"quoted\", 'text';\n\\ é☃ "

var awkwardInSQL = sql.QuoteLiteral(awkward)

// trial is one case of the suite: a data folder, and the server that has it.
type trial struct {
	*serverProcess
	t     *testing.T
	data  string
	flags []string
	r     *rand.Rand
}

// newTrial starts a server whose file root has every t.TempDir.
func newTrial(t *testing.T, flags ...string) *trial {
	c := &trial{t: t, data: t.TempDir(), flags: flags, r: rand.New(rand.NewPCG(*crashSeed, 2))}
	c.start()
	t.Cleanup(func() {
		if t.Failed() {
			tables, err := c.try(context.Background(), `TABLE streamsql.sources; TABLE streamsql.views; TABLE streamsql.sinks;
				SELECT object, kind, position, reason FROM streamsql.rejects LIMIT 5`)
			t.Logf("%s\n%v\n%s", tables, err, c.said())
		}
	})
	return c
}

func (c *trial) start() {
	c.t.Helper()
	flags := append([]string{"--data", c.data, "--file-root", os.TempDir(), "--parallelism", strconv.Itoa(1 + c.r.IntN(3))}, c.flags...)
	c.serverProcess = startServer(c.t, must(os.Executable()), flags...)
	c.expect(`SELECT 1`, "1")
}

// crash is kill -9, and a start.
func (c *trial) crash() {
	c.t.Helper()
	c.kill()
	c.start()
}

// stop asks the server to stop, which has to succeed.
func (c *trial) stop() {
	c.t.Helper()
	must(0, c.Signal(syscall.SIGTERM))
	select {
	case <-c.exited:
		if !c.state.Success() {
			c.t.Fatalf("the server has stopped with %v:\n%s", c.state, c.said())
		}
	case <-time.After(2 * time.Minute):
		c.t.Fatalf("the server does not stop:\n%s", c.said())
	}
}

// ask runs statements once.
func (c *trial) ask(format string, args ...any) string {
	c.t.Helper()
	ctx, cancel := context.WithTimeout(c.t.Context(), 2*time.Minute)
	defer cancel()
	rows, err := c.try(ctx, fmt.Sprintf(format, args...))
	if err != nil {
		c.t.Fatalf("%s: %v", fmt.Sprintf(format, args...), err)
	}
	return rows
}

func (c *trial) number(query string) int64 {
	c.t.Helper()
	return must(strconv.ParseInt(c.ask("%s", query), 10, 64))
}

// expect waits until statements give certain rows.
func (c *trial) expect(statements, want string) {
	c.t.Helper()
	c.await(c.t, statements, want)
}

// settled returns a measure once it has all but stopped growing.
func (c *trial) settled(slack int64, measure func() int64) (last int64) {
	c.t.Helper()
	last = measure()
	kafkatest.Eventually(c.t, "a standstill", func(context.Context) error {
		time.Sleep(300 * time.Millisecond)
		before := last
		if last = measure(); last-before > slack {
			return fmt.Errorf("it has gone from %d to %d", before, last)
		}
		return nil
	})
	return last
}

// crashRepeatedly kills the server a few times, each soon after it has shown some progress.
func (c *trial) crashRepeatedly(progress string) {
	c.t.Helper()
	for round := range 4 {
		c.expect(fmt.Sprintf("SELECT (%s) > %d", progress, c.number(progress)), "t")
		if round == 1 {
			c.ask(`CHECKPOINT`)
		}
		time.Sleep(time.Duration(c.r.IntN(100)) * time.Millisecond)
		c.crash()
	}
}
