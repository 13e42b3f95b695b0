package function

import (
	"bytes"
	"cmp"
	"slices"
	"unicode/utf8"

	"github.com/streamsql/streamsql/internal/function/regex"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

// anyChar stands for _ in a likePattern. UTF-8 never uses the byte.
const anyChar = 0xFF

// likePattern is a LIKE pattern cut at each %. Every segment matches a fixed number
// of characters, so taking the first place that fits it never needs undoing.
type likePattern struct {
	text     []byte // without the % and the escapes
	segments [][]byte
	needles  []regex.Needle // how each segment between the first and the last starts
	wild     bool           // whether text has an anyChar
}

var (
	errTrailingEscape = sql.Errorf(sql.InvalidEscapeSequence, "LIKE pattern must not end with escape character")
	errLongEscape     = sql.Errorf(sql.InvalidEscapeSequence, "invalid escape string").WithHint("Escape string must be empty or one character.")
)

// compile reuses p's memory, as the pattern may differ in each row.
func (p *likePattern) compile(pattern []byte) error {
	p.text, p.segments, p.wild = slices.Grow(p.text[:0], len(pattern)), p.segments[:0], false
	start := 0
	for i := 0; i < len(pattern); i++ {
		switch pattern[i] {
		case '%':
			p.segments, start = append(p.segments, p.text[start:]), len(p.text)
		case '_':
			p.text, p.wild = append(p.text, anyChar), true
		case '\\':
			if i++; i == len(pattern) {
				return errTrailingEscape
			}
			fallthrough
		default:
			p.text = append(p.text, pattern[i])
		}
	}
	p.segments = append(p.segments, p.text[start:])
	p.needles = p.needles[:0]
	for i := 1; i < len(p.segments)-1; i++ {
		literal, _, _ := bytes.Cut(p.segments[i], []byte{anyChar})
		p.needles = append(p.needles, regex.NewNeedle(literal))
	}
	return nil
}

func (p *likePattern) match(s []byte) bool {
	last, ok := len(p.segments)-1, true
	if len(p.segments[0]) > 0 {
		s, ok = p.cutPrefix(s, p.segments[0])
	}
	if last == 0 {
		return ok && len(s) == 0
	}
	if ok && len(p.segments[last]) > 0 {
		s, ok = p.cutSuffix(s, p.segments[last])
	}
	for i := 1; ok && i < last; i++ {
		s, ok = p.cutFirst(s, p.segments[i], &p.needles[i-1])
	}
	return ok
}

func (p *likePattern) cutPrefix(s, segment []byte) (rest []byte, ok bool) {
	if !p.wild {
		return bytes.CutPrefix(s, segment)
	}
	for _, b := range segment {
		switch {
		case len(s) == 0:
			return nil, false
		case b == anyChar:
			s = s[skipChars(s, 1):]
		case b == s[0]:
			s = s[1:]
		default:
			return nil, false
		}
	}
	return s, true
}

func (p *likePattern) cutSuffix(s, segment []byte) (rest []byte, ok bool) {
	if !p.wild {
		return bytes.CutSuffix(s, segment)
	}
	for _, b := range slices.Backward(segment) {
		switch {
		case len(s) == 0:
			return nil, false
		case b == anyChar:
			_, size := utf8.DecodeLastRune(s)
			s = s[:len(s)-size]
		case b == s[len(s)-1]:
			s = s[:len(s)-1]
		default:
			return nil, false
		}
	}
	return s, true
}

// cutFirst returns what follows the first match of a segment.
func (p *likePattern) cutFirst(s, segment []byte, start *regex.Needle) (rest []byte, ok bool) {
	for len(s) >= len(segment) {
		at := start.Index(s)
		if at < 0 {
			break
		}
		if !p.wild {
			return s[at+len(segment):], true
		}
		if rest, ok = p.cutPrefix(s[at:], segment); ok {
			return rest, true
		}
		s = s[at+skipChars(s[at:], 1):]
	}
	return nil, false
}

func bindLike(fold, negated bool) binder {
	return func(b *binding) error {
		constant := b.constant(1)
		if constant != nil {
			if err := new(likePattern).compile([]byte(textAt(constant, 0))); err != nil {
				return err
			}
		}
		b.Kernel = func(c *Call) *vector.Vector {
			subjects, patterns := c.Args[0], cmp.Or(constant, c.Args[1])
			if fold {
				subjects, patterns = lowered(subjects), lowered(patterns)
			}
			return like(c, subjects.Bytes(), patterns.Bytes(), negated)
		}
		return nil
	}
}

func lowered(v *vector.Vector) *vector.Vector {
	return lower(&Call{Args: []*vector.Vector{v}, Len: v.Len(), Result: v.Type, Valid: v.Valid})
}

// like takes a pattern for each row, or one for all.
func like(c *Call, texts, patterns vector.Bytes, negated bool) *vector.Vector {
	var p likePattern
	var err error
	out, distinct := make([]bool, c.Len), patterns.Len()
	for i := range out {
		if i < distinct {
			err = p.compile(patterns.At(i))
		}
		if err != nil {
			c.Fail(i, err)
		} else {
			out[i] = p.match(texts.At(i)) != negated
		}
	}
	return vector.Of(c.Result, out, c.Valid)
}

// likeEscape rewrites a pattern to have the backslash for its escape.
func likeEscape(c *Call) *vector.Vector {
	patterns, escapes := c.Args[0].Bytes(), c.Args[1].Bytes()
	return build(c, patterns.Total(), func(dst []byte, i int) ([]byte, error) {
		escape, escaped := escapes.At(i), false
		if countChars(escape) > 1 {
			return nil, errLongEscape
		}
		for s := patterns.At(i); len(s) > 0; {
			char := s[:skipChars(s, 1)]
			s = s[len(char):]
			switch {
			case escaped:
				dst, escaped = append(dst, char...), false
			case bytes.Equal(char, escape):
				dst, escaped = append(dst, '\\'), true
			case char[0] == '\\':
				dst = append(dst, `\\`...)
			default:
				dst = append(dst, char...)
			}
		}
		return dst, nil
	})
}
