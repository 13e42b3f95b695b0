package storage

import (
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
)

func TestJournalFollowsCut(t *testing.T) {
	mem := vfs.NewMem()
	f := mustOpen(t, mem, "data")
	j := f.Journal()
	j.Append([]byte("before"))
	cut := j.Cut()
	j.Append([]byte("af"), []byte("ter"))
	check(t, j.Sync(j.Append()))
	check(t, f.Commit(Checkpoint{Cut: cut}))
	if segments := files(t, mem, "data/journal", ""); len(segments) != 1 || j.DiskBytes() != segments[j.path(3)] || j.Size() != 5 {
		t.Fatalf("segments %v, DiskBytes %d, Size %d", segments, j.DiskBytes(), j.Size())
	}
	unsynced := j.Append([]byte("unsynced"))
	check(t, f.Close())
	if err := j.Sync(unsynced); !errors.Is(err, ErrClosed) {
		t.Fatal(err)
	}

	f = mustOpen(t, mem, "data")
	j = f.Journal()
	if got := replay(t, f); !slices.Equal(got, []string{"3:after", "4:"}) || j.Size() != 5 || j.Last() != 4 {
		t.Fatalf("records %q, Size %d, Last %d", got, j.Size(), j.Last())
	}
}

func TestLargePartsShareAFrame(t *testing.T) {
	mem, large := vfs.NewMem(), strings.Repeat("x", maxCopiedBytes+1)
	f := mustOpen(t, mem, "data")
	j := f.Journal()
	j.Append([]byte("a"), []byte(large), []byte(large), []byte("b"))
	j.Append([]byte("c"))
	check(t, j.Sync(j.Append([]byte(large))))
	check(t, j.Sync(j.Append([]byte("d"))))
	check(t, f.Close())
	if got := replay(t, mustOpen(t, mem, "data")); !slices.Equal(got, []string{"1:a" + large + large + "b", "2:c", "3:" + large, "4:d"}) {
		t.Fatalf("got %.20q", got)
	}
}

func TestTornTail(t *testing.T) {
	// The second record quotes a frame, which must not be taken for one after the tear.
	quoted := make([]byte, frameHeaderLen)
	frameHeader{first: 3}.put(quoted, 0)
	for length := range 3*frameHeaderLen + 3 {
		mem := vfs.NewMem()
		f := mustOpen(t, mem, "data")
		j := f.Journal()
		check(t, j.Sync(j.Append([]byte("a"))))
		check(t, j.Sync(j.Append(quoted, []byte("b"))))
		check(t, f.Close())
		edit(t, mem, j.path(1), func(b []byte) []byte { return b[:length] })

		f = mustOpen(t, mem, "data")
		check(t, f.Journal().Sync(f.Journal().Append([]byte("c"))))
		check(t, f.Close())
		want := []string{"1:a", "2:c"}
		if length < frameHeaderLen+2 {
			want = []string{"1:c"}
		}
		if got := replay(t, mustOpen(t, mem, "data")); !slices.Equal(got, want) {
			t.Fatalf("torn at %d: got %q", length, got)
		}
	}
}

func TestGroupCommit(t *testing.T) {
	var syncs atomic.Int32
	var armed atomic.Bool
	syncing, proceed := make(chan struct{}), make(chan struct{})
	j := mustOpen(t, errorfs.Wrap(vfs.NewMem(), errorfs.InjectorFunc(func(op errorfs.Op) error {
		if op.Kind == errorfs.OpFileSyncData && armed.Load() && syncs.Add(1) == 1 {
			close(syncing)
			<-proceed
		}
		return nil
	})), "data").Journal()
	armed.Store(true)
	var wg sync.WaitGroup
	for i := range 20 {
		seq := j.Append(number(i)) // does not wait for the sync under way
		wg.Go(func() {
			if err := j.Sync(seq); err != nil {
				t.Error(err)
			}
		})
		<-syncing
	}
	close(proceed)
	if wg.Wait(); syncs.Load() != 2 {
		t.Fatalf("%d syncs", syncs.Load())
	}
}
