package vector

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"
)

// SortedRows returns the rows in bytewise order. Equal rows keep their order.
func (b Bytes) SortedRows() []int32 {
	n := b.Len()
	if n < 2 {
		return Sequence(n)
	}
	// Most comparisons are settled by the first eight bytes in which rows differ,
	// without a visit to the rows themselves.
	shared := b.At(0)
	for i := 1; i < n; i++ {
		for row := b.At(i); !bytes.HasPrefix(row, shared); {
			shared = shared[:len(shared)-1]
		}
	}
	type entry struct {
		head uint64
		row  int32
	}
	entries := make([]entry, n)
	for i := range entries {
		var head [8]byte
		copy(head[:], b.At(i)[len(shared):])
		entries[i] = entry{binary.BigEndian.Uint64(head[:]), int32(i)}
	}
	slices.SortFunc(entries, func(x, y entry) int {
		if x.head != y.head {
			return cmp.Compare(x.head, y.head)
		}
		return cmp.Or(bytes.Compare(b.At(int(x.row)), b.At(int(y.row))), cmp.Compare(x.row, y.row))
	})
	rows := make([]int32, n)
	for i, e := range entries {
		rows[i] = e.row
	}
	return rows
}
