//go:build linux

package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/streamsql/streamsql/internal/kafkatest"
)

// fleet is some servers on loopback: the nodes of one cluster or, without a name, a single server.
type fleet struct {
	*suite
	t      *scope
	broker kafkatest.Cluster
	name   string
	tasks  int
	// nodes has those that run.
	nodes []*node
}

type node struct {
	*os.Process
	t               *scope
	address, folder string
	exited          chan struct{}
}

func (s *suite) newFleet(t *scope, broker kafkatest.Cluster, tasks int) *fleet {
	f := &fleet{suite: s, t: t, broker: broker, tasks: tasks}
	if tasks > 0 {
		f.name = kafkatest.Name("nexmark")
	}
	return f
}

// add starts a server with an empty folder, and does not wait for it.
func (f *fleet) add() *node {
	folder, err := os.MkdirTemp(f.scratch, "node-")
	f.t.must(err)
	return f.start(folder, kafkatest.FreeAddress(f.t))
}

// revive starts a server as it was before its end.
func (f *fleet) revive(n *node) *node { return f.start(n.folder, n.address) }

func (f *fleet) start(folder, address string) *node {
	cmd := command(f.t.ctx, f.binary, "serve", "--data", filepath.Join(folder, "data"), "--http=", "--listen", address)
	if f.name != "" {
		cmd.Args = append(cmd.Args, "--cluster", f.name, "--cluster-brokers", f.broker.Brokers, "--advertise", address, "--cluster-tasks", strconv.Itoa(f.tasks))
	}
	log, err := os.OpenFile(filepath.Join(folder, "log"), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	f.t.must(err)
	defer log.Close()
	cmd.Dir, cmd.Stderr = folder, log
	f.t.must(cmd.Start())
	n := &node{Process: cmd.Process, t: f.t, address: address, folder: folder, exited: make(chan struct{})}
	go func() {
		_ = cmd.Wait() // most are killed
		close(n.exited)
	}()
	f.t.Cleanup(func() {
		if f.end(n, syscall.SIGKILL); f.t.Failed() {
			f.t.Logf("the log of %s ends with:\n%s", address, n.logTail())
		}
	})
	f.nodes = append(f.nodes, n)
	return n
}

func (n *node) logTail() []byte {
	text, _ := os.ReadFile(filepath.Join(n.folder, "log")) // it only adorns a failure
	return text[max(0, len(text)-6000):]
}

// end sends a server a signal, and waits for it to exit.
func (f *fleet) end(n *node, signal syscall.Signal) {
	f.forget(n)
	_ = n.Signal(signal) // it may be dead already
	<-n.exited
}

func (f *fleet) forget(n *node) {
	f.nodes = slices.DeleteFunc(f.nodes, func(other *node) bool { return other == n })
}

func (f *fleet) close() {
	for len(f.nodes) > 0 {
		f.end(f.nodes[0], syscall.SIGKILL)
	}
}

// try returns the rows of some statements, a line each.
func (n *node) try(ctx context.Context, statements string) (lines []string, _ error) {
	conn, err := pgconn.Connect(ctx, "postgres://streamsql@"+n.address+"?sslmode=disable")
	if err != nil {
		return nil, err
	}
	defer conn.Close(ctx)
	results, err := conn.Exec(ctx, statements).ReadAll()
	for _, result := range results {
		for _, row := range result.Rows {
			lines = append(lines, string(bytes.Join(row, []byte("|"))))
		}
	}
	return lines, err
}

func (n *node) run(statements string) []string {
	ctx, cancel := context.WithTimeout(n.t.ctx, 10*time.Minute)
	defer cancel()
	lines, err := n.try(ctx, statements)
	if err != nil {
		n.t.Fatalf("%s: %v", statements, err)
	}
	return lines
}

// settle waits until the servers answer, and have even shares of the tasks that all run. It returns the node of each task.
func (f *fleet) settle() (owners []string) {
	kafkatest.Eventually(f.t, "the tasks to run", func(ctx context.Context) (err error) {
		for _, n := range f.nodes {
			if owners, err = n.try(ctx, `SELECT node FROM streamsql.tasks WHERE status = 'running' ORDER BY id`); err != nil {
				return err
			}
			for _, other := range f.nodes {
				if len(owners) < f.tasks || count(owners, other.address) < f.tasks/len(f.nodes) {
					return fmt.Errorf("they are on %v", owners)
				}
			}
			if slices.ContainsFunc(owners, func(address string) bool { return f.at(address) == nil }) {
				return fmt.Errorf("they are on %v", owners)
			}
		}
		return nil
	})
	return owners
}

func count(all []string, one string) int {
	return len(slices.DeleteFunc(slices.Clone(all), func(s string) bool { return s != one }))
}

// at returns nil if no node that runs has the address.
func (f *fleet) at(address string) *node {
	if i := slices.IndexFunc(f.nodes, func(n *node) bool { return n.address == address }); i >= 0 {
		return f.nodes[i]
	}
	return nil
}

// cpuSeconds returns what all servers have used.
func (f *fleet) cpuSeconds() (sum float64) {
	for _, n := range f.nodes {
		sum += cpuSecondsOf(f.t, n.Pid)
	}
	return sum
}

func cpuSecondsOf(t *scope, pid int) (sum float64) {
	const userField, ticksPerSecond = 11, 100
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	t.must(err)
	for _, field := range strings.Fields(string(text[bytes.LastIndexByte(text, ')')+1:]))[userField:][:2] {
		ticks, err := strconv.ParseFloat(field, 64)
		t.must(err)
		sum += ticks / ticksPerSecond
	}
	return sum
}
