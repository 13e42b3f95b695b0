package sql

import (
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

func (l *lexer) quotedName() string {
	start := l.offset
	name := l.delimited(start, `"`, "quoted identifier")
	if name == "" {
		l.reject(start, "zero-length delimited identifier")
	}
	return name
}

// delimited scans text between two quotes, in which a doubled quote stands for
// one. Without any, the result shares the script's memory.
func (l *lexer) delimited(start int, quote, what string) string {
	first := l.offset + 1
	for strings.HasPrefix(l.rest(), quote) {
		n := strings.Index(l.rest()[1:], quote)
		if n < 0 {
			l.unterminated(start, what)
		}
		l.offset += n + 2
	}
	text := l.script[first : l.offset-1]
	if !strings.Contains(text, quote) {
		return text
	}
	return strings.ReplaceAll(text, quote+quote, quote)
}

// quotedString scans a string in single quotes, with the parts that continue it
// on later lines.
func (l *lexer) quotedString(start int, backslashes bool) string {
	parts := make([]string, 0, 1)
	for more := true; more; more = l.skipToContinuation() {
		if backslashes {
			parts = append(parts, l.escaped(start))
		} else {
			parts = append(parts, l.delimited(start, "'", "quoted string"))
		}
	}
	text := strings.Join(parts, "")
	if backslashes {
		if i := firstInvalidByte(text); i >= 0 {
			fail(invalidByte(text[i]).At(Pos(start + 1)))
		}
	}
	return text
}

// skipToContinuation moves to a quote that only blanks with a line break among
// them separate from the string just read.
func (l *lexer) skipToContinuation() bool {
	end := l.offset
	l.skipSpaceAndLineComments()
	if l.peek(0) == '\'' && strings.ContainsAny(l.script[end:l.offset], "\r\n") {
		return true
	}
	l.offset = end
	return false
}

// escaped scans one part of an E'...' string.
func (l *lexer) escaped(start int) string {
	var text []byte
	l.offset++
	for {
		switch c := l.peek(0); {
		case l.offset == len(l.script):
			l.unterminated(start, "quoted string")
		case c == '\\' && l.offset+1 < len(l.script):
			text = l.appendEscape(text)
		case c == '\'' && l.peek(1) == '\'':
			text = append(text, l.take(2)[0])
		case c == '\'':
			l.offset++
			return string(text)
		default:
			text = append(text, l.take(1)...)
		}
	}
}

func (l *lexer) appendEscape(text []byte) []byte {
	if c := l.peek(1); c == 'u' || c == 'U' {
		return utf8.AppendRune(text, l.unicodeEscape())
	}
	l.offset++
	if value, n := l.digits(8, 3); n > 0 {
		return append(text, byte(value))
	}
	c := l.take(1)[0]
	if c == 'x' {
		if value, n := l.digits(16, 2); n > 0 {
			return append(text, byte(value))
		}
	}
	if i := strings.IndexByte("bfnrt", c); i >= 0 {
		c = "\b\f\n\r\t"[i]
	}
	return append(text, c)
}

// unicodeEscape scans \uXXXX, \UXXXXXXXX, or a surrogate pair of them.
func (l *lexer) unicodeEscape() rune {
	start := l.offset
	r := l.codePoint()
	if utf16.IsSurrogate(r) {
		var low rune
		if l.peek(0) == '\\' && (l.peek(1) == 'u' || l.peek(1) == 'U') {
			low = l.codePoint()
		}
		if r = utf16.DecodeRune(r, low); r == utf8.RuneError {
			l.reject(start, "invalid Unicode surrogate pair")
		}
	}
	if r == 0 || !utf8.ValidRune(r) {
		l.reject(start, "invalid Unicode escape value")
	}
	return r
}

func (l *lexer) codePoint() rune {
	start, want := l.offset, 4
	if l.take(2) == `\U` {
		want = 8
	}
	value, n := l.digits(16, want)
	if n < want {
		fail(Errorf(InvalidEscapeSequence, "invalid Unicode escape").At(Pos(start + 1)).
			WithHint(`Unicode escapes must be \uXXXX or \UXXXXXXXX.`))
	}
	return rune(value)
}

// digits scans at most limit digits in a base, and tells how many it found.
func (l *lexer) digits(base, limit int) (value uint64, n int) {
	for n = min(limit, len(l.rest())); n > 0; n-- {
		if value, err := strconv.ParseUint(l.rest()[:n], base, 32); err == nil {
			l.offset += n
			return value, n
		}
	}
	return 0, 0
}

// dollarString scans $tag$text$tag$.
func (l *lexer) dollarString() string {
	start := l.offset
	l.offset++
	l.takeWhile(func(c byte) bool { return isLetter(c) || isDigit(c) })
	if l.peek(0) != '$' {
		l.offset = start + 1
		l.reject(start, "syntax error")
	}
	l.offset++
	tag := l.script[start:l.offset]
	text, _, closed := strings.Cut(l.rest(), tag)
	if !closed {
		l.unterminated(start, "dollar-quoted string")
	}
	l.offset += len(text) + len(tag)
	return text
}
