package format

import (
	"fmt"
	"regexp"
	"strconv"
	"sync"
	"time"
)

// spelling is a usual way to write a time that PostgreSQL does not read.
type spelling struct {
	pattern *regexp.Regexp
	// as is a template for what PostgreSQL does read.
	as string
}

var spellings = sync.OnceValue(func() []spelling {
	const clock, offset = `\d\d:\d\d(?::\d\d(?:\.\d+)?)?`, `[+-]\d\d:?\d\d`
	return []spelling{
		// ISO 8601 and Python's logs: 09:15:00,250
		{regexp.MustCompile(`(\d\d:?\d\d:?\d\d),(\d)`), "$1.$2"},
		// JavaScript: 09:15:00 GMT+0100. PostgreSQL would count these hours to the west.
		{regexp.MustCompile(`(` + clock + `) ?(?:GMT|UTC)([+-]\d)`), "$1 $2"},
		// RFC 2822's +0100 (CET), RFC 9557's +01:00[Europe/Paris], and Go's +0100 CET
		{regexp.MustCompile(`(` + clock + ` ?(?:` + offset + `|Z|GMT|UTC?)) ?(?:\([^()]*\)|(?:\[[^\]]*\])+| [A-Z]{3,5}| [+-]\d{2,4})$`), "$1"},
		// The Common Log Format: 31/Jan/2025:09:15:00
		{regexp.MustCompile(`^(\d\d/[A-Za-z]{3}/\d{4}):`), "$1 "},
		// RFC 850: Friday, 31-Jan-25 09:15:00, with the years of the pattern YY
		{regexp.MustCompile(`^([A-Za-z]{3,9}, \d\d?[- ][A-Za-z]{3}[- ])([0-6]\d )`), "${1}20$2"},
		{regexp.MustCompile(`^([A-Za-z]{3,9}, \d\d?[- ][A-Za-z]{3}[- ])([7-9]\d )`), "${1}19$2"},
	}
})

// isoDay matches ISO 8601's week dates and ordinal dates: 2025-W05-5, 2025-031.
var isoDay = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(\d{4})-(?:W(\d\d)-([1-7])|(\d{3}))(T.*)?$`) })

// respellTime returns a time as PostgreSQL would read it, if it is in one of the spellings.
func respellTime(text []byte) []byte {
	const longest = 100
	if len(text) > longest {
		return text
	}
	for _, s := range spellings() {
		if s.pattern.Match(text) {
			text = s.pattern.ReplaceAll(text, []byte(s.as))
		}
	}
	parts := isoDay().FindSubmatch(text)
	if parts == nil {
		return text
	}
	number := func(part int) int { n, _ := strconv.Atoi(string(parts[part])); return n }
	day := time.Date(number(1), time.January, number(4), 0, 0, 0, 0, time.UTC)
	year := day.Year()
	if parts[2] != nil {
		fourth := time.Date(number(1), time.January, 4, 0, 0, 0, 0, time.UTC) // is always in the first week
		day = fourth.AddDate(0, 0, 7*(number(2)-1)+number(3)-1-(int(fourth.Weekday())+6)%7)
		year, _ = day.ISOWeek()
	}
	if year != number(1) {
		return text
	}
	return fmt.Appendf(nil, "%s%s", day.Format(time.DateOnly), parts[5])
}
