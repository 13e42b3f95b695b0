package value

import (
	"math"
	"strings"

	"github.com/streamsql/streamsql/sql"
)

// scanner walks over a value's text.
type scanner struct {
	text []byte
	at   int
}

func (s *scanner) done() bool { return s.at >= len(s.text) }

// peek returns the next byte, or 0 at the end.
func (s *scanner) peek() byte { return s.peekAt(0) }

func (s *scanner) peekAt(ahead int) byte {
	if i := s.at + ahead; i < len(s.text) {
		return s.text[i]
	}
	return 0
}

func (s *scanner) atDigit() bool { return s.peek()-'0' <= 9 }

func (s *scanner) atLetter() bool { return s.peek()|0x20-'a' < 26 }

func (s *scanner) atSign() bool { return s.peek() == '+' || s.peek() == '-' }

// accept skips c if it comes next.
func (s *scanner) accept(c byte) bool {
	if s.peek() != c {
		return false
	}
	s.at++
	return true
}

// acceptFold skips word if it comes next, in any case.
func (s *scanner) acceptFold(word string) bool {
	end := s.at + len(word)
	if end > len(s.text) || !equalFold(s.text[s.at:end], word) {
		return false
	}
	s.at = end
	return true
}

func (s *scanner) skipBlanks() {
	for isBlank(s.peek()) {
		s.at++
	}
}

// sign reads an optional sign as 1 or -1.
func (s *scanner) sign() int64 {
	if s.accept('-') {
		return -1
	}
	s.accept('+')
	return 1
}

// number reads a run of digits. One that does not fit gives math.MaxInt64.
func (s *scanner) number() (n int64, width int) { return s.digits(math.MaxInt) }

// digits is number, stopping after most digits.
func (s *scanner) digits(most int) (n int64, width int) {
	for ; width < most && s.atDigit(); width++ {
		if digit := int64(s.peek() - '0'); n > (math.MaxInt64-digit)/10 {
			n = math.MaxInt64
		} else {
			n = n*10 + digit
		}
		s.at++
	}
	return n, width
}

// fraction reads the digits after a decimal point.
func (s *scanner) fraction() float64 {
	n, width := s.digits(15)
	s.number()
	return float64(n) / math.Pow10(width)
}

// micros reads the digits after the decimal point of a number of seconds.
func (s *scanner) micros() int64 {
	return int64(math.RoundToEven(s.fraction() * float64(Second)))
}

// word reads a run of letters.
func (s *scanner) word() []byte {
	start := s.at
	for s.atLetter() {
		s.at++
	}
	return s.text[start:s.at]
}

func isBlank(c byte) bool { return c == ' ' || c >= '\t' && c <= '\r' }

func trimBlanks(s []byte) []byte {
	for len(s) > 0 && isBlank(s[0]) {
		s = s[1:]
	}
	for len(s) > 0 && isBlank(s[len(s)-1]) {
		s = s[:len(s)-1]
	}
	return s
}

func lowerByte(c byte) byte {
	if c-'A' < 26 {
		return c | 0x20
	}
	return c
}

func equalFold(s []byte, word string) bool {
	if len(s) != len(word) {
		return false
	}
	for i, c := range s {
		if lowerByte(c) != lowerByte(word[i]) {
			return false
		}
	}
	return true
}

// lookupFold finds word, in any case, in a table whose keys are in lower case.
func lookupFold[T any](table map[string]T, word []byte) (entry T, ok bool) {
	var lower [48]byte
	if len(word) > len(lower) {
		return entry, false
	}
	for i, c := range word {
		lower[i] = lowerByte(c)
	}
	entry, ok = table[string(lower[:len(word)])]
	return entry, ok
}

func invalidInput(code sql.Code, typeName string, text []byte) *sql.Error {
	return sql.Errorf(code, `invalid input syntax for type %s: "%s"`, typeName, excerpt(text))
}

// excerpt makes text fit for a message: short, valid UTF-8, and without NUL.
func excerpt(text []byte) string {
	const most = 200
	s := string(text[:min(len(text), most)])
	if len(text) > most {
		s += "..."
	}
	return strings.ReplaceAll(strings.ToValidUTF8(s, "\uFFFD"), "\x00", "\uFFFD")
}
