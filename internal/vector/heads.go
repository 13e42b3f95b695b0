package vector

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
)

// Headed is a row with its head: a number that is no greater than that of any later row.
// Heads settle most of an order without a visit to the rows themselves.
type Headed struct {
	Head uint64
	Place
}

// KeyHead returns a head for a sort key. It is the start of the first value.
func KeyHead(key []byte) uint64 {
	switch {
	case len(key) == 0 || key[0] == nullFirstMarker:
		return 0
	case key[0] == nullLastMarker:
		return math.MaxUint64
	}
	return firstWord(key[1:])
}

// firstWord reads eight bytes, of which those that s lacks are zero.
func firstWord(s []byte) (word uint64) {
	if len(s) >= 8 {
		return binary.BigEndian.Uint64(s)
	}
	for i, c := range s {
		word |= uint64(c) << (56 - 8*i)
	}
	return word
}

// tied returns how many of the first rows have the same head.
func tied(rows []Headed) (n int) {
	for n = 1; n < len(rows) && rows[n].Head == rows[0].Head; {
		n++
	}
	return n
}

const (
	// radixFrom is the number of rows from which counting beats comparing.
	radixFrom = 24
	// digitBits keeps the counts, and the places that rows are dealt to, in the cache.
	digitBits = 11
)

// headSorter is room to sort by heads.
type headSorter struct {
	scratch []Headed
	next    []int32
}

// byHead sorts rows by their heads alone. It is stable.
func (s *headSorter) byHead(rows []Headed) {
	if len(rows) >= radixFrom && s.deal(rows) {
		return
	}
	for i := 1; i < len(rows); i++ {
		row, at := rows[i], i
		for ; at > 0 && rows[at-1].Head > row.Head; at-- {
			rows[at] = rows[at-1]
		}
		rows[at] = row
	}
}

// deal brings each row within radixFrom of its place, by the first bits in which heads differ.
// It reports whether they are known to be sorted.
func (s *headSorter) deal(rows []Headed) (sorted bool) {
	least, most, ascends := rows[0].Head, rows[0].Head, true
	for _, r := range rows {
		if r.Head < most {
			ascends = false
		}
		least, most = min(least, r.Head), max(most, r.Head)
	}
	if ascends {
		return true
	}
	shift := max(0, bits.Len64(most-least)-min(digitBits, bits.Len(uint(len(rows))))) & 63
	digit := func(r Headed) uint64 { return (r.Head - least) >> shift }
	s.next, s.scratch = slices.Grow(s.next[:0], int((most-least)>>shift)+1), append(s.scratch[:0], rows...)
	next := s.next[:(most-least)>>shift+1]
	clear(next)
	for _, r := range rows {
		next[digit(r)]++
	}
	var at int32
	for d, count := range next {
		next[d], at = at, at+count
	}
	for _, r := range s.scratch {
		d := digit(r)
		rows[next[d]] = r
		next[d]++
	}
	if shift == 0 {
		return true
	}
	for from := 0; from+radixFrom <= len(rows); {
		d, to := digit(rows[from]), from+radixFrom-1
		if digit(rows[to]) != d {
			from++
			continue
		}
		for to < len(rows) && digit(rows[to]) == d {
			to++
		}
		s.byHead(rows[from:to])
		from = to
	}
	return false
}
