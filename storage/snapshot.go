package storage

import (
	"slices"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2"
)

// Snapshot reads one checkpoint, whatever is committed later. While it is retained,
// what later checkpoints delete stays on disk.
type Snapshot struct {
	folder   *Folder
	snapshot *pebble.Snapshot
	// generation counts the commits between Open and this snapshot.
	generation uint64
	refs       atomic.Int64
}

var _ Reader = (*Snapshot)(nil)

// Snapshot returns the latest checkpoint that was committed without error. The caller
// releases it. It does no I/O.
func (f *Folder) Snapshot() *Snapshot {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.snapshots[len(f.snapshots)-1].Retain()
}

// publish makes what Pebble holds the latest checkpoint, which left the given garbage.
func (f *Folder) publish(left []garbage) {
	s := &Snapshot{folder: f, snapshot: f.db.NewSnapshot()}
	s.refs.Store(1)
	var previous *Snapshot
	f.mu.Lock()
	if n := len(f.snapshots); n > 0 {
		previous = f.snapshots[n-1]
		s.generation = previous.generation + 1
	}
	f.snapshots = append(f.snapshots, s)
	f.mu.Unlock()
	f.reclaimer.add(s.generation, left)
	if previous != nil {
		previous.Release()
	}
}

// Retain adds a reference to a snapshot that the caller holds, and returns it.
func (s *Snapshot) Retain() *Snapshot {
	s.tryRetain()
	return s
}

func (s *Snapshot) tryRetain() bool {
	for n := s.refs.Load(); n > 0; n = s.refs.Load() {
		if s.refs.CompareAndSwap(n, n+1) {
			return true
		}
	}
	return false
}

// Release drops a reference. It never waits for I/O.
func (s *Snapshot) Release() {
	f := s.folder
	if s.refs.Add(-1) != 0 || !f.enter() {
		return
	}
	go func() { // closing waits for any write to Pebble's MANIFEST
		defer f.leave()
		s.snapshot.Close()
		f.mu.Lock()
		f.snapshots = slices.DeleteFunc(f.snapshots, func(o *Snapshot) bool { return o == s })
		f.mu.Unlock()
		f.reclaimer.wake.raise()
	}()
}

// read runs do with the snapshot and the folder held open.
func (s *Snapshot) read(do func() error) error {
	if !s.tryRetain() {
		return ErrClosed
	}
	defer s.Release()
	if !s.folder.enter() {
		return ErrClosed
	}
	defer s.folder.leave()
	return do()
}

// Get implements Reader.
func (s *Snapshot) Get(space Space, n int, key func(i int) []byte, found func(i int, value []byte)) error {
	return s.read(func() error {
		f := s.folder
		// Absent keys are common, so the filters of the bottom level earn their memory.
		it, err := s.snapshot.NewIter(&pebble.IterOptions{UseL6Filters: true})
		if err != nil {
			return f.readError(err)
		}
		defer it.Close()
		buf := space.key(nil)
		for i := range n {
			if f.closing.Load() {
				return ErrClosed
			}
			// A key is its own prefix, so this finds it or nothing.
			buf = append(buf[:spacePrefixLen], key(i)...)
			if it.SeekPrefixGE(buf) {
				value, err := it.ValueAndErr()
				if err != nil {
					return f.readError(err)
				}
				found(i, value)
			} else if err := it.Error(); err != nil {
				return f.readError(err)
			}
		}
		return nil
	})
}

// Scan implements Reader.
func (s *Snapshot) Scan(space Space, from, to []byte, visit func(key, value []byte) bool) error {
	return s.read(func() error { return s.folder.scan(s.snapshot, space.span(from, to), visit) })
}

// scan visits the keys in a span of one space.
func (f *Folder) scan(r pebble.Reader, s span, visit func(key, value []byte) bool) error {
	if s.empty() {
		return nil
	}
	it, err := r.NewIter(&pebble.IterOptions{LowerBound: s.from, UpperBound: s.to})
	if err != nil {
		return f.readError(err)
	}
	defer it.Close()
	for ok := it.First(); ok; ok = it.Next() {
		if f.closing.Load() {
			return ErrClosed
		}
		value, err := it.ValueAndErr()
		if err != nil {
			return f.readError(err)
		}
		if !visit(it.Key()[spacePrefixLen:], value) {
			return nil
		}
	}
	return f.readError(it.Error())
}
