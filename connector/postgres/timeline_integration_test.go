//go:build integration && linux

package postgres_test

import (
	"fmt"
	"slices"
)

func keepsLoadsLevel(r *rig) {
	const total = `SELECT sum(n) FROM (TABLE a UNION ALL TABLE b) AS both_tables`
	r.there(`CREATE TABLE a (id INT PRIMARY KEY, n INT); CREATE TABLE b (LIKE a INCLUDING ALL);
		INSERT INTO a VALUES (1, 0); INSERT INTO b SELECT generate_series(1, 20000), 0`)
	r.Run(`CREATE TABLE a WITH (THERE, table = 'a'); FLUSH`)
	stop := r.keepWriting(func(int) string { return `UPDATE a SET n = n - 1; UPDATE b SET n = n + 1 WHERE id = 1` })
	for range 4 {
		r.Run(`DROP TABLE IF EXISTS b; CREATE TABLE b WITH (THERE, table = 'b')`)
		r.Has(total, "(0)")
	}
	until := r.Watch(total)
	r.Run(`ALTER TABLE b SEEK 'earliest'; FLUSH`)
	stop()
	r.there(`INSERT INTO a VALUES (2, 1000000000)`)
	if sums := until(1e9); !slices.Equal(sums, []int64{0, 1e9}) {
		r.t.Errorf("the sum has been %v", sums[:min(len(sums), 20)])
	}
}

// keepsToTheMemoryLimit has a table that is larger. Only a first load may delete its rows, which it does in parts.
func keepsToTheMemoryLimit(r *rig) {
	r.there(`CREATE TABLE t (id INT PRIMARY KEY, pad TEXT); INSERT INTO t SELECT generate_series(1, 40000), repeat('x', 1500)`)
	r.Options.MemoryLimit = 16 << 20
	r.Restart()
	r.Run(`CREATE TABLE t WITH (THERE, table = 't', max_rate = 10000); CREATE VIEW n AS SELECT count(*) FROM t`)
	r.Gets(`SELECT rows_in > 12000 FROM streamsql.views`, "(t)")
	r.there(`SELECT pg_terminate_backend(active_pid) FROM ` + ownSlots + `; DELETE FROM t WHERE id > 12000 AND id % 100 > 0`)
	r.Gets(`TABLE n`, "(12280)")
	r.agrees(`SELECT count(*), sum(id) FROM t`)

	r.there(`TRUNCATE t`)
	r.Refuses(`FLUSH`, "truncates or loads again has to fit in memory")
	r.Options.MemoryLimit = 256 << 20
	r.Restart()
	r.Run(`RESUME TABLE t`)
	r.agrees(`SELECT count(*) FROM t`)
}

// isRepairedBesideAFullSink stops a table while the commit of another waits for room.
func isRepairedBesideAFullSink(r *rig) {
	r.there(`CREATE TABLE a (id INT PRIMARY KEY, pad TEXT); CREATE TABLE b (LIKE a INCLUDING ALL); CREATE TABLE copy (LIKE a INCLUDING ALL)`)
	r.Options.MemoryLimit = 64 << 20
	r.Restart()
	r.Run(`CREATE TABLE a WITH (THERE, table = 'a'); CREATE TABLE b WITH (THERE, table = 'b');
		CREATE SINK out FROM a WITH (THERE, table = 'copy', outbox_size = '128KiB'); FLUSH; PAUSE TABLE b`)
	if err := r.connect().Exec(r.t.Context(), `BEGIN; LOCK copy`).Close(); err != nil {
		r.t.Fatal(err)
	}
	for i := range 40 {
		r.there(fmt.Sprintf(`INSERT INTO a SELECT %d + generate_series(1, 1000), repeat('x', 1500)`, 1000*i))
	}
	r.awaitThere(`count(*) > 0 FROM pg_stat_activity WHERE wait_event = 'WalSenderWriteData'`)
	for range 3 {
		r.Run(`RESUME TABLE b`)
		r.awaitThere(`bool_and(active) FROM ` + ownSlots)
		r.Run(`PAUSE TABLE b`)
	}
	if notices := r.Run(`RESUME TABLE b; DROP TABLE b; DROP SINK out`); notices != "" {
		r.t.Error(notices)
	}
	r.agrees(`SELECT count(*) FROM a`)
}
