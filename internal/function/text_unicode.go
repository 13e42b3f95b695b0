package function

import (
	"bytes"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

var normalForms = map[string]norm.Form{"NFC": norm.NFC, "NFD": norm.NFD, "NFKC": norm.NFKC, "NFKD": norm.NFKD}

func bindNormalForm(kernel func(norm.Form) Kernel) binder {
	return func(b *binding) error {
		return b.specialize(func(texts []string) (Kernel, error) {
			if len(b.args) == 1 {
				return kernel(norm.NFC), nil
			}
			form, ok := normalForms[strings.ToUpper(texts[0])]
			if !ok {
				return nil, sql.Errorf(sql.InvalidParameterValue, "invalid normalization form: %.64s", texts[0])
			}
			return kernel(form), nil
		}, 1)
	}
}

func normalize(form norm.Form) Kernel {
	// Append would compose the start of a row with the end of the one before.
	return rewriting(func(dst, s []byte) []byte { return append(dst, form.Bytes(s)...) })
}

func isNormalized(form norm.Form) Kernel {
	return func(c *Call) *vector.Vector {
		texts := c.Args[0].Bytes()
		return fill(c, func(i int) (bool, error) { return form.IsNormal(texts.At(i)), nil })
	}
}

var (
	errUnicodeEscape = sql.Errorf(sql.SyntaxError, "invalid Unicode escape").
				WithHint(`Unicode escapes must be \XXXX, \+XXXXXX, \uXXXX, or \UXXXXXXXX.`)
	errSurrogatePair = sql.Errorf(sql.SyntaxError, "invalid Unicode surrogate pair")
)

func unescapeUnicode(c *Call) *vector.Vector {
	texts := c.Args[0].Bytes()
	return build(c, texts.Total(), func(dst []byte, i int) ([]byte, error) {
		for s := texts.At(i); ; {
			at := bytes.IndexByte(s, '\\')
			if at < 0 {
				return append(dst, s...), nil
			}
			r, rest, err := cutUnicodeEscape(s[at:])
			if err == nil && utf16.IsSurrogate(r) {
				var low rune
				low, rest, _ = cutUnicodeEscape(rest)
				if r = utf16.DecodeRune(r, low); r == utf8.RuneError {
					err = errSurrogatePair
				}
			}
			if err != nil {
				return nil, err
			}
			dst, s = utf8.AppendRune(append(dst, s[:at]...), r), rest
		}
	})
}

// cutUnicodeEscape reads the escape with which s starts.
func cutUnicodeEscape(s []byte) (r rune, rest []byte, err error) {
	if len(s) < 2 || s[0] != '\\' {
		return 0, nil, errUnicodeEscape
	}
	from, to := 1, 5
	switch s[1] {
	case '\\':
		return '\\', s[2:], nil
	case 'u':
		from, to = 2, 6
	case '+':
		from, to = 2, 8
	case 'U':
		from, to = 2, 10
	}
	code, err := strconv.ParseUint(string(s[from:min(to, len(s))]), 16, 32)
	switch {
	case err != nil || to > len(s):
		return 0, nil, errUnicodeEscape
	case code == 0 || code > utf8.MaxRune:
		return 0, nil, sql.Errorf(sql.InvalidParameterValue, "invalid Unicode code point: %04X", code)
	}
	return rune(code), s[to:], nil
}
