package storage

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// damageable returns a closed folder with two checkpoints, and two segments after them.
func damageable(t *testing.T) *vfs.MemFS {
	mem := vfs.NewCrashableMem()
	f := mustOpen(t, mem, "data")
	commit(t, f, blocks(Space{Object: 1}, 0, 50, 20))
	commit(t, f, blocks(Space{Object: 1}, 50, 100, 20))
	j := f.Journal()
	check(t, j.Sync(j.Append([]byte("a"))))
	j.Cut()
	check(t, j.Sync(j.Append([]byte("b"))))
	check(t, j.Sync(j.Append([]byte("c"))))
	check(t, f.Close())
	return mem
}

func clone(mem *vfs.MemFS) *vfs.MemFS {
	return mem.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: 100, RNG: seeded(0)})
}

// readAll fails the test if a damageable folder gives wrong data without an error.
func readAll(t *testing.T, fsys vfs.FS, damage string) error {
	f, err := Open("data", Options{FS: fsys})
	if err != nil {
		return err
	}
	defer f.Close()
	n, err := countKeys(f.Snapshot(), Space{Object: 1})
	if err != nil {
		return err
	}
	if records := replay(t, f); n != 100 || string(f.Manifest()) != "manifest" || !slices.Equal(records, []string{"3:a", "5:b", "6:c"}) {
		t.Fatalf("%s went unnoticed: %d keys, records %q", damage, n, records)
	}
	return nil
}

func TestFlippedByte(t *testing.T) {
	mem := damageable(t)
	all := files(t, mem, "data", formatName)
	maps.Copy(all, files(t, mem, "data/state", ""))
	maps.Copy(all, files(t, mem, "data/journal", ""))
	for name, size := range all {
		for offset := int64(0); offset < size; offset += 1 + size/40 {
			fsys := clone(mem)
			edit(t, fsys, name, func(b []byte) []byte { b[offset] ^= 0x40; return b })
			err := readAll(t, fsys, name)
			if err == nil {
				continue // nothing depends on that byte
			}
			if !isCorruption(err) || !strings.Contains(err.Error(), name) {
				t.Errorf("%s at %d: %v", name, offset, err)
			}
		}
	}
}

func TestMissingFile(t *testing.T) {
	mem := damageable(t)
	names := []string{"data/FORMAT", "data/state", "data/journal", segmentPath(mem, "data/journal", 3)}
	for _, part := range []string{tableSuffix, "marker"} {
		names = slices.AppendSeq(names, maps.Keys(files(t, mem, "data/state", part)))
	}
	for _, name := range names {
		fsys := clone(mem)
		check(t, fsys.RemoveAll(name))
		if err := readAll(t, fsys, name); !isCorruption(err) {
			t.Errorf("without %s: %v", name, err)
		}
	}
}

func isCorruption(err error) bool {
	_, ok := errors.AsType[*CorruptionError](err)
	return ok
}

func TestShortManifestLosesNoTable(t *testing.T) {
	mem := damageable(t)
	tables := files(t, mem, "data/state", tableSuffix)
	for name := range files(t, mem, "data/state", "MANIFEST") {
		edit(t, mem, name, func(b []byte) []byte { return b[:max(0, len(b)-5)] })
	}
	if err := readAll(t, mem, "a short MANIFEST"); !isCorruption(err) {
		t.Fatal(err)
	}
	if left := files(t, mem, "data/state", tableSuffix); !maps.Equal(left, tables) {
		t.Fatalf("of %v, %v are left", tables, left)
	}
}

func TestCompactionOfDamagedTableStopsTheFolder(t *testing.T) {
	mem, space := vfs.NewMem(), Space{Object: 1}
	f := mustOpen(t, mem, "data")
	commit(t, f, blocks(space, 0, 1000, 100))
	check(t, f.Close())
	var damaged string
	for damaged = range files(t, mem, "data/state", tableSuffix) {
		edit(t, mem, damaged, func(b []byte) []byte { b[len(b)/2]++; return b })
	}
	f = mustOpen(t, mem, "data")
	var err error
	for range 2 * maxSmallSublevels {
		err = f.Commit(Checkpoint{Sections: []Section{blocks(space, 999, 1000, 1)}, Cut: f.Journal().Cut()})
	}
	if c, ok := errors.AsType[*CorruptionError](err); !ok || c.File != damaged {
		t.Fatal(err)
	}
}
