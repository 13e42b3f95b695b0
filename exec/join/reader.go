package join

import (
	"github.com/streamsql/streamsql/exec/operator"
	"github.com/streamsql/streamsql/exec/state"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/planner"
)

// reader is one worker's answering of a lookup's left rows.
type reader struct {
	*lookup
	// padding is a right row of NULLs.
	padding []byte

	w *operator.Worker
	query
	// isMatched says of each row of the input whether a match has been found.
	isMatched []bool
	// candidates has right rows for the given left rows, and actual says which of them are not
	// padding.
	candidates   candidates
	rows, actual []int32
}

func (r *reader) answer(w *operator.Worker, q query) {
	r.w, r.query, r.isMatched = w, q, make([]bool, q.in.Len)
	if r.kind.HasPairs() {
		r.showPairs()
	} else {
		r.findMatched()
		r.showAlone()
	}
	r.query = query{}
}

func (r *reader) showPairs() {
	q := r.query
	for row := q.from; row < q.to; row++ {
		if slot := q.slots[row]; slot >= 0 {
			r.storeOf(q, row).rows.Each(slot, func(stored []byte, count int64) { r.addActual(row, stored, count) })
		}
		// Whether the row needs its padding may be known only later.
		if r.kind == planner.LeftJoin && (q.slots[row] < 0 || r.residuals != nil) {
			r.add(row, r.padding, 1)
		}
	}
	r.compare()
}

// findMatched needs only one match for a row. It first tries the least and the greatest of the
// right rows, one of which meets an inequality if any does, and then the others.
func (r *reader) findMatched() {
	for row := r.from; row < r.to; row++ {
		slot, rows := r.slots[row], r.storeOf(r.query, row).rows
		if r.residuals == nil || slot < 0 {
			r.isMatched[row] = slot >= 0
			continue
		}
		for _, end := range []state.End{state.Least, state.Greatest}[:min(2, rows.Len(slot))] {
			stored, _ := rows.At(slot, end)
			r.addActual(row, stored, 1)
		}
	}
	r.compare()
	for row := r.from; row < r.to; row++ {
		if slot := r.slots[row]; slot >= 0 && !r.isMatched[row] {
			r.w.Heed()
			rows, at := r.storeOf(r.query, row).rows, 0
			rows.Each(slot, func(stored []byte, _ int64) {
				if at++; at > 1 && at < rows.Len(slot) {
					r.addActual(row, stored, 1)
				}
			})
		}
	}
	r.compare()
}

func (r *reader) addActual(row int, stored []byte, count int64) {
	r.actual = append(r.actual, int32(len(r.rows)))
	r.add(row, stored, count)
}

func (r *reader) add(row int, stored []byte, count int64) {
	r.candidates.add(stored, count)
	if r.rows = append(r.rows, int32(row)); len(r.rows) >= r.w.VectorRows {
		r.compare()
	}
}

// compare finds the matches among the candidates.
func (r *reader) compare() {
	if len(r.rows) == 0 {
		return
	}
	pairs := r.pair(planner.Left, r.sides[planner.Left].gather(r.in, r.rows), r.candidates.batch(r.sides[planner.Right]))
	if r.residuals != nil {
		pairs = pairs.Select(r.sift(r.matching(r.w, pairs.Select(r.actual))))
	}
	if r.kind.HasPairs() {
		r.Emit(r.w, pairs.Pick(r.shown))
	}
	r.candidates.reset()
	r.rows, r.actual = r.rows[:0], r.actual[:0]
}

// sift notes the candidates that match, and returns them with the padding that is needed.
func (r *reader) sift(matching []int32) (shown []int32) {
	actual := r.actual
	for c, row := range r.rows {
		isActual, isMatch := len(actual) > 0 && int(actual[0]) == c, len(matching) > 0 && int(matching[0]) == c
		if isActual {
			actual = actual[1:]
		}
		if isMatch {
			matching, r.isMatched[row] = matching[1:], true
		}
		if isMatch || !isActual && !r.isMatched[row] {
			shown = append(shown, int32(c))
		}
	}
	return shown
}

// showAlone emits the left rows of a join that has no pairs.
func (r *reader) showAlone() {
	var rows []int32
	for row := r.from; row < r.to; row++ {
		if r.kind == planner.MarkJoin || r.isMatched[row] == (r.kind == planner.SemiJoin) {
			rows = append(rows, int32(row))
		}
	}
	if len(rows) > 0 {
		r.Emit(r.w, withMarks(r.sides[planner.Left].gather(r.in, rows), vector.Gather(r.isMatched, rows)).Pick(r.shown))
	}
}
