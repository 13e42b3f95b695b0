package accumulate

import (
	"bytes"

	"github.com/streamsql/streamsql/exec/state"
	"github.com/streamsql/streamsql/internal/function"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

// first is arg_min or arg_max: the first argument in the row that comes first by the
// second. It has all rows if they may be retracted, and else only that one.
type first struct {
	t     sql.Type
	order []vector.Order
	all   *state.Multisets
	best  *state.Lists[byte]
}

func newFirst(s *state.Slots, c Call, descending bool) *first {
	f := &first{t: c.Func.Result, order: []vector.Order{{Descending: descending}}}
	if c.Retracts {
		f.all = state.NewMultisets(s)
	} else {
		f.best = state.NewLists[byte](s)
	}
	return f
}

func (f *first) Add(slots, rows []int32, in Input) {
	in, rows = in.narrow(rows)
	sorted := sortRows([]*vector.Vector{canonical(in.Args[1])}, f.order, in.Args[:1])
	for i, row := range rows {
		if weight := in.Weights[row]; weight != 0 {
			f.add(slots[i], sorted.at(row), weight)
		}
	}
}

func (f *first) add(slot int32, key []byte, weight int64) {
	if f.all != nil {
		f.all.Add(slot, key, weight)
	} else if best := f.best.Get(slot); len(best) == 0 || bytes.Compare(key, best) < 0 {
		f.best.Set(slot, key)
	}
}

// least returns nothing for a slot without rows.
func (f *first) least(slot int32) []byte {
	if f.all == nil {
		return f.best.Get(slot)
	}
	key, _ := f.all.At(slot, state.Least)
	return key
}

func (f *first) Merge(slots []int32, from Accumulator, fromSlots []int32, sign int64) {
	o := from.(*first)
	if f.all != nil && o.all != nil {
		mergeSets(f.all, slots, o.all, fromSlots, sign)
		return
	}
	for i, other := range fromSlots {
		if key := o.least(other); len(key) > 0 {
			f.add(slots[i], key, sign)
		}
	}
}

func (f *first) Result(slots []int32) (*vector.Vector, []function.Failure) {
	return decodeSlots(f.t, slots, func(slot int32) []byte { return valuesOfSorted(f.least(slot)) }), nil
}
