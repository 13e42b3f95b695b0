package streamsql

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/connector/kafka"
	"github.com/streamsql/streamsql/internal/engine"
	"github.com/streamsql/streamsql/internal/wire"
)

// crash claims a task's journal, as a node does that wakes too late. The task then has to drop what
// it is doing, wherever that is, and recover.
func (c *testCluster) crash(task int) {
	c.Kafka.Produce(c.t, "streamsql.test.journal", &kgo.Record{Partition: int32(task), Value: wire.AppendInt(nil, 1)})
}

// upset sometimes crashes a task, or moves some.
func (c *testCluster) upset(r *rand.Rand) {
	if choice := r.IntN(6); choice < 3 {
		c.crash(r.IntN(c.Config.Tasks))
	} else if choice == 3 {
		c.disturb(r)
	}
}

// alone returns a single node that can read the cluster's topics.
func (c *testCluster) alone() *DB {
	return openTest(c.t, engine.Config{Connectors: []connector.Connector{kafka.Connector()}})
}

// settle is FLUSH, again for as long as a task stops in the middle of it.
func (c *testCluster) settle() {
	c.t.Helper()
	for try := 0; ; try++ {
		if _, err := c.on(0).Exec(c.t.Context(), "FLUSH"); err == nil {
			return
		} else if c.t.Log(err); try == 10 {
			c.t.Fatal(err)
		}
	}
}

// insist runs statements that may be repeated, again for as long as a task's restart leaves their outcome unknown.
func (c *testCluster) insist(statements string) {
	c.t.Helper()
	for try := 0; ; try++ {
		_, err := c.on(0).Exec(c.t.Context(), statements)
		if err == nil {
			return
		}
		if e, ok := errors.AsType[*Error](err); !ok || e.Code != "08007" || try == 10 {
			c.t.Fatalf("%s: %v", statements, err)
		}
	}
}

// values returns those of a topic's records, sorted.
func (c *testCluster) values(topic string) (values []string) {
	for _, record := range c.Kafka.Consume(c.t, topic) {
		values = append(values, string(record.Value))
	}
	return slices.Sorted(slices.Values(values))
}

// latest returns the values that a compaction would leave of a topic, sorted.
func (c *testCluster) latest(topic string) []string {
	byKey := map[string]string{}
	for _, record := range c.Kafka.Consume(c.t, topic) {
		if byKey[string(record.Key)] = string(record.Value); record.Value == nil {
			delete(byKey, string(record.Key))
		}
	}
	return slices.Sorted(maps.Values(byKey))
}

func expectSame(t *testing.T, what string, got, want []string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Fatalf("%s\ngot:\n%.3000s\nwant:\n%.3000s", what, strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

var distinctInWindows = []string{
	`SELECT window_end AS ts, k, (count(DISTINCT n) + sum(n))::int AS n FROM TUMBLE($A, ts, $T) GROUP BY window_start, window_end, k`,
	`SELECT window_start AS ts, 1 AS k, (count(DISTINCT n) + count(DISTINCT k))::int AS n FROM TUMBLE($A, ts, $T) GROUP BY window_start`,
	`SELECT window_end AS ts, k, count(DISTINCT n)::int AS n FROM HOP($A, ts, INTERVAL '2 seconds', 2 * $T) GROUP BY window_start, window_end, k`,
	`SELECT window_end AS ts, k, count(DISTINCT n)::int AS n FROM HOP($A, ts, INTERVAL '2 seconds', 2 * $T) WHERE n < extract(second FROM window_end) GROUP BY window_end, k`,
}

// TestClusterLateRows checks that a cluster drops the very rows as late that one node does, and
// that its sinks have each result once, while its tasks crash.
func TestClusterLateRows(t *testing.T) {
	t.Parallel()
	eachCluster(t, func(t *testing.T, r *rand.Rand, c *testCluster) {
		reference, partitions := c.alone(), 1+r.IntN(5)
		both := func(statement string) {
			t.Log(statement + ";")
			mustExec(t, reference, statement)
			mustExec(t, c.on(0), statement)
		}
		for _, name := range []string{"s", "u"} {
			both(`CREATE STREAM ` + name + ` (ts TIMESTAMP, k INT, n INT, WATERMARK FOR ts AS ts - INTERVAL '3 seconds')
				WITH (idle_timeout = '1 hour', ` + c.topic(name, partitions) + `)`)
		}
		const views = 5
		query := func() string {
			return strings.NewReplacer("$A", "s", "$B", choose(r, "s", "u"), "$T", fmt.Sprintf("INTERVAL '%d seconds'", 2+r.IntN(4))).
				Replace(choose(r, choose(r, timeOperators, timeOperators, distinctInWindows)...))
		}
		for i := range views {
			options := choose(r, "", "", "WITH (allowed_lateness = '4 seconds')", "WITH (emit = 'updates')")
			both(fmt.Sprintf(`CREATE VIEW v%d %s AS %s`, i, options, query()))
		}
		both(`CREATE VIEW results AS ` + query())
		mustExec(t, c.on(0), `CREATE SINK out FROM results WITH (`+c.topic("out", 2)+`)`)
		mustExec(t, reference, `CREATE SINK out FROM results WITH (`+c.topic("wanted", 2)+`)`)
		row := func(seconds int) string {
			return fmt.Sprintf(`{"ts": "%s", "k": %d, "n": %d}`, timeText(seconds), r.IntN(3), r.IntN(9))
		}
		for now := 0; now < 90; now += r.IntN(5) {
			rows := make([]string, 1+r.IntN(16))
			for i := range rows {
				rows[i] = row(now + r.IntN(10))
			}
			c.produce(choose(r, "s", "u"), r.IntN(partitions), rows...)
			c.upset(r)
		}
		for partition := range partitions {
			c.produce("s", partition, row(1000))
			c.produce("u", partition, row(1000))
		}
		mustExec(t, reference, `FLUSH`)
		c.settle()
		for i := range views {
			query := fmt.Sprint(`SELECT * FROM v`, i)
			c.expect(c.onAny(r), query, mustQuery(t, reference, query))
		}
		expectSame(t, "the sink", c.values("out"), c.values("wanted"))
	})
}

// TestClusterChangingSinks checks the order of each key's changes, for rows that move between tasks.
func TestClusterChangingSinks(t *testing.T) {
	t.Parallel()
	eachCluster(t, func(t *testing.T, r *rand.Rand, c *testCluster) {
		const sums = `(SELECT k, sum(n)::int % 5 AS n FROM s GROUP BY k)`
		queries := []string{
			`SELECT k, count(DISTINCT n) AS n, max(length(pad)) AS longest, min(md5(pad)) FROM s GROUP BY k`,
			`SELECT n AS k, count(*) AS n, max(k) FROM ` + sums + ` a GROUP BY n`,
			`SELECT a.k, b.n FROM ` + sums + ` a LEFT JOIN ` + sums + ` b ON a.n = b.k`,
			`SELECT k, n FROM ` + sums + ` a QUALIFY row_number() OVER (PARTITION BY n ORDER BY k) <= 2`,
			`SELECT k, n, md5(pad) FROM (SELECT * FROM s QUALIFY row_number() OVER (PARTITION BY k ORDER BY length(pad) DESC, n, pad) = 1) a`,
			`SELECT k, rank() OVER (ORDER BY n) AS n FROM ` + sums + ` a`,
			`SELECT k, n FROM ` + sums + ` a WHERE n > (SELECT avg(n) FROM ` + sums + ` b)`,
		}
		reference := c.alone()
		stream := `CREATE STREAM s (k INT, n INT, pad TEXT) WITH (` + c.topic("s", 3) + `)`
		mustExec(t, reference, stream)
		mustExec(t, c.on(0), stream)
		r.Shuffle(len(queries), func(i, j int) { queries[i], queries[j] = queries[j], queries[i] })
		for i, query := range queries[:3] {
			// Repeated, the longest values take several records of an exchange.
			query = strings.Replace(query, "FROM s QUALIFY", "FROM (SELECT k, n, repeat(pad, 9) AS pad FROM s) s QUALIFY", 1)
			const sink = `CREATE SINK out%d AS %s WITH (envelope = 'upsert', key = 'k', %s)`
			t.Log(query)
			mustExec(t, c.on(0), fmt.Sprintf(sink, i, query, c.topic(fmt.Sprint("out", i), 2)))
			mustExec(t, reference, fmt.Sprintf(sink, i, query, c.topic(fmt.Sprint("wanted", i), 2)))
		}
		for range 30 {
			rows := make([]string, 1+r.IntN(8))
			for i := range rows {
				row, _ := json.Marshal(map[string]any{"k": r.IntN(12), "n": r.IntN(9), "pad": strings.Repeat("x", r.IntN(choose(r, 9, 9, 9, 300_000)))})
				rows[i] = string(row)
			}
			c.produce("s", r.IntN(3), rows...)
			c.upset(r)
		}
		mustExec(t, reference, `FLUSH`)
		c.settle()
		for i, query := range queries[:3] {
			expectSame(t, query, c.latest(fmt.Sprint("out", i)), c.latest(fmt.Sprint("wanted", i)))
		}
	})
}

// TestClusterReplaysChanceAndOrder checks what a replay could do otherwise: random values, the clock,
// and the order of a partition's rows.
func TestClusterReplaysChanceAndOrder(t *testing.T) {
	t.Parallel()
	eachCluster(t, func(t *testing.T, r *rand.Rand, c *testCluster) {
		const keys, rounds = 6, 20
		mustExec(t, c.on(0), `CREATE STREAM s (k INT, n INT) WITH (`+c.topic("s", 3)+`);
			CREATE VIEW drawn AS SELECT gen_random_uuid() AS id, now() AS at FROM s;
			CREATE VIEW twice AS SELECT count(*) FROM drawn a JOIN drawn b USING (id, at);
			CREATE VIEW timed AS SELECT count(*) AS n FROM TUMBLE(s, proctime(), INTERVAL '500 milliseconds') GROUP BY window_end, k;
			CREATE VIEW lasting WITH (state_ttl = '1 hour') AS SELECT k, count(DISTINCT n) AS n FROM s GROUP BY k;
			CREATE VIEW latest AS SELECT k, n FROM s QUALIFY row_number() OVER (PARTITION BY k ORDER BY proctime() DESC) = 1;
			CREATE SINK out WITH (`+c.topic("out", 2)+`) AS SELECT a.id FROM drawn a JOIN drawn b USING (id)`)
		for round := range rounds {
			for partition := range 3 {
				row := func(k, n int) string { return fmt.Sprintf(`{"k": %d, "n": %d}`, k, n) }
				c.produce("s", partition, row(partition, -1), row(partition+3, -1), row(partition, round), row(partition+3, round))
			}
			c.upset(r)
		}
		c.settle()
		rows := fmt.Sprint(2 * keys * rounds)
		c.expect(c.on(0), `SELECT * FROM twice`, []string{rows})
		c.expect(c.on(0), `SELECT n, count(*) FROM lasting GROUP BY n`, []string{fmt.Sprint(rounds+1, keys)})
		c.expect(c.on(0), `SELECT n, count(*) FROM latest GROUP BY n`, []string{fmt.Sprint(rounds-1, keys)})
		c.reach(`SELECT sum(n) FROM timed`, rows)
		c.expect(c.on(0), `SELECT '{"id":"' || id || '"}' FROM drawn`, c.values("out"))
	})
}

// TestClusterEndsOnce has tasks crash around the end of a stream.
func TestClusterEndsOnce(t *testing.T) {
	t.Parallel()
	eachCluster(t, func(t *testing.T, r *rand.Rand, c *testCluster) {
		const keys = 40
		options, want := c.topic("s", 3), make([]string, keys)
		for k := range keys {
			c.produce("s", r.IntN(3), fmt.Sprintf(`{"k": %d}`, k), fmt.Sprintf(`{"k": %d}`, k))
			want[k] = fmt.Sprintf(`{"k":%d,"n":2}`, k)
		}
		mustExec(t, c.on(0), fmt.Sprintf(`CREATE STREAM s (k INT) WITH (stop = 'latest', max_rate = 200, %s);
			CREATE SINK out WITH (%s) AS SELECT k, count(*) AS n FROM s GROUP BY k`, options, c.topic("out", 2)))
		for range 12 {
			c.upset(r)
			c.Kafka.Ends(t, "out")
		}
		c.settle()
		expectSame(t, "the sink", c.latest("out"), slices.Sorted(slices.Values(want)))
	})
}
