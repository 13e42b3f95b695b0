package value

import (
	"encoding/binary"

	"github.com/streamsql/streamsql/sql"
)

// ParseDate reads a DATE. A time and zone after it are checked and ignored.
//
// Dates are written in ISO order, or with the month's name. A date such as
// 01/02/2024, whose order depends on the writer's country, is an error.
func ParseDate(text []byte) (int64, error) {
	if len(text) == 10 {
		if date, ok := isoDate(text); ok {
			return date, nil
		}
	}
	m, err := scanMoment(text, sql.Date)
	return m.date, err
}

// ParseTime reads a TIME, from 00:00 to 24:00.
func ParseTime(text []byte) (int64, error) {
	m, err := scanMoment(text, sql.Time)
	return m.clock, err
}

// ParseTimestamp reads a TIMESTAMP. As in PostgreSQL, a zone in the text is
// checked and ignored.
func ParseTimestamp(text []byte) (int64, error) {
	if local, _, _, ok := isoTimestamp(text); ok {
		return local, nil
	}
	m, err := scanMoment(text, sql.Timestamp)
	if err != nil {
		return 0, err
	}
	return timestampInRange(m.date*Day+m.clock, text)
}

// ParseTimestampTZ reads a TIMESTAMPTZ, in zone unless the text has its own.
func ParseTimestampTZ(text []byte, zone *Zone) (int64, error) {
	if local, offset, hasOffset, ok := isoTimestamp(text); ok {
		if hasOffset {
			return local - offset, nil
		}
		return zone.ToUTC(local), nil
	}
	m, err := scanMoment(text, sql.TimestampTZ)
	if err != nil {
		return 0, err
	}
	return timestampInRange(m.utc(zone), text)
}

func timestampInRange(micros int64, text []byte) (int64, error) {
	if micros < MinTimestamp || micros > MaxTimestamp {
		return 0, sql.Errorf(sql.DatetimeFieldOverflow, `timestamp out of range: "%s"`, excerpt(text))
	}
	return micros, nil
}

// isoTimestamp is the fast path for what programs write:
// 2025-01-31[ T]09:15:00[.digits][Z|offset]. It declines everything else.
func isoTimestamp(text []byte) (local, offset int64, hasOffset, ok bool) {
	if len(text) < 19 || text[10] != ' ' && text[10] != 'T' {
		return 0, 0, false, false
	}
	date, dateOK := isoDate(text)
	hour, minute, second, clockOK := digitPairs(text[11:], ':')
	if !dateOK || !clockOK || hour > 23 || minute > 59 || second > 59 {
		return 0, 0, false, false
	}
	local = date*Day + int64(hour*3600+minute*60+second)*Second
	s := scanner{text: text, at: 19}
	if s.accept('.') {
		var fraction int64
		for ; s.at < 26 && s.atDigit(); s.at++ {
			fraction = fraction*10 + int64(s.peek()-'0')
		}
		if s.atDigit() {
			s.at = 20
			local += s.micros()
		} else {
			local += fraction * microsPerDigit[s.at-20]
		}
	}
	switch {
	case s.done():
		return local, 0, false, true
	case s.accept('Z'):
		return local, 0, true, s.done()
	case s.atSign():
		offset, problem := s.offset()
		return local, offset, true, problem == wellFormed && s.done()
	}
	return 0, 0, false, false
}

// microsPerDigit is the worth of the last of so many digits after the point.
var microsPerDigit = [...]int64{1e6, 1e5, 1e4, 1e3, 100, 10, 1}

// isoDate reads the 2025-01-31 with which text starts.
func isoDate(text []byte) (int64, bool) {
	thousands, hundreds := text[0]-'0', text[1]-'0'
	year, month, day, ok := digitPairs(text[2:], '-')
	year += int(thousands)*1000 + int(hundreds)*100
	if !ok || thousands > 9 || hundreds > 9 || year == 0 || !isCivil(year, month, day) {
		return 0, false
	}
	return FromCivil(year, month, day), true
}

func isCivil(year, month, day int) bool {
	return month >= 1 && month <= 12 && day >= 1 && (day <= 28 || day <= DaysInMonth(year, month))
}

// digitPairs reads 12:34:56, with the given separator, as one word.
func digitPairs(text []byte, separator byte) (a, b, c int, ok bool) {
	const zeros, separators = 0x3030_00_3030_00_3030, 0x0000_01_0000_01_0000
	w := binary.LittleEndian.Uint64(text) ^ (zeros | separators*uint64(separator))
	// Digits are now at most 9 and separators 0; adding sets the top bit of others.
	ok = (w|(w+0x7676_7f_7676_7f_7676))&0x8080808080808080 == 0
	w = w*10 + w>>8
	return int(w & 0xff), int(w >> 24 & 0xff), int(w >> 48 & 0xff), ok
}
