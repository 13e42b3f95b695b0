package regex

import (
	"cmp"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/streamsql/streamsql/sql"
)

// maxPattern bounds the work of compiling a pattern that a row supplies.
const maxPattern = 64 << 10

func invalid(format string, args ...any) *sql.Error {
	return sql.Errorf(sql.InvalidRegularExpression, "invalid regular expression: "+format, args...)
}

func unsupported(construct string) *sql.Error {
	return sql.Errorf(sql.FeatureNotSupported, "%s in a regular expression is not supported", construct)
}

// options are the flags of a pattern.
type options struct {
	fold     bool
	literal  bool
	expanded bool // blanks and # comments are ignored
	// lineDot keeps . and [^x] from matching a newline, and lineAnchors lets ^ and $
	// match beside one.
	lineDot, lineAnchors bool
}

func (o *options) set(flags string) error {
	for _, flag := range flags {
		switch flag {
		case 'i', 'c':
			o.fold = flag == 'i'
		case 'x', 't':
			o.expanded = flag == 'x'
		case 'q':
			o.literal = true
		case 'n', 'm', 'p', 'w', 's':
			o.lineDot, o.lineAnchors = flag != 's' && flag != 'w', flag != 's' && flag != 'p'
		default:
			return sql.Errorf(sql.InvalidParameterValue, "invalid regular expression option: %q", string(flag))
		}
	}
	return nil
}

var embeddedOptions = regexp.MustCompile(`^\(\?([a-z]+)\)`)

// translator rewrites a pattern from PostgreSQL's syntax to that of package regexp.
type translator struct {
	options
	rest string
	out  strings.Builder
}

func translate(pattern, flags string) (string, error) {
	if len(pattern) > maxPattern {
		return "", invalid("regular expression is too complex")
	}
	t := translator{rest: pattern}
	if err := t.set(flags); err != nil {
		return "", err
	}
	if m := embeddedOptions.FindStringSubmatch(pattern); m != nil && !t.literal {
		if t.rest = pattern[len(m[0]):]; t.set(m[1]) != nil {
			return "", invalid("invalid embedded option")
		}
	}
	t.writeIf(t.fold, "(?i)")
	t.writeIf(!t.lineDot, "(?s)")
	t.writeIf(t.lineAnchors, "(?m)")
	if t.literal {
		return t.out.String() + regexp.QuoteMeta(t.rest), nil
	}
	for t.rest != "" {
		if err := t.token(); err != nil {
			return "", err
		}
	}
	return t.out.String(), nil
}

func (t *translator) writeIf(condition bool, s string) {
	if condition {
		t.out.WriteString(s)
	}
}

func (t *translator) accept(prefix string) (ok bool) {
	t.rest, ok = strings.CutPrefix(t.rest, prefix)
	return ok
}

func (t *translator) next() rune {
	r, size := utf8.DecodeRuneInString(t.rest)
	t.rest = t.rest[size:]
	return r
}

func (t *translator) token() error {
	switch r := t.next(); {
	case r == '\\':
		return t.escape(false)
	case r == '[':
		return t.bracket()
	case r == '(' && t.accept("?:"):
		t.out.WriteString("(?:")
	case r == '(' && t.accept("?#"):
		_, t.rest, _ = strings.Cut(t.rest, ")")
	case r == '(' && (t.accept("?=") || t.accept("?!") || t.accept("?<=") || t.accept("?<!")):
		return unsupported("lookahead or lookbehind")
	case r == '(' && t.accept("?"):
		return invalid("quantifier operand invalid")
	case r == '#' && t.expanded:
		_, t.rest, _ = strings.Cut(t.rest, "\n")
	case !t.expanded || !unicode.IsSpace(r):
		t.out.WriteRune(r)
	}
	return nil
}

// The classes are spelled as they stand between brackets. Letters are Unicode's.
const (
	letters = `\pL`
	alnum   = `\pL\p{Nd}`
	word    = alnum + "_"
	space   = `[:space:]\x{1680}\x{2000}-\x{2006}\x{2008}-\x{200a}\x{2028}\x{2029}\x{205f}\x{3000}`
)

var (
	namedClasses = map[string]string{
		"alpha": letters, "alnum": alnum, "word": word, "space": space, "upper": `\p{Lu}`, "lower": `\p{Ll}`,
		"punct": `\pP\pS\pM\p{No}`,
	}
	classEscapes     = map[rune]string{'d': "0-9", 's': space, 'w': word}
	assertionEscapes = map[rune]string{'A': `\A`, 'Z': `\z`, 'y': `\b`, 'Y': `\B`}
	charEscapes      = map[rune]rune{
		'a': '\a', 'b': '\b', 'B': '\\', 'e': 0x1b, 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t', 'v': '\v',
	}
	// hexEscapes holds the least and the greatest number of digits.
	hexEscapes = map[rune][2]int{'x': {1, 8}, 'u': {4, 4}, 'U': {8, 8}}
)

func (t *translator) escape(inBracket bool) error {
	if t.rest == "" {
		return invalid(`invalid escape \ sequence`)
	}
	r := t.next()
	switch class, digits := classEscapes[unicode.ToLower(r)], hexEscapes[r]; {
	case r >= utf8.RuneSelf || !unicode.IsLetter(r) && !unicode.IsDigit(r):
		t.writeChar(r)
	case class != "":
		return t.class(class, unicode.IsUpper(r), inBracket)
	case charEscapes[r] != 0:
		t.writeChar(charEscapes[r])
	case digits[0] > 0:
		return t.number(16, digits[0], digits[1])
	case r == '0':
		t.rest = "0" + t.rest
		return t.number(8, 1, 3)
	case r == 'c' && t.rest != "":
		t.writeChar(t.next() & 0x1f)
	case assertionEscapes[r] != "" && !inBracket:
		t.out.WriteString(assertionEscapes[r])
	case r == 'm' || r == 'M':
		return unsupported(`\` + string(r)).WithHint(`\y matches at either end of a word.`)
	case unicode.IsDigit(r):
		return unsupported("a back reference")
	default:
		return invalid(`invalid escape \ sequence`)
	}
	return nil
}

func (t *translator) writeChar(r rune) { fmt.Fprintf(&t.out, `\x{%x}`, r) }

// number writes the character whose code comes next.
func (t *translator) number(base, least, most int) error {
	for n := min(most, len(t.rest)); n >= least; n-- {
		if code, err := strconv.ParseUint(t.rest[:n], base, 31); err == nil {
			t.rest = t.rest[n:]
			t.writeChar(rune(code))
			return nil
		}
	}
	return invalid(`invalid escape \ sequence`)
}

func (t *translator) class(members string, negated, inBracket bool) error {
	if negated {
		members = "^" + members
	}
	switch {
	case !inBracket:
		t.out.WriteString("[" + members + "]")
	case !negated:
		t.out.WriteString(members)
	default:
		// Brackets do not nest, so the complement has to be spelled out.
		tree, err := syntax.Parse("["+members+"]", syntax.Perl)
		if err != nil {
			return err
		}
		for r := range slices.Chunk(tree.Rune, 2) {
			fmt.Fprintf(&t.out, `\x{%x}-\x{%x}`, r[0], r[1])
		}
	}
	return nil
}

func (t *translator) bracket() error {
	t.out.WriteByte('[')
	if t.accept("^") {
		t.out.WriteByte('^')
		t.writeIf(t.lineDot, `\n-\n`) // as a range, so that a hyphen after it is itself
	}
	t.writeIf(t.accept("]"), `\]`)
	for !t.accept("]") {
		switch {
		case t.rest == "":
			return invalid("brackets [] not balanced")
		case t.accept(`\`):
			if err := t.escape(true); err != nil {
				return err
			}
		case t.accept("[:"):
			var name string
			if name, t.rest, _ = strings.Cut(t.rest, ":]"); name == "<" || name == ">" {
				return unsupported("[[:" + name + ":]]").WithHint(`\y matches at either end of a word.`)
			}
			t.out.WriteString(cmp.Or(namedClasses[name], "[:"+name+":]"))
		case t.accept("[.") || t.accept("[="):
			return unsupported("a collating element")
		default:
			t.out.WriteRune(t.next())
		}
	}
	t.out.WriteByte(']')
	return nil
}
