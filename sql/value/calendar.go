package value

import "github.com/streamsql/streamsql/sql"

// Dates and timestamps run from 4714-11-24 BC, as in PostgreSQL, to the end of
// the year 99999. The sum or difference of any two fits an int64. There is no
// infinity.
const (
	MinDate      int64 = -2440588
	MaxDate      int64 = 35804721
	MinTimestamp       = MinDate * Day
	MaxTimestamp       = (MaxDate+1)*Day - 1
)

// The calendar repeats every era of 400 years. Counting years from March puts the
// leap day last, and counting from many eras ago keeps the arithmetic unsigned.
const (
	daysPerEra = 146097
	shiftEras  = 1 << 24
	// shiftDays is the number of days from the start of the count to 1970-01-01.
	shiftDays = shiftEras*daysPerEra + 719468
)

// FromCivil returns the DATE of a day in the proleptic Gregorian calendar, in
// which year 0 is 1 BC. The month must be from 1 to 12; a day outside the month
// counts on from its start.
func FromCivil(year, month, day int) int64 {
	y, m := uint64(int64(year)+shiftEras*400), uint64(month)
	if m <= 2 {
		y, m = y-1, m+12
	}
	centuries := y / 100
	return int64(y*365+y/4-centuries+centuries/4+(153*(m-3)+2)/5) + int64(day) - 1 - shiftDays
}

// Civil is the inverse of FromCivil.
func Civil(date int64) (year, month, day int) {
	quarters := 4*uint64(date+shiftDays) + 3
	centuries := quarters / daysPerEra
	quarters = quarters%daysPerEra | 3
	dayOfYear := int(quarters % 1461 / 4)
	year = int(int64(centuries*100+quarters/1461) - shiftEras*400)
	month = (5*dayOfYear + 2) / 153
	day = dayOfYear - (153*month+2)/5 + 1
	if month >= 10 {
		return year + 1, month - 9, day
	}
	return year, month + 3, day
}

// DaysInMonth returns the length of a month, which must be from 1 to 12.
func DaysInMonth(year, month int) int {
	switch {
	case month != 2:
		return 30 + (month+month>>3)&1
	case year%4 == 0 && (year%100 != 0 || year%400 == 0):
		return 29
	}
	return 28
}

// SplitTimestamp returns a timestamp's DATE and TIME.
func SplitTimestamp(micros int64) (date, clock int64) {
	date, clock = micros/Day, micros%Day
	if clock < 0 {
		return date - 1, clock + Day
	}
	return date, clock
}

// Weekday returns a date's day of the week, from 0 for Sunday to 6.
func Weekday(date int64) int { return int((date%7 + 11) % 7) }

// ISOWeek returns the ISO 8601 year and week in which a date lies.
func ISOWeek(date int64) (year, week int) {
	thursday := date - int64(Weekday(date-1)) + 3
	year, _, _ = Civil(thursday)
	return year, int(thursday-FromCivil(year, 1, 1))/7 + 1
}

// RoundToPrecision rounds a value of type TIME(p) or TIMESTAMP[TZ](p) to p digits
// of a second. The last moments of the range are rounded down, and so stay in it.
func RoundToPrecision(micros int64, t sql.Type) int64 {
	if t.DroppedDigits == 0 {
		return micros
	}
	return roundDigits(micros, t)
}

func roundDigits(micros int64, t sql.Type) int64 {
	// PostgreSQL rounds halves away from its own epoch, 2000-01-01.
	const postgresEpoch = 10957 * Day
	unit, origin := int64(1), postgresEpoch
	for range t.DroppedDigits {
		unit *= 10
	}
	if t.Kind == sql.Time {
		origin = 0
	}
	half := unit / 2
	if micros < origin {
		half = -half
	}
	rounded := (micros-origin+half)/unit*unit + origin
	if micros <= MaxTimestamp && rounded > MaxTimestamp {
		return rounded - unit
	}
	return rounded
}

var (
	monthNames = []string{
		"January", "February", "March", "April", "May", "June",
		"July", "August", "September", "October", "November", "December",
	}
	weekdayNames = []string{"Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"}
)
