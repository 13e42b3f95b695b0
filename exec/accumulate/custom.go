package accumulate

import (
	"github.com/streamsql/streamsql/exec/state"
	"github.com/streamsql/streamsql/internal/function"
	"github.com/streamsql/streamsql/internal/vector"
)

// custom is a function of a library, whose argument is the state of one row. It has one
// state for each slot or, if rows may be retracted that the function cannot subtract, all
// that were added.
type custom struct {
	function.Folder
	count  *Count
	states *state.Lists[byte]
	parts  *state.Multisets
}

func newCustom(s *state.Slots, c Call) *custom {
	a := &custom{Folder: c.Func.Folder, count: NewCount(s)}
	if c.Retracts && !a.Subtracts() {
		a.parts = state.NewMultisets(s)
	} else {
		a.states = state.NewLists[byte](s)
	}
	return a
}

func (c *custom) Add(slots, rows []int32, in Input) {
	in, rows = in.narrow(rows)
	c.count.Add(slots, rows, in)
	states := in.Args[0].Bytes()
	added := members{keys: vector.MakeBytes(len(rows), states.Total())}
	for i, row := range rows {
		if weight := in.Weights[row]; weight != 0 {
			added.add(slots[i], states.At(int(row)), weight)
		}
	}
	c.add(added)
}

func (c *custom) add(all members) {
	if c.parts != nil {
		all.addTo(c.parts)
		return
	}
	// Each slot's state is decoded once, however many parts it gets.
	var slots []int32
	places, targets := map[int32]int32{}, make([]int32, len(all.slots))
	for i, slot := range all.slots {
		place, ok := places[slot]
		if !ok {
			place, slots = int32(len(slots)), append(slots, slot)
			places[slot] = place
		}
		targets[i] = place
	}
	states := vector.MakeBytes(len(slots), 0)
	for _, slot := range slots {
		states.Append(c.states.Get(slot))
	}
	states = c.Fold(states, all.keys, targets, all.weights)
	for i, slot := range slots {
		c.states.Set(slot, states.At(i))
	}
}

// members returns what some slots hold, each bound for a slot among to.
func (c *custom) members(from, to []int32, sign int64) members {
	if c.parts != nil {
		return membersOf(c.parts, from, to, sign)
	}
	all := members{keys: vector.MakeBytes(len(from), 0)}
	for i, slot := range from {
		if held := c.states.Get(slot); len(held) > 0 {
			all.add(to[i], held, sign)
		}
	}
	return all
}

func (c *custom) Merge(slots []int32, from Accumulator, fromSlots []int32, sign int64) {
	o := from.(*custom)
	c.count.Merge(slots, o.count, fromSlots, sign)
	c.add(o.members(fromSlots, slots, sign))
}

func (c *custom) Result(slots []int32) (*vector.Vector, []function.Failure) {
	var filled, places []int32
	for i, slot := range slots {
		if c.count.Of(slot) > 0 {
			filled, places = append(filled, slot), append(places, int32(i))
		}
	}
	all, empty := c.members(filled, places, 1), vector.Bytes{Offsets: make([]int64, len(slots)+1)}
	return c.Finish(c.Fold(empty, all.keys, all.slots, all.weights))
}
