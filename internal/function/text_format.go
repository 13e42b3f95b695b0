package function

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

func concatenate(c *Call, zone *value.Zone) *vector.Vector {
	left, right := c.Args[0], c.Args[1]
	if c.Result.Kind == sql.Text {
		left, right = asText(left, zone), asText(right, zone)
	}
	x, y := left.Bytes(), right.Bytes()
	return build(c, x.Total()+y.Total(), func(dst []byte, i int) ([]byte, error) {
		return append(append(dst, x.At(i)...), y.At(i)...), nil
	})
}

func concat(c *Call, zone *value.Zone) *vector.Vector {
	return join(c, c.Args, func(int) []byte { return nil }, zone)
}

func concatSeparated(c *Call, zone *value.Zone) *vector.Vector {
	separators := c.Args[0].Bytes()
	c.Valid = c.Args[0].Valid
	return join(c, c.Args[1:], separators.At, zone)
}

func join(c *Call, parts []*vector.Vector, separator func(row int) []byte, zone *value.Zone) *vector.Vector {
	return build(c, 8*len(parts)*c.Len, func(dst []byte, i int) ([]byte, error) {
		var between []byte
		limit := len(dst) + maxValueSize
		for _, part := range parts {
			if !part.IsNull(i) && len(dst) <= limit {
				dst, between = part.AppendText(append(dst, between...), i, zone), separator(i)
			}
		}
		return dst, nil
	})
}

// quotedKeywords can be names here, but PostgreSQL quotes them.
var quotedKeywords = strings.Fields(`
	between bigint bit boolean char character coalesce dec decimal exists extract float greatest grouping inout
	int integer interval least national nchar none normalize nullif numeric out overlay position precision real
	row setof smallint substring time timestamp treat trim values varchar xmlattributes xmlconcat xmlelement
	xmlexists xmlforest xmlnamespaces xmlparse xmlpi xmlroot xmlserialize xmltable`)

func appendIdentifier(dst, name []byte) []byte {
	if _, found := slices.BinarySearch(quotedKeywords, string(name)); found {
		return fmt.Appendf(dst, `"%s"`, name)
	}
	return append(dst, sql.QuoteIdent(string(name))...)
}

func appendLiteral(dst, s []byte) []byte {
	if bytes.IndexByte(s, '\\') >= 0 {
		dst = append(dst, 'E')
	}
	dst = append(dst, '\'')
	for _, b := range s {
		if dst = append(dst, b); b == '\'' || b == '\\' {
			dst = append(dst, b)
		}
	}
	return append(dst, '\'')
}

func quoteLiteral(c *Call, zone *value.Zone) *vector.Vector {
	texts := asText(c.Args[0], zone).Bytes()
	return build(c, texts.Total()+2*c.Len, func(dst []byte, i int) ([]byte, error) {
		if c.Args[0].IsNull(i) {
			return append(dst, "NULL"...), nil
		}
		return appendLiteral(dst, texts.At(i)), nil
	})
}

// placeholder is a %[position$][-][width]verb of format.
type placeholder struct {
	position int // from 1, or 0 for the argument after the last one used
	width    int
	left     bool
	verb     byte
	// starred says that an argument gives the width: that at widthAt, which is like position.
	starred bool
	widthAt int
}

// cutPosition reads an optional position$.
func cutPosition(s []byte) (position int, rest []byte, err error) {
	n, after := cutNumber(s)
	switch {
	case len(after) == len(s) || len(after) == 0 || after[0] != '$':
		return 0, s, nil
	case n == 0:
		return 0, nil, badFormat("format specifies argument 0, but arguments are numbered from 1")
	}
	return n, after[1:], nil
}

// cutPlaceholder reads what follows a percent sign.
func cutPlaceholder(s []byte) (p placeholder, rest []byte, err error) {
	if p.position, s, err = cutPosition(s); err != nil {
		return p, nil, err
	}
	rest = bytes.TrimLeft(s, "-")
	p.left = len(rest) < len(s)
	if s, p.starred = bytes.CutPrefix(rest, []byte("*")); !p.starred {
		p.width, s = cutNumber(s)
	} else if p.widthAt, s, err = cutPosition(s); err != nil {
		return p, nil, err
	}
	if len(s) == 0 {
		return p, nil, badFormat("unterminated format() type specifier")
	}
	if p.verb = s[0]; p.verb != 's' && p.verb != 'I' && p.verb != 'L' {
		return p, nil, badFormat("unrecognized format() type specifier %q", s[:skipChars(s, 1)])
	}
	return p, s[1:], nil
}

// cutNumber reads any leading digits, as a number that stops growing once it is
// too large to matter.
func cutNumber(s []byte) (n int, rest []byte) {
	for ; len(s) > 0 && isDigit(s[0]); s = s[1:] {
		n = min(10*n+int(s[0]-'0'), 2*maxValueSize)
	}
	return n, s
}

func isDigit(b byte) bool { return b >= '0' && b <= '9' }

func badFormat(format string, args ...any) error {
	return sql.Errorf(sql.InvalidParameterValue, format, args...)
}

var errFewArguments = badFormat("too few arguments for format()")

func format(c *Call, zone *value.Zone) *vector.Vector {
	templates := c.Args[0].Bytes()
	c.Valid = c.Args[0].Valid
	var text []byte
	return build(c, 2*templates.Total(), func(dst []byte, i int) ([]byte, error) {
		arg, limit := 0, len(dst)+maxValueSize
		for s := templates.At(i); len(dst) <= limit; {
			literal, rest, found := bytes.Cut(s, []byte("%"))
			if dst = append(dst, literal...); !found {
				break
			}
			if len(rest) > 0 && rest[0] == '%' {
				dst, s = append(dst, '%'), rest[1:]
				continue
			}
			p, rest, err := cutPlaceholder(rest)
			if err == nil && p.starred {
				arg = cmp.Or(p.widthAt, arg+1)
				err = p.readWidth(c.Args, arg, i, zone)
			}
			if err != nil {
				return nil, err
			}
			if arg, s = cmp.Or(p.position, arg+1), rest; arg >= len(c.Args) {
				return nil, errFewArguments
			}
			text = c.Args[arg].AppendText(text[:0], i, zone)
			if dst, err = p.append(dst, text, c.Args[arg].IsNull(i)); err != nil {
				return nil, err
			}
		}
		return dst, nil
	})
}

// readWidth takes the width from an argument. A negative one aligns to the left.
func (p *placeholder) readWidth(args []*vector.Vector, arg, row int, zone *value.Zone) error {
	if arg >= len(args) {
		return errFewArguments
	}
	if args[arg].IsNull(row) {
		return nil
	}
	width, err := value.ParseInt(args[arg].AppendText(nil, row, zone), sql.Int)
	p.width, p.left = int(max(width, -width)), p.left || width < 0
	return err
}

func (p *placeholder) append(dst, text []byte, null bool) ([]byte, error) {
	start := len(dst)
	switch {
	case p.verb == 's':
		dst = append(dst, text...)
	case p.verb == 'L' && null:
		dst = append(dst, "NULL"...)
	case p.verb == 'L':
		dst = appendLiteral(dst, text)
	case null:
		return nil, sql.Errorf(sql.NullValueNotAllowed, "null values cannot be formatted as an SQL identifier")
	default:
		dst = appendIdentifier(dst, text)
	}
	end := len(dst)
	dst, err := appendRepeated(dst, []byte(" "), int64(p.width-countChars(dst[start:])))
	if spaces := len(dst) - end; err == nil && !p.left {
		copy(dst[start+spaces:], dst[start:end])
		for i := range spaces {
			dst[start+i] = ' '
		}
	}
	return dst, err
}
