package streamsql

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/internal/engine"
)

// openLogTable returns a database that can read a topic with the keys from 1 to some number.
func openLogTable(t *testing.T, keys int64) (*durable, *topic) {
	log := newTopic(2)
	for n := range keys {
		log.add(int(n%2), topicRecord{at: 1, n: n + 1})
	}
	return openDurable(t, engine.Config{Connectors: []connector.Connector{log.connector()}}), log
}

const createLogTable = `CREATE TABLE t (at TIMESTAMPTZ, n BIGINT PRIMARY KEY) WITH (connector = 'topic'`

func TestLogTableIsReadAfterItsFirstLoad(t *testing.T) {
	db, log := openLogTable(t, 3000)
	mustExec(t, db.DB, createLogTable+`, max_rate = 20000)`)
	expectRows(t, db.DB, `SELECT count(*) FROM t`, "3000")
	log.add(0, slices.Repeat([]topicRecord{{at: 2, n: 1}}, 2000)...)
	log.add(0, topicRecord{at: 3, n: 1})
	mustExec(t, db.DB, `FLUSH`)
	expectRows(t, db.DB, `SELECT extract(epoch FROM at)::int FROM t WHERE n = 1`, "3")

	log.change(func() { log.down = true })
	db.restart()
	expectRows(t, db.DB, `SELECT count(*) FROM t`, "3000")
	expectState(t, db.DB, `FLUSH`, "58030", `table "t" cannot be loaded: the topic is down`)
	mustExec(t, db.DB, `PAUSE t; FLUSH; RESUME t`)
	log.change(func() { log.down = false })
	log.add(1, topicRecord{at: 1, n: 0})
	mustExec(t, db.DB, `FLUSH`)
	expectRows(t, db.DB, `SELECT count(*) FROM t`, "3001")
}

// Readers get the rows from before a write while it is being synced, unless they wait for it.
func TestLogTablesFirstLoadIsOverOnceItIsSynced(t *testing.T) {
	const syncTime = 40 * time.Millisecond
	slowDisk := errorfs.Wrap(vfs.NewMem(), errorfs.InjectorFunc(func(op errorfs.Op) error {
		if isSync(op) && strings.HasSuffix(op.Path, ".journal") {
			time.Sleep(syncTime)
		}
		return nil
	}))
	for _, query := range []string{`SELECT count(*) FROM t`, `TABLE v`} {
		log := newTopic(1)
		log.add(0, topicRecord{at: 1, n: 1})
		db := openTest(t, engine.Config{DataDir: query, FS: slowDisk, Connectors: []connector.Connector{log.connector()}})
		mustExec(t, db, createLogTable+`); CREATE VIEW v AS SELECT count(*) FROM t`)
		time.Sleep(syncTime / 2)
		expectRows(t, db, query, "1")
	}
}

func TestLogTablesFirstLoadOutlastsACrash(t *testing.T) {
	const join = `CREATE VIEW v AS SELECT t.n FROM s LEFT JOIN t FOR SYSTEM_TIME AS OF proctime() ON s.n = t.n`
	db, log := openLogTable(t, 3000)
	mustExec(t, db.DB, `CREATE STREAM s (n BIGINT); INSERT INTO s VALUES (2999), (3000);`+createLogTable+`, max_rate = 1)`)
	log.change(func() { log.down = true })
	db.crash(rand.New(rand.NewPCG(1, 1)))
	expectState(t, db.DB, `SELECT count(*) FROM t`, "58030", "the topic is down")
	expectState(t, db.DB, join, "58030", `table "t" cannot be loaded: the topic is down`)
	mustExec(t, db.DB, `PAUSE t`)
	expectState(t, db.DB, join, "55000", "has not finished its first load")
	expectRows(t, db.DB, `SELECT count(*) < 3000 FROM t`, "t")
	log.change(func() { log.down = false })
	mustExec(t, db.DB, `ALTER TABLE t SET (max_rate = 20000); RESUME t;`+join)
	expectRows(t, db.DB, `SELECT * FROM v ORDER BY 1`, "2999", "3000")
}

func TestLogTableStoresAndAcknowledgesAPositionWithoutRows(t *testing.T) {
	db, log := openLogTable(t, 2)
	isTold := func(offset int64) bool {
		log.mu.Lock()
		defer log.mu.Unlock()
		return log.acknowledged["0"] == topicPosition(offset)
	}
	mustExec(t, db.DB, createLogTable+`)`)
	mustExec(t, db.DB, `FLUSH; CHECKPOINT`)
	eventually(t, func() bool { return isTold(2) })
	log.add(0)
	mustExec(t, db.DB, `FLUSH`)
	log.expire()
	db.crash(rand.New(rand.NewPCG(1, 1)))
	log.add(0)
	mustExec(t, db.DB, `FLUSH`)
	if db.restart(); !isTold(4) {
		t.Error("a clean close has not told the last position")
	}
}

func TestLogTableIsRepairedInPlace(t *testing.T) {
	db, log := openLogTable(t, 2)
	mustExec(t, db.DB, createLogTable+`, on_error = 'fail'); CREATE VIEW v AS SELECT sum(n) FROM t; FLUSH`)
	log.add(0, topicRecord{n: -1}, topicRecord{n: 10})
	expectState(t, db.DB, `FLUSH`, "22P04", "it is garbled")
	db.restart()
	mustExec(t, db.DB, `RESUME t SKIP; FLUSH; PAUSE t`)
	expectRows(t, db.DB, `SELECT * FROM v`, "13")

	log.add(0, topicRecord{n: 100})
	log.expire()
	log.add(0, topicRecord{n: 1000})
	mustExec(t, db.DB, `RESUME t`)
	expectState(t, db.DB, `FLUSH`, "58030", "are gone")
	mustExec(t, db.DB, `ALTER TABLE t SEEK 'earliest'`)
	mustExec(t, db.DB, `FLUSH`)
	expectRows(t, db.DB, `SELECT * FROM v`, "1013")
	db.crash(rand.New(rand.NewPCG(1, 1)))
	mustExec(t, db.DB, `FLUSH`)
	expectRows(t, db.DB, `SELECT * FROM v`, "1013")
}
