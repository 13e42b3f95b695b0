package storage

import (
	"encoding/binary"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
)

var benchmarkKeys = flag.Int("keys", 4_000_000, "how many keys BenchmarkState stores")

func BenchmarkSmallCommit(b *testing.B) {
	f := mustOpen(b, nil, b.TempDir())
	for b.Loop() {
		commit(b, f, blocks(Space{Object: 1}, 0, 10, 20))
	}
}

func BenchmarkReopen(b *testing.B) {
	dir := b.TempDir()
	f := mustOpen(b, nil, dir)
	commit(b, f, blocks(Space{Object: 1}, 0, 10, 20))
	check(b, f.Close())
	for b.Loop() {
		check(b, mustOpen(b, nil, dir).Close())
	}
}

// BenchmarkState commits random 9-byte keys with 20-byte values, a million at a time,
// and then looks them up.
func BenchmarkState(b *testing.B) {
	const perCommit = 1_000_000
	f, err := Open(b.TempDir(), Options{CacheBytes: 128 << 20})
	check(b, err)
	defer f.Close()
	space, rng, stored := Space{Object: 1}, seeded(0), 0
	buf := make([]byte, 9)
	key := func(k uint64) []byte { binary.BigEndian.PutUint64(buf[1:], k); return buf }
	sorted := func(n int, id func(i int) int) []uint64 {
		keys := make([]uint64, n)
		for i := range keys {
			keys[i] = uint64(id(i)) * 0x9e3779b97f4a7c15
		}
		slices.Sort(keys)
		return slices.Compact(keys)
	}

	b.Run("commit", func(b *testing.B) {
		value := make([]byte, 20)
		for ; stored < *benchmarkKeys; stored += perCommit {
			b.StopTimer()
			keys := sorted(perCommit, func(i int) int { return stored + i })
			b.StartTimer()
			commit(b, f, section(space, func(w Writer) {
				for _, k := range keys {
					binary.LittleEndian.PutUint64(value, rng.Uint64())
					w.Set(key(k), value)
				}
			}))
		}
		b.ReportMetric(float64(b.Elapsed())/float64(stored), "ns/key")
	})
	s := f.Snapshot()
	defer s.Release()
	for _, batch := range []int{1000, 100_000} {
		for offset, name := range []string{"present", "absent"} {
			b.Run(fmt.Sprintf("get/%s/%d", name, batch), func(b *testing.B) {
				for b.Loop() {
					b.StopTimer()
					keys := sorted(batch, func(int) int { return offset*stored + rand.IntN(stored) })
					b.StartTimer()
					check(b, s.Get(space, len(keys), func(i int) []byte { return key(keys[i]) }, func(int, []byte) {}))
				}
				b.ReportMetric(float64(b.Elapsed())/float64(b.N*batch), "ns/key")
			})
		}
	}
}
