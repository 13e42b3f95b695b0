package kafka_test

import (
	"context"
	"database/sql"
	"encoding/binary"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"

	"github.com/streamsql/streamsql"
	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/connector/kafka"
	"github.com/streamsql/streamsql/internal/kafkatest"
	"github.com/streamsql/streamsql/internal/registrytest"
)

// tableRig is a database with a folder, and a topic of two partitions. In its statements,
// TOPIC stands for the options that name that.
type tableRig struct {
	*testing.T
	kafkatest.Cluster
	topic, folder string
	db            *streamsql.DB
}

func newTableRig(t *testing.T) *tableRig {
	t.Parallel()
	r := &tableRig{T: t, folder: t.TempDir()}
	_, r.Brokers = kafkatest.Fake(t)
	r.topic = r.Topic(t, 2)
	r.open()
	t.Cleanup(func() { r.must(r.db.Close()) })
	return r
}

func (r *tableRig) must(err error) {
	if r.Helper(); err != nil {
		r.Fatal(err)
	}
}

func (r *tableRig) open() {
	var err error
	r.db, err = streamsql.Open(r.Context(), streamsql.Options{DataDir: r.folder, Connectors: []connector.Connector{kafka.Connector()}})
	r.must(err)
}

func (r *tableRig) restart() {
	r.must(r.db.Close())
	r.open()
}

func (r *tableRig) try(statements string) error {
	options := fmt.Sprintf("connector = 'kafka', brokers = '%s', topic = '%s'", r.Brokers, r.topic)
	_, err := r.db.Exec(r.Context(), strings.ReplaceAll(statements, "TOPIC", options))
	return err
}

func (r *tableRig) run(statements string) {
	r.Helper()
	r.must(r.try(statements))
}

func (r *tableRig) refuses(statement, text string) {
	r.Helper()
	if err := r.try(statement); err == nil || !strings.Contains(err.Error(), text) {
		r.Fatalf("%s\ngot:  %v\nwant: %s", statement, err, text)
	}
}

// has compares the rows of a query, each as the text of a record, in any order.
func (r *tableRig) has(query string, want ...string) {
	r.Helper()
	reader := sql.OpenDB(r.db.DriverConnector())
	defer reader.Close()
	var got string
	r.must(reader.QueryRowContext(r.Context(), `SELECT coalesce(string_agg(q::text, ' ' ORDER BY q::text), '') FROM (`+query+`) AS q`).Scan(&got))
	if slices.Sort(want); got != strings.Join(want, " ") {
		r.Fatalf("%s\ngot:  %s\nwant: %s", query, got, strings.Join(want, " "))
	}
}

// keyed returns a message for the partition of its key, or with no value a tombstone.
func keyed(key int, value string) *kgo.Record {
	record := &kgo.Record{Partition: int32(key % 2), Key: []byte(strconv.Itoa(key))}
	if value != "" {
		record.Value = []byte(value)
	}
	return record
}

func (r *tableRig) send(records ...*kgo.Record) { r.Produce(r.T, r.topic, records...) }

func TestTableHasTheLastValueOfEachKey(t *testing.T) {
	r, random, model := newTableRig(t), rand.New(rand.NewPCG(6, 6)), map[int]string{}
	for round := range 8 {
		var records []*kgo.Record
		for range 1 + random.IntN(300) {
			switch key, n := random.IntN(40), random.IntN(4); {
			case n == 0:
				delete(model, key)
				records = append(records, keyed(key, ""))
			case random.IntN(10) == 0: // it is rejected, and the row stays
				records = append(records, keyed(key, fmt.Sprintf(`{"id": %d}`, key)))
			default:
				model[key] = fmt.Sprintf("(%d,%d,?,%d)", key, n, 6/n)
				records = append(records, keyed(key, fmt.Sprintf(`{"id": %d, "n": %d}`, key, n)))
			}
		}
		if r.send(records...); round == 0 {
			r.run(`CREATE TABLE t (id INT PRIMARY KEY, n INT NOT NULL, note TEXT DEFAULT '?', share AS 6 / coalesce(n, 0)) WITH (TOPIC);
				CREATE VIEW v AS SELECT count(*) AS n FROM t`)
		} else {
			if round%3 == 0 {
				r.restart()
			}
			r.run(`FLUSH`)
		}
		r.has(`SELECT * FROM t`, slices.Collect(maps.Values(model))...)
		r.has(`SELECT * FROM v`, fmt.Sprintf("(%d)", len(model)))
	}
	r.has(`SELECT count(*) FROM streamsql.rejects WHERE length(record) = 0 OR record IS NULL`, "(0)")
}

func TestRecordsThatChangeNothingReachNoView(t *testing.T) {
	r := newTableRig(t)
	r.send(keyed(1, `{"op": "r", "after": {"id": 1, "n": 5}}`), keyed(2, `{"op": "c", "after": {"id": 2, "n": 6}}`))
	r.run(`CREATE TABLE t (id INT PRIMARY KEY, n INT NOT NULL) WITH (TOPIC, envelope = 'debezium'); CREATE VIEW v AS SELECT sum(n) FROM t; FLUSH`)
	r.send(
		keyed(1, `{"op": "u", "after": {"id": 1, "n": 5, "other": true}}`),
		keyed(3, `{"op": "d", "before": {"id": 3}}`), keyed(3, ""), &kgo.Record{Key: []byte("no number")},
	)
	r.run(`FLUSH`)
	r.has(`SELECT rows_in FROM streamsql.views`, "(2)")
	r.send(keyed(2, `{"op": "d", "before": {"id": 2, "n": "not needed"}}`), keyed(2, ""))
	r.run(`FLUSH`)
	r.has(`SELECT * FROM v`, "(5)")
	r.has(`SELECT reason FROM streamsql.rejects`)
}

func TestTableFollowsItsTopicThroughRepairs(t *testing.T) {
	r := newTableRig(t)
	row := func(key int) *kgo.Record { return keyed(key, fmt.Sprintf(`{"id": %d}`, key)) }
	r.send(row(1), row(2))
	r.run(`CREATE TABLE t (id INT PRIMARY KEY) WITH (TOPIC, start = 'latest', group_id = 'tables');
		CREATE TABLE once (id INT PRIMARY KEY) WITH (TOPIC, stop = 'latest')`)
	r.has(`SELECT * FROM t`)
	r.send(row(3))
	r.restart()
	r.run(`ALTER TABLE t SET (brokers = '` + r.Brokers + "," + r.Brokers + `', timestamp_format = 'epoch_millis'); FLUSH`)
	r.has(`SELECT * FROM t`, "(3)")
	r.has(`SELECT * FROM once`, "(1)", "(2)")
	r.refuses(`ALTER TABLE once SEEK 'earliest'`, "read to its end")
	r.refuses(`ALTER TABLE t SET (topic = '`+r.Topic(t, 2)+`')`, `option "topic" cannot be changed`)

	r.run(`PAUSE t`)
	r.send(row(4), row(6))
	var removed kadm.Offsets
	removed.AddOffset(r.topic, 0, 2, -1)
	_, err := r.Admin(t).DeleteRecords(t.Context(), removed)
	r.must(err)
	r.refuses(`RESUME t; FLUSH`, "offsets 1 to 1 of partition 0")
	r.run(`ALTER TABLE t SEEK 'earliest'; FLUSH`)
	r.has(`SELECT * FROM t`, "(1)", "(3)", "(6)")
	r.run(`CHECKPOINT`)
	admin := r.Admin(t)
	kafkatest.Eventually(t, "the group's offsets", func(ctx context.Context) error {
		offsets, err := admin.FetchOffsets(ctx, "tables")
		if own := offsets[r.topic]; err == nil && (own[0].At != 3 || own[1].At != 2) {
			return fmt.Errorf("they are %v", own)
		}
		return err
	})
}

func TestInferredTableFollowsItsSchema(t *testing.T) {
	r, registry := newTableRig(t), registrytest.Start(t)
	const fields = `{"name": "userId", "type": "int"},
		{"name": "homeAddress", "type": {"type": "record", "name": "A", "fields": [{"name": "zipCode", "type": "int"}]}}`
	register := func(fields string) int {
		return registry.Add(r.topic+"-value", sr.TypeAvro, `{"type": "record", "name": "User", "fields": [`+fields+`]}`)
	}
	avro := func(id int, numbers ...int) *kgo.Record {
		value := binary.BigEndian.AppendUint32([]byte{0}, uint32(id))
		for _, n := range numbers {
			value = binary.AppendVarint(value, int64(n))
		}
		return keyed(numbers[0], string(value))
	}
	first, options := register(fields), `TOPIC, format = 'avro', schema_registry = '`+registry.URL()+`'`
	r.send(avro(first, 1, 100), avro(first, 2, 200), keyed(2, ""))

	asked := registry.Requests()
	r.refuses(`CREATE STREAM s WITH (`+options+`, schema_registry_pasword = 'x')`, `unknown option "schema_registry_pasword"`)
	if registry.Requests() != asked {
		t.Error("the registry was asked despite an unknown option")
	}
	r.refuses(`CREATE STREAM s WITH (TOPIC, format = 'csv')`, "cannot be inferred from format 'csv'")
	r.refuses(`CREATE STREAM s WITH (TOPIC)`, "no JSON object was found")
	r.run(`CREATE STREAM offsets (n BIGINT METADATA FROM 'offset') WITH (TOPIC)`)
	r.run(`CREATE TABLE t (part INT METADATA FROM 'partition', PRIMARY KEY (userId)) WITH (` + options + `)`)
	r.has(`SELECT userId, homeAddress.zipCode, part FROM t`, "(1,100,1)")

	second := register(fields + `, {"name": "loyaltyPoints", "type": "int", "default": 7}`)
	r.run(`ALTER TABLE t ADD COLUMN loyaltyPoints INT`)
	r.restart()
	r.send(avro(second, 3, 300, 9), avro(first, 4, 400))
	r.run(`FLUSH`)
	r.has(`SELECT userId, loyaltyPoints FROM t`, "(1,)", "(3,9)", "(4,7)")
}
