package streamsql

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/streamsql/streamsql/internal/engine"
)

// TestClusterRandomViews is TestRandomViews for topics and tables, while tasks move.
func TestClusterRandomViews(t *testing.T) {
	t.Parallel()
	eachCluster(t, func(t *testing.T, r *rand.Rand, c *testCluster) {
		const tables = `CREATE TABLE t (a INT PRIMARY KEY, b INT, c INT); CREATE TABLE u (a INT, b INT, c INT); CREATE STREAM s (a INT, b INT, c INT);`
		reference, partitions := openTest(t, engine.Config{}), map[string]int{"k": 1 + r.IntN(5), "l": 3}
		mustExec(t, reference, tables+`CREATE STREAM k (a INT, b INT, c INT); CREATE STREAM l (a INT, b INT, c INT)`)
		mustExec(t, c.onAny(r), tables)
		for name, n := range partitions {
			mustExec(t, c.on(0), `CREATE STREAM `+name+` (a INT, b INT, c INT) WITH (`+c.topic(name, n)+`)`)
		}
		maker, with := queryMaker{Rand: r, relations: []string{"t", "u", "s", "k", "k", "l"}, names: new(int)}, "WITH nothing AS (SELECT 1)"
		answer := func(view string) []string { return mustQuery(t, reference, with+" SELECT * FROM "+view) }
		var views, queries []string
		for round := range 8 {
			if len(views) < 4 && (round == 0 || r.IntN(2) == 0) {
				name, query := fmt.Sprint("v", len(views)), maker.query(r.IntN(3))
				t.Logf("CREATE VIEW %s AS %s;", name, query)
				mustExec(t, c.onAny(r), "CREATE VIEW "+name+" AS "+query)
				views, queries, with = append(views, name), append(queries, query), with+", "+name+" AS ("+query+")"
				if len(answer(name)) < 30 && len(views) < 3 {
					maker.relations = append(maker.relations, name)
				}
			}
			var changes *follower
			last := views[len(views)-1]
			if round < 2 { // its copy would not be whole after a task has moved
				changes = follow(t, c.onAny(r), choose(r, "SELECT * FROM "+last, queries[len(views)-1]))
			}
			for range 1 + r.IntN(3) {
				writes, topic := randomTransaction(r), choose(r, "k", "l")
				value := func() string { return choose(r, "null", "1", "1", "2", "2", "3", "4") }
				row := []any{value(), value(), value()}
				insert := `INSERT INTO ` + topic + fmt.Sprintf(` VALUES (%s, %s, %s)`, row...)
				t.Log(writes + "; " + insert + ";")
				mustExec(t, reference, writes+"; "+insert)
				mustExec(t, c.on(0), writes)
				c.produce(topic, r.IntN(partitions[topic]), fmt.Sprintf(`{"a": %s, "b": %s, "c": %s}`, row...))
			}
			if changes != nil {
				changes.reach(t, answer(last))
				changes.sub.Close()
			} else {
				c.disturb(r)
			}
			for _, view := range views {
				c.expect(c.onAny(r), "SELECT * FROM "+view, answer(view))
			}
		}
	})
}

// TestClusterTimeOperators is TestStackedTimeOperators for topics, while tasks move. No row is late.
func TestClusterTimeOperators(t *testing.T) {
	t.Parallel()
	eachCluster(t, func(t *testing.T, r *rand.Rand, c *testCluster) {
		const columns = ` (ts TIMESTAMP, k INT, n INT, WATERMARK FOR ts AS ts - INTERVAL '8 seconds')`
		reference, relations, partitions := openTest(t, engine.Config{}), []string{"s", "u"}, 1+r.IntN(5)
		for _, name := range relations {
			mustExec(t, reference, `CREATE STREAM `+name+columns)
			mustExec(t, c.onAny(r), `CREATE STREAM `+name+columns+` WITH (idle_timeout = '1 hour', `+c.topic(name, partitions)+`)`)
		}
		create := func(name, query string) {
			t.Logf("CREATE VIEW %s AS %s;", name, query)
			mustExec(t, reference, `CREATE VIEW `+name+` AS `+query)
			mustExec(t, c.onAny(r), `CREATE VIEW `+name+` AS `+query)
		}
		var with []string
		for i := range 3 {
			name, query := fmt.Sprint("v", i), strings.NewReplacer(
				"$A", relations[len(relations)-1], "$B", choose(r, relations...), "$T", fmt.Sprintf("INTERVAL '%d seconds'", 2+r.IntN(4)),
			).Replace(choose(r, timeOperators...))
			with, relations = append(with, name+" AS ("+query+")"), append(relations, name)
			create(name, query)
		}
		create("whole", "WITH "+strings.Join(with, ", ")+" SELECT * FROM v2")
		write := func(stream string, partition, seconds int) {
			row := []any{timeText(seconds), r.IntN(3), r.IntN(9)}
			mustExec(t, reference, `INSERT INTO `+stream+fmt.Sprintf(` VALUES ('%s', %d, %d)`, row...))
			c.produce(stream, partition, fmt.Sprintf(`{"ts": "%s", "k": %d, "n": %d}`, row...))
		}
		for now := 0; now < 60; now += r.IntN(12) {
			for range 1 + r.IntN(8) {
				write(choose(r, "s", "u"), r.IntN(partitions), now+r.IntN(8))
			}
			c.disturb(r)
		}
		for partition := range partitions {
			write("s", partition, 1000)
			write("u", partition, 1000)
		}
		for _, view := range slices.Concat(relations[2:], []string{"whole"}) {
			c.expect(c.onAny(r), `SELECT * FROM `+view, mustQuery(t, reference, `SELECT * FROM `+view))
		}
	})
}
