package function

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

var (
	errNegativeLength = sql.Errorf(sql.SubstringError, "negative substring length not allowed")
	errFieldZero      = sql.Errorf(sql.InvalidParameterValue, "field position must not be zero")
)

// measure says how the positions in a string are counted.
type measure struct {
	count func(s []byte) int
	skip  func(s []byte, n int64) int
}

func measureOf(v *vector.Vector) measure {
	if v.Type.Kind == sql.Bytea {
		return measure{
			count: func(s []byte) int { return len(s) },
			skip:  func(s []byte, n int64) int { return int(min(max(n, 0), int64(len(s)))) },
		}
	}
	return measure{countChars, skipChars}
}

func substring(c *Call) *vector.Vector {
	starts, m := c.Args[1].Ints(), measureOf(c.Args[0])
	return excerpt(c, func(s []byte, i int) (from, to int, err error) {
		before, count := starts[i]-1, optionalInt(c, 2, i, math.MaxInt64)
		if count < 0 {
			return 0, 0, errNegativeLength
		}
		from = m.skip(s, before)
		return from, from + m.skip(s[from:], count+min(before, 0)), nil
	})
}

func cutEnd(left bool) Kernel {
	return func(c *Call) *vector.Vector {
		counts := c.Args[1].Ints()
		return excerpt(c, func(s []byte, i int) (from, to int, err error) {
			n := counts[i]
			switch {
			case left && n < 0:
				n += int64(countChars(s))
			case !left && n < 0:
				n = -n
			case !left:
				n = int64(countChars(s)) - n
			}
			if left {
				return 0, skipChars(s, n), nil
			}
			return skipChars(s, n), len(s), nil
		})
	}
}

func overlay(c *Call) *vector.Vector {
	texts, parts, starts, m := c.Args[0].Bytes(), c.Args[1].Bytes(), c.Args[2].Ints(), measureOf(c.Args[0])
	return build(c, texts.Total(), func(dst []byte, i int) ([]byte, error) {
		s, part, before := texts.At(i), parts.At(i), starts[i]-1
		if before < 0 {
			return nil, errNegativeLength
		}
		end := before + optionalInt(c, 3, i, int64(m.count(part)))
		if end >= math.MaxInt32 {
			return nil, errIntRange
		}
		dst = append(append(dst, s[:m.skip(s, before)]...), part...)
		return append(dst, s[m.skip(s, end):]...), nil
	})
}

func trim(cut func(s []byte, set string) []byte) Kernel {
	return func(c *Call) *vector.Vector {
		texts, sets := c.Args[0].Bytes(), optionalText(c, 1, " ")
		var set string
		return build(c, texts.Total(), func(dst []byte, i int) ([]byte, error) {
			if next := sets(i); string(next) != set {
				set = string(next)
			}
			return append(dst, cut(texts.At(i), set)...), nil
		})
	}
}

func position(c *Call) *vector.Vector {
	texts, parts, m := c.Args[0].Bytes(), c.Args[1].Bytes(), measureOf(c.Args[0])
	return fill(c, func(i int) (int64, error) {
		s := texts.At(i)
		if at := bytes.Index(s, parts.At(i)); at >= 0 {
			return int64(m.count(s[:at])) + 1, nil
		}
		return 0, nil
	})
}

func startsWith(c *Call) *vector.Vector {
	texts, prefixes := c.Args[0].Bytes(), c.Args[1].Bytes()
	return fill(c, func(i int) (bool, error) { return bytes.HasPrefix(texts.At(i), prefixes.At(i)), nil })
}

// index is bytes.Index with a shorter way to the common search for one byte.
func index(s, part []byte) int {
	if len(part) == 1 {
		return bytes.IndexByte(s, part[0])
	}
	return bytes.Index(s, part)
}

func replace(c *Call) *vector.Vector {
	texts, olds, news := c.Args[0].Bytes(), c.Args[1].Bytes(), c.Args[2].Bytes()
	return build(c, texts.Total(), func(dst []byte, i int) ([]byte, error) {
		s, old, replacement, limit := texts.At(i), olds.At(i), news.At(i), len(dst)+maxValueSize
		for len(old) > 0 && len(dst) <= limit {
			at := index(s, old)
			if at < 0 {
				break
			}
			if dst, s = append(dst, s[:at]...), s[at+len(old):]; len(replacement) > 0 {
				dst = append(dst, replacement...)
			}
		}
		return append(dst, s...), nil
	})
}

func translate(c *Call) *vector.Vector {
	texts, froms, tos := c.Args[0].Bytes(), c.Args[1].Bytes(), c.Args[2].Bytes()
	return build(c, texts.Total(), func(dst []byte, i int) ([]byte, error) {
		from, to := froms.At(i), tos.At(i)
		for s := texts.At(i); len(s) > 0; {
			char := s[:skipChars(s, 1)]
			s = s[len(char):]
			if at := index(from, char); at >= 0 {
				char = to[skipChars(to, int64(countChars(from[:at]))):]
				char = char[:skipChars(char, 1)]
			}
			dst = append(dst, char...)
		}
		return dst, nil
	})
}

func splitPart(c *Call) *vector.Vector {
	delimiters, places := c.Args[1].Bytes(), c.Args[2].Ints()
	return excerpt(c, func(s []byte, i int) (from, to int, err error) {
		delimiter, n := delimiters.At(i), places[i]
		switch {
		case n == 0:
			return 0, 0, errFieldZero
		case len(delimiter) == 0 && (n == 1 || n == -1):
			return 0, len(s), nil
		case len(delimiter) == 0:
			return 0, 0, nil
		case n < 0:
			n += int64(bytes.Count(s, delimiter)) + 2
		}
		if len(delimiter) == 1 {
			from, to = nthFieldByByte(s, delimiter[0], n)
		} else {
			from, to = nthField(s, delimiter, n)
		}
		return from, to, nil
	})
}

// nthField counts from 1, and returns no bytes if there is no such field.
func nthField(s, delimiter []byte, n int64) (from, to int) {
	for found := true; found && n > 0; n-- {
		var field []byte
		if field, _, found = bytes.Cut(s[from:], delimiter); n == 1 {
			return from, from + len(field)
		}
		from += len(field) + len(delimiter)
	}
	return 0, 0
}

// nthFieldByByte looks at eight bytes at a time, because fields are mostly too
// short to repay a call of bytes.IndexByte each.
func nthFieldByByte(s []byte, delimiter byte, n int64) (from, to int) {
	const lowBits = highBits - highBits>>7
	pattern, at := highBits>>7*uint64(delimiter), 0
	for ; at+8 <= len(s); at += 8 {
		w := binary.LittleEndian.Uint64(s[at:at+8]) ^ pattern
		for zeros := ^(w&lowBits + lowBits | w) & highBits; zeros != 0; zeros &= zeros - 1 {
			to = at + bits.TrailingZeros64(zeros)>>3
			if n--; n == 0 {
				return from, to
			}
			from = to + 1
		}
	}
	for ; at < len(s); at++ {
		if s[at] == delimiter {
			if n--; n == 0 {
				return from, at
			}
			from = at + 1
		}
	}
	if n == 1 {
		return from, len(s)
	}
	return 0, 0
}
