package state

// ledger knows how a table's entries differ from those of the last Cut. An entry in
// memory is stored, changed, or both.
type ledger struct {
	marks Column[mark]
	// list has every changed slot once, so that a Cut need not visit the others. It
	// also has slots that were freed after they changed.
	list    []int32
	changed int

	_ apart
}

type mark uint8

const (
	stored  mark = 1 << iota // the last Cut left the key in storage
	changed                  // the next Cut has to write the entry
	listed                   // the slot is in the list; this outlives the entry
)

func (l *ledger) is(slot int32, m mark) bool { return l.marks.Values[slot]&m != 0 }

func (l *ledger) touch(slots []int32) {
	marks := l.marks.Values
	for _, slot := range slots {
		if m := marks[slot]; m&changed == 0 {
			if m&listed == 0 {
				l.list = append(l.list, slot)
			}
			marks[slot] = m | changed | listed
			l.changed++
		}
	}
}

// take returns the changed slots and empties the list. The caller has to settle or
// keep them.
func (l *ledger) take() []int32 {
	slots := l.list[:0]
	visit := func(slot int32) {
		if l.marks.Values[slot] &^= listed; l.is(slot, changed) {
			slots = append(slots, slot)
		}
	}
	// When many have changed, a pass over the marks is repaid by reading fields in order.
	if len(l.list) > len(l.marks.Values)/32 {
		for slot := range int32(len(l.marks.Values)) {
			visit(slot)
		}
	} else {
		for _, slot := range l.list {
			visit(slot)
		}
	}
	l.list, l.changed = nil, 0
	return slots
}

// settle notes that entries are as a Cut has them.
func (l *ledger) settle(slots []int32) {
	for _, slot := range slots {
		l.marks.Values[slot] = stored
	}
}

func (l *ledger) resize(capacity int) { l.marks.resize(capacity) }

func (l *ledger) zero(slots []int32) {
	for _, slot := range slots {
		if l.is(slot, changed) {
			l.changed--
		}
		l.marks.Values[slot] &= listed
	}
}

func (l *ledger) zeroAll(used int) {
	l.marks.zeroAll(used)
	l.list, l.changed = nil, 0
}

func (l *ledger) keep(slots []int32) {
	l.marks.keep(slots)
	l.list = nil
	for slot := range int32(len(slots)) {
		if l.marks.Values[slot] &^= listed; l.is(slot, changed) {
			l.list = append(l.list, slot)
			l.marks.Values[slot] |= listed
		}
	}
	l.changed = len(l.list)
}

func (l *ledger) size() int { return l.marks.size() + sizeOf(l.list) }
