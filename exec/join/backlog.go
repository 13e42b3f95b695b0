package join

import (
	"slices"

	"github.com/streamsql/streamsql/exec/state"
	"github.com/streamsql/streamsql/internal/vector"
	"github.com/streamsql/streamsql/internal/wire"
	"github.com/streamsql/streamsql/planner"
)

// piece is some rows of an input.
type piece struct {
	side planner.Side
	in   *input
	rows []int32
}

// backlog is input that a join has put off, so as not to give too much in one step.
// Only one goroutine uses it at a time.
//
// It is a queue of entries under consecutive numbers. Each is its side in a byte, and
// then a stored batch of what that side's programs compute.
type backlog struct {
	sides   [2]*side
	table   *state.Table
	records *state.Lists[byte]
	span    *span
}

// span has the first number of a queue, and the one after its last.
type span struct{ first, end int64 }

func newBacklog(l *layout) *backlog {
	tables := l.set.NewTables(state.TableConfig{Name: "backlog", Workers: 1, Owner: func([]byte) int { return 0 }})
	b := &backlog{sides: l.sides, table: tables.Share(0), span: state.NewValue(l.set, "backlog", span{})}
	b.records = state.NewLists[byte](b.table.Slots())
	return b
}

func (b *backlog) isEmpty() bool { return b.span.first == b.span.end }

func (b *backlog) open(number int64) int32 {
	key := vector.MakeBytes(1, vector.IntKeyWidth)
	key.Append(vector.AppendIntKey(nil, number))
	slots, _ := b.table.Open(state.HashKeys(key), []int32{0})
	return slots[0]
}

func (b *backlog) put(number int64, p piece) {
	b.records.Set(b.open(number), p.in.Take(p.rows).AppendStored([]byte{byte(p.side)}))
}

// append adds pieces at the end.
func (b *backlog) append(pieces []piece) {
	for _, p := range pieces {
		b.put(b.span.end, p)
		b.span.end++
	}
}

// putBack adds pieces at the front.
func (b *backlog) putBack(pieces []piece) {
	for _, p := range slices.Backward(pieces) {
		b.span.first--
		b.put(b.span.first, p)
	}
}

// take removes the first pieces, until it has some number of rows. Each is all of its input.
func (b *backlog) take(rows int) (pieces []piece) {
	for ; rows > 0 && !b.isEmpty(); b.span.first++ {
		slot := b.open(b.span.first)
		// There is no record only if it could not be read, which fails the step.
		if record := b.records.Get(slot); len(record) > 0 {
			s, d := b.sides[record[0]], wire.NewDecoder(record[1:])
			in := s.index(vector.ReadStored(&d, s.types))
			pieces, rows = append(pieces, piece{s.which, in, vector.Sequence(in.Len)}), rows-in.Len
		}
		b.table.Delete([]int32{slot})
	}
	return pieces
}
