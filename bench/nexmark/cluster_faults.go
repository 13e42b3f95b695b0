//go:build linux

package main

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/streamsql/streamsql/bench/internal/report"
	"github.com/streamsql/streamsql/internal/cluster"
	"github.com/streamsql/streamsql/internal/kafkatest"
)

const faultsMethod = "Each query is a view and a Kafka sink. While events arrive, nodes are added, killed, paused past their timeout, " +
	"started again with and without their folders, and stopped. Then a single server reads the same topics. " +
	"Each node's view has its rows, and each sink has committed its results once each.\n"

// faults is the part "faults".
func (s *suite) faults(ctx context.Context) error {
	const perSecond, events = 5000, 600_000
	folder, _, err := s.dataset(ctx, events)
	if err != nil {
		return err
	}
	queries, _ := chooseQueries(clusterQueries) // they are there
	return within(ctx, s.log, func(t *scope) error {
		broker := kafkatest.Own(t, kafkatest.Config{Production: true}).Cluster
		in := openTopics(t, broker, folder, 8)
		nodes := s.newFleet(t, broker, cluster.DefaultTasks)
		outputs := nodes.launch(in, queries)
		stop := in.flow(perSecond, events*9/10)
		nodes.torment()
		stop()
		t.must(in.sendUpTo(ctx, events))
		closeWindows(nodes.nodes[0])

		single := s.newFleet(t, broker, 0)
		expected := single.launch(in, queries)
		closeWindows(single.nodes[0])
		table := report.NewTable("Query", "Rows of the view", "Records in the sink's topic")
		for i, q := range queries {
			want := single.nodes[0].run("TABLE " + q.name)
			for _, n := range nodes.nodes {
				t.must(compare(q.name+" on "+n.address, n.run("TABLE "+q.name), want))
			}
			got, records := committed(t, broker, outputs[i], q)
			results, _ := committed(t, broker, expected[i], q)
			if t.must(compare("the sink of "+q.name, got, results)); len(got) != len(want) || len(want) == 0 {
				return fmt.Errorf("the sink of %s has %d results, and its view %d", q.name, len(got), len(want))
			}
			table.Row(q.name, len(want), records)
		}
		s.print("## A cluster's answers under faults\n", faultsMethod, table)
		return nil
	})
}

// launch starts a server with a view and a sink of each query, and returns the sinks' topics.
func (f *fleet) launch(in *topics, queries []query) (outputs []string) {
	first, statements := f.add(), in.schema()
	f.settle()
	for _, q := range queries {
		sink, topic := in.sink(q)
		statements, outputs = statements+sink+fmt.Sprintf("CREATE VIEW %s AS %s;", q.name, q.sql), append(outputs, topic)
	}
	first.run(statements)
	return outputs
}

// torment starts with one node, and leaves three.
func (f *fleet) torment() {
	var owners []string
	step := func(what string, do func()) {
		time.Sleep(2 * time.Second)
		began := time.Now()
		do()
		owners = f.settle()
		f.log.Printf("%s: %d nodes run all tasks after %.1f s", what, len(f.nodes), time.Since(began).Seconds())
	}
	step("a node is added", func() { f.add() })
	step("another is added", func() { f.add() })
	victim := f.at(owners[0])
	step("the first task's is killed", func() { f.end(victim, syscall.SIGKILL) })
	step("it is back with its folder", func() { f.revive(victim) })
	victim = f.nodes[0]
	step("one is paused", func() {
		f.t.must(victim.Signal(syscall.SIGSTOP))
		f.forget(victim)
	})
	step("it wakes up", func() {
		f.t.must(victim.Signal(syscall.SIGCONT))
		f.nodes = append(f.nodes, victim)
	})
	step("one is killed while another joins", func() {
		f.add()
		time.Sleep(700 * time.Millisecond)
		f.end(f.nodes[0], syscall.SIGKILL)
	})
	step("one is stopped, and replaced", func() {
		f.end(f.nodes[0], syscall.SIGTERM)
		f.add()
	})
}

// committed returns the results in a sink's topic, and how many records it has. Of a keyed query's
// those are the last for each key. Its count of bids only rises, so a repeat or a stale one shows.
func committed(t *scope, broker kafkatest.Cluster, topic string, q query) (results []string, records int) {
	latest, bids := map[string]string{}, map[string]int{}
	broker.Each(t, topic, func(r *kgo.Record) {
		if records++; len(q.key) == 0 {
			results = append(results, string(r.Value))
			return
		}
		var row struct{ Bids int }
		if err := json.Unmarshal(r.Value, &row); err != nil || row.Bids <= bids[string(r.Key)] {
			t.Fatalf("the sink of %s has written %s after %s", q.name, r.Value, latest[string(r.Key)])
		}
		latest[string(r.Key)], bids[string(r.Key)] = string(r.Value), row.Bids
	})
	return slices.AppendSeq(results, maps.Values(latest)), records
}

func compare(what string, got, want []string) error {
	slices.Sort(got)
	slices.Sort(want)
	for i := range max(len(got), len(want)) {
		if i == len(got) || i == len(want) || got[i] != want[i] {
			return fmt.Errorf("%w: %s has %d rows, not %d, and %q where %q should be",
				errWrongAnswer, what, len(got), len(want), got[i:min(i+1, len(got))], want[i:min(i+1, len(want))])
		}
	}
	return nil
}
