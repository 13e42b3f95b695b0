package state

import (
	"bytes"
	"slices"
)

// Delta is a change to a key's count.
type Delta struct {
	Key   []byte
	Count int64
}

// AddSorted is Add for distinct keys in order. A run of them that falls between two of the
// set's keys takes constant time for each.
func (m *Multisets) AddSorted(slot int32, deltas []Delta) {
	set, before := &m.sets.Values[slot], m.trees.pool.Len()
	set.root = m.trees.addSorted(set.root, deltas)
	if set.size += int32(m.trees.pool.Len() - before); set.spread {
		set.changes = m.trees.addSorted(set.changes, deltas)
	}
}

func (t *treaps) addSorted(root link, deltas []Delta) link {
	if len(deltas) == 0 {
		return root
	}
	if root == 0 {
		middle := len(deltas) / 2
		low := t.addSorted(0, deltas[:middle])
		root, _ = t.add(0, deltas[middle].Key, deltas[middle].Count)
		return t.hang(low, root, t.addSorted(0, deltas[middle+1:]))
	}
	i, found := slices.BinarySearchFunc(deltas, t.key(root), func(d Delta, key []byte) int { return bytes.Compare(d.Key, key) })
	before, after := deltas[:i], deltas[i:]
	if found {
		t.node(root).count += after[0].Count
		after = after[1:]
	}
	children := t.node(root).children
	low, high := t.addSorted(children[Least], before), t.addSorted(children[Greatest], after)
	if t.node(root).count != 0 {
		return t.hang(low, root, high)
	}
	t.freed[0] = int32(root - 1)
	t.pool.Free(t.freed[:])
	return t.join(low, high)
}

func (t *treaps) priority(root link) uint32 {
	if root == 0 {
		return 0
	}
	return t.node(root).priority
}

// hang returns the union of two trees and a node whose key is between theirs.
func (t *treaps) hang(low, middle, high link) link {
	root, children := middle, [2]link{low, high}
	switch l, m, h := t.priority(low), t.priority(middle), t.priority(high); {
	case l > max(m, h):
		root, children = low, t.node(low).children
		children[Greatest] = t.hang(children[Greatest], middle, high)
	case h > m:
		root, children = high, t.node(high).children
		children[Least] = t.hang(low, middle, children[Least])
	}
	n := t.node(root)
	n.children, n.total = children, n.count+t.total(children[Least])+t.total(children[Greatest])
	return root
}

// RemoveRange removes the keys at the positions in [from, to).
func (m *Multisets) RemoveRange(slot int32, from, to int64) {
	m.doomed = m.doomed[:0]
	set := &m.sets.Values[slot]
	set.root = m.removeRange(set, set.root, from, to)
	set.size -= int32(len(m.doomed))
	m.trees.pool.Free(m.doomed)
}

// removeRange counts positions from the start of one of a set's trees.
func (m *Multisets) removeRange(set *multiset, root link, from, to int64) link {
	t := m.trees
	if root == 0 || from >= to || to <= 0 || from >= t.total(root) {
		return root
	}
	n := *t.node(root)
	start := t.total(n.children[Least])
	end := start + n.count
	low, high := m.removeRange(set, n.children[Least], from, to), m.removeRange(set, n.children[Greatest], from-end, to-end)
	copies := max(0, min(to, end)-max(from, start))
	if copies > 0 && set.spread {
		set.changes, _ = t.add(set.changes, t.key(root), -copies)
	}
	if copies < n.count {
		t.node(root).count -= copies
		return t.hang(low, root, high)
	}
	m.doomed = append(m.doomed, int32(root-1))
	return t.join(low, high)
}
