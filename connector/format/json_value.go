package format

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/streamsql/streamsql/sql"
)

const (
	// failed is the offset that a scanning method returns for malformed text.
	failed = -1
	// maxDepth bounds the nesting of objects and arrays, and with it the stack.
	maxDepth = 1000

	wantObject = `"{"`
	endOfLine  = "the end of the line"
)

// jsonScanner checks JSON's grammar. Its methods take the offset at which
// something starts and return the offset after it, or failed. None passes the line
// feed that ends a record, so a malformed record cannot spoil the next.
type jsonScanner struct {
	data  []byte
	marks marks // of stringStops
	// A line feed before end is space, as within a message. Any other ends the record.
	end int
	// The last failure was at failedAt, where the grammar called for wanted.
	failedAt int
	wanted   string
	// longExponent says that some number had an exponent of more than three digits.
	longExponent bool
}

// peek returns the byte at i. The data ends as a line does.
func (s *jsonScanner) peek(i int) byte {
	if uint(i) < uint(len(s.data)) {
		return s.data[i]
	}
	return '\n'
}

func (s *jsonScanner) skipSpace(i int) int {
	for c := s.peek(i); c == ' ' || c == '\r' || c == '\t' || c == '\n' && i < s.end; c = s.peek(i) {
		i++
	}
	return i
}

func (s *jsonScanner) fail(i int, wanted string) int {
	s.failedAt, s.wanted = i, wanted
	return failed
}

// explain describes the last failure, in the record that begins at start and ends with ending.
func (s *jsonScanner) explain(start int, ending string) *sql.Error {
	found := ending
	if s.peek(s.skipSpace(s.failedAt)) != '\n' {
		_, size := utf8.DecodeRune(s.data[s.failedAt:])
		found = fmt.Sprintf("%q", s.data[s.failedAt:][:size])
	}
	return sql.Errorf(sql.InvalidTextRepresentation, "invalid JSON at byte %d: expected %s, found %s", s.failedAt-start+1, s.wanted, found)
}

// explainLine is explain for a line of a file.
func (s *jsonScanner) explainLine(start int) error {
	err := s.explain(start, endOfLine)
	if s.wanted == wantObject || len(bytes.TrimSpace(s.data[start:s.failedAt])) == 1 {
		return err.WithHint("Unless the file starts with an array or an indented object, each line must hold one whole object.")
	}
	return err
}

// value scans any value that lies inside depth objects and arrays.
func (s *jsonScanner) value(i, depth int) (int, cellKind) {
	switch c := s.peek(i); c {
	case '"':
		return s.quoted(i)
	case '{', '[':
		return s.nested(i, depth+1), nestedCell
	case 't':
		return s.literal(i, "true"), boolCell
	case 'f':
		return s.literal(i, "false"), boolCell
	case 'n':
		return s.literal(i, "null"), nullCell
	default:
		if c != '-' && c-'0' > 9 {
			return s.fail(i, "a value"), nullCell
		}
		return s.number(i), numberCell
	}
}

func (s *jsonScanner) literal(i int, word string) int {
	if end := i + len(word); end <= len(s.data) && string(s.data[i:end]) == word {
		return end
	}
	return s.fail(i, "a value")
}

func (s *jsonScanner) number(i int) int {
	if s.peek(i) == '-' {
		i++
	}
	if s.peek(i) == '0' {
		i++
	} else if i = s.digits(i); i == failed {
		return failed
	}
	if s.peek(i) == '.' {
		if i = s.digits(i + 1); i == failed {
			return failed
		}
	}
	if s.peek(i)|0x20 != 'e' {
		return i
	}
	if c := s.peek(i + 1); c == '+' || c == '-' {
		i++
	}
	end := s.digits(i + 1)
	s.longExponent = s.longExponent || end-i > len("e308")
	return end
}

func (s *jsonScanner) digits(i int) int {
	if end := digitsEnd(s.data, i); end > i {
		return end
	}
	return s.fail(i, "a digit")
}

// quoted scans a string. Its encoding is checked only if a column takes it.
func (s *jsonScanner) quoted(i int) (int, cellKind) {
	kind := stringCell
	for i++; ; kind = escapedCell {
		switch i = s.marks.next(i); s.peek(i) {
		case '"':
			return i + 1, kind
		case '\\':
			if i = s.escape(i); i == failed {
				return failed, kind
			}
		default:
			return s.fail(i, "a closing quote"), kind
		}
	}
}

// unescaped maps the letter after a backslash to the byte that it stands for.
var unescaped = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

const unicodeEscapeSize = len(`\u0000`)

func (s *jsonScanner) escape(i int) int {
	if unescaped[s.peek(i+1)] != 0 {
		return i + 2
	}
	if _, ok := unicodeEscape(s.data[i:]); ok {
		return i + unicodeEscapeSize
	}
	return s.fail(i+1, "an escape sequence")
}

// unicodeEscape reads the \uXXXX with which text starts.
func unicodeEscape(text []byte) (r rune, ok bool) {
	if len(text) < unicodeEscapeSize || text[0] != '\\' || text[1] != 'u' {
		return 0, false
	}
	for _, c := range text[2:unicodeEscapeSize] {
		switch {
		case c-'0' <= 9:
			r = r<<4 | rune(c-'0')
		case c|0x20-'a' < 6:
			r = r<<4 | rune(c|0x20-'a'+10)
		default:
			return 0, false
		}
	}
	return r, true
}

// appendUnescaped appends the value of a string that has been scanned. Half of a
// surrogate pair becomes U+FFFD.
func appendUnescaped(dst, text []byte) []byte {
	for {
		if dst, text = appendToEscape(dst, text); len(text) == 0 {
			return dst
		}
		r, _ := unicodeEscape(text)
		if text = text[unicodeEscapeSize:]; utf16.IsSurrogate(r) {
			low, _ := unicodeEscape(text)
			if r = utf16.DecodeRune(r, low); r != utf8.RuneError {
				text = text[unicodeEscapeSize:]
			}
		}
		dst = utf8.AppendRune(dst, r)
	}
}

// appendToEscape appends the value of a string up to its first \u, and returns the rest.
func appendToEscape(dst, text []byte) (_, rest []byte) {
	// Escapes come close together, so a few words are copied before a search is worth its call.
	const patience = 4
	i, n := 0, len(dst)
	dst = slices.Grow(dst, len(text))[:n+len(text)]
	for clean := 0; i < len(text); {
		if text[i] == '\\' {
			if text[i+1] == 'u' {
				break
			}
			dst[n], i, n, clean = unescaped[text[i+1]], i+2, n+1, 0
			continue
		}
		size := 1
		if i+wordSize > len(text) {
			dst[n] = text[i]
		} else if clean++; clean <= patience {
			w := wordAt(text, i)
			binary.LittleEndian.PutUint64(dst[n:], w)
			size = firstPassed(equalBytes(w, '\\'))
		} else {
			plain, _, _ := bytes.Cut(text[i:], []byte{'\\'})
			size = copy(dst[n:], plain)
		}
		i, n = i+size, n+size
	}
	return dst[:n], text[i:]
}

// memberKey scans a key, its colon and the space after that. It returns the key
// without quotes.
func (s *jsonScanner) memberKey(i int) (key []byte, kind cellKind, end int) {
	if s.peek(i) != '"' {
		return nil, kind, s.fail(i, "a key in double quotes")
	}
	if end, kind = s.quoted(i); end == failed {
		return nil, kind, failed
	}
	colon := s.skipSpace(end)
	if s.peek(colon) != ':' {
		return nil, kind, s.fail(colon, `":"`)
	}
	return s.data[i+1 : end-1], kind, s.skipSpace(colon + 1)
}

// nested scans an object or an array.
func (s *jsonScanner) nested(i, depth int) int {
	if depth > maxDepth {
		return s.fail(i, fmt.Sprintf("at most %d levels of nesting", maxDepth))
	}
	closer, wanted := byte(']'), `"," or "]"`
	if s.data[i] == '{' {
		closer, wanted = '}', `"," or "}"`
	}
	if i = s.skipSpace(i + 1); s.peek(i) == closer {
		return i + 1
	}
	for {
		if closer == '}' {
			if _, _, i = s.memberKey(i); i == failed {
				return failed
			}
		}
		if i, _ = s.value(i, depth); i == failed {
			return failed
		}
		switch i = s.skipSpace(i); s.peek(i) {
		case closer:
			return i + 1
		case ',':
			i = s.skipSpace(i + 1)
		default:
			return s.fail(i, wanted)
		}
	}
}
