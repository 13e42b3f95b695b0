package over

import (
	"slices"

	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/exec/state"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

// netted adds up output rows, so that one whose values are as they were is not emitted.
type netted struct {
	types   []sql.Type
	table   *state.Table
	weights *state.Column[int64]
	keys    vector.Bytes
}

func newNetted(l *layout) netted {
	table := state.NewTable()
	return netted{types: l.Shape().Types(), table: table, weights: state.NewColumn[int64](table.Slots())}
}

func (n *netted) add(r results, failed []bool) {
	values := vector.EncodeKeys(r.values, len(r.weights))
	n.keys = truncated(n.keys)
	for i := range r.weights {
		n.keys.Data = append(append(n.keys.Data, r.rows.At(i)...), values.At(i)...)
		n.keys.EndRow()
	}
	slots, _ := n.table.Open(state.HashKeys(n.keys), vector.Sequence(len(r.weights)))
	for i, slot := range slots {
		if failed == nil || !failed[i] {
			n.weights.Values[slot] += r.weights[i]
		}
	}
}

func (n *netted) emit(w *operator.Worker, out operator.Output) {
	changed := slices.DeleteFunc(n.table.All(), func(slot int32) bool { return n.weights.Values[slot] == 0 })
	for slots := range slices.Chunk(changed, w.VectorRows) {
		b := vector.NewBatch(vector.DecodeKeys(n.table.Keys(slots), n.types), len(slots))
		if slices.ContainsFunc(slots, func(slot int32) bool { return n.weights.Values[slot] != 1 }) {
			b.Weights = vector.Gather(n.weights.Values, slots)
		}
		out.Emit(w, b)
	}
	n.table.Clear()
}
