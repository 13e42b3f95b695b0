package value

import (
	"math/big"
	"math/bits"

	"github.com/streamsql/streamsql/sql"
)

// DecimalFromInt returns the Decimal with the digits of i.
func DecimalFromInt(i int64) Decimal { return Decimal{Lo: uint64(i), Hi: i >> 63} }

// DecimalFromProduct returns a*b, which always fits.
func DecimalFromProduct(a, b int64) Decimal {
	hi, lo := bits.Mul64(uint64(a), uint64(b))
	return Decimal{Lo: lo, Hi: int64(hi) - a>>63&b - b>>63&a}
}

// DecimalFromBig returns the Decimal with the digits of b, and whether there are
// at most 38.
func DecimalFromBig(b *big.Int) (Decimal, bool) {
	if b.BitLen() > 127 {
		return Decimal{}, false
	}
	var bytes [16]byte
	var m magnitude
	for _, c := range b.FillBytes(bytes[:]) {
		m = magnitude{m.hi<<8 | m.lo>>56, m.lo<<8 | uint64(c)}
	}
	return m.signed(b.Sign() < 0)
}

// Big returns d's digits.
func (d Decimal) Big() *big.Int {
	b := big.NewInt(d.Hi)
	return b.Add(b.Lsh(b, 64), new(big.Int).SetUint64(d.Lo))
}

// Int64 returns d's digits, and whether they fit.
func (d Decimal) Int64() (int64, bool) { return int64(d.Lo), d.Hi == int64(d.Lo)>>63 }

// Add returns d+o. It wraps around, so a running sum may overflow and come back.
func (d Decimal) Add(o Decimal) Decimal {
	lo, carry := bits.Add64(d.Lo, o.Lo, 0)
	return Decimal{Lo: lo, Hi: d.Hi + o.Hi + int64(carry)}
}

// Sub returns d-o. It wraps around.
func (d Decimal) Sub(o Decimal) Decimal {
	lo, borrow := bits.Sub64(d.Lo, o.Lo, 0)
	return Decimal{Lo: lo, Hi: d.Hi - o.Hi - int64(borrow)}
}

// Neg returns -d.
func (d Decimal) Neg() Decimal { return Decimal{}.Sub(d) }

// Less reports whether d is below o, which has the same scale. It does not branch.
func (d Decimal) Less(o Decimal) bool {
	const sign = 1 << 63
	_, borrow := bits.Sub64(d.Lo, o.Lo, 0)
	_, borrow = bits.Sub64(uint64(d.Hi)^sign, uint64(o.Hi)^sign, borrow)
	return borrow != 0
}

// Cmp returns -1, 0 or 1 as d is below, equal to or above o, which has the same
// scale.
func (d Decimal) Cmp(o Decimal) int {
	switch {
	case d == o:
		return 0
	case d.Less(o):
		return -1
	}
	return 1
}

// Sign returns -1, 0 or 1.
func (d Decimal) Sign() int { return d.Cmp(Decimal{}) }

// Fits reports whether d has at most the given number of digits.
func (d Decimal) Fits(precision int) bool {
	return d.magnitude().less(powersOfTen[min(max(precision, 0), sql.MaxPrecision)])
}

// Rescale moves d from one scale to another, rounding halves away from zero. It
// reports whether the result has at most 38 digits.
func (d Decimal) Rescale(from, to int) (Decimal, bool) {
	m, ok := d.magnitude(), true
	switch {
	case to > from:
		m, ok = m.shifted(to - from)
	case from-to > sql.MaxPrecision:
		m = magnitude{}
	case to < from:
		m = m.quoRounded(powersOfTen[from-to])
	}
	out, fits := m.signed(d.Hi < 0)
	return out, ok && fits
}

// Truncate drops d's last digits, which lowers its scale by as many.
func (d Decimal) Truncate(digits int) Decimal {
	if digits > sql.MaxPrecision {
		return Decimal{}
	}
	q, _ := d.magnitude().quoRem(powersOfTen[digits])
	out, _ := q.signed(d.Hi < 0)
	return out
}

// Mul returns d*o, whose scale is the sum of theirs, and whether it has at most
// 38 digits.
func (d Decimal) Mul(o Decimal) (Decimal, bool) {
	m, ok := d.magnitude().mul(o.magnitude())
	out, fits := m.signed(d.Hi^o.Hi < 0)
	return out, ok && fits
}

// QuoRem returns d/o rounded toward zero, and the remainder, which has d's sign.
// The divisor must not be zero.
func (d Decimal) QuoRem(o Decimal) (quotient, remainder Decimal) {
	q, r := d.magnitude().quoRem(o.magnitude())
	quotient, _ = q.signed(d.Hi^o.Hi < 0)
	remainder, _ = r.signed(d.Hi < 0)
	return quotient, remainder
}

// Div returns d*10^shift/o with halves rounded away from zero. It reports false
// if o is zero or the result has more than 38 digits. The shift may be negative.
func (d Decimal) Div(o Decimal, shift int) (Decimal, bool) {
	if o == (Decimal{}) {
		return Decimal{}, false
	}
	dividend, ok := d.magnitude().shifted(max(shift, 0))
	divisor, ok2 := o.magnitude().shifted(max(-shift, 0))
	if !ok || !ok2 {
		return DecimalFromRatio(d.Big(), o.Big(), shift)
	}
	return dividend.quoRounded(divisor).signed(d.Hi^o.Hi < 0)
}

// DecimalFromRatio is Div for operands of any width. The divisor must not be zero.
func DecimalFromRatio(dividend, divisor *big.Int, shift int) (Decimal, bool) {
	power := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(max(shift, -shift))), nil)
	if shift >= 0 {
		dividend = power.Mul(power, dividend)
	} else {
		divisor = power.Mul(power, divisor)
	}
	q, r := new(big.Int).QuoRem(dividend, divisor, new(big.Int))
	if r.Lsh(r, 1).CmpAbs(divisor) >= 0 {
		q.Add(q, big.NewInt(int64(dividend.Sign()*divisor.Sign())))
	}
	return DecimalFromBig(q)
}
