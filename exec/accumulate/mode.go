package accumulate

import (
	"encoding/binary"

	"github.com/streamsql/streamsql/exec/state"
	"github.com/streamsql/streamsql/internal/function"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

// mode finds the most frequent value, and among several the one nearest to an end.
type mode struct {
	t      sql.Type
	end    state.End
	values *state.Multisets
	// repeated has the values that occur more than once, each after its count, in such a
	// way that the highest count is at the end.
	repeated *state.Multisets
	key      []byte
}

const countWidth = 8

func newMode(s *state.Slots, f *function.Aggregate) *mode {
	m := &mode{t: f.Result, values: state.NewMultisets(s), repeated: state.NewMultisets(s)}
	if f.Descending {
		m.end = state.Greatest
	}
	return m
}

func (m *mode) Add(slots, rows []int32, in Input) {
	in, rows = in.narrow(rows)
	keys := keysOf(canonical(in.Args[0]))
	for i, row := range rows {
		if weight := in.Weights[row]; weight != 0 {
			m.add(slots[i], keys.At(int(row)), weight)
		}
	}
}

func (m *mode) add(slot int32, value []byte, weight int64) {
	before := m.values.Add(slot, value, weight)
	m.rank(slot, value, before, -1)
	m.rank(slot, value, before+weight, 1)
}

// rank enters a value under a count, or with a sign of -1 strikes it out.
func (m *mode) rank(slot int32, value []byte, count, sign int64) {
	if count < 2 {
		return
	}
	if m.end == state.Least {
		count = ^count
	}
	m.key = append(binary.BigEndian.AppendUint64(m.key[:0], uint64(count)), value...)
	m.repeated.Add(slot, m.key, sign)
}

func (m *mode) Merge(slots []int32, from Accumulator, fromSlots []int32, sign int64) {
	all := membersOf(from.(*mode).values, fromSlots, slots, sign)
	for i, slot := range all.slots {
		m.add(slot, all.keys.At(i), all.weights[i])
	}
}

func (m *mode) Result(slots []int32) (*vector.Vector, []function.Failure) {
	return decodeSlots(m.t, slots, func(slot int32) []byte {
		if key, ok := m.repeated.At(slot, m.end); ok {
			return key[countWidth:]
		}
		key, _ := m.values.At(slot, m.end)
		return key
	}), nil
}
