package aggregate

import (
	"encoding/binary"
	"slices"
	"unsafe"

	"github.com/streamsql/streamsql/exec/state"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

// paired is the pairs of a vector. Those that repeat are mostly one, so that a hot pair
// costs its owner one row for each vector.
type paired struct {
	keys   state.Keys
	origin *input
	// rows has a row of the origin for each pair, and values the arguments of all its rows.
	rows   []int32
	values []*vector.Vector
	// What the served calls count of each pair is laid out as in pairs.
	weights [][]int64
	bits    [][]uint8
}

// pairer is one worker's scratch space.
type pairer struct {
	repeats vector.Repeats
	groups  []int64
	flags   []uint8
}

// findRepeats is vector.Repeats.Find for pairs, which repeat only if groups do.
func (p *pairer) findRepeats(values []*vector.Vector, keys *sharedKeys) (firsts, kinds []int32) {
	n := len(keys.places)
	if n == 0 {
		return nil, nil
	}
	if keys.Len() > 1 {
		groups := resized(&p.groups, n)
		for row, place := range keys.places {
			groups[row] = int64(place)
		}
		values = append(slices.Clip(values), vector.Of(sql.Int.Type(), groups, nil))
	}
	return p.repeats.Find(values, n)
}

// pairKeys returns the keys of some rows' values, each followed by that of its group.
func pairKeys(values []*vector.Vector, groups *sharedKeys, rows []int32) state.Keys {
	if v := values[0]; len(values) == 1 && vector.LayoutOf(v.Type) == vector.IntLayout && v.Valid == nil {
		return intPairKeys(v.Ints(), groups, rows)
	}
	if len(rows) < values[0].Len() {
		values = takeAll(values, rows)
	}
	own, size := vector.EncodeKeys(values, len(rows)), int64(0)
	ends := make([]int64, len(rows)+1)
	for i, row := range rows {
		size += int64(len(own.At(i)) + len(groups.of(int(row))))
		ends[i+1] = size
	}
	data := make([]byte, size)
	for i, row := range rows {
		key := data[ends[i]:ends[i+1]]
		copy(key[copy(key, own.At(i)):], groups.of(int(row)))
	}
	return state.HashKeys(vector.Bytes{Offsets: ends, Data: data})
}

// intPairKeys is pairKeys for one integer, whose key is written in place.
func intPairKeys(values []int64, groups *sharedKeys, rows []int32) state.Keys {
	ends, size := make([]int64, len(rows)+1), int64(0)
	for i, row := range rows {
		size += int64(vector.IntKeyWidth + len(groups.of(int(row))))
		ends[i+1] = size
	}
	data := make([]byte, size)
	for i, row := range rows {
		key := data[ends[i]:ends[i+1]]
		vector.PutIntKey(key, values[row])
		copy(key[vector.IntKeyWidth:], groups.of(int(row)))
	}
	return state.HashKeys(vector.Bytes{Offsets: ends, Data: data})
}

// sumWeights sets p.weights, given each row's pair, and flags the pairs that have any.
func (d *dedup) sumWeights(p *paired, pairOf []int32) (counted []uint8) {
	counted = make([]uint8, len(p.rows))
	for _, call := range d.served {
		sums := make([]int64, len(p.rows))
		for row, weight := range p.origin.distinct[call].Weights {
			sums[pairOf[row]] += weight
		}
		for pair, sum := range sums {
			counted[pair] |= isNonzero(sum)
		}
		p.weights = append(p.weights, sums)
	}
	return counted
}

// gatherBits is sumWeights for p.bits. It needs scratch space for each row.
func (d *dedup) gatherBits(p *paired, pairOf []int32, flags []uint8) (counted []uint8) {
	for calls := range slices.Chunk(d.served, 8) {
		clear(flags)
		for i, call := range calls {
			if in := &p.origin.distinct[call]; in.isPlain {
				flagPassed(flags, in.passes, i)
			} else {
				flagNonzero(flags, in.Weights, i)
			}
		}
		p.bits = append(p.bits, unite(flags, pairOf, len(p.rows)))
	}
	counted = flags[:copy(flags, p.bits[0])]
	for _, bits := range p.bits[1:] {
		for pair, flag := range bits {
			counted[pair] |= flag
		}
	}
	return counted
}

// flagPassed sets a bit in the flags of the rows that pass, eight at a time. All pass a nil filter.
func flagPassed(flags []uint8, passes []bool, bit int) {
	const eachByte = 0x0101010101010101
	truths, row := unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(passes))), len(passes)), 0
	for ; row+8 <= len(flags); row += 8 {
		word := uint64(eachByte)
		if passes != nil {
			word = binary.LittleEndian.Uint64(truths[row:])
		}
		binary.LittleEndian.PutUint64(flags[row:], binary.LittleEndian.Uint64(flags[row:])|word<<(bit&7))
	}
	for ; row < len(flags); row++ {
		if passes == nil || passes[row] {
			flags[row] |= 1 << bit
		}
	}
}

// flagNonzero sets a bit in the flags of the rows that have a weight.
func flagNonzero(flags []uint8, weights []int64, bit int) {
	for row, weight := range weights[:len(flags)] {
		flags[row] |= isNonzero(weight) << (bit & 7)
	}
}

// unite returns the flags of n pairs, given those of their rows.
func unite(flags []uint8, pairOf []int32, n int) []uint8 {
	united := make([]uint8, n)
	for row, pair := range pairOf[:len(flags)] {
		united[pair] |= flags[row]
	}
	return united
}

func isNonzero(x int64) uint8 { return uint8(uint64(x|-x) >> 63) }
