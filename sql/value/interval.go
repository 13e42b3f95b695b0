package value

import (
	"cmp"
	"math"
	"strconv"
)

// daysPerMonth is a month's length wherever an interval has no date to start from.
const daysPerMonth = 30

// Compare orders intervals by length, with months of 30 days and days of 24 hours.
func (iv Interval) Compare(other Interval) int {
	days, micros := iv.length()
	otherDays, otherMicros := other.length()
	return cmp.Or(cmp.Compare(days, otherDays), cmp.Compare(micros, otherMicros))
}

// Normal returns the one representation of all intervals that compare equal to
// iv: whole days and less than a day, of one sign. It has months only when the
// days would not fit.
func (iv Interval) Normal() Interval {
	days, micros := iv.length()
	if days < 0 && micros > 0 {
		days, micros = days+1, micros-Day
	}
	clamp := func(n int64) int32 { return int32(min(max(n, math.MinInt32), math.MaxInt32)) }
	var normal Interval
	if days != int64(int32(days)) {
		normal.Months = clamp(days / daysPerMonth)
		days -= int64(normal.Months) * daysPerMonth
	}
	normal.Days = clamp(days)
	normal.Micros = (days-int64(normal.Days))*Day + micros
	return normal
}

// length returns iv as days and a remainder in [0, Day).
func (iv Interval) length() (days, micros int64) {
	days, micros = SplitTimestamp(iv.Micros)
	return days + int64(iv.Months)*daysPerMonth + int64(iv.Days), micros
}

// AppendInterval appends an INTERVAL as 1 year 2 mons -3 days +04:05:06.5.
func AppendInterval(dst []byte, iv Interval) []byte {
	start, afterNegative := len(dst), false
	begin := func(positive bool) {
		if len(dst) > start {
			dst = append(dst, ' ')
		}
		if positive && afterNegative {
			dst = append(dst, '+')
		}
		afterNegative = !positive
	}
	units := [...]string{" year", " mon", " day"}
	for i, n := range [...]int32{iv.Months / 12, iv.Months % 12, iv.Days} {
		if n == 0 {
			continue
		}
		begin(n > 0)
		dst = append(strconv.AppendInt(dst, int64(n), 10), units[i]...)
		if n != 1 {
			dst = append(dst, 's')
		}
	}
	if iv.Micros == 0 && len(dst) > start {
		return dst
	}
	begin(iv.Micros >= 0)
	if iv.Micros < 0 {
		return appendClock(append(dst, '-'), -uint64(iv.Micros))
	}
	return appendClock(dst, uint64(iv.Micros))
}
