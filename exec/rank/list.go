package rank

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/exec/partition"
	"github.com/streamsql/streamsql/exec/state"
)

// longestList is how many rows a list may hold. It is written anew for any change. Stored
// state depends on it.
const longestList = 16

// list keeps the first few rows, by row_number, of partitions that only grow. They are one
// string of bytes, in which each element is followed by its length.
type list struct {
	ranks
	elements *state.Lists[byte]
	counts   *state.Column[uint8]

	// old and merged are room for one partition.
	old    [][]byte
	merged []byte
}

const lengthWidth = 4

func newList(r ranks, s *state.Slots) *list {
	return &list{ranks: r, elements: state.NewLists[byte](s), counts: state.NewColumn[uint8](s)}
}

func cutLast(elements []byte) (rest, last []byte) {
	end := len(elements) - lengthWidth
	start := end - int(binary.LittleEndian.Uint32(elements[end:]))
	return elements[:start], elements[start:end]
}

// read returns a partition's elements, which are good until it is called again.
func (l *list) read(slot int32) [][]byte {
	rest, n := l.elements.Get(slot), int(l.counts.Values[slot])
	l.old = slices.Grow(l.old[:0], n)[:n]
	for i := n - 1; i >= 0; i-- {
		rest, l.old[i] = cutLast(rest)
	}
	return l.old
}

func (l *list) Narrow(g *partition.Group) {
	var last []byte
	if count := l.counts.Values[g.Slot]; count > 0 && int64(count) == l.to {
		_, element := cutLast(l.elements.Get(g.Slot))
		last = partition.SortKey(element)
	}
	l.narrow(g, last)
}

func (l *list) Apply(w *operator.Worker, groups []partition.Group) {
	for i := range groups {
		if len(groups[i].Rows) > 0 {
			l.merge(w, &groups[i])
		}
	}
	clear(l.old[:cap(l.old)]) // they would keep an arena alive
	l.flush(w)
}

func (l *list) merge(w *operator.Worker, g *partition.Group) {
	var (
		old, added = l.read(g.Slot), g.Rows
		// was and is are the next positions before and after the step.
		was, is int64
	)
	for l.merged = l.merged[:0]; len(old) > 0 || len(added) > 0 && is < l.to; is++ {
		var (
			element []byte
			before  span
		)
		if len(added) == 0 || is >= l.to || len(old) > 0 && bytes.Compare(old[0], added[0].Key) <= 0 {
			element, old, before = old[0], old[1:], span{was, was + 1}
			was++
		} else if element, added[0].Weight = added[0].Key, added[0].Weight-1; added[0].Weight == 0 {
			added = added[1:]
		}
		if g.Shown {
			l.move(w, element, before, span{is, is + 1})
		}
		if is < l.to {
			l.merged = binary.LittleEndian.AppendUint32(append(l.merged, element...), uint32(len(element)))
		}
	}
	l.elements.Set(g.Slot, l.merged)
	l.counts.Values[g.Slot] = uint8(min(is, l.to))
}

func (l *list) Show(w *operator.Worker, slots []int32, weight int64) {
	for _, slot := range slots {
		for i, element := range l.read(slot) {
			if l.has(int64(i)) {
				l.add(w, element, int64(i), weight)
			}
		}
	}
	clear(l.old[:cap(l.old)])
	l.flush(w)
}

func (l *list) IsEmpty(slot int32) bool { return l.counts.Values[slot] == 0 }
