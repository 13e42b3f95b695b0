package storage

import (
	"context"
	"encoding/binary"
	"slices"
	"sync"
	"time"

	"github.com/cockroachdb/pebble/v2"
)

const (
	// reclaimDelay lets Pebble first drop the tables that are wholly deleted, which
	// costs no rewriting.
	reclaimDelay = 100 * time.Millisecond
	// maxRewrite is how many bytes may be rewritten to free one.
	maxRewrite = 4
	// tombstoneBytes is what it is worth to be rid of a checkpoint's tombstones, however
	// little they delete.
	tombstoneBytes = 32 << 10
	// storedGarbageBytes is the size from which garbage is remembered across a restart.
	storedGarbageBytes = 256 << 10
	// minTombstones is how many keys a section must delete for them to count as garbage.
	// Fewer are left to the compactions that later writes bring.
	minTombstones = 256
)

// garbage is what deletions have made dead in one space or dropped object.
type garbage struct {
	span              // around all of it
	bytes      int64  // an estimate
	commits    int64  // that added to it
	generation uint64 // of the first snapshot that cannot see it
}

// reclaimer compacts what was deleted. Pebble by itself leaves a tombstone in L0 until
// more is written on top of it, which may be never.
type reclaimer struct {
	wake signal

	mu    sync.Mutex
	queue []garbage // by generation; an element leaves once it has been dealt with
}

func (r *reclaimer) add(generation uint64, left []garbage) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, g := range left {
		g.generation, g.commits = generation, 1
		r.queue = append(r.queue, g)
	}
	r.wake.raise()
}

// garbageSpace lists the large garbage that was waiting at the latest checkpoint. The
// keys are ordinals, and a value is
//
//	bytes (8, big-endian) | length of from (4, big-endian) | from | to
var garbageSpace = Space{Part: 0}

// section stores the queue and a checkpoint's new garbage for the next Open.
func (r *reclaimer) section(left []garbage) Section {
	r.mu.Lock()
	all := slices.Concat(r.queue, left)
	r.mu.Unlock()
	return Section{Space: garbageSpace, Write: func(w Writer) error {
		w.DeleteRange(nil, nil)
		for i, g := range all {
			if g.bytes >= storedGarbageBytes {
				w.Set(ordinal(i), slices.Concat(binary.BigEndian.AppendUint64(nil, uint64(g.bytes)), ordinal(len(g.from)), g.from, g.to))
			}
		}
		return nil
	}}
}

func (f *Folder) readGarbage() (all []garbage, _ error) {
	err := f.scan(f.db, garbageSpace.span(nil, nil), func(_, value []byte) bool {
		keys, n := slices.Clone(value[12:]), binary.BigEndian.Uint32(value[8:])
		all = append(all, garbage{span: span{keys[:n:n], keys[n:]}, bytes: int64(binary.BigEndian.Uint64(value))})
		return true
	})
	return all, err
}

// measureGarbage estimates what the ordered spans hold, from a sample if they are many.
func (f *Folder) measureGarbage(spans []span) garbage {
	g := garbage{span: spans[0].hull(spans[len(spans)-1])}
	stride := 1 + len(spans)/64
	for i := 0; i < len(spans); i += stride {
		g.bytes += int64(stride) * f.spanBytes(spans[i])
	}
	return g
}

// measureTombstones estimates what deleting n keys of a span makes dead: the keys, at the
// mean size of those in the tables there, and about as much again for the tombstones.
func (f *Folder) measureTombstones(s span, n int64) garbage {
	levels, _ := f.db.SSTables(pebble.WithKeyRangeFilter(s.from, s.to), pebble.WithProperties()) // without them it counts as none
	var size, keys uint64
	for _, t := range slices.Concat(levels...) {
		size, keys = size+t.Size, keys+t.Properties.NumEntries
	}
	return garbage{span: s, bytes: 2 * n * int64(size/max(keys, 1))}
}

// ripeGarbage returns the front of the queue that no snapshot can see.
func (f *Folder) ripeGarbage() []garbage {
	f.mu.Lock()
	oldest := f.snapshots[0].generation
	f.mu.Unlock()
	r := &f.reclaimer
	r.mu.Lock()
	defer r.mu.Unlock()
	n := 0
	for n < len(r.queue) && r.queue[n].generation <= oldest {
		n++
	}
	return slices.Clone(r.queue[:n])
}

// reclaim runs until ctx ends.
func (f *Folder) reclaim(ctx context.Context) {
	r := &f.reclaimer
	// Garbage that is not yet worth a compaction adds up here, by space.
	saved := map[string]garbage{}
	for {
		select {
		case <-ctx.Done():
			return
		case <-r.wake:
		}
		if len(f.ripeGarbage()) == 0 {
			continue
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(reclaimDelay):
		}
		ripe := f.ripeGarbage()
		var grown []string
		for _, g := range ripe {
			space := string(g.from[:spacePrefixLen])
			if old, ok := saved[space]; ok {
				g = garbage{span: g.hull(old.span), bytes: g.bytes + old.bytes, commits: g.commits + old.commits}
			}
			saved[space] = g
			grown = append(grown, space)
		}
		slices.Sort(grown)
		for _, space := range slices.Compact(grown) {
			g := saved[space]
			if !f.worthCompacting(g) {
				continue
			}
			// The folder has stopped if this fails.
			if f.Err() != nil || f.db.Compact(ctx, g.from, g.to, false) != nil {
				return
			}
			delete(saved, space)
		}
		r.mu.Lock()
		r.queue = slices.Delete(r.queue, 0, len(ripe))
		r.mu.Unlock()
	}
}

func (f *Folder) worthCompacting(g garbage) bool {
	levels, err := f.db.SSTables(pebble.WithKeyRangeFilter(g.from, g.to))
	if err != nil {
		return false
	}
	var read int64
	for _, tables := range levels {
		for _, t := range tables {
			read += int64(t.Size)
		}
	}
	dead := min(g.bytes, f.spanBytes(g.span)) // some may have gone since it was measured
	return read-dead <= maxRewrite*(dead+g.commits*tombstoneBytes)
}
