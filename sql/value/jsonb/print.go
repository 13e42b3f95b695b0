package jsonb

import (
	"encoding/hex"
	"strconv"
	"strings"
)

// The characters that have short escapes, and the letters that stand for them.
const (
	escapedChars  = "\"\\\n\t\r\b\f/"
	escapeLetters = `"\ntrbf/`
)

func needsEscape(c byte) bool { return c < ' ' || c == '"' || c == '\\' }

// AppendQuoted appends the JSON text of a string.
func AppendQuoted(dst, chars []byte) []byte {
	dst = append(dst, '"')
	done := 0
	for i, c := range chars {
		if !needsEscape(c) {
			continue
		}
		dst, done = append(dst, chars[done:i]...), i+1
		if short := strings.IndexByte(escapedChars, c); short >= 0 {
			dst = append(dst, '\\', escapeLetters[short])
		} else {
			dst = hex.AppendEncode(append(dst, `\u00`...), chars[i:done])
		}
	}
	return append(append(dst, chars[done:]...), '"')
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
