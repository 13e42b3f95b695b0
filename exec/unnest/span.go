package unnest

import (
	"github.com/streamsql/streamsql/internal/function"
	"github.com/streamsql/streamsql/internal/vector"
)

// piece is a batch of input, with the values that the calls return for it.
type piece struct {
	operands *vector.Batch
	calls    []function.Expansion
	// counts has the most values that a call has for each row.
	counts []int64
	// cost is what one row of output takes of a step's budget.
	cost int64
}

// costOf makes long values count for more, since each is copied for every row it gives.
func costOf(passed []*vector.Vector) int64 {
	const ordinaryRow = 256
	var bytes int64
	for _, v := range passed {
		if vector.LayoutOf(v.Type) != vector.BytesLayout {
			continue
		}
		offsets, longest := v.Bytes().Offsets, int64(0)
		for i, end := range offsets[1:] {
			longest = max(longest, end-offsets[i])
		}
		bytes += longest
	}
	return 1 + bytes/ordinaryRow
}

// outputs returns how many rows one of the piece's gives.
func (p *piece) outputs(row int, outer bool) int64 {
	if outer {
		return max(1, p.counts[row])
	}
	return p.counts[row]
}

// cursor is a place in the output of a piece. It is stored.
type cursor struct {
	row   int
	place int64
}

// span is at most a vector of a piece's output.
type span struct {
	*piece
	from   cursor
	length int
}

// list returns, for each row of the span, its row of the piece and its place among the
// values of that.
func (sp span) list(outer bool) (rows []int32, places []int64) {
	rows, places = make([]int32, sp.length), make([]int64, sp.length)
	at := sp.from
	for i := 0; i < sp.length; at = (cursor{row: at.row + 1}) {
		for n := sp.outputs(at.row, outer); at.place < n && i < sp.length; i, at.place = i+1, at.place+1 {
			rows[i], places[i] = int32(at.row), at.place
		}
	}
	return rows, places
}

// chooser cuts pieces into spans for as long as its budget lasts.
type chooser struct {
	outer      bool
	vectorRows int
	budget     int64
	spans      []span
}

// take goes through p from a cursor on. It leaves that where the budget ran out, or
// resets it and returns true at the end of p.
func (c *chooser) take(p *piece, at *cursor) bool {
	for at.row < len(p.counts) {
		if c.budget <= 0 {
			return false
		}
		from, room := *at, min(int64(c.vectorRows), max(1, c.budget/p.cost))
		var length int64
		for at.row < len(p.counts) {
			if rest := p.outputs(at.row, c.outer) - at.place; rest <= room-length {
				length, *at = length+rest, cursor{row: at.row + 1}
				continue
			}
			length, at.place = room, at.place+room-length
			break
		}
		if c.budget -= length * p.cost; length > 0 {
			c.spans = append(c.spans, span{p, from, int(length)})
		}
	}
	*at = cursor{}
	return true
}
