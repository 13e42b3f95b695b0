package format

import (
	"bytes"
	"cmp"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/sql"
)

// numberStyle is how a file writes its numbers. The zero style is that of messages, which programs
// write: PostgreSQL's.
type numberStyle struct {
	// typed allows what people and spreadsheets write, such as marks between thousands.
	typed bool
	// point is the decimal mark, or 0 if it is not known.
	point byte
	// semicolons says that the file comes from where a point may well stand between thousands.
	semicolons bool
	// doubtful is a number of such a file whose point nothing explains.
	doubtful string
}

func readNumberStyle(options *connector.Options) numberStyle {
	point := options.OneOf("decimal", "", ".", ",")
	return numberStyle{typed: true, point: cmp.Or(point, "\x00")[0]}
}

// respell returns a number as PostgreSQL reads it, in room unless it is that already. Text that
// is no number in any style stays as it is.
func (s numberStyle) respell(room, text []byte, integer bool) ([]byte, error) {
	plain, grouped, ok := readNumeral(room, text, cmp.Or(s.point, '.'))
	mayBeThousands := integer && s.semicolons && bytes.HasSuffix(plain, []byte(".000"))
	switch {
	case ok && s.point != 0:
		return plain, nil
	case s.point == ',' && bytes.IndexByte(text, '.') >= 0:
		return nil, sql.Errorf(sql.InvalidTextRepresentation, "the number %.40q has a decimal point where the file has decimal commas", text).
			WithHint("Write all numbers of the file alike.")
	case ok && !grouped && !mayBeThousands:
		return plain, nil
	}
	other, _, otherOK := readNumeral(nil, text, ',')
	switch {
	case !otherOK && !ok:
		return text, nil
	case !ok:
		return nil, sql.Errorf(sql.InvalidTextRepresentation, "the number %.40q needs the option decimal = ','", text)
	case otherOK && !bytes.Equal(plain, other):
		return nil, sql.Errorf(sql.InvalidTextRepresentation, "the number %.40q is ambiguous: set the option decimal to '.' if it is %s, or to ',' if it is %s", text, plain, other)
	}
	return plain, nil
}

// groupMarks may stand between thousands, unless one is the decimal mark.
var groupMarks = []string{",", ".", " ", "\u00a0", "\u202f", "'", "’"}

// readNumeral appends a number without the marks between its thousands, and with a point for its
// decimal mark. It reports whether there were any of the first.
func readNumeral(dst, text []byte, point byte) (plain []byte, grouped, ok bool) {
	text = bytes.TrimSpace(text)
	if rest, ok := bytes.CutPrefix(text, []byte("−")); ok {
		dst, text = append(dst, '-'), rest
	} else if len(text) > 0 && (text[0] == '-' || text[0] == '+') {
		dst, text = append(dst, text[0]), text[1:]
	}
	digits := digitsEnd(text, 0)
	dst = append(dst, text[:digits]...)
	mayGroup := digits > 0 && digits <= 3 && text[0] != '0' && digits < len(text) && text[digits] != point
	text = text[digits:]
	for i := 0; mayGroup && !grouped && i < len(groupMarks); i++ {
		for mark := groupMarks[i]; bytes.HasPrefix(text, []byte(mark)) && digitsEnd(text, len(mark)) == len(mark)+3; {
			dst, text, grouped = append(dst, text[len(mark):][:3]...), text[len(mark)+3:], true
		}
	}
	if len(text) > 0 && text[0] == point {
		end := digitsEnd(text, 1)
		dst, text, digits = append(append(dst, '.'), text[1:end]...), text[end:], digits+end-1
	}
	return append(dst, text...), grouped, digits > 0 && (len(text) == 0 || isExponent(text))
}

func isExponent(text []byte) bool {
	start := 1
	if len(text) > 1 && (text[1] == '-' || text[1] == '+') {
		start++
	}
	return text[0]|0x20 == 'e' && start < len(text) && digitsEnd(text, start) == len(text)
}
