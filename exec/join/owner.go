package join

import (
	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/planner"
	"github.com/streamsql/streamsql/window"
)

// owner is one worker's part of a symmetric join. Between steps it has nothing outside
// its stores.
//
// A stored row is shown as matched or unmatched by whether its matches add up to zero, which
// is right even while a retraction has come before its row.
type owner struct {
	*symmetric
	stores [2]*store

	w *operator.Worker
	// budget is how many more rows may be looked at in this step.
	budget int

	// piece is being applied. Each of its rows has a number of matches in the other side's store
	// and one in its buffer, and a slot for its entry in the store if the piece is routed.
	piece
	matches, buffered []int64
	slots             []int32
	// search is that of the buffer. debt is how many more rows it has missed than it may, and
	// crowded says of each side that its buffer has to close for that.
	search  search
	debt    int
	crowded [2]bool
	// candidates have the keys of the piece's rows at the given indexes.
	candidates candidates
	indexes    []int32
	// matched and unmatched have stored rows of one side that are to be shown as such.
	matched, unmatched found
	// retired has left rows that have found a match, and retiredSlots their entries.
	retired      found
	retiredSlots []int32
}

func (o *owner) begin(w *operator.Worker, rows int) *owner {
	w.Charge(o.Stats)
	o.w, o.budget = w, budget(w, rows)
	return o
}

func (o *owner) emit(b *vector.Batch) { o.Emit(o.w, b.Pick(o.shown)) }

// applyAll returns what the budget did not cover. All of the other side's changes before
// its horizon must have been applied.
func (o *owner) applyAll(pieces []piece, horizons [2]int64) []piece {
	for i := range pieces {
		p := &pieces[i]
		done := o.apply(*p, o.passed(p.side, horizons, o.w.Now))
		if p.rows = p.rows[done:]; len(p.rows) > 0 {
			return pieces[i:]
		}
	}
	return nil
}

// apply returns how many of the piece's rows it got through.
func (o *owner) apply(p piece, passed int64) (done int) {
	other := p.side.Other()
	if o.piece, o.slots = p, nil; p.in.owned != nil {
		o.slots = o.stores[other].table.Find(p.in.keys, p.rows)
	}
	o.matches, o.buffered = zeros(o.matches, len(p.rows)), zeros(o.buffered, len(p.rows))
	tried := o.tryFirst()
	for done < len(p.rows) && o.budget > 0 {
		to := o.searchBuffer(done)
		if o.slots == nil {
			done = to
		}
		for ; done < to && o.budget > 0; done++ {
			if o.mayMatch(done) && o.matches[done] == 0 {
				o.probe(done, tried)
			}
		}
		o.compareBuffered(done)
	}
	o.compare()
	o.showStored(other)
	for i, slot := range o.retiredSlots {
		o.stores[other].remove(slot, o.retired.rows.At(i), o.retired.counts[i])
	}
	o.stores[other].sweep()
	o.retired.reset()
	o.retiredSlots = o.retiredSlots[:0]
	if p.in.encoded.Offsets != nil || o.kind.CountsMatches(p.side) {
		o.keep(p.rows[:done], passed)
	}
	o.piece = piece{}
	return done
}

// zeros returns n of them, in the room of others.
func zeros(room []int64, n int) []int64 { return append(room[:0], make([]int64, n)...) }

func (o *owner) mayMatch(i int) bool { return o.slots[i] >= 0 && o.in.matchable.Get(int(o.rows[i])) }

// tryFirst compares rows that need only one match with their first few candidates, which spares
// most of them the rest. It returns how many that is.
func (o *owner) tryFirst() int {
	const few = 4
	if !o.retires || o.side != planner.Left || o.residuals == nil {
		return 0
	}
	budget := o.budget // the piece has to get further in any case
	for i, row := range o.rows {
		if n := 0; o.mayMatch(i) {
			first, last := o.times(int(row))
			o.stores[planner.Right].between(o.slots[i], first, last, func(stored []byte, count int64) bool {
				o.propose(i, stored, count)
				n++
				return n < few
			})
		}
	}
	o.compare()
	o.budget = budget
	return few
}

// propose adds a candidate for the piece's i-th row.
func (o *owner) propose(i int, stored []byte, count int64) {
	o.candidates.add(stored, count)
	if o.indexes = append(o.indexes, int32(i)); len(o.indexes) >= o.w.VectorRows {
		o.compare()
	}
}

// proposeAll proposes all rows of the entry for the piece's i-th row, without a second visit to
// the store if another row has had them.
func (o *owner) proposeAll(i int) {
	n := o.candidates.addAgain(o.slots[i])
	if n == 0 {
		run := o.candidates.begin(o.slots[i])
		o.stores[o.side.Other()].between(o.slots[i], window.Beginning, window.End, func(stored []byte, count int64) bool {
			o.propose(i, stored, count)
			return true
		})
		o.candidates.end(run)
	}
	for range n {
		o.indexes = append(o.indexes, int32(i))
	}
	if len(o.indexes) >= o.w.VectorRows {
		o.compare()
	}
}

// probe looks for the matches of the piece's i-th row, after the candidates that have been tried.
func (o *owner) probe(i, tried int) {
	row, slot, other := int(o.rows[i]), o.slots[i], o.stores[o.side.Other()]
	if other.keyMatches != nil {
		other.table.Touch(o.slots[i : i+1])
		before := other.keyMatches.Values[slot]
		after := before + o.in.Weight(row)
		if other.keyMatches.Values[slot] = after; before == 0 || after == 0 {
			other.between(slot, window.Beginning, window.End, func(stored []byte, count int64) bool {
				o.flip(slot, stored, count, before == 0)
				return true
			})
		}
	}
	first, last := o.times(row)
	switch {
	case o.kind.HasPairs() && first == window.Beginning && last == window.End:
		o.proposeAll(i)
	case o.kind.HasPairs() || o.residuals != nil || other.rowMatches != nil:
		other.between(slot, first, last, func(stored []byte, count int64) bool {
			if tried--; tried < 0 {
				o.propose(i, stored, count)
			}
			return true
		})
	case o.side == planner.Left:
		other.between(slot, first, last, func(_ []byte, count int64) bool {
			o.matches[i] += count
			return !o.retires
		})
	}
}

// times returns those by which the stored rows that can match a row are sorted.
func (o *owner) times(row int) (first, last int64) {
	switch other := o.sides[o.side.Other()]; other.order {
	case byValues:
		return window.Beginning, window.End
	case byArrival:
		return o.w.Now - other.TTL + 1, window.End
	}
	return o.reachOf(o.side).around(o.in.times[row])
}

// compare finds the matches among the candidates.
func (o *owner) compare() {
	if len(o.indexes) == 0 {
		return
	}
	rows, other := vector.Gather(o.rows, o.indexes), o.stores[o.side.Other()]
	pairs := o.pair(o.side, o.sides[o.side].gather(o.in, rows), o.candidates.batch(o.sides[o.side.Other()]))
	matching := o.matching(o.w, pairs)
	if o.spend(pairs, o.indexes); o.kind.HasPairs() {
		o.emit(pairs.Select(matching))
	}
	for _, c := range matching {
		i, count := o.indexes[c], o.candidates.counts[c]
		if o.matches[i] += count; other.rowMatches == nil {
			continue
		}
		stored, weight := o.candidates.at(c), o.in.Weight(int(rows[c]))
		other.table.Touch(o.slots[i : i+1])
		if before := other.rowMatches.Add(o.slots[i], stored, weight); before == 0 || before == -weight {
			o.flip(o.slots[i], stored, count, before == 0)
		}
	}
	o.candidates.reset()
	o.indexes = o.indexes[:0]
}

// spend takes pairs out of the budget. They were made for the piece's rows at some indexes, each
// of which may have a wide one at the price of a narrow one.
func (o *owner) spend(pairs *vector.Batch, indexes []int32) {
	const wide = 8
	rows := min(pairs.Len, int(indexes[len(indexes)-1]-indexes[0])+1)
	o.budget -= max(pairs.Len, cost(pairs)-wide*rows)
}

// cost counts a wide row as several.
func cost(b *vector.Batch) int {
	const rowBytes = 128
	return max(b.Len, b.Size()/rowBytes)
}
