package streamsql

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/internal/engine"
	"github.com/streamsql/streamsql/internal/fileroot"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/storage"
)

var connectedFixture = filepath.Join("testdata", "formats", "6-connected")

// Format 6 has idempotency keys, commits in doubt, a file sink's staged rows, and positions in
// compressed, Parquet and followed files.
func TestStoredFormatOfConnectors(t *testing.T) {
	if *writeFormat && storage.FormatVersion == 6 {
		writeConnectedFixture(t)
	}
	files, w := filepath.Join(t.TempDir(), "files"), &witness{tries: map[uint64][][]string{}}
	copyFolder(t, vfs.Default, filepath.Join(connectedFixture, "files"), vfs.Default, files)
	stored := connectedConfig(t, files, w)
	stored.DataDir, stored.FS = "data", vfs.NewMem()
	copyFolder(t, vfs.Default, filepath.Join(connectedFixture, "data"), stored.FS, "data")
	writeFile(t, files, "log.jsonl", numberLines(1, 2, 4))
	db := openTest(t, stored)
	for _, n := range []int{1, 2, 3} {
		if repeated := pushNumber(t, db, n); repeated != (n < 3) {
			t.Errorf("the push of %d is taken for a repeat: %v", n, repeated)
		}
	}
	mustExec(t, db, `RESUME packed SKIP; RESUME columnar SKIP; FLUSH; DROP SINK staged`)
	expectRows(t, db, `SELECT * FROM of_packed, of_columnar, of_followed`, "7 7 7")
	expectSet(t, db, `SELECT n FROM 'out'`, []string{"1", "2", "3"})
	w.locked(func() {
		if first := fmt.Sprint(w.tries[slices.Min(slices.Collect(maps.Keys(w.tries)))]); first != "[[1 1]]" {
			t.Errorf("the commit in doubt comes as %s", first)
		}
	})
}

func writeConnectedFixture(t *testing.T) {
	files, w := t.TempDir(), &witness{tries: map[uint64][][]string{}}
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, err := packer.Write(numberLines(1, 2, 99999, 4))
	script, unread := os.ReadFile(filepath.Join(connectedFixture, "script.sql"))
	if err := errors.Join(err, packer.Close(), unread); err != nil {
		t.Fatal(err)
	}
	writeFile(t, files, "numbers.json.gz", packed.Bytes())
	writeFile(t, files, "log.jsonl", numberLines(1, 2))
	d := openDurable(t, connectedConfig(t, files, w))
	mustExec(t, d.DB, `CREATE STREAM once (n INT) WITH (connector = 'file', path = 'numbers.json.gz');
		CREATE SINK converted FROM once WITH (connector = 'file', path = 'parquet', format = 'parquet'); FLUSH; DROP STREAM once CASCADE`)
	mustExec(t, d.DB, string(script))
	awaitRows(t, d.DB, `TABLE of_followed`, "3")
	awaitRows(t, d.DB, `SELECT count(*) FROM streamsql.views WHERE status = 'failed'`, "2")
	eventually(t, func() (begun bool) {
		w.locked(func() { w.down = len(w.tries) > 0; begun = w.down }) // after the commit of its empty start
		return begun
	})
	pushNumber(t, d.DB, 1)
	awaitRows(t, d.DB, `SELECT status FROM streamsql.sinks WHERE name = 'doubtful'`, "retrying")
	mustExec(t, d.DB, `CHECKPOINT`)
	pushNumber(t, d.DB, 2)
	awaitRows(t, d.DB, `SELECT rows_out, pending_rows FROM streamsql.sinks WHERE name = 'staged'`, "2 0")
	copyFolder(t, d.fs.CrashClone(vfs.CrashCloneCfg{}), "data", vfs.Default, filepath.Join(connectedFixture, "data"))
	copyFolder(t, vfs.Default, files, vfs.Default, filepath.Join(connectedFixture, "files"))
}

func connectedConfig(t *testing.T, files string, w *witness) engine.Config {
	root, err := fileroot.Open(files)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = root.Close() })
	config := newOutside().config() // for its clock, by which the keys stay young
	config.FileRoot, config.Connectors = root, []connector.Connector{{Name: "witness", NewSink: w.newSink}}
	return config
}

func numberLines(numbers ...int) (text []byte) {
	for _, n := range numbers {
		text = fmt.Appendf(text, "{\"n\":%d}\n", n)
	}
	return text
}

func writeFile(t *testing.T, folder, name string, data []byte) {
	if err := os.WriteFile(filepath.Join(folder, name), data, 0o600); err != nil {
		t.Fatal(err)
	}
}

// pushNumber uses the number as its key too.
func pushNumber(t *testing.T, db *DB, n int) (repeated bool) {
	t.Helper()
	answer, err := db.session.Push(t.Context(), engine.Push{
		Name: sql.Name{Name: "pushed"}, Kind: sql.StreamObject, Body: strings.NewReader(string(numberLines(n))), Key: fmt.Sprint(n),
	})
	if err != nil {
		t.Fatal(err)
	}
	return answer.Repeated
}
