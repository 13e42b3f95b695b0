package aggregate

import (
	"slices"

	"github.com/streamsql/streamsql/exec/accumulate"
	"github.com/streamsql/streamsql/exec/state"
)

// pairs is one worker's share of a dedup. A key is a value's followed by a group's.
type pairs struct {
	*state.Table
	// For each served call a pair has a count or, if no row is ever retracted, a bit.
	counts  []*state.Column[int64]
	seen    []*state.Column[uint8]
	expires *state.Timers // nil without a window

	// fresh and matters are scratch space.
	fresh, matters []uint8
}

func newPairs(table *state.Table, l *layout, calls int) *pairs {
	p := &pairs{Table: table}
	for c := range calls {
		if l.retracts {
			p.counts = append(p.counts, state.NewColumn[int64](p.Slots()))
		} else if c%8 == 0 {
			p.seen = append(p.seen, state.NewColumn[uint8](p.Slots()))
		}
	}
	if l.Bounds > 0 {
		p.expires = state.NewTimers(p.Slots())
	}
	return p
}

// add counts some of a vector's pairs. It returns those that appear or vanish for some
// call, and for each call a weight of 1, -1 or 0 for each of those, or nil if all are 0.
func (p *pairs) add(in *paired, which []int32, calls int) (changed []int32, changes [][]int64) {
	slots, added := p.Peek(in.keys, which)
	if p.expires != nil {
		p.expires.SetEach(added, func(slot int32) int64 { return trailingInt(p.Key(slot)) })
	}
	clear(resized(&p.matters, len(which)))
	if changes = make([][]int64, calls); p.counts != nil {
		changed = p.addWeights(in.weights, slots, which, changes)
	} else {
		changed = p.addBits(in.bits, slots, which, changes)
	}
	for i, at := range changed {
		changed[i] = which[at]
	}
	return changed, changes
}

// addBits is add for rows that are never retracted. It returns places in which.
func (p *pairs) addBits(bits [][]uint8, slots, which []int32, changes [][]int64) []int32 {
	n := len(which)
	slots, matters := slots[:n], p.matters[:n]
	resized(&p.fresh, n*len(bits))
	for column, bits := range bits {
		seen, fresh := p.seen[column].Values, p.fresh[column*n:][:n]
		for i, pair := range which {
			before := seen[slots[i]]
			fresh[i], seen[slots[i]] = bits[pair]&^before, before|bits[pair]
			matters[i] |= fresh[i]
		}
	}
	changed := nonzero(matters)
	for call := range changes {
		fresh, shift := p.fresh[call/8*n:][:n], call&7
		if !slices.ContainsFunc(changed, func(at int32) bool { return fresh[at]>>shift&1 != 0 }) {
			continue
		}
		weights := make([]int64, len(changed))
		for i, at := range changed {
			weights[i] = int64(fresh[at] >> shift & 1)
		}
		changes[call] = weights
	}
	for i, at := range changed {
		slots[i] = slots[at]
	}
	p.Touch(slots[:len(changed)])
	return changed
}

// addWeights is addBits for rows that may be retracted.
func (p *pairs) addWeights(weights [][]int64, slots, which []int32, changes [][]int64) []int32 {
	for call, weights := range weights {
		counts := p.counts[call].Values
		for i, pair := range which {
			count := &counts[slots[i]]
			if change := accumulate.Presence(*count, weights[pair]); change != 0 {
				if changes[call] == nil {
					changes[call] = make([]int64, len(which))
				}
				changes[call][i], p.matters[i] = change, 1
			}
			*count += weights[pair]
		}
	}
	changed := nonzero(p.matters)
	for call, all := range changes {
		if all == nil {
			continue
		}
		for i, at := range changed {
			all[i] = all[at]
		}
		changes[call] = all[:len(changed)]
	}
	if p.Touch(slots); p.expires == nil {
		p.Delete(slices.DeleteFunc(slots, p.isCounted))
	}
	return changed
}

func (p *pairs) isCounted(slot int32) bool {
	return slices.ContainsFunc(p.counts, func(c *state.Column[int64]) bool { return c.Values[slot] != 0 })
}

// nonzero returns the places of the flags that are set.
func nonzero(flags []uint8) []int32 {
	places, n := make([]int32, len(flags)), 0
	for i, flag := range flags {
		places[n] = int32(i)
		n += (int(flag) + 0xFF) >> 8
	}
	return places[:n]
}
