//go:build integration && linux

package postgres_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
)

func TestIntegrationSource(t *testing.T) {
	runAll(t, map[string]func(*rig){
		"types":                             followsAllTypes,
		"random changes":                    followsRandomChanges,
		"snapshot amid writes":              snapshotsAmidWrites,
		"transactions across tables":        keepsTransactionsWhole,
		"a table that joins or is reloaded": keepsLoadsLevel,
		"a table larger than memory":        keepsToTheMemoryLimit,
		"a table that is held up":           isRepairedBesideAFullSink,
		"a connection lost in a large one":  resumesWithinATransaction,
		"rejected rows":                     rejectsRows,
		"two bad rows in one transaction":   skipsWithinATransaction,
		"partitions and filters":            followsPartitionsAndFilters,
		"names":                             followsAwkwardNames,
		"the slot advances":                 advancesTheSlot,
		"the slot goes":                     dropsTheSlot,
		"the slot is lost or ahead":         reloadsWithoutTheSlot,
		"the slot takes long to make":       endsAnOutageBeforeMakingTheSlot,
		"the table is altered":              reloadsAnAlteredTable,
		"changes were left out for a while": reloadsAfterAGap,
		"keys":                              keepsKeysApart,
		"refusals":                          refusesWhatCannotBeFollowed,
		"a user with the fewest privileges": followsAsAPlainUser,
	})
}

func followsAllTypes(r *rig) {
	r.there(`ALTER DATABASE ` + r.there(`SELECT current_database()`)[0] + ` SET DateStyle = 'SQL, DMY';
		CREATE TABLE t (` + allTypes + `); INSERT INTO t VALUES ` + sampleRows)
	r.url += " options=-cDateStyle=ISO" // only for the test's own queries
	r.Run(`CREATE TABLE t WITH (THERE, table = 't')`)
	r.Has(`TABLE t`, r.rowsThere(`TABLE t`)...)
	r.there(`UPDATE t SET id = id + 10`)
	r.agrees(`TABLE t`)

	r.there(`CREATE TYPE mood AS ENUM ('ok'); CREATE DOMAIN price AS NUMERIC(6, 2); CREATE DOMAIN cost AS price;
		CREATE TABLE odd ("Id" SERIAL, part TEXT, m mood, ms mood[], p cost, ip INET, pad CHAR(3), wide NUMERIC(60, 1), twice INT GENERATED ALWAYS AS ("Id" * 2) STORED,
			PRIMARY KEY ("Id", part));
		INSERT INTO odd VALUES (DEFAULT, 'a', 'ok', '{ok}', 1.5, '10.0.0.1', 'ab', 1e45)`)
	r.Run(`CREATE TABLE odd WITH (THERE, table = 'odd')`)
	r.Has(`SELECT *, pg_typeof(ms), pg_typeof(p) FROM odd`, "(1,a,ok,{ok},1.50,10.0.0.1,\"ab \",1"+strings.Repeat("0", 45)+".0,text[],numeric)")
}

// toasted is an expression for a text that is stored apart from its row.
const toasted = `(SELECT string_agg(md5(random()::text), '') FROM generate_series(1, 200))`

func followsRandomChanges(r *rig) {
	random := rand.New(rand.NewPCG(8, 1))
	tables := []string{"plain", "whole"}
	for _, name := range tables {
		r.there(`CREATE TABLE ` + name + ` (unread INT, id INT PRIMARY KEY, n INT, a TEXT NOT NULL, b TEXT)`)
		r.Run(`CREATE TABLE ` + name + ` (id INT PRIMARY KEY, b TEXT, a TEXT NOT NULL, n INT, sum TEXT NOT NULL AS (md5(a) || n)) WITH (THERE, table = '` + name + `')`)
	}
	r.there(`ALTER TABLE whole REPLICA IDENTITY FULL`)
	for round := range 12 {
		var script []string
		for range 60 {
			id, other := random.IntN(12), random.IntN(12)
			change := []string{
				fmt.Sprintf(`INSERT INTO @ VALUES (0, %d, 0, %s, %[2]s) ON CONFLICT DO NOTHING`, id, toasted),
				fmt.Sprintf(`INSERT INTO @ VALUES (0, %d, 0, %s, NULL) ON CONFLICT DO NOTHING`, id, toasted),
				fmt.Sprintf(`UPDATE @ SET n = n + 1 WHERE id >= %d`, id),
				fmt.Sprintf(`UPDATE @ SET b = %s WHERE id = %d`, toasted, id),
				fmt.Sprintf(`UPDATE @ SET a = 'small' WHERE id = %d`, id),
				fmt.Sprintf(`UPDATE @ SET id = %d WHERE id = %d AND NOT EXISTS (SELECT FROM @ WHERE id = %[1]d)`, other, id),
				fmt.Sprintf(`DELETE FROM @ WHERE id = %d`, id),
				`COMMIT; BEGIN`,
			}[random.IntN(8)]
			if random.IntN(50) == 0 {
				change = []string{`TRUNCATE @`, `ROLLBACK; BEGIN`}[random.IntN(2)]
			}
			script = append(script, strings.ReplaceAll(change, "@", tables[random.IntN(2)]))
		}
		if r.there(`BEGIN; ` + strings.Join(script, "; ") + `; COMMIT`); round%4 == 2 {
			r.Restart()
		}
		r.Run(`FLUSH`)
		for _, name := range tables {
			r.Has(`SELECT id, n, md5(a), md5(b), sum FROM `+name, r.rowsThere(`SELECT id, n, md5(a), md5(b), md5(a) || n FROM `+name)...)
		}
	}
	r.Has(`SELECT reason FROM streamsql.rejects`)
}

// keepWriting runs a script in PostgreSQL again and again, until the result is called.
func (r *rig) keepWriting(script func(round int) string) (stop func()) {
	var writer sync.WaitGroup
	conn, done := r.connect(), make(chan struct{})
	writer.Go(func() {
		for round := 0; ; round++ {
			select {
			case <-done:
				return
			default:
			}
			if err := conn.Exec(r.t.Context(), script(round)).Close(); err != nil {
				r.t.Error(err)
				return
			}
		}
	})
	return func() { close(done); writer.Wait() }
}

func snapshotsAmidWrites(r *rig) {
	r.there(`CREATE TABLE t (id INT PRIMARY KEY, n INT); INSERT INTO t SELECT generate_series(1, 50000), 0`)
	stop := r.keepWriting(func(round int) string {
		return fmt.Sprintf(`UPDATE t SET n = n + 1 WHERE id = %d; UPDATE t SET n = n - 1 WHERE id = %d`, 1+round%1000, 50000-round%777)
	})
	r.Run(`CREATE TABLE t WITH (THERE, table = 't')`)
	r.Restart() // which may well come amid the first load
	for range 20 {
		r.Has(`SELECT count(*), sum(n) FROM t`, "(50000,0)")
	}
	stop()
	r.agrees(`SELECT id, n FROM t WHERE n <> 0`)
}

func keepsTransactionsWhole(r *rig) {
	r.there(`CREATE TABLE a (id INT PRIMARY KEY, n INT); CREATE TABLE b (LIKE a INCLUDING ALL);
		INSERT INTO a SELECT generate_series(1, 9000), 1; INSERT INTO b SELECT generate_series(1, 9000), 0`)
	for _, db := range []*rig{r, {DB: r.open(""), t: r.t, url: r.url}} {
		db.Run(`CREATE TABLE a WITH (THERE, table = 'a'); CREATE TABLE b WITH (THERE, table = 'b'); FLUSH`)
		until := db.Watch(`SELECT sum(n) FROM (TABLE a UNION ALL TABLE b) AS both_tables`)
		stop := r.keepWriting(func(round int) string {
			rows := []int{1, 3, 9000}[min(2, round%100/49)]
			if round%200 == 150 {
				return `CREATE TEMP TABLE kept ON COMMIT DROP AS TABLE a; TRUNCATE a; INSERT INTO a TABLE kept`
			}
			return fmt.Sprintf(`UPDATE a SET n = n - 1 WHERE id <= %d; UPDATE b SET n = n + 1 WHERE id <= %[1]d`, rows)
		})
		for range 3 {
			db.Gets(fmt.Sprintf(`SELECT n > %s + 150 FROM b WHERE id = 1`, r.there(`SELECT n FROM b WHERE id = 1`)[0]), "(t)")
			r.there(`SELECT pg_terminate_backend(max(active_pid)) FROM ` + ownSlots)
		}
		stop()
		r.there(`UPDATE a SET n = n + 1 WHERE id = 1`)
		if sums := until(9001); !slices.Equal(sums, []int64{9000, 9001}) {
			r.t.Errorf("the sum has been %v", sums[:min(len(sums), 20)])
		}
		r.there(`UPDATE a SET n = n - 1 WHERE id = 1`)
		db.agrees(`SELECT sum(a.n), sum(b.n) FROM a JOIN b USING (id)`)
		db.Run(`DROP TABLE a, b`)
	}
}

func resumesWithinATransaction(r *rig) {
	r.there(`CREATE TABLE t (id INT PRIMARY KEY, pad TEXT)`)
	r.Run(`CREATE TABLE t WITH (THERE, table = 't', max_rate = 20000); FLUSH`)
	until := r.Watch(`SELECT count(*) FROM t`)
	r.there(`INSERT INTO t SELECT generate_series(1, 30000), repeat('x', 1500); UPDATE t SET id = -id WHERE id % 3 = 0`)
	r.awaitThere(`count(*) > 0 FROM pg_stat_activity WHERE wait_event = 'WalSenderWriteData'`)
	r.there(`SELECT pg_terminate_backend(active_pid) FROM ` + ownSlots)
	if counts := until(30000); len(counts) != 2 {
		r.t.Errorf("the count has been %v", counts)
	}
	r.agrees(`SELECT count(*), sum(id) FROM t`)
}

func rejectsRows(r *rig) {
	r.there(`CREATE TABLE t (id INT PRIMARY KEY, n INT, big TEXT); INSERT INTO t VALUES (1, 1, ` + toasted + `), (2, 99999, 'x'), (3, 1, ` + toasted + `)`)
	r.Run(`CREATE TABLE t (id INT PRIMARY KEY, n SMALLINT, big TEXT, share INT AS (length(big) / n)) WITH (THERE, table = 't')`)
	r.Has(`SELECT id, share FROM t`, "(1,6400)", "(3,6400)")
	r.there(`UPDATE t SET n = 99999 WHERE id = 1; UPDATE t SET n = 0 WHERE id = 3; UPDATE t SET n = 1 WHERE id = 2`)
	r.Run(`FLUSH`)
	r.Has(`SELECT id FROM t`, "(2)")
	r.there(`UPDATE t SET n = 2`)
	r.Run(`FLUSH`)
	r.Has(`SELECT id FROM t`, "(2)")
	r.Has(`SELECT right(position, 6), substring(reason FROM 'out of range|by zero|not sent') FROM streamsql.rejects`,
		`("id = 2","out of range")`, `("id = 1","out of range")`, `("id = 3","by zero")`, `("id = 1","not sent")`, `("id = 3","not sent")`)
	r.Run(`ALTER TABLE t SEEK 'earliest'`)
	r.agrees(`SELECT id, n, md5(big) FROM t`)
}

func keepsKeysApart(r *rig) {
	r.there(`CREATE TABLE fine (k NUMERIC PRIMARY KEY); INSERT INTO fine VALUES (1.5000000000000), (0), (0.00000000001);
		CREATE TABLE long (k TEXT PRIMARY KEY, n INT); ALTER TABLE long ALTER k SET STORAGE EXTERNAL`)
	r.Run(`CREATE TABLE fine WITH (THERE, table = 'fine'); CREATE TABLE long WITH (THERE, table = 'long'); FLUSH`)
	r.there(`DELETE FROM fine WHERE k = 0.00000000001; INSERT INTO long VALUES (left(` + toasted + `, 2400), 1);
		UPDATE long SET n = 2; UPDATE long SET k = k || 'x'; UPDATE long SET n = 3`)
	r.agrees(`SELECT md5(k), n FROM long`)
	r.Has(`TABLE fine`, "(0.000000000)", "(1.500000000)")
	r.Has(`SELECT DISTINCT reason LIKE '%more decimals%' FROM streamsql.rejects`, "(t)")
}

func skipsWithinATransaction(r *rig) {
	r.there(`CREATE TABLE t (id INT PRIMARY KEY, n INT); INSERT INTO t VALUES (1, 1), (2, 99999), (3, 3), (4, 99999)`)
	r.Run(`CREATE TABLE t (id INT PRIMARY KEY, n SMALLINT) WITH (THERE, table = 't', on_error = 'fail')`)
	for _, first := range []int{2, 6} {
		for _, bad := range []int{first, first + 2} {
			r.Refuses(`FLUSH`, fmt.Sprint("id = ", bad))
			r.Run(`RESUME TABLE t SKIP`)
		}
		r.agrees(`SELECT * FROM t WHERE n < 100`)
		r.there(`INSERT INTO t VALUES (5, 1), (6, 99999), (7, 3), (8, 99999) ON CONFLICT DO NOTHING`)
	}
	r.Has(`SELECT count(*) FROM streamsql.rejects`, "(4)")
}

func followsPartitionsAndFilters(r *rig) {
	r.there(`CREATE TABLE t (id INT PRIMARY KEY, n INT) PARTITION BY RANGE (id);
		CREATE TABLE low PARTITION OF t FOR VALUES FROM (0) TO (10);
		CREATE TABLE high (n INT, id INT NOT NULL); ALTER TABLE t ATTACH PARTITION high FOR VALUES FROM (10) TO (99);
		INSERT INTO t VALUES (1, 1), (11, 2);
		CREATE TABLE u (id INT PRIMARY KEY, n INT, hidden TEXT); CREATE TABLE heir () INHERITS (u); INSERT INTO heir VALUES (9, 9);
		INSERT INTO u VALUES (1, 1), (5, 5); CREATE PUBLICATION "my 'own'" FOR TABLE ONLY u (id, n) WHERE (id > 3), low`)
	r.Run(`CREATE TABLE t WITH (THERE, table = 't'); CREATE TABLE u (id INT PRIMARY KEY, n INT) WITH (THERE, table = 'u', publication = 'my ''own''')`)
	r.Has(`TABLE u`, "(5,5)")
	r.there(`UPDATE t SET id = 12 WHERE id = 1; INSERT INTO t VALUES (2, 7); UPDATE t SET n = n + 1; UPDATE ONLY u SET id = 7 - id`)
	r.agrees(`TABLE t`)
	r.Has(`TABLE u`, "(6,1)")
	r.Refuses(`CREATE TABLE v WITH (THERE, table = 'u', publication = 'my ''own''')`, `leaves out column "hidden"`)
	r.Run(`DROP TABLE t, u`)
	r.hasThere(`SELECT pubname FROM pg_publication`, `("my 'own'")`)
}

func followsAwkwardNames(r *rig) {
	const table, column = `"a; 'b"."c ""d"" $1"`, `"x""); DROP TABLE --"`
	r.there(`CREATE SCHEMA "a; 'b"; CREATE TABLE ` + table + ` (` + column + ` TEXT PRIMARY KEY); INSERT INTO ` + table + ` VALUES ('old')`)
	r.Run(`CREATE TABLE t (` + column + ` TEXT PRIMARY KEY) WITH (THERE, table = '` + strings.ReplaceAll(table, "'", "''") + `'); FLUSH`)
	r.there(`INSERT INTO ` + table + ` VALUES ('new')`)
	r.Run(`FLUSH`)
	r.Has(`TABLE t`, "(new)", "(old)")
}

func followsAsAPlainUser(r *rig) {
	const create = `CREATE TABLE t WITH (connector = 'postgres', url = 'URL user=plain', table = 't'`
	r.there(`CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (1); CREATE USER plain`)
	r.Refuses(create+`)`, "ALTER ROLE plain REPLICATION")
	r.there(`ALTER ROLE plain REPLICATION`)
	r.Refuses(create+`)`, "permission denied for table t")
	r.there(`GRANT SELECT ON t TO plain`)
	r.Refuses(create+`)`, "CREATE PUBLICATION name FOR TABLE public.t")
	r.there(`CREATE PUBLICATION p FOR TABLE t; ALTER TABLE t ENABLE ROW LEVEL SECURITY`)
	r.Refuses(create+`, publication = 'p')`, "row-level security")
	r.there(`ALTER TABLE t DISABLE ROW LEVEL SECURITY`)
	r.Run(create + `, publication = 'p')`)
	r.there(`INSERT INTO t VALUES (2)`)
	r.agrees(`TABLE t`)
	if notices := r.Run(`DROP TABLE t`); notices != "" {
		r.t.Error(notices)
	}
	r.hasThere(`SELECT slot_name FROM ` + ownSlots)
}

func refusesWhatCannotBeFollowed(r *rig) {
	r.there(`CREATE TABLE orders (id INT PRIMARY KEY, code TEXT UNIQUE, n INT, g INT GENERATED ALWAYS AS (n) STORED); CREATE TABLE "Mixed" (id INT);
		CREATE VIEW v AS TABLE orders; CREATE UNLOGGED TABLE fast (id INT PRIMARY KEY); CREATE TABLE late (id INT PRIMARY KEY DEFERRABLE);
		CREATE PUBLICATION inserts FOR TABLE orders WITH (publish = 'insert')`)
	for statement, want := range map[string]string{
		`STREAM s (id INT) WITH (THERE, table = 'orders')`:                          "need a table with a primary key",
		`TABLE t WITH (THERE, table = '"Mixed"')`:                                   "need a table with a primary key",
		`TABLE t WITH (THERE, table = 'Mixed')`:                                     `Did you mean table = '"Mixed"'?`,
		`TABLE t WITH (THERE, table = 'order s')`:                                   "invalid name syntax",
		`TABLE t WITH (THERE, table = 'ordrs')`:                                     `Did you mean "orders"?`,
		`TABLE t (id INT PRIMARY KEY) WITH (THERE, table = 'v')`:                    "is no table",
		`TABLE t WITH (THERE, table = 'fast')`:                                      "SET LOGGED",
		`TABLE t WITH (THERE, table = 'late')`:                                      "not deferrable",
		`TABLE t (id INT PRIMARY KEY, cod TEXT) WITH (THERE, table = 'orders')`:     `Did you mean "code"?`,
		`TABLE t (id INT PRIMARY KEY, g INT) WITH (THERE, table = 'orders')`:        "computed column",
		`TABLE t (n INT PRIMARY KEY) WITH (THERE, table = 'orders')`:                "nothing keeps (n) unique",
		`TABLE t (code TEXT PRIMARY KEY) WITH (THERE, table = 'orders')`:            "REPLICA IDENTITY FULL",
		`TABLE t WITH (THERE, table = 'orders', publication = 'none')`:              "CREATE PUBLICATION",
		`TABLE t WITH (THERE, table = 'orders', publication = 'inserts')`:           "leaves out some of",
		`TABLE t WITH (connector = 'postgres', url = 'URL dbname=no', table = 't')`: `database "no" does not exist`,
		`TABLE t WITH (connector = 'postgres', url = 'URL sslkey=k', table = 't')`:  "tls_key",
	} {
		r.Refuses(`CREATE `+statement, want)
	}
	r.hasThere(`SELECT slot_name FROM ` + ownSlots)
	r.hasThere(`SELECT pubname FROM pg_publication`, "(inserts)")
}
