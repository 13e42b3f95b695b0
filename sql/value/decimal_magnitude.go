package value

import (
	"math/bits"

	"github.com/streamsql/streamsql/sql"
)

// magnitude is an unsigned 128-bit integer: a Decimal without its sign.
type magnitude struct{ hi, lo uint64 }

// wordDigits is how many decimal digits always fit in a uint64.
const wordDigits = 19

// powersOfTen holds 10^0 to 10^38.
var powersOfTen = func() (p [sql.MaxPrecision + 1]magnitude) {
	p[0].lo = 1
	for i := 1; i < len(p); i++ {
		p[i], _ = p[i-1].mulWord(10)
	}
	return p
}()

func (d Decimal) magnitude() magnitude {
	if d.Hi < 0 {
		d = d.Neg()
	}
	return magnitude{uint64(d.Hi), d.Lo}
}

// signed returns m as a Decimal, and whether it has at most 38 digits.
func (m magnitude) signed(negative bool) (Decimal, bool) {
	d := Decimal{Lo: m.lo, Hi: int64(m.hi)}
	if negative {
		d = d.Neg()
	}
	return d, m.less(powersOfTen[sql.MaxPrecision])
}

func (m magnitude) less(o magnitude) bool { return m.hi < o.hi || m.hi == o.hi && m.lo < o.lo }

func (m magnitude) addWord(w uint64) magnitude {
	lo, carry := bits.Add64(m.lo, w, 0)
	return magnitude{m.hi + carry, lo}
}

func (m magnitude) sub(o magnitude) magnitude {
	lo, borrow := bits.Sub64(m.lo, o.lo, 0)
	return magnitude{m.hi - o.hi - borrow, lo}
}

// mulWord returns the low 128 bits of m*w, and the word above them.
func (m magnitude) mulWord(w uint64) (low magnitude, top uint64) {
	mid, lo := bits.Mul64(m.lo, w)
	top, hi := bits.Mul64(m.hi, w)
	hi, carry := bits.Add64(hi, mid, 0)
	return magnitude{hi, lo}, top + carry
}

// mul returns m*o, and whether it fits in 128 bits.
func (m magnitude) mul(o magnitude) (magnitude, bool) {
	if o.hi != 0 {
		m, o = o, m
	}
	product, top := m.mulWord(o.lo)
	return product, top == 0 && o.hi == 0
}

// shifted returns m*10^digits, and whether it fits in 128 bits.
func (m magnitude) shifted(digits int) (magnitude, bool) {
	if digits > sql.MaxPrecision {
		return magnitude{}, m == magnitude{}
	}
	return m.mul(powersOfTen[digits])
}

// quoRem divides by o, which must not be zero.
func (m magnitude) quoRem(o magnitude) (q, r magnitude) {
	if o.hi == 0 {
		rest := m.hi
		if rest >= o.lo {
			q.hi, rest = rest/o.lo, rest%o.lo
		}
		q.lo, r.lo = bits.Div64(rest, m.lo, o.lo)
		return q, r
	}
	// Dividing m/2 by the divisor's top 64 bits estimates the quotient to within
	// one. Start below it and correct upward.
	zeros := uint(bits.LeadingZeros64(o.hi))
	estimate, _ := bits.Div64(m.hi>>1, m.hi<<63|m.lo>>1, o.hi<<zeros|o.lo>>(64-zeros))
	q.lo = max(estimate>>(63-zeros), 1) - 1
	product, _ := o.mulWord(q.lo)
	if r = m.sub(product); !r.less(o) {
		q.lo++
		r = r.sub(o)
	}
	return q, r
}

// quoRounded divides by o and rounds halves up.
func (m magnitude) quoRounded(o magnitude) magnitude {
	q, r := m.quoRem(o)
	if !r.less(o.sub(r)) {
		return q.addWord(1)
	}
	return q
}
