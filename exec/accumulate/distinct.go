package accumulate

import (
	"github.com/streamsql/streamsql/exec/state"
	"github.com/streamsql/streamsql/internal/function"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

// distinct shows another accumulator each value once. It is for groups that merge,
// as panes and sessions do; others are deduplicated before they are accumulated,
// which spreads one group's values over all workers.
type distinct struct {
	types  []sql.Type
	values *state.Multisets
	inner  Accumulator
}

func newDistinct(s *state.Slots, c Call) Accumulator {
	c.Distinct = false
	return &distinct{c.Func.Params, state.NewMultisets(s), New(s, c)}
}

func (d *distinct) Add(slots, rows []int32, in Input) {
	in, rows = in.narrow(rows)
	d.add(slots, rows, in.keys(), in)
}

func (d *distinct) add(slots, rows []int32, keys vector.Bytes, in Input) {
	changes := make([]int64, len(in.Weights))
	for i, row := range rows {
		if weight := in.Weights[row]; weight != 0 {
			changes[row] = Presence(d.values.Add(slots[i], keys.At(int(row)), weight), weight)
		}
	}
	d.inner.Add(slots, rows, Input{Args: in.Args, Weights: changes})
}

// Presence returns 1 if adding a weight to a count makes a value appear, -1 if it
// makes the value vanish, and otherwise 0.
func Presence(count, weight int64) int64 {
	switch {
	case weight == 0:
		return 0
	case count == 0:
		return 1
	case count+weight == 0:
		return -1
	}
	return 0
}

func (d *distinct) Merge(slots []int32, from Accumulator, fromSlots []int32, sign int64) {
	all := membersOf(from.(*distinct).values, fromSlots, slots, sign)
	args := vector.DecodeKeys(all.keys, d.types)
	d.add(all.slots, vector.Sequence(len(all.slots)), all.keys, Input{Args: args, Weights: all.weights})
}

func (d *distinct) Result(slots []int32) (*vector.Vector, []function.Failure) {
	return d.inner.Result(slots)
}
