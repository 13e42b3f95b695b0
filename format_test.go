package streamsql

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/streamsql/streamsql/internal/engine"
	"github.com/streamsql/streamsql/storage"
)

var writeFormat = flag.Bool("write-format", false, "write the data folder of a new format version under testdata/formats")

// TestStoredFormats opens a data folder of each format version, as a crash left it, and
// compares it with a database that has run the same scripts in memory.
func TestStoredFormats(t *testing.T) {
	config := engine.Config{Clock: func() time.Time { return time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC) }}
	for version := 1; version <= storage.FormatVersion; version++ {
		t.Run(fmt.Sprint(version), func(t *testing.T) {
			dir := filepath.Join("testdata", "formats", fmt.Sprint(version))
			run := func(db *DB, script string) {
				text, err := os.ReadFile(filepath.Join(dir, script))
				if err != nil {
					t.Fatal(err)
				}
				mustExec(t, db, string(text)+`; FLUSH`)
			}
			fill := func(db *DB) {
				run(db, "checkpointed.sql")
				mustExec(t, db, `CHECKPOINT`)
				run(db, "journaled.sql")
			}
			if *writeFormat && version == storage.FormatVersion {
				d := openDurable(t, config)
				fill(d.DB)
				copyFolder(t, d.fs.CrashClone(vfs.CrashCloneCfg{}), "data", vfs.Default, filepath.Join(dir, "data"))
			}
			stored := config
			stored.DataDir, stored.FS = "data", vfs.NewMem()
			copyFolder(t, vfs.Default, filepath.Join(dir, "data"), stored.FS, "data")
			got, want := openTest(t, stored), openTest(t, config)
			fill(want)
			expectSameContents(t, got, want)
			if version == 3 {
				const oids = `SELECT oid, relname FROM pg_class WHERE oid >= 16384 UNION ALL SELECT oid, proname FROM pg_proc WHERE proname = 'one'`
				expectSet(t, got, oids, mustQuery(t, want, oids))
				if _, ok := got.engine.CheckPassword("reader", "third"); !ok {
					t.Error("a stored password is not taken")
				}
			}
			run(got, "later.sql")
			run(want, "later.sql")
			expectSameContents(t, got, want)
		})
	}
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
