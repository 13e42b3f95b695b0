package format

import (
	"encoding/binary"
	"math/bits"
)

// This file treats eight bytes as one word, the first in the lowest bits. A test
// sets the top bit of the first byte that passes it. Borrows may set the top bits
// of later bytes too, so only the first counts.
const (
	wordSize = 8
	eachByte = 0x0101010101010101
	topBits  = 0x80 * eachByte
)

func wordAt(data []byte, i int) uint64 { return binary.LittleEndian.Uint64(data[i : i+wordSize]) }

// firstPassed returns the index of the first byte that passed a test, or wordSize.
func firstPassed(test uint64) int { return bits.TrailingZeros64(test) >> 3 }

func nonDigits(w uint64) uint64 {
	w ^= eachByte * '0'
	return (w | (w + eachByte*(0x80-10))) & topBits
}

func equalBytes(w uint64, c byte) uint64 {
	w ^= eachByte * uint64(c)
	return (w - eachByte) &^ w & topBits
}

// digitsEnd returns the end of the run of digits at i.
func digitsEnd(data []byte, i int) int {
	for ; i+wordSize <= len(data); i += wordSize {
		if test := nonDigits(wordAt(data, i)); test != 0 {
			return i + firstPassed(test)
		}
	}
	for i < len(data) && data[i]-'0' <= 9 {
		i++
	}
	return i
}

// leadingDigits returns the number that the first n bytes of w spell, if they are
// digits. n is from 1 to 8.
func leadingDigits(w uint64, n int) (number uint64, ok bool) {
	shift := uint(wordSize-n) * 8 & 63
	ok = nonDigits(w)<<shift == 0
	w = w & (eachByte * 0x0f) << shift
	// Each step joins neighbours: digits into pairs, into fours, into all eight.
	w = w * (10<<8 + 1) >> 8 & 0x00ff00ff00ff00ff
	w = w * (100<<16 + 1) >> 16 & 0x0000ffff0000ffff
	return w * (10000<<32 + 1) >> 32, ok
}
