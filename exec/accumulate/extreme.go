package accumulate

import (
	"bytes"

	"github.com/streamsql/streamsql/exec/state"
	"github.com/streamsql/streamsql/internal/function"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

func newExtreme(s *state.Slots, c Call, end state.End) Accumulator {
	t := c.Func.Result
	switch {
	case c.Retracts:
		return &retractableExtreme{t, end, state.NewMultisets(s)}
	case vector.LayoutOf(t) == vector.IntLayout:
		// Inverting the bits reverses the order.
		return &intExtreme{t, -int64(end), state.NewColumn[seenInt](s)}
	default:
		return &keyExtreme{t: t, better: 2*int(end) - 1, best: state.NewLists[byte](s)}
	}
}

// intExtreme is min or max of integers that are never retracted.
type intExtreme struct {
	t     sql.Type
	flip  int64
	least *state.Column[seenInt] // of the flipped values
}

type seenInt struct {
	value int64
	seen  bool
}

func (e *intExtreme) Add(slots, rows []int32, in Input) {
	addLeast(e.least.Values, slots, rows, in.Args[0].Ints(), in.Weights, e.flip)
}

func addLeast(least []seenInt, slots, rows []int32, values, weights []int64, flip int64) {
	slots, weights = slots[:len(rows)], weights[:len(values)]
	for i, row := range rows {
		x, best := values[row]^flip, &least[slots[i]]
		if weights[row] == 0 {
			continue
		}
		// Whether a small group has a new least cannot be predicted, so this does not branch.
		before := best.value
		if !best.seen {
			before = x
		}
		best.value, best.seen = min(x, before), true
	}
}

func (e *intExtreme) Merge(slots []int32, from Accumulator, fromSlots []int32, sign int64) {
	addResults(e, slots, from, fromSlots, sign)
}

func (e *intExtreme) Result(slots []int32) (*vector.Vector, []function.Failure) {
	var valid vector.Bitmap
	values := make([]int64, len(slots))
	for i, slot := range slots {
		if best := e.least.Values[slot]; best.seen {
			values[i] = best.value ^ e.flip
		} else {
			valid.SetNull(i, len(slots))
		}
	}
	return vector.Of(e.t, values, valid), nil
}

// addResults merges an extreme that is all said by its result.
func addResults(to Accumulator, slots []int32, from Accumulator, fromSlots []int32, sign int64) {
	values, _ := from.Result(fromSlots)
	weights := vector.Filled(len(slots), sign)
	for row := range values.Valid.Nulls(len(slots)) {
		weights[row] = 0
	}
	to.Add(slots, vector.Sequence(len(slots)), Input{Args: []*vector.Vector{values}, Weights: weights})
}

// keyExtreme is min or max of values of any type that are never retracted.
type keyExtreme struct {
	t      sql.Type
	better int // how a better key compares
	best   *state.Lists[byte]
	key    []byte // scratch
}

func (e *keyExtreme) Add(slots, rows []int32, in Input) {
	if vector.LayoutOf(e.t) == vector.BytesLayout {
		e.addStrings(slots, rows, in)
		return
	}
	in, rows = in.narrow(rows)
	keys := in.keys()
	for i, row := range rows {
		if in.Weights[row] == 0 {
			continue
		}
		key, best := keys.At(int(row)), e.best.Get(slots[i])
		if len(best) == 0 || bytes.Compare(key, best) == e.better {
			e.best.Set(slots[i], key)
		}
	}
}

// addStrings makes keys only of the values that are the best so far.
func (e *keyExtreme) addStrings(slots, rows []int32, in Input) {
	values := in.Args[0].Bytes()
	for i, row := range rows {
		if in.Weights[row] == 0 {
			continue
		}
		s, best := values.At(int(row)), e.best.Get(slots[i])
		if len(best) == 0 || vector.CompareStringKey(s, best) == e.better {
			e.key = vector.AppendStringKey(e.key[:0], s)
			e.best.Set(slots[i], e.key)
		}
	}
}

func (e *keyExtreme) Merge(slots []int32, from Accumulator, fromSlots []int32, sign int64) {
	addResults(e, slots, from, fromSlots, sign)
}

func (e *keyExtreme) Result(slots []int32) (*vector.Vector, []function.Failure) {
	return decodeSlots(e.t, slots, e.best.Get), nil
}

// retractableExtreme is min or max of values that may be retracted, for which it
// has to remember them all.
type retractableExtreme struct {
	t      sql.Type
	end    state.End
	values *state.Multisets
}

func (e *retractableExtreme) Add(slots, rows []int32, in Input) {
	in, rows = in.narrow(rows)
	addKeys(e.values, slots, rows, in.keys(), in.Weights)
}

// Merge also takes an extreme without retractions, as one value.
func (e *retractableExtreme) Merge(slots []int32, from Accumulator, fromSlots []int32, sign int64) {
	o, ok := from.(*retractableExtreme)
	if !ok {
		addResults(e, slots, from, fromSlots, sign)
		return
	}
	mergeSets(e.values, slots, o.values, fromSlots, sign)
}

func (e *retractableExtreme) Result(slots []int32) (*vector.Vector, []function.Failure) {
	return decodeSlots(e.t, slots, func(slot int32) []byte {
		key, _ := e.values.At(slot, e.end)
		return key
	}), nil
}
