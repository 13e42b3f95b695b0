package value

import "math/bits"

// MulRounded returns d*o without its last digits, of which there must be at least
// one, rounding halves away from zero. It reports whether the result has at most
// 38 digits; the exact product may have up to 76.
func (d Decimal) MulRounded(o Decimal, digits int) (Decimal, bool) {
	m, n := d.magnitude(), o.magnitude()
	low, lowTop := m.mulWord(n.lo)
	high, highTop := m.mulWord(n.hi)
	words := [4]uint64{3: low.lo} // most significant first
	var carry uint64
	words[2], carry = bits.Add64(low.hi, high.lo, 0)
	words[1], carry = bits.Add64(lowTop, high.hi, carry)
	words[0] = highTop + carry

	// Only the last division's remainder decides the rounding.
	var up uint64
	for ; digits > 0; digits -= wordDigits {
		divisor, rest := powersOfTen[min(digits, wordDigits)].lo, uint64(0)
		for i, w := range words {
			words[i], rest = bits.Div64(rest, w, divisor)
		}
		if up = 0; rest >= divisor/2 {
			up = 1
		}
	}
	out, fits := magnitude{words[2], words[3]}.addWord(up).signed(d.Hi^o.Hi < 0)
	return out, fits && words[0]|words[1]|words[2]>>63 == 0
}
