package value

import (
	"strconv"
	"strings"
	"time"

	"github.com/streamsql/streamsql/sql"
)

// ParseDuration reads an option's length of time, such as 100ms or 5 minutes, as microseconds.
func ParseDuration(text string) (int64, bool) {
	text = strings.TrimSpace(text)
	if d, err := time.ParseDuration(text); err == nil {
		return d.Microseconds(), true
	}
	// An interval would take a bare number for seconds, which may not be meant.
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		return 0, false
	}
	iv, err := ParseInterval([]byte(text))
	if err != nil {
		return 0, false
	}
	micros, err := iv.Duration()
	return micros, err == nil
}

// Duration returns the length of an interval in microseconds. Months have none.
func (iv Interval) Duration() (int64, error) {
	const longest = 100 * 366 * Day
	if iv.Months != 0 {
		return 0, sql.Errorf(sql.FeatureNotSupported, "an interval of months or years has no fixed length").
			WithHint("Give the length in days, or group by date_trunc('month', ...).")
	}
	days := int64(iv.Days)
	if max(days, -days) > longest/Day || iv.Micros > longest || iv.Micros < -longest {
		return 0, sql.Errorf(sql.InvalidParameterValue, "the interval is longer than 100 years")
	}
	return days*Day + iv.Micros, nil
}
