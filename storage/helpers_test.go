package storage

import (
	"encoding/binary"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func mustOpen(t testing.TB, fsys vfs.FS, dir string) *Folder {
	t.Helper()
	f, err := Open(dir, Options{FS: fsys})
	check(t, err)
	t.Cleanup(func() { f.Close() })
	return f
}

func seeded(seed int) *rand.Rand { return rand.New(rand.NewPCG(uint64(seed), 1)) }

func number(i int) []byte { return binary.BigEndian.AppendUint64(nil, uint64(i)) }

func noise(rng *rand.Rand, n int) []byte {
	b := make([]byte, 0, n+8)
	for len(b) < n {
		b = binary.LittleEndian.AppendUint64(b, rng.Uint64())
	}
	return b[:n]
}

func section(space Space, write func(Writer)) Section {
	return Section{space, func(w Writer) error { write(w); return nil }}
}

// blocks writes the keys in [from, to), with values that do not compress.
func blocks(space Space, from, to, size int) Section {
	return section(space, func(w Writer) {
		rng := seeded(from)
		for i := from; i < to; i++ {
			w.Set(number(i), noise(rng, size))
		}
	})
}

func commit(t testing.TB, f *Folder, sections ...Section) {
	t.Helper()
	c := Checkpoint{Sections: sections, Manifest: []byte("manifest")}
	if j := f.Journal(); j != nil {
		c.Cut = j.Cut()
	}
	check(t, f.Commit(c))
}

func countKeys(r Reader, space Space) (n int, err error) {
	err = r.Scan(space, nil, nil, func(_, _ []byte) bool { n++; return true })
	return n, err
}

// replay returns the records as "number:record".
func replay(t testing.TB, f *Folder) (records []string) {
	t.Helper()
	check(t, f.Journal().Replay(func(seq uint64, record []byte) error {
		records = append(records, fmt.Sprintf("%d:%s", seq, record))
		return nil
	}))
	return records
}

// files returns the sizes of the files in dir whose names contain part.
func files(t testing.TB, fsys vfs.FS, dir, part string) map[string]int64 {
	t.Helper()
	names, err := fsys.List(dir)
	check(t, err)
	sizes := map[string]int64{}
	for _, name := range names {
		if info, err := fsys.Stat(fsys.PathJoin(dir, name)); err == nil && strings.Contains(name, part) {
			sizes[fsys.PathJoin(dir, name)] = info.Size()
		}
	}
	return sizes
}

func tableBytesIn(t testing.TB, f *Folder) (n int64) {
	for _, size := range files(t, f.fs, f.guard.dir, tableSuffix) {
		n += size
	}
	return n
}

func edit(t testing.TB, fsys vfs.FS, name string, change func([]byte) []byte) {
	t.Helper()
	f, err := fsys.Open(name)
	check(t, err)
	data, err := io.ReadAll(f)
	check(t, err)
	check(t, f.Close())
	check(t, writeFile(fsys, name, change(data)))
}

func eventually(t testing.TB, what string, ok func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !ok(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out waiting until %s", what)
		}
	}
}
