package function

import (
	"math"
	"strings"
	"time"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

var timeParts = []definition{
	define("extract", "`extract(field FROM x)`: one of microsecond, millisecond, second, minute, hour, day, week, month, "+
		"quarter, year, decade, century, millennium, dow, isodow, doy, isoyear, julian, epoch, timezone, timezone_hour and timezone_minute.",
		extractions("numeric", "date", "time", "timestamp", "timestamptz", "interval")...),
	define("date_part", "`extract` as a float.",
		append(extractions("double", "time", "timestamp", "timestamptz", "interval"), bound("text, date -> double", bindDatePart))...),
	define("date_trunc", "Rounds down to a unit from microsecond to millennium, in the given time zone or the default one.",
		bound("text, timestamp -> timestamp", bindTruncate),
		bound("text, timestamptz, text? -> timestamptz", bindTruncate),
		bound("text, interval -> interval", bindTruncate)),
	define("date_bin", "`date_bin(stride, x, origin)` rounds down to a whole number of strides from the origin.",
		bound("interval, timestamp, timestamp -> timestamp", bindDateBin),
		bound("interval, timestamptz, timestamptz -> timestamptz", bindDateBin)),
	define("date", "The same as a cast to `date`.", bound("any -> date", bindCastToResult)),
	define("make_date", "From a year, month and day. Negative years are BC.", on("int, int, int -> date", makeDate)),
	define("make_time", "From an hour, minute and second.", on("int, int, double -> time", makeTime)),
	define("make_timestamp", "From a year, month, day, hour, minute and second.",
		on("int, int, int, int, int, double -> timestamp", zonedKernel(makeTimestamp).in(time.UTC))),
	define("make_timestamptz", "The same in the given time zone or the default one.",
		bound("int, int, int, int, int, double, text? -> timestamptz", bindMakeTimestampTZ)),
	define("make_interval", "From `years`, `months`, `weeks`, `days`, `hours`, `mins` and `secs`, which may be named: `make_interval(days => n)`.",
		on("int?, int?, int?, int?, int?, int?, double? -> interval", makeInterval)),
	define("to_timestamp", "From seconds since 1970-01-01 00:00 UTC.", on("double -> timestamptz", unary(fromEpoch))),
	define("isfinite", "True, as no date or time is infinite.",
		on("date -> boolean", allTrue), on("timestamp -> boolean", allTrue),
		on("timestamptz -> boolean", allTrue), on("interval -> boolean", allTrue)),
}

// bindDatePart gives a date the fields of its midnight, which extract does not.
func bindDatePart(b *binding) error {
	b.Params[1] = sql.Timestamp.Type()
	return bindExtract(b)
}

func bindCastToResult(b *binding) error {
	cast, err := Cast(Arg{Type: b.Params[0]}, b.Result, Explicit, b.env)
	if err == nil {
		b.Kernel = cast.Kernel
	}
	return err
}

func allTrue(c *Call) *vector.Vector { return vector.Of(c.Result, vector.Filled(c.Len, true), c.Valid) }

// dateOfParts reads a year, month and day from a row of three vectors.
func dateOfParts(parts []*vector.Vector, row int) (int64, error) {
	written, m, d := int(parts[0].Ints()[row]), int(parts[1].Ints()[row]), int(parts[2].Ints()[row])
	y := written
	if y < 0 {
		y++
	}
	if written == 0 || m < 1 || m > 12 || d < 1 || d > value.DaysInMonth(y, m) {
		return 0, sql.Errorf(sql.DatetimeFieldOverflow, "date field value out of range: %d-%02d-%02d", written, m, d)
	}
	return checkDate(value.FromCivil(y, m, d))
}

// clockOfParts reads an hour, minute and second from a row of three vectors.
func clockOfParts(parts []*vector.Vector, row int) (int64, error) {
	h, m, s := parts[0].Ints()[row], parts[1].Ints()[row], parts[2].Floats()[row]
	micros, ok := roundToInt(s * 1e6)
	clock := h*value.Hour + m*value.Minute + micros
	if !ok || min(h, m, micros) < 0 || h > 24 || m > 59 || micros > value.Minute || clock > value.Day {
		return 0, sql.Errorf(sql.DatetimeFieldOverflow, "time field value out of range: %d:%02d:%02g", h, m, s)
	}
	return clock, nil
}

func makeDate(c *Call) *vector.Vector {
	return fill(c, func(i int) (int64, error) { return dateOfParts(c.Args, i) })
}

func makeTime(c *Call) *vector.Vector {
	return fill(c, func(i int) (int64, error) { return clockOfParts(c.Args, i) })
}

func makeTimestamp(c *Call, zone *value.Zone) *vector.Vector {
	return fill(c, func(i int) (int64, error) {
		date, err := dateOfParts(c.Args, i)
		if err != nil {
			return 0, err
		}
		clock, err := clockOfParts(c.Args[3:], i)
		if err != nil {
			return 0, err
		}
		return checkTimestamp(zone.ToUTC(date*value.Day + clock))
	})
}

func bindMakeTimestampTZ(b *binding) error {
	const zoneArg = 6
	if len(b.args) <= zoneArg {
		return zoned(makeTimestamp)(b)
	}
	return b.specialize(func(texts []string) (Kernel, error) {
		name := texts[0]
		// Here, unlike in AT TIME ZONE, a bare offset counts east of Greenwich.
		if east, ok := strings.CutPrefix(name, "+"); ok {
			name = "-" + east
		} else if west, ok := strings.CutPrefix(name, "-"); ok {
			name = "+" + west
		}
		location, err := value.LoadZone(name)
		return zonedKernel(makeTimestamp).in(location), err
	}, zoneArg)
}

func makeInterval(c *Call) *vector.Vector {
	return fill(c, func(i int) (value.Interval, error) {
		var n [6]int64
		var seconds float64
		for j, a := range c.Args {
			if j < len(n) {
				n[j] = a.Ints()[i]
			} else {
				seconds = a.Floats()[i]
			}
		}
		micros, ok := roundToInt(seconds * 1e6)
		micros, fits := addChecked(micros, n[4]*value.Hour+n[5]*value.Minute)
		return checkInterval(12*n[0]+n[1], 7*n[2]+n[3], micros, ok && fits)
	})
}

func fromEpoch(seconds float64) (int64, error) {
	if !(math.Abs(seconds) < float64(math.MaxInt64/value.Second/2)) {
		return 0, errTimestampRange
	}
	// PostgreSQL counts from the year 2000, and so rounds the microseconds from there.
	const year2000 = 946684800
	return checkTimestamp(int64(math.RoundToEven((seconds-year2000)*1e6)) + year2000*value.Second)
}
