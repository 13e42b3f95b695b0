package state

import (
	"bytes"
	"math/rand/v2"
)

// Multisets holds, for each slot, an ordered set of keys with a count for each.
// Counts may be negative, so that changes can arrive in any order.
//
// Each set is a treap, and all of them draw on one pool of nodes.
type Multisets struct {
	roots Column[link]
	pool  Slots
	nodes *Column[node]
	keys  *Lists[byte]
}

// link is a node's slot in the pool plus one, or zero for no node.
type link int32

type node struct {
	children [2]link
	priority uint32
	count    int64
}

// End is one end of a set's order.
type End int

// The ends of a set.
const (
	Least End = iota
	Greatest
)

// NewMultisets adds a multiset to the entries of s.
func NewMultisets(s *Slots) *Multisets {
	m := &Multisets{}
	m.nodes, m.keys = NewColumn[node](&m.pool), NewLists[byte](&m.pool)
	s.register(m)
	return m
}

// Add adds a delta other than zero to a key's count, and returns the count from
// before. A key whose count reaches zero leaves the set.
func (m *Multisets) Add(slot int32, key []byte, delta int64) (before int64) {
	m.roots.Values[slot], before = m.add(m.roots.Values[slot], key, delta)
	return before
}

// node returns a pointer that is valid until the pool grows.
func (m *Multisets) node(at link) *node { return &m.nodes.Values[at-1] }
func (m *Multisets) key(at link) []byte { return m.keys.Get(int32(at - 1)) }

func (m *Multisets) add(root link, key []byte, delta int64) (newRoot link, before int64) {
	if root == 0 {
		slot := m.pool.New()
		m.keys.Set(slot, key)
		m.nodes.Values[slot] = node{priority: rand.Uint32(), count: delta}
		return link(slot + 1), 0
	}
	order := bytes.Compare(key, m.key(root))
	if order == 0 {
		n := m.node(root)
		if before, n.count = n.count, n.count+delta; n.count != 0 {
			return root, before
		}
		newRoot = m.join(n.children[Least], n.children[Greatest])
		m.pool.Free([]int32{int32(root - 1)})
		return newRoot, before
	}
	side := (order + 1) / 2
	child, before := m.add(m.node(root).children[side], key, delta)
	n := m.node(root)
	if child == 0 || m.node(child).priority <= n.priority {
		n.children[side] = child
		return root, before
	}
	n.children[side], m.node(child).children[1-side] = m.node(child).children[1-side], root
	return child, before
}

// join returns the union of two trees, all of whose keys are in order.
func (m *Multisets) join(low, high link) link {
	if low == 0 || high == 0 {
		return low + high
	}
	l, h := m.node(low), m.node(high)
	if l.priority > h.priority {
		l.children[Greatest] = m.join(l.children[Greatest], high)
		return low
	}
	h.children[Least] = m.join(low, h.children[Least])
	return high
}

// At returns the key at one end of a set, or false if the set is empty.
func (m *Multisets) At(slot int32, end End) ([]byte, bool) {
	at := m.roots.Values[slot]
	if at == 0 {
		return nil, false
	}
	for m.node(at).children[end] != 0 {
		at = m.node(at).children[end]
	}
	return m.key(at), true
}

// Each visits a set's keys in order. The visitor must not change any set.
func (m *Multisets) Each(slot int32, visit func(key []byte, count int64)) {
	m.walk(m.roots.Values[slot], func(at link) { visit(m.key(at), m.node(at).count) })
}

func (m *Multisets) walk(root link, visit func(link)) {
	for ; root != 0; root = m.node(root).children[Greatest] {
		m.walk(m.node(root).children[Least], visit)
		visit(root)
	}
}

func (m *Multisets) resize(capacity int) { m.roots.resize(capacity) }

func (m *Multisets) zero(slots []int32) {
	var nodes []int32
	for _, slot := range slots {
		m.walk(m.roots.Values[slot], func(at link) { nodes = append(nodes, int32(at-1)) })
	}
	m.pool.Free(nodes)
	m.roots.zero(slots)
}

func (m *Multisets) zeroAll(used int) {
	m.roots.zeroAll(used)
	m.pool.FreeAll()
}

func (m *Multisets) size() int { return m.roots.size() + m.pool.Size() }
