package function

import (
	"slices"
	"strings"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
	"github.com/streamsql/streamsql/window"
)

// unit is a field of a date, time or interval.
type unit uint8

// The units up to millennium stand in order of size, and can be truncated to.
const (
	microsecond unit = iota
	millisecond
	second
	minute
	hour
	day
	week
	month
	quarter
	year
	decade
	century
	millennium
	dayOfWeek
	isoDayOfWeek
	dayOfYear
	isoYear
	julianDay
	epoch
	zoneOffset
	zoneHour
	zoneMinute
)

var unitSpellings = [...]string{
	microsecond:  "microsecond microseconds us usec usecs usecond useconds",
	millisecond:  "millisecond milliseconds ms msec msecs msecond mseconds",
	second:       "second seconds s sec secs",
	minute:       "minute minutes m min mins",
	hour:         "hour hours h hr hrs",
	day:          "day days d",
	week:         "week weeks w",
	month:        "month months mon mons",
	quarter:      "quarter qtr",
	year:         "year years y yr yrs",
	decade:       "decade decades dec decs",
	century:      "century centuries c cent",
	millennium:   "millennium millennia mil mils",
	dayOfWeek:    "dow",
	isoDayOfWeek: "isodow",
	dayOfYear:    "doy",
	isoYear:      "isoyear",
	julianDay:    "julian j",
	epoch:        "epoch",
	zoneOffset:   "timezone",
	zoneHour:     "timezone_hour",
	zoneMinute:   "timezone_minute",
}

// parseUnit returns the named unit, if values of a kind have it.
func parseUnit(name string, k sql.Kind, has func(sql.Kind, unit) bool) (unit, error) {
	name = strings.ToLower(name)
	var known []string
	for u, list := range unitSpellings {
		spellings := strings.Fields(list)
		if known = append(known, spellings[0]); !slices.Contains(spellings, name) {
			continue
		}
		if !has(k, unit(u)) {
			return unit(u), sql.Errorf(sql.FeatureNotSupported, "unit %q not supported for type %s", name, k)
		}
		return unit(u), nil
	}
	return 0, unknownUnit(name, k).Suggest(name, known)
}

func unknownUnit(name string, k sql.Kind) *sql.Error {
	return sql.Errorf(sql.InvalidParameterValue, "unit %.64q not recognized for type %s", name, k)
}

func hasField(k sql.Kind, u unit) bool {
	switch k {
	case sql.Date:
		return u >= day && u <= epoch
	case sql.Time:
		return u <= hour || u == epoch
	case sql.Timestamp:
		return u <= epoch
	case sql.Interval:
		return u <= millennium && u != week || u == epoch
	}
	return true
}

// fieldScale returns how many digits a field has after the point.
func fieldScale(k sql.Kind, u unit) int {
	switch {
	case k == sql.Date:
		return 0
	case u == millisecond:
		return 3
	case u == second || u == epoch:
		return 6
	case u == julianDay:
		return inexactScale
	}
	return 0
}

func extractions(result string, kinds ...string) []overload {
	var all []overload
	for _, k := range kinds {
		all = append(all, bound("text, "+k+" -> "+result, bindExtract))
	}
	return all
}

// fieldDigits is enough whole digits for any field: an interval has fewer seconds.
const fieldDigits = 16

func bindExtract(b *binding) error {
	kind := b.Params[1].Kind
	if b.Result.Kind == sql.Numeric {
		b.Result = decimalOf(fieldDigits, fieldScale(kind, second))
		if name := b.constant(0); name != nil {
			u, err := parseUnit(textAt(name, 0), kind, hasField)
			if err != nil {
				return err
			}
			b.Result = decimalOf(fieldDigits, fieldScale(kind, u))
		}
	}
	return b.specialize(func(texts []string) (Kernel, error) {
		u, err := parseUnit(texts[0], kind, hasField)
		if err != nil {
			return nil, err
		}
		if b.Result.Kind == sql.Double && kind == sql.Interval && u == epoch {
			return func(c *Call) *vector.Vector { return c.with(total(intervalSeconds), c.Args[1]) }, nil
		}
		exact := decimalOf(fieldDigits, fieldScale(kind, u))
		convert, _ := castNumber(exact, b.Result)
		if b.Result.Kind == sql.Double && (u == second || u == millisecond) {
			convert = splitSeconds(float64(microsIn[u]))
		}
		return func(c *Call) *vector.Vector {
			out := make([]value.Decimal, c.Len)
			if kind == sql.Interval {
				for i, iv := range c.Args[1].Intervals() {
					out[i] = intervalField(iv, u)
				}
			} else {
				timeFields(out, c.Args[1], u, value.NewZone(b.env.Zone))
			}
			return c.with(convert, vector.Of(exact, out, c.Valid))
		}, nil
	}, 0)
}

// timeFields sets out to a field of each date, time or timestamp, at its fieldScale.
func timeFields(out []value.Decimal, v *vector.Vector, u unit, zone *value.Zone) {
	switch {
	case v.Type.Kind == sql.Date:
		for i, date := range v.Ints() {
			out[i] = value.DecimalFromInt(dateField(date, u))
		}
	case u == epoch:
		for i, t := range v.Ints() {
			out[i] = value.DecimalFromInt(t)
		}
	case u >= zoneOffset:
		for i, t := range v.Ints() {
			out[i] = value.DecimalFromInt(offsetField(zone.Offset(t), u))
		}
	case v.Type.Kind == sql.Time: // which may be 24:00
		for i, t := range v.Ints() {
			out[i] = value.DecimalFromInt(clockField(t, u))
		}
	case u <= hour:
		for i, t := range localize(v, zone) {
			out[i] = value.DecimalFromInt(clockField(floorMod(t, value.Day), u))
		}
	case u == julianDay:
		for i, t := range localize(v, zone) {
			out[i], _ = value.DecimalFromInt(t-value.MinTimestamp).Div(value.DecimalFromInt(value.Day), inexactScale)
		}
	default:
		// The rows of a stream mostly share their date.
		last, field := int64(0), dateField(0, u)
		for i, t := range localize(v, zone) {
			if date := window.FloorDiv(t, value.Day); date != last {
				last, field = date, dateField(date, u)
			}
			out[i] = value.DecimalFromInt(field)
		}
	}
}

func offsetField(offset int64, u unit) int64 {
	if u == zoneOffset {
		return offset / value.Second
	}
	if u == zoneHour {
		return clockField(offset, hour)
	}
	return clockField(offset, minute)
}

func clockField(micros int64, u unit) int64 {
	switch u {
	case hour:
		return micros / value.Hour
	case minute:
		return micros / value.Minute % 60
	}
	return micros % value.Minute
}

func dateField(date int64, u unit) int64 {
	y, m, d := value.Civil(date)
	switch u {
	case day:
		return int64(d)
	case week:
		_, w := value.ISOWeek(date)
		return int64(w)
	case month:
		return int64(m)
	case quarter:
		return int64(m+2) / 3
	case year:
		return skipZero(int64(y))
	case decade:
		return window.FloorDiv(int64(y), 10)
	case century:
		return skipZero(window.FloorDiv(int64(y)+99, 100))
	case millennium:
		return skipZero(window.FloorDiv(int64(y)+999, 1000))
	case dayOfWeek:
		return int64(value.Weekday(date))
	case isoDayOfWeek:
		return int64(value.Weekday(date-1)) + 1
	case dayOfYear:
		return date - value.FromCivil(y, 1, 0)
	case isoYear:
		y, _ = value.ISOWeek(date)
		return skipZero(int64(y))
	case julianDay:
		return date - value.MinDate
	}
	return date * (value.Day / value.Second)
}

// skipZero renumbers years or centuries so that 1 comes after -1, which is 1 BC.
func skipZero(n int64) int64 {
	if n <= 0 {
		return n - 1
	}
	return n
}

// monthsIn holds the length of the units that are whole months.
var monthsIn = [...]int64{month: 1, quarter: 3, year: 12, decade: 120, century: 1200, millennium: 12000}

func intervalField(iv value.Interval, u unit) value.Decimal {
	months := int64(iv.Months)
	switch {
	case u <= hour:
		return value.DecimalFromInt(clockField(iv.Micros, u))
	case u == day:
		return value.DecimalFromInt(int64(iv.Days))
	case u == month:
		return value.DecimalFromInt(months % 12)
	case u == quarter:
		return value.DecimalFromInt(months%12/3 + 1)
	case u == epoch:
		const quarterDaysPerYear = 1461
		quarterDays := months/12*quarterDaysPerYear + 4*(months%12*daysPerMonth+int64(iv.Days))
		return value.DecimalFromProduct(quarterDays, value.Day/4).Add(value.DecimalFromInt(iv.Micros))
	}
	return value.DecimalFromInt(months / monthsIn[u])
}
