package file

import (
	"fmt"
	"net/url"
	"path/filepath"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A partition's folder is named column=value, as in Hive. Both are escaped as in a URL.

// hiveNull is the value of a NULL.
const hiveNull = "__HIVE_DEFAULT_PARTITION__"

// escaper makes parts of folders' names. No two texts give names that are the same folder.
type escaper struct {
	// folds says that the file system ignores case, and so perhaps how accents are encoded.
	folds bool
}

func (e escaper) keeps(r rune) bool {
	if r >= utf8.RuneSelf {
		return !e.folds && (unicode.IsLetter(r) || unicode.IsDigit(r))
	}
	return unicode.IsLower(r) || unicode.IsDigit(r) || unicode.IsUpper(r) && !e.folds || strings.ContainsRune("-_.", r)
}

// appendColumn starts a folder's name, which must not be hidden.
func (e escaper) appendColumn(dst []byte, name string) []byte {
	return append(e.escape(dst, name, strings.IndexAny(name, "._") == 0), '=')
}

// appendValue keeps a text from passing for NULL, also with the readers that take "null" for it.
func (e escaper) appendValue(dst []byte, text string) []byte {
	return e.escape(dst, text, strings.EqualFold(text, hiveNull) || strings.EqualFold(text, "null"))
}

func (e escaper) escape(dst []byte, text string, first bool) []byte {
	for i := 0; i < len(text); {
		r, size := utf8.DecodeRuneInString(text[i:])
		// Windows drops a dot at the end of a name.
		if e.keeps(r) && (i > 0 || !first) && text[i:] != "." {
			dst = append(dst, text[i:i+size]...)
		} else {
			for _, c := range []byte(text[i : i+size]) {
				dst = fmt.Appendf(dst, "%%%02X", c)
			}
		}
		i += size
	}
	return dst
}

// hivePair is what a folder's name says of the rows below it.
type hivePair struct {
	column, text string
	null         bool
}

// hivePairs reads the names in a folder's path.
func hivePairs(folder string) (pairs []hivePair) {
	for name := range strings.SplitSeq(filepath.ToSlash(folder), "/") {
		if column, text, ok := strings.Cut(name, "="); ok {
			pairs = append(pairs, hivePair{unescape(column), unescape(text), text == hiveNull})
		}
	}
	return pairs
}

// unescape leaves alone a name that was not escaped, such as 50%.
func unescape(text string) string {
	if plain, err := url.PathUnescape(text); err == nil {
		return plain
	}
	return text
}
