package value

import (
	"bytes"
	"encoding/hex"
	"unicode/utf8"

	"github.com/streamsql/streamsql/sql"
)

// ParseBytea reads a BYTEA in the hex (\x0aff) or the escape (a\012) format and
// appends its bytes to dst.
func ParseBytea(dst, text []byte) ([]byte, error) {
	if digits, ok := bytes.CutPrefix(text, []byte(`\x`)); ok {
		return parseHexBytea(dst, digits)
	}
	out := dst
	for s := (scanner{text: text}); !s.done(); {
		switch a, b, c := s.peekAt(1)-'0', s.peekAt(2)-'0', s.peekAt(3)-'0'; {
		case s.peek() != '\\':
			out = append(out, s.peek())
			s.at++
		case s.peekAt(1) == '\\':
			out = append(out, '\\')
			s.at += 2
		case a <= 3 && b <= 7 && c <= 7:
			out = append(out, a<<6|b<<3|c)
			s.at += 4
		default:
			return dst, sql.Errorf(sql.InvalidTextRepresentation, "invalid input syntax for type bytea")
		}
	}
	return out, nil
}

func parseHexBytea(dst, digits []byte) ([]byte, error) {
	out := dst
	s := scanner{text: digits}
	for s.skipBlanks(); !s.done(); s.skipBlanks() {
		b, ok := s.hexByte()
		if ok {
			out = append(out, b)
			continue
		}
		if hexDigit(s.peek()) >= 0 {
			s.at++
		}
		if s.done() {
			return dst, sql.Errorf(sql.InvalidParameterValue, "invalid hexadecimal data: odd number of digits")
		}
		_, size := utf8.DecodeRune(digits[s.at:])
		return dst, sql.Errorf(sql.InvalidParameterValue, `invalid hexadecimal digit: "%s"`, excerpt(digits[s.at:s.at+size]))
	}
	return out, nil
}

// AppendBytea appends b in the hex format.
func AppendBytea(dst, b []byte) []byte { return hex.AppendEncode(append(dst, `\x`...), b) }

// ParseUUID reads 32 hexadecimal digits, which may stand in braces and have a
// hyphen after any group of four.
func ParseUUID(text []byte) (id [16]byte, err error) {
	s := scanner{text: text}
	braced, ok := s.accept('{'), true
	for i := 0; ok && i < len(id); i++ {
		if i > 0 && i%2 == 0 {
			s.accept('-')
		}
		id[i], ok = s.hexByte()
	}
	if !ok || braced && !s.accept('}') || !s.done() {
		return [16]byte{}, invalidInput(sql.InvalidTextRepresentation, "uuid", text)
	}
	return id, nil
}

// AppendUUID appends the 16 bytes of id in the standard form.
func AppendUUID(dst, id []byte) []byte {
	for i := range id {
		if i == 4 || i == 6 || i == 8 || i == 10 {
			dst = append(dst, '-')
		}
		dst = hex.AppendEncode(dst, id[i:i+1])
	}
	return dst
}

func (s *scanner) hexByte() (byte, bool) {
	high, low := hexDigit(s.peek()), hexDigit(s.peekAt(1))
	if high < 0 || low < 0 {
		return 0, false
	}
	s.at += 2
	return byte(high<<4 | low), true
}

func hexDigit(c byte) int {
	switch {
	case c-'0' <= 9:
		return int(c - '0')
	case c|0x20-'a' < 6:
		return int(c|0x20-'a') + 10
	}
	return -1
}
