package template

import (
	"cmp"
	"fmt"
	"strconv"
	"unicode"
	"unicode/utf8"

	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

// moment is a local time or an interval, taken apart.
type moment struct {
	year, month, day int
	date, clock      int64
	offset           int64
	zone             string
	interval         bool
}

func (it item) isZonal() bool { return it.field >= zoneName && it.field <= offsetMinute }

// Writer appends timestamps in a layout. Neighbouring rows of a stream mostly differ
// only in their last digits, so it keeps the text before any fraction of a second.
// Each goroutine needs its own.
type Writer struct {
	zone       *value.Zone
	head, tail []item
	// text is the head of the local times in [from, to), which lie grain apart.
	text            []byte
	from, to, grain int64
	moment          moment
}

// Writer returns a writer of instants in zone, or with a nil zone of local times.
func (t *Time) Writer(zone *value.Zone) *Writer {
	w := &Writer{zone: zone, head: t.items, grain: value.Day}
	for i, it := range t.items {
		switch {
		case it.field == fraction:
			w.head, w.tail = t.items[:i], t.items[i:]
			return w
		case it.field >= second || it.isZonal():
			w.grain = value.Second
		case it.field >= meridiem:
			w.grain = min(w.grain, value.Minute)
		}
	}
	return w
}

// Repeats reports whether a timestamp is known to have the text of the latest.
func (w *Writer) Repeats(t int64) bool {
	return t >= w.from && t < w.to && w.zone == nil && len(w.tail) == 0
}

// Append appends a timestamp.
func (w *Writer) Append(dst []byte, t int64) []byte {
	m, ahead := &w.moment, int64(0)
	if w.zone != nil {
		ahead, m.zone = w.zone.Offset(t), w.zone.Abbreviation(t)
	}
	local := t + ahead
	if local < w.from || local >= w.to || ahead != m.offset {
		m.date, m.clock = value.SplitTimestamp(local)
		m.year, m.month, m.day = value.Civil(m.date)
		m.offset, w.from = ahead, local-m.clock%w.grain
		w.text, w.to = m.append(w.text[:0], w.head), w.from+w.grain
	}
	if dst = append(dst, w.text...); len(w.tail) == 0 {
		return dst
	}
	m.clock = local - m.date*value.Day
	return m.append(dst, w.tail)
}

// CheckInterval returns an error if the layout has fields that only a date has.
func (t *Time) CheckInterval() error {
	for _, it := range t.items {
		switch it.field {
		case era, isoYear, week, isoWeek, weekOfMonth, julianDay, isoDayOfYear, weekday, isoWeekday:
		default:
			if !it.isZonal() && (it.field != month || it.names == nil) {
				continue
			}
		}
		return sql.Errorf(sql.InvalidDatetimeFormat, "invalid format specification for an interval value").
			WithHint("Intervals are not tied to specific calendar dates.")
	}
	return nil
}

// AppendInterval appends an interval. The layout must have passed CheckInterval.
func (t *Time) AppendInterval(dst []byte, iv value.Interval) []byte {
	m := moment{year: int(iv.Months / 12), month: int(iv.Months % 12), day: int(iv.Days), clock: iv.Micros, interval: true}
	return m.append(dst, t.items)
}

func (m *moment) append(dst []byte, items []item) []byte {
	for i := range items {
		switch it := &items[i]; {
		case it.field == literal:
			dst = append(dst, it.text...)
		case it.isZonal():
			dst = it.appendZone(dst, m)
		case it.field == quarter && m.month == 0: // an interval of whole years has none
		case it.isGrouped():
			y := m.value(it)
			dst = appendOrdinal(fmt.Appendf(dst, "%d,%03d", y/1000, y%1000), max(y, -y), it.ordinal)
		case it.field == hour12 && m.clock <= -value.Hour && m.value(it) == 12 && !it.compact:
			dst = it.appendNumber(append(dst, '0'), 12) // PostgreSQL keeps the room for the sign
		case it.names != nil:
			name := it.names[m.value(it)-1]
			dst = append(dst, name...)
			for n := len(name); n < it.width && !it.compact; n++ {
				dst = append(dst, ' ')
			}
		default:
			dst = it.appendNumber(dst, m.value(it))
		}
	}
	return dst
}

func (m *moment) value(it *item) int64 {
	switch it.field {
	case meridiem:
		if m.clock%value.Day >= 12*value.Hour {
			return 2
		}
		return 1
	case hour:
		return m.clock / value.Hour
	case hour12:
		return cmp.Or(m.clock/value.Hour%12, 12)
	case minute:
		return m.clock / value.Minute % 60
	case second:
		return m.clock / value.Second % 60
	case secondOfDay:
		return m.clock / value.Second
	case fraction:
		return m.clock % value.Second / powersOfTen[6-it.width]
	}
	return int64(m.dateValue(it))
}

func (m *moment) dateValue(it *item) int {
	switch it.field {
	case era:
		if m.year <= 0 {
			return 2
		}
		return 1
	case century:
		if m.interval {
			return m.year / 100
		}
		if m.year <= 0 {
			return m.year/100 - 1
		}
		return (m.year + 99) / 100
	case year:
		return m.yearDigits(m.year, it.width)
	case isoYear:
		y, _ := value.ISOWeek(m.date)
		return m.yearDigits(y, it.width)
	case quarter:
		return (m.month + 2) / 3
	case month:
		return m.month
	case week:
		return (m.dayOfYear() + 6) / 7
	case isoWeek:
		_, w := value.ISOWeek(m.date)
		return w
	case weekOfMonth:
		return (m.day + 6) / 7
	case julianDay:
		return int(m.date - value.MinDate)
	case dayOfYear:
		return m.dayOfYear()
	case isoDayOfYear:
		_, w := value.ISOWeek(m.date)
		return 7*(w-1) + value.Weekday(m.date-1) + 1
	case weekday:
		return value.Weekday(m.date) + 1
	case isoWeekday:
		return value.Weekday(m.date-1) + 1
	}
	return m.day
}

func (m *moment) dayOfYear() int {
	if m.interval {
		return (m.year*12+m.month)*30 + m.day
	}
	return int(m.date - value.FromCivil(m.year, 1, 0))
}

// yearDigits counts years BC from 1, and keeps the last digits if fewer than four.
func (m *moment) yearDigits(y, digits int) int {
	if y <= 0 && !m.interval {
		y = 1 - y
	}
	if digits < 4 {
		y %= int(powersOfTen[digits])
	}
	return y
}

func (it *item) appendNumber(dst []byte, n int64) []byte {
	width := it.width
	if it.compact && it.field != fraction {
		width = 0
	}
	if n < 0 {
		dst, n = append(dst, '-'), -n
		if it.field == day || it.field == dayOfYear || it.field == fraction {
			width-- // PostgreSQL counts the sign of these
		}
	}
	return appendOrdinal(appendPadded(dst, n, width), n, it.ordinal)
}

func appendPadded(dst []byte, n int64, width int) []byte {
	if width == 2 && n < 100 {
		return append(dst, '0'+byte(n/10), '0'+byte(n%10))
	}
	if width == 3 && n < 1000 {
		return append(dst, '0'+byte(n/100), '0'+byte(n/10%10), '0'+byte(n%10))
	}
	for ; width > 1 && n < powersOfTen[width-1]; width-- {
		dst = append(dst, '0')
	}
	return strconv.AppendInt(dst, n, 10)
}

// appendOrdinal appends the English suffix for n, in the case of th, if that is given.
func appendOrdinal(dst []byte, n int64, th string) []byte {
	if th == "" || n%10 == 0 || n%10 > 3 || n%100/10 == 1 {
		return append(dst, th...)
	}
	suffixes := "stndrd"
	if th == "TH" {
		suffixes = "STNDRD"
	}
	return append(dst, suffixes[2*(n%10-1):][:2]...)
}

func (it *item) appendZone(dst []byte, m *moment) []byte {
	sign, minutes := byte('+'), m.offset/value.Minute
	if m.offset < 0 {
		sign, minutes = '-', -minutes
	}
	switch {
	case it.text == "TZ":
		return append(dst, m.zone...)
	case it.field == zoneName:
		for _, r := range m.zone {
			dst = utf8.AppendRune(dst, unicode.ToLower(r))
		}
		return dst
	case it.field == offsetMinute:
		return appendPadded(dst, minutes%60, 2)
	}
	dst = it.appendNumber(append(dst, sign), minutes/60)
	if it.field == offset && minutes%60 != 0 {
		dst = appendPadded(append(dst, ':'), minutes%60, 2)
	}
	return dst
}
