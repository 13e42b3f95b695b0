//go:build linux

package main

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/sys/unix"

	"github.com/streamsql/streamsql/internal/kafkatest"
)

var crashSeed = flag.Uint64("crash-seed", 1, "the seed of the tests that kill a server between Kafka topics; an even one compacts the input")

// crashTest kills servers that turn a ledger's sales into results. Their requests pass its tap, so
// that it can strike at a chosen point of a transaction.
type crashTest struct {
	*ledger
	r                    *rand.Rand
	binary, script, data string
	server               *serverProcess
	trap                 atomic.Pointer[trap]
	// cutOff makes the broker seem down to the servers.
	cutOff atomic.Bool
}

// trap springs on a request of some kind, once a number of those have passed.
type trap struct {
	key    kmsg.Key
	passes atomic.Int32
	spring func() (deliver bool)
}

func (c *crashTest) tap(key kmsg.Key, clientID string) bool {
	if clientID != "streamsql" {
		return true
	}
	if t := c.trap.Load(); t != nil && t.key == key && t.passes.Add(-1) == -1 {
		return t.spring()
	}
	return !c.cutOff.Load()
}

// begin takes the brokers as the test reaches them, and as the servers do.
func (c *crashTest) begin(t *testing.T, binary string, cluster kafkatest.Cluster, tapped string, perSecond int) {
	c.ledger, c.r = openLedger(t, cluster, *crashSeed, perSecond), rand.New(rand.NewPCG(*crashSeed, 1))
	c.binary, c.script, c.data = binary, filepath.Join(t.TempDir(), "init.sql"), t.TempDir()
	must(0, os.WriteFile(c.script, fmt.Appendf(nil, salesSchema, "connector = 'kafka', format = 'json', brokers = '"+tapped+"'"), 0o600))
	c.start()
	c.awaitAllSinks()
}

// awaitAllSinks waits until each has had a commit, from this server or an earlier one.
func (c *crashTest) awaitAllSinks() {
	c.server.await(c.t, `SELECT count(*) FROM streamsql.sinks WHERE rows_out > 0`, "3")
}

func (c *crashTest) start() {
	c.server = startServer(c.t, c.binary, "--data", c.data, "--init", c.script,
		"--parallelism", strconv.Itoa(1+c.r.IntN(3)), "--memory-limit", []string{"32MiB", "1GiB"}[c.r.IntN(2)])
}

// hold holds up one of the next few requests of a kind. The result waits for that and does
// something, after which the request goes on with a delay or, if that is negative, is lost.
func (c *crashTest) hold(key kmsg.Key, within int32, delay time.Duration) func(do func()) {
	caught, done := make(chan struct{}), make(chan struct{})
	t := &trap{key: key, spring: func() bool {
		close(caught)
		<-done
		time.Sleep(delay)
		return delay >= 0
	}}
	t.passes.Store(c.r.Int32N(within))
	c.trap.Store(t)
	return func(do func()) {
		defer close(done)
		select {
		case <-caught:
			do()
		case <-c.server.exited:
			c.t.Fatalf("the server has exited:\n%s", c.server.said())
		case <-time.After(2 * time.Minute):
			tables, err := c.server.try(c.t.Context(), `TABLE streamsql.sinks; TABLE streamsql.views; TABLE streamsql.sources`)
			c.t.Fatalf("no request %s has come: %v\n%s\n%s", key.Name(), err, tables, c.server.said())
		}
	}
}

func (c *crashTest) upTo(most time.Duration) time.Duration {
	return time.Duration(c.r.Int64N(int64(most)))
}

func (c *crashTest) awaitCommits() { c.hold(kmsg.EndTxn, 10, 0)(func() {}) }

const lost = -1

// blows are the ways to kill a server that has just been started.
var blows = []struct {
	name   string
	strike func(c *crashTest)
}{
	{"with a transaction open", func(c *crashTest) { c.awaitCommits(); c.hold(kmsg.EndTxn, 30, lost)(c.server.kill) }},
	{"while it recovers", func(c *crashTest) { time.Sleep(c.upTo(150 * time.Millisecond)) }},
	{"as its commit goes through", func(c *crashTest) { c.hold(kmsg.EndTxn, 30, 0)(c.server.kill) }},
	{"around a checkpoint", func(c *crashTest) {
		c.awaitCommits()
		c.server.await(c.t, `SELECT 1`, "1")
		go c.server.try(c.t.Context(), `CHECKPOINT`) //nolint:errcheck // the kill may come first
		time.Sleep(c.upTo(100 * time.Millisecond))
	}},
	{"with a commit that arrives late", func(c *crashTest) { c.hold(kmsg.EndTxn, 30, c.upTo(500*time.Millisecond))(c.server.kill) }},
	{"with messages that arrive late", func(c *crashTest) { c.hold(kmsg.Produce, 30, c.upTo(500*time.Millisecond))(c.server.kill) }},
	{"as it fences the one before", func(c *crashTest) {
		c.server.kill() // it might already be past that
		held := c.hold(kmsg.InitProducerID, int32(len(saleResults)), c.upTo(200*time.Millisecond))
		c.start()
		held(c.server.kill)
	}},
	{"at any time", func(c *crashTest) { c.awaitCommits(); time.Sleep(c.upTo(2 * time.Second)) }},
}

// killServers kills a server in each round, with each blow in turn and then with random ones. Before
// every so many, it has the broker go down amid a commit and come back.
func (c *crashTest) killServers(rounds, outageEvery int, down, up func()) {
	c.server.kill()
	for round := range rounds {
		if c.start(); round%outageEvery == outageEvery/2 {
			c.outage(round/outageEvery%3 == 0, down, up)
			c.server.await(c.t, `FLUSH`, "")
			c.server.kill()
			c.start()
		}
		blow := blows[c.r.IntN(len(blows))]
		if round < len(blows) {
			blow = blows[round]
		}
		c.t.Logf("round %d: %s", round+1, blow.name)
		blow.strike(c)
		c.server.kill()
	}
	c.start()
}

// outage lets output pile up. With kill, it has to come through a checkpoint and a start without the broker.
func (c *crashTest) outage(kill bool, down, up func()) {
	c.awaitCommits()
	c.hold([]kmsg.Key{kmsg.Produce, kmsg.EndTxn}[c.r.IntN(2)], 10, 0)(down)
	c.server.await(c.t, `SELECT count(*) > 0 FROM streamsql.sinks WHERE status = 'retrying'`, "t")
	if kill {
		c.server.await(c.t, `CHECKPOINT`, "")
		c.server.kill()
		c.start()
		c.server.await(c.t, `SELECT count(*) > 0 FROM by_shop`, "t")
	}
	up()
}

// replaceStopped stops the server amid a transaction, starts another on a copy of its folder, and
// wakes the first. That one has to give up, and the other to go on.
func (c *crashTest) replaceStopped() {
	old, copied := c.server, c.t.TempDir()
	c.awaitCommits()
	c.hold(kmsg.Produce, 10, 0)(func() {
		must(0, old.Signal(syscall.SIGSTOP))
		must(0, unix.Waitid(unix.P_PID, old.Pid, new(unix.Siginfo), unix.WSTOPPED, nil))
	})
	must(0, os.CopyFS(copied, os.DirFS(c.data)))
	c.data = copied
	c.start()
	c.awaitAllSinks()
	// The counts came with the folder. Until the sinks are taken over, the first may rightly commit more.
	c.server.await(c.t, `FLUSH`, "")
	must(0, old.Signal(syscall.SIGCONT))
	old.await(c.t, `SELECT count(*) FROM streamsql.sinks WHERE status = 'failed' AND last_error LIKE '%fenced%'`, "3")
}

func (c *crashTest) finish() {
	c.close()
	c.server.await(c.t, `FLUSH; SELECT sum(n) FROM by_shop`, strconv.Itoa(len(c.sales)))
	if n := c.aborted(); n == 0 {
		c.t.Error("no kill has come amid a transaction")
	} else {
		c.t.Logf("%d messages were in transactions that were aborted", n)
	}
}

func TestKillsBetweenTopics(t *testing.T) {
	c := new(crashTest)
	_, brokers := kafkatest.Fake(t, kfake.NumBrokers(3), kafkatest.Tap(c.tap).Option())
	c.begin(t, must(os.Executable()), kafkatest.Cluster{Brokers: brokers}, brokers, 2000)
	c.killServers(len(blows)-1, len(blows), func() { c.cutOff.Store(true) }, func() { c.cutOff.Store(false) })
	c.replaceStopped()
	c.finish()
	c.check(c.committed)
}
