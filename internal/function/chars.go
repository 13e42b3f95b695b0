package function

import (
	"encoding/binary"
	"math/bits"
	"unicode/utf8"

	"github.com/streamsql/streamsql/internal/vector"
)

// highBits has the bit of each of eight bytes that ASCII leaves clear.
const highBits = 0x8080808080808080

func isASCII(s []byte) bool {
	var seen uint64
	for ; len(s) >= 8; s = s[8:] {
		seen |= binary.LittleEndian.Uint64(s)
	}
	for _, b := range s {
		seen |= uint64(b)
	}
	return seen&highBits == 0
}

// countChars returns the number of characters in valid UTF-8.
func countChars(s []byte) int {
	n := len(s)
	for ; len(s) >= 8; s = s[8:] {
		w := binary.LittleEndian.Uint64(s)
		n -= bits.OnesCount64(w &^ (w << 1) & highBits) // continuation bytes are 10xxxxxx
	}
	for _, b := range s {
		if !utf8.RuneStart(b) {
			n--
		}
	}
	return n
}

// skipChars returns how many bytes the first n characters of s take.
func skipChars(s []byte, n int64) int {
	if n >= int64(len(s)) {
		return len(s)
	}
	at := 0
	for ; n >= 8 && at+8 <= len(s) && binary.LittleEndian.Uint64(s[at:])&highBits == 0; n -= 8 {
		at += 8
	}
	for ; n > 0 && at < len(s); n-- {
		at++
		for at < len(s) && !utf8.RuneStart(s[at]) {
			at++
		}
	}
	return at
}

// contents returns the bytes of all rows together.
func contents(b vector.Bytes) []byte { return b.Data[b.Offsets[0]:b.Offsets[b.Len()]] }
