package format

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"unicode/utf8"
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

// blockSize is how many bytes have their marks in a word.
const blockSize = 8 * wordSize

// instructionSet is a level of vector instructions, each with those before it.
type instructionSet int

const (
	portable instructionSet = iota
	avx2
	avx512
)

// makeMarks marks data, in the memory of old if that is enough.
func makeMarks(old marks, data []byte, set markSet) marks {
	old.sweep(data, set)
	return old
}

// sweep replaces the marks with those of data, and reports whether all of that is ASCII.
func (m *marks) sweep(data []byte, set markSet) (ascii bool) {
	whole := len(data) / 8
	out := slices.Grow((*m)[:0], whole+2*wordSize)[:whole+2*wordSize]
	done, ascii := markVectors(out, data, set)
	ascii = markWords(out[done/8:], data[done:], set) && ascii
	for i := whole; i < len(out); i++ {
		out[i] = 0xff
	}
	for i, c := range data[8*whole:] {
		if ascii = ascii && c < utf8.RuneSelf; !set.has(c) {
			out[whole] &^= 1 << i
		}
	}
	*m = out
	return ascii
}

// markWords marks the whole words of data, and reports whether they are ASCII.
func markWords(m marks, data []byte, set markSet) (ascii bool) {
	// Adding to the low seven bits of a byte cannot carry into the next byte.
	const lowBits = 0x7f * eachByte
	a, b, rise := eachByte*uint64(set.a), eachByte*uint64(set.b), eachByte*uint64(0x80-set.below)
	var all uint64
	for i := range len(data) / wordSize {
		w := wordAt(data, i*wordSize)
		all |= w
		low := w & lowBits
		unmarked := w | ((low^a)+lowBits)&((low^b)+lowBits)&(low+rise)
		// The product gathers the eight top bits in its last byte.
		m[i] = byte(^unmarked & topBits * 0x0002040810204081 >> 56)
	}
	return all&topBits == 0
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

// count returns the number of marks from one offset up to another, which must not exceed the
// length of the chunk.
func (m marks) count(from, to int) int {
	n := -bits.OnesCount64(m.before(from))
	for block := from / blockSize; block < to/blockSize; block++ {
		n += bits.OnesCount64(wordAt(m, block*wordSize))
	}
	return n + bits.OnesCount64(m.before(to))
}

// before returns the marks that precede an offset in its block.
func (m marks) before(i int) uint64 {
	return wordAt(m, i/blockSize*wordSize) & (1<<(uint(i)%blockSize) - 1)
}
