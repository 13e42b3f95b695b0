package vector

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"
)

// sortEntry is a row with the first eight bytes in which rows differ. They settle most
// of the order without a visit to the rows themselves.
type sortEntry struct {
	head uint64
	row  int32
}

// radixFrom is the number of rows from which counting beats comparing.
const radixFrom = 48

// SortedRows returns the rows in bytewise order. Equal rows keep their order.
func (b Bytes) SortedRows() []int32 { return b.SortedRowsHeeding(func() {}) }

// heedEvery is how many whole keys a sort compares between two calls of heed.
const heedEvery = 1 << 16

// SortedRowsHeeding is SortedRows for a sort that heed can cut short with a panic.
func (b Bytes) SortedRowsHeeding(heed func()) []int32 {
	n := b.Len()
	if n < 2 {
		return Sequence(n)
	}
	shared := b.At(0)
	for i := 1; i < n; i++ {
		for row := b.At(i); !bytes.HasPrefix(row, shared); {
			shared = shared[:len(shared)-1]
		}
	}
	entries := make([]sortEntry, n)
	for i := range entries {
		var head [8]byte
		copy(head[:], b.At(i)[len(shared):])
		entries[i] = sortEntry{binary.BigEndian.Uint64(head[:]), int32(i)}
	}
	var scratch []sortEntry
	if n >= radixFrom {
		scratch = make([]sortEntry, n)
	}
	b.sortEntries(entries, scratch, 56, heed)
	rows := make([]int32, n)
	for i, e := range entries {
		rows[i] = e.row
	}
	return rows
}

// sortEntries sorts entries whose heads agree above the byte at shift.
func (b *Bytes) sortEntries(entries, scratch []sortEntry, shift int, heed func()) {
	if len(entries) >= radixFrom {
		heed()
	}
	if len(entries) < radixFrom || shift < 0 {
		ties := 0
		slices.SortFunc(entries, func(x, y sortEntry) int {
			if x.head != y.head {
				return cmp.Compare(x.head, y.head)
			}
			if ties++; ties%heedEvery == 0 {
				heed()
			}
			return cmp.Or(bytes.Compare(b.At(int(x.row)), b.At(int(y.row))), cmp.Compare(x.row, y.row))
		})
		return
	}
	var next [256]int
	for _, e := range entries {
		next[byte(e.head>>shift)]++
	}
	at := 0
	for digit, count := range next {
		next[digit], at = at, at+count
	}
	for _, e := range entries {
		digit := byte(e.head >> shift)
		scratch[next[digit]] = e
		next[digit]++
	}
	copy(entries, scratch)
	from := 0
	for _, to := range next {
		if to-from > 1 {
			b.sortEntries(entries[from:to], scratch, shift-8, heed)
		}
		from = to
	}
}
