package streamsql

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/streamsql/streamsql/internal/engine"
	"github.com/streamsql/streamsql/storage"
)

func expectMessage(t *testing.T, err error, code string, parts ...string) {
	t.Helper()
	e := expectCode(t, err, code)
	for _, part := range parts {
		if !strings.Contains(e.Message, part) {
			t.Errorf("%q does not say %q", e.Message, part)
		}
	}
}

func TestFolderOpensOnlyOnceAndOnlyIfItIsNotNewer(t *testing.T) {
	dir := t.TempDir()
	db := openTest(t, engine.Config{DataDir: dir})
	_, err := Open(t.Context(), Options{DataDir: dir})
	expectMessage(t, err, "55006", dir)
	if err := db.Close(); err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(dir, "FORMAT")
	text, err := os.ReadFile(path)
	if err == nil {
		err = os.WriteFile(path, []byte(strings.Replace(string(text), strconv.Itoa(storage.FormatVersion), "999", 1)), 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	_, err = Open(t.Context(), Options{DataDir: dir})
	expectMessage(t, err, "0A000", dir, "999")
}

func TestBackupIsConsistentWhileWritesGoOn(t *testing.T) {
	dir := t.TempDir()
	db := openTest(t, engine.Config{DataDir: filepath.Join(dir, "data")})
	mustExec(t, db, `CREATE STREAM s (n INT); CREATE VIEW v AS SELECT count(*), max(n) FROM s`)
	var (
		writer       sync.WaitGroup
		acknowledged atomic.Int64
	)
	ctx, stop := context.WithCancel(t.Context())
	writer.Go(func() {
		for db.Append(ctx, "s", []any{acknowledged.Load() + 1}) == nil {
			acknowledged.Add(1)
		}
	})
	defer writer.Wait()
	defer stop()
	for round := range int64(3) {
		eventually(t, func() bool { return acknowledged.Load() > 10*round })
		before, target := acknowledged.Load(), filepath.Join(dir, fmt.Sprint("backup", round))
		mustExec(t, db, `BACKUP TO '`+target+`'`)
		restored := openTest(t, engine.Config{DataDir: target})
		expectRows(t, restored, fmt.Sprint(`SELECT count = max, count >= `, before, ` FROM v`), "t t")
		expectRows(t, restored, `SELECT count(*), max(n) FROM s`, mustQuery(t, restored, `SELECT * FROM v`)...)
	}
	_, err := db.Exec(t.Context(), `BACKUP TO '`+filepath.Join(dir, "backup0")+`'`)
	expectMessage(t, err, "58030", "backup0")
	_, err = openTest(t, engine.Config{}).Exec(t.Context(), `BACKUP TO '`+filepath.Join(dir, "other")+`'`)
	expectMessage(t, err, "55000", "no data folder")
}

func TestCorruptionIsReportedByFileAndNeverRead(t *testing.T) {
	db := openDurable(t, engine.Config{})
	mustExec(t, db.DB, `CREATE STREAM s (n INT); CREATE VIEW v AS SELECT n, count(*) FROM s GROUP BY n;
		INSERT INTO s VALUES (1), (2); FLUSH; CHECKPOINT; INSERT INTO s VALUES (1); INSERT INTO s VALUES (2); INSERT INTO s VALUES (3)`)
	intact, reported := db.fs.CrashClone(vfs.CrashCloneCfg{}), 0
	for _, folder := range []string{"data/journal", "data/state"} {
		names, err := intact.List(folder)
		if err != nil {
			t.Fatal(err)
		}
		for _, name := range names {
			fs := intact.CrashClone(vfs.CrashCloneCfg{})
			flipByte(t, fs, folder+"/"+name, 20)
			var rows []string
			damaged, err := open(engine.Config{DataDir: "data", FS: fs})
			if err == nil {
				rows, err = queryText(t.Context(), damaged, `SELECT * FROM v ORDER BY n`)
				_ = damaged.Close() // it may meet the damage too
			}
			if got := strings.Join(rows, ","); err == nil && got != "1 2,2 2,3 1" {
				t.Errorf("with damage to %s the view has %s", name, got)
			} else if err != nil {
				expectMessage(t, err, "XX001", name)
				reported++
			}
		}
	}
	if reported < 3 {
		t.Errorf("damage was reported in only %d files", reported)
	}
}

// flipByte does nothing to a file that is too short.
func flipByte(t *testing.T, fs vfs.FS, path string, at int64) {
	file, err := fs.OpenReadWrite(path, vfs.WriteCategoryUnspecified)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	b := make([]byte, 1)
	if n, _ := file.ReadAt(b, at); n == 1 {
		if _, err := file.WriteAt([]byte{^b[0]}, at); err != nil {
			t.Fatal(err)
		}
	}
}

func isSync(op errorfs.Op) bool {
	return op.Kind == errorfs.OpFileSync || op.Kind == errorfs.OpFileSyncData
}

func TestFailedSyncAcknowledgesAndShowsNothing(t *testing.T) {
	var failing atomic.Bool
	fs := vfs.NewCrashableMem()
	db := openTest(t, engine.Config{DataDir: "data", FS: errorfs.Wrap(fs, errorfs.InjectorFunc(func(op errorfs.Op) error {
		if isSync(op) && failing.Swap(false) {
			return errorfs.ErrInjected
		}
		return nil
	}))})
	mustExec(t, db, `CREATE TABLE t (n INT PRIMARY KEY); CREATE VIEW v AS SELECT count(*) FROM t; INSERT INTO t VALUES (1)`)
	failing.Store(true)
	for _, statement := range []string{`INSERT INTO t VALUES (2)`, `INSERT INTO t VALUES (2)`, `TABLE t`, `TABLE v`, `DROP VIEW v`, `FLUSH`} {
		_, err := db.Exec(t.Context(), statement)
		expectMessage(t, err, "58030", "the database has stopped")
	}
	expectRows(t, openTest(t, engine.Config{DataDir: "data", FS: fs.CrashClone(vfs.CrashCloneCfg{})}), `TABLE v`, "1")
}

func TestWritersOfOneTableShareASync(t *testing.T) {
	const writers = 20
	var (
		syncs atomic.Int64
		gate  sync.RWMutex
	)
	db := openTest(t, engine.Config{DataDir: "data", FS: errorfs.Wrap(vfs.NewMem(), errorfs.InjectorFunc(func(op errorfs.Op) error {
		if isSync(op) && strings.Contains(op.Path, "journal") {
			gate.RLock()
			defer gate.RUnlock()
			syncs.Add(1)
		}
		return nil
	}))})
	mustExec(t, db, `CREATE TABLE t (n INT PRIMARY KEY); INSERT INTO t VALUES (-1)`)
	gate.Lock()
	syncs.Store(0)
	var running sync.WaitGroup
	for n := range writers {
		running.Go(func() {
			if err := db.Append(t.Context(), "t", []any{n}); err != nil {
				t.Error(err)
			}
		})
	}
	time.Sleep(500 * time.Millisecond) // with less, some would only come later
	gate.Unlock()
	if running.Wait(); syncs.Load() > writers/2 {
		t.Errorf("%d writes took %d syncs", writers, syncs.Load())
	}
}

// shrinkingDisk is a file system whose free space a test sets.
type shrinkingDisk struct {
	vfs.FS
	free atomic.Uint64
}

func (d *shrinkingDisk) GetDiskUsage(string) (vfs.DiskUsage, error) {
	return vfs.DiskUsage{AvailBytes: d.free.Load(), TotalBytes: 1 << 40}, nil
}

func TestLackOfDiskPausesInput(t *testing.T) {
	disk, paused := &shrinkingDisk{FS: vfs.NewMem()}, make(chan bool, 2)
	disk.free.Store(1 << 40)
	db := openTest(t, engine.Config{DataDir: "data", FS: disk, MinFreeDisk: 1 << 30, OnPause: func(is bool) { paused <- is }})
	mustExec(t, db, `CREATE TABLE t (n INT); CREATE TABLE spare (n INT); INSERT INTO t VALUES (1), (2)`)
	if disk.free.Store(1 << 29); !<-paused {
		t.Fatal("input has not paused")
	}
	written := make(chan error)
	go func() { written <- db.Append(t.Context(), "t", []any{3}) }()
	result := mustExec(t, db, `
		CREATE STREAM s (id TEXT) WITH (connector = 'file', path = 'testdata/logic/people.csv');
		CREATE VIEW v AS SELECT count(*) FROM s; DROP TABLE spare; DELETE FROM t WHERE n = 1; TABLE v`)
	if len(result.Notices) != 1 || !strings.Contains(result.Notices[0], "too little disk") {
		t.Errorf("the notices are %q", result.Notices)
	}
	expectRows(t, db, `TABLE t`, "2")
	expectRows(t, db, `SELECT rows_in, waiting_for FROM streamsql.views`, "0 free disk space")
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := db.Exec(ctx, `FLUSH`); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("FLUSH gave %v", err)
	}

	disk.free.Store(1 << 40)
	if err := <-written; err != nil || <-paused {
		t.Fatalf("input has not resumed: %v", err)
	}
	expectRows(t, db, `TABLE t`, "2", "3")
	expectRows(t, db, `TABLE v`, "4")
}
