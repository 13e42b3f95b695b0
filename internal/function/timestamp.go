package function

import (
	"math"
	"slices"
	"time"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
	"github.com/streamsql/streamsql/window"
)

var (
	errDateRange      = sql.Errorf(sql.DatetimeFieldOverflow, "date out of range")
	errTimestampRange = sql.Errorf(sql.DatetimeFieldOverflow, "timestamp out of range")
)

func checkDate(date int64) (int64, error) {
	if date < value.MinDate || date > value.MaxDate {
		return 0, errDateRange
	}
	return date, nil
}

func checkTimestamp(t int64) (int64, error) {
	if t < value.MinTimestamp || t > value.MaxTimestamp {
		return 0, errTimestampRange
	}
	return t, nil
}

// localize returns what the clocks show at each value of a TIMESTAMPTZ. Values of
// other types are local already.
func localize(v *vector.Vector, zone *value.Zone) []int64 {
	if v.Type.Kind != sql.TimestampTZ {
		return v.Ints()
	}
	local := make([]int64, v.Len())
	for i, t := range v.Ints() {
		local[i] = zone.ToLocal(t)
	}
	return local
}

// zoneFor returns the zone in which values of a type are instants.
func (b *binding) zoneFor(t sql.Type) *time.Location {
	if t.Kind != sql.TimestampTZ || b.env.Zone == nil {
		return time.UTC
	}
	return b.env.Zone
}

// floorMod returns the remainder of window.FloorDiv, which is never negative.
func floorMod(x, y int64) int64 {
	r := x % y
	return r + (r>>63)&y
}

// bindShift binds the sum of a timestamp and sign times an interval, which may be
// the first argument.
func bindShift(sign int64) binder {
	return func(b *binding) error {
		at := slices.Index(b.Params, sql.Interval.Type())
		location := b.zoneFor(b.Result)
		b.Kernel = func(c *Call) *vector.Vector {
			times, intervals, zone := c.Args[1-at].Ints(), c.Args[at].Intervals(), value.NewZone(location)
			unit := int64(1)
			if c.Args[1-at].Type.Kind == sql.Date {
				unit = value.Day
			}
			out := make([]int64, c.Len)
			for i, iv := range intervals {
				t, ok := times[i]*unit, iv.Micros != math.MinInt64
				if iv.Months|iv.Days != 0 && c.Valid.Get(i) {
					t, ok = shiftCalendar(t, sign*int64(iv.Months), sign*int64(iv.Days), zone)
				}
				// A sum that wraps around lands far outside the range.
				if out[i] = t + sign*iv.Micros; !ok || out[i] < value.MinTimestamp || out[i] > value.MaxTimestamp {
					c.Fail(i, errTimestampRange)
				}
			}
			return vector.Of(c.Result, out, c.Valid)
		}
		return nil
	}
}

// shiftCalendar moves an instant by months and then by days, keeping the time that
// the zone's clocks show.
func shiftCalendar(t, months, days int64, zone *value.Zone) (_ int64, ok bool) {
	if months != 0 {
		date, clock := value.SplitTimestamp(zone.ToLocal(t))
		year, month, day := value.Civil(date)
		months += int64(year*12 + month - 1)
		year, month = int(window.FloorDiv(months, 12)), int(floorMod(months, 12))+1
		date, err := checkDate(value.FromCivil(year, month, min(day, value.DaysInMonth(year, month))))
		if err != nil {
			return 0, false
		}
		t = zone.ToUTC(date*value.Day + clock)
	}
	if days != 0 {
		date, clock := value.SplitTimestamp(zone.ToLocal(t))
		date, err := checkDate(date + days)
		if err != nil {
			return 0, false
		}
		t = zone.ToUTC(date*value.Day + clock)
	}
	return t, true
}

func subtractTimestamps(x, y int64) (value.Interval, error) {
	return value.Interval{Days: int32((x - y) / value.Day), Micros: (x - y) % value.Day}, nil
}

// age subtracts local times field by field, borrowing the days of the earlier
// one's month.
func age(later, earlier int64) value.Interval {
	if later < earlier {
		iv := age(earlier, later)
		return value.Interval{Months: -iv.Months, Days: -iv.Days, Micros: -iv.Micros}
	}
	toDate, toClock := value.SplitTimestamp(later)
	fromDate, fromClock := value.SplitTimestamp(earlier)
	toYear, toMonth, toDay := value.Civil(toDate)
	year, month, day := value.Civil(fromDate)
	months, days, micros := (toYear-year)*12+toMonth-month, toDay-day, toClock-fromClock
	if micros < 0 {
		days, micros = days-1, micros+value.Day
	}
	if days < 0 {
		months, days = months-1, days+value.DaysInMonth(year, month)
	}
	return value.Interval{Months: int32(months), Days: int32(days), Micros: micros}
}

func ageBetween(c *Call, zone *value.Zone) *vector.Vector {
	x, y := localize(c.Args[0], zone), localize(c.Args[1], zone)
	return fill(c, func(i int) (value.Interval, error) { return age(x[i], y[i]), nil })
}

func ageToday(c *Call, zone *value.Zone) *vector.Vector {
	x, midnight := localize(c.Args[0], zone), window.FloorDiv(zone.ToLocal(c.Now), value.Day)*value.Day
	return fill(c, func(i int) (value.Interval, error) { return age(midnight, x[i]), nil })
}

func bindAtTimeZone(b *binding) error {
	return b.specialize(func(texts []string) (Kernel, error) {
		location, err := value.LoadZone(texts[0])
		return zonedKernel(atTimeZone).in(location), err
	}, 0)
}

func atTimeZone(c *Call, zone *value.Zone) *vector.Vector {
	times, convert := c.Args[1].Ints(), zone.ToLocal
	if c.Result.Kind == sql.TimestampTZ {
		convert = zone.ToUTC
	}
	return fill(c, func(i int) (int64, error) { return checkTimestamp(convert(times[i])) })
}

func atOffset(sign int64) Kernel {
	return dyadic(func(offset value.Interval, t int64) (int64, error) {
		if offset.Months|offset.Days != 0 {
			return 0, sql.Errorf(sql.InvalidParameterValue, "interval time zone %q must not include months or days",
				value.AppendInterval(nil, offset))
		}
		return checkTimestamp(t + sign*(offset.Micros-offset.Micros%value.Second))
	})
}
