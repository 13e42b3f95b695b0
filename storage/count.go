package storage

import (
	"bytes"
	"encoding/binary"
	"fmt"

	"github.com/cockroachdb/pebble/v2"
)

// additions holds a section's calls to Add until the section ends, when it is known
// which of the old counts it deletes. Each is then added to its old count, and written
// as a plain value or a deletion.
//
// Pebble's merge operator would save those reads, but in v2.1.7 a compaction panics
// when a DeletableValueMerger drops a key that has once reached the bottom level.
type additions struct {
	// chunks hold { delta (varint) | length of the key (uvarint) | key }.
	chunks [][]byte
}

func (a *additions) add(key []byte, delta int64) {
	const chunkBytes = 1 << 20
	if n := len(a.chunks); n == 0 || len(a.chunks[n-1]) >= chunkBytes {
		a.chunks = append(a.chunks, nil)
	}
	b := &a.chunks[len(a.chunks)-1]
	*b = append(binary.AppendUvarint(binary.AppendVarint(*b, delta), uint64(len(key))), key...)
}

// resolveCounts writes the section's additions. deleted is its ordered range deletions.
func (s *stage) resolveCounts(deleted []span) error {
	if len(s.added.chunks) == 0 {
		return nil
	}
	it, err := s.folder.db.NewIter(&pebble.IterOptions{UseL6Filters: true})
	if err != nil {
		return err
	}
	defer it.Close()
	key := s.space.key(nil)
	var value []byte
	for _, chunk := range s.added.chunks {
		for len(chunk) > 0 && s.err == nil {
			delta, n := binary.Varint(chunk)
			keyLen, m := binary.Uvarint(chunk[n:])
			key = append(key[:spacePrefixLen], chunk[n+m:][:keyLen]...)
			chunk = chunk[n+m+int(keyLen):]

			for len(deleted) > 0 && bytes.Compare(deleted[0].to, key) <= 0 {
				deleted = deleted[1:]
			}
			var old int64
			if len(deleted) == 0 || bytes.Compare(key, deleted[0].from) < 0 {
				if old, err = readCount(it, key); err != nil {
					return err
				}
			}
			if old+delta == 0 {
				s.put(pebble.InternalKeyKindDelete, key, nil)
			} else {
				value = binary.AppendVarint(value[:0], old+delta)
				s.put(pebble.InternalKeyKindSet, key, value)
			}
		}
	}
	return s.err
}

func readCount(it *pebble.Iterator, key []byte) (int64, error) {
	if !it.SeekPrefixGE(key) {
		return 0, it.Error()
	}
	value, err := it.ValueAndErr()
	if err != nil {
		return 0, err
	}
	count, n := binary.Varint(value)
	if n <= 0 || n != len(value) {
		return 0, fmt.Errorf("cannot add to key %x, whose value is not a count", key)
	}
	return count, nil
}
