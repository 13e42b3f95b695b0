package accumulate

import (
	"math"
	"math/bits"

	"github.com/streamsql/streamsql/internal/function"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

// floatSum adds floats without rounding, and rounds once for the result. Every
// finite float is a whole multiple of 2^-1074, so the total is an integer in that
// unit, of up to 36 words. Only the words that the values have reached are stored,
// which is four or five for most columns.
type floatSum struct {
	sum
	exactSum
}

const (
	leastExponent = -1074
	fractionBits  = 52
	maxWords      = 36
)

func (s *floatSum) Add(slots, rows []int32, in Input) {
	s.count.Add(slots, rows, in)
	values := in.Args[0].Floats()
	for i, row := range rows {
		if x, weight := values[row], in.Weights[row]; weight != 0 && x != 0 {
			s.add(slots[i], x, weight)
		}
	}
}

func (s *floatSum) add(slot int32, x float64, weight int64) {
	if !isFinite(x) {
		s.addInfinite(slot, x, weight)
		return
	}
	mantissa, shift := splitFloat(x)
	hi, lo := bits.Mul64(mantissa, uint64(max(weight, -weight)))
	first, by := int(shift/64), shift%64
	term := [3]uint64{lo << by, hi<<by | lo>>(64-by), hi >> (64 - by)}
	s.addTerm(slot, term[:], first, (x < 0) != (weight < 0))
}

func isFinite(x float64) bool { return x-x == 0 }

// splitFloat returns the magnitude of a finite x as mantissa<<shift, in units of 2^-1074.
func splitFloat(x float64) (mantissa uint64, shift uint) {
	raw := math.Float64bits(math.Abs(x))
	if mantissa, shift = raw&(1<<fractionBits-1), uint(raw>>fractionBits); shift > 0 {
		return mantissa | 1<<fractionBits, shift - 1
	}
	return mantissa, 0
}

func (s *floatSum) Merge(slots []int32, from Accumulator, fromSlots []int32, sign int64) {
	o := from.(*floatSum)
	s.count.Merge(slots, o.count, fromSlots, sign)
	s.merge(slots, o.exactSum, fromSlots, sign)
}

func (s *floatSum) Result(slots []int32) (*vector.Vector, []function.Failure) {
	return results(&s.sum, slots, func(slot int32, count int64) (float64, bool) {
		head := s.heads.Values[slot]
		switch {
		case head.positive != 0 && head.negative != 0:
			return math.NaN(), true
		case head.positive != 0:
			return math.Inf(1), true
		case head.negative != 0:
			return math.Inf(-1), true
		}
		digits, exponent := leadingDigits(s.words.Get(slot))
		if s.average {
			digits /= float64(count)
		}
		x := math.Ldexp(digits, exponent+64*head.skipped+leastExponent)
		if s.sum.Result.Kind == sql.Real {
			x = float64(float32(x))
		}
		return x, !math.IsInf(x, 0)
	})
}

// leadingDigits rounds an integer to the nearest digits*2^exponent.
func leadingDigits(words []uint64) (digits float64, exponent int) {
	var buffer [maxWords]uint64
	negative, magnitude := signFill(words) != 0, buffer[:len(words)]
	addWords(magnitude, words, 0, negative)
	top := len(magnitude) - 1
	for top >= 0 && magnitude[top] == 0 {
		top--
	}
	if top < 0 {
		return 0, 0
	}
	zeros := bits.LeadingZeros64(magnitude[top])
	leading := magnitude[top] << zeros
	if top > 0 {
		leading |= magnitude[top-1] >> (64 - zeros)
		rest := magnitude[top-1] << zeros
		for _, word := range magnitude[:top-1] {
			rest |= word
		}
		// The lowest bit stands for all that is cut off, and so breaks ties.
		leading |= min(rest, 1)
	}
	if digits = float64(leading); negative {
		digits = -digits
	}
	return digits, 64*top - zeros
}
