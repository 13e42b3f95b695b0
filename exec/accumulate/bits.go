package accumulate

import (
	"math/bits"

	"github.com/streamsql/streamsql/exec/state"
	"github.com/streamsql/streamsql/internal/function"
	"github.com/streamsql/streamsql/internal/vector"
)

// bitwise is what the aggregates of bits share. An AND is an OR of flipped values, flipped.
type bitwise struct {
	sum
	flip  int64
	words *state.Column[int64]
}

func newBitwise(s *state.Slots, c Call) Accumulator {
	b := bitwise{sum: sum{Aggregate: c.Func, count: NewCount(s)}, words: state.NewColumn[int64](s)}
	if c.Func.Name == "bit_and" {
		b.flip = -1
	}
	switch {
	case c.Func.Name == "bit_xor":
		return &bitXor{b}
	case c.Retracts:
		return &retractableBitOr{b, state.NewColumn[[64]int64](s)}
	}
	return &bitOr{b}
}

func (b *bitwise) Result(slots []int32) (*vector.Vector, []function.Failure) {
	return results(&b.sum, slots, func(slot int32, _ int64) (int64, bool) { return b.words.Values[slot] ^ b.flip, true })
}

type bitXor struct{ bitwise }

func (b *bitXor) Add(slots, rows []int32, in Input) {
	b.count.Add(slots, rows, in)
	words, values := b.words.Values, in.Args[0].Ints()
	for i, row := range rows {
		words[slots[i]] ^= values[row] & -(in.Weights[row] & 1)
	}
}

func (b *bitXor) Merge(slots []int32, from Accumulator, fromSlots []int32, sign int64) {
	o := from.(*bitXor)
	b.count.Merge(slots, o.count, fromSlots, sign)
	for i, other := range fromSlots {
		b.words.Values[slots[i]] ^= o.words.Values[other]
	}
}

// bitOr is for values that are never retracted.
type bitOr struct{ bitwise }

func (b *bitOr) Add(slots, rows []int32, in Input) {
	b.count.Add(slots, rows, in)
	words, values := b.words.Values, in.Args[0].Ints()
	for i, row := range rows {
		if in.Weights[row] != 0 {
			words[slots[i]] |= values[row] ^ b.flip
		}
	}
}

func (b *bitOr) Merge(slots []int32, from Accumulator, fromSlots []int32, sign int64) {
	addResults(b, slots, from, fromSlots, sign)
}

// retractableBitOr counts the values that have each bit.
type retractableBitOr struct {
	bitwise
	counts *state.Column[[64]int64]
}

func (b *retractableBitOr) Add(slots, rows []int32, in Input) {
	b.count.Add(slots, rows, in)
	values := in.Args[0].Ints()
	for i, row := range rows {
		for x := uint64(values[row] ^ b.flip); x != 0 && in.Weights[row] != 0; x &= x - 1 {
			b.addBit(slots[i], bits.TrailingZeros64(x), in.Weights[row])
		}
	}
}

func (b *retractableBitOr) addBit(slot int32, bit int, weight int64) {
	count := &b.counts.Values[slot][bit]
	if Presence(*count, weight) != 0 {
		b.words.Values[slot] ^= 1 << bit
	}
	*count += weight
}

// Merge also takes an accumulator without retractions, as one value.
func (b *retractableBitOr) Merge(slots []int32, from Accumulator, fromSlots []int32, sign int64) {
	o, ok := from.(*retractableBitOr)
	if !ok {
		addResults(b, slots, from, fromSlots, sign)
		return
	}
	b.count.Merge(slots, o.count, fromSlots, sign)
	for i, other := range fromSlots {
		for bit, count := range o.counts.Values[other] {
			b.addBit(slots[i], bit, sign*count)
		}
	}
}
