//go:build linux

package main

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/streamsql/streamsql/bench/internal/report"
	"github.com/streamsql/streamsql/internal/cluster"
	"github.com/streamsql/streamsql/internal/kafkatest"
)

const (
	backlogMethod = "Three nodes, or a single server, read a backlog from topics of 12 partitions into a sink that discards, up to a checkpoint. " +
		"Figures are for each event of a stream that the query reads. Bytes are those in the broker's log, after compression.\n"
	steadyMethod = "The same with a steady flow and the default latency_target. All cost is put down to the records of exchanges and journals.\n"
	skewMethod   = "The bytes in the fullest partition of each exchange, over the mean. In \"hot\" one key has nine tenths of the rows.\n"
)

// meter is what a fleet and its broker have used.
type meter struct {
	// The CPU seconds, and the time.
	nodes, broker, seconds float64
	// bytes has those of each partition of the cluster's topics.
	bytes map[string][]float64
	// records counts those of its exchanges and journals.
	records float64
}

// costRig has a broker that deletes nothing from its disk, so that the logs' sizes count all bytes.
type costRig struct {
	*suite
	t      *scope
	broker *kafkatest.Broker
	admin  *kadm.Client
	folder string
}

// cost is the part "cost".
func (s *suite) cost(ctx context.Context) error {
	folder, _, err := s.dataset(ctx, s.events)
	if err != nil {
		return err
	}
	return within(ctx, s.log, func(t *scope) error {
		broker := kafkatest.Own(t, kafkatest.Config{Production: true, Settings: []string{"log.retention.check.interval.ms=86400000"}})
		r := costRig{s, t, broker, broker.Admin(t), folder}
		in := openTopics(t, broker.Cluster, folder, cluster.DefaultTasks)
		t.must(in.sendUpTo(ctx, s.events))
		r.skew(in)
		r.backlog(in)
		r.steady()
		return nil
	})
}

func (r costRig) read(f *fleet) meter {
	m := meter{nodes: f.cpuSeconds(), broker: cpuSecondsOf(r.t, r.broker.Pid()), seconds: float64(time.Now().UnixMicro()) / 1e6, bytes: map[string][]float64{}}
	dirs, err := r.admin.DescribeAllLogDirs(r.t.ctx, nil)
	r.t.must(err)
	prefix := "streamsql." + f.name + "."
	dirs.Each(func(dir kadm.DescribedLogDir) {
		for _, p := range dir.Topics.Sorted() {
			if name, ok := strings.CutPrefix(p.Topic, prefix); ok {
				m.bytes[name] = append(m.bytes[name], float64(p.Size))
			}
		}
	})
	for name := range m.bytes {
		if name == "journal" || strings.HasPrefix(name, "exchange") {
			for _, end := range r.broker.Ends(r.t, prefix+name) {
				m.records += float64(end)
			}
		}
	}
	return m
}

func (m meter) bytesOf(prefix string) (all float64) {
	for name, sizes := range m.bytes {
		if strings.HasPrefix(name, prefix) {
			all += sum(sizes)
		}
	}
	return all
}

func sum(figures []float64) (all float64) {
	for _, x := range figures {
		all += x
	}
	return all
}

// measure starts three nodes with some tasks, or with none a single server, and reads the meter around some work.
func (r costRig) measure(tasks int, setup string, work func(*node)) (before, after meter) {
	f := r.newFleet(r.t, r.broker.Cluster, tasks)
	defer f.close()
	for f.add(); tasks > 0 && len(f.nodes) < 3; {
		f.add()
	}
	f.settle()
	f.nodes[0].run(setup)
	before = r.read(f)
	work(f.nodes[0])
	return before, r.read(f)
}

func discard(q query, options string) string {
	return fmt.Sprintf("CREATE SINK answer WITH (connector = 'blackhole'%s) AS %s;", options, q.sql)
}

func (r costRig) drain(in *topics, tasks int, q query, options string) (before, after meter) {
	return r.measure(tasks, in.schema(), func(n *node) { n.run(discard(q, options) + "FLUSH; CHECKPOINT") })
}

func (r costRig) skew(in *topics) {
	table := report.NewTable("Query", "salting", "Exchanges", "All together", "Bytes for each bid", "Within 1.25")
	queries, _ := chooseQueries("even,hot,hot") // they are there
	for i, q := range queries {
		salting := []string{"auto", "auto", "off"}[i]
		_, m := r.drain(in, cluster.DefaultTasks, q, ", salting = '"+salting+"'")
		var each []string
		worst, together := 0.0, make([]float64, cluster.DefaultTasks)
		for _, name := range slices.Sorted(maps.Keys(m.bytes)) {
			if sizes := m.bytes[name]; strings.HasPrefix(name, "exchange") {
				each, worst = append(each, report.Number(unevenness(sizes))), max(worst, unevenness(sizes))
				for p, size := range sizes {
					together[p] += size
				}
			}
		}
		table.Row(q.name, salting, strings.Join(each, " and "), unevenness(together), sum(together)/r.eventsOf(q), report.AtMost(worst, 1.25))
	}
	r.print("## A hot key in a cluster\n", skewMethod, table)
}

func unevenness(sizes []float64) float64 { return slices.Max(sizes) * float64(len(sizes)) / sum(sizes) }

// eventsOf returns how many a query reads.
func (r costRig) eventsOf(q query) (events float64) {
	words := strings.FieldsFunc(q.sql, func(c rune) bool { return strings.ContainsRune(" \n,()", c) })
	for i := 1; i < len(words); i++ {
		if slices.Contains([]string{"FROM", "JOIN", "TUMBLE", "HOP"}, words[i-1]) {
			events += float64(streams[words[i]] * r.events / 50)
		}
	}
	return events
}

func (r costRig) backlog(in *topics) {
	table := report.NewTable("Query", "Single server, µs", "Nodes, µs", "Broker, µs", "Exchanges, bytes", "Journal, bytes", "Checkpoints, bytes")
	queries, _ := chooseQueries(clusterQueries) // they are there
	for _, q := range queries {
		events := r.eventsOf(q)
		start, alone := r.drain(in, 0, q, "")
		before, after := r.drain(in, cluster.DefaultTasks, q, "")
		bytes := func(topic string) float64 { return (after.bytesOf(topic) - before.bytesOf(topic)) / events }
		table.Row(q.name, 1e6*(alone.nodes-start.nodes)/events, 1e6*(after.nodes-before.nodes)/events, 1e6*(after.broker-before.broker)/events,
			bytes("exchange"), bytes("journal"), bytes("checkpoints"))
	}
	r.print("## What an event costs a cluster\n", backlogMethod, table)
}

func (r costRig) steady() {
	table := report.NewTable("Query", "Events a second", "Records a second", "Nodes, cores", "Broker, cores", "Nodes, µs a record", "Broker, µs a record", "Bytes a record")
	queries, _ := chooseQueries("q5,q17") // they are there
	for _, q := range queries {
		for _, perSecond := range []int{2000, 20_000} {
			in := openTopics(r.t, r.broker.Cluster, r.folder, cluster.DefaultTasks)
			before, after := r.measure(cluster.DefaultTasks, in.schema()+discard(q, "")+"FLUSH", func(*node) {
				stop := in.flow(perSecond, r.events)
				time.Sleep(2 * r.spell)
				stop()
			})
			records, seconds, nodes, broker := after.records-before.records, after.seconds-before.seconds, after.nodes-before.nodes, after.broker-before.broker
			bytes := after.bytesOf("exchange") + after.bytesOf("journal") - before.bytesOf("exchange") - before.bytesOf("journal")
			table.Row(q.name, perSecond, records/seconds, nodes/seconds, broker/seconds, 1e6*nodes/records, 1e6*broker/records, bytes/records)
		}
	}
	r.print("## What a record costs a cluster\n", steadyMethod, table)
}
