package jsonb

import (
	"encoding/binary"
	"encoding/hex"
	"math/bits"
	"strconv"
	"strings"
)

// The characters that have short escapes, and the letters that stand for them.
const (
	escapedChars  = "\"\\\n\t\r\b\f/"
	escapeLetters = `"\ntrbf/`
)

// plainPrefix returns how many bytes of s come before the first that a string must escape.
func plainPrefix(s []byte) int {
	const ones, highBits = 0x0101010101010101, 0x8080808080808080
	below := func(w, limit uint64) uint64 { return (w - ones*limit) &^ w & highBits }
	n := 0
	for ; n+8 <= len(s); n += 8 {
		w := binary.LittleEndian.Uint64(s[n:])
		if stops := below(w, ' ') | below(w^ones*'"', 1) | below(w^ones*'\\', 1); stops != 0 {
			return n + bits.TrailingZeros64(stops)/8
		}
	}
	for n < len(s) && s[n] >= ' ' && s[n] != '"' && s[n] != '\\' {
		n++
	}
	return n
}

// AppendQuoted appends the JSON text of a string.
func AppendQuoted(dst, chars []byte) []byte {
	for dst = append(dst, '"'); ; chars = chars[1:] {
		n := plainPrefix(chars)
		if dst, chars = append(dst, chars[:n]...), chars[n:]; len(chars) == 0 {
			return append(dst, '"')
		}
		if short := strings.IndexByte(escapedChars, chars[0]); short >= 0 {
			dst = append(dst, '\\', escapeLetters[short])
		} else {
			dst = hex.AppendEncode(append(dst, `\u00`...), chars[:1])
		}
	}
}

// AppendJSON appends v's text on one line, as PostgreSQL prints it.
func (v Value) AppendJSON(dst []byte) []byte {
	dst, _ = v.print(dst, oneLine)
	return dst
}

// AppendIndented appends v's text with a line for each element and member.
func (v Value) AppendIndented(dst []byte) []byte {
	dst, _ = v.print(dst, 0)
	return dst
}

// AppendUnquoted appends the characters of a string, or the text of another value.
func (v Value) AppendUnquoted(dst []byte) []byte {
	if v[0] == stringTag {
		return append(dst, v.Chars()...)
	}
	return v.AppendJSON(dst)
}

// oneLine is the depth of a value that is not indented.
const oneLine = -1

// print appends the value with which v starts, and returns what follows it.
func (v Value) print(dst []byte, depth int) ([]byte, Value) {
	size := v.tokenSize()
	switch token := v[:size]; v.Kind() {
	case Null:
		dst = append(dst, "null"...)
	case String:
		dst = AppendQuoted(dst, token.Chars())
	case Number:
		dst = token.appendNumeral(dst)
	case Boolean:
		dst = strconv.AppendBool(dst, v.Bool())
	case Array:
		return v.printContainer(dst, depth, '[', ']')
	case Object:
		return v.printContainer(dst, depth, '{', '}')
	}
	return dst, v[size:]
}

func (v Value) printContainer(dst []byte, depth int, opening, closing byte) ([]byte, Value) {
	inner, comma := depth+1, ","
	if depth == oneLine {
		inner, comma = oneLine, ", "
	}
	dst = append(dst, opening)
	rest := v[headerSize:]
	for i := range v.Len() {
		if i > 0 {
			dst = append(dst, comma...)
		}
		if dst = appendLineBreak(dst, inner); v[0] == objectTag {
			dst, rest = rest.print(dst, inner)
			dst = append(dst, ": "...)
		}
		dst, rest = rest.print(dst, inner)
	}
	return append(appendLineBreak(dst, depth), closing), rest
}

func appendLineBreak(dst []byte, depth int) []byte {
	if depth != oneLine {
		dst = append(dst, '\n')
	}
	for range depth {
		dst = append(dst, "    "...)
	}
	return dst
}
