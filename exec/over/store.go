package over

import (
	"bytes"

	"github.com/streamsql/streamsql/exec/partition"
	"github.com/streamsql/streamsql/exec/state"
)

// store is the rows of one worker's partitions.
type store struct {
	rows *state.Multisets
	// groups is nil unless groups of peers are counted. It has each of their sort keys once.
	groups *state.Multisets
	// sequence is the partition that was opened last.
	sequence sequence
	deltas   []state.Delta
}

func newStore(l *layout, s *state.Slots) store {
	st := store{rows: state.NewMultisets(s)}
	if l.numbersGroups {
		st.groups = state.NewMultisets(s)
	}
	return st
}

// dropped is how much of a partition has been forgotten. It is stored.
type dropped struct{ rows, groups int64 }

// open returns a partition, which is good until a change or the next call.
func (st *store) open(slot int32, head int64, d dropped) *sequence {
	s := &st.sequence
	s.slot, s.peers = slot, span{}
	if s.rows.open(st.rows, slot, head, d.rows); st.groups != nil {
		s.groups.open(st.groups, slot, 0, d.groups)
	}
	return s
}

func (st *store) add(g *partition.Group) {
	for _, row := range g.Rows {
		st.deltas = append(st.deltas, state.Delta{Key: row.Key, Count: row.Weight})
	}
	if st.addDeltas(st.rows, g.Slot); st.groups == nil {
		return
	}
	for i, row := range g.Rows {
		key := partition.SortKey(row.Key)
		if i > 0 && bytes.HasPrefix(g.Rows[i-1].Key, key) {
			continue
		}
		delta := -st.groups.Count(g.Slot, key)
		if first, ok := st.rows.Seek(g.Slot, key, state.Greatest); ok && bytes.HasPrefix(first, key) {
			delta++
		}
		if delta != 0 {
			st.deltas = append(st.deltas, state.Delta{Key: key, Count: delta})
		}
	}
	st.addDeltas(st.groups, g.Slot)
}

func (st *store) addDeltas(sets *state.Multisets, slot int32) {
	sets.AddSorted(slot, st.deltas)
	clear(st.deltas)
	st.deltas = st.deltas[:0]
}
