//go:build linux

package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/streamsql/streamsql/bench/internal/report"
	"github.com/streamsql/streamsql/internal/cluster"
	"github.com/streamsql/streamsql/internal/kafkatest"
)

const (
	filterProbe = `SELECT k, due FROM events WHERE due > 0`
	groupProbe  = `SELECT k, max(due) AS due, count(*) AS n FROM events GROUP BY k HAVING max(due) > 0`

	rebalanceMethod = "Three nodes with 12 tasks take 1,000 events a second from Kafka to Kafka, exactly once, and a fourth joins with an empty folder and leaves again, %d times. " +
		"Another cluster has warmed the broker up. The GROUP BY has %s keys. A rebalance lasts from the start or the SIGTERM of that node until every moved task has caught up. " +
		"Latency is from the time that an event was due until its result is read, for the events that pass only tasks which do not move.\n"
	failOverMethod = "The GROUP BY, with %s of state. Each node in turn is killed with -9, and replaced by one with an empty folder. " +
		"The time is the longest that any event waits for its committed result. It includes the timeout of %v.\n"
)

// moves is the part "moves".
func (s *suite) moves(ctx context.Context) error {
	return within(ctx, s.log, func(t *scope) error {
		broker := kafkatest.Own(t, kafkatest.Config{Production: true}).Cluster
		keys := max(probePartitions, s.events/5/probePartitions*probePartitions)
		s.warmUp(t, broker, keys)
		table := report.NewTable("Query", "A node", "Usual p99, ms", "In a rebalance, ms", "Ratio", "Within 2", "Events", "Longest wait at a moved task, ms")
		s.rebalances(t, broker, keys, "Filter", filterProbe, table)
		s.rebalances(t, broker, keys, "GROUP BY", groupProbe, table)
		s.print("## A cluster in a rebalance\n", fmt.Sprintf(rebalanceMethod, 2*s.runs, humanize.Comma(int64(keys))), table)
		s.failOvers(t, broker, keys)
		return nil
	})
}

// probed returns three nodes that have caught up with a probe, and are warm.
func (s *suite) probed(t *scope, broker kafkatest.Cluster, keys int, query string) (*fleet, *probe) {
	f, p, options := s.newFleet(t, broker, cluster.DefaultTasks), newProbe(t, broker, keys), ""
	for range 3 {
		f.add()
	}
	if f.settle(); query == groupProbe {
		options = ", envelope = 'upsert', key = 'k'"
	}
	f.nodes[0].run(fmt.Sprintf(`CREATE STREAM events (k BIGINT, due BIGINT) WITH (connector = 'kafka', brokers = '%s', topic = '%s');
		CREATE SINK answer WITH (connector = 'kafka', brokers = '%[1]s', topic = '%[3]s'%s) AS %s; FLUSH; CHECKPOINT`,
		broker.Brokers, p.in, p.out, options, query))
	p.start()
	time.Sleep(3 * s.spell)
	return f, p
}

// warmUp has a cluster that is not measured rebalance on the broker. At its first rebalance the broker's JVM
// compiles for seconds, on the cores of the nodes.
func (s *suite) warmUp(t *scope, broker kafkatest.Cluster, keys int) {
	f, p := s.probed(t, broker, keys, filterProbe)
	defer f.close()
	defer p.stop()
	for range 2 {
		n := f.add()
		f.settle()
		f.end(n, syscall.SIGTERM)
		f.settle()
	}
}

func (s *suite) rebalances(t *scope, broker kafkatest.Cluster, keys int, name, query string, table *report.Table) {
	f, p := s.probed(t, broker, keys, query)
	defer f.close()
	defer p.stop()
	var usual, unmoved, moved [2][]result
	for round := range 4 * s.runs {
		before, leaves := f.readers(), round%2
		time.Sleep(s.spell / 10)
		quiet := time.Now()
		time.Sleep(s.spell / 2)
		began := time.Now()
		if leaves == 0 {
			f.add()
		} else {
			f.end(f.nodes[3], syscall.SIGTERM)
		}
		time.Sleep(4 * time.Second) // asking would disturb it
		ended := time.Now().Add(-time.Second / 2)
		f.settle()
		earlier := p.between(quiet, began.Add(-s.spell/20)) // later ones may have been held up
		stayed, others := split(p.between(began, ended), 2*percentile(earlier, 0.99), before, f.readers())
		usual[leaves], unmoved[leaves], moved[leaves] = append(usual[leaves], earlier...), append(unmoved[leaves], stayed...), append(moved[leaves], others...)
	}
	for i, action := range []string{"joins", "leaves"} {
		before, during := percentile(usual[i], 0.99), percentile(unmoved[i], 0.99)
		table.Row(name, action, before, during, during/before, report.AtMost(during/before, 2), len(unmoved[i]), percentile(moved[i], 1))
	}
}

// readers returns the node that reads each partition of the probe.
func (f *fleet) readers() []string {
	nodes := make([]string, probePartitions)
	for _, row := range f.nodes[0].run(`SELECT node, partitions FROM streamsql.tasks`) {
		node, name, _ := strings.Cut(row, "|events:")
		partition, err := strconv.Atoi(name)
		f.t.must(err)
		nodes[partition] = node
	}
	return nodes
}

// split returns the results from the time of a rebalance that have passed no task that moved, and the
// others. It takes those from its start until well after its end, and the latency that counts as caught up.
//
// Each task reads one partition and has one producer. Those of the moved tasks are the longest silent.
func split(since []result, caughtUp float64, readersBefore, readersAfter []string) (unmoved, moved []result) {
	silences, latest := map[int64]time.Duration{}, map[int64]time.Time{}
	for _, r := range since {
		silences[r.producer], latest[r.producer] = max(silences[r.producer], r.read.Sub(cmp.Or(latest[r.producer], since[0].read))), r.read
	}
	producers := slices.SortedFunc(maps.Keys(silences), func(a, b int64) int { return cmp.Compare(silences[a], silences[b]) })
	for partition, reader := range readersBefore {
		if reader != readersAfter[partition] {
			producers = producers[:len(producers)-1]
		}
	}
	var end time.Time
	for _, r := range since {
		if slices.Contains(producers, r.producer) && readersBefore[r.partition] == readersAfter[r.partition] {
			unmoved = append(unmoved, r)
			continue
		}
		if moved = append(moved, r); r.millis() > caughtUp {
			end = r.read
		}
	}
	return slices.DeleteFunc(unmoved, func(r result) bool { return r.due.After(end) }), moved
}

func (s *suite) failOvers(t *scope, broker kafkatest.Cluster, keys int) {
	f, p := s.probed(t, broker, keys, groupProbe)
	state, err := strconv.ParseUint(f.nodes[0].run(`SELECT sum(state_bytes) FROM streamsql.tasks`)[0], 10, 64)
	t.must(err)
	table := report.NewTable("Kill", "Fail-over, s", "Under 15")
	for round := range s.runs {
		killed := time.Now()
		f.end(f.nodes[0], syscall.SIGKILL)
		time.Sleep(cluster.DefaultTimeout)
		f.settle()
		f.nodes[0].run("FLUSH")
		time.Sleep(2 * time.Second)
		seconds := percentile(p.between(killed.Add(-time.Second), time.Now()), 1) / 1000
		table.Row(round+1, seconds, report.AtMost(seconds, 15))
		f.add()
		f.settle()
		time.Sleep(s.spell / 2)
	}
	s.print("## Fail-over\n", fmt.Sprintf(failOverMethod, humanize.IBytes(state), cluster.DefaultTimeout), table)
}
