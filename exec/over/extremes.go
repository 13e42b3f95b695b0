package over

import (
	"bytes"
	"slices"

	"github.com/streamsql/streamsql/exec/accumulate"
	"github.com/streamsql/streamsql/exec/partition"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/planner"
)

// extremes returns the slider of the frame that is the whole partition, if its calls are all
// such as min and max, or else nil. Any change is in that frame, but few change its results.
func (e *evaluator) extremes() *slider {
	i := slices.IndexFunc(e.sliders, func(sl *slider) bool { return e.layout.frames[sl.frame].Equal(planner.Frame{}) })
	if i < 0 || slices.ContainsFunc(e.Calls, func(c planner.OverCall) bool {
		return e.frameOf(c) == e.sliders[i].frame && (!accumulates(c) || !c.Aggregate.Func.Extreme)
	}) {
		return nil
	}
	return e.sliders[i]
}

// unmoved reports, for each group, whether its rows would leave the results as they are. It
// tries them and takes them back, so no move may be waiting.
func (sl *slider) unmoved(groups []partition.Group) []bool {
	var (
		keys             = vector.MakeBytes(len(groups), 0)
		slots, moveSlots []int32
		weights, undone  []int64
	)
	for _, g := range groups {
		slots = append(slots, g.Slot)
		for _, row := range g.Rows {
			keys.Append(partition.Operands(row.Key))
			moveSlots, weights, undone = append(moveSlots, g.Slot), append(weights, row.Weight), append(undone, -row.Weight)
		}
	}
	operands, rows, same := vector.DecodeKeys(keys, sl.operandTypes), vector.Sequence(keys.Len()), vector.Filled(len(groups), true)
	for _, c := range sl.calls {
		results := func() vector.Bytes {
			values, _ := c.sums.Result(slots) // an extreme is never out of range
			return vector.EncodeKeys([]*vector.Vector{values}, len(slots))
		}
		args, before := vector.Gather(operands, c.operands), results()
		c.sums.Add(moveSlots, rows, accumulate.NewInput(c.function, args, weights))
		after := results()
		c.sums.Add(moveSlots, rows, accumulate.NewInput(c.function, args, undone))
		for i := range same {
			same[i] = same[i] && bytes.Equal(before.At(i), after.At(i))
		}
	}
	return same
}
