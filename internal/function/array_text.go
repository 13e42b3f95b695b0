package function

import (
	"bytes"
	"unicode/utf8"

	"github.com/streamsql/streamsql/internal/function/regex"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

func arrayToString(c *Call, zone *value.Zone) *vector.Vector {
	c.Valid = c.Args[0].Valid.And(c.Args[1].Valid)
	elements, offsets := flatten(c.Args[0])
	texts, delimiters, nullText := elements.ToText(zone).Bytes(), c.Args[1].Bytes(), optionalText(c, 2, "")
	return build(c, texts.Total()+texts.Len(), func(dst []byte, i int) ([]byte, error) {
		var between []byte
		for j, limit := int(offsets[i]), len(dst)+maxValueSize; j < int(offsets[i+1]) && len(dst) <= limit; j++ {
			switch {
			case !elements.IsNull(j):
				dst, between = append(append(dst, between...), texts.At(j)...), delimiters.At(i)
			case isGiven(c, 2, i):
				dst, between = append(append(dst, between...), nullText(i)...), delimiters.At(i)
			}
		}
		return dst, nil
	})
}

// isGiven reports whether an argument that may be left out is there, and not NULL.
func isGiven(c *Call, arg, row int) bool { return arg < len(c.Args) && !c.Args[arg].IsNull(row) }

// buildTexts computes arrays of text from a function that appends each valid row's elements,
// or reports that the row is NULL.
func buildTexts(c *Call, f func(elements *vector.Builder, row int) bool) *vector.Vector {
	elements, offsets := vector.NewBuilder(sql.Text.Type(), c.Len), make([]int64, c.Len+1)
	var valid vector.Bitmap
	for i := range c.Len {
		if !c.Valid.Get(i) || !f(elements, i) {
			valid.SetNull(i, c.Len)
		}
		offsets[i+1] = int64(elements.Bytes.Len())
	}
	return vector.ArrayOf(elements.Finish(), offsets, valid)
}

func stringToArray(c *Call) *vector.Vector {
	c.Valid = c.Args[0].Valid
	texts, delimiters, nullText := c.Args[0].Bytes(), c.Args[1].Bytes(), optionalText(c, 2, "")
	return buildTexts(c, func(elements *vector.Builder, i int) bool {
		for rest, more := texts.At(i), len(texts.At(i)) > 0; more; {
			var part []byte
			switch {
			case c.Args[1].IsNull(i):
				_, size := utf8.DecodeRune(rest)
				part, rest, more = rest[:size], rest[size:], size < len(rest)
			case len(delimiters.At(i)) == 0:
				part, more = rest, false
			default:
				part, rest, more = bytes.Cut(rest, delimiters.At(i))
			}
			if isGiven(c, 2, i) && bytes.Equal(part, nullText(i)) {
				elements.AppendNull()
			} else {
				elements.Bytes.Append(part)
			}
		}
		return true
	})
}

func regexpSplit(c *Call, re *regex.Regexp) *vector.Vector {
	texts, m := c.Args[0].Bytes(), re.Matcher()
	return buildTexts(c, func(elements *vector.Builder, i int) bool {
		s, done := texts.At(i), 0
		for found := m.Find(s, 0); found; found = m.Next() {
			// An empty match splits nothing at either end, or just after another match.
			if from, to := m.Bounds(0); from < len(s) && to > done {
				elements.Bytes.Append(s[done:from])
				done = to
			}
		}
		elements.Bytes.Append(s[done:])
		return true
	})
}

func regexpMatch(c *Call, re *regex.Regexp) *vector.Vector {
	texts, m := c.Args[0].Bytes(), re.Matcher()
	return buildTexts(c, func(elements *vector.Builder, i int) bool {
		s := texts.At(i)
		if !m.Find(s, 0) {
			return false
		}
		appendGroups(elements, s, re, m)
		return true
	})
}

// appendGroups adds the groups of the latest match, or without groups the whole.
func appendGroups(elements *vector.Builder, s []byte, re *regex.Regexp, m *regex.Matcher) {
	for group := min(re.Groups(), 1); group <= re.Groups(); group++ {
		if from, to := m.Bounds(group); from < 0 {
			elements.AppendNull()
		} else {
			elements.Bytes.Append(s[from:to])
		}
	}
}
