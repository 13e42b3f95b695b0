package accumulate

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"github.com/streamsql/streamsql/exec/state"
	"github.com/streamsql/streamsql/internal/function"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

// hyperLogLog estimates how many values are distinct. A value's hash gives it a register
// and a rank, which is n or more for one in 2^(n-1). Each register has its greatest rank.
type hyperLogLog struct {
	registers
	// counts, which is nil unless rows may be retracted, has how many rows have each
	// register and rank. So it too is bounded.
	counts *state.Multisets
}

const (
	registerBits = 14
	maxRank      = 64 - registerBits + 1
)

func newHyperLogLog(s *state.Slots, c Call) *hyperLogLog {
	h := &hyperLogLog{registers: newRegisters(s)}
	if c.Retracts {
		h.counts = state.NewMultisets(s)
	}
	return h
}

func (h *hyperLogLog) Add(slots, rows []int32, in Input) {
	in, rows = in.narrow(rows)
	keys := keysOf(canonical(in.Args[0]))
	for i, row := range rows {
		if weight := in.Weights[row]; weight != 0 {
			hash := state.Hash(keys.At(int(row)))
			rank := min(bits.LeadingZeros64(hash<<registerBits)+1, maxRank)
			h.add(slots[i], uint16(hash>>(64-registerBits)), uint8(rank), weight)
		}
	}
}

func (h *hyperLogLog) add(slot int32, register uint16, rank uint8, weight int64) {
	if h.counts == nil {
		if rank > h.get(slot, register) {
			h.set(slot, register, rank)
		}
		return
	}
	key := [3]byte{byte(register >> 8), byte(register), rank}
	if Presence(h.counts.Add(slot, key[:], weight), weight) == 0 {
		return
	}
	greatest, ok := h.counts.Seek(slot, key[:2], state.Least)
	if rank = 0; ok && binary.BigEndian.Uint16(greatest) == register {
		rank = greatest[2]
	}
	h.set(slot, register, rank)
}

// Merge takes each register as one row, unless both sides count them.
func (h *hyperLogLog) Merge(slots []int32, from Accumulator, fromSlots []int32, sign int64) {
	o := from.(*hyperLogLog)
	if h.counts == nil || o.counts == nil {
		for i, other := range fromSlots {
			o.each(other, func(register uint16, rank uint8) { h.add(slots[i], register, rank, sign) })
		}
		return
	}
	all := membersOf(o.counts, fromSlots, slots, sign)
	for i, slot := range all.slots {
		key := all.keys.At(i)
		h.add(slot, binary.BigEndian.Uint16(key), key[2], all.weights[i])
	}
}

func (h *hyperLogLog) Result(slots []int32) (*vector.Vector, []function.Failure) {
	values := make([]int64, len(slots))
	for i, slot := range slots {
		values[i] = estimate(h.histograms.Get(slot))
	}
	return vector.Of(sql.BigInt.Type(), values, nil), nil
}

// estimate is given how many registers have each rank from 1 on. It is Ertl's improved raw
// estimator, which needs no table of biases, without its correction for counts near 2^64.
// The conversions keep a machine from fusing two roundings.
func estimate(histogram []int16) int64 {
	empty, sum := float64(registerCount), 0.0
	for _, n := range slices.Backward(histogram) {
		empty, sum = empty-float64(n), (sum+float64(n))/2
	}
	if empty == registerCount {
		return 0
	}
	// The empty registers count as x + x^2 + 2x^4 + 4x^8 + ..., where x is their share.
	x := empty / registerCount
	series := x
	for weight, before := 1.0, -1.0; series != before; weight *= 2 {
		x *= x
		before, series = series, series+float64(x*weight)
	}
	return int64(math.Round(registerCount * registerCount / (2 * math.Ln2) / (sum + float64(registerCount*series))))
}
