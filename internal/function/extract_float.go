package function

import "github.com/streamsql/streamsql/sql/value"

// These give date_part the roundings that it has in PostgreSQL.

// splitSeconds converts microseconds to a unit by adding the fraction of a second to the
// whole seconds.
func splitSeconds(unit float64) Kernel {
	return total(func(d value.Decimal) float64 {
		micros, _ := d.Int64()
		return float64(micros-micros%value.Second)/unit + float64(micros%value.Second)/unit
	})
}

func intervalSeconds(iv value.Interval) float64 {
	const secondsPerDay = float64(value.Day / value.Second)
	seconds := float64(iv.Micros) / 1e6
	seconds += float64(iv.Months/12) * 365.25 * secondsPerDay
	seconds += float64(iv.Months%12) * daysPerMonth * secondsPerDay
	return seconds + float64(iv.Days)*secondsPerDay
}
