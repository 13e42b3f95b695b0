package accumulate

import (
	"math/big"
	"math/bits"

	"github.com/streamsql/streamsql/sql/value"
)

// wide is a 192-bit integer in two's complement, low word first. It holds the sum
// of 2^64 decimals.
type wide [3]uint64

func widen(d value.Decimal) wide { return wide{d.Lo, uint64(d.Hi), uint64(d.Hi >> 63)} }

// add adds x*times.
func (w *wide) add(x wide, times int64) {
	if times != 1 {
		multiplyWords(x[:], uint64(max(times, -times)))
	}
	addWords(w[:], x[:], 0, times < 0)
}

// multiplyWords multiplies a number by n, and returns the word that is carried out.
func multiplyWords(words []uint64, n uint64) (carry uint64) {
	for i, word := range words {
		hi, lo := bits.Mul64(word, n)
		words[i], carry = bits.Add64(lo, carry, 0)
		carry += hi
	}
	return carry
}

// narrow returns w in 128 bits, and whether it fits.
func (w wide) narrow() (value.Decimal, bool) {
	d := value.Decimal{Lo: w[0], Hi: int64(w[1])}
	return d, widen(d) == w
}

func (w wide) big() *big.Int {
	b := big.NewInt(int64(w[2]))
	b.Lsh(b, 64).Add(b, new(big.Int).SetUint64(w[1]))
	return b.Lsh(b, 64).Add(b, new(big.Int).SetUint64(w[0]))
}

// addWords adds x to total, or subtracts it. The words of x past its end are fill.
func addWords(total, x []uint64, fill uint64, subtract bool) {
	var flip, carry uint64
	if subtract {
		flip, carry = ^uint64(0), 1
	}
	for i := range total {
		word := fill
		if i < len(x) {
			word = x[i]
		}
		total[i], carry = bits.Add64(total[i], word^flip, carry)
	}
}

// signFill returns the word that extends a number in two's complement.
func signFill(words []uint64) uint64 {
	if len(words) == 0 {
		return 0
	}
	return uint64(int64(words[len(words)-1]) >> 63)
}
