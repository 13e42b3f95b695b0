package accumulate

import (
	"encoding/binary"

	"github.com/streamsql/streamsql/exec/state"
	"github.com/streamsql/streamsql/internal/function"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

func keysOf(v *vector.Vector) vector.Bytes { return vector.EncodeKeys([]*vector.Vector{v}, v.Len()) }

// canonical returns values of which those that are equal have the same key.
func canonical(v *vector.Vector) *vector.Vector {
	if f := function.Canonical(v.Type); f != nil {
		v, _ = f.Apply([]*vector.Vector{v}, v.Len(), 0)
	}
	return v
}

// decodeSlots decodes a key for each slot. An empty key stands for NULL.
func decodeSlots(t sql.Type, slots []int32, keyOf func(slot int32) []byte) *vector.Vector {
	null := keysOf(vector.Nulls(t, 1)).Data
	keys := vector.MakeBytes(len(slots), len(slots)*len(null))
	for _, slot := range slots {
		if key := keyOf(slot); len(key) > 0 {
			keys.Append(key)
		} else {
			keys.Append(null)
		}
	}
	return vector.DecodeKeys(keys, []sql.Type{t})[0]
}

// sortedRows makes keys that put rows in the order of some sort keys and then of their
// values. A key ends with the length of the first part, which cannot be decoded.
type sortedRows struct {
	sortKeys, values vector.Bytes
	key              []byte
}

const lengthWidth = 4

func sortRows(by []*vector.Vector, orders []vector.Order, values []*vector.Vector) *sortedRows {
	n := values[0].Len()
	return &sortedRows{sortKeys: vector.EncodeSortKeys(by, orders, n), values: vector.EncodeKeys(values, n)}
}

// at returns a row's key, which is good until the next call.
func (s *sortedRows) at(row int32) []byte {
	head := s.sortKeys.At(int(row))
	s.key = binary.BigEndian.AppendUint32(append(append(s.key[:0], head...), s.values.At(int(row))...), uint32(len(head)))
	return s.key
}

// valuesOfSorted returns the key of the values in a key of sortedRows, or nothing for nothing.
func valuesOfSorted(key []byte) []byte {
	if len(key) == 0 {
		return nil
	}
	end := len(key) - lengthWidth
	return key[binary.BigEndian.Uint32(key[end:]):end]
}

// addKeys adds the key of row rows[i] to the set of slots[i].
func addKeys(sets *state.Multisets, slots, rows []int32, keys vector.Bytes, weights []int64) {
	for i, row := range rows {
		if weight := weights[row]; weight != 0 {
			sets.Add(slots[i], keys.At(int(row)), weight)
		}
	}
}

func mergeSets(to *state.Multisets, slots []int32, from *state.Multisets, fromSlots []int32, sign int64) {
	all := membersOf(from, fromSlots, slots, sign)
	all.addTo(to)
}

// members is a copy of some multisets, each key with the slot that it is bound for.
type members struct {
	keys    vector.Bytes
	weights []int64
	slots   []int32
}

func membersOf(sets *state.Multisets, from, to []int32, sign int64) members {
	all := members{keys: vector.MakeBytes(len(from), 0)}
	for i, slot := range from {
		sets.Each(slot, func(key []byte, count int64) { all.add(to[i], key, sign*count) })
	}
	return all
}

func (m *members) add(slot int32, key []byte, weight int64) {
	m.keys.Append(key)
	m.weights, m.slots = append(m.weights, weight), append(m.slots, slot)
}

func (m *members) addTo(sets *state.Multisets) {
	for i, slot := range m.slots {
		sets.Add(slot, m.keys.At(i), m.weights[i])
	}
}
