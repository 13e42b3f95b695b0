package storage

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
)

// history is what a run has attempted, and what it has been promised.
type history struct {
	models    []model // by checkpoint, whose manifest is its index; 0 is none
	cuts      []uint64
	committed int
	records   map[uint64][]byte
	synced    uint64
}

func newHistory() *history {
	return &history{models: []model{nil}, cuts: []uint64{0}, records: map[uint64][]byte{}}
}

// recover checks a folder just opened, and forgets the attempts that it has lost.
func (h *history) recover(t *testing.T, f *Folder) error {
	t.Helper()
	found, _ := strconv.Atoi(string(f.Manifest()))
	if found < h.committed {
		t.Fatalf("found checkpoint %d, but %d was committed", found, h.committed)
	}
	h.models, h.cuts, h.committed = h.models[:found+1], h.cuts[:found+1], found
	seen := map[uint64]bool{}
	err := f.Journal().Replay(func(seq uint64, record []byte) error {
		if want, ok := h.records[seq]; !ok || !bytes.Equal(record, want) || seq <= h.cuts[found] {
			t.Fatalf("record %d should not be replayed as it is", seq)
		}
		seen[seq] = true
		return nil
	})
	if err != nil {
		return err
	}
	last := f.Journal().Last()
	if last < h.synced {
		t.Fatalf("the journal ends at %d, but %d was synced", last, h.synced)
	}
	h.synced = last // what has been replayed may be built on
	for seq := range h.records {
		if seq > last {
			delete(h.records, seq)
		} else if seq > h.cuts[found] && !seen[seq] {
			t.Fatalf("record %d is lost", seq)
		}
	}
	return nil
}

// run works on a folder until it fails, or until after the disk has crashed.
func (h *history) run(rng *rand.Rand, f *Folder, crashed func() bool) error {
	j := f.Journal()
	appendSome := func() {
		for range rng.IntN(3) {
			record := noise(rng, rng.IntN(1<<rng.IntN(15)))
			h.records[j.Append(record[:len(record)/2], record[len(record)/2:])] = record
		}
	}
	for range 12 {
		if appendSome(); rng.IntN(2) == 0 {
			if err := j.Sync(j.Last()); err != nil || crashed() {
				return err
			}
			h.synced = j.Last()
			continue
		}
		c, m := h.models[h.committed].next(rng, 0)
		c.Cut, c.Manifest = j.Cut(), []byte(strconv.Itoa(len(h.models)))
		h.models, h.cuts = append(h.models, m), append(h.cuts, c.Cut)
		appendSome()
		if err := f.Commit(c); err != nil || crashed() {
			return err
		}
		h.committed++
	}
	return nil
}

// faultyDisk crashes or fails at its nth operation.
type faultyDisk struct {
	*errorfs.FS
	mem   *vfs.MemFS
	mu    sync.Mutex
	n     int
	clone atomic.Pointer[vfs.MemFS]
}

func newFaultyDisk(mem *vfs.MemFS, n int, fault func(*faultyDisk) error) *faultyDisk {
	d := &faultyDisk{mem: mem, n: n}
	d.FS = errorfs.Wrap(mem, errorfs.InjectorFunc(func(errorfs.Op) error {
		d.mu.Lock()
		defer d.mu.Unlock()
		if d.n--; d.n == 0 {
			return fault(d)
		}
		return nil
	}))
	return d
}

func (d *faultyDisk) crashed() bool { return d.clone.Load() != nil }

func crashConfig(rng *rand.Rand) vfs.CrashCloneCfg {
	return vfs.CrashCloneCfg{UnsyncedDataPercent: 25 * rng.IntN(5), RNG: seeded(rng.Int())}
}

func noSpace(*faultyDisk) error { return syscall.ENOSPC }

func TestCrashesAndErrors(t *testing.T) {
	for seed := range 60 {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			rng, mem, h := seeded(seed), vfs.NewCrashableMem(), newHistory()
			for range 6 {
				config, fault := crashConfig(rng), noSpace
				if rng.IntN(2) == 0 {
					fault = func(d *faultyDisk) error { d.clone.Store(d.mem.CrashClone(config)); return nil }
				}
				disk := newFaultyDisk(mem, 1+rng.IntN(100<<rng.IntN(3)), fault)
				f, err := Open("a/b/data", Options{FS: disk})
				if err == nil {
					// What Open found after the crash says nothing of the clone.
					if !disk.crashed() {
						if err = h.recover(t, f); err == nil {
							err = h.run(rng, f, disk.crashed)
						}
					}
					f.Close()
				}
				if isCorruption(err) || err != nil && !errors.Is(err, syscall.ENOSPC) {
					t.Fatal(err)
				}
				if disk.crashed() {
					mem = disk.clone.Load()
				} else if rng.IntN(2) == 0 {
					mem = mem.CrashClone(config)
				}
			}
			f := mustOpen(t, mem, "a/b/data")
			check(t, h.recover(t, f))
			h.models[h.committed].verify(t, rng, f.Snapshot())
			if left := files(t, mem, f.guard.dir, stagedPrefix); len(left) > 0 {
				t.Fatalf("left over: %v", left)
			}
		})
	}
}

func TestInterruptedBackup(t *testing.T) {
	space := Space{Object: 1}
	for n := 1; ; n++ {
		rng, mem := seeded(n), vfs.NewCrashableMem()
		config := crashConfig(rng)
		disk := newFaultyDisk(mem, 0, func(d *faultyDisk) error {
			d.clone.Store(mem.CrashClone(config))
			return syscall.ENOSPC
		})
		f := mustOpen(t, disk, "data")
		commit(t, f, blocks(space, 0, 10, 10))
		disk.mu.Lock()
		disk.n = n
		disk.mu.Unlock()
		err := f.Backup("backup")
		finished := !disk.crashed()
		f.Close()

		verify := func(fsys *vfs.MemFS, whole bool) {
			names, _ := fsys.List("backup")
			if !whole && (len(names) == 0 || len(names) == 1 && names[0] == lockName) {
				return // not begun
			}
			b, err := Open("backup", Options{FS: fsys})
			if isCorruption(err) && !whole {
				return
			}
			check(t, err)
			defer b.Close()
			if keys, err := countKeys(b.Snapshot(), space); keys != 10 || err != nil {
				t.Fatalf("operation %d: the backup has %d keys, %v", n, keys, err)
			}
		}
		verify(mem.CrashClone(vfs.CrashCloneCfg{}), err == nil)
		if finished {
			check(t, err)
			return
		}
		verify(disk.clone.Load(), false)
	}
}

func TestFailureStopsWritesButNotReads(t *testing.T) {
	space := Space{Object: 1}
	for _, failing := range []string{segmentSuffix, "MANIFEST", stagedPrefix, "section"} {
		t.Run(failing, func(t *testing.T) {
			var armed atomic.Bool
			mem := vfs.NewMem()
			f := mustOpen(t, errorfs.Wrap(mem, errorfs.InjectorFunc(func(op errorfs.Op) error {
				if (op.Kind == errorfs.OpFileSync || op.Kind == errorfs.OpFileSyncData) &&
					bytes.Contains([]byte(op.Path), []byte(failing)) && armed.Swap(false) {
					return syscall.ENOSPC
				}
				return nil
			})), "data")
			j := f.Journal()
			commit(t, f, blocks(space, 0, 10, 10))
			synced := j.Last()
			armed.Store(true)
			sections := []Section{blocks(space, 10, 20, 10)}
			if failing == "section" {
				sections = append(sections, Section{Space{Object: 2}, func(Writer) error { return syscall.ENOSPC }})
			}
			for _, err := range []error{
				f.Commit(Checkpoint{Sections: sections, Cut: j.Cut()}),
				f.Err(), j.Sync(j.Append(nil)), f.Commit(Checkpoint{Cut: synced}),
			} {
				if !errors.Is(err, syscall.ENOSPC) {
					t.Fatalf("got %v", err)
				}
			}
			check(t, j.Sync(synced))
			if n, err := countKeys(f.Snapshot(), space); n != 10 || err != nil {
				t.Fatalf("%d keys, %v", n, err)
			}
			check(t, f.Close())
			commit(t, mustOpen(t, mem, "data"))
		})
	}
}
