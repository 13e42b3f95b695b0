package state

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math/rand/v2"
)

// treaps is a pool of nodes for any number of ordered sets of counted keys. A set is
// known by the link to its root.
type treaps struct {
	pool  Slots
	nodes *Column[node]
	keys  *Lists[byte]
	// freed is here because a literal would be allocated for each key that leaves.
	freed [1]int32

	_ apart
}

// link is a node's slot in the pool plus one, or zero for no node.
type link int32

type node struct {
	children [2]link
	priority uint32
	count    int64
	// total is the sum of the counts in the node's tree.
	total int64
	head  head
}

// head is the start of a key, padded with zeros. It settles most comparisons, each of which
// would otherwise miss the cache twice more.
type head [2]uint64

func headOf(key []byte) head {
	var padded [16]byte
	copy(padded[:], key)
	return head{binary.BigEndian.Uint64(padded[:]), binary.BigEndian.Uint64(padded[8:])}
}

// compare compares a key, which has the given head, to a node's.
func (t *treaps) compare(key []byte, h head, at link) int {
	switch other := t.node(at).head; {
	case h[0] != other[0]:
		return cmp.Compare(h[0], other[0])
	case h[1] != other[1]:
		return cmp.Compare(h[1], other[1])
	}
	return bytes.Compare(key, t.key(at))
}

func newTreaps() *treaps {
	t := &treaps{}
	t.nodes, t.keys = NewColumn[node](&t.pool), NewLists[byte](&t.pool)
	return t
}

// node returns a pointer that is valid until the pool grows.
func (t *treaps) node(at link) *node { return &t.nodes.Values[at-1] }
func (t *treaps) key(at link) []byte { return t.keys.Get(int32(at - 1)) }

func (t *treaps) total(root link) int64 {
	if root == 0 {
		return 0
	}
	return t.node(root).total
}

func (t *treaps) add(root link, key []byte, delta int64) (newRoot link, before int64) {
	return t.addUnder(root, key, headOf(key), delta)
}

func (t *treaps) addUnder(root link, key []byte, h head, delta int64) (newRoot link, before int64) {
	if root == 0 {
		slot := t.pool.New()
		t.keys.Set(slot, key)
		t.nodes.Values[slot] = node{priority: rand.Uint32(), count: delta, total: delta, head: h}
		return link(slot + 1), 0
	}
	t.node(root).total += delta
	order := t.compare(key, h, root)
	if order == 0 {
		n := t.node(root)
		if before, n.count = n.count, n.count+delta; n.count != 0 {
			return root, before
		}
		newRoot = t.join(n.children[Least], n.children[Greatest])
		t.freed[0] = int32(root - 1)
		t.pool.Free(t.freed[:])
		return newRoot, before
	}
	side := (order + 1) / 2
	child, before := t.addUnder(t.node(root).children[side], key, h, delta)
	n := t.node(root)
	if child == 0 || t.node(child).priority <= n.priority {
		n.children[side] = child
		return root, before
	}
	c := t.node(child)
	n.children[side], c.children[1-side] = c.children[1-side], root
	n.total, c.total = n.total-c.total+t.total(n.children[side]), n.total
	return child, before
}

// join returns the union of two trees, all of whose keys are in order.
func (t *treaps) join(low, high link) link {
	if low == 0 || high == 0 {
		return low + high
	}
	l, h := t.node(low), t.node(high)
	if l.priority > h.priority {
		l.total += h.total
		l.children[Greatest] = t.join(l.children[Greatest], high)
		return low
	}
	h.total += l.total
	h.children[Least] = t.join(low, h.children[Least])
	return high
}

// count returns a key's count, or zero if the set lacks it.
func (t *treaps) count(root link, key []byte) int64 {
	for root != 0 {
		order := bytes.Compare(key, t.key(root))
		if order == 0 {
			return t.node(root).count
		}
		root = t.node(root).children[(order+1)/2]
	}
	return 0
}

// walk visits a set's nodes in order.
func (t *treaps) walk(root link, visit func(link)) {
	for ; root != 0; root = t.node(root).children[Greatest] {
		t.walk(t.node(root).children[Least], visit)
		visit(root)
	}
}

// appendSlots adds the slots of a set's nodes to a list, for the pool to free.
func (t *treaps) appendSlots(slots []int32, root link) []int32 {
	t.walk(root, func(at link) { slots = append(slots, int32(at-1)) })
	return slots
}

// adopt copies a set from another pool.
func (t *treaps) adopt(from *treaps, root link) link {
	if root == 0 {
		return 0
	}
	n := *from.node(root)
	for side, child := range n.children {
		n.children[side] = t.adopt(from, child)
	}
	slot := t.pool.New()
	t.keys.Set(slot, from.key(root))
	t.nodes.Values[slot] = n
	return link(slot + 1)
}
