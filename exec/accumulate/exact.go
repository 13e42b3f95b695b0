package accumulate

import (
	"math"
	"math/big"
	"math/bits"

	"github.com/streamsql/streamsql/exec/state"
)

// exactSum is an integer of any width for each slot. Only the words that its terms have
// reached are stored.
type exactSum struct {
	heads *state.Column[exactHead]
	words *state.Lists[uint64] // two's complement, low word first
}

type exactHead struct {
	// skipped is how many zero words lie below the stored ones.
	skipped int
	// The counts of infinities. A NaN counts as one of each, as their sum is NaN.
	positive, negative int64
}

func newExactSum(s *state.Slots) exactSum {
	return exactSum{state.NewColumn[exactHead](s), state.NewLists[uint64](s)}
}

// addTerm adds or subtracts a magnitude whose lowest word is the sum's word first.
func (s exactSum) addTerm(slot int32, term []uint64, first int, subtract bool) {
	// The word above the term takes the carries and the sign.
	addWords(s.from(slot, first, first+len(term)+1), term, 0, subtract)
}

// addInfinite counts an infinity or a NaN.
func (s exactSum) addInfinite(slot int32, x float64, weight int64) {
	head := &s.heads.Values[slot]
	if !math.IsInf(x, -1) {
		head.positive += weight
	}
	if !math.IsInf(x, 1) {
		head.negative += weight
	}
}

func (s exactSum) isFinite(slot int32) bool {
	head := s.heads.Values[slot]
	return head.positive == 0 && head.negative == 0
}

// from makes a slot store words [first, end) at least, and returns those from
// first on.
func (s exactSum) from(slot int32, first, end int) []uint64 {
	head, words := &s.heads.Values[slot], s.words.Get(slot)
	if len(words) == 0 {
		head.skipped = first
	}
	below, above := max(0, head.skipped-first), max(0, end-head.skipped-len(words))
	if below+above > 0 {
		n, fill := len(words), signFill(words)
		words = s.words.Resize(slot, below+n+above)
		copy(words[below:], words[:n])
		clear(words[:below])
		for i := below + n; i < len(words); i++ {
			words[i] = fill
		}
		head.skipped -= below
	}
	return words[first-head.skipped:]
}

func (s exactSum) merge(slots []int32, o exactSum, fromSlots []int32, sign int64) {
	for i, other := range fromSlots {
		head, otherHead := &s.heads.Values[slots[i]], o.heads.Values[other]
		head.positive += sign * otherHead.positive
		head.negative += sign * otherHead.negative
		if words := o.words.Get(other); len(words) > 0 {
			total := s.from(slots[i], otherHead.skipped, otherHead.skipped+len(words))
			addWords(total, words, signFill(words), sign < 0)
		}
	}
}

// load sets z to a slot's sum, whose terms were in units of 2^unit.
func (s exactSum) load(z *dyadic, slot int32, unit int) {
	words := s.words.Get(slot)
	fill, digits := signFill(words), z.digits.Bits()[:0]
	carry := fill & 1
	for _, word := range words {
		word, carry = bits.Add64(word^fill, 0, carry)
		for at := 0; at < 64; at += bits.UintSize {
			digits = append(digits, big.Word(word>>at))
		}
	}
	if z.digits.SetBits(digits); fill != 0 {
		z.digits.Neg(&z.digits)
	}
	z.exponent = unit + 64*s.heads.Values[slot].skipped
}
