package accumulate

import (
	"math"
	"math/big"
	"math/bits"

	"github.com/streamsql/streamsql/exec/state"
	"github.com/streamsql/streamsql/internal/function"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/sql/value"
)

func newSum(s *state.Slots, f *function.Aggregate) Accumulator {
	base := sum{Aggregate: f, count: NewCount(s), average: f.Name == "avg"}
	switch vector.LayoutOf(f.Params[0]) {
	case vector.IntLayout:
		return &intSum{base, state.NewColumn[value.Decimal](s)}
	case vector.DecimalLayout:
		return &decimalSum{base, state.NewColumn[wide](s)}
	case vector.FloatLayout:
		return &floatSum{base, newExactSum(s)}
	default:
		return &intervalSum{base, state.NewColumn[[3]value.Decimal](s)}
	}
}

// sum is what sum and avg share for every type. Their totals are wider than their
// results, so only a result can overflow, whatever the order of the rows.
type sum struct {
	*function.Aggregate
	count   *Count
	average bool
}

// results returns NULL for slots without rows, and what finish says for the rest.
func results[T vector.Fixed](
	s *sum, slots []int32, finish func(slot int32, count int64) (T, bool),
) (*vector.Vector, []function.Failure) {
	var (
		values   = make([]T, len(slots))
		valid    vector.Bitmap
		failures []function.Failure
		ok       bool
	)
	for i, slot := range slots {
		if count := s.count.Of(slot); count == 0 {
			valid.SetNull(i, len(slots))
		} else if values[i], ok = finish(slot, count); !ok {
			failures = append(failures, s.outOfRange(i))
		}
	}
	return vector.Of(s.Result, values, valid), failures
}

func (s *sum) outOfRange(row int) function.Failure {
	return function.Failure{Row: int32(row), Err: sql.Errorf(sql.NumericValueOutOfRange, "%s is out of range for type %s", s.Name, s.Result)}
}

// decimalResult finishes a sum of integers or decimals.
func (s *sum) decimalResult(total value.Decimal, count int64) (value.Decimal, bool) {
	if s.average {
		return total.Div(value.DecimalFromInt(count), s.Result.Scale-s.Params[0].Scale)
	}
	return total, total.Fits(sql.MaxPrecision)
}

type intSum struct {
	sum
	totals *state.Column[value.Decimal]
}

func (s *intSum) Add(slots, rows []int32, in Input) {
	s.count.Add(slots, rows, in)
	addInts(s.totals.Values, slots, rows, in.Args[0].Ints(), in.Weights)
}

func addInts(totals []value.Decimal, slots, rows []int32, values, weights []int64) {
	slots, weights = slots[:len(rows)], weights[:len(values)]
	for i, row := range rows {
		total, x, weight := &totals[slots[i]], values[row], weights[row]
		if uint64(weight+1) > 2 || x == math.MinInt64 {
			*total = total.Add(value.DecimalFromProduct(x, weight))
			continue
		}
		x *= weight // one word holds it
		low, carry := bits.Add64(total.Lo, uint64(x), 0)
		total.Lo, total.Hi = low, total.Hi+x>>63+int64(carry)
	}
}

func (s *intSum) Merge(slots []int32, from Accumulator, fromSlots []int32, sign int64) {
	o := from.(*intSum)
	s.count.Merge(slots, o.count, fromSlots, sign)
	for i, other := range fromSlots {
		total := &s.totals.Values[slots[i]]
		*total = addSigned(*total, o.totals.Values[other], sign)
	}
}

func addSigned(a, b value.Decimal, sign int64) value.Decimal {
	if sign < 0 {
		return a.Sub(b)
	}
	return a.Add(b)
}

func (s *intSum) Result(slots []int32) (*vector.Vector, []function.Failure) {
	if s.sum.Result.Kind == sql.BigInt {
		return results(&s.sum, slots, func(slot int32, _ int64) (int64, bool) {
			return s.totals.Values[slot].Int64()
		})
	}
	return results(&s.sum, slots, func(slot int32, count int64) (value.Decimal, bool) {
		return s.decimalResult(s.totals.Values[slot], count)
	})
}

type decimalSum struct {
	sum
	totals *state.Column[wide]
}

func (s *decimalSum) Add(slots, rows []int32, in Input) {
	s.count.Add(slots, rows, in)
	totals, values := s.totals.Values, in.Args[0].Decimals()
	for i, row := range rows {
		totals[slots[i]].add(widen(values[row]), in.Weights[row])
	}
}

func (s *decimalSum) Merge(slots []int32, from Accumulator, fromSlots []int32, sign int64) {
	o := from.(*decimalSum)
	s.count.Merge(slots, o.count, fromSlots, sign)
	for i, other := range fromSlots {
		s.totals.Values[slots[i]].add(o.totals.Values[other], sign)
	}
}

func (s *decimalSum) Result(slots []int32) (*vector.Vector, []function.Failure) {
	return results(&s.sum, slots, func(slot int32, count int64) (value.Decimal, bool) {
		total := s.totals.Values[slot]
		if narrow, ok := total.narrow(); ok {
			return s.decimalResult(narrow, count)
		}
		if !s.average {
			return value.Decimal{}, false
		}
		return value.DecimalFromRatio(total.big(), big.NewInt(count), s.sum.Result.Scale-s.Params[0].Scale)
	})
}

// intervalSum totals months, days and microseconds apart.
type intervalSum struct {
	sum
	totals *state.Column[[3]value.Decimal]
}

func (s *intervalSum) Add(slots, rows []int32, in Input) {
	s.count.Add(slots, rows, in)
	values := in.Args[0].Intervals()
	for i, row := range rows {
		total, v := &s.totals.Values[slots[i]], values[row]
		for f, x := range [3]int64{int64(v.Months), int64(v.Days), v.Micros} {
			total[f] = total[f].Add(value.DecimalFromProduct(x, in.Weights[row]))
		}
	}
}

func (s *intervalSum) Merge(slots []int32, from Accumulator, fromSlots []int32, sign int64) {
	o := from.(*intervalSum)
	s.count.Merge(slots, o.count, fromSlots, sign)
	for i, other := range fromSlots {
		total := &s.totals.Values[slots[i]]
		for f, x := range o.totals.Values[other] {
			total[f] = addSigned(total[f], x, sign)
		}
	}
}

func (s *intervalSum) Result(slots []int32) (*vector.Vector, []function.Failure) {
	return results(&s.sum, slots, func(slot int32, count int64) (value.Interval, bool) {
		total := s.totals.Values[slot]
		if s.average {
			n := float64(count)
			mean, err := function.FractionalInterval(total[0].Float64(0)/n, total[1].Float64(0)/n, total[2].Float64(0)/n)
			return mean, err == nil
		}
		months, monthsFit := total[0].Int64()
		days, daysFit := total[1].Int64()
		micros, microsFit := total[2].Int64()
		v := value.Interval{Months: int32(months), Days: int32(days), Micros: micros}
		return v, monthsFit && daysFit && microsFit && int64(v.Months) == months && int64(v.Days) == days
	})
}
