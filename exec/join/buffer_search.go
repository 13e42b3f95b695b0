package join

import (
	"slices"

	"github.com/streamsql/streamsql/internal/vector"
)

// A worker's searches may miss some rows for each that they look up or find, which is still
// quicker than the stores. It can save up for some vectors of misses.
const (
	missesPerRow = 32
	savedVectors = 64
)

// searchBuffer finds the candidates in the other side's buffer for the piece's rows from an index
// on, until it has about a vector of them. It returns the index at which it stopped.
func (o *owner) searchBuffer(from int) (to int) {
	b := o.buffers[o.side.Other()]
	if b.rows == 0 {
		o.search.indexes = nil
		return len(o.rows)
	}
	to = o.search.run(&b.index, o.in, o.rows, from, o.reachOf(o.side), o.w.VectorRows)
	o.debt = max(0, o.debt+o.search.misses-missesPerRow*(to-from+len(o.search.hits)))
	return to
}

// compareBuffered finds the matches among those candidates, for the rows before an index.
func (o *owner) compareBuffered(to int) {
	other := o.buffers[o.side.Other()]
	n, _ := slices.BinarySearch(o.search.indexes, int32(to))
	for from := 0; from < n; from += o.w.VectorRows {
		end := min(n, from+o.w.VectorRows)
		indexes, found := o.search.indexes[from:end], o.search.collect(&other.index, o.search.hits[from:end], len(other.side.kept))
		rows := indexes
		if len(o.rows) < o.in.Len {
			rows = vector.Gather(o.rows, indexes)
		}
		pairs := o.pair(o.side, o.sides[o.side].gather(o.in, rows), found)
		matching := o.matching(o.w, pairs)
		o.spend(pairs, indexes)
		o.emit(pairs.Select(matching))
		if o.kind.CountsMatches(o.side) {
			for _, c := range matching {
				o.buffered[indexes[c]] += found.Weight(int(c))
			}
		}
	}
	if o.debt > savedVectors*o.w.VectorRows {
		// The rest waits for the next step, by which the buffer is flushed.
		o.crowded[o.side.Other()], o.debt, o.budget = true, 0, 0
	}
}
