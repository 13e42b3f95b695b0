package value

import (
	"bytes"

	"github.com/streamsql/streamsql/sql"
)

// SplitArray calls add with the text of each element of an array such as
// {a,"b c",NULL}, or with nil for a NULL. The text is valid only during the call.
// If the elements are arrays themselves, they stand in braces.
func SplitArray(text []byte, ofArrays bool, add func(element []byte) error) error {
	malformed := func() *sql.Error {
		return sql.Errorf(sql.InvalidTextRepresentation, `malformed array literal: "%s"`, excerpt(text))
	}
	s, buffer := scanner{text: trimBlanks(text)}, []byte{}
	switch {
	case s.peek() == '[':
		return malformed().WithDetail(`An array is written in braces, and its subscripts start at 1.`)
	case !s.accept('{'):
		return malformed().WithDetail(`Array value must start with "{".`)
	}
	for n := 0; ; n++ {
		if s.skipBlanks(); s.accept('}') {
			break
		}
		if n > 0 && !s.accept(',') {
			return malformed()
		}
		s.skipBlanks()
		if s.peek() == '{' && !ofArrays {
			return malformed().WithHint("An array of arrays has a type such as integer[][].")
		}
		element, ok := s.plainElement()
		if !ok {
			if element, ok = s.arrayElement(buffer[:0]); !ok {
				return malformed()
			} else if element != nil {
				buffer = element
			}
		}
		if err := add(element); err != nil {
			return err
		}
	}
	if !s.done() {
		return malformed().WithDetail("Junk after closing right brace.")
	}
	return nil
}

// plainElement is arrayElement for one that is a part of the text as it stands, which spares a
// copy. For any other it does not move.
func (s *scanner) plainElement() (_ []byte, ok bool) {
	if s.peek() == '"' {
		return s.plainQuoted('}')
	}
	text, ok := s.plainUntil('}', `,}{"\`)
	if element := trimBlanks(text); ok && len(element) > 0 {
		if s.at += len(text); equalFold(element, "null") {
			return nil, true
		}
		return element, true
	}
	return nil, false
}

// plainUntil returns what comes before the first of some characters, and whether that is a
// comma or the closing bracket.
func (s *scanner) plainUntil(closing byte, stops string) (_ []byte, ok bool) {
	rest := s.text[min(s.at, len(s.text)):]
	if n := bytes.IndexAny(rest, stops); n >= 0 {
		return rest[:n], rest[n] == ',' || rest[n] == closing
	}
	return nil, false
}

// plainQuoted moves past text in quotes that has no escape, if a comma or the closing bracket
// follows it.
func (s *scanner) plainQuoted(closing byte) (_ []byte, ok bool) {
	rest := s.text[s.at+1:]
	n := bytes.IndexAny(rest, `"\`)
	if n < 0 || rest[n] != '"' || n+1 == len(rest) || rest[n+1] != ',' && rest[n+1] != closing {
		return nil, false
	}
	s.at += n + len(`""`)
	return rest[:n], true
}

// arrayElement appends an element's text to dst, or returns nil for a NULL.
func (s *scanner) arrayElement(dst []byte) (_ []byte, ok bool) {
	start := s.at
	if s.peek() == '{' {
		ok = s.skipBraces()
		return append(dst, s.text[start:min(s.at, len(s.text))]...), ok
	}
	quoted, kept := s.accept('"'), 0
	for ; !s.done(); s.at++ {
		switch c := s.peek(); {
		case c == '\\':
			s.at++
			dst = append(dst, s.peek())
			kept = len(dst)
		case quoted && s.accept('"'):
			return dst, true
		case quoted:
			dst = append(dst, c)
		case c == '"' || c == '{':
			return nil, false
		case c == ',' || c == '}':
			if equalFold(trimBlanks(s.text[start:s.at]), "null") {
				return nil, true
			}
			return dst[:kept], kept > 0
		default:
			if dst = append(dst, c); !isBlank(c) {
				kept = len(dst)
			}
		}
	}
	return nil, false
}

// skipBraces moves past the array that comes next.
func (s *scanner) skipBraces() bool {
	for depth, quoted := 0, false; !s.done(); {
		c := s.peek()
		switch s.at++; {
		case c == '\\':
			s.at++
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '{':
			depth++
		case c == '}':
			if depth--; depth == 0 {
				return true
			}
		}
	}
	return false
}

// SplitRecord is SplitArray for a record of n fields, such as (1,"b c",).
func SplitRecord(text []byte, n int, add func(i int, field []byte) error) error {
	malformed := func(detail string) error {
		return sql.Errorf(sql.InvalidTextRepresentation, `malformed record literal: "%s"`, excerpt(text)).WithDetail("%s", detail)
	}
	s := scanner{text: trimBlanks(text)}
	if !s.accept('(') {
		return malformed("Missing left parenthesis.")
	}
	for i := range n {
		if i > 0 && !s.accept(',') {
			return malformed("Too few columns.")
		}
		field := s.recordField()
		if s.done() {
			return malformed("Unexpected end of input.")
		}
		if err := add(i, field); err != nil {
			return err
		}
	}
	switch {
	case !s.accept(')'):
		return malformed("Too many columns.")
	case !s.done():
		return malformed("Junk after right parenthesis.")
	}
	return nil
}

func (s *scanner) recordField() (field []byte) {
	if text, ok := s.plainUntil(')', `,)"\`); ok && len(text) > 0 {
		s.at += len(text)
		return text
	}
	if s.peek() == '"' {
		if text, ok := s.plainQuoted(')'); ok {
			return text
		}
	}
	for quoted := false; !s.done() && (quoted || s.peek() != ',' && s.peek() != ')'); s.at++ {
		switch c := s.peek(); {
		case c == '\\', c == '"' && quoted && s.peekAt(1) == '"':
			s.at++
			field = append(field, s.peek())
		case c == '"':
			if quoted = !quoted; field == nil {
				field = []byte{}
			}
		default:
			field = append(field, c)
		}
	}
	return field
}

// QuoteElement makes dst[start:] an element of an array's text, if it is not fit to be one.
func QuoteElement(dst []byte, start int) []byte {
	if text := dst[start:]; len(text) > 0 && !bytes.ContainsAny(text, "{},\"\\ \t\n\r\v\f") && !equalFold(text, "null") {
		return dst
	}
	return quote(dst, start, '\\')
}

// QuoteField is QuoteElement for a field of a record.
func QuoteField(dst []byte, start int) []byte {
	if text := dst[start:]; len(text) > 0 && !bytes.ContainsAny(text, "(),\"\\ \t\n\r\v\f") {
		return dst
	}
	return quote(dst, start, '"')
}

// quote puts dst[start:] in quotes, and the given escape before the quotes in it.
func quote(dst []byte, start int, escape byte) []byte {
	out := dst
	out = append(out, '"')
	for _, c := range dst[start:] {
		switch c {
		case '"':
			out = append(out, escape)
		case '\\':
			out = append(out, c)
		}
		out = append(out, c)
	}
	return append(append(out[:start], out[len(dst):]...), '"')
}
