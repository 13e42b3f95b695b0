package function

import (
	"bytes"
	"slices"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

// similarToEscape rewrites a pattern of SIMILAR TO as a regular expression.
func similarToEscape(c *Call) *vector.Vector {
	patterns, escapes := c.Args[0].Bytes(), optionalText(c, 1, `\`)
	return build(c, 2*patterns.Total(), func(dst []byte, i int) ([]byte, error) {
		return appendSimilar(dst, patterns.At(i), escapes(i))
	})
}

// appendSimilar makes the only group of what stands between two escaped double quotes.
// What comes before the first of them matches as little as it can.
func appendSimilar(dst, pattern, escape []byte) ([]byte, error) {
	if countChars(escape) > 1 {
		return nil, errLongEscape
	}
	separators := []string{")(", ")(?:"}
	lazy := len(escape) > 0 && bytes.Contains(pattern, append(slices.Clip(escape), '"'))
	escaped, inClass := false, false
	dst = append(dst, "^(?:"...)
	for s := pattern; len(s) > 0; {
		char := s[:skipChars(s, 1)]
		s = s[len(char):]
		switch b := char[0]; {
		case escaped && b == '"' && !inClass:
			if len(separators) == 0 {
				return nil, sql.Errorf(sql.InvalidUseOfEscapeCharacter,
					"SQL regular expression may not contain more than two escape-double-quote separators")
			}
			dst, separators, escaped, lazy = append(dst, separators[0]...), separators[1:], false, false
		case escaped:
			dst, escaped = append(append(dst, '\\'), char...), false
		case bytes.Equal(char, escape):
			escaped = true
		case b == '\\' || !inClass && (b == '.' || b == '^' || b == '$'):
			dst = append(dst, '\\', b)
		case inClass || b == '[':
			dst, inClass = append(dst, char...), b != ']'
		case b == '_':
			dst = append(dst, '.')
		case b == '(':
			dst = append(dst, "(?:"...)
		case b == '%':
			dst, char = append(dst, '.'), []byte("*")
			fallthrough
		default:
			if dst = append(dst, char...); lazy && bytes.ContainsAny(char, "*+?}") {
				dst = append(dst, '?')
			}
		}
	}
	return append(dst, ")$"...), nil
}

// bindSimilarSubstring checks a row's pattern even if its text is NULL, as SIMILAR TO does.
func bindSimilarSubstring(b *binding) error {
	err := b.specialize(func(texts []string) (Kernel, error) {
		pattern, err := appendSimilar(nil, []byte(texts[0]), []byte(texts[1]))
		if err != nil {
			return nil, err
		}
		return regexpKernel(firstGroup).compile(string(pattern), "")
	}, 1, 2)
	if match := b.Kernel; !b.args[0].isNull() {
		b.Kernel = func(c *Call) *vector.Vector {
			c.Valid = c.Args[1].Valid.And(c.Args[2].Valid)
			found := match(c)
			return found.With(found.Type, found.Valid.And(c.Args[0].Valid))
		}
	}
	return err
}
