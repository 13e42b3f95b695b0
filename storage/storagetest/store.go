// Package storagetest keeps spaces in memory, for tests of what is stored in them. It
// checks the rules that storage.Reader and storage.Writer give their callers.
package storagetest

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/streamsql/streamsql/storage"
)

// Store is the spaces as one checkpoint left them. The zero value is empty.
type Store struct {
	// Reads counts the calls of Get and Scan, and Visits the keys that they looked at.
	Reads, Visits atomic.Int64
	// Writes counts the keys and ranges in the checkpoint.
	Writes int
	// Err, if not nil, fails every read.
	Err error

	spaces map[storage.Space]space
}

type space struct {
	values map[string][]byte
	keys   []string // ascending
}

// Commit returns the store that sections make of s. Reading s is an error from then on.
func (s *Store) Commit(sections []storage.Section) (*Store, error) {
	next := &Store{spaces: map[storage.Space]space{}}
	maps.Copy(next.spaces, s.spaces)
	seen := map[storage.Space]bool{}
	for _, section := range sections {
		if seen[section.Space] {
			return nil, fmt.Errorf("two sections for %v", section.Space)
		}
		seen[section.Space] = true
		w := &writer{}
		if err := errors.Join(section.Write(w), w.err); err != nil {
			return nil, err
		}
		next.spaces[section.Space] = w.applyTo(s.spaces[section.Space])
		next.Writes += len(w.edits) + len(w.ranges)
	}
	s.Err = errors.New("the reader has been replaced")
	return next, nil
}

// Len returns the number of keys in all spaces.
func (s *Store) Len() (n int) {
	for _, sp := range s.spaces {
		n += len(sp.keys)
	}
	return n
}

// Get implements storage.Reader.
func (s *Store) Get(name storage.Space, n int, key func(i int) []byte, found func(i int, value []byte)) error {
	if s.Reads.Add(1); s.Err != nil {
		return s.Err
	}
	s.Visits.Add(int64(n))
	for i := range n {
		if i > 0 && bytes.Compare(key(i-1), key(i)) >= 0 {
			return fmt.Errorf("key %q is looked for after %q", key(i), key(i-1))
		}
		if value, ok := s.spaces[name].values[string(key(i))]; ok {
			lent := bytes.Clone(value)
			found(i, lent)
			clear(lent)
		}
	}
	return nil
}

// Scan implements storage.Reader.
func (s *Store) Scan(name storage.Space, from, to []byte, visit func(key, value []byte) bool) error {
	if s.Reads.Add(1); s.Err != nil {
		return s.Err
	}
	sp := s.spaces[name]
	for _, key := range sp.between(from, to) {
		s.Visits.Add(1)
		lentKey, lentValue := []byte(key), bytes.Clone(sp.values[key])
		more := visit(lentKey, lentValue)
		clear(lentKey)
		if clear(lentValue); !more {
			break
		}
	}
	return nil
}

func (sp space) between(from, to []byte) []string {
	first, _ := slices.BinarySearch(sp.keys, string(from))
	end := len(sp.keys)
	if to != nil {
		end, _ = slices.BinarySearch(sp.keys, string(to))
	}
	return sp.keys[first:max(first, end)]
}

type writer struct {
	edits  []edit
	ranges [][2][]byte
	err    error
}

// edit sets a value, adds a delta, or does neither and deletes.
type edit struct {
	key   string
	value []byte
	delta int64
}

func (w *writer) add(e edit) {
	if n := len(w.edits); n > 0 && w.edits[n-1].key >= e.key && w.err == nil {
		w.err = fmt.Errorf("key %q is written after %q", e.key, w.edits[n-1].key)
	}
	w.edits = append(w.edits, e)
}

func (w *writer) Set(key, value []byte) {
	w.add(edit{key: string(key), value: append([]byte{}, value...)})
}

func (w *writer) Delete(key []byte) { w.add(edit{key: string(key)}) }

func (w *writer) Add(key []byte, delta int64) {
	if delta != 0 {
		w.add(edit{key: string(key), delta: delta})
	}
}

func (w *writer) DeleteRange(from, to []byte) {
	w.ranges = append(w.ranges, [2][]byte{bytes.Clone(from), bytes.Clone(to)})
}

func (w *writer) applyTo(old space) space {
	values := map[string][]byte{}
	maps.Copy(values, old.values)
	for _, r := range w.ranges {
		for _, key := range old.between(r[0], r[1]) {
			delete(values, key)
		}
	}
	for _, e := range w.edits {
		if count, _ := binary.Varint(values[e.key]); e.delta != 0 && count+e.delta != 0 {
			e.value = binary.AppendVarint(nil, count+e.delta)
		}
		if values[e.key] = e.value; e.value == nil {
			delete(values, e.key)
		}
	}
	return space{values, slices.Sorted(maps.Keys(values))}
}
