package format

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

// marks has a bit for each byte of a chunk, set if the byte may end a value.
// Setting them all in one sweep suits vector instructions, and a scanner then
// crosses a value in a step or two, whatever its length.
//
// The bits past the end of the chunk are set too, so that every search ends.
type marks []byte

// markSet is the bytes to mark: a, b and those less than below. All are ASCII.
type markSet struct{ a, b, below byte }

func (s markSet) has(c byte) bool { return c == s.a || c == s.b || c < s.below }

// makeMarks marks data, in the memory of old if that is enough.
func makeMarks(old marks, data []byte, set markSet) marks {
	whole := len(data) / 8
	m := slices.Grow(old[:0], whole+2*wordSize)[:whole+2*wordSize]
	done := markVectors(m, data, set)
	markWords(m[done/8:], data[done:], set)
	for i := whole; i < len(m); i++ {
		m[i] = 0xff
	}
	for i, c := range data[8*whole:] {
		if !set.has(c) {
			m[whole] &^= 1 << i
		}
	}
	return m
}

// markWords marks the whole words of data.
func markWords(m marks, data []byte, set markSet) {
	// Adding to the low seven bits of a byte cannot carry into the next byte.
	const lowBits = 0x7f * eachByte
	a, b, rise := eachByte*uint64(set.a), eachByte*uint64(set.b), eachByte*uint64(0x80-set.below)
	for i := range len(data) / wordSize {
		w := wordAt(data, i*wordSize)
		low := w & lowBits
		unmarked := w | ((low^a)+lowBits)&((low^b)+lowBits)&(low+rise)
		// The product gathers the eight top bits in its last byte.
		m[i] = byte(^unmarked & topBits * 0x0002040810204081 >> 56)
	}
}

// next returns the offset of the first marked byte from i on, or the length of the
// chunk, which i must not exceed.
func (m marks) next(i int) int {
	for ; ; i = i&^7 + 64 {
		if w := binary.LittleEndian.Uint64(m[i>>3:i>>3+wordSize]) >> (i & 7); w != 0 {
			return i + bits.TrailingZeros64(w)
		}
	}
}
