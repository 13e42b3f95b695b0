package template

import (
	"bytes"
	"cmp"
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

// CheckParse returns an error if the layout has fields that cannot be read.
func (t *Time) CheckParse() error {
	for _, it := range t.items {
		switch it.field {
		case zoneName, offset, century, week, weekOfMonth:
			return sql.Errorf(sql.FeatureNotSupported, "formatting field %q is only supported in to_char", it.text)
		}
	}
	return nil
}

// reading holds the fields that a text gave.
type reading struct {
	values [fields]int64
	given  [fields]bool
	west   bool // the offset's sign, which an offsetHour of zero cannot hold
}

// Parse reads a timestamp in zone, or with a nil zone ignores any offset. Fields that
// the layout lacks, or that the text ends before, take their least value. The layout
// must have passed CheckParse. The result may be out of a timestamp's range.
func (t *Time) Parse(text []byte, zone *value.Zone) (int64, error) {
	var r reading
	if err := t.scan(&r, text); err != nil {
		return 0, err
	}
	date, ok := r.date()
	clock, alsoOK := r.clock()
	if !ok || !alsoOK {
		return 0, sql.Errorf(sql.DatetimeFieldOverflow, "date/time field value out of range: %.64q", text)
	}
	if h := r.values[hour12]; r.given[hour12] && (h < 1 || h > 12) {
		return 0, sql.Errorf(sql.InvalidDatetimeFormat, `hour "%d" is invalid for the 12-hour clock`, h).
			WithHint("Use the 24-hour clock, or give an hour between 1 and 12.")
	}
	local, ahead := date*value.Day+clock, r.values[offsetHour]*value.Hour+r.values[offsetMinute]*value.Minute
	switch {
	case zone == nil:
		return local, nil
	case !r.given[offsetHour] && !r.given[offsetMinute]:
		return zone.ToUTC(local), nil
	case r.values[offsetHour] > 15 || r.values[offsetMinute] > 59:
		return 0, sql.Errorf(sql.InvalidTimeZoneDisplacement, "time zone displacement out of range: %.64q", text)
	case r.west:
		return local + ahead, nil
	}
	return local - ahead, nil
}

func (t *Time) scan(r *reading, text []byte) error {
	s := trimSpace(text)
	for i := 0; i < len(t.items) && len(s) > 0; i++ {
		it := &t.items[i]
		if it.field == literal {
			s = skipLiteral(s, it.text)
			continue
		}
		if s = trimSpace(s); it.field == offsetHour {
			// The sign may have been taken for the separator before it.
			if len(s) > 0 && (s[0] == '-' || s[0] == '+') {
				s = s[1:]
			}
			r.west = len(s) < len(text) && text[len(text)-len(s)-1] == '-'
		}
		n, size := it.read(s, t.isDelimited(i))
		switch {
		case size == 0:
			return sql.Errorf(sql.InvalidDatetimeFormat, "invalid value %.16q for %q", s, it.text)
		case r.given[it.field] && r.values[it.field] != n:
			return sql.Errorf(sql.InvalidDatetimeFormat, "conflicting values for %q field in formatting string", it.text)
		}
		r.values[it.field], r.given[it.field] = n, true
		s = s[min(size+len(it.ordinal), len(s)):]
	}
	return nil
}

func trimSpace(s []byte) []byte {
	for len(s) > 0 && (s[0] == ' ' || s[0] >= '\t' && s[0] <= '\r') {
		s = s[1:]
	}
	return s
}

func isDigit(b byte) bool { return b >= '0' && b <= '9' }

func isSeparator(b byte) bool {
	return b < utf8.RuneSelf && !isDigit(b) && !unicode.IsLetter(rune(b))
}

// skipLiteral lets a separator match any separator or none, and other text anything
// as long.
func skipLiteral(s []byte, text string) []byte {
	if len(text) == 1 && isSeparator(text[0]) {
		if text != " " {
			s = trimSpace(s)
		}
		if len(s) == 0 || !isSeparator(s[0]) {
			return s
		}
	}
	for range text {
		_, size := utf8.DecodeRune(s)
		s = s[size:]
	}
	return s
}

// isDelimited reports whether item i may take every digit that comes next.
func (t *Time) isDelimited(i int) bool {
	if it := t.items[i]; it.compact || it.ordinal != "" || i+1 == len(t.items) {
		return true
	}
	next := t.items[i+1]
	return next.names != nil || next.field == offsetHour || next.field == literal && (next.text == "" || !isDigit(next.text[0]))
}

// read returns the value with which s starts, and its size, which is 0 if there is none.
func (it *item) read(s []byte, delimited bool) (n int64, size int) {
	if it.names != nil {
		for i, name := range it.names {
			if len(name) > size && len(name) <= len(s) && strings.EqualFold(name, string(s[:len(name)])) {
				n, size = int64(i+1), len(name)
			}
		}
		return n, size
	}
	if it.isGrouped() {
		thousands, size := readDigits(s, len(s))
		rest, ok := bytes.CutPrefix(s[size:], []byte(","))
		if n, more := readDigits(rest, 3); ok && size > 0 && more > 0 {
			return 1000*thousands + n, size + 1 + more
		}
		return 0, 0
	}
	most := it.width
	if delimited {
		most = len(s)
	}
	switch n, size = readDigits(s, most); {
	case !delimited && size < it.width:
		return 0, 0
	case it.field == fraction:
		n *= powersOfTen[6-min(size, it.width)]
	case (it.field == year || it.field == isoYear) && it.width < 4 && size < 4:
		n = nearestYear(n)
	}
	return n, size
}

// readDigits reads a number, which may have a sign, from the first bytes of s.
func readDigits(s []byte, most int) (n int64, size int) {
	s = s[:min(most, len(s))]
	if len(s) > 1 && (s[0] == '+' || s[0] == '-') && isDigit(s[1]) {
		size++
	}
	for ; size < len(s) && isDigit(s[size]); size++ {
		n = min(10*n+int64(s[size]-'0'), math.MaxInt32)
	}
	if size > 0 && s[0] == '-' {
		n = -n
	}
	return n, size
}

// nearestYear completes the last digits of a year to the one nearest to 2020.
func nearestYear(n int64) int64 {
	switch {
	case n < 70:
		return n + 2000
	case n < 100:
		return n + 1900
	case n < 520:
		return n + 2000
	}
	return n + 1000
}

func (r *reading) date() (_ int64, ok bool) {
	v := &r.values
	y := int(cmp.Or(v[year], v[isoYear]))
	if v[era] == 2 {
		y = -y
	}
	if y < 0 {
		y++
	}
	m, d := int(max(v[month], 1)), int(max(v[day], 1))
	if slices.Min(v[quarter:]) < 0 || m > 12 || d > value.DaysInMonth(y, m) {
		return 0, false
	}
	date := value.FromCivil(y, m, d)
	switch {
	case r.given[julianDay]:
		date = value.MinDate + v[julianDay]
	case r.given[isoWeek] || r.given[isoDayOfYear]:
		fourth := value.FromCivil(y, 1, 4) // always in week 1
		date = fourth - int64(value.Weekday(fourth-1)) + cmp.Or(v[isoDayOfYear], 7*(v[isoWeek]-1)+max(v[isoWeekday], 1)) - 1
	case r.given[dayOfYear]:
		if date = value.FromCivil(y, 1, 0) + max(v[dayOfYear], 1); date >= value.FromCivil(y+1, 1, 1) {
			return 0, false
		}
	}
	return date, date >= value.MinDate && date <= value.MaxDate
}

func (r *reading) clock() (_ int64, ok bool) {
	v := &r.values
	if r.given[meridiem] && r.given[hour] {
		v[hour12], r.given[hour12] = v[hour], true
	}
	h := v[hour]
	if r.given[hour12] {
		h = v[hour12]%12 + 12*max(v[meridiem]-1, 0)
	}
	seconds := cmp.Or(h*3600+v[minute]*60+v[second], v[secondOfDay])
	return seconds*value.Second + v[fraction], seconds < 24*3600 && v[minute] < 60 && v[second] < 60 && v[fraction] < value.Second
}
