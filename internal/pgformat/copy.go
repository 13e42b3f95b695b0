package pgformat

import (
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/encoding/charmap"

	"github.com/streamsql/streamsql/sql"
)

// The binary format of COPY is a signature, flags and an extension of the header; then each
// row as its number of fields and their values; then -1 in place of such a number.
const (
	copySignature = "PGCOPY\n\xff\r\n\x00"
	copyHeader    = copySignature + "\x00\x00\x00\x00" + "\x00\x00\x00\x00"
	copyTrailer   = "\xff\xff"
)

// endMarker is a line that ends the data in the text and CSV formats.
const endMarker = `\.`

// The characters that the text format writes as a backslash and a letter, and those letters.
const (
	controlCharacters = "\b\f\n\r\t\v"
	controlLetters    = "bfnrtv"
)

// forced returns, for each column, whether an option applies to it.
func forced(option string, chosen sql.CopyColumns, columns []sql.StructField) ([]bool, error) {
	applies := slices.Repeat([]bool{chosen.All}, len(columns))
	for _, name := range chosen.Names {
		i := slices.IndexFunc(columns, func(c sql.StructField) bool { return c.Name == name.Name })
		if i < 0 {
			return nil, sql.Errorf(sql.InvalidColumnReference, "%s column %q not referenced by COPY", option, name.Name).At(name.Pos)
		}
		applies[i] = true
	}
	return applies, nil
}

// charsets has the encodings other than UTF-8, under PostgreSQL's names without punctuation.
var charsets = map[string]*charmap.Charmap{
	"latin1": charmap.ISO8859_1, "iso88591": charmap.ISO8859_1,
	"latin2": charmap.ISO8859_2, "iso88592": charmap.ISO8859_2,
	"latin9": charmap.ISO8859_15, "iso885915": charmap.ISO8859_15,
	"win1250": charmap.Windows1250, "win1251": charmap.Windows1251, "win1252": charmap.Windows1252,
	"win1253": charmap.Windows1253, "win1254": charmap.Windows1254, "win1255": charmap.Windows1255,
	"win1256": charmap.Windows1256, "win1257": charmap.Windows1257, "win1258": charmap.Windows1258,
	"koi8r": charmap.KOI8R, "koi8u": charmap.KOI8U,
}

// charsetOf returns nil for UTF-8.
func charsetOf(o sql.CopyOptions) (*charmap.Charmap, error) {
	words := strings.FieldsFunc(o.Encoding.Name, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	switch name := strings.Replace(strings.ToLower(strings.Join(words, "")), "windows", "win", 1); {
	case o.Encoding.Pos == 0, name == "utf8", name == "unicode":
		return nil, nil
	case charsets[name] == nil:
		return nil, sql.Unsupported(o.Encoding.Pos, "encoding "+sql.QuoteLiteral(o.Encoding.Name)).
			WithHint("Use UTF8, LATIN1, LATIN2, LATIN9, WIN1250 to WIN1258, KOI8R or KOI8U.")
	case o.Binary:
		return nil, sql.Unsupported(o.Encoding.Pos, "an encoding other than UTF8 in BINARY mode")
	default:
		return charsets[name], nil
	}
}
