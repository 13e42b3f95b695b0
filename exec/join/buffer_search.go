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
		o.compareLocated(o.search.indexes[from:end], o.search.locate(&other.index, o.search.hits[from:end]))
	}
	if o.debt > savedVectors*o.w.VectorRows {
		// The rest waits for the next step, by which the buffer is flushed.
		o.crowded[o.side.Other()], o.debt, o.budget = true, 0, 0
	}
}

// compareLocated takes a candidate for each of the piece's rows at some indexes. It gathers what
// the residual reads of all pairs, and what is shown only of those that match.
func (o *owner) compareLocated(indexes []int32, others located) {
	candidates := len(indexes)
	if o.residuals != nil {
		matching := o.test(o.w, o.pairColumns(o.tested, indexes, others), func() *vector.Batch {
			return o.pairColumns(o.all, indexes, others)
		})
		if len(matching) < candidates {
			indexes, others.places = vector.Gather(indexes, matching), vector.Gather(others.places, matching)
		}
	}
	if o.budget -= candidates - len(indexes); len(indexes) == 0 {
		return
	}
	shown := o.pairColumns(o.shown, indexes, others)
	o.spend(shown, indexes)
	if o.Emit(o.w, shown); o.kind.CountsMatches(o.side) {
		for i, index := range indexes {
			o.buffered[index] += others.weight(i)
		}
	}
}

// pairColumns returns some columns of the pairs of the piece's rows at some indexes with others.
func (o *owner) pairColumns(columns []int, indexes []int32, others located) *vector.Batch {
	var own []int
	for _, column := range columns {
		if which, c := o.sideOf(column); which == o.side {
			own = append(own, c)
		}
	}
	rows := indexes
	if len(o.rows) < o.in.Len {
		rows = vector.Gather(o.rows, indexes)
	}
	pairs := *take(o.in.Pick(own), rows)
	taken := pairs.Columns
	pairs.Columns, pairs.Weights = make([]*vector.Vector, len(columns)), product(&pairs, others.weights())
	for i, column := range columns {
		if which, c := o.sideOf(column); which == o.side {
			pairs.Columns[i], taken = taken[0], taken[1:]
		} else {
			pairs.Columns[i] = others.column(c)
		}
	}
	return &pairs
}
