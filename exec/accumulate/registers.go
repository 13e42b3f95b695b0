package accumulate

import (
	"slices"

	"github.com/streamsql/streamsql/exec/state"
)

// registers holds the ranks of a HyperLogLog for each slot: in a sorted list while few are
// above zero, and then in a byte each.
type registers struct {
	sparse *state.Lists[uint32] // register<<8 | rank
	dense  *state.Lists[uint8]
	// histograms has how many registers have each rank from 1 on, so that an estimate need
	// not read them.
	histograms *state.Lists[int16]
}

const (
	registerCount = 1 << registerBits
	maxSparse     = registerCount / 16
)

func newRegisters(s *state.Slots) registers {
	return registers{state.NewLists[uint32](s), state.NewLists[uint8](s), state.NewLists[int16](s)}
}

func findRegister(sparse []uint32, register uint16) (at int, found bool) {
	at, _ = slices.BinarySearch(sparse, uint32(register)<<8)
	return at, at < len(sparse) && uint16(sparse[at]>>8) == register
}

func (r registers) get(slot int32, register uint16) uint8 {
	if dense := r.dense.Get(slot); len(dense) > 0 {
		return dense[register]
	}
	sparse := r.sparse.Get(slot)
	if at, found := findRegister(sparse, register); found {
		return uint8(sparse[at])
	}
	return 0
}

func (r registers) set(slot int32, register uint16, rank uint8) {
	r.tally(slot, r.get(slot, register), -1)
	r.tally(slot, rank, 1)
	sparse := r.sparse.Get(slot)
	if len(sparse) == maxSparse {
		r.spread(slot)
	}
	if dense := r.dense.Get(slot); len(dense) > 0 {
		dense[register] = rank
		return
	}
	at, found := findRegister(sparse, register)
	switch entry := uint32(register)<<8 | uint32(rank); {
	case found && rank > 0:
		sparse[at] = entry
	case found:
		copy(sparse[at:], sparse[at+1:])
		r.sparse.Resize(slot, len(sparse)-1)
	case rank > 0:
		sparse = r.sparse.Resize(slot, len(sparse)+1)
		copy(sparse[at+1:], sparse[at:])
		sparse[at] = entry
	}
}

func (r registers) tally(slot int32, rank uint8, change int16) {
	if rank == 0 {
		return
	}
	histogram := r.histograms.Get(slot)
	if n := len(histogram); n < int(rank) {
		histogram = r.histograms.Resize(slot, int(rank))
		clear(histogram[n:])
	}
	histogram[rank-1] += change
}

func (r registers) spread(slot int32) {
	dense := r.dense.Resize(slot, registerCount)
	clear(dense)
	for _, entry := range r.sparse.Get(slot) {
		dense[entry>>8] = uint8(entry)
	}
	r.sparse.Resize(slot, 0)
}

// each visits the registers that are above zero. The visitor may change other slots.
func (r registers) each(slot int32, visit func(register uint16, rank uint8)) {
	for _, entry := range r.sparse.Get(slot) {
		visit(uint16(entry>>8), uint8(entry))
	}
	for register, rank := range r.dense.Get(slot) {
		if rank > 0 {
			visit(uint16(register), rank)
		}
	}
}
