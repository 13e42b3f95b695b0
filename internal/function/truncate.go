package function

import (
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
	"github.com/streamsql/streamsql/window"
)

// microsIn holds the length of the units that have a fixed one in local time.
var microsIn = [...]int64{
	microsecond: 1, millisecond: value.Millisecond, second: value.Second,
	minute: value.Minute, hour: value.Hour, day: value.Day,
}

func canTruncate(k sql.Kind, u unit) bool { return u <= millennium && (k != sql.Interval || u != week) }

func bindTruncate(b *binding) error {
	return b.specialize(func(texts []string) (Kernel, error) {
		location := b.zoneFor(b.Result)
		if len(b.args) > 2 {
			var err error
			if location, err = value.LoadZone(texts[1]); err != nil {
				return nil, err
			}
		}
		switch u, err := parseUnit(texts[0], b.Result.Kind, canTruncate); {
		case u > millennium && u < zoneOffset: // fields that are no length of time
			return nil, unknownUnit(texts[0], b.Result.Kind)
		case b.Result.Kind == sql.Interval:
			return truncateIntervals(u), err
		default:
			return truncateTimestamps(u).in(location), err
		}
	}, 0, 2)
}

func truncateTimestamps(u unit) zonedKernel {
	return func(c *Call, zone *value.Zone) *vector.Vector {
		times := c.Args[1].Ints()
		if u < day {
			// Keeping the offset tells apart the two hours that clocks show twice.
			out := make([]int64, c.Len)
			for i, t := range times {
				out[i] = t - floorMod(zone.ToLocal(t), microsIn[u])
			}
			return vector.Of(c.Result, out, c.Valid)
		}
		return fill(c, func(i int) (int64, error) {
			date := truncateDate(window.FloorDiv(zone.ToLocal(times[i]), value.Day), u)
			return checkTimestamp(zone.ToUTC(date * value.Day))
		})
	}
}

func truncateDate(date int64, u unit) int64 {
	switch u {
	case day:
		return date
	case week:
		return date - int64(value.Weekday(date-1))
	}
	y, m, _ := value.Civil(date)
	months, origin := int64(y*12+m-1), int64(0)
	if u >= century {
		origin = 12 // centuries start in the year 1, but decades in the year 0
	}
	months -= floorMod(months-origin, monthsIn[u])
	return value.FromCivil(int(window.FloorDiv(months, 12)), int(floorMod(months, 12))+1, 1)
}

func truncateIntervals(u unit) Kernel {
	return func(c *Call) *vector.Vector {
		return c.with(total(func(iv value.Interval) value.Interval {
			switch {
			case u < day:
				iv.Micros -= iv.Micros % microsIn[u]
			case u == day:
				iv.Micros = 0
			default:
				iv = value.Interval{Months: iv.Months - iv.Months%int32(monthsIn[u])}
			}
			return iv
		}), c.Args[1])
	}
}

var (
	errStrideMonths = sql.Errorf(sql.FeatureNotSupported, "timestamps cannot be binned into intervals containing months or years")
	errStrideSign   = sql.Errorf(sql.DatetimeFieldOverflow, "stride must be greater than zero")
)

func strideMicros(iv value.Interval) (int64, error) {
	stride, ok := value.DecimalFromProduct(int64(iv.Days), value.Day).Add(value.DecimalFromInt(iv.Micros)).Int64()
	switch {
	case iv.Months != 0:
		return 0, errStrideMonths
	case !ok:
		return 0, errIntervalRange
	case stride <= 0:
		return 0, errStrideSign
	}
	return stride, nil
}

func bindDateBin(b *binding) (err error) {
	if stride := b.constant(0); stride != nil {
		_, err = strideMicros(stride.Intervals()[0])
	}
	b.Kernel = func(c *Call) *vector.Vector {
		strides, times, origins := c.Args[0].Intervals(), c.Args[1].Ints(), c.Args[2].Ints()
		return fill(c, func(i int) (int64, error) {
			stride, err := strideMicros(strides[i])
			if err != nil {
				return 0, err
			}
			return checkTimestamp(times[i] - floorMod(times[i]-origins[i], stride))
		})
	}
	return err
}
