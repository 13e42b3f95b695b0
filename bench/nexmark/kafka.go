//go:build linux

package main

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/streamsql/streamsql/internal/kafkatest"
)

// kafkaQueries read only bids: one passes them on, one has windows, and one keeps changing its rows.
var kafkaQueries = []string{"q0", "q5", "q17"}

const kafkaMethod = "Both engines read one topic of bids to its end, and write JSON with Snappy to another, exactly once: " +
	"streamsql with `--data`, and Flink with heap state and a checkpoint every 10 s. One broker shares the cores with them. " +
	"The committed output of every run gives DuckDB's answer.\n"

// kafkaRace is the part "kafka". Its topics have as many partitions as a table has files.
type kafkaRace struct {
	*suite
	t      *scope
	broker kafkatest.Cluster
	// folder has the events, of which the topic has the bids.
	folder, topic string
}

func (s *suite) kafka(ctx context.Context) error {
	queries := s.queriesThat(func(q query) bool { return slices.Contains(kafkaQueries, q.name) })
	if len(queries) == 0 {
		return nil
	}
	folder, _, err := s.dataset(ctx, s.events)
	if err != nil {
		return err
	}
	return within(ctx, s.log, func(t *scope) error {
		broker := kafkatest.Own(t, kafkatest.Config{Production: true, Settings: []string{"log.segment.delete.delay.ms=0"}})
		k := kafkaRace{s, t, broker.Cluster, folder, broker.Topic(t, partitions)}
		return k.run(ctx, queries)
	})
}

func (k kafkaRace) run(ctx context.Context, queries []query) error {
	if err := k.produce(ctx); err != nil {
		return err
	}
	flink := rival{name: "Flink"}
	if k.flinkRuns > 0 {
		jvm, err := k.startFlink(ctx)
		if err != nil {
			return err
		}
		defer jvm.close()
		if flink.runner, err = k.flinkRunner(func(q query, tuning settings) (float64, error) { return k.onFlink(ctx, jvm, q, tuning) }); err != nil {
			return err
		}
	}
	if _, err := k.onStreamsql(ctx, allQueries()[0]); err != nil { // warms the broker up
		return err
	}
	result, err := k.race(ctx, queries, runner{k.runs, k.onStreamsql}, flink)
	if err != nil {
		return err
	}
	k.print("## From Kafka to Kafka\n", k.method(result)+" "+kafkaMethod, result)
	return nil
}

// produce writes each file of bids to a partition, without compression.
func (k kafkaRace) produce(ctx context.Context) error {
	client := k.broker.Client(k.t, kgo.DefaultProduceTopic(k.topic), kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.ProducerBatchCompression(kgo.NoCompression()))
	for p := range partitions {
		file, err := os.Open(partitionFile(k.folder, "bid", p))
		if err != nil {
			return err
		}
		lines := bufio.NewScanner(file)
		for lines.Scan() && ctx.Err() == nil {
			client.Produce(ctx, &kgo.Record{Partition: int32(p), Value: slices.Clone(lines.Bytes())}, nil) // a loss shows in the answers
		}
		if err := cmp.Or(lines.Err(), file.Close()); err != nil {
			return err
		}
	}
	return client.Flush(ctx)
}

func (k kafkaRace) onStreamsql(ctx context.Context, q query) (float64, error) {
	return k.intoTopic(ctx, "streamsql", q, func(topic string) (float64, error) {
		envelope := "envelope = 'append'"
		if len(q.key) > 0 {
			envelope = fmt.Sprintf("envelope = 'upsert', key = '%s'", strings.Join(q.key, ","))
		}
		connector := fmt.Sprintf("connector = 'kafka', brokers = '%s', format = 'json'", k.broker.Brokers)
		used, err := k.streamsql(ctx, mode{durable: true}, fmt.Sprintf(`
			CREATE STREAM bid (%s) WITH (%s, topic = '%s', start = 'earliest', stop = 'latest');
			CREATE SINK answer WITH (%[2]s, topic = '%[4]s', delivery = 'exactly_once', compression = 'snappy', %s) AS %s`,
			tables()["bid"], connector, k.topic, topic, envelope, q.sql), nil)
		return used.seconds, err
	})
}

func (k kafkaRace) onFlink(ctx context.Context, jvm *peer, q query, tuning settings) (float64, error) {
	declaration, err := k.flinkColumns(ctx, q)
	if err != nil {
		return 0, err
	}
	connector := "'connector' = 'kafka'"
	if len(q.key) > 0 {
		connector = "'connector' = 'upsert-kafka', 'key.format' = 'json'"
	}
	common := fmt.Sprintf("'properties.bootstrap.servers' = '%s', 'value.format' = 'json'", k.broker.Brokers)
	source := flinkTable("bid", fmt.Sprintf(`'connector' = 'kafka', %s, 'topic' = '%s', 'properties.group.id' = 'flink',
		'scan.startup.mode' = 'earliest-offset', 'scan.bounded.mode' = 'latest-offset'`, common, k.topic))
	return k.intoTopic(ctx, "Flink", q, func(topic string) (float64, error) {
		// Batches are as large as streamsql's. Flink's own timeout is longer than a broker allows.
		sink := fmt.Sprintf(`CREATE TABLE answer (%s) WITH (%s, %s, 'topic' = '%s',
			'sink.delivery-guarantee' = 'exactly-once', 'sink.transactional-id-prefix' = '%[4]s', 'properties.transaction.timeout.ms' = '600000',
			'properties.compression.type' = 'snappy', 'properties.batch.size' = '335872', 'properties.linger.ms' = '5')`,
			declaration, connector, common, topic)
		answer, err := jvm.ask(request{
			Settings: merged(tuning, k.checkpoints(), settings{"pipeline.jars": "file://" + k.connector}),
			Setup:    []string{source, sink}, Into: "answer",
			Query: strings.ReplaceAll(forFlink(q.sql), "avg(price)", "avg(CAST(price AS DOUBLE))"), // Flink's mean of integers is an integer
		})
		return answer.Seconds, err
	})
}

// flinkColumns declares a query's columns and its key.
func (k kafkaRace) flinkColumns(ctx context.Context, q query) (string, error) {
	duck, err := k.startDuckDB(ctx, k.folder, nil)
	if err != nil {
		return "", err
	}
	defer duck.close()
	columns, err := duck.columns(q)
	var declared []string
	for _, c := range columns {
		declared = append(declared, c.name+" "+flinkTypes.Replace(c.kind))
	}
	if len(q.key) > 0 {
		declared = append(declared, "PRIMARY KEY ("+strings.Join(q.key, ", ")+") NOT ENFORCED")
	}
	return strings.Join(declared, ", "), err
}

// intoTopic gives a job a new topic, and verifies what it has committed there.
func (k kafkaRace) intoTopic(ctx context.Context, engine string, q query, job func(topic string) (float64, error)) (float64, error) {
	topic := k.broker.Topic(k.t, partitions)
	syscall.Sync() // or else this job's syncs would wait for what was written before it
	seconds, err := job(topic)
	if err == nil {
		err = k.verify(ctx, k.folder, q, jsonRows, func(w io.Writer) error {
			messages, err := k.finalRows(topic, len(q.key) > 0, w)
			k.log.Printf("%s: %s wrote %d messages in %.3f s", q.name, engine, messages, seconds)
			return err
		})
	}
	if err != nil {
		return 0, fmt.Errorf("%s: %w", engine, err)
	}
	_, err = k.broker.Admin(k.t).DeleteTopic(ctx, topic)
	return seconds, err
}

// finalRows writes a line for each of a topic's values, or for the last one of each key.
func (k kafkaRace) finalRows(topic string, upserted bool, w io.Writer) (messages int, _ error) {
	lines, latest := bufio.NewWriterSize(w, 1<<16), map[string]string{}
	k.broker.Each(k.t, topic, func(r *kgo.Record) {
		switch messages++; {
		case !upserted:
			fmt.Fprintf(lines, "%s\n", r.Value)
		case r.Value == nil:
			delete(latest, string(r.Key))
		default:
			latest[string(r.Key)] = string(r.Value)
		}
	})
	for _, value := range latest {
		fmt.Fprintln(lines, value)
	}
	return messages, lines.Flush()
}
