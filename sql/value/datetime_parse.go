package value

import "github.com/streamsql/streamsql/sql"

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
	if micros, ok := NewISOParser(nil).Parse(text); ok {
		return micros, nil
	}
	m, err := scanMoment(text, sql.Timestamp)
	if err != nil {
		return 0, err
	}
	return timestampInRange(m.date*Day+m.clock, text)
}

// ParseTimestampTZ reads a TIMESTAMPTZ, in zone unless the text has its own.
func ParseTimestampTZ(text []byte, zone *Zone) (int64, error) {
	if micros, ok := NewISOParser(zone).Parse(text); ok {
		return micros, nil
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
