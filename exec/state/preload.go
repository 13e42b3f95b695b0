package state

import (
	"slices"

	"github.com/streamsql/streamsql/internal/fork"
	"github.com/streamsql/streamsql/internal/vector"
)

const (
	// preloadRatio is how many entries to read in order for each that had to be looked up.
	// A lookup costs as much as about forty of them, so lookups stay a small part of the
	// time until all are in memory, and a table that is seldom touched stays on disk.
	preloadRatio = 256
	preloadChunk = 1 << 13
)

// Preload brings cold entries into memory in the order of their keys, if steps have
// been looking some up since the set was restored. It is for when all of them fit, and
// does nothing once Evict has been called. It reads at most so many entries of each table.
func (s *Set) Preload(most int64) {
	for _, t := range s.tables {
		if owed := min(t.lookups.Swap(0)*preloadRatio, most); t.cold.Load() == 0 {
			t.preloading = false
		} else if owed > 0 && t.preloading {
			t.preload(int(owed))
		}
	}
}

// storedEntries is a run of a table's space.
type storedEntries struct{ keys, values vector.Bytes }

// preload reads n entries on one goroutine, while each share takes its own on another.
func (t *Tables) preload(n int) {
	var running fork.Group
	queues := make([]chan storedEntries, len(t.shares))
	for i, b := range t.shares {
		queues[i] = make(chan storedEntries, 4)
		room, isFirst := b.table.Len()+int(t.cold.Load())/len(t.shares)*21/20, t.preloaded == nil
		running.Go(func() {
			// Do keeps a panic for later, so that the queue is still emptied.
			if isFirst {
				running.Do(func() { b.table.reserve(room) })
			}
			for entries := range queues[i] {
				running.Do(func() { b.admit(entries) })
			}
		})
	}
	running.Do(func() {
		for ; n > 0 && t.preloading; n -= preloadChunk {
			entries := t.readOn(min(n, preloadChunk))
			for _, q := range queues {
				q <- entries
			}
		}
	})
	for _, q := range queues {
		close(q)
	}
	running.Wait()
}

// readOn returns the next n entries, or as many as are left.
func (t *Tables) readOn(n int) storedEntries {
	e := storedEntries{vector.MakeBytes(n, 16*n), vector.MakeBytes(n, 16*n)}
	t.set.fail(t.set.reader.Scan(t.set.space(t.part), t.preloaded, nil, func(key, value []byte) bool {
		e.keys.Append(key)
		e.values.Append(value)
		return e.keys.Len() < n
	}))
	if t.preloading = e.keys.Len() == n; t.preloading {
		t.preloaded = append(slices.Clone(e.keys.At(n-1)), 0)
	}
	return e
}

// admit adds those of some stored entries that are the share's and cold.
func (b *backing) admit(e storedEntries) {
	t, rows := b.table, make([]int32, 0, e.keys.Len())
	for row := range int32(e.keys.Len()) {
		if key := e.keys.At(int(row)); b.tables.config.Owner(key) == b.worker && !b.isBuried(key) {
			rows = append(rows, row)
		}
	}
	keys := HashKeys(e.keys)
	t.added = t.added[:0]
	for i, row := range rows {
		if i%blockRows == 0 {
			prefetchEntries(t.index, keys.Hashes, rows[i:min(i+blockRows, len(rows))])
		}
		before := len(t.added)
		if slot := t.open(keys.At(int(row)), uint32(keys.Hashes[row])); len(t.added) > before {
			b.accept(slot, b.decode(slot, e.values.At(int(row))))
		}
	}
	b.arrive(t.added)
}
