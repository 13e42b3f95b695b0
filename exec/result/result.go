// Package result holds the contents of streams, tables and views as immutable
// versions. A reader keeps the version that it started with, for as long as it
// likes, and never holds up a writer.
//
// It is a stage of the engine, not a supported API.
package result

import (
	"iter"
	"slices"

	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/sql"
)

// Version is a relation's rows at one moment. Rows that have only ever been added,
// and that nobody looks up, are a log in the order of their arrival. Any others are
// sorted runs of weighted rows, in which a retraction cancels its row when their
// runs are merged.
type Version struct {
	codec *codec
	log   log
	// runs go from the oldest and largest to the newest.
	runs   []*run
	sorted bool
}

// Empty returns a version with no rows. Lookup needs a key.
func Empty(types []sql.Type, key []int) *Version {
	return &Version{codec: newCodec(types, key), sorted: len(key) > 0}
}

// With returns the version that follows v by some changes. Only one may follow it.
func (v *Version) With(changes []*vector.Batch) *Version {
	if vector.CountRows(changes) == 0 {
		return v
	}
	next := *v
	if !v.sorted && !slices.ContainsFunc(changes, retracts) {
		for _, b := range changes {
			next.log = next.log.with(b)
		}
		return &next
	}
	next.log, next.sorted = log{}, true
	newest, n := v.codec.sort(slices.Concat(v.log.segments(), changes)), len(v.runs)
	for ; n > 0 && v.runs[n-1].len() <= 2*newest.len(); n-- {
		newest = merge(v.runs[n-1], newest)
	}
	next.runs = append(slices.Clip(v.runs[:n]), newest)
	return &next
}

func retracts(b *vector.Batch) bool {
	return slices.ContainsFunc(b.Weights, func(weight int64) bool { return weight < 0 })
}

// Rows yields the rows, with positive weights, and only the given columns.
func (v *Version) Rows(columns []int) iter.Seq[*vector.Batch] {
	return func(yield func(*vector.Batch) bool) {
		for _, b := range v.log.segments() {
			if !yield(b.Pick(columns)) {
				return
			}
		}
		if len(v.runs) == 0 {
			return
		}
		all := v.runs[len(v.runs)-1]
		for _, older := range slices.Backward(v.runs[:len(v.runs)-1]) {
			all = merge(older, all)
		}
		for from := 0; from < all.len(); from += segmentRows {
			if !yield(v.codec.decode(all.slice(from, min(all.len(), from+segmentRows))).Pick(columns)) {
				return
			}
		}
	}
}

// Lookup finds rows by their keys, as EncodeKeys writes them. It returns the rows
// that there are, and for each key its row among those, or -1.
func (v *Version) Lookup(keys vector.Bytes) (*vector.Batch, []int32) {
	found, places := newRun(0, 0), make([]int32, keys.Len())
	var matches []entry
	for i := range places {
		matches = matches[:0]
		for _, r := range v.runs {
			matches = r.addMatches(matches, keys.At(i))
		}
		places[i] = -1
		if at := slices.IndexFunc(matches, func(e entry) bool { return e.weight > 0 }); at >= 0 {
			places[i] = int32(found.len())
			found.add(matches[at].row, 1)
		}
	}
	return v.codec.decode(found), places
}

// Size returns how many rows the version stores, and about how many bytes.
func (v *Version) Size() (rows, bytes int) {
	rows, bytes = v.log.rows, v.log.bytes
	for _, r := range v.runs {
		rows, bytes = rows+r.len(), bytes+r.rows.Total()+16*r.len()
	}
	return rows, bytes
}

// Consolidate adds up the weights of equal rows and drops those that cancel. The
// retractions come first; each part is in the order of the given columns and then
// of the others.
func Consolidate(changes []*vector.Batch, order []int) []*vector.Batch {
	if vector.CountRows(changes) == 0 {
		return nil
	}
	c := newCodec(changes[0].Types(), order)
	var out []*vector.Batch
	for _, part := range c.sort(changes).bySign() {
		if part.len() > 0 {
			out = append(out, c.decode(part))
		}
	}
	return out
}
