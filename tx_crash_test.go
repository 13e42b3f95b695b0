package streamsql

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/streamsql/streamsql/internal/engine"
)

// migration takes the database from one version to the next, in every way that a transaction can.
const migration = `BEGIN;
	INSERT INTO history VALUES (%[2]d);
	CREATE TABLE items_%[2]d (n INT PRIMARY KEY);
	INSERT INTO items_%[2]d SELECT n FROM items_%[1]d UNION ALL SELECT %[2]d;
	DROP TABLE items_%[1]d CASCADE;
	CREATE VIEW summary AS SELECT count(*) AS items, (SELECT count(*) FROM history) AS steps FROM items_%[2]d;
	ALTER TABLE version ADD COLUMN c%[2]d INT;
	UPDATE version SET n = %[2]d, c%[2]d = n;
	COMMIT`

// migrations is what one seed of TestCrashesDuringMigrations has been told.
type migrations struct {
	t      *testing.T
	r      *rand.Rand
	fs     *crashableFS
	ledger *ledger
	// known is the latest version that anybody has seen, and beats counts the other writes.
	known, beats atomic.Int64
}

func TestCrashesDuringMigrations(t *testing.T) {
	forSeeds(t, *crashSeeds/2, func(t *testing.T, r *rand.Rand) {
		m := &migrations{t: t, r: r, fs: newCrashableFS(), ledger: newLedger()}
		db := openTest(t, m.config(m.fs))
		mustExec(t, db, `BEGIN; CREATE TABLE version (n INT); INSERT INTO version VALUES (0);
			CREATE TABLE items_0 (n INT PRIMARY KEY); CREATE STREAM history (n INT); CREATE STREAM beats (n INT);
			CREATE VIEW summary AS SELECT count(*) AS items, 0 AS steps FROM items_0;
			CREATE VIEW latest AS SELECT coalesce(max(n), 0) AS n, (SELECT count(*) FROM beats) AS beats FROM history;
			CREATE SINK told FROM history WITH (connector = 'ledger'); COMMIT`)
		for range 4 {
			m.lose(db)
			db = m.runUntilFault()
		}
		m.lose(db)
		m.check(openTest(t, m.config(m.fs)))
	})
}

func (m *migrations) config(fs vfs.FS) engine.Config {
	return engine.Config{DataDir: "data", FS: fs, Connectors: m.ledger.connectors()}
}

// lose is crashRun.lose.
func (m *migrations) lose(db *DB) {
	c := &crashRun{r: m.r, fs: m.fs, ledger: m.ledger}
	c.lose(db)
	m.fs = c.fs
}

func (m *migrations) runUntilFault() *DB {
	f := newFault(1<<40, false, false)
	db := must(open(m.config(errorfs.Wrap(m.fs, f))))
	version := m.check(db)
	f.left.Store(m.r.Int64N(100))
	ctx := m.t.Context()
	var others sync.WaitGroup
	var over atomic.Bool
	others.Go(func() {
		for !over.Load() && db.Append(ctx, "beats", []any{1}) == nil {
			m.beats.Add(1)
		}
	})
	others.Go(func() {
		for i := 0; !over.Load(); i++ {
			rows, err := queryText(ctx, db, []string{`SELECT n FROM version`, `SELECT n FROM latest`}[i%2])
			if err != nil {
				return
			}
			m.learn(must(strconv.ParseInt(rows[0], 10, 64)))
		}
	})
	for ; !f.hasStruck(); version++ {
		if _, err := db.Exec(ctx, fmt.Sprintf(migration, version, version+1)); err == nil {
			m.learn(version + 1)
		} else if !f.hasStruck() {
			m.t.Error(err)
			break
		}
	}
	over.Store(true)
	others.Wait()
	return db
}

func (m *migrations) learn(version int64) {
	for known := m.known.Load(); known < version && !m.known.CompareAndSwap(known, version); {
		known = m.known.Load()
	}
}

// check returns the version of a database, which must have all of that and nothing of the next.
func (m *migrations) check(db *DB) int64 {
	t := m.t
	version := must(strconv.ParseInt(mustQuery(t, db, `SELECT n FROM version`)[0], 10, 64))
	if known := m.known.Load(); version < known {
		t.Fatalf("it is at version %d, after %d was seen", version, known)
	}
	expectRows(t, db, `SELECT relname FROM pg_class WHERE relname LIKE 'items%' AND relkind = 'r'`, fmt.Sprint("items_", version))
	expectRows(t, db, `SELECT count(*) - 1 FROM information_schema.columns WHERE table_name = 'version'`, fmt.Sprint(version))
	expectRows(t, db, fmt.Sprintf(`SELECT items, steps, n, beats >= %d FROM summary, latest`, m.beats.Load()), fmt.Sprintf("%[1]d %[1]d %[1]d t", version))
	mustExec(t, db, `FLUSH`)
	told, history := m.ledger.lines("told"), mustQuery(t, db, `TABLE history`)
	if !slices.Equal(slices.Sorted(slices.Values(told)), slices.Sorted(slices.Values(history))) {
		t.Fatalf("the sink has %q of %q", told, history)
	}
	return version
}
