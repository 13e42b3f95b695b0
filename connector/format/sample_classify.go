package format

import (
	"bytes"
	"errors"
	"strconv"
	"time"
	"unicode"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

// classifier tells what values look like. It reads them as a converter does, so that a column
// takes all the values from which it was inferred.
type classifier struct {
	times   timeFormat
	numbers numberStyle
	// zones differ in their offset, which shows whether a time has its own.
	zones   [2]*value.Zone
	moments *vector.Builder
	numeral []byte
}

func newClassifier(times timeFormat, numbers numberStyle) classifier {
	return classifier{
		times: times, numbers: numbers, moments: vector.NewBuilder(sql.TimestampTZ.Type(), len(classifier{}.zones)),
		zones: [2]*value.Zone{value.NewZone(time.UTC), value.NewZone(time.FixedZone("", 3600))}, numeral: make([]byte, 0, 64),
	}
}

// addText adds a value that is no object or array, or is too deep to be looked into.
func (c *classifier) addText(g *guess, text []byte, from cellKind) {
	if c.moments == nil { // as in a sample of keys
		return
	}
	// A field is text beyond doubt once this many more of its values are.
	const lead = 100
	class := textClass
	switch trimmed := bytes.TrimSpace(text); {
	case from == nullCell, from == fieldCell && len(bytes.TrimLeft(text, " ")) == 0:
		return
	case from == nestedCell:
		class = arrayClass // without elements, and so JSONB
	case from == boolCell, from == fieldCell && (bytes.EqualFold(trimmed, []byte("true")) || bytes.EqualFold(trimmed, []byte("false"))):
		class = boolClass
	case 2*(g.counts[textClass]-g.quoted) > g.values()+lead:
	case from == stringCell:
		if class = c.classOfTime(g, trimmed); class == textClass && isNumber(text) && !isCode(text) {
			g.quoted++
		}
	default:
		if class = c.classOfNumber(g, trimmed, from); class == textClass {
			class = c.classOfTime(g, trimmed)
		}
	}
	if g.counts[class]++; class == textClass && g.counts[class] == 1 {
		g.misfit = string(text)
	}
}

func (g *guess) needs(option error) class {
	if g.vague == "" {
		g.vague = option.Error()
	}
	return vagueClass
}

// classOfNumber returns textClass for what is none.
func (c *classifier) classOfNumber(g *guess, text []byte, from cellKind) class {
	plain := text
	if c.numbers.typed && from != numberCell {
		var err error
		if plain, err = c.numbers.respell(c.numeral, text, false); err != nil && bytes.Count(text, []byte(".")) > 2 {
			return textClass // more likely an IP address
		} else if err != nil {
			if class := c.classOfTime(g, text); class != textClass {
				return class // such as 31.01.2025 among decimal commas
			}
			return g.needs(err)
		}
	}
	digits := bytes.TrimPrefix(plain, []byte("-"))
	for _, word := range []string{"NaN", "inf", "Infinity"} {
		if bytes.EqualFold(digits, []byte(word)) {
			g.float = true
			return numberClass
		}
	}
	var room [64]byte
	if _, grouped, ok := readNumeral(room[:0], plain, '.'); !ok || grouped {
		return textClass
	}
	whole, scale, rest := splitNumeral(digits)
	// Telephone numbers and IP addresses come in groups too, and a hash may have one e.
	isDialled := len(plain) < len(text) && (whole > 9 || bytes.IndexByte(text, ' ') >= 0)
	isHash := from != numberCell && digitsEnd(rest, min(1, len(rest))) > 1
	if isCode(plain) || scale == 0 && (isDialled || isHash) {
		return codeClass
	}
	if len(rest) > 0 {
		if _, err := value.ParseFloat(plain, sql.Double); err != nil {
			return codeClass
		}
	}
	mantissa := bytes.Trim(digits[:len(digits)-len(rest)], "0.")
	g.whole, g.scale, g.scales = max(g.whole, whole), max(g.scale, scale), g.scales|1<<min(scale, 63)
	g.significant, g.float = max(g.significant, len(mantissa)-bytes.Count(mantissa, []byte("."))), g.float || len(rest) > 0
	if whole > plainDigits {
		_, err := strconv.ParseInt(string(plain), 10, 64)
		g.exceedsBigInt = g.exceedsBigInt || err != nil
	}
	if c.times != (timeFormat{}) {
		if class, year, err := c.readTime(text); err == nil && year > 2000 && year <= 2100 {
			g.moments, g.moment = g.moments+1, max(g.moment, class)
		}
	}
	return numberClass
}

// splitNumeral returns how many digits stand before and after the point, and what follows them.
func splitNumeral(digits []byte) (whole, scale int, rest []byte) {
	whole = digitsEnd(digits, 0)
	if rest = digits[whole:]; len(rest) > 0 && rest[0] == '.' {
		scale = digitsEnd(rest, 1) - 1
		rest = rest[1+scale:]
	}
	return whole, scale, rest
}

// isCode reports whether a number starts with what its value would not keep: a zero or a plus.
func isCode(text []byte) bool {
	text = bytes.TrimLeft(text, " -")
	return len(text) > 1 && (text[0] == '+' || text[0] == '0' && text[1]-'0' <= 9)
}

// classOfTime returns textClass for what is none, or might as well be something else, such as 1.2.3.
func (c *classifier) classOfTime(g *guess, text []byte) class {
	if len(text) < len("1/1/25") || len(text) > len("Wednesday, 31 December 2025 09:15:00 GMT+0100 (Central European Standard Time)") ||
		!bytes.ContainsAny(text, "0123456789") || isNumber(text) && c.times.pattern == nil {
		return textClass
	}
	class, year, err := c.readTime(text)
	switch likely := year >= 1900 && year <= 2100; {
	case errors.Is(err, errDateOrder) && (bytes.IndexByte(text, '/') >= 0 || len(text) >= len("1.1.2025")):
		return g.needs(err)
	case err != nil:
	case len(text) >= len(time.DateOnly) && digitsEnd(text, 0) == 4 && digitsEnd(text, 5) == 7 && digitsEnd(text, 8) == 10 && (likely || text[4] == '-'):
		return class
	case likely && (c.times.pattern != nil || bytes.ContainsFunc(text, unicode.IsLetter)):
		return class
	}
	return textClass
}

func (c *classifier) readTime(text []byte) (_ class, year int, err error) {
	c.moments.Ints = c.moments.Ints[:0]
	for _, zone := range c.zones {
		if err := c.times.appendTime(c.moments, text, zone); err != nil {
			return textClass, 0, err
		}
	}
	micros := c.moments.Ints[0]
	switch year = time.UnixMicro(micros).UTC().Year(); {
	case micros == c.moments.Ints[1]:
		return zonedClass, year, nil
	case micros%value.Day == 0 && bytes.IndexByte(text, ':') < 0:
		return dateClass, year, nil
	}
	return localClass, year, nil
}
