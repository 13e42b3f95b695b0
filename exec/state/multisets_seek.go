package state

import "bytes"

// The methods here find their place in a set in logarithmic time. The keys that they
// return are good until any set changes, and a visitor must not change one.
//
// A position counts from zero, with each key repeated as often as its count says. It
// means something only while no count of the set is negative.

// Len returns the number of distinct keys in a set.
func (m *Multisets) Len(slot int32) int { return int(m.sets.Values[slot].size) }

// Total returns the sum of a set's counts.
func (m *Multisets) Total(slot int32) int64 { return m.trees.total(m.sets.Values[slot].root) }

// Count returns a key's count, or zero if the set lacks it.
func (m *Multisets) Count(slot int32, key []byte) int64 {
	return m.trees.count(m.sets.Values[slot].root, key)
}

// compareToPrefix compares a key to a prefix, which equals all keys that start with it.
func compareToPrefix(key, prefix []byte) int {
	return bytes.Compare(key[:min(len(key), len(prefix))], prefix)
}

// Rank returns the position at one end of the keys that start with a prefix: that of the
// first, or that after the last. If there are none, it is where they would be.
func (m *Multisets) Rank(slot int32, prefix []byte, end End) (position int64) {
	t := m.trees
	for at := m.sets.Values[slot].root; at != 0; {
		n := t.node(at)
		if compareToPrefix(t.key(at), prefix) < int(end) {
			at = n.children[Greatest]
			position += n.total - t.total(at)
		} else {
			at = n.children[Least]
		}
	}
	return position
}

// Select returns the key at a position, with the position of its first copy and its count.
// The count is zero if the set has no such position.
func (m *Multisets) Select(slot int32, position int64) (key []byte, first, count int64) {
	t := m.trees
	for at := m.sets.Values[slot].root; at != 0; {
		n := t.node(at)
		switch start := first + t.total(n.children[Least]); {
		case position < start:
			at = n.children[Least]
		case position < start+n.count:
			return t.key(at), start, n.count
		default:
			at, first = n.children[Greatest], start+n.count
		}
	}
	return nil, first, 0
}

// Scan visits keys in order toward one end of a set, until the visitor returns false. It
// begins with those that start with a prefix, or else with the next beyond them. So an
// empty prefix gives all keys.
func (m *Multisets) Scan(slot int32, prefix []byte, toward End, visit func(key []byte, count int64) bool) {
	m.trees.scan(m.sets.Values[slot].root, prefix, toward, visit)
}

// Seek returns the first key that Scan would visit, or false if there is none.
func (m *Multisets) Seek(slot int32, prefix []byte, toward End) (found []byte, ok bool) {
	m.Scan(slot, prefix, toward, func(key []byte, _ int64) bool {
		found, ok = key, true
		return false
	})
	return found, ok
}

func (t *treaps) scan(root link, prefix []byte, toward End, visit func([]byte, int64) bool) bool {
	behind := 1 - 2*int(toward)
	for ; root != 0; root = t.node(root).children[toward] {
		if len(prefix) > 0 && compareToPrefix(t.key(root), prefix) == behind {
			continue
		}
		n := t.node(root)
		if !t.scan(n.children[1-toward], prefix, toward, visit) || !visit(t.key(root), n.count) {
			return false
		}
		prefix = nil // all further keys are beyond it
	}
	return true
}
