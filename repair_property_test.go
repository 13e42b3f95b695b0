package streamsql

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/streamsql/streamsql/internal/engine"
)

// Each transaction adds as much to the stream as to the table, so gap is always zero.
const repairSchema = `
	CREATE STREAM s (k INT, n INT); CREATE TABLE t (k INT PRIMARY KEY, v INT);
	CREATE VIEW sums AS SELECT k, sum(n) AS total FROM s WHERE n % 2 > 0 GROUP BY k;
	CREATE VIEW copied AS SELECT k, v FROM t;
	CREATE VIEW passed AS SELECT k, n FROM s;
	CREATE VIEW joined AS SELECT * FROM sums JOIN copied USING (k);
	CREATE VIEW looked AS SELECT n, v FROM s JOIN copied FOR SYSTEM_TIME AS OF proctime() ON copied.k = s.k;
	CREATE VIEW gap AS SELECT coalesce(sum(n), 0) FROM (SELECT n FROM passed UNION ALL SELECT -v FROM copied) AS x;
	CREATE VIEW apart WITH (pipeline = 'other') AS SELECT count(*) FROM s JOIN t USING (k);
	CREATE SINK joined_out FROM joined WITH (connector = 'ledger');
	CREATE SINK sums_out FROM sums WITH (connector = 'ledger');
	CREATE SINK looked_out FROM looked WITH (connector = 'ledger');
	CREATE SINK gap_out FROM gap WITH (connector = 'ledger')`

var repairable = []string{"sums", "sums", "passed", "passed", "copied", "joined", "looked", "gap", "apart", "joined_out", "sums_out", "looked_out", "gap_out"}

// repairModel is what the objects of repairSchema have to hold.
type repairModel struct {
	stream  [][2]int
	table   map[int]int
	looked  []string
	modulus int
}

func (m *repairModel) write(t *testing.T, r *rand.Rand, db *DB) {
	k, n := r.IntN(5), 1+r.IntN(20)
	mustExec(t, db, `BEGIN; INSERT INTO s VALUES ($1, $2); INSERT INTO t VALUES ($1, $2) ON CONFLICT (k) DO UPDATE SET v = t.v + $2; COMMIT`, k, n)
	m.table[k] += n
	m.stream, m.looked = append(m.stream, [2]int{k, n}), append(m.looked, fmt.Sprint(n, m.table[k]))
}

func (m *repairModel) answers() (sums, joined []string) {
	totals := map[int]int{}
	for _, row := range m.stream {
		if row[1]%m.modulus > 0 {
			totals[row[0]] += row[1]
		}
	}
	for k, total := range totals {
		sums, joined = append(sums, fmt.Sprint(k, total)), append(joined, fmt.Sprint(k, total, m.table[k]))
	}
	return sums, joined
}

func TestRepairsOverRandomWrites(t *testing.T) {
	forSeeds(t, *seeds/2, func(t *testing.T, r *rand.Rand) {
		l, m := newLedger(), &repairModel{table: map[int]int{}, modulus: 2}
		l.refuse = func() error {
			if rows := l.rows["gap_out"]; len(rows) > 1 || len(rows) == 1 && rows["0"] != 1 {
				t.Errorf("a sink was given half of a transaction: %v", rows)
			}
			return nil
		}
		config := engine.Config{Tuning: randomTuning(r), SpillEvery: []uint64{0, 0, 3, 10}[r.IntN(4)], FS: vfs.NewMem(), Connectors: l.connectors()}
		db := &subject{}
		if r.IntN(3) == 0 {
			db.DB = openTest(t, config)
		} else {
			db.durable = openDurable(t, config)
			db.DB = db.durable.DB
		}
		mustExec(t, db.DB, repairSchema)
		subscriber := db.follow(t, `SELECT k, total FROM sums`)
		for range 3 {
			var paused []string
			for range 8 {
				for range r.IntN(5) {
					m.write(t, r, db.DB)
				}
				paused = m.repair(t, r, db.DB, paused)
				expectRows(t, db.DB, `TABLE gap`, "0")
				if r.IntN(3) == 0 {
					mustExec(t, db.DB, `FLUSH`)
					db.disturb(t, r)
				}
			}
			for _, name := range paused {
				mustExec(t, db.DB, `RESUME `+name)
				m.write(t, r, db.DB)
			}
			mustExec(t, db.DB, `FLUSH`)
			sums, joined := m.answers()
			subscriber.reach(t, sums)
			expectRows(t, db.DB, `TABLE apart`, fmt.Sprint(len(m.stream)))
			expectSet(t, db.DB, `SELECT k, total FROM sums`, sums)
			expectSet(t, db.DB, `SELECT k, total FROM sums`, l.lines("sums_out"))
			for name, want := range map[string][]string{"joined": joined, "looked": slices.Clone(m.looked)} {
				expectSet(t, db.DB, `TABLE `+name, want)
				expectSet(t, db.DB, `TABLE `+name, l.lines(name+"_out"))
			}
		}
	})
}

// repair changes one object, and returns which are paused then.
func (m *repairModel) repair(t *testing.T, r *rand.Rand, db *DB, paused []string) []string {
	switch name := repairable[r.IntN(len(repairable))]; r.IntN(7) {
	case 0:
		modulus := 2 + r.IntN(4)
		if replaceView(t, db, paused, fmt.Sprintf(`sums AS SELECT k, sum(n) AS total, max(n) FROM s WHERE n %% %d > 0 GROUP BY k`, modulus)) {
			m.modulus = modulus
		}
	case 3:
		replaceView(t, db, paused, `passed AS SELECT k, n FROM s WHERE n > 0`)
	case 1:
		mustExec(t, db, fmt.Sprintf(`ALTER VIEW sums SET (salting = '%s', batch_rows = %d)`, []string{"auto", "off"}[r.IntN(2)], 1+r.IntN(9)))
	case 2:
		if len(paused) > 0 {
			mustExec(t, db, `RESUME `+paused[0])
			return paused[1:]
		}
		mustExec(t, db, `CREATE OR REPLACE VIEW gap AS
			SELECT coalesce(sum(n), 0) FROM (SELECT -v AS n FROM copied UNION ALL SELECT n FROM passed) AS x`)
	default:
		mustExec(t, db, `PAUSE `+name)
		return append(paused, name)
	}
	return paused
}

// replaceView reports whether it has. A view that is behind may have to wait for others.
func replaceView(t *testing.T, db *DB, paused []string, definition string) bool {
	_, err := db.Exec(t.Context(), `CREATE OR REPLACE VIEW `+definition)
	if err != nil && len(paused) < 2 {
		t.Fatal(err)
	} else if err != nil {
		expectMessage(t, err, "55000", "could not catch up")
	}
	return err == nil
}
