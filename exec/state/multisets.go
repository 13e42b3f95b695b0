package state

// Multisets holds, for each slot, an ordered set of keys with a count for each.
// Counts may be negative, so that changes can arrive in any order.
type Multisets struct {
	sets  Column[multiset]
	trees *treaps
	// doomed is room for the nodes that RemoveRange frees.
	doomed []int32

	// The rest serves a table of a Set: see elements.go.
	backing *backing
	part    uint32
	// dropped has the prefixes of the spread sets that have gone since the last Cut.
	dropped [][]byte
}

type multiset struct {
	root link
	size int32
	// spread says that the set is stored an element to a key. Then changes has what
	// was added to it since the last Cut.
	changes link
	spread  bool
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
	m := &Multisets{trees: newTreaps(), backing: s.backing}
	if s.add(m); m.backing != nil {
		m.part = m.backing.newSide().part
		m.backing.multisets = append(m.backing.multisets, m)
	}
	return m
}

// Add adds a delta other than zero to a key's count, and returns the count from
// before. A key whose count reaches zero leaves the set.
func (m *Multisets) Add(slot int32, key []byte, delta int64) (before int64) {
	set := &m.sets.Values[slot]
	switch set.root, before = m.trees.add(set.root, key, delta); before {
	case 0:
		set.size++
	case -delta:
		set.size--
	}
	if set.spread {
		set.changes, _ = m.trees.add(set.changes, key, delta)
	}
	return before
}

// At returns the key at one end of a set, or false if the set is empty.
func (m *Multisets) At(slot int32, end End) ([]byte, bool) {
	at := m.sets.Values[slot].root
	if at == 0 {
		return nil, false
	}
	for m.trees.node(at).children[end] != 0 {
		at = m.trees.node(at).children[end]
	}
	return m.trees.key(at), true
}

// Each visits a set's keys in order. The visitor must not change any set.
func (m *Multisets) Each(slot int32, visit func(key []byte, count int64)) {
	m.trees.walk(m.sets.Values[slot].root, func(at link) { visit(m.trees.key(at), m.trees.node(at).count) })
}

func (m *Multisets) resize(capacity int) { m.sets.resize(capacity) }

func (m *Multisets) zero(slots []int32) {
	var nodes []int32
	for _, slot := range slots {
		set := m.sets.Values[slot]
		nodes = m.trees.appendSlots(m.trees.appendSlots(nodes, set.root), set.changes)
	}
	m.trees.pool.Free(nodes)
	m.sets.zero(slots)
}

func (m *Multisets) zeroAll(used int) {
	m.sets.zeroAll(used)
	m.trees.pool.FreeAll()
}

func (m *Multisets) keep(slots []int32) {
	old := m.trees
	m.trees = newTreaps()
	m.sets.keep(slots)
	for i := range m.sets.Values {
		set := &m.sets.Values[i]
		set.root, set.changes = m.trees.adopt(old, set.root), m.trees.adopt(old, set.changes)
	}
}

func (m *Multisets) size() int { return m.sets.size() + m.trees.pool.memory() + sizeOf(m.dropped) }
