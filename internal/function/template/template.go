// Package template writes and reads dates, times and numbers in the layouts of
// PostgreSQL's to_char, to_timestamp and to_number.
//
// Like those functions it is lenient, and makes something of almost any input. The
// layouts of a connector's timestamps, where a mismatch has to be noticed, are read
// by value.Pattern instead.
package template

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/streamsql/streamsql/sql"
)

// field is what a keyword of a time layout stands for.
type field uint8

// The fields stand in the order of how often they change.
const (
	literal field = iota
	era
	century
	year
	isoYear
	quarter
	month
	week
	isoWeek
	weekOfMonth
	julianDay
	dayOfYear
	isoDayOfYear
	day
	weekday
	isoWeekday
	zoneName
	offset
	offsetHour
	offsetMinute
	meridiem
	hour
	hour12
	minute
	second
	secondOfDay
	fraction
	fields
)

// item is a keyword with its modifiers, or text to copy.
type item struct {
	text  string
	field field
	// width is the number of digits, or of characters to pad a name to.
	width int
	// names spell the field's values, from 1 on.
	names []string
	// compact is the prefix FM, and ordinal the suffix TH or th.
	compact bool
	ordinal string
}

const groupedYear = "Y,YYY"

func (it *item) isGrouped() bool { return it.field == year && len(it.text) == len(groupedYear) }

// keywords has longer keywords first.
var keywords = func() []item {
	var all []item
	add := func(text string, f field, width int, names ...string) {
		for _, recase := range []func(string) string{strings.ToUpper, strings.ToLower, strings.Clone} {
			k := item{text: recase(text), field: f, width: width}
			for _, name := range names {
				k.names = append(k.names, recase(name))
			}
			all = append(all, k)
		}
	}
	for f, list := range map[field]string{
		year: "Y YY YYY YYYY", isoYear: "I IY IYY IYYY", century: "CC", quarter: "Q", month: "MM",
		week: "WW", isoWeek: "IW", weekOfMonth: "W", julianDay: "J", dayOfYear: "DDD", day: "DD", weekday: "D",
		hour12: "HH", minute: "MI", second: "SS", zoneName: "TZ", offset: "OF",
	} {
		for text := range strings.FieldsSeq(list) {
			add(text, f, len(text))
		}
	}
	for digits := 1; digits <= 6; digits++ {
		add("FF"+strconv.Itoa(digits), fraction, digits)
	}
	add("MS", fraction, 3)
	add("US", fraction, 6)
	add("HH12", hour12, 2)
	add("HH24", hour, 2)
	add("SSSS", secondOfDay, 0)
	add("SSSSS", secondOfDay, 0)
	add("IDDD", isoDayOfYear, 3)
	add(groupedYear, year, 4)
	add("ID", isoWeekday, 1)
	add("TZH", offsetHour, 2)
	add("TZM", offsetMinute, 2)
	add("Month", month, 9, strings.Fields("January February March April May June July August September October November December")...)
	add("Mon", month, 0, strings.Fields("Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec")...)
	add("RM", month, 4, strings.Fields("I II III IV V VI VII VIII IX X XI XII")...)
	add("Day", weekday, 9, strings.Fields("Sunday Monday Tuesday Wednesday Thursday Friday Saturday")...)
	add("Dy", weekday, 0, strings.Fields("Sun Mon Tue Wed Thu Fri Sat")...)
	for f, pairs := range map[field][][]string{meridiem: {{"AM", "PM"}, {"A.M.", "P.M."}}, era: {{"AD", "BC"}, {"A.D.", "B.C."}}} {
		for _, names := range pairs {
			add(names[0], f, 0, names...)
			add(names[1], f, 0, names...)
		}
	}
	slices.SortFunc(all, func(a, b item) int { return len(b.text) - len(a.text) })
	return all
}()

// Time is a compiled layout for dates, times and intervals. It is immutable.
type Time struct{ items []item }

// maxLayout bounds what a layout that a row supplies can make of each value.
const maxLayout = 4096

var errLongLayout = sql.Errorf(sql.ProgramLimitExceeded, "format is longer than the limit of %d bytes", maxLayout)

// CompileTime reads a layout. Whatever is not a keyword stands for itself.
func CompileTime(layout string) (*Time, error) {
	if len(layout) > maxLayout {
		return nil, errLongLayout
	}
	t := new(Time)
	for layout != "" {
		var prefix string
		if prefix, layout = cutAny(layout, "FM", "fm", "TM", "tm", "FX", "fx"); layout == "" {
			break
		}
		at := slices.IndexFunc(keywords, func(k item) bool { return strings.HasPrefix(layout, k.text) })
		if at < 0 {
			var text string
			text, layout = cutLiteral(layout)
			t.items = append(t.items, item{text: text})
			continue
		}
		k := keywords[at]
		k.compact = strings.EqualFold(prefix, "FM") || strings.EqualFold(prefix, "TM") && k.names != nil
		k.ordinal, layout = cutAny(layout[len(k.text):], "TH", "th")
		t.items = append(t.items, k)
	}
	return t, nil
}

// cutAny cuts off the first of the prefixes that s has, if any.
func cutAny(s string, prefixes ...string) (prefix, rest string) {
	for _, p := range prefixes {
		if rest, ok := strings.CutPrefix(s, p); ok {
			return p, rest
		}
	}
	return "", s
}

// cutLiteral cuts off one character, or a text in double quotes.
func cutLiteral(layout string) (text, rest string) {
	if rest, ok := strings.CutPrefix(layout, `\"`); ok {
		return `"`, rest
	}
	if layout[0] != '"' {
		_, size := utf8.DecodeRuneInString(layout)
		return layout[:size], layout[size:]
	}
	var quoted []byte
	for rest = layout[1:]; rest != "" && rest[0] != '"'; rest = rest[1:] {
		if rest[0] == '\\' && len(rest) > 1 {
			rest = rest[1:]
		}
		quoted = append(quoted, rest[0])
	}
	return string(quoted), strings.TrimPrefix(rest, `"`)
}

var powersOfTen = [...]int64{1, 10, 100, 1e3, 1e4, 1e5, 1e6}
