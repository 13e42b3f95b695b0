package rank

import (
	"bytes"

	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/exec/partition"
	"github.com/streamsql/streamsql/exec/state"
	"github.com/streamsql/streamsql/internal/vector"
)

// longestList is how many rows a list may hold. It is stored anew for any change. Stored
// state depends on it.
const longestList = 16

// list keeps the first few rows, by row_number, of partitions that only grow. It is a
// partition.Holder.
type list struct {
	ranks
	*state.StringLists
	counts *state.Column[uint8]
}

func newList(r ranks, s *state.Slots) *list {
	return &list{ranks: r, StringLists: state.NewStringLists(s, partition.Head), counts: state.NewColumn[uint8](s)}
}

func (l *list) Quota(slot int32) partition.Quota {
	q := l.quota()
	if count := l.counts.Values[slot]; count > 0 && int64(count) == l.to {
		last := l.Get(slot)[count-1]
		q.Last, q.LastHead = l.String(last), last.Head
	}
	return q
}

func (l *list) Apply(w *operator.Worker, groups []partition.Group) {
	l.warm(groups)
	for i := range groups {
		if len(groups[i].Rows) > 0 {
			l.merge(w, &groups[i])
		}
	}
	l.flush(w)
}

// warm fetches the elements that may have to be decoded.
func (l *list) warm(groups []partition.Group) {
	var w vector.Warmer
	for i := range groups {
		g := &groups[i]
		if !g.Shown || len(g.Rows) == 0 || l.counts.Values[g.Slot] == 0 {
			continue
		}
		for at, item := range l.Get(g.Slot) {
			if item.Head >= g.Rows[0].Head && (l.numbered || int64(at+len(g.Rows)) >= l.to) {
				w.Touch(l.String(item))
			}
		}
	}
	w.Done()
}

func (l *list) merge(w *operator.Worker, g *partition.Group) {
	var (
		old, added = l.Get(g.Slot), g.Rows
		merged     [longestList]state.Item
		// was and is are the next positions before and after the step.
		was, is int64
	)
	for ; len(old) > 0 || len(added) > 0 && is < l.to; is++ {
		var item state.Item
		if len(added) == 0 || is >= l.to || len(old) > 0 && l.precedes(old[0], &added[0]) {
			if item, old = old[0], old[1:]; g.Shown && was != is {
				l.move(w, l.String(item), span{was, was + 1}, span{is, is + 1})
			}
			was++
		} else {
			row := &added[0]
			if item = (state.Item{Head: row.Head, Address: row.Address, Length: int64(len(row.Key))}); g.Shown && l.has(is) {
				l.showNew(w, row, is)
			}
			if row.Weight--; row.Weight == 0 {
				added = added[1:]
			}
		}
		if is < l.to {
			merged[is] = item
		}
	}
	l.Set(g.Slot, merged[:min(is, l.to)])
	l.counts.Values[g.Slot] = uint8(min(is, l.to))
}

// precedes is also true of an equal row.
func (l *list) precedes(item state.Item, row *partition.Row) bool {
	return item.Head < row.Head || item.Head == row.Head && bytes.Compare(l.String(item), row.Key) <= 0
}

// showNew has one copy of a row shown from the input, and any others from its element.
func (l *list) showNew(w *operator.Worker, row *partition.Row, position int64) {
	if row.Rank == 0 {
		row.Rank = int32(position + 1)
	} else {
		l.add(w, row.Key, position, 1)
	}
}

func (l *list) Show(w *operator.Worker, slots []int32, weight int64) {
	for _, slot := range slots {
		for i, item := range l.Get(slot) {
			if l.has(int64(i)) {
				l.add(w, l.String(item), int64(i), weight)
			}
		}
	}
	l.flush(w)
}

func (l *list) IsEmpty(slot int32) bool { return l.counts.Values[slot] == 0 }
