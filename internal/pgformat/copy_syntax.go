package pgformat

import (
	"bytes"
	"io"
	"slices"
	"strings"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

// lineSyntax splits lines of the text or the CSV format into fields.
//
// The CSV of package format is another language, which forgives where this has to agree with
// PostgreSQL: here a quote may open anywhere in a field, has an escape of its own, and decides
// whether a field is NULL, and an empty line is a row.
type lineSyntax struct {
	csv                      bool
	delimiter, quote, escape byte
	null                     string
	// forcing says that one of the next two has a column.
	forcing                 bool
	forceNull, forceNotNull []bool
	// stops has the bytes at which a scan has to look closer.
	stops [256]bool
	// lineBreak is how the first line ended, and so all have to.
	lineBreak string

	// fields has those of the latest line, with nil for NULL. Some lie in unescaped.
	fields    [][]byte
	unescaped []byte
	// most is how many fields are worth keeping, which is one too many.
	most int
}

// line is the shape of one in the input.
type line struct {
	// length is without the line break, whose length is ending.
	length, ending int
	// breaks counts those within quotes.
	breaks int64
}

func newLineSyntax(o sql.CopyOptions, columns []sql.StructField) (s lineSyntax, err error) {
	s = lineSyntax{csv: o.CSV, delimiter: o.Delimiter, quote: o.Quote, escape: o.Escape, null: o.Null, most: len(columns) + 1}
	if s.forceNull, err = forced("FORCE_NULL", o.ForceNull, columns); err != nil {
		return s, err
	}
	if s.forceNotNull, err = forced("FORCE_NOT_NULL", o.ForceNotNull, columns); err != nil {
		return s, err
	}
	if s.forcing = slices.Contains(s.forceNull, true) || slices.Contains(s.forceNotNull, true); !s.csv {
		s.quote = '\\'
	}
	for c := range s.stops {
		s.stops[c] = c == 0 || c >= 0x80 || c == '\n' || c == '\r' || byte(c) == s.delimiter || byte(c) == s.quote
	}
	s.unescaped = []byte{}
	return s, nil
}

// split reads the line with which data starts. Last says that nothing follows data. It returns
// io.EOF for the end marker.
func (s *lineSyntax) split(data []byte, last bool) (l line, err error) {
	if len(data) > 1 && string(data[:2]) == endMarker {
		if len(data) == 2 && !last {
			return l, errShort
		} else if len(data) == 2 || data[2] == '\n' || data[2] == '\r' {
			return l, io.EOF
		}
	}
	s.fields, s.unescaped = s.fields[:0], s.unescaped[:0]
	start, escaped, foreign, i := 0, false, false, 0
	for ; ; i++ {
		for i < len(data) && !s.stops[data[i]] {
			i++
		}
		if i >= len(data) || data[i] == '\n' || data[i] == '\r' {
			break
		}
		switch data[i] {
		case s.delimiter:
			s.addField(data[start:i], escaped)
			start, escaped = i+1, false
		case s.quote:
			// What it passes over goes unseen, and so has to be checked.
			if escaped, foreign = true, true; s.csv {
				i = s.closingQuote(data, i, &l)
			} else if i++; i < len(data) && data[i] == '.' {
				return line{}, badFormat("end-of-copy marker corrupt").WithHint(`It has to be alone in its line. A backslash in a value is written \\.`)
			}
		default:
			foreign = true
		}
	}
	if l.length = min(i, len(data)); i > len(data) && last && s.csv {
		return l, badFormat("unterminated CSV quoted field")
	}
	if l.ending, err = s.ending(data[l.length:], last); err != nil {
		return line{breaks: l.breaks}, err
	}
	if s.addField(data[start:l.length], escaped); foreign {
		// An escape can make any byte.
		if err := s.checkEncoding(data[:l.length]); err != nil {
			return line{breaks: l.breaks}, err
		}
	}
	return l, nil
}

func (s *lineSyntax) checkEncoding(text []byte) error {
	err := vector.CheckEncoding(text)
	if err != nil {
		return sql.AsError(err, "").WithHint("If the data is not in UTF-8, name its encoding, as in ENCODING 'WIN1252'.")
	}
	for i := 0; !s.csv && len(s.unescaped) > 0 && i < len(s.fields) && err == nil; i++ {
		err = vector.CheckEncoding(s.fields[i])
	}
	return err
}

// closingQuote returns the offset of the quote that closes the one at i, or len(data).
func (s *lineSyntax) closingQuote(data []byte, i int, l *line) int {
	for i++; i < len(data) && data[i] != s.quote; i++ {
		switch c := data[i]; {
		case c == s.escape && i+1 < len(data) && (data[i+1] == s.quote || data[i+1] == s.escape):
			i++
		case c == '\n' && s.lineBreak != "\r", c == '\r' && s.lineBreak == "\r":
			l.breaks++
		}
	}
	return i
}

// ending returns the length of the line break with which rest starts, unless it is empty.
func (s *lineSyntax) ending(rest []byte, last bool) (int, error) {
	found := "\n"
	switch {
	case len(rest) == 0 && last:
		return 0, nil
	case len(rest) == 0, len(rest) == 1 && rest[0] == '\r' && !last:
		return 0, errShort
	case rest[0] == '\n':
	case len(rest) > 1 && rest[1] == '\n':
		found = "\r\n"
	default:
		found = "\r"
	}
	if s.lineBreak == "" {
		s.lineBreak = found
	}
	if found == s.lineBreak {
		return len(found), nil
	}
	name, escape := "carriage return", `\r`
	if found == "\n" || s.lineBreak == "\r" {
		name, escape = "newline", `\n`
	}
	if s.csv {
		return 0, badFormat("unquoted %s found in data", name).WithHint("All lines have to end alike, and a field with a %s needs quotes.", name)
	}
	return 0, badFormat("literal %s found in data", name).WithHint("All lines have to end alike, and a %s in a value is written %s.", name, escape)
}

func (s *lineSyntax) addField(text []byte, escaped bool) {
	start := len(s.unescaped)
	switch {
	case len(s.fields) == s.most:
		return
	case string(text) == s.null:
		text = nil
	case !escaped:
	case s.csv:
		s.unescaped = s.appendUnquoted(s.unescaped, text)
		text = s.unescaped[start:]
	default:
		s.unescaped = appendUnescaped(s.unescaped, text)
		text = s.unescaped[start:]
	}
	s.fields = append(s.fields, text)
}

// force applies FORCE_NULL and FORCE_NOT_NULL to the fields.
func (s *lineSyntax) force() {
	for i, text := range s.fields {
		if text == nil && s.forceNotNull[i] {
			s.unescaped = append(s.unescaped, s.null...)
			s.fields[i] = s.unescaped[len(s.unescaped)-len(s.null):]
		} else if s.forceNull[i] && string(text) == s.null {
			s.fields[i] = nil
		}
	}
}

func (s *lineSyntax) appendUnquoted(dst, text []byte) []byte {
	for i, quoted := 0, false; i < len(text); i++ {
		switch c := text[i]; {
		case quoted && c == s.escape && i+1 < len(text) && (text[i+1] == s.quote || text[i+1] == s.escape):
			i++
			dst = append(dst, text[i])
		case c == s.quote:
			quoted = !quoted
		default:
			dst = append(dst, c)
		}
	}
	return dst
}

// appendUnescaped appends a field of the text format.
func appendUnescaped(dst, text []byte) []byte {
	for {
		plain, rest, _ := bytes.Cut(text, []byte{'\\'})
		if dst = append(dst, plain...); len(rest) == 0 {
			return dst
		}
		c, size := leadingNumber(rest, 8, 3)
		if size == 0 && rest[0] == 'x' {
			c, size = leadingNumber(rest[1:], 16, 2)
			size += min(size, 1)
		}
		if size == 0 {
			if c, size = rest[0], 1; strings.IndexByte(controlLetters, c) >= 0 {
				c = controlCharacters[strings.IndexByte(controlLetters, c)]
			}
		}
		dst, text = append(dst, c), rest[size:]
	}
}

// leadingNumber reads at most some digits of a base, and returns how many there were.
func leadingNumber(text []byte, base, most int) (n byte, size int) {
	for ; size < min(len(text), most); size++ {
		digit := strings.IndexByte("0123456789abcdefABCDEF", text[size])
		if digit >= 16 {
			digit -= len("abcdef")
		}
		if digit < 0 || digit >= base {
			break
		}
		n = n*byte(base) + byte(digit)
	}
	return n, size
}
