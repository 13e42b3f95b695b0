package storage

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
)

func TestLock(t *testing.T) {
	const variable = "STORAGE_TEST_LOCKED_FOLDER"
	expectLocked := func(dir string) {
		if _, err := Open(dir, Options{}); !errors.Is(err, ErrLocked) || !strings.Contains(err.Error(), dir) {
			t.Fatalf("opening %s: %v", dir, err)
		}
	}
	if dir := os.Getenv(variable); dir != "" {
		expectLocked(dir)
		return
	}
	dir := filepath.Join(t.TempDir(), "data")
	f := mustOpen(t, nil, dir)
	expectLocked(dir)
	if link := dir + "-link"; os.Symlink(dir, link) == nil {
		expectLocked(link)
	}
	child := exec.Command(os.Args[0], "-test.run=^TestLock$")
	child.Env = append(os.Environ(), variable+"="+dir)
	if out, err := child.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	if free, total, ok := f.FreeDisk(); !ok || free > total {
		t.Fatalf("FreeDisk: %d of %d, %t", free, total, ok)
	}
	check(t, f.Close())
	mustOpen(t, nil, dir)
}

func TestNewerFormatIsLeftAlone(t *testing.T) {
	mem := vfs.NewMem()
	check(t, makeDir(mem, "data"))
	check(t, writeFile(mem, "data/FORMAT", fmt.Appendf(nil, formatLine, FormatVersion+1)))
	before := mem.String()
	_, err := Open("data", Options{FS: mem})
	if v, ok := errors.AsType[*VersionError](err); !ok || *v != (VersionError{FormatVersion + 1, FormatVersion, "data"}) || mem.String() != before {
		t.Fatalf("%v\n%s", err, mem)
	}
}

func TestForeignFilesAreKept(t *testing.T) {
	mem := vfs.NewMem()
	for _, dir := range []string{"data", "data/state", "data/journal"} {
		check(t, makeDir(mem, dir))
		check(t, writeFile(mem, dir+"/notes", nil))
		f := mustOpen(t, mem, "data")
		commit(t, f)
		check(t, f.Close())
		_, err := mem.Stat(dir + "/notes")
		check(t, err)
	}
}

func TestTemporary(t *testing.T) {
	parent := t.TempDir()
	t.Setenv("TMPDIR", parent)
	t.Setenv("TMP", parent)
	abandoned, beingCreated := filepath.Join(parent, temporaryPrefix+"a"), filepath.Join(parent, temporaryPrefix+"b")
	check(t, os.MkdirAll(filepath.Join(abandoned, stateName), dirMode))
	check(t, os.Mkdir(beingCreated, dirMode))
	first, err := OpenTemporary(Options{})
	check(t, err)
	second, err := OpenTemporary(Options{})
	check(t, err)
	commit(t, first, blocks(Space{Object: 1}, 0, 10, 10))
	if n, err := countKeys(first.Snapshot(), Space{Object: 1}); n != 10 || err != nil || first.Journal() != nil {
		t.Fatalf("%d keys, %v", n, err)
	}
	check(t, errors.Join(first.Close(), second.Close()))
	left := files(t, vfs.Default, parent, "")
	if _, ok := left[beingCreated]; !ok || len(left) != 1 {
		t.Fatalf("left: %v", left)
	}
}

func TestBackupBesideCommits(t *testing.T) {
	mem, space := vfs.NewMem(), Space{Object: 1}
	f := mustOpen(t, mem, "data")
	commit(t, f, blocks(space, 0, 1, 10))
	check(t, f.Close())
	f = mustOpen(t, mem, "data")
	check(t, f.Backup("backup0"))
	var wg sync.WaitGroup
	wg.Go(func() {
		for i := 1; i < 10; i++ {
			if err := f.Backup(fmt.Sprint("backup", i)); err != nil {
				t.Error(err)
			}
		}
	})
	for i := 1; i < 30; i++ {
		commit(t, f, blocks(space, i, i+1, 10))
	}
	wg.Wait()
	for i := range 10 {
		b := mustOpen(t, mem, fmt.Sprint("backup", i))
		// Each checkpoint added one key, and used one number.
		if n, err := countKeys(b.Snapshot(), space); err != nil || n == 0 || uint64(n) != b.Journal().Last() || replay(t, b) != nil {
			t.Fatalf("backup %d has %d keys at record %d, %v", i, n, b.Journal().Last(), err)
		}
	}
	for _, target := range []string{"backup0", "data", "data/inside", "/data/state/inside", ""} {
		if f.Backup(target) == nil {
			t.Errorf("backed up to %q", target)
		}
	}
	check(t, f.Err())
}

func TestCloseDuringReads(t *testing.T) {
	f, space := mustOpen(t, vfs.NewMem(), "data"), Space{Object: 1}
	commit(t, f, blocks(space, 0, 1000, 10))
	var started, done sync.WaitGroup
	for range 4 {
		s := f.Snapshot()
		started.Add(1)
		done.Go(func() {
			defer s.Release()
			_, err := countKeys(s, space)
			for started.Done(); err == nil; {
				err = s.Get(space, 1000, number, func(int, []byte) {})
			}
			if !errors.Is(err, ErrClosed) {
				t.Error(err)
			}
		})
	}
	started.Wait()
	check(t, f.Close())
	done.Wait()
	_, scanErr := countKeys(f.Snapshot(), space)
	for _, err := range []error{scanErr, f.Err(), f.Commit(Checkpoint{}), f.Backup("backup")} {
		if !errors.Is(err, ErrClosed) {
			t.Error(err)
		}
	}
}

func TestMalformedCheckpoints(t *testing.T) {
	space := Space{Object: 1}
	empty := section(space, func(Writer) {})
	for want, c := range map[string]Checkpoint{
		"object 0":      {Dropped: []uint64{0}},
		"twice":         {Sections: []Section{empty, empty}},
		"{1 0} twice":   {Sections: []Section{empty}, Dropped: []uint64{1}},
		"cannot sync":   {Cut: 1},
		"do not ascend": {Sections: []Section{section(space, func(w Writer) { w.Delete(nil); w.Delete(nil) })}},
		"both":          {Sections: []Section{section(space, func(w Writer) { w.Delete(nil); w.Add([]byte{0}, 1) })}},
	} {
		if err := mustOpen(t, vfs.NewMem(), "data").Commit(c); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
