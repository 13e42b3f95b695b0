package join

import (
	"bytes"

	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/exec/state"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/planner"
)

// mirror is a decoded copy of a lookup's right side, if that has one row for each key and is read
// far more than it changes. Any worker reads it, so left rows need no owners.
type mirror struct {
	index
	// decoded has the kept columns, and after the last row one of padding. It is nil without a copy.
	decoded *vector.Batch
	bytes   int
	// reads counts the left rows since the latest change, or the latest attempt at a copy.
	reads int64
}

const (
	// readsPerRow is how many left rows pay for copying a right one.
	readsPerRow = 8
	// maxMirrored keeps the pause for a copy short. It is in bytes of the stores.
	maxMirrored = 32 << 20
	// maxChain is the most keys that may share a bucket.
	maxChain = 16
)

// Usage implements state.Buffer.
func (m *mirror) Usage() state.Usage { return state.Usage{Memory: int64(m.bytes)} }

// Flush implements state.Buffer.
func (m *mirror) Flush() { *m = mirror{} }

// considerMirror follows a step in which some left rows read the stores.
func (o *lookup) considerMirror(rows int) {
	m := &o.mirror
	if o.residuals != nil && o.kind != planner.InnerJoin || o.waits || !o.backlog.IsEmpty() {
		return
	}
	keys, size := o.tables.Len(), 0
	if m.reads += int64(rows); keys == 0 || m.reads < readsPerRow*keys {
		return
	}
	for _, s := range o.stores {
		keys, size = keys-int64(s.table.Len()), size+s.table.Size()
	}
	if m.reads = 0; keys == 0 && size <= min(maxMirrored, o.set.BufferBytes) {
		m.copy(o.stores, o.sides[planner.Right])
	}
}

// copy needs all entries in memory. It gives up if they are not fit for a mirror.
func (m *mirror) copy(stores []*store, side *side) {
	var (
		rows found
		keys = vector.MakeBytes(0, 0)
	)
	for _, s := range stores {
		for _, slot := range s.table.All() {
			if s.rows.Len(slot) != 1 {
				return
			}
			keys.Append(s.table.Key(slot))
			s.rows.Each(slot, rows.add)
		}
	}
	in := &input{Batch: vector.NewBatch(nil, keys.Len()), isExact: side.hasIntKey}
	if side.hasIntKey {
		in.words = wordsOf(vector.DecodeKeys(keys, side.types[len(side.kept):][:1])[0])
	} else {
		in.keys = state.HashKeys(keys)
		in.words, m.bytes = in.keys.Hashes, keys.Total()+8*keys.Len()
	}
	m.push(&block{input: in})
	m.prepare()
	chains := make([]uint8, len(m.heads))
	for _, word := range in.words {
		if chains[m.bucket(word)]++; chains[m.bucket(word)] > maxChain {
			m.Flush()
			return
		}
	}
	rows.add(side.nullRow(), 1)
	m.decoded = rows.batch(side)
	m.bytes += m.decoded.Size() + 8*len(in.words) + m.size()
}

// find returns the mirror's row for each of some left rows, or else its padding.
func (m *mirror) find(in *input, from, to int) (found []int32, missing int) {
	b := m.blocks[0]
	found = make([]int32, to-from)
	for i, word := range in.words[from:to] {
		number := m.heads[m.bucket(word)]
		for number != 0 && (m.link(number).word != word || !in.isExact && !bytes.Equal(b.keys.At(int(number-b.first)), in.keys.At(from+i))) {
			number = m.link(number).next
		}
		if found[i] = int32(number - b.first); number == 0 || !in.matchable.Get(from+i) {
			found[i], missing = int32(b.Len), missing+1
		}
	}
	return found, missing
}

// answerFromMirror is answer for left rows that have no slots.
func (r *reader) answerFromMirror(w *operator.Worker, q query) {
	found, missing := r.mirror.find(q.in, q.from, q.to)
	padding := int32(r.mirror.decoded.Len - 1)
	if !r.kind.HasPairs() {
		r.w, r.query, r.isMatched = w, q, make([]bool, q.in.Len)
		for i, at := range found {
			r.isMatched[q.from+i] = at != padding
		}
		r.showAlone()
		r.query = query{}
		return
	}
	rows := vector.Sequence(q.to)[q.from:]
	if missing > 0 && r.kind == planner.InnerJoin {
		n := 0
		for i, at := range found {
			if rows[n], found[n] = rows[i], at; at != padding {
				n++
			}
		}
		if rows, found = rows[:n], found[:n]; n == 0 {
			return
		}
	}
	pairs := r.pair(planner.Left, r.sides[planner.Left].gather(q.in, rows), r.mirror.decoded.TakeLazily(found))
	if r.residuals != nil {
		pairs = pairs.Select(r.matching(w, pairs))
	}
	r.Emit(w, pairs.Pick(r.shown))
}
