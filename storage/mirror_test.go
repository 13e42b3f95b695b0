package storage

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// memoryMirror keeps all in memory, and replaces its checkpoints by a whole one when there are several.
type memoryMirror struct {
	t           *testing.T
	cuts        []uint64
	checkpoints [][][]byte
	frames      []Frame
	err         error
	// given counts the checkpoints of the latest Since.
	given int
}

func (m *memoryMirror) Since(cut uint64) Lack {
	has := slices.Index(m.cuts, cut)
	lack := Lack{Afresh: has < 0, Frames: m.frames}
	for _, tables := range m.checkpoints[has+1:] {
		lack.Checkpoints = append(lack.Checkpoints, func(yield func([]byte, error) bool) {
			for i := 0; i < len(tables) && yield(slices.Clone(tables[i]), nil); i++ { //nolint:revive // yield is all
			}
		})
	}
	m.given = len(lack.Checkpoints)
	return lack
}

func (m *memoryMirror) Append(f Frame) error {
	if m.err == nil {
		m.frames = append(m.frames, f)
	}
	return m.err
}

func (m *memoryMirror) Commit(cut uint64, changes Tables) error {
	if m.err != nil {
		return m.err
	}
	var tables [][]byte
	for table, err := range changes {
		check(m.t, err)
		tables = append(tables, table)
	}
	m.cuts, m.checkpoints = append(m.cuts, cut), append(m.checkpoints, tables)
	m.frames = slices.DeleteFunc(m.frames, func(f Frame) bool { return f.First <= cut })
	return nil
}

func (m *memoryMirror) Committed(cut uint64, whole *Snapshot) {
	if len(m.cuts) == 8 {
		m.cuts, m.checkpoints = nil, nil
		check(m.t, m.Commit(cut, whole.Tables()))
	}
}

func (m *memoryMirror) open(disk vfs.FS) *Folder {
	f, err := Open("data", Options{FS: disk, Mirror: m})
	check(m.t, err)
	m.t.Cleanup(func() { f.Close() })
	return f
}

func TestFolderMovesBetweenMachines(t *testing.T) {
	for seed := range 4 {
		rng, mirror, disks := seeded(seed), &memoryMirror{t: t}, []vfs.FS{vfs.NewMem(), vfs.NewMem(), vfs.NewMem()}
		var (
			m       model
			journal []string
		)
		for round := range 25 {
			f := mirror.open(disks[rng.IntN(len(disks))])
			if got := replay(t, f); !slices.Equal(got, journal) {
				t.Fatalf("seed %d, round %d: the journal has %q, want %q", seed, round, got, journal)
			}
			snapshot := f.Snapshot()
			m.verify(t, rng, snapshot)
			snapshot.Release()
			for range rng.IntN(4) {
				var c Checkpoint
				c, m = m.next(rng, 0)
				c.Cut, c.Manifest, journal = f.Journal().Cut(), []byte("manifest"), nil
				check(t, f.Commit(c))
			}
			for range rng.IntN(3) {
				seq := f.Journal().Append(fmt.Append(nil, round))
				check(t, f.Journal().Sync(seq))
				journal = append(journal, fmt.Sprintf("%d:%d", seq, round))
			}
			check(t, f.Close())
		}
	}
}

func TestOnlyWhatACopyLacksIsRestored(t *testing.T) {
	mirror, first, second := &memoryMirror{t: t}, vfs.NewMem(), vfs.NewMem()
	for i, visit := range []struct {
		disk  vfs.FS
		lacks int
	}{{first, 0}, {first, 0}, {second, 2}, {second, 0}, {first, 2}} {
		f := mirror.open(visit.disk)
		if n, err := countKeys(f.Snapshot(), Space{Object: 1}); mirror.given != visit.lacks || n != 10*i || err != nil {
			t.Fatalf("visit %d took %d checkpoints, and has %d keys: %v", i, mirror.given, n, err)
		}
		commit(t, f, blocks(Space{Object: 1}, 10*i, 10*i+10, 8))
		f.Close()
	}
}

func TestACopyIsNeverAheadOfItsMirror(t *testing.T) {
	mirror, disk, fenced := &memoryMirror{t: t}, vfs.NewMem(), errors.New("fenced")
	f := mirror.open(disk)
	commit(t, f, blocks(Space{Object: 1}, 0, 10, 8))
	mirror.err = fenced
	if err := f.Commit(Checkpoint{Cut: f.Journal().Cut(), Sections: []Section{blocks(Space{Object: 1}, 10, 20, 8)}}); !errors.Is(err, fenced) {
		t.Fatalf("the checkpoint: %v", err)
	}
	if err := f.Journal().Sync(f.Journal().Append([]byte("lost"))); !errors.Is(err, fenced) {
		t.Fatalf("the journal: %v", err)
	}
	f.Close()
	mirror.err = nil
	f = mirror.open(disk)
	if n, err := countKeys(f.Snapshot(), Space{Object: 1}); n != 10 || err != nil || replay(t, f) != nil {
		t.Fatalf("%d keys: %v", n, err)
	}
}
