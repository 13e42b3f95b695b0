package function

import (
	"math"

	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

// daysPerMonth is a month's length wherever an interval has no date to start from.
const daysPerMonth = 30

var errIntervalRange = sql.Errorf(sql.DatetimeFieldOverflow, "interval out of range")

// checkInterval returns the interval of the given parts, if ok and they fit.
func checkInterval(months, days, micros int64, ok bool) (value.Interval, error) {
	if !ok || months != int64(int32(months)) || days != int64(int32(days)) {
		return value.Interval{}, errIntervalRange
	}
	return value.Interval{Months: int32(months), Days: int32(days), Micros: micros}, nil
}

func addIntervals(x, y value.Interval) (value.Interval, error) {
	micros, ok := addChecked(x.Micros, y.Micros)
	return checkInterval(int64(x.Months)+int64(y.Months), int64(x.Days)+int64(y.Days), micros, ok)
}

func subtractIntervals(x, y value.Interval) (value.Interval, error) {
	micros, ok := subtractChecked(x.Micros, y.Micros)
	return checkInterval(int64(x.Months)-int64(y.Months), int64(x.Days)-int64(y.Days), micros, ok)
}

func negateInterval(x value.Interval) (value.Interval, error) {
	return subtractIntervals(value.Interval{}, x)
}

func multiplyInterval(iv value.Interval, factor float64) (value.Interval, error) {
	return FractionalInterval(float64(iv.Months)*factor, float64(iv.Days)*factor, float64(iv.Micros)*factor)
}

func divideInterval(iv value.Interval, divisor float64) (value.Interval, error) {
	if divisor == 0 {
		return iv, errDivisionByZero
	}
	return FractionalInterval(float64(iv.Months)/divisor, float64(iv.Days)/divisor, float64(iv.Micros)/divisor)
}

// FractionalInterval carries fractions of months down into days, and of days into time.
// It rounds on the way where PostgreSQL does, so that a third of a month is 10 days.
func FractionalInterval(months, days, micros float64) (value.Interval, error) {
	if !(math.Abs(months) < 1<<32 && math.Abs(days) < 1<<32) {
		return value.Interval{}, errIntervalRange
	}
	const secondsPerDay = float64(value.Day / value.Second)
	round := func(x float64) float64 { return math.RoundToEven(x*1e6) / 1e6 }
	months, monthFraction := math.Modf(months)
	days, dayFraction := math.Modf(days)
	moreDays, moreFraction := math.Modf(round(monthFraction * daysPerMonth))
	seconds := round((dayFraction + moreFraction) * secondsPerDay)
	carried := math.Trunc(seconds / secondsPerDay)
	clock, ok := roundToInt(micros + (seconds-carried*secondsPerDay)*1e6)
	return checkInterval(int64(months), int64(days+moreDays+carried), clock, ok)
}

// carry moves whole multiples of size from low to high, leaving both of one sign.
func carry(high, low, size int64) (_, _ int64) {
	high, low = high+low/size, low%size
	switch {
	case high > 0 && low < 0:
		return high - 1, low + size
	case high < 0 && low > 0:
		return high + 1, low - size
	}
	return high, low
}

func justifyHours(iv value.Interval) (value.Interval, error) {
	days, micros := carry(int64(iv.Days), iv.Micros, value.Day)
	return checkInterval(int64(iv.Months), days, micros, true)
}

func justifyDays(iv value.Interval) (value.Interval, error) {
	months, days := carry(int64(iv.Months), int64(iv.Days), daysPerMonth)
	return checkInterval(months, days, iv.Micros, true)
}

func justifyInterval(iv value.Interval) (value.Interval, error) {
	days, micros := carry(int64(iv.Months)*daysPerMonth+int64(iv.Days), iv.Micros, value.Day)
	return checkInterval(days/daysPerMonth, days%daysPerMonth, micros, true)
}
