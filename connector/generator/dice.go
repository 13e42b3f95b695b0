package generator

import (
	"math"
	"math/bits"

	"github.com/zeebo/xxh3"
)

// dice gives each row a number that looks random, and is always the same.
type dice uint64

// named returns dice that have nothing to do with those of any other name.
func (d dice) named(name string) dice { return dice(xxh3.HashStringSeed(name, uint64(d))) }

// roll is the output function of SplitMix64.
func (d dice) roll(row int64) uint64 {
	x := uint64(d) + uint64(row+1)*0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// below returns a whole number from 0 to n-1.
func (d dice) below(row, n int64) int64 {
	high, _ := bits.Mul64(d.roll(row), uint64(n))
	return int64(high)
}

// fraction returns a number that is at least 0 and less than 1.
func (d dice) fraction(row int64) float64 { return float64(d.roll(row)>>11) / (1 << 53) }

// ranks returns a draw of numbers from 0 to n-1, each about as likely as (number+1)^-skew.
func (d dice) ranks(n int64, skew float64) func(row int64) int64 {
	if skew == 0 {
		return func(row int64) int64 { return d.below(row, n) }
	}
	// This inverts the distribution of a power law between 1 and n+1.
	power := 1 - skew
	if math.Abs(power) < 1e-6 {
		power = 1e-6
	}
	width := math.Pow(float64(n+1), power) - 1
	return func(row int64) int64 {
		return min(max(int64(math.Pow(1+float64(width*d.fraction(row)), 1/power))-1, 0), n-1)
	}
}
