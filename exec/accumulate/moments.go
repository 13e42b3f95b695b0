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

// moments computes a statistic from sums of the arguments and of their products. The
// sums are exact, so nothing cancels when they are subtracted from each other.
type moments struct {
	sum
	statistic
	// sums has those that the statistic needs.
	sums [len(factorsOf)]exactSum
}

// moment names a sum. As in SQL, y is the first argument and x the second.
type moment int

const (
	sumY moment = iota
	sumX
	sumYY
	sumXX
	sumXY
)

// factorsOf has the arguments whose product each moment sums.
var factorsOf = [...][]int{sumY: {0}, sumX: {1}, sumYY: {0, 0}, sumXX: {1, 1}, sumXY: {0, 1}}

func newMoments(s *state.Slots, f *function.Aggregate, stat statistic) *moments {
	m := &moments{sum: sum{Aggregate: f, count: NewCount(s)}, statistic: stat}
	for _, k := range stat.needs {
		m.sums[k] = newExactSum(s)
	}
	return m
}

// factor is a number as (hi, lo)<<shift, in the unit of its type.
type factor struct {
	hi, lo             uint64
	shift              uint32
	negative, infinite bool
}

func factors(v *vector.Vector, rows []int32) []factor {
	out := make([]factor, len(rows))
	switch vector.LayoutOf(v.Type) {
	case vector.IntLayout:
		values := v.Ints()
		for i, row := range rows {
			x := values[row]
			out[i] = factor{lo: uint64(max(x, -x)), negative: x < 0}
		}
	case vector.DecimalLayout:
		values := v.Decimals()
		for i, row := range rows {
			x, negative := values[row], values[row].Hi < 0
			if negative {
				x = x.Neg()
			}
			out[i] = factor{hi: uint64(x.Hi), lo: x.Lo, negative: negative}
		}
	default:
		values := v.Floats()
		for i, row := range rows {
			x := values[row]
			mantissa, shift := splitFloat(x)
			out[i] = factor{lo: mantissa, shift: uint32(shift), negative: x < 0, infinite: !isFinite(x)}
		}
	}
	return out
}

func (m *moments) Add(slots, rows []int32, in Input) {
	m.count.Add(slots, rows, in)
	var args [2][]factor
	for i, arg := range in.Args {
		args[i] = factors(arg, rows)
	}
	for _, k := range m.needs {
		of := factorsOf[k]
		for i, row := range rows {
			b := factor{lo: 1}
			if len(of) > 1 {
				b = args[of[1]][i]
			}
			if weight := in.Weights[row]; weight != 0 {
				m.sums[k].addProduct(slots[i], args[of[0]][i], b, weight)
			}
		}
	}
}

// addProduct adds a*b*weight.
func (s exactSum) addProduct(slot int32, a, b factor, weight int64) {
	if a.infinite || b.infinite {
		s.addInfinite(slot, math.NaN(), weight)
		return
	}
	var buffer [6]uint64
	term := buffer[:2]
	if term[1], term[0] = bits.Mul64(a.lo, b.lo); a.hi|b.hi != 0 {
		term = buffer[:4]
		term[3], term[2] = bits.Mul64(a.hi, b.hi)
		for _, pair := range [2][2]uint64{{a.hi, b.lo}, {a.lo, b.hi}} {
			hi, lo := bits.Mul64(pair[0], pair[1])
			addWords(term[1:], []uint64{lo, hi}, 0, false)
		}
	} else if term[0]|term[1] == 0 {
		return // the exponent of a float zero would only widen the sum
	}
	shift := a.shift + b.shift
	for _, by := range [2]uint64{uint64(max(weight, -weight)), 1 << (shift % 64)} {
		if by != 1 {
			term = append(term, multiplyWords(term, by))
		}
	}
	s.addTerm(slot, term, int(shift/64), a.negative != b.negative != (weight < 0))
}

func (m *moments) Merge(slots []int32, from Accumulator, fromSlots []int32, sign int64) {
	o := from.(*moments)
	m.count.Merge(slots, o.count, fromSlots, sign)
	for _, k := range m.needs {
		m.sums[k].merge(slots, o.sums[k], fromSlots, sign)
	}
}

// load readies a slot's sums for a formula, and reports whether they are all finite.
func (m *moments) load(s *sample, slot int32, count int64) (finite bool) {
	unit := 0
	if m.Params[0].Kind.IsFloat() {
		unit = leastExponent
	}
	s.count, finite = count, true
	s.n.setInt(count)
	for _, k := range m.needs {
		m.sums[k].load(&s.sums[k], slot, unit*len(factorsOf[k]))
		finite = finite && m.sums[k].isFinite(slot)
	}
	return finite
}

func (m *moments) Result(slots []int32) (*vector.Vector, []function.Failure) {
	if m.sum.Result.Kind == sql.Numeric {
		return m.decimals(slots)
	}
	var d divider
	return finishMoments(m, slots, func(s *sample, finite bool) (float64, bool) {
		if !finite {
			return math.NaN(), true
		}
		return d.float(&s.dividend, &s.divisor, m.root)
	})
}

func (m *moments) decimals(slots []int32) (*vector.Vector, []function.Failure) {
	// The quotient has twice the scale of the argument, and a root halves that.
	scale := m.sum.Result.Scale
	if m.root {
		scale *= 2
	}
	var (
		d        divider
		up, down dyadic
		shift    = scale - 2*m.Params[0].Scale
	)
	up.digits.Exp(big.NewInt(10), big.NewInt(int64(max(shift, 0))), nil)
	down.digits.Exp(big.NewInt(10), big.NewInt(int64(max(-shift, 0))), nil)
	return finishMoments(m, slots, func(s *sample, _ bool) (value.Decimal, bool) {
		return d.decimal(&s.dividend, s.term.mul(&s.divisor, &down), &up.digits, m.root)
	})
}

// finishMoments applies the formula to each slot, and rounds what it gives.
func finishMoments[T vector.Fixed](
	m *moments, slots []int32, round func(s *sample, finite bool) (T, bool),
) (*vector.Vector, []function.Failure) {
	var (
		s        sample
		values   = make([]T, len(slots))
		valid    vector.Bitmap
		failures []function.Failure
		ok       bool
	)
	for i, slot := range slots {
		count := m.count.Of(slot)
		if count < m.fewest {
			valid.SetNull(i, len(slots))
			continue
		}
		finite := m.load(&s, slot, count)
		if finite {
			m.formula(&s)
		}
		if finite && s.divisor.isZero() {
			valid.SetNull(i, len(slots))
		} else if values[i], ok = round(&s, finite); !ok {
			failures = append(failures, m.outOfRange(i))
		}
	}
	return vector.Of(m.sum.Result, values, valid), failures
}
