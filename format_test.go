package streamsql

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/streamsql/streamsql/internal/engine"
	"github.com/streamsql/streamsql/internal/fileroot"
	"github.com/streamsql/streamsql/storage"
)

var writeFormat = flag.Bool("write-format", false, "write the data folder of a new format version under testdata/formats")

// TestStoredFormats opens a data folder of each format version, as a crash left it, and
// compares it with a database that has run the same scripts in memory.
func TestStoredFormats(t *testing.T) {
	for version := 1; version <= storage.FormatVersion; version++ {
		t.Run(fmt.Sprint(version), func(t *testing.T) {
			dir := filepath.Join("testdata", "formats", fmt.Sprint(version))
			run := func(db *DB, o *outside, script string) {
				text, err := os.ReadFile(filepath.Join(dir, script))
				if err != nil {
					t.Fatal(err)
				}
				o.produce()
				mustExec(t, db, string(text)+`; FLUSH; FLUSH`) // the second for what sinks reject during the first
			}
			fill := func(db *DB, o *outside) {
				run(db, o, "checkpointed.sql")
				mustExec(t, db, `CHECKPOINT`)
				run(db, o, "journaled.sql")
			}
			if *writeFormat && version == storage.FormatVersion {
				o := newOutside()
				d := openDurable(t, o.config())
				fill(d.DB, o)
				copyFolder(t, d.fs.CrashClone(vfs.CrashCloneCfg{}), "data", vfs.Default, filepath.Join(dir, "data"))
			}
			gotOutside, wantOutside := newOutside(), newOutside()
			gotOutside.produce()
			gotOutside.produce()
			stored := gotOutside.config()
			stored.DataDir, stored.FS = "data", vfs.NewMem()
			copyFolder(t, vfs.Default, filepath.Join(dir, "data"), stored.FS, "data")
			got, want := openTest(t, stored), openTest(t, wantOutside.config())
			fill(want, wantOutside)
			expectSameContents(t, got, want)
			if version == 3 {
				const oids = `SELECT oid, relname FROM pg_class WHERE oid >= 16384 UNION ALL SELECT oid, proname FROM pg_proc WHERE proname = 'one'`
				expectSet(t, got, oids, mustQuery(t, want, oids))
				if _, ok := got.engine.CheckPassword("reader", "third"); !ok {
					t.Error("a stored password is not taken")
				}
			}
			run(got, gotOutside, "later.sql")
			run(want, wantOutside, "later.sql")
			expectSameContents(t, got, want)
			if version == 4 {
				gotOutside.expect(t, "said", "third")
				if memos := gotOutside.log.memos; !slices.Equal(memos, []string{topicMemo, topicMemo}) {
					t.Errorf("the sources were given the memos %q", memos)
				}
			}
		})
	}
}

// outside is what the scripts of stored formats can connect to.
type outside struct {
	*broker
	log *topic
	// round counts the scripts that have had their records.
	round int64
}

func newOutside() *outside { return &outside{broker: newBroker(), log: newTopic(2)} }

func (o *outside) config() engine.Config {
	config := o.broker.config()
	config.Connectors = append(config.Connectors, o.log.connector())
	config.Clock = func() time.Time { return time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC) }
	return config
}

func (o *outside) produce() {
	o.round++
	o.log.add(0, topicRecord{at: 10 * o.round, n: 1}, topicRecord{n: -1}, topicRecord{at: 10*o.round + 1, n: 10 + o.round})
	o.log.add(1, topicRecord{at: 10*o.round + 2, n: 2})
}

// Format 1 kept the place of a new view in the queues in another way than later ones do.
func TestStoredFormatWithViewsCatchingUp(t *testing.T) {
	dir := filepath.Join("testdata", "formats", "1-busy")
	script, err := os.ReadFile(filepath.Join(dir, "script.sql"))
	if err != nil {
		t.Fatal(err)
	}
	stored := engine.Config{DataDir: "data", FS: vfs.NewMem()}
	copyFolder(t, vfs.Default, filepath.Join(dir, "data"), stored.FS, "data")
	got, want := openTest(t, stored), openTest(t, engine.Config{})
	mustExec(t, want, string(script))
	expectSameContents(t, got, want)
}

// Since format 5, a position in a file can leave some of the lines before it to be counted.
func TestStoredFormatInTheMiddleOfAFile(t *testing.T) {
	stored := engine.Config{DataDir: "data", FS: vfs.NewMem(), FileRoot: numbersWithABadOne(t)}
	copyFolder(t, vfs.Default, filepath.Join("testdata", "formats", "5-reading", "data"), stored.FS, "data")
	db := openTest(t, stored)
	mustExec(t, db, `RESUME numbers SKIP; FLUSH`)
	expectRows(t, db, `TABLE total`, "199999 19999950000")
	expectRows(t, db, `SELECT position FROM streamsql.rejects`, "numbers.json:150000")
}

// numbersWithABadOne returns a folder with a file of several chunks, in which n is the line.
func numbersWithABadOne(t *testing.T) *fileroot.Root {
	dir := t.TempDir()
	var text []byte
	for line := 1; line <= 200_000; line++ {
		text = fmt.Appendf(text, "{\"n\":%d}\n", line)
	}
	text = bytes.Replace(text, []byte(":150000}"), []byte(`:"bad"}`), 1)
	if err := os.WriteFile(filepath.Join(dir, "numbers.json"), text, 0o600); err != nil {
		t.Fatal(err)
	}
	root, err := fileroot.Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = root.Close() })
	return root
}

func copyFolder(t *testing.T, from vfs.FS, path string, to vfs.FS, target string) {
	t.Helper()
	if found, err := vfs.Clone(from, to, path, target); !found || err != nil {
		t.Fatalf("cannot copy %s: %v", path, err)
	}
}

func expectSameContents(t *testing.T, got, want *DB) {
	t.Helper()
	queries := []string{
		`SELECT name, status, watermark, late_rows, state_rows FROM streamsql.views`,
		`SELECT name, status, pending_rows FROM streamsql.sinks`,
		`SELECT name, partition, position, watermark FROM streamsql.sources`,
		`SELECT * FROM streamsql.rejects`,
		`SHOW SCHEMAS`, `SHOW USERS`, `SHOW SECRETS`, `SELECT objsubid, description FROM pg_description WHERE objoid >= 16384`,
	}
	for _, kind := range []string{"STREAMS", "TABLES", "VIEWS"} {
		for _, name := range mustQuery(t, want, `SHOW `+kind) {
			queries = append(queries, `SHOW CREATE `+name, `SELECT * FROM `+name)
		}
	}
	for _, db := range []*DB{got, want} {
		mustExec(t, db, `RESET TIME ZONE; FLUSH`)
	}
	for _, query := range queries {
		expectSet(t, got, query, mustQuery(t, want, query))
	}
}
