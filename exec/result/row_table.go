package result

import (
	"bytes"
	"encoding/binary"
	"math/bits"

	"github.com/zeebo/xxh3"

	"github.com/streamsql/streamsql/exec/state"
)

// rowTable finds encoded rows by their keys, with two misses of the cache. It never changes.
type rowTable struct {
	// rows has each after its length. Its first byte is unused, so that no slot of a row is zero.
	rows []byte
	// A slot has the place of a row, and below that tagBits of its key's hash.
	slots []uint64
}

const tagBits = 16

func tagOf(hash uint64) uint64 { return hash >> (64 - tagBits) }

func (f *format) newRowTable(r *run) rowTable {
	size := 1
	for i := range r.len() {
		n := len(r.rows.At(i))
		size += n + (bits.Len(uint(n))+6)/7
	}
	t := rowTable{state.Allocate[byte](size)[:1], state.Allocate[uint64](1 << bits.Len(uint(3*r.len()/2)))}
	mask := uint64(len(t.slots) - 1)
	for i := range r.len() {
		row := r.rows.At(i)
		hash := xxh3.Hash(f.keyOf(row))
		at := hash & mask
		for t.slots[at] != 0 {
			at = (at + 1) & mask
		}
		t.slots[at] = uint64(len(t.rows))<<tagBits | tagOf(hash)
		t.rows = append(binary.AppendUvarint(t.rows, uint64(len(row))), row...)
	}
	return t
}

func (t rowTable) size() int { return len(t.rows) + 8*len(t.slots) }

// find returns the row that has a key, or nil.
func (t rowTable) find(key []byte) []byte {
	hash, mask := xxh3.Hash(key), uint64(len(t.slots)-1)
	for at := hash & mask; t.slots[at] != 0; at = (at + 1) & mask {
		if slot := t.slots[at]; slot%(1<<tagBits) == tagOf(hash) {
			rest := t.rows[slot>>tagBits:]
			if n, skip := binary.Uvarint(rest); bytes.HasPrefix(rest[skip:][:n], key) {
				return rest[skip:][:n]
			}
		}
	}
	return nil
}
