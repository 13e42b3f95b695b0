package streamsql

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/streamsql/streamsql/exec"
	"github.com/streamsql/streamsql/internal/engine"
	"github.com/streamsql/streamsql/internal/fileroot"
	"github.com/streamsql/streamsql/internal/function"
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

// A new aggregate, or an operator that keeps state, needs a place in some stored folder.
func TestStoredFormatsHaveEveryKindOfState(t *testing.T) {
	var scripts []byte
	for version := 7; version <= storage.FormatVersion; version++ {
		script, err := os.ReadFile(filepath.Join("testdata", "formats", fmt.Sprint(version), "checkpointed.sql"))
		if err != nil {
			t.Fatal(err)
		}
		scripts = append(append(scripts, script...), ';')
	}
	db := openTest(t, newOutside().config())
	mustExec(t, db, string(scripts)+`FLUSH`)
	for _, name := range mustQuery(t, db, `SELECT DISTINCT proname FROM pg_proc WHERE prokind = 'a'`) {
		if !bytes.Contains(scripts, []byte(" "+name+"(")) {
			t.Errorf("no stored view has the aggregate %s", name)
		}
	}
	expectRows(t, db, `SELECT name FROM streamsql.views WHERE state_rows = 0`)

	source, err := os.ReadFile(filepath.Join("exec", "dataflow_build.go"))
	if err != nil {
		t.Fatal(err)
	}
	// A cluster's own are in TestStoredCluster.
	stored := append(mustQuery(t, db, `SELECT DISTINCT kind FROM streamsql.operators`), "receive")
	kinds := regexp.MustCompile(`(?:d\.to\("(\w+)".*d\.state|joinConfig\("(\w+)")`).FindAllSubmatch(source, -1)
	for _, found := range kinds {
		if kind := string(found[1]) + string(found[2]); !slices.Contains(stored, kind) {
			t.Errorf("no stored view has the operator %s", kind)
		}
	}
	if len(kinds) < 10 {
		t.Errorf("only %d operators with state were found", len(kinds))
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
	config.Library = function.Library{"product": {product.custom}}
	return config
}

var product = AggregateFunc("product", Aggregator[int, int, int]{
	Row:    func(n int) (int, error) { return n, nil },
	Merge:  func(a, b int) int { return a * b },
	Result: func(n int) (int, error) { return n, nil },
})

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

// Since format 7, the views that wait for one write share its columns.
func TestStoredFormatWithAWriteUnderWay(t *testing.T) {
	dir := filepath.Join("testdata", "formats", "7-sharing")
	script, err := os.ReadFile(filepath.Join(dir, "script.sql"))
	if err != nil {
		t.Fatal(err)
	}
	if *writeFormat && storage.FormatVersion == 7 {
		slow := exec.DefaultTuning(1)
		slow.StepRows = 1
		d := openDurable(t, engine.Config{Tuning: slow, StatusPatience: time.Nanosecond})
		mustExec(t, d.DB, string(script))
		mustExec(t, d.DB, `CHECKPOINT`)
		crashed := d.fs.CrashClone(vfs.CrashCloneCfg{})
		expectRows(t, d.DB, `SELECT count(*) > 1 FROM streamsql.views WHERE queued_rows > 0`, "t")
		copyFolder(t, crashed, "data", vfs.Default, filepath.Join(dir, "data"))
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
