//go:build integration && linux

package postgres_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/streamsql/streamsql/internal/pgtest"
)

func advancesTheSlot(r *rig) {
	const busy = `INSERT INTO other SELECT generate_series(1, 100000); SELECT pg_current_wal_flush_lsn()`
	r.there(`CREATE TABLE t (id INT PRIMARY KEY); CREATE TABLE other (n INT)`)
	r.Run(`CREATE TABLE t WITH (THERE, table = 't'); FLUSH`)
	r.awaitThere(fmt.Sprintf(`confirmed_flush_lsn >= '%s' FROM %s`, r.there(busy)[0], ownSlots))

	r.Run(`PAUSE TABLE t`)
	r.there(`INSERT INTO t VALUES (1)`)
	r.there(busy)
	r.Restart()
	slot := r.there(`SELECT slot_name FROM ` + ownSlots)[0]
	r.Has(`SELECT partition, status, position LIKE '0/%', lag > 1e6, retained_bytes >= lag FROM streamsql.sources`, "("+slot+",paused,t,t,t)")
	r.Run(`RESUME TABLE t`)
	r.agrees(`TABLE t`)
	r.Gets(`SELECT lag < 1e6 FROM streamsql.sources`, "(t)")

	r.server.Stop() // which waits for the slot
	r.Gets(`SELECT status FROM streamsql.sources`, "(retrying)")
	r.server.Start(r.t)
	r.there(`INSERT INTO t VALUES (2)`)
	r.Gets(`TABLE t`, "(1)", "(2)")
}

func dropsTheSlot(r *rig) {
	const left = `SELECT slot_name FROM ` + ownSlots + ` UNION ALL SELECT pubname FROM pg_publication`
	const create = `CREATE TABLE t WITH (THERE, table = 't'); SELECT * FROM t;`
	r.there(`CREATE TABLE t (id INT PRIMARY KEY)`)
	for _, script := range []string{create + `DROP TABLE t`, `BEGIN;` + create + `ROLLBACK`, create + `PAUSE TABLE t; BEGIN; DROP TABLE t; COMMIT`} {
		r.Run(script)
		r.hasThere(left)
	}

	// Making the slot waits for this transaction.
	writer := r.connect()
	if err := writer.Exec(r.t.Context(), `BEGIN; INSERT INTO t VALUES (1)`).Close(); err != nil {
		r.t.Fatal(err)
	}
	r.Run(`CREATE TABLE t WITH (THERE, table = 't')`)
	r.awaitThere(`count(*) > 0 FROM ` + ownSlots)
	r.Run(`DROP TABLE t`)
	r.hasThere(left)
	writer.Close(r.t.Context())

	fleeting := r.open("")
	fleeting.Run(create)
	r.hasThere(`SELECT temporary FROM `+ownSlots, "(t)")
	fleeting.Restart()
	r.hasThere(left)

	r.Run(create)
	slot := r.there(`SELECT slot_name FROM ` + ownSlots)[0]
	r.server.Crash()
	if notice := r.Run(`DROP TABLE t`); !strings.Contains(notice, "pg_drop_replication_slot('"+slot+"')") {
		r.t.Errorf("the notice is %q", notice)
	}
}

func reloadsWithoutTheSlot(r *rig) {
	backup := r.t.TempDir()
	r.there(`CREATE TABLE t (id INT PRIMARY KEY, n INT); INSERT INTO t SELECT generate_series(1, 20000), 0`)
	r.Run(`CREATE TABLE t WITH (THERE, table = 't'); FLUSH; BACKUP TO '` + backup + `'; PAUSE TABLE t`)
	until := r.Watch(`SELECT count(*) FROM t`)
	r.awaitThere(`NOT active FROM ` + ownSlots)
	r.there(`SELECT pg_drop_replication_slot(slot_name) FROM ` + ownSlots + `; DELETE FROM t WHERE id = 7; UPDATE t SET n = 1 WHERE id = 8`)
	r.Run(`RESUME TABLE t`)
	if counts := until(19999); !slices.Equal(counts, []int64{20000, 19999}) {
		r.t.Errorf("the count has been %v", counts)
	}
	r.agrees(`SELECT sum(id), sum(n) FROM t`)

	r.Options.DataDir = backup
	r.Restart()
	r.agrees(`SELECT sum(id), sum(n) FROM t`)
}

func reloadsAnAlteredTable(r *rig) {
	r.there(`CREATE TABLE t (id INT PRIMARY KEY, n INT); INSERT INTO t VALUES (1, 1), (2, 2)`)
	r.Run(`CREATE TABLE t WITH (THERE, table = 't'); FLUSH`)
	r.there(`ALTER TABLE t ADD note TEXT DEFAULT 'old'; INSERT INTO t VALUES (3, 3, 'new')`)
	r.agrees(`SELECT id, n FROM t`)
	r.Run(`ALTER TABLE t ADD COLUMN note TEXT`)
	r.agrees(`TABLE t`)
	r.there(`ALTER TABLE t ALTER n TYPE BIGINT USING n * 100; DELETE FROM t WHERE id = 1`)
	r.agrees(`TABLE t`)

	r.there(`DROP TABLE t; CREATE TABLE t (note TEXT, id INT PRIMARY KEY, n INT); INSERT INTO t VALUES ('again', 9, 9)`)
	r.Gets(`TABLE t`, "(9,9,again)")
	r.there(`ALTER TABLE t RENAME n TO m; INSERT INTO t VALUES ('more', 10, 10)`)
	r.Refuses(`FLUSH`, `has no column "n"`)
	r.there(`ALTER TABLE t RENAME m TO n`)
	r.Run(`RESUME TABLE t`)
	r.agrees(`SELECT id, n, note FROM t`)
}

// reloadsAfterAGap has the replication lack changes for a reason that is gone by the time anyone looks.
func reloadsAfterAGap(r *rig) {
	r.there(`CREATE TABLE t (id INT PRIMARY KEY, other INT NOT NULL UNIQUE); CREATE PUBLICATION p FOR TABLE t; INSERT INTO t VALUES (1, 1)`)
	r.Run(`CREATE TABLE t WITH (THERE, table = 't', publication = 'p'); FLUSH`)
	for _, gap := range [][2]string{
		{`ALTER TABLE t REPLICA IDENTITY USING INDEX t_other_key`, `ALTER TABLE t REPLICA IDENTITY DEFAULT`},
		{`ALTER PUBLICATION p DROP TABLE t`, `ALTER PUBLICATION p ADD TABLE t`},
		{`ALTER PUBLICATION p SET (publish = 'insert')`, `ALTER PUBLICATION p SET (publish = 'insert, update, delete, truncate')`},
		{`DROP PUBLICATION p`, `CREATE PUBLICATION p FOR ALL TABLES`},
	} {
		r.Run(`PAUSE TABLE t`)
		r.there(gap[0])
		r.there(`UPDATE t SET id = id + 1`)
		r.there(gap[1])
		r.Run(`RESUME TABLE t`)
		r.agrees(`TABLE t`)
	}
}

func TestIntegrationWithoutLogicalReplication(t *testing.T) {
	r := &rig{t: t, url: pgtest.Start(t, "fsync=off")}
	r.there(`CREATE TABLE t (id INT PRIMARY KEY)`)
	r.open("").Refuses(`CREATE TABLE t WITH (THERE, table = 't')`, "ALTER SYSTEM SET wal_level = logical")
}
