package regex

import (
	"bytes"
	"regexp/syntax"
	"slices"
	"unicode"
	"unicode/utf8"
)

// byteSet is a table, because testing a bit would cost more in the innermost loops.
type byteSet [256]bool

func (s *byteSet) add(other *byteSet) {
	for b, in := range other {
		s[b] = s[b] || in
	}
}

func (s *byteSet) overlaps(other *byteSet) bool {
	for b, in := range other {
		if in && s[b] {
			return true
		}
	}
	return false
}

// class is a set of characters.
type class struct {
	// starts holds the ASCII members and, if there are others, every byte that may
	// start one.
	starts byteSet
	// ranges holds the first and last character of each range, in order.
	ranges []rune
	// bytewise says that characters beyond ASCII are all members, or none is, so that
	// nothing needs decoding. Then starts also has the bytes that continue a member.
	bytewise bool
	// outsiders lists the characters that are not members, if they are all ASCII.
	outsiders []byte
	wide      bool // whether every character beyond ASCII is a member
}

func newClass(ranges []rune) *class {
	c := &class{ranges: ranges, bytewise: true}
	for r := range slices.Chunk(ranges, 2) {
		for b := r[0]; b <= min(r[1], unicode.MaxASCII); b++ {
			c.starts[b] = true
		}
		if r[1] > unicode.MaxASCII {
			c.wide = r[0] <= utf8.RuneSelf && r[1] == unicode.MaxRune
			c.bytewise = c.wide
		}
	}
	for b := range c.starts {
		if b >= utf8.RuneSelf {
			c.starts[b] = c.wide || !c.bytewise && utf8.RuneStart(byte(b))
		} else if c.wide && !c.starts[b] {
			c.outsiders = append(c.outsiders, byte(b))
		}
	}
	return c
}

// rangesOf returns the characters that a tree matches, if it matches exactly one.
func rangesOf(tree *syntax.Regexp) (ranges []rune, ok bool) {
	switch {
	case tree.Op == syntax.OpCharClass:
		return tree.Rune, true
	case tree.Op == syntax.OpAnyChar:
		return []rune{0, unicode.MaxRune}, true
	case tree.Op == syntax.OpAnyCharNotNL:
		return []rune{0, '\n' - 1, '\n' + 1, unicode.MaxRune}, true
	case tree.Op == syntax.OpLiteral && len(tree.Rune) == 1:
		return spellings(tree.Rune[0], tree.Flags), true
	}
	return nil, false
}

// spellings returns the ranges of a character in each case that flags allow.
func spellings(r rune, flags syntax.Flags) []rune {
	ranges := []rune{r, r}
	for other := unicode.SimpleFold(r); other != r && flags&syntax.FoldCase != 0; other = unicode.SimpleFold(other) {
		ranges = append(ranges, other, other)
	}
	slices.Sort(ranges)
	return ranges
}

// width returns the size of the character with which s starts, or 0 if that is not
// a member.
func (c *class) width(s []byte) int {
	switch {
	case len(s) == 0 || !c.starts[s[0]]:
		return 0
	case s[0] < utf8.RuneSelf:
		return 1
	}
	r, size := utf8.DecodeRune(s)
	if i, isBound := slices.BinarySearch(c.ranges, r); isBound || i%2 == 1 {
		return size
	}
	return 0
}

// span returns the size and the number of the members, up to most, with which s starts.
func (c *class) span(s []byte, most int) (size, count int) {
	for ; count < most && size < len(s); count++ {
		if b := s[size]; b < utf8.RuneSelf && c.starts[b] {
			size++
		} else if width := c.width(s[size:]); width > 0 {
			size += width
		} else {
			break
		}
	}
	return size, count
}

// spanAll returns the size of all the members with which s starts.
func (c *class) spanAll(s []byte) int {
	switch {
	case !c.bytewise:
		size, _ := c.span(s, len(s))
		return size
	case c.wide && len(c.outsiders) == 0:
	case c.wide && len(c.outsiders) == 1:
		if at := bytes.IndexByte(s, c.outsiders[0]); at >= 0 {
			return at
		}
	default:
		for at, b := range s {
			if !c.starts[b] {
				return at
			}
		}
	}
	return len(s)
}
