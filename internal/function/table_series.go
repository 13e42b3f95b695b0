package function

import (
	"math"
	"math/big"
	"time"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

var series = []definition{
	define("generate_series", "The values from the first argument up to or down to the second, in steps of the third or of 1.",
		bound("int, int, int? -> int", bindIntSeries),
		bound("bigint, bigint, bigint? -> bigint", bindIntSeries),
		bound("numeric, numeric, numeric? -> numeric", bindDecimalSeries),
		bound("timestamp, timestamp, interval -> timestamp", bindTimeSeries),
		bound("timestamptz, timestamptz, interval -> timestamptz", bindTimeSeries)),
}

var errZeroStep = sql.Errorf(sql.InvalidParameterValue, "step size cannot equal zero")

// checkStep refuses a constant step that no row could take.
func checkStep[T vector.Fixed](b *binding, isZero func(T) bool) error {
	if len(b.args) > 2 {
		if step := b.constant(2); step != nil && isZero(vector.Values[T](step)[0]) {
			return errZeroStep
		}
	}
	return nil
}

func stepsOf[T vector.Fixed](c *Call, one T) []T {
	if len(c.Args) > 2 {
		return vector.Values[T](c.Args[2])
	}
	return vector.Filled(c.Len, one)
}

func bindIntSeries(b *binding) error {
	b.Expand = func(c *Call) Expansion {
		starts, stops, steps := c.Args[0].Ints(), c.Args[1].Ints(), stepsOf[int64](c, 1)
		return Expansion{
			Counts: count(c, func(row int) (int64, error) { return seriesLength(starts[row], stops[row], steps[row]) }),
			Values: func(rows []int32, places []int64) *vector.Vector {
				out := make([]int64, len(rows))
				for i, row := range rows {
					out[i] = starts[row] + places[i]*steps[row]
				}
				return vector.Of(c.Result, out, nil)
			},
		}
	}
	return checkStep(b, func(step int64) bool { return step == 0 })
}

// seriesLength stops at the largest BIGINT, which nobody will live to see reached.
func seriesLength(start, stop, step int64) (int64, error) {
	if step == 0 {
		return 0, errZeroStep
	}
	if step < 0 {
		start, stop, step = stop, start, -step
	}
	if start > stop {
		return 0, nil
	}
	return int64(min(uint64(stop-start)/uint64(step), math.MaxInt64-1)) + 1, nil
}

func bindDecimalSeries(b *binding) error {
	whole, scale := 1, 0
	for _, t := range b.Params {
		whole, scale = max(whole, wholeDigits(t)), max(scale, t.Scale)
	}
	b.Result = decimalOf(whole, min(scale, sql.MaxPrecision-1))
	b.Params = vector.Filled(len(b.Params), b.Result)
	one, _ := value.DecimalFromInt(1).Rescale(0, b.Result.Scale)
	b.Expand = func(c *Call) Expansion {
		starts, stops, steps := c.Args[0].Decimals(), c.Args[1].Decimals(), stepsOf(c, one)
		return Expansion{
			Counts: count(c, func(row int) (int64, error) { return decimalSeriesLength(starts[row], stops[row], steps[row]) }),
			Values: func(rows []int32, places []int64) *vector.Vector {
				out := make([]value.Decimal, len(rows))
				for i, row := range rows {
					// The distance from the start may not fit 38 digits, but half of it does.
					half, _ := steps[row].Mul(value.DecimalFromInt(places[i] / 2))
					if out[i] = starts[row].Add(half).Add(half); places[i]%2 == 1 {
						out[i] = out[i].Add(steps[row])
					}
				}
				return vector.Of(c.Result, out, nil)
			},
		}
	}
	return checkStep(b, func(step value.Decimal) bool { return step.Sign() == 0 })
}

func decimalSeriesLength(start, stop, step value.Decimal) (int64, error) {
	switch {
	case step.Sign() == 0:
		return 0, errZeroStep
	case start.Cmp(stop) == step.Sign():
		return 0, nil
	}
	from, fromFits := start.Int64()
	to, toFits := stop.Int64()
	if by, byFits := step.Int64(); fromFits && toFits && byFits {
		return seriesLength(from, to, by)
	}
	steps := new(big.Int).Sub(stop.Big(), start.Big())
	if steps.Quo(steps, step.Big()).IsInt64() {
		return min(steps.Int64(), math.MaxInt64-1) + 1, nil
	}
	return math.MaxInt64, nil
}

func bindTimeSeries(b *binding) error {
	location := b.zoneFor(b.Result)
	b.Expand = func(c *Call) Expansion {
		s := &timeSeries{starts: c.Args[0].Ints(), stops: c.Args[1].Ints(), steps: c.Args[2].Intervals(), location: location}
		zone := value.NewZone(location)
		return Expansion{
			Counts: count(c, func(row int) (int64, error) { return s.length(row, zone) }),
			Values: func(rows []int32, places []int64) *vector.Vector {
				return vector.Of(c.Result, s.values(rows, places), nil)
			},
		}
	}
	return checkStep(b, func(step value.Interval) bool { return directionOf(step) == 0 })
}

// timeSeries is a series of times for each row. One whose steps vary in length has to be
// walked, since a month after January 31 and another after that is March 28.
type timeSeries struct {
	starts, stops []int64
	steps         []value.Interval
	location      *time.Location
	// milestones has, for each row that is walked, its values at multiples of stretch.
	milestones [][]int64
}

const (
	stretch = 256
	// longestWalk is more than the days in the range of a timestamp. A step such as
	// '1 month -30 days' may never arrive.
	longestWalk = 1 << 22
)

var errEndlessSeries = sql.Errorf(sql.ProgramLimitExceeded, "a series in steps of days or months can have at most %d values", longestWalk)

func directionOf(step value.Interval) int {
	days := 30*int64(step.Months) + int64(step.Days) + step.Micros/value.Day
	if days == 0 {
		days = step.Micros % value.Day
	}
	return int(min(max(days, -1), 1))
}

// fixedStep returns the length of a row's steps, if they all have the same.
func (s *timeSeries) fixedStep(row int) (int64, bool) {
	const longest = math.MaxInt64 / 4
	step := s.steps[row]
	days := int64(step.Days)
	fits := max(days, -days) < longest/value.Day && step.Micros < longest && step.Micros > -longest
	return days*value.Day + step.Micros, step.Months == 0 && (days == 0 || s.location == time.UTC && fits)
}

func (s *timeSeries) length(row int, zone *value.Zone) (n int64, err error) {
	if step, ok := s.fixedStep(row); ok {
		return seriesLength(s.starts[row], s.stops[row], step)
	}
	direction := int64(directionOf(s.steps[row]))
	if direction == 0 {
		return 0, errZeroStep
	}
	if s.milestones == nil {
		s.milestones = make([][]int64, len(s.starts))
	}
	for t, ok := s.starts[row], true; ok && direction*t <= direction*s.stops[row]; t, ok = s.next(row, t, zone) {
		if n%stretch == 0 {
			s.milestones[row] = append(s.milestones[row], t)
		}
		if n++; n > longestWalk {
			return 0, errEndlessSeries
		}
	}
	return n, nil
}

func (s *timeSeries) next(row int, t int64, zone *value.Zone) (_ int64, ok bool) {
	step := s.steps[row]
	t, ok = shiftCalendar(t, int64(step.Months), int64(step.Days), zone)
	t += step.Micros
	return t, ok && t >= value.MinTimestamp && t <= value.MaxTimestamp
}

func (s *timeSeries) values(rows []int32, places []int64) []int64 {
	out, zone := make([]int64, len(rows)), value.NewZone(s.location)
	for i, row := range rows {
		switch step, isFixed := s.fixedStep(int(row)); {
		case isFixed:
			out[i] = s.starts[row] + places[i]*step
		case i > 0 && rows[i-1] == row && places[i-1] == places[i]-1:
			out[i], _ = s.next(int(row), out[i-1], zone)
		default:
			out[i] = s.milestones[row][places[i]/stretch]
			for range places[i] % stretch {
				out[i], _ = s.next(int(row), out[i], zone)
			}
		}
	}
	return out
}
