package setting

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

// form is how the values of a setting are written.
type form struct {
	// Kind, unit, choices and the bounds are as pg_settings shows them.
	Kind, Unit  string
	Choices     []string
	Least, Most int64
	// Join makes one text of the values of a SET. Without it there can be only one.
	Join func(values []string) string
	// parse returns the one spelling that a value has here.
	parse func(name, text string) (string, error)
}

var (
	boolForm      = form{Kind: "bool", parse: parseBool}
	textForm      = form{parse: func(_, text string) (string, error) { return text, nil }}
	timeoutForm   = integer("ms", 0, math.MaxInt32)
	labelForm     = form{parse: parseLabel}
	encodingForm  = form{parse: parseEncoding}
	dateStyleForm = form{parse: parseDateStyle, Join: func(values []string) string { return strings.Join(values, ", ") }}
	pathForm      = form{parse: parsePath, Join: joinNames}
	commitForm    = oneOf("local", "remote_write", "remote_apply", "on", "off")

	realForm = form{Kind: "real", parse: func(name, text string) (string, error) {
		x, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
		if err != nil || !(x >= 0) {
			return "", invalidValue(name, text)
		}
		return strconv.FormatFloat(x, 'g', 6, 64), nil
	}}
	zoneForm = form{parse: func(_, text string) (string, error) {
		zone, err := parseZone(text)
		if err != nil {
			return "", err
		}
		return zone.String(), nil
	}}
)

func invalidValue(name, text string) *sql.Error {
	return sql.Errorf(sql.InvalidParameterValue, "invalid value for parameter %q: %.100q", name, text)
}

// OnOff returns the value of a Boolean setting.
func OnOff(on bool) string {
	if on {
		return "on"
	}
	return "off"
}

func parseBool(name, text string) (string, error) {
	on, err := value.ParseBool([]byte(text))
	if err != nil {
		return "", sql.Errorf(sql.InvalidParameterValue, "parameter %q requires a Boolean value", name)
	}
	return OnOff(on), nil
}

// oneOf is the form of a choice. Where "on" is among them, so are its other spellings.
func oneOf(choices ...string) form {
	return form{Kind: "enum", Choices: choices, parse: func(name, text string) (string, error) {
		choice := strings.ToLower(text)
		if spelled, err := parseBool(name, text); err == nil {
			choice = spelled
		}
		if !slices.Contains(choices, choice) {
			return "", invalidValue(name, text).WithHint("Available values: %s.", strings.Join(choices, ", "))
		}
		return choice, nil
	}}
}

// multiple is a unit, and how many of the unit that is stored it makes.
type multiple struct {
	name string
	size float64
}

// multiples has those of each stored unit, the largest first.
var multiples = map[string][]multiple{
	"ms": {{"d", 86_400_000}, {"h", 3_600_000}, {"min", 60_000}, {"s", 1000}, {"ms", 1}, {"us", 0.001}},
	"kB": {{"TB", 1 << 30}, {"GB", 1 << 20}, {"MB", 1 << 10}, {"kB", 1}, {"B", 1.0 / (1 << 10)}},
}

// integer is the form of a whole number of a unit, which may be empty.
func integer(unit string, least, most int64) form {
	return form{Kind: "integer", Unit: unit, Least: least, Most: most, parse: func(name, text string) (string, error) {
		number, size := strings.TrimSpace(text), 1.0
		for _, m := range multiples[unit] {
			if rest, ok := strings.CutSuffix(number, m.name); ok && strings.TrimRight(rest, "0123456789. ") != rest {
				number, size = strings.TrimSpace(rest), m.size
				break
			}
		}
		x, err := strconv.ParseFloat(number, 64)
		if x = math.RoundToEven(x * size); err != nil || !(math.Abs(x) <= math.MaxInt32) {
			return "", invalidValue(name, text)
		}
		if n := int64(x); n < least || n > most {
			return "", sql.Errorf(sql.InvalidParameterValue, "%s is outside the valid range for parameter %q (%d .. %d)",
				strings.TrimSpace(strconv.FormatInt(n, 10)+" "+unit), name, least, most)
		}
		return strconv.FormatInt(int64(x), 10), nil
	}}
}

// Shown returns a value as SHOW gives it: in the largest unit that leaves a whole number.
func (f form) Shown(stored string) string {
	for _, m := range multiples[f.Unit] {
		if n, _ := strconv.ParseInt(stored, 10, 64); n > 0 && n%int64(m.size) == 0 {
			return strconv.FormatInt(n/int64(m.size), 10) + m.name
		} else if n <= 0 {
			break
		}
	}
	return stored
}

func timeoutOf(stored string) time.Duration {
	n, _ := strconv.ParseInt(stored, 10, 64)
	return time.Duration(n) * time.Millisecond
}

// parseLabel keeps what is safe in a log or a terminal, as PostgreSQL does.
func parseLabel(_, text string) (string, error) {
	const longest = 63
	label := []byte(text[:min(len(text), longest)])
	for i, c := range label {
		if c < ' ' || c > '~' {
			label[i] = '?'
		}
	}
	return string(label), nil
}

// parseEncoding ignores all but letters and digits: some clients put the name in quotes.
func parseEncoding(_, text string) (string, error) {
	name := strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' {
			return r
		}
		return -1
	}, strings.ToUpper(text))
	return cmp.Or(map[string]string{"UNICODE": "UTF8", "SQLASCII": "SQL_ASCII"}[name], name), nil
}

func parseDateStyle(name, text string) (string, error) {
	style, order := "ISO", "MDY"
	for word := range strings.SplitSeq(strings.ToUpper(text), ",") {
		switch word = strings.TrimSpace(word); word {
		case "ISO", "SQL", "POSTGRES", "GERMAN":
			style = word
		case "MDY", "US", "NONEURO", "NONEUROPEAN", "DEFAULT":
		case "DMY", "EURO", "EUROPEAN":
			order = "DMY"
		case "YMD":
			order = word
		default:
			return "", invalidValue(name, text)
		}
	}
	return style + ", " + order, nil
}

// parseZone reads a name, an interval or a number of hours. As in PostgreSQL, the last two
// are east, unlike an offset in a name.
func parseZone(text string) (*time.Location, error) {
	if hours, err := strconv.ParseFloat(text, 64); err == nil && math.Abs(hours) < 24 {
		return value.FixedZone(int(hours * 3600)), nil
	}
	if quoted, ok := strings.CutPrefix(strings.ToLower(text), "interval "); ok {
		iv, err := value.ParseInterval([]byte(strings.Trim(quoted, "' ")))
		if seconds := iv.Micros / value.Second; err == nil && iv.Months == 0 && iv.Days == 0 && max(seconds, -seconds) < 24*3600 {
			return value.FixedZone(int(seconds)), nil
		}
		return nil, invalidValue("TimeZone", text)
	}
	return value.LoadZone(text)
}

func joinNames(names []string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = sql.QuoteIdent(name)
	}
	return strings.Join(quoted, ", ")
}

func parsePath(name, text string) (string, error) {
	if _, ok := splitNames(text); !ok {
		return "", invalidValue(name, text).WithDetail("List syntax is invalid.")
	}
	return text, nil
}

// listedName matches a name at the start of a list, and the comma after it.
var listedName = regexp.MustCompile(`^\s*(?:"((?:[^"]|"")*)"|([^\s,"][^\s,]*))\s*(,|$)`)

// splitNames reads names with commas between them. Those without quotes are folded.
func splitNames(list string) (names []string, ok bool) {
	for more := strings.TrimSpace(list) != ""; more; {
		m := listedName.FindStringSubmatch(list)
		if m == nil {
			return nil, false
		}
		names = append(names, strings.ReplaceAll(m[1], `""`, `"`)+strings.Map(lowerASCII, m[2]))
		list, more = list[len(m[0]):], m[3] != ""
	}
	return names, true
}

func lowerASCII(r rune) rune {
	if r < utf8.RuneSelf {
		return unicode.ToLower(r)
	}
	return r
}
