package jsonb

import (
	"bytes"
	"math"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/streamsql/streamsql/sql"
)

// maxDepth bounds how deeply the arrays and objects of an input nest.
const maxDepth = 1000

// Parse appends the Value that text spells. On error it returns dst as it was.
func Parse(dst, text []byte) ([]byte, error) {
	if !utf8.Valid(text) {
		return dst, sql.Errorf(sql.CharacterNotInRepertoire, `invalid byte sequence for encoding "UTF8"`)
	}
	p := parser{text: text, out: dst}
	if p.value(maxDepth) && p.peek() == 0 && p.at == len(text) {
		return p.out, nil
	}
	return dst, p.failure()
}

// AppendValue appends the Value that t spells.
func (t Text) AppendValue(dst []byte) []byte {
	p := parser{text: t, out: dst}
	p.value(math.MaxInt)
	return p.out
}

// parser's methods append what they read to out. They return false where the text
// goes wrong, having set err unless its syntax is the cause.
type parser struct {
	text, out []byte
	at        int
	err       error
}

func (p *parser) failure() error {
	if p.err != nil {
		return p.err
	}
	err := sql.Errorf(sql.InvalidTextRepresentation, "invalid input syntax for type json")
	if p.at >= len(p.text) {
		return err.WithDetail("The input string ended unexpectedly.")
	}
	return err.WithDetail("Unexpected %.20q at byte %d.", p.text[p.at:], p.at+1)
}

// peek skips blanks and returns the next byte, or 0 at the end.
func (p *parser) peek() byte {
	for ; p.at < len(p.text); p.at++ {
		if c := p.text[p.at]; !isBlank(c) {
			return c
		}
	}
	return 0
}

func isBlank(c byte) bool { return c <= ' ' && (c == ' ' || c == '\n' || c == '\t' || c == '\r') }

// accept skips c if it is the very next byte.
func (p *parser) accept(c byte) bool {
	if p.at == len(p.text) || p.text[p.at] != c {
		return false
	}
	p.at++
	return true
}

func (p *parser) punctuation(c byte) bool { return p.peek() == c && p.accept(c) }

func (p *parser) value(depth int) bool {
	if depth < 0 {
		p.err = sql.Errorf(sql.StatementTooComplex, "JSON is nested more than %d levels deep", maxDepth)
		return false
	}
	switch p.peek() {
	case '{':
		return p.object(depth - 1)
	case '[':
		return p.array(depth - 1)
	case '"':
		return p.string()
	case 't':
		return p.word("true", trueTag)
	case 'f':
		return p.word("false", falseTag)
	case 'n':
		return p.word("null", nullTag)
	}
	return p.number()
}

func (p *parser) word(word string, tag byte) bool {
	if !bytes.HasPrefix(p.text[p.at:], []byte(word)) {
		return false
	}
	p.at, p.out = p.at+len(word), append(p.out, tag)
	return true
}

func (p *parser) array(depth int) bool {
	var start, n int
	p.out, start = Begin(p.out)
	for p.at++; !p.punctuation(']'); n++ {
		if n > 0 && !p.punctuation(',') || !p.value(depth) {
			return false
		}
	}
	p.out = EndArray(p.out, start, n)
	return true
}

func (p *parser) object(depth int) bool {
	var start int
	p.out, start = Begin(p.out)
	members := make([]span, 0, usualMembers)
	for p.at++; !p.punctuation('}'); {
		key := len(p.out)
		if len(members) > 0 && !p.punctuation(',') || p.peek() != '"' || !p.string() {
			return false
		}
		value := len(p.out)
		if !p.punctuation(':') || !p.value(depth) {
			return false
		}
		members = append(members, span{key, value, len(p.out)})
	}
	p.out = endObject(p.out, start, members)
	return true
}

func (p *parser) digits() []byte {
	start := p.at
	for p.at < len(p.text) && p.text[p.at]-'0' <= 9 {
		p.at++
	}
	return p.text[start:p.at]
}

func (p *parser) number() (ok bool) {
	negative := p.accept('-')
	whole, fraction, shift := p.digits(), []byte(nil), 0
	if len(whole) == 0 || len(whole) > 1 && whole[0] == '0' {
		p.at -= len(whole)
		return false
	}
	if p.accept('.') {
		if fraction = p.digits(); len(fraction) == 0 {
			return false
		}
	}
	if p.accept('e') || p.accept('E') {
		down := !p.accept('+') && p.accept('-')
		digits := p.digits()
		if len(digits) == 0 {
			return false
		}
		for _, d := range digits {
			shift = min(shift*10+int(d-'0'), math.MaxInt32/16)
		}
		if down {
			shift = -shift
		}
	}
	if p.out, ok = appendNumber(p.out, negative, whole, fraction, shift); !ok {
		p.err = sql.Errorf(sql.NumericValueOutOfRange, "value overflows numeric format").
			WithDetail("A JSON number can have %d digits on either side of the point.", maxDigits)
	}
	return ok
}

func (p *parser) string() bool {
	p.out = append(p.out, stringTag)
	ok := p.chars()
	p.out = append(p.out, 0)
	return ok
}

// chars reads a string, and appends only its characters.
func (p *parser) chars() bool {
	for p.at++; ; {
		end := p.at + plainPrefix(p.text[p.at:])
		p.out, p.at = append(p.out, p.text[p.at:end]...), end
		if p.accept('"') {
			return true
		}
		if !p.accept('\\') || !p.escape() {
			return false
		}
	}
}

// escape reads what follows a backslash.
func (p *parser) escape() bool {
	for i := range len(escapeLetters) {
		if p.accept(escapeLetters[i]) {
			p.out = append(p.out, escapedChars[i])
			return true
		}
	}
	r, ok := p.codeUnit()
	if ok && utf16.IsSurrogate(r) {
		var low rune
		if p.accept('\\') {
			low, _ = p.codeUnit()
		}
		r = utf16.DecodeRune(r, low)
		ok = r != utf8.RuneError
	}
	if ok && r == 0 {
		p.err = sql.Errorf(sql.UntranslatableCharacter, "unsupported Unicode escape sequence").
			WithDetail(`\u0000 cannot be converted to text.`)
		return false
	}
	p.out = utf8.AppendRune(p.out, r)
	return ok
}

// codeUnit reads a u and four hexadecimal digits.
func (p *parser) codeUnit() (rune, bool) {
	const width = 4
	if !p.accept('u') || p.at+width > len(p.text) {
		return 0, false
	}
	n, err := strconv.ParseUint(string(p.text[p.at:p.at+width]), 16, 16)
	if err != nil {
		return 0, false
	}
	p.at += width
	return rune(n), true
}
