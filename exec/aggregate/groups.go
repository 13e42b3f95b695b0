package aggregate

import (
	"slices"

	"github.com/streamsql/streamsql/exec/accumulate"
	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/exec/state"
	"github.com/streamsql/streamsql/internal/function"
	"github.com/streamsql/streamsql/internal/vector"
)

// totals is a row count and an accumulator for each call, for a set of slots.
type totals struct {
	rows  *accumulate.Count
	calls []accumulate.Accumulator
}

func newTotals(s *state.Slots, l *layout, retracts bool) totals {
	t := totals{rows: accumulate.NewCount(s)}
	for i := range l.calls {
		if l.countsRows(i) {
			t.calls = append(t.calls, t.rows.Echo(s))
		} else {
			t.calls = append(t.calls, accumulate.New(s, l.accumulator(i, retracts)))
		}
	}
	return t
}

func (t totals) add(slots, rows []int32, in *input) {
	if in.weights != nil {
		t.rows.Add(slots, rows, accumulate.Input{Weights: in.weights})
	}
	for i, call := range in.calls {
		if call.Weights != nil {
			t.calls[i].Add(slots, rows, call)
		}
	}
}

func (t totals) mergeTotals(slots []int32, from totals, fromSlots []int32, sign int64) {
	if len(slots) == 0 {
		return
	}
	t.rows.Merge(slots, from.rows, fromSlots, sign)
	for i, call := range t.calls {
		call.Merge(slots, from.calls[i], fromSlots, sign)
	}
}

func (t totals) isEmpty(slot int32) bool { return t.rows.Of(slot) == 0 }

// groups is totals by key.
type groups struct {
	*state.Table
	totals
}

func newGroups(table *state.Table, l *layout, retracts bool) *groups {
	return &groups{table, newTotals(table.Slots(), l, retracts)}
}

func (g *groups) merge(slots []int32, from *groups, fromSlots []int32, sign int64) {
	g.mergeTotals(slots, from.totals, fromSlots, sign)
}

// fold adds some rows of an input to their groups.
func (g *groups) fold(f *folder, in *input, rows []int32) {
	f.fold(in, rows, nil, func(keys state.Keys, places []int32) (*groups, []int32) {
		slots, _ := g.Open(keys, places)
		return g, slots
	})
}

// openAll is Open for all of some keys.
func openAll(t *state.Table, keys vector.Bytes) (slots, added []int32) {
	return t.Open(state.HashKeys(keys), vector.Sequence(keys.Len()))
}

// emitter turns groups into output rows.
type emitter struct {
	*layout
	out operator.Output
	// at is shared by the workers, which only read it.
	at *position
}

// emit inserts or, with a weight of -1, retracts a row for each slot. A group whose
// result is out of range has no row for as long as it is.
func (e emitter) emit(w *operator.Worker, from totals, slots []int32, keysOf func([]int32) []*vector.Vector, weight int64) {
	for part := range slices.Chunk(slots, w.VectorRows) {
		b := vector.NewBatch(keysOf(part), len(part))
		if weight != 1 {
			b.Weights = vector.Filled(b.Len, weight)
		}
		var failures []function.Failure
		columns := append(make([]*vector.Vector, 0, len(b.Columns)+len(e.Calls)), b.Columns...)
		for _, call := range from.calls[:len(e.Calls)] {
			result, failed := call.Result(part)
			columns, failures = append(columns, result), append(failures, failed...)
		}
		rows := b.Replace(columns)
		if len(failures) > 0 {
			rows = rows.Select(w.Fail(b, failures))
		}
		e.out.Emit(w, rows)
	}
}

// windowColumns returns the key columns of some windows. It reads the groups from the start
// of the keys.
func (e emitter) windowColumns(keys vector.Bytes, starts, ends []int64) []*vector.Vector {
	own := len(e.keyTypes) - 2
	return append(vector.DecodeKeys(keys, e.keyTypes[:own]), vector.Of(e.keyTypes[own], starts, nil), vector.Of(e.keyTypes[own+1], ends, nil))
}
